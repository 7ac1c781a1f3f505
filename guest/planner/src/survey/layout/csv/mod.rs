//! Works out a CSV file's separator and header from its first lines.

mod first_row;
mod records;
mod title;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

pub(crate) use self::first_row::FirstRow;
use self::records::{HeadRecord, head_records};
use self::title::header_offset;

const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];

/// What the request has settled already.
pub(crate) struct CsvSettings<'a> {
    pub(crate) separator: Option<&'a str>,
    /// The one that the file's extension stands for.
    pub(crate) usual_separator: Option<&'a str>,
    pub(crate) line_break: Option<&'a str>,
    pub(crate) quote: Option<char>,
    pub(crate) escape: Option<char>,
    pub(crate) trim: Option<bool>,
    pub(crate) skip_lines: Option<usize>,
    pub(crate) skip_footer: u32,
    /// The text is the whole file.
    pub(crate) is_complete: bool,
    pub(crate) has_header: bool,
    /// Names that a header is likely to hold, trimmed and in upper case.
    pub(crate) expected: &'a BTreeSet<String>,
    /// The `first` of the file before, which thousands of files may share.
    pub(crate) earlier: Rc<[String]>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct CsvOpening {
    pub(crate) separator: String,
    /// The header, or the first record of a file that has none.
    pub(crate) first: Rc<[String]>,
    pub(crate) first_row: FirstRow,
    /// How many empty fields a row may have beyond `first`.
    pub(crate) spare_fields: usize,
    /// What comes before the data, header included.
    pub(crate) skip_records: usize,
    pub(crate) skip_lines: usize,
    pub(crate) skip_bytes: usize,
    /// The lines with text that were taken for a title.
    pub(crate) title_lines: usize,
    /// The title may as well be the header of one column.
    pub(crate) is_title_doubtful: bool,
    /// The lines above a row of names that follows an empty one, which may be the real header.
    pub(crate) later_header: Option<usize>,
    /// The lines up to the end of a first row that gives units where every other has values.
    pub(crate) units_end: Option<usize>,
    /// The head ended inside `first`.
    pub(crate) cut_short: bool,
    /// `first` ends with a carriage return alone.
    pub(crate) ends_with_cr: bool,
    /// Some records do, and some do not.
    pub(crate) mixed_breaks: bool,
    /// In the header and the rows alike, a space follows each separator, unless a quote or nothing does.
    pub(crate) padded: bool,
    /// A quote in `first` or above it is not closed where it should be, and so garbles a name or swallows rows.
    pub(crate) runaway_quote: bool,
    /// The request's line break is not in the text, and a control character that may be the real one is.
    pub(crate) wrong_line_break: bool,
    /// Another separator that splits the records just as well.
    pub(crate) rival: Option<String>,
    /// There are rows, and the separator leaves no quote in the middle of a field.
    is_tidy: bool,
}

/// None if the text holds no record.
pub(crate) fn read(text: &str, settings: &CsvSettings) -> Option<CsvOpening> {
    let mut separators = settings.separator.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    // All that are not in the text read it alike, and the first of them would win.
    let mut absent = 0;
    separators.retain(|own| {
        absent += usize::from(!text.contains(own));
        absent < 2 || text.contains(own)
    });
    let mut readings: Vec<_> =
        separators.into_iter().rev().filter_map(|separator| read_with(text, separator, settings)).collect();
    readings.sort_by_key(|(merit, _)| *merit);
    let (most, mut best) = readings.pop()?;
    let is_rival = |(merit, other): &(Merit, CsvOpening)| {
        most.is_split && most.is_even && Merit { width: most.width, ..*merit } == most && other.is_tidy
    };
    best.rival = readings.into_iter().rfind(is_rival).map(|(_, other)| other.separator);
    Some(best)
}

/// How well a separator reads the text. The fields are compared in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    known_names: usize,
    is_split: bool,
    is_usual: bool,
    /// The first row fits the header, and so do most others. A few that do not are ragged, and make no title of it.
    is_nearly_even: bool,
    title_lines: Reverse<usize>,
    is_even: bool,
    width: usize,
}

