//! How Snowflake is told to read a layout.

use snowplan_model::request::{Format, FormatOption};

use crate::spec::options::Options;
use crate::sql::Sql;
use crate::stored::facts::Layout;

/// How many records before the data are read, and must be left out afterwards. `SKIP_HEADER` counts line feeds
/// whatever the record delimiter is, so it would skip all of a file that has none.
pub(crate) fn header_records(layout: &Layout) -> usize {
    let is_lines = layout.options.text("RECORD_DELIMITER").is_none_or(|text| ["\n", "\r\n"].contains(&text));
    if is_lines { 0 } else { layout.skip_records }
}

/// `line` is the number that the engine gave it.
pub(crate) fn record_number(layout: &Layout, line: &str) -> String {
    match header_records(layout) {
        0 => line.into(),
        header => format!("{line} - {header}"),
    }
}

pub(crate) fn options(layout: &Layout) -> Options {
    let mut options = layout.options.clone();
    let header = header_records(layout);
    if header > 0 {
        options.remove("SKIP_HEADER");
    }
    if header > 1 {
        // A skipped blank record might not be numbered, and a row would then be taken for the header.
        options.set("SKIP_BLANK_LINES", FormatOption::Flag(false));
    }
    options
}

pub(crate) fn clauses(sql: &dyn Sql, format: Format, options: &Options) -> Vec<String> {
    let mut options = options.clone();
    // Staging holds raw values: the planner's own SQL applies these.
    options.remove("DATE_FORMAT");
    options.remove("TIMESTAMP_FORMAT");
    if format == Format::Csv {
        options.set("NULL_IF", FormatOption::List(Vec::new()));
    }
    options.clauses(format, |text| sql.literal(text))
}
