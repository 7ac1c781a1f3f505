//! Which records of a staged CSV file are rows, and which of those are sound.

use crate::sources::scan::Scan;
use crate::sources::stage::ROW_NUMBER;
use crate::sources::stage::format::{header_records, record_number};
use crate::sql::pretty::{all, any, case, joined, list};
use crate::sql::{Snowflake, Sql};
use crate::stored::facts::Layout;

/// How many more fields than the others an empty row may have.
const SPARE_FIELDS: usize = 8;

/// Keeps a scan to the rows, and has it tell their flaws. It must read an empty field as empty text, so that NULL can
/// only mean a missing one.
pub(super) fn restrict(scan: &mut Scan, layout: &Layout) {
    let (last, widest) = (layout.width, layout.width + layout.row_rules.spare_fields);
    // A row that goes on beyond the fields looked at is not known to be empty.
    let mut filled: Vec<String> = (1..=widest + SPARE_FIELDS).map(is_filled).collect();
    filled.push(format!("${} IS NOT NULL", widest + SPARE_FIELDS + 1));
    scan.filter.push(any(&filled));
    if layout.width > 1 {
        let goes_on = format!("${} IS NOT NULL", widest + SPARE_FIELDS + 1);
        let is_empty = format!(r"TRIM({}, ' \t') = ''", all_fields(layout));
        scan.filter.push(any(&[format!("NOT {}", blank(layout)), is_empty, goes_on]));
    }
    scan.record = record_number(layout, ROW_NUMBER);
    for left_out in outside_rows(layout, &scan.record).into_iter().chain(listed_as_ragged(layout, &scan.record)) {
        scan.filter.push(format!("NOT {left_out}"));
    }

    let mut ragged = vec![format!("${last} IS NULL"), format!("${} IS NOT NULL", widest + 1)];
    ragged.extend((last + 1..=widest).map(is_filled));
    if widest > last + 1 {
        ragged.push(all(&[format!("${} IS NOT NULL", last + 1), format!("${widest} IS NULL")]));
    }
    scan.ragged = Some(any(&ragged));
    if layout.row_rules.doubts_quotes {
        let text = all_fields(layout);
        let count = |sign: &str| format!("(LENGTH({text}) - LENGTH(REPLACE({text}, {}, '')))", Snowflake.literal(sign));
        let separators = count(layout.options.text("FIELD_DELIMITER").unwrap_or_default());
        let breaks = count(layout.options.text("RECORD_DELIMITER").filter(|own| *own != "\r\n").unwrap_or("\n"));
        scan.swallows_rows = Some(format!("NULLIF({separators}, 0) = {} * {breaks}", widest.saturating_sub(1)));
    }
}

/// Whether a record holds nothing, is a rule of dashes, or is the header again, in a form that a `COPY` takes.
pub(super) fn blank(layout: &Layout) -> String {
    let marks = format!("{}\u{feff}", filler_marks(layout));
    let text = format!("TRIM({}, {})", all_fields(layout), Snowflake.literal(&marks));
    let whole = |names: Vec<&str>| names.concat().trim_matches(|c| marks.contains(c)).to_owned();
    let texts = [String::new()].into_iter().chain(layout.header().map(whole));
    let in_lines = |own: String| {
        let pieces: Vec<String> = own
            .chars()
            .collect::<Vec<_>>()
            .chunks(100)
            .map(|piece| Snowflake.literal(&String::from_iter(piece)))
            .collect();
        if own.is_empty() { Snowflake.literal("") } else { pieces.join("\n  || ") }
    };
    case(Some(&text), &texts.map(|own| (in_lines(own), "TRUE".into())).collect::<Vec<_>>(), Some("FALSE"))
}

/// What a record may hold, and still be no row.
pub(super) fn filler_marks(layout: &Layout) -> &'static str {
    if layout.width > 1 { " \t-=" } else { " \t" }
}

pub(super) fn listed_as_ragged(layout: &Layout, record: &str) -> Option<String> {
    let numbers: Vec<String> = layout.ragged.iter().map(u64::to_string).collect();
    if numbers.is_empty() { None } else { Some(format!("({record} IN {})", list(&numbers))) }
}

/// The tests for a record of the header or the footer. The latter is closed at both ends, so that rows added since the
/// survey are counted, and refuse the load.
pub(super) fn outside_rows(layout: &Layout, record: &str) -> Vec<String> {
    let mut tests = Vec::new();
    if header_records(layout) > 0 {
        tests.push(format!("({record} <= 0)"));
    }
    if let Some((first, last)) = layout.footer {
        tests.push(all(&[format!("{record} >= {first}"), format!("{record} <= {last}")]));
    }
    tests
}

fn all_fields(layout: &Layout) -> String {
    joined("||", &(1..=layout.width).map(|field| format!("NVL(${field}, '')")).collect::<Vec<_>>())
}

fn is_filled(field: usize) -> String {
    format!(r"TRIM(${field}, ' \t') <> ''")
}
