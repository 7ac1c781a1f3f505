//! Reads the first lines of staged text files.

use snowplan_model::protocol::{Refusal, text};
use snowplan_model::request::{Format, FormatOption};

use super::{PATH, ROW_NUMBER, StageAccess};
use crate::ask::questions::{Asked, Questions, ReplyRow, query};
use crate::sources::Head;
use crate::sources::file_set::FileSet;
use crate::sources::scan::Scan;
use crate::spec::options::Options;

/// In this encoding every byte is a character, so the bytes come back as they are.
const BYTES: &str = "ISO88591";
const HEAD_LINES: usize = 60;
const HEAD_LINE_CHARS: usize = 500_000;
/// No file this large is empty once decompressed, so one that yields nothing was not read.
const LARGEST_EMPTY_FILE: u64 = 1024;

pub(super) fn read(stage: &StageAccess, questions: &mut Questions, file_set: &FileSet) -> Asked<Vec<Head>> {
    let (spec, given) = (stage.spec, &file_set.layout.options);
    let encoding = given.text("ENCODING");
    if file_set.layout.format != Format::Csv {
        check_json_encoding(encoding)?;
        return Ok(Vec::new());
    }
    let line_break = given.text("RECORD_DELIMITER").unwrap_or("\n");
    // Bytes are asked for, so that a byte-order mark can overrule the request.
    let foreign = encoding.filter(|name| text::encoding(name).is_none());
    let mut options = whole_lines(given, line_break);
    options.set_text("ENCODING", foreign.unwrap_or(BYTES));
    let scan = stage.select_from(questions, file_set, &options);
    let skipped = spec.source.skip_lines.or(given.number("SKIP_HEADER")).unwrap_or(0);
    let lines = HEAD_LINES.saturating_add(skipped as usize);
    let sql = if file_set.facts.sampled {
        // With no sort, the engine can stop reading.
        format!("{}\nLIMIT {lines}", first_lines(&scan, lines))
    } else {
        format!("{}\nORDER BY 1, 2", first_lines(&scan, lines))
    };
    let reply = questions.ask(query("heads", "read the start of each file", scan.statement(spec, sql)))?;

    let mut heads = Vec::new();
    for (file, mut rows) in file_set.files.iter().zip(file_set.by_file(reply.rows().map(|row| (row.text("path"), row))))
    {
        if rows.is_empty() && file.size > LARGEST_EMPTY_FILE {
            let message = format!("{} is listed, but reading it gave no lines", file_set.path(file));
            return Err(Refusal::data(message, "check that it is a CSV file, and that it is still there").into());
        }
        rows.sort_by_key(|row| row.number("line"));
        let (text, complete) = join_lines(&rows, lines, line_break);
        heads.push(Head { text, is_decoded: foreign.is_some(), complete });
    }
    Ok(heads)
}

fn check_json_encoding(encoding: Option<&str>) -> Result<(), Refusal> {
    match encoding {
        Some(name) if !name.replace(['-', '_'], "").eq_ignore_ascii_case("UTF8") => Err(Refusal::data(
            format!("source.encoding is {name}, and Snowflake reads JSON only as UTF-8"),
            "save the JSON files as UTF-8, and load them without source.encoding",
        )
        .at(&["source", "encoding"])),
        _ => Ok(()),
    }
}

/// A file format that gives each line as one field.
pub(super) fn whole_lines(given: &Options, line_break: &str) -> Options {
    let mut options = Options::default();
    options.set("NULL_IF", FormatOption::List(Vec::new()));
    options.set_text("FIELD_DELIMITER", "NONE");
    options.set_text("ESCAPE_UNENCLOSED_FIELD", "NONE");
    options.set_text("RECORD_DELIMITER", line_break);
    options.set_text("ENCODING", given.text("ENCODING").unwrap_or(BYTES));
    if let Some(compression) = given.text("COMPRESSION") {
        options.set_text("COMPRESSION", compression);
    }
    options
}

/// The text of the first `lines`, and whether that is the whole file.
fn join_lines(rows: &[ReplyRow], lines: usize, line_break: &str) -> (String, bool) {
    let mut found = Vec::new();
    for row in rows.iter().filter(|row| row.number("line") <= lines as u64) {
        found.push(row.text("head"));
        if row.text("head").chars().count() >= HEAD_LINE_CHARS {
            return (found.join(line_break), false);
        }
    }
    let mut text = found.join(line_break);
    // A file with carriage returns alone arrives as one line, and must not gain a line feed.
    if found.len() > 1 {
        text.push_str(line_break);
    }
    (text, found.len() < lines)
}

fn items() -> [String; 3] {
    [format!("{PATH} AS path"), format!("{ROW_NUMBER} AS line"), format!("LEFT($1, {HEAD_LINE_CHARS}) AS head")]
}

fn first_lines(scan: &Scan, lines: usize) -> String {
    scan.select(&items(), Some(format!("{ROW_NUMBER} <= {lines}")))
}
