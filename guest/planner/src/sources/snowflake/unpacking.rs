//! A `COPY` takes fields, metadata and a few functions, and no arithmetic. What needs more is staged as it is, and
//! worked out by the first layers of each query on staging.

use snowplan_model::request::Format;

use super::{delimited, records};
use crate::sources::Unpacking;
use crate::sources::file_set::FileSet;
use crate::sources::scan::Scan;
use crate::sources::stage::ROW_NUMBER;
use crate::sources::stage::format::{self, header_records};
use crate::spec::options::Options;
use crate::sql::names::ObjectName;
use crate::sql::pretty::{aliased, all, any, case, continued, count_where, list, subquery};
use crate::sql::{BLANK, FILE, RAGGED, RECORD, Snowflake, Sql};
use crate::stored::facts::{Facts, Layout};

/// A line of CSV, or a JSON value.
const WHOLE: &str = "_snowplan_whole";
/// The number that the engine gave a record.
const LINE: &str = "_snowplan_line";
const LAYOUT: &str = "_snowplan_layout";
const EMPTY: &str = "_snowplan_empty";
/// A line with a line feed for each separator, and a carriage return for each opening quote. It holds neither itself.
const MARKED: &str = "_snowplan_marked";
const FIELDS: &str = "_snowplan_fields";

