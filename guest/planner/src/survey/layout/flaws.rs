//! What is wrong with a text file, and what mends it.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::{Flaw, MAX_FIELDS, MAX_NESTING, MAX_RECORD_BYTES};

use crate::base::advice;
use crate::spec::Spec;
use crate::spec::select::spelled;
use crate::stored::facts::Layout;

const FILE_FORMAT: &[&str] = &["source", "file_format"];
/// More ragged rows at a file's end are hardly a footer.
const LONGEST_FOOTER: u64 = 10;

pub(crate) fn refusal(place: &str, flaw: Flaw, layout: &Layout) -> Refusal {
    let quoted_by = |quote: &str| advice::set(FILE_FORMAT, "field_optionally_enclosed_by", quote);
    let (cause, advice): (String, String) = match flaw {
        Flaw::Ragged(found) => (ragged_row(layout, found), "correct that row".into()),
        Flaw::OpenQuote => ("a quoted value is not closed".into(), unquoted()),
        Flaw::TextAfterQuote => {
            ("text follows the closing quote of a value".into(), format!("{}; {}", escaped(), unquoted()))
        }
        Flaw::SwallowedRows => (
            "a quote opens a value over several lines, each of which looks like a row".into(),
            format!("if quotes are plain text, {}; if it is one value, {}", quoted_by("none"), quoted_by("\"")),
        ),
        Flaw::UnquotableBreak => (
            "a value holds a line break, which DuckDB reads only in a format that has a quote".into(),
            format!("{}, or another character that starts no value", quoted_by("^")),
        ),
        Flaw::Encoding => return super::encoding::invalid(place, layout.options.text("ENCODING").unwrap_or_default()),
        Flaw::NotJson => (
            "the text is not valid JSON".into(),
            "mend it: a file holds one object to a line, an array of objects, or one object; or set source.format"
                .into(),
        ),
        Flaw::LoneSurrogate => (
            "a string has a \\u escape for half of a character, as when text is cut in the middle of an emoji".into(),
            "remove that escape, or write its other half".into(),
        ),
        Flaw::NoRecords => (
            format!("there is no array at {}, where source.records says that the rows are", spelled(&layout.records)),
            "check that the file is not an error's answer, and that source.records spells each key as the file does"
                .into(),
        ),
        Flaw::RepeatedKey => ("an object has the same key twice".into(), "keep one of the two values".into()),
        Flaw::TooLong => (
            format!("the record is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20),
            "look for a quote or bracket that is not closed, or split the record".into(),
        ),
        Flaw::TooDeep => {
            (format!("the record is nested deeper than the limit of {MAX_NESTING} levels"), "flatten it".into())
        }
        Flaw::TooWide => (
            format!("the file has more than {MAX_FIELDS} columns"),
            "check its format, or split it into several tables".into(),
        ),
    };
    Refusal::data(format!("{place}: {cause}"), advice)
}

/// For a record whose quotes do not pair up.
pub(crate) fn quote_advice(record: &[u8], quote: Option<char>) -> String {
    let is_escaped = record.windows(2).any(|pair| pair[0] == b'\\' && Some(char::from(pair[1])) == quote);
    if is_escaped { escaped() } else { unquoted() }
}

fn escaped() -> String {
    format!("if a backslash stands before a quote in a value, {}", advice::set(FILE_FORMAT, "escape", "\\"))
}

fn unquoted() -> String {
    let setting = advice::set(FILE_FORMAT, "field_optionally_enclosed_by", "none");
    format!("close the quote and double any inside the value, or if quotes are plain text {setting}")
}

pub(crate) fn ragged_row(layout: &Layout, found: usize) -> String {
    format!("the row does not have the expected number of fields, {}, but {found}", layout.width)
}

/// `last` counts the ragged rows of a file that has them only at its end.
pub(crate) fn ragged(spec: &Spec, message: String, total: u64, last: Option<u64>) -> Refusal {
    let mut suggestions = Vec::new();
    let mut advice = String::new();
    if let Some(last) = last.filter(|last| *last <= LONGEST_FOOTER) {
        let rows = u64::from(spec.source.skip_footer) + last;
        suggestions.push(advice::choice("skip_footer", [rows], "the last rows are ragged, and may be a footer"));
        let setting = advice::set(&["source"], "skip_footer", rows);
        advice = format!("if every file ends in such a footer, {setting}; otherwise ");
    }
    advice.push_str("give every row as many fields as the header, with quotes around a value that holds the separator");
    if !spec.recreate {
        advice.push_str(&format!(", or to set such rows aside {}", advice::set(&[], "max_rejects", total)));
    }
    Refusal { suggestions, ..Refusal::data(message, advice) }
}

/// Refuses a file whose first bytes, one to a character, show it to be something else.
pub(crate) fn check_is_text(path: &str, start: &str) -> Result<(), Refusal> {
    const UNPACK: &str = "unpack it, or compress it with gzip or zstd";
    let (kind, advice) = if start.starts_with("BZh") && start.get(4..10) == Some("1AY&SY") {
        ("compressed with bzip2", UNPACK)
    } else if start.starts_with("\u{fd}7zXZ\0") {
        ("compressed with xz", UNPACK)
    } else if start.starts_with("\u{4}\"M\u{18}") {
        ("compressed with LZ4", UNPACK)
    } else if start.starts_with("PK\u{3}\u{4}") {
        ("a zip archive or a workbook", "unpack an archive, or end a workbook's name in .xlsx")
    } else if start.starts_with("\u{d0}\u{cf}\u{11}\u{e0}") {
        ("an .xls workbook or another Office file", "save it as CSV or .xlsx")
    } else if start.starts_with("PAR1\u{15}") {
        let message = format!("{path} is not a text file: it is Parquet");
        let refusal = Refusal::data(message, advice::set(&["source"], "format", "parquet"));
        return Err(refusal.suggesting(advice::settled("format", "parquet", "whatever the name says")));
    } else {
        return Ok(());
    };
    Err(Refusal::data(format!("{path} is not a text file: it is {kind}"), advice))
}
