//! Reads a whole CSV or JSON file for the planner: its flaws, its keys, what its values look like, and its lines.

mod parts;

use std::collections::HashMap;
use std::path::Path;

use snowplan_model::protocol::text::{
    Delimited, FileReport, Flaw, MAX_FIELDS, RaggedRows, SHORT_LINE_BYTES, Segment, TextFormat,
};

use super::json::Arrangement;
use super::meter::ByteMeter;
use super::plain_kinds::KindCounter;
use super::text_buffer::{ReadFailure, TextBuffer};
use super::{csv, json, text};
use crate::error::Error;
use crate::files::unreadable;

pub(crate) fn open(folder: &Path, path: &str, format: &TextFormat) -> Result<TextBuffer<'static>, Error> {
    Ok(open_metered(folder, path, format, &ByteMeter::default())?.0)
}

/// Also says whether the file's name says how it is compressed.
fn open_metered(
    folder: &Path,
    path: &str,
    format: &TextFormat,
    meter: &ByteMeter,
) -> Result<(TextBuffer<'static>, bool), Error> {
    let (reader, named_rightly) = text::open(&folder.join(path), meter).map_err(|error| unreadable(path, &error))?;
    Ok((TextBuffer::new(reader, text::encoding(&format.encoding)?), named_rightly))
}

pub(crate) fn of_file(folder: &Path, path: &str, format: &TextFormat, meter: &ByteMeter) -> Result<FileReport, Error> {
    let (mut buffer, named_rightly) = open_metered(folder, path, format, meter)?;
    let mut report = match parts::take(&folder.join(path), format, parts::PART_BYTES, meter) {
        Some(report) => report,
        None => take(&mut buffer, format.csv.as_ref(), &format.records).map_err(|error| unreadable(path, &error))?,
    };
    report.irregular |= !named_rightly;
    Ok(report)
}

pub(crate) fn take(buffer: &mut TextBuffer, csv: Option<&Delimited>, path: &[Segment]) -> std::io::Result<FileReport> {
    let taken = if let Some(csv) = csv { of_csv(buffer, csv) } else { of_json(buffer, path) };
    match taken {
        Ok(report) => Ok(report),
        Err(ReadFailure::Flaw(flaw, line)) => Ok(FileReport { flaw: Some((flaw, line)), ..FileReport::default() }),
        Err(ReadFailure::Io(error) | ReadFailure::Copy(error)) => Err(error),
    }
}

fn of_csv(buffer: &mut TextBuffer, csv: &Delimited) -> Result<FileReport, ReadFailure> {
    if csv.width > MAX_FIELDS {
        return Err(ReadFailure::Flaw(Flaw::TooWide, csv.skip_lines.max(1) as u64));
    }
    let (mut counters, mut rows, mut blank_rows) = (vec![KindCounter::default(); csv.width], 0, 0);
    let mut ragged: Option<RaggedRows> = None;
    let mut lines = Lines::default();
    let irregular = csv::walk(buffer, csv, |record| {
        lines.add(record.line);
        blank_rows += u64::from(record.is_blank);
        rows += u64::from(!record.is_blank);
        if record.is_ragged {
            let first = RaggedRows { count: 0, line: record.line, fields: record.splitter.cells.len(), are_last: true };
            ragged.get_or_insert(first).count += 1;
        } else if !record.is_blank {
            if let Some(ragged) = &mut ragged {
                ragged.are_last = false;
            }
            for (counter, cell) in counters.iter_mut().zip(&record.splitter.cells) {
                counter.add_csv(&record.bytes[cell.range.clone()]);
                counter.has_empty_quotes |= cell.quoted && cell.range.is_empty();
            }
        }
        Ok(true)
    })?;
    Ok(FileReport {
        rows,
        blank_rows,
        irregular,
        ragged,
        first_line: lines.first(),
        field_stats: counters.iter().map(KindCounter::stats).collect(),
        ..FileReport::default()
    })
}