/// How staging holds the records.
#[derive(Clone, Copy)]
pub(super) enum Packing<'a> {
    /// As the values that the load needs.
    Values,
    /// Likewise, but some records are no rows, and only their numbers say which.
    Numbered,
    /// Whole, so that the check can verify the layout. Snowflake's own parser does not tell a field that is missing
    /// from one that is empty, unless it also takes an empty one for `""`.
    Lines(&'a Layout),
    Objects(&'a Layout),
}

impl<'a> Packing<'a> {
    pub(super) fn of(facts: &'a Facts) -> Self {
        match facts.layouts.first() {
            Some(layout) if facts.sampled && layout.format == Format::Csv => Self::Lines(layout),
            Some(layout) if facts.sampled && layout.format == Format::Json => Self::Objects(layout),
            _ if facts.layouts.iter().any(has_odd_records) => Self::Numbered,
            Some(_) | None => Self::Values,
        }
    }

    /// The staging columns that a copy fills besides the file and the values, and what with.
    pub(super) fn copied(self, file_set: &FileSet) -> Vec<(&'static str, String)> {
        match self {
            Self::Values => vec![(RECORD, ROW_NUMBER.into())],
            Self::Numbered => {
                let is_empty = if file_set.layout.format == Format::Csv {
                    delimited::blank(file_set.layout)
                } else {
                    "FALSE".into()
                };
                vec![(LINE, ROW_NUMBER.into()), (LAYOUT, file_set.layout_index().to_string()), (EMPTY, is_empty)]
            }
            Self::Lines(_) => vec![(LINE, ROW_NUMBER.into()), (WHOLE, "$1".into())],
            Self::Objects(_) => vec![(RECORD, ROW_NUMBER.into()), (WHOLE, "$1".into())],
        }
    }

    pub(super) fn options(self, layout: &Layout) -> Options {
        let mut options = format::options(layout);
        if let Self::Lines(_) = self {
            options.remove("SKIP_HEADER");
            options.set_text("FIELD_DELIMITER", "NONE");
            options.set_text("FIELD_OPTIONALLY_ENCLOSED_BY", "NONE");
        }
        options
    }

    pub(super) fn unpacking(self, facts: &Facts) -> Option<Unpacking> {
        let number = |name: &str| format!("{name} NUMBER(38,0)");
        let (definitions, layers) = match self {
            Self::Values => return None,
            Self::Numbered => {
                (vec![number(LINE), number(LAYOUT), format!("{EMPTY} BOOLEAN")], vec![("numbered", numbered(facts))])
            }
            Self::Lines(layout) => (vec![format!("{WHOLE} VARCHAR"), number(LINE)], split(layout)),
            Self::Objects(_) => (vec![format!("{WHOLE} VARIANT"), number(RECORD)], Vec::new()),
        };
        Some(Unpacking { definitions, layers, holds_records: !matches!(self, Self::Numbered) })
    }

    /// A query whose `doubts` are 0 if a thorough survey would have given every file this layout.
    pub(super) fn doubts(self, facts: &Facts, staging: &ObjectName) -> Option<String> {
        let files = facts.files.iter().filter(|file| file.layout.is_some()).count();
        match self {
            Self::Values | Self::Numbered => None,
            Self::Lines(layout) => Some(doubts_of_lines(layout, files, staging)),
            Self::Objects(layout) => Some(doubts_of_objects(layout, files, staging)),
        }
    }
}

/// Whether files of this layout can be staged whole, and give the same values.
pub(super) fn can_verify(layout: &Layout) -> bool {
    if layout.format != Format::Csv {
        return layout.arrays.is_empty() && !layout.fields.is_empty();
    }
    let options = &layout.options;
    let is_off = |name| options.flag(name) != Some(true);
    let is_on = |name| options.flag(name) != Some(false);
    layout.width > 1
        && layout.row_rules.spare_fields == 0
        && layout.skip_records == 1
        && options.number("SKIP_HEADER") == Some(1)
        && header_records(layout) == 0
        && [",", ";", "\t", "|"].contains(&separator(layout))
        && options.character("FIELD_OPTIONALLY_ENCLOSED_BY") == Some('"')
        && ["ESCAPE", "ESCAPE_UNENCLOSED_FIELD"].iter().all(|name| options.character(name).is_none())
        && ["TRIM_SPACE", "REPLACE_INVALID_CHARACTERS"].into_iter().all(is_off)
        && ["EMPTY_FIELD_AS_NULL", "SKIP_BLANK_LINES", "SKIP_BYTE_ORDER_MARK"].into_iter().all(is_on)
}

fn has_odd_records(layout: &Layout) -> bool {
    header_records(layout) > 0 || layout.footer.is_some() || !layout.ragged.is_empty()
}

fn numbered(facts: &Facts) -> Vec<String> {
    let (mut numbers, mut blanks, mut ragged) = (Vec::new(), Vec::new(), Vec::new());
    for (index, layout) in facts.layouts.iter().enumerate().filter(|(_, layout)| has_odd_records(layout)) {
        let record = format::record_number(layout, LINE);
        let mut is_blank = any(&[vec![EMPTY.to_owned()], delimited::outside_rows(layout, &record)].concat());
        if let Some(is_ragged) = delimited::listed_as_ragged(layout, &record) {
            is_blank = format!("{is_blank} AND NOT {is_ragged}");
            ragged.push((index.to_string(), is_ragged));
        }
        blanks.push((index.to_string(), is_blank));
        numbers.push((index.to_string(), record));
    }
    let mut items = vec![
        "*".into(),
        aliased(&case(Some(LAYOUT), &numbers, Some(LINE)), RECORD),
        aliased(&case(Some(LAYOUT), &blanks, Some(EMPTY)), BLANK),
    ];
    if !ragged.is_empty() {
        items.push(aliased(&case(Some(LAYOUT), &ragged, None), RAGGED));
    }
    items
}

fn separator(layout: &Layout) -> &str {
    layout.options.text("FIELD_DELIMITER").unwrap_or(",")
}

/// A pattern for a field and the separator after it, and the line with one after its last field too.
fn field_and_line(layout: &Layout) -> (String, String) {
    let separator = separator(layout);
    (format!(r#"("([^"]|"")*"|[^"{separator}]*)[{separator}]"#), format!("{WHOLE} || {}", Snowflake.literal(separator)))
}

/// Starts and ends with a line feed.
fn marked(layout: &Layout) -> String {
    let (field, line) = field_and_line(layout);
    let ended = format!(r"'\n' || REGEXP_REPLACE({line}, {}, '\\1\n')", Snowflake.literal(&field));
    let unquoted =
        continued(&format!("REPLACE(REPLACE(REPLACE({ended},"), r#"'"\n', '\n'), '\n"', '\n\r'), '""', '"')"#);
    let bare = format!(r"'\n' || REPLACE({line}, {}, '\n')", Snowflake.literal(separator(layout)));
    case(None, &[(format!("CONTAINS({WHOLE}, '\"')"), unquoted)], Some(&bare))
}

fn is_empty() -> String {
    format!(r"TRIM({MARKED}, ' \t\r\n-=') = ''")
}

/// The fields come first, so that they are $1, $2 and so on, as in the file.
fn split(layout: &Layout) -> Vec<(&'static str, Vec<String>)> {
    let mut fields = Vec::new();
    for number in 1..=layout.width {
        fields.push(format!(r"LTRIM(NULLIF(GET({FIELDS}, {number})::VARCHAR, ''), '\r') AS _snowplan_{number}"));
    }
    fields.extend([
        "*".into(),
        format!("{LINE} - 1 AS {RECORD}"),
        format!("({LINE} = 1 OR {}) AS {BLANK}", is_empty()),
    ]);
    vec![
        ("marked", vec!["*".into(), aliased(&marked(layout), MARKED)]),
        ("divided", vec!["*".into(), format!(r"SPLIT({MARKED}, '\n') AS {FIELDS}")]),
        ("unquoted", fields),
    ]
}

fn doubts_of_lines(layout: &Layout, files: usize, staging: &ObjectName) -> String {
    let (field, line) = field_and_line(layout);
    let names: Vec<&str> = layout.fields.iter().map(|field| field.name.as_str()).collect();
    let header = Snowflake.literal(&format!("\n{}\n", names.join("\n")));
    let is_header = format!(r"REPLACE(REPLACE({MARKED}, '\r', ''), {}, '') = {header}", Snowflake.literal("\u{feff}"));
    let count = format!(r"LENGTH({MARKED}) - LENGTH(REPLACE({MARKED}, '\n', '')) - 1");
    let is_odd = any(&[
        format!("({LINE} = 1) <> COALESCE({is_header}, FALSE)"),
        format!(r"CONTAINS({WHOLE}, '\r')"),
        all(&[format!("CONTAINS({WHOLE}, '\"')"), format!("NOT {}", Snowflake.matches(&line, &format!("({field})*")))]),
        format!("{count} > {}", layout.width),
        all(&[format!("{count} < {}", layout.width), format!("NOT {}", is_empty())]),
    ]);
    let lines = format!("SELECT *, {}\nFROM {}", aliased(&marked(layout), MARKED), staging.sql());
    format!(
        "SELECT ABS({} - {files})\n  + {} AS doubts\nFROM {}",
        count_where(&format!("{LINE} = 1")),
        count_where(&is_odd),
        subquery(&lines)
    )
}

/// Each file must have each key somewhere, and no other.
fn doubts_of_objects(layout: &Layout, files: usize, staging: &ObjectName) -> String {
    let keys: Vec<String> = layout.fields.iter().map(|field| Snowflake.literal(&field.name)).collect();
    let is_known = format!("field IN {}", list(&keys));
    format!(
        "SELECT ABS({} - {})\n  + ABS(COUNT(field) - {1})\n  + {} AS doubts\nFROM {}",
        count_where(&is_known),
        files * keys.len(),
        count_where("not_objects > 0 OR (arrays > 0 AND last_record = 1)"),
        subquery(&records::json_keys(&Scan::new(staging.sql(), FILE, RECORD))),
    )
}
