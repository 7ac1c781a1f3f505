//! Walks a CSV file's records, strictly. DuckDB's reader drops extra empty fields, joins `"a" "b"`, and counts no lines.

use std::collections::VecDeque;

use snowplan_model::csv::{CsvCell, CsvExtent, CsvSplitter};
use snowplan_model::protocol::text::{Delimited, Flaw};

use super::text_buffer::{Halt, ReadFailure, TextBuffer};

pub(crate) struct CsvRecord<'a> {
    pub(crate) line: u64,
    pub(crate) bytes: &'a [u8],
    /// Holds the record's cells.
    pub(crate) splitter: &'a CsvSplitter<'a>,
    /// It has nothing but separators and spaces, in any number; or it is filler.
    pub(crate) is_blank: bool,
    /// It is a rule of dashes, or the header again.
    is_filler: bool,
    /// It has too few or too many fields, and is not blank.
    pub(crate) is_ragged: bool,
}

impl<'a> CsvRecord<'a> {
    fn new(line: u64, bytes: &'a [u8], splitter: &'a CsvSplitter<'a>, csv: &Delimited) -> Self {
        let cells = &splitter.cells[..];
        let is_empty = are_empty(bytes, cells);
        let is_filler = !is_empty && csv.width > 1 && (is_rule(bytes, cells) || is_header(bytes, cells, &csv.header));
        let is_blank = is_empty || is_filler;
        let fits = cells.len() == csv.width
            || (cells.len().checked_sub(csv.width) == Some(csv.rules.spare_fields)
                && are_empty(bytes, &cells[csv.width..]));
        Self { line, bytes, splitter, is_blank, is_filler, is_ragged: !is_blank && !fits }
    }
}

fn are_empty(bytes: &[u8], cells: &[CsvCell]) -> bool {
    cells.iter().all(|cell| bytes[cell.range.clone()].iter().all(|byte| matches!(byte, b' ' | b'\t')))
}

/// A sheet's text cells have quotes around them.
fn is_rule(bytes: &[u8], cells: &[CsvCell]) -> bool {
    let is_mark = |cell: &CsvCell| unquoted(&bytes[cell.range.clone()]).iter().all(|byte| b" \t-=".contains(byte));
    cells.iter().all(is_mark)
}

fn is_header(bytes: &[u8], cells: &[CsvCell], names: &[String]) -> bool {
    let is_name = |(cell, name): (&CsvCell, &String)| {
        let value = &bytes[cell.range.clone()];
        unquoted(value.strip_prefix("\u{feff}".as_bytes()).unwrap_or(value)).trim_ascii() == name.trim().as_bytes()
    };
    !names.is_empty() && cells.len() >= names.len() && cells.iter().zip(names).all(is_name)
}

fn unquoted(value: &[u8]) -> &[u8] {
    if let [b'"', inner @ .., b'"'] = value
        && !inner.is_empty()
    {
        inner
    } else {
        value
    }
}

/// Whether a record has just the separators that its lines would need to be rows.
fn holds_whole_rows(bytes: &[u8], lines: u64, csv: &Delimited) -> bool {
    let separators = bytes.iter().filter(|byte| csv.separator.as_bytes() == [**byte]).count() as u64;
    separators.is_multiple_of(lines)
        && separators / lines + 1 == csv.width.saturating_add(csv.rules.spare_fields) as u64
}

/// Visits each record that DuckDB makes a row of, until `visit` gives false. Says whether the file is irregular: one
/// that DuckDB would read otherwise, or not at all.
pub(crate) fn walk(
    buffer: &mut TextBuffer,
    csv: &Delimited,
    mut visit: impl FnMut(&CsvRecord) -> Result<bool, ReadFailure>,
) -> Result<bool, ReadFailure> {
    let (mut splitter, mut breaks) = (CsvSplitter::new(csv.syntax()), BreaksSeen::default());
    let mut irregular =
        csv.trim || csv.line_break.is_some() || csv.skip_lines != csv.skip_records || csv.rules.skip_footer > 0;
    for _ in 0..csv.skip_lines {
        let line = buffer.take(|bytes, ended| breaks.accept(&splitter.skip_line(bytes), bytes, ended))?;
        if line.is_empty() {
            break;
        }
        // DuckDB follows quotes in what it skips, and a title's need not pair up.
        let quotes = line.iter().filter(|byte| Some(char::from(**byte)) == csv.quote).count();
        irregular |= quotes % 2 == 1 || (quotes > 0 && (csv.skip_lines > 1 || csv.escape.is_some()));
        irregular |= quotes > 0 && CsvSplitter::new(csv.syntax()).split(line).flaw.is_some();
    }
    // DuckDB ends a row at a line break outside quotes, even in a copy.
    let cannot_hold_breaks = csv.line_break.is_some() && csv.quote.is_none();
    // The last rows so far, which may be the footer, each with its line. A blank one has no bytes.
    let (mut held, mut held_rows) = (VecDeque::new(), 0_u64);
    'records: loop {
        let (line, mut length, mut lines) = (buffer.line, 0, 0);
        let bytes = buffer.take(|bytes, ended| {
            let extent = splitter.split(bytes);
            (length, lines) = (extent.line_break.start, extent.lines);
            breaks.accept(&extent, bytes, ended)
        })?;
        if bytes.is_empty() {
            buffer.line = line;
            break;
        }
        if length == 0 && csv.width > 1 {
            continue;
        }
        if cannot_hold_breaks && has_line_break(&bytes[..length]) {
            return Err(ReadFailure::Flaw(Flaw::UnquotableBreak, line));
        }
        if lines > 1 && csv.rules.doubts_quotes && holds_whole_rows(bytes, lines, csv) {
            return Err(ReadFailure::Flaw(Flaw::SwallowedRows, line));
        }
        irregular |= splitter.cells.len() != csv.width;
        let record = CsvRecord::new(line, bytes, &splitter, csv);
        irregular |= record.is_filler;
        if csv.rules.skip_footer == 0 {
            if !visit(&record)? {
                break;
            }
            continue;
        }
        held_rows += u64::from(!record.is_blank);
        held.push_back((line, if record.is_blank { Vec::new() } else { bytes.to_vec() }));
        while held_rows > csv.rules.skip_footer.into()
            && let Some((line, bytes)) = held.pop_front()
        {
            held_rows -= u64::from(!bytes.is_empty());
            splitter.split(&bytes);
            if !visit(&CsvRecord::new(line, &bytes, &splitter, csv))? {
                break 'records;
            }
        }
    }
    Ok(irregular || splitter.saw_loose_quoting || breaks.cr || (breaks.lf && breaks.crlf))
}

pub(crate) fn has_line_break(bytes: &[u8]) -> bool {
    bytes.contains(&b'\n') || bytes.contains(&b'\r')
}

/// The kinds of line break between records.
#[derive(Default)]
struct BreaksSeen {
    lf: bool,
    cr: bool,
    crlf: bool,
}

impl BreaksSeen {
    /// Gives the bytes and the lines of a record that is whole and sound.
    fn accept(&mut self, extent: &CsvExtent, bytes: &[u8], ended: bool) -> Result<(usize, u64), Halt> {
        if extent.line_break.end == bytes.len() && !ended {
            return Err(Halt::More);
        }
        if let Some((flaw, offset)) = extent.flaw {
            return Err(Halt::Flaw(flaw, offset));
        }
        match bytes[extent.line_break.clone()] {
            [b'\n'] => self.lf = true,
            [b'\r'] => self.cr = true,
            [b'\r', b'\n'] => self.crlf = true,
            _ => {}
        }
        Ok((extent.line_break.end, extent.lines))
    }
}
