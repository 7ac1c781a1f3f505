//! Tells a title from the header below it.

use std::collections::BTreeSet;

use super::FirstRow;
use super::records::HeadRecord;

/// How many records are a title. The first record is the header unless there is good reason to think otherwise.
pub(crate) fn header_offset(records: &[HeadRecord], expected: &BTreeSet<String>) -> usize {
    let Some(first) = records.first() else { return 0 };
    let is_title_of = |title: &HeadRecord, header: &HeadRecord| title.filled() < header.filled();
    if first.known_names(expected) > 0 && (first.filled() > 1 || first.fields.len() == 1) {
        // A title may happen to be the name of a column, but a header then has more of them.
        if !records.iter().any(|record| record.known_names(expected) > first.known_names(expected)) {
            return 0;
        }
    }
    let named = |(at, record): &(usize, &HeadRecord)| {
        record.known_names(expected) > first.known_names(expected)
            && records[..*at].iter().all(|title| is_title_of(title, record) || record.fields.len() == 1)
    };
    if let Some((at, _)) = records.iter().enumerate().find(named) {
        return at;
    }
    // Otherwise a title is text in one cell alone, or short lines that a blank one sets apart.
    let is_one_cell = |record: &HeadRecord| {
        record.fields.iter().skip(1).all(|field| field.trim().is_empty())
            || (record.filled() == 1 && !record.names_values())
    };
    let is_header = |&at: &usize| {
        let (above, header) = (&records[..at], &records[at]);
        let set_apart = above.last().is_some_and(|record| record.filled() == 0);
        // Or they stand over a full row of names, below which every row has a number or a date.
        let mut below = records[at + 1..].iter().filter(|record| record.filled() > 0).peekable();
        let heads_values =
            header.filled() == header.fields.len() && below.peek().is_some() && below.all(HeadRecord::has_value);
        header.could_be_header()
            && above.iter().all(|title| {
                is_one_cell(title)
                    || ((set_apart || (heads_values && !title.names_values())) && is_title_of(title, header))
            })
    };
    let found = (1..records.len()).find(is_header).filter(|&at| is_title_of(first, &records[at]));
    let title = records.iter().take_while(|record| is_one_cell(record)).count();
    found.unwrap_or(if title > 0 && starts_table(records, title, expected) { title } else { 0 })
}

/// Whether a record that holds values is the first of a table. Those of a single column, such as `1,5`, are not.
fn starts_table(records: &[HeadRecord], at: usize, expected: &BTreeSet<String>) -> bool {
    let Some(first) = records.get(at).filter(|first| first.filled() > 2) else { return false };
    let rows: Vec<&HeadRecord> = records[at + 1..].iter().filter(|row| row.filled() > 0).collect();
    let alike = rows.iter().filter(|row| row.fields.len() == first.fields.len()).count();
    let is_set_apart = records[at - 1].filled() == 0;
    alike * 2 > rows.len() && (is_set_apart || FirstRow::judge(first, &rows, expected) == FirstRow::Doubtful)
}

/// Whether a title is one word, and nothing shows that the line below it holds names.
pub(crate) fn may_be_a_name(
    title: &HeadRecord,
    header: &HeadRecord,
    rows: &[&HeadRecord],
    expected: &BTreeSet<String>,
) -> bool {
    matches!(&title.fields[..], [only] if !only.trim().contains(' '))
        && header.known_names(expected) == 0
        && !rows.iter().any(|row| row.has_value())
}

/// The lines above the first full row of names that follows an empty row.
pub(crate) fn after_gap(records: &[HeadRecord]) -> Option<usize> {
    let is_header = |own: &HeadRecord| own.could_be_header() && own.filled() == own.fields.len();
    records.windows(2).find(|pair| pair[0].filled() == 0 && is_header(&pair[1])).map(|pair| pair[1].lines.start)
}
