//! Reads text files as they were saved: compressed or not, in any encoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs::mem::decode_latin1;
use snowplan_model::protocol::questions::FileHead;
use snowplan_model::protocol::text::words_beyond_ascii;

use crate::error::Error;

const HEAD_LINES: usize = 1000;
const HEAD_BYTES: usize = 1024 * 1024;
/// The least that is handed over, however many lines it holds.
const SHORT_HEAD_BYTES: usize = 16 * 1024;
const SAMPLE_BYTES: usize = 32 * 1024;
pub(crate) const CHUNK_BYTES: u64 = 256 * 1024;

/// Opens a file, decompressing it if its content says so.
pub(crate) fn open(path: &Path) -> io::Result<(Box<dyn Read>, bool)> {
    let mut file = BufReader::new(File::open(path)?);
    let (reader, extension): (Box<dyn Read>, _) = match file.fill_buf()? {
        [0x1F, 0x8B, ..] => (Box::new(flate2::bufread::MultiGzDecoder::new(file)), Some("gz")),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => (Box::new(zstd::Decoder::with_buffer(file)?), Some("zst")),
        _ => (Box::new(file), None),
    };
    // DuckDB goes by the name alone.
    let named = path.extension().and_then(|own| own.to_str()).filter(|own| ["gz", "zst"].contains(own));
    Ok((reader, named == extension))
}

/// Takes Snowflake's names, which have no hyphens, as well as the usual ones.
pub(crate) fn encoding(name: &str) -> Result<&'static Encoding, Error> {
    let bare = name.to_lowercase().replace(['-', '_'], "");
    let stems = ["iso8859", "windows", "utf", "shift", "euc", "koi8", "iso2022"];
    let hyphenated = stems.iter().find_map(|stem| Some(format!("{stem}-{}", bare.strip_prefix(stem)?)));
    [Some(name.to_owned()), hyphenated]
        .iter()
        .flatten()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .ok_or_else(|| {
            Error::bad_request(
                format!("{name:?} is not a known encoding"),
                "use a name such as UTF8, UTF16LE or WINDOWS1252",
            )
        })
}

/// With no `encoding` it has one character for each byte, and so has the sample.
pub(crate) fn head(path: &Path, encoding: Option<&'static Encoding>) -> io::Result<FileHead> {
    let start = read_start(path, encoding)?;
    let text = encoding.map_or_else(|| decode_latin1(&start.head), |encoding| encoding.decode(&start.head).0);
    let sample = decode_latin1(&[start.utf8_words, start.other_words].concat()).into();
    Ok(FileHead { text: text.into(), complete: start.complete, sample })
}

#[derive(Default)]
struct FileStart {
    head: Vec<u8>,
    complete: bool,
    /// Words beyond ASCII. The two kinds are kept apart, so that much of one does not hide the other.
    utf8_words: Vec<u8>,
    other_words: Vec<u8>,
}

impl FileStart {
    fn sample(&mut self, bytes: &[u8]) {
        for word in words_beyond_ascii(bytes) {
            let words = if str::from_utf8(word).is_ok() { &mut self.utf8_words } else { &mut self.other_words };
            if words.len() < SAMPLE_BYTES {
                words.extend_from_slice(word);
                words.push(b' ');
            }
        }
    }

    fn has_full_sample(&self) -> bool {
        self.utf8_words.len().max(self.other_words.len()) >= SAMPLE_BYTES
    }
}

/// Reads past the head only for the sample, and only until that is full.
fn read_start(path: &Path, named: Option<&Encoding>) -> io::Result<FileStart> {
    let mut reader = BufReader::new(open(path)?.0);
    let (mut start, mut chunk, mut length) = (FileStart::default(), Vec::new(), 0);
    while length <= HEAD_BYTES || (named.is_none() && !start.has_full_sample()) {
        chunk.clear();
        reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        // Goes on to the end of the character, which would otherwise not be valid UTF-8.
        while chunk.len() < CHUNK_BYTES as usize + 3
            && let Some(&byte @ 0x80..0xC0) = reader.fill_buf()?.first()
        {
            chunk.push(byte);
            reader.consume(1);
        }
        if chunk.is_empty() {
            break;
        }
        length += chunk.len();
        start.head.extend_from_slice(&chunk[..chunk.len().min(HEAD_BYTES - start.head.len())]);
        if named.is_none() && !chunk.is_ascii() {
            start.sample(&chunk);
        }
    }
    let line_ends = start.head.iter().enumerate().filter(|(_, byte)| matches!(byte, b'\n' | b'\r'));
    if let Some(end) = line_ends.map(|(at, _)| at).nth(HEAD_LINES) {
        start.head.truncate(end.max(SHORT_HEAD_BYTES));
    }
    start.complete = start.head.len() == length;
    Ok(start)
}
