//! Reads a large file in parts, side by side.
//!
//! A cut is made at a line break, where a record probably ends. If the part before it is sound, one does. Anything
//! out of the ordinary gives no report, and the file is then read from its start, which finds the line.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::num::NonZero;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use snowplan_model::protocol::text::{Delimited, FieldStats, FileReport, MAX_FIELDS, TextFormat};

use crate::files::scan::meter::ByteMeter;
use crate::files::scan::text::{self, CHUNK_BYTES};
use crate::files::scan::text_buffer::TextBuffer;

/// Fixed, so that facts do not depend on the number of cores.
pub(crate) const PART_BYTES: u64 = 4 * 1024 * 1024;

pub(crate) fn take(path: &Path, reading: &TextFormat, part_bytes: u64, meter: &ByteMeter) -> Option<FileReport> {
    let encoding = text::encoding(&reading.encoding).ok()?;
    let is_plain = |csv: &Delimited| {
        csv.width > 1 && csv.escape.is_none() && csv.line_break.is_none() && csv.rules.skip_footer == 0
    };
    let has_plain_breaks = encoding == encoding_rs::UTF_8 || encoding.is_single_byte();
    if !has_plain_breaks || !reading.records.is_empty() || !reading.csv.as_ref().is_none_or(is_plain) {
        return None;
    }
    let parts = cut(path, reading.csv.is_none(), part_bytes).filter(|parts| parts.len() > 1)?;
    let headless = reading.csv.clone().map(|csv| Delimited { skip_lines: 0, skip_records: 0, ..csv });
    let read = |part: &Range<u64>| {
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(part.start)).ok()?;
        let mut buffer = TextBuffer::new(Box::new(meter.on(file.take(part.end - part.start))), encoding);
        let csv = if part.start == 0 { &reading.csv } else { &headless };
        let mut report = super::take(&mut buffer, csv.as_ref(), &[]).ok().filter(is_ordinary)?;
        // No empty line may lie at a cut. A later part starts with the break that it shares.
        let ends_flush =
            |first: &u64| Some(part) == parts.last() || buffer.line == first + report.rows + report.blank_rows;
        report.first_line = report.first_line.filter(|first| (part.start == 0 || *first == 2) && ends_flush(first));
        Some(report)
    };

    let next = AtomicUsize::new(0);
    let work = || {
        let mut reports = Vec::new();
        while let Some(part) = parts.get(next.fetch_add(1, Ordering::Relaxed)) {
            let Some(report) = read(part) else {
                next.store(parts.len(), Ordering::Relaxed);
                return None;
            };
            reports.push((part.start, report));
        }
        Some(reports)
    };
    let helpers = thread::available_parallelism().map_or(1, NonZero::get).min(parts.len()) - 1;
    let mut reports = thread::scope(|scope| {
        let others: Vec<_> =
            (0..helpers).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let shares: Vec<_> = [work()].into_iter().chain(others.into_iter().map(|other| other.join().ok()?)).collect();
        shares.into_iter().collect::<Option<Vec<_>>>()
    })?
    .concat();
    reports.sort_by_key(|(start, _)| *start);
    reports.into_iter().map(|(_, report)| report).reduce(joined).filter(|whole| whole.keys.len() <= MAX_FIELDS)
}

/// A part with one record would pass for a whole document.
fn is_ordinary(part: &FileReport) -> bool {
    part.flaw.is_none() && !part.irregular && part.ragged.is_none() && part.not_object.is_none() && part.rows > 1
}

