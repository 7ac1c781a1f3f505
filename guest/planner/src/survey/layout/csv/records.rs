//! The first records of a CSV file, as one separator splits them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;

use snowplan_model::csv::{CsvExtent, CsvSplitter, CsvSyntax, Padding};
use snowplan_model::protocol::text::Flaw;

use super::{CsvSettings, SEPARATORS};

/// How far down a header is looked for, and how many records then vouch for the separator.
const MAX_RECORDS: usize = 60;

#[derive(Default)]
pub(crate) struct HeadRecord<'t> {
    pub(crate) fields: Vec<Cow<'t, str>>,
    filled: usize,
    /// The lines before it, and the lines up to its end.
    pub(crate) lines: std::ops::Range<usize>,
    /// Where the next record starts in the text.
    pub(crate) end: usize,
    pub(crate) terminated: bool,
    pub(crate) ends_with_cr: bool,
    /// How many separators a space follows, and how many an unquoted value.
    spaced: usize,
    pub(crate) tight: usize,
    pub(crate) runaway_quote: bool,
    /// Text follows a closing quote, in a way that leaves the field in doubt.
    pub(crate) text_after_quote: bool,
    pub(crate) stray_quote: bool,
    /// A file is held to one set of names, many times over.
    known_names: OnceCell<usize>,
}

impl<'t> HeadRecord<'t> {
    fn new(text: &'t str, splitter: &CsvSplitter, extent: &CsvExtent, line: usize, quote: Option<char>) -> Self {
        let bytes = text.as_bytes();
        let mut record = Self {
            lines: line..line + extent.lines as usize,
            terminated: !extent.line_break.is_empty(),
            ends_with_cr: bytes[extent.line_break.clone()] == *b"\r",
            fields: Vec::with_capacity(splitter.cells.len()),
            ..Self::default()
        };
        // Most records have none, and their cells need no search.
        let quote = quote.filter(|quote| text.get(..extent.line_break.start).is_none_or(|own| own.contains(*quote)));
        for cell in &splitter.cells {
            let mut field = match text.get(cell.range.clone()) {
                Some(bare) if !cell.quoted => Cow::Borrowed(bare),
                _ => String::from_utf8_lossy(&splitter.value(bytes, cell)).into_owned().into(),
            };
            let follows_separator = !record.fields.is_empty();
            if follows_separator && cell.quoted {
                record.spaced += usize::from(bytes[..cell.range.start - 1].ends_with(b" "));
            } else if follows_separator && field.starts_with(' ') {
                record.spaced += 1;
            } else if follows_separator && !field.is_empty() {
                record.tight += 1;
            }
            if let Some(quote) = quote
                && !cell.quoted
                && field.contains(quote)
            {
                record.stray_quote = true;
                match unquoted_start(&field, quote) {
                    Some(name) => field = name.into(),
                    None => record.text_after_quote |= field.starts_with(quote),
                }
            }
            record.filled += usize::from(!field.chars().all(char::is_whitespace));
            record.fields.push(field);
        }
        record.runaway_quote =
            matches!(extent.flaw, Some((Flaw::OpenQuote, _))) || (record.stray_quote && extent.lines > 1);
        record
    }

    pub(crate) fn filled(&self) -> usize {
        self.filled
    }

    pub(crate) fn known_names(&self, expected: &BTreeSet<String>) -> usize {
        let names = self.fields.iter().take_while(|_| !expected.is_empty()).map(|field| field.trim().to_uppercase());
        *self.known_names.get_or_init(|| names.filter_map(|name| expected.get(&name)).collect::<BTreeSet<_>>().len())
    }

    pub(crate) fn is_padded(&self) -> bool {
        self.spaced > 0 && self.tight == 0
    }

    pub(crate) fn could_be_header(&self) -> bool {
        // Split at the wrong separator, a row hides its leading number in a longer field.
        let start = self.fields.first().map_or("", Cow::as_ref);
        let is_row = || SEPARATORS.iter().any(|other| start.split_once(other).is_some_and(|(lead, _)| is_value(lead)));
        self.filled() > 1 && !self.has_value() && !is_row()
    }

    /// Whether it has just `width` fields, or `spare` empty ones besides.
    pub(crate) fn fits(&self, width: usize, spare: usize) -> bool {
        self.fields.len() == width || (self.fields.len() == width + spare && self.is_empty_from(width))
    }

    pub(crate) fn is_empty_from(&self, at: usize) -> bool {
        self.fields.iter().skip(at).all(|field| field.trim().is_empty())
    }

    /// Whether only its first or last name is missing, as over an index or after a stray separator.
    pub(crate) fn names_values(&self) -> bool {
        let is_blank = |field: Option<&Cow<str>>| field.is_some_and(|field| field.trim().is_empty());
        self.filled() + 1 == self.fields.len() && (is_blank(self.fields.first()) || is_blank(self.fields.last()))
    }

    pub(crate) fn has_value(&self) -> bool {
        self.fields.iter().any(|field| is_value(field))
    }
}

pub(crate) fn head_records<'t>(text: &'t str, separator: &str, settings: &CsvSettings) -> Vec<HeadRecord<'t>> {
    let padding = match settings.trim {
        Some(true) => Padding::Dropped,
        Some(false) => Padding::Kept,
        // The spaces are still to be judged.
        None => Padding::DroppedAroundQuotes,
    };
    let CsvSettings { line_break, quote, escape, .. } = *settings;
    let mut splitter = CsvSplitter::new(CsvSyntax { separator, line_break, quote, escape, padding });
    let skipped = settings.skip_lines.unwrap_or(0);
    let (mut rest, mut records, mut line) = (text, Vec::new(), 0);
    while !rest.is_empty() && records.len() < skipped.saturating_add(MAX_RECORDS) {
        let bytes = rest.as_bytes();
        // Lines that the request skips are not CSV, and their quotes need not pair up.
        let extent = if line < skipped { splitter.skip_line(bytes) } else { splitter.split(bytes) };
        let mut record = HeadRecord::new(rest, &splitter, &extent, line, quote);
        (rest, line) = (rest.get(extent.line_break.end..).unwrap_or_default(), record.lines.end);
        record.end = text.len() - rest.len();
        records.push(record);
    }
    if rest.is_empty() && settings.is_complete {
        for _ in 0..settings.skip_footer {
            let Some(last) = records.iter().rposition(|record| record.filled() > 0) else { break };
            records.truncate(last);
        }
    }
    records
}

/// `Price (EUR)` for `"Price" (EUR)`. None if the quotes do not pair up so simply, or one may be escaped.
fn unquoted_start(field: &str, quote: char) -> Option<String> {
    let (inside, after) = field.strip_prefix(quote)?.split_once(quote)?;
    if inside.ends_with('\\') || after.contains(quote) { None } else { Some(format!("{inside}{after}")) }
}

fn is_value(field: &str) -> bool {
    field.contains(|c: char| c.is_ascii_digit()) && !field.contains(char::is_alphabetic)
}