fn of_json(buffer: &mut TextBuffer, path: &[Segment]) -> Result<FileReport, ReadFailure> {
    let (mut keys, mut rows, mut not_object) = (JsonKeys::default(), 0, None);
    let (mut arrays, mut members, mut longest) = (Vec::new(), 0, 0);
    let mut lines = Lines::default();
    let arrangement = json::walk(buffer, path, |record| {
        lines.add(record.line);
        longest = record.bytes.len().max(longest);
        rows += 1;
        members += record.members.len() as u64;
        arrays.clear();
        if !record.bytes.starts_with(b"{") {
            not_object.get_or_insert(record.line);
        }
        let mut likely = 0;
        for member in record.members {
            let at = keys
                .find(&record.bytes[member.key.clone()], likely)
                .map_err(|flaw| ReadFailure::Flaw(flaw, record.line))?;
            let key = &mut keys.all[at];
            if std::mem::replace(&mut key.last_row, rows) == rows {
                return Err(ReadFailure::Flaw(Flaw::RepeatedKey, record.line));
            }
            key.counter.add_json(&record.bytes[member.value.clone()]);
            key.counter.long_numbers |= member.long_numbers;
            if rows == 1 && matches!(record.bytes[member.value.clone()], [b'[' | b'{', ..]) {
                arrays.push(key.name.clone());
            }
            likely = at + 1;
        }
        Ok(true)
    })?;
    // DuckDB would take a whole array after the mark for one record.
    let irregular = arrangement == Arrangement::Irregular || buffer.has_byte_order_mark();
    let (keys, field_stats) = keys.all.into_iter().map(|key| (key.name, key.counter.stats())).unzip();
    Ok(FileReport {
        rows,
        irregular,
        keys,
        members,
        first_line: lines.first(),
        short_lines: arrangement == Arrangement::BareLines && longest <= SHORT_LINE_BYTES,
        field_stats,
        not_object,
        arrays,
        ..FileReport::default()
    })
}

/// Those on which the records start.
#[derive(Default)]
struct Lines {
    first: Option<u64>,
    records: u64,
    has_jumps: bool,
}

impl Lines {
    fn add(&mut self, line: u64) {
        self.has_jumps |= *self.first.get_or_insert(line) + self.records != line;
        self.records += 1;
    }

    /// None unless each record is on the line after the last.
    fn first(&self) -> Option<u64> {
        self.first.filter(|_| !self.has_jumps)
    }
}

#[derive(Default)]
struct JsonKeys {
    all: Vec<JsonKey>,
    by_name: HashMap<String, usize>,
}

struct JsonKey {
    name: String,
    /// As it was first written, quotes and escapes included.
    written: Vec<u8>,
    last_row: u64,
    counter: KindCounter,
}

impl JsonKeys {
    /// Records mostly keep one order, so the `likely` key is tried first.
    #[inline]
    fn find(&mut self, written: &[u8], likely: usize) -> Result<usize, Flaw> {
        if self.all.get(likely).is_some_and(|key| key.written == written) { Ok(likely) } else { self.look_up(written) }
    }

    fn look_up(&mut self, written: &[u8]) -> Result<usize, Flaw> {
        let name: String = serde_json::from_slice(written).map_err(|_| Flaw::NotJson)?;
        if let Some(at) = self.by_name.get(&name) {
            return Ok(*at);
        }
        if self.all.len() == MAX_FIELDS {
            return Err(Flaw::TooWide);
        }
        self.by_name.insert(name.clone(), self.all.len());
        self.all.push(JsonKey { name, written: written.into(), last_row: 0, counter: KindCounter::default() });
        Ok(self.all.len() - 1)
    }
}

/// The line on which a record starts. Records count from 1, as the engine's rows do.
pub(crate) fn line_of(buffer: &mut TextBuffer, csv: Option<&Delimited>, path: &[Segment], record: u64) -> Option<u64> {
    let (mut seen, mut found) = (0, None);
    let mut visit = |line: u64| {
        seen += 1;
        found = (seen == record).then_some(line);
        Ok(found.is_none())
    };
    let walked = match csv {
        Some(csv) => csv::walk(buffer, csv, |record| visit(record.line)).map(drop),
        None => json::walk(buffer, path, |record| visit(record.line)).map(drop),
    };
    walked.ok().and(found)
}

#[cfg(test)]
mod tests;