/// The fields that count, and how many empty ones follow them where the header or most rows end in stray separators.
/// In just a few rows those would more likely come of a separator inside a value.
fn width_and_spare(header: &HeadRecord, rows: &[&HeadRecord]) -> (usize, usize) {
    let named = header.fields.len();
    let mut widths: Vec<usize> = rows.iter().map(|row| row.fields.len()).collect();
    widths.sort_unstable();
    let usual = widths.get(widths.len() / 2).copied().unwrap_or(named);
    let (width, spare) = (named.min(usual), named.abs_diff(usual));
    let alike = rows.iter().filter(|row| row.fields.len() == usual && row.is_empty_from(width)).count();
    if width > 1 && alike * 2 > rows.len() && header.is_empty_from(width) { (width, spare) } else { (named, 0) }
}

fn read_with(text: &str, separator: &str, settings: &CsvSettings) -> Option<(Merit, CsvOpening)> {
    let skipped = settings.skip_lines.unwrap_or(0);
    let records = head_records(text, separator, settings);
    let start = records.iter().position(|record| record.lines.start >= skipped && record.filled() > 0)?;
    let guesses_title = settings.has_header && settings.skip_lines.is_none();
    let at = if guesses_title { start + header_offset(&records[start..], settings.expected) } else { start };
    let first = records.get(at)?;
    let mut rows: Vec<&HeadRecord> = records[at + 1..].iter().filter(|record| record.filled() > 0).collect();
    rows.retain(|row| row.terminated || settings.is_complete);
    let (width, spare_fields) =
        if settings.has_header { width_and_spare(first, &rows) } else { (first.fields.len(), 0) };
    let fits = |row: &HeadRecord| row.fits(width, spare_fields);
    let is_even = rows.iter().all(|row| fits(row) || !row.terminated);
    let is_most = rows.iter().filter(|row| fits(row)).count() * 2 > rows.len();
    let title_lines = records[start..at].iter().filter(|record| record.filled() > 0).count();
    let merit = Merit {
        known_names: first.known_names(settings.expected),
        is_split: width > 1,
        is_usual: width > 1 && settings.usual_separator == Some(separator),
        is_nearly_even: is_even || (is_most && rows.first().is_some_and(|row| fits(row))),
        title_lines: Reverse(title_lines),
        is_even,
        width,
    };
    let skip_records = at + usize::from(settings.has_header);
    let data = || records[at + 1..].iter().filter(|record| record.terminated);
    // The last line break may be one that the source put there.
    let inner = &records[..records.len() - 1];
    let names = &first.fields[..width];
    let reading = CsvOpening {
        ends_with_cr: first.ends_with_cr,
        mixed_breaks: inner.iter().any(|record| record.ends_with_cr != first.ends_with_cr),
        padded: first.is_padded() && data().any(HeadRecord::is_padded) && data().all(|record| record.tight == 0),
        runaway_quote: (settings.has_header && first.text_after_quote)
            || records[..=at].iter().any(|record| record.runaway_quote),
        wrong_line_break: settings.line_break.is_some_and(|line_break| !text.contains(line_break))
            && text.contains(|c: char| c.is_control() && c != '\t' && !separator.contains(c)),
        rival: None,
        is_tidy: at + 1 < records.len() && !records[at..].iter().any(|record| record.stray_quote),
        separator: separator.into(),
        first: match *names == *settings.earlier {
            true => Rc::clone(&settings.earlier),
            false => names.iter().map(|field| field.as_ref().into()).collect(),
        },
        first_row: FirstRow::judge(first, &rows, settings.expected),
        spare_fields,
        skip_records,
        skip_bytes: records[..skip_records].last().map_or(0, |record| record.end),
        skip_lines: if settings.has_header { first.lines.end } else { first.lines.start },
        title_lines,
        is_title_doubtful: at == start + 1 && title::may_be_a_name(&records[start], first, &rows, settings.expected),
        later_header: title::after_gap(&records[at..]),
        units_end: first_row::units_end(&rows),
        cut_short: !first.terminated,
    };
    Some((merit, reading))
}

#[cfg(test)]
mod tests;
