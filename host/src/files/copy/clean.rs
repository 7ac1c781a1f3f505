//! Copies a file that DuckDB cannot read as it is into one that it can, with the same records in the same order.
//!
//! The copy has no name in any folder, so it is gone with the process however that ends.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use snowplan_model::csv::CsvCell;
use snowplan_model::protocol::text::{Delimited, FILE_NUMBER_KEY, Flaw, Segment, TextFormat};

use crate::error::Error;
use crate::files::scan::text_buffer::{ReadFailure, TextBuffer};
use crate::files::scan::{csv, file_report, json};
use crate::files::unnamed::no_room;
use crate::files::unreadable;

/// What messages call a copy of several files.
pub(crate) const JOINED: &str = "the batch's files";

/// Gives the copy, and a path to it that holds while it is open.
pub(crate) fn clean_copy(folder: &Path, path: &str, format: &TextFormat) -> Result<(File, String), Error> {
    let mut buffer = file_report::open(folder, path, format)?;
    copy(path, |out| write(&mut buffer, format.csv.as_ref(), &format.records, out).map_err(|stop| failed(path, stop)))
}

/// Likewise for files that are read alike. Each record gets its file's number, from 1: as its last field, or as the
/// key `_snowplan_path`.
pub(crate) fn joined_copy(folder: &Path, paths: &[String], format: &TextFormat) -> Result<(File, String), Error> {
    copy(JOINED, |out| {
        let mut is_open = false;
        for (path, number) in paths.iter().zip(1_usize..) {
            let mut buffer = file_report::open(folder, path, format)?;
            let written = match &format.csv {
                Some(csv) => {
                    let skipped = if number == 1 { csv.skip_records } else { 0 };
                    write_rows(&mut buffer, csv, skipped, &format!("{}{number}\n", csv.separator), out)
                }
                None => write_numbered(&mut buffer, &format.records, number, &mut is_open, out),
            };
            written.map_err(|stop| failed(path, stop))?;
        }
        out.write_all(if is_open { b"\n]\n" } else { b"" }).map_err(|error| no_room(JOINED, &error))
    })
}

/// Adds a file's objects to an array, which `is_open` once it has one.
fn write_numbered(
    buffer: &mut TextBuffer,
    path: &[Segment],
    number: usize,
    is_open: &mut bool,
    out: &mut impl Write,
) -> Result<(), ReadFailure> {
    json::walk(buffer, path, |record| {
        // The survey saw only objects. Anything else is written so that the engine refuses it.
        let members = record.bytes.strip_prefix(b"{").unwrap_or(record.bytes);
        let before = if std::mem::replace(is_open, true) { ',' } else { '[' };
        let comma = if members.trim_ascii_start().starts_with(b"}") { "" } else { "," };
        write!(out, "{before}\n{{\"{FILE_NUMBER_KEY}\":{number}{comma}")
            .and_then(|()| out.write_all(members))
            .map_err(ReadFailure::Copy)?;
        Ok(true)
    })
    .map(drop)
}

fn copy(name: &str, fill: impl FnOnce(&mut BufWriter<File>) -> Result<(), Error>) -> Result<(File, String), Error> {
    let mut writer = BufWriter::new(tempfile::tempfile().map_err(|error| no_room(name, &error))?);
    fill(&mut writer)?;
    let file = writer.into_inner().map_err(|error| no_room(name, error.error()))?;
    let way = crate::files::unnamed::path_to(&file, name)?;
    Ok((file, way))
}

fn failed(path: &str, stop: ReadFailure) -> Error {
    match stop {
        ReadFailure::Io(error) => unreadable(path, &error),
        ReadFailure::Copy(error) => no_room(path, &error),
        ReadFailure::Flaw(_, line) => Error::refused(
            format!("{path}, line {line}: the file has changed since it was surveyed"),
            "wait until it is completely written, and load again",
        ),
    }
}

pub(crate) fn write(
    buffer: &mut TextBuffer,
    csv: Option<&Delimited>,
    path: &[Segment],
    out: &mut impl Write,
) -> Result<(), ReadFailure> {
    if let Some(csv) = csv {
        return write_rows(buffer, csv, csv.skip_records, "\n", out);
    }
    let mut put = |bytes: &[u8]| out.write_all(bytes).map_err(ReadFailure::Copy);
    let mut before: &[u8] = b"\n";
    put(b"[")?;
    json::walk(buffer, path, |record| {
        put(std::mem::replace(&mut before, b",\n"))?;
        put(record.bytes)?;
        Ok(true)
    })?;
    put(b"\n]\n")
}

/// Writes `skipped` lines for the engine to skip, and then each row with `end` after it.
fn write_rows(
    buffer: &mut TextBuffer,
    csv: &Delimited,
    skipped: usize,
    end: &str,
    out: &mut impl Write,
) -> Result<(), ReadFailure> {
    (0..skipped).try_for_each(|_| out.write_all(b"skipped\n")).map_err(ReadFailure::Copy)?;
    csv::walk(buffer, csv, |record| {
        if record.is_ragged && !csv.rules.marks_ragged {
            return Err(ReadFailure::Flaw(Flaw::Ragged(record.splitter.cells.len()), record.line));
        }
        write_row(record, csv, out).and_then(|()| out.write_all(end.as_bytes())).map_err(ReadFailure::Copy)?;
        Ok(true)
    })
    .map(drop)
}

fn write_row(record: &csv::CsvRecord, csv: &Delimited, out: &mut impl Write) -> io::Result<()> {
    for at in 0..csv.width {
        if at > 0 {
            out.write_all(csv.separator.as_bytes())?;
        }
        if !record.is_blank
            && !record.is_ragged
            && let Some(cell) = record.splitter.cells.get(at)
        {
            write_cell(record, cell, csv, out)?;
        }
    }
    if csv.rules.marks_ragged {
        out.write_all(csv.separator.as_bytes())?;
        out.write_all(if record.is_ragged { b"ragged" } else { b"" })?;
    }
    Ok(())
}

fn write_cell(record: &csv::CsvRecord, cell: &CsvCell, csv: &Delimited, out: &mut impl Write) -> io::Result<()> {
    let written = &record.bytes[cell.range.clone()];
    let Some(Ok(quote)) = csv.quote.map(u8::try_from) else { return out.write_all(written) };
    // Left bare, a quote after a space would open a value, and a line break would end the row.
    let needs_quotes =
        written.trim_ascii_start().starts_with(&[quote]) || (csv.line_break.is_some() && csv::has_line_break(written));
    if !cell.quoted && !needs_quotes {
        return out.write_all(written);
    }
    out.write_all(&[quote])?;
    if cell.quoted && csv.escape.is_none() {
        out.write_all(written)?;
    } else {
        let escape = if let Some(Ok(escape)) = csv.escape.map(u8::try_from) { escape } else { quote };
        for byte in record.splitter.value(record.bytes, cell) {
            if byte == quote || byte == escape {
                out.write_all(&[escape])?;
            }
            out.write_all(&[byte])?;
        }
    }
    out.write_all(&[quote])
}