/// Neighbours share the line break between them, so that a change in the kind of break shows within a part.
fn cut(path: &Path, is_json: bool, part_bytes: u64) -> Option<Vec<Range<u64>>> {
    let mut file = BufReader::new(File::open(path).ok()?);
    let length = file.get_ref().metadata().ok()?.len();
    let starts_well = |file: &mut BufReader<File>| !is_json || matches!(file.fill_buf(), Ok([b'{', ..]));
    // The rest are the marks of gzip, zstd and UTF-16.
    if !starts_well(&mut file) || matches!(file.fill_buf().ok()?, [0x1F | 0x28 | 0xFE | 0xFF, ..]) {
        return None;
    }
    let (mut parts, mut start, mut line) = (Vec::new(), 0, Vec::new());
    while start + 2 * part_bytes <= length {
        line.clear();
        let from = file.seek(SeekFrom::Start(start + part_bytes)).ok()?;
        let end = from + file.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut line).ok()? as u64;
        // A lone line feed may be the second half of a break, so the next one is taken.
        let end = if line == b"\n" {
            end + file.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut line).ok()? as u64
        } else {
            end
        };
        if !line.ends_with(b"\n") || !starts_well(&mut file) {
            return None;
        }
        parts.push(start..end);
        start = end - if line.ends_with(b"\r\n") { 2 } else { 1 };
    }
    parts.push(start..length);
    Some(parts)
}

fn joined(mut whole: FileReport, part: FileReport) -> FileReport {
    whole.rows += part.rows;
    whole.members += part.members;
    whole.first_line = part.first_line.and(whole.first_line);
    whole.short_lines &= part.short_lines;
    whole.blank_rows += part.blank_rows;
    let mut keys = part.keys.into_iter();
    for (at, stats) in part.field_stats.into_iter().enumerate() {
        let at = match keys.next() {
            Some(key) if whole.keys.get(at) != Some(&key) => {
                whole.keys.iter().position(|own| *own == key).unwrap_or_else(|| {
                    whole.keys.push(key);
                    whole.field_stats.push(FieldStats::default());
                    whole.keys.len() - 1
                })
            }
            _ => at,
        };
        whole.field_stats[at].absorb(&stats);
    }
    whole
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::tests::{dialect, report};
    use super::*;

    fn in_parts(text: &str, csv: Option<Delimited>, part_bytes: u64) -> Option<FileReport> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        take(
            file.path(),
            &TextFormat { encoding: "UTF8".into(), csv, sheet: None, records: Vec::new() },
            part_bytes,
            &ByteMeter::default(),
        )
    }

    #[test]
    fn a_plain_file_is_read_in_parts() {
        let csv = format!("a,b\r\n{}1.25,2026-01-02\r\n", "1,\"x\"\r\n".repeat(50));
        assert_eq!(in_parts(&csv, Some(dialect(2)), 40), Some(report(&csv, Some(&dialect(2)))));
        let json = format!("{}{{\"b\":true,\"a\":1.5}}\n", "{\"a\":1}\n".repeat(50));
        assert_eq!(in_parts(&json, None, 40), Some(report(&json, None)));
    }

    fn lines(common: &'static str, odd: &'static [&'static str]) -> impl Strategy<Value = String> {
        let line = prop_oneof![12 => Just(common), 1 => prop::sample::select(odd)];
        prop::collection::vec(line, 8..24).prop_map(|lines| lines.concat())
    }

    proptest! {
        #[test]
        fn parts_of_csv_say_what_the_whole_does_or_nothing(
            rows in lines("1,2\n", &["1,2\r\n", "1,\"2\n", "3,4\"\n", "1,\"2\n3,4\n5,6\n7,8\"\n", "\n", ",\n", "1\n", "-1.5,\n"]),
            part_bytes in 9..30_u64,
        ) {
            let text = format!("a,b\n{rows}");
            if let Some(found) = in_parts(&text, Some(dialect(2)), part_bytes) {
                prop_assert_eq!(found, report(&text, Some(&dialect(2))));
            }
        }

        #[test]
        fn parts_of_json_say_what_the_whole_does_or_nothing(
            text in lines("{\"a\":1}\n", &["{\"b\":[\n", "{\"a\":1}]}\n", "[{},{}]\n", "{},\n", "{}{}\n", "{\"c\":1e3}\r\n", "1\n"]),
            part_bytes in 17..50_u64,
        ) {
            if let Some(found) = in_parts(&text, None, part_bytes) {
                prop_assert_eq!(found, report(&text, None));
            }
        }
    }
}
