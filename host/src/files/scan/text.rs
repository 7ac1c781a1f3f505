//! Reads text files as they were saved: compressed or not, in any encoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs::mem::decode_latin1;
use snowplan_model::protocol::questions::FileHead;

use super::meter::ByteMeter;
use crate::error::Error;

const HEAD_LINES: usize = 1000;
const HEAD_BYTES: usize = 1024 * 1024;
/// The least that is handed over, however many lines it holds.
const SHORT_HEAD_BYTES: usize = 16 * 1024;
pub(crate) const CHUNK_BYTES: u64 = 256 * 1024;

/// Opens a file, decompressing it if its content says so.
pub(crate) fn open(path: &Path, meter: &ByteMeter) -> io::Result<(Box<dyn Read>, bool)> {
    let mut file = BufReader::new(meter.on(File::open(path)?));
    let (reader, extension): (Box<dyn Read>, _) = match file.fill_buf()? {
        [0x1F, 0x8B, ..] => (Box::new(flate2::bufread::MultiGzDecoder::new(file)), Some("gz")),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => (Box::new(zstd::Decoder::with_buffer(file)?), Some("zst")),
        _ => (Box::new(file), None),
    };
    // DuckDB goes by the name alone.
    let named = path.extension().and_then(|own| own.to_str()).filter(|own| ["gz", "zst"].contains(own));
    Ok((reader, named == extension))
}

pub(crate) fn encoding(name: &str) -> Result<&'static Encoding, Error> {
    snowplan_model::protocol::text::encoding(name).ok_or_else(|| {
        Error::bad_request(
            format!("{name:?} is not a known encoding"),
            "use a name such as UTF8, UTF16LE or WINDOWS1252",
        )
    })
}

/// It has one character for each byte.
pub(crate) fn head(path: &Path) -> io::Result<FileHead> {
    let mut bytes = Vec::new();
    let length = open(path, &ByteMeter::default())?.0.take(HEAD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let line_ends = bytes.iter().enumerate().filter(|(_, byte)| matches!(byte, b'\n' | b'\r'));
    let end = line_ends.map(|(at, _)| at.max(SHORT_HEAD_BYTES)).nth(HEAD_LINES).unwrap_or(HEAD_BYTES);
    bytes.truncate(end);
    Ok(FileHead { text: decode_latin1(&bytes).into(), complete: bytes.len() == length })
}
