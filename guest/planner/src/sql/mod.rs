//! How each engine spells things, and what it can do.

mod abilities;
pub(crate) mod date_format;
pub(crate) mod duckdb;
pub(crate) mod layers;
pub(crate) mod names;
pub(crate) mod nested_types;
pub(crate) mod new_table;
pub(crate) mod pretty;
pub(crate) mod snake_case;
mod snowflake;
pub(crate) mod types;

use snowplan_model::Dialect;

pub(crate) use self::abilities::Abilities;
use self::date_format::DateFormat;
pub(crate) use self::duckdb::DuckDb;
use self::names::ObjectName;
pub(crate) use self::snowflake::Snowflake;
use self::types::{ColumnType, Shape};

/// The staging table's own columns: a row's file, its place in that file, and whether it is only separators.
pub(crate) const FILE: &str = "_snowplan_file";
pub(crate) const RECORD: &str = "_snowplan_record";
pub(crate) const BLANK: &str = "_snowplan_blank";
/// True for a staged row that had too few or too many fields.
pub(crate) const RAGGED: &str = "_snowplan_ragged";
/// True for a staged row that an earlier append has loaded.
pub(crate) const REPEAT: &str = "_snowplan_repeat";
/// A staged row's id, on an engine that has them. It counts up through the files.
pub(crate) const ROW: &str = "_snowplan_row";

/// The column of a child's arrays.
pub(crate) const ITEMS: &str = "_snowplan_items";

/// The spellings of a boolean, in any case. They are the ones that Snowflake's cast takes.
pub(crate) const TRUE_WORDS: [&str; 6] = ["true", "t", "yes", "y", "on", "1"];
pub(crate) const FALSE_WORDS: [&str; 6] = ["false", "f", "no", "n", "off", "0"];

/// The engine that is always at hand, on which an offline plan reads local files.
pub(crate) const EMBEDDED: Dialect = Dialect::DuckDb;

/// The kinds of JSON value whose text must keep every digit, at the cost of more SQL.
#[derive(Clone, Copy)]
pub(crate) struct Precise {
    pub(crate) doubles: bool,
    /// Dates and times, which only a format with types has.
    pub(crate) moments: bool,
}

impl Precise {
    pub(crate) const EVERYTHING: Self = Self { doubles: true, moments: true };
}

/// What a statement does to rows.
#[derive(Clone, Copy)]
pub(crate) enum Write {
    Insert,
    Update,
    Delete,
}

pub(crate) fn of(dialect: Dialect) -> &'static dyn Sql {
    match dialect {
        Dialect::Snowflake => &Snowflake,
        Dialect::DuckDb => &DuckDb,
    }
}

/// Arguments named `text`, `json` or `value` are SQL expressions. None of the conversions raises an error.
pub(crate) trait Sql {
    /// For choosing between a pair of files that are named after the engines. Any smaller difference is an ability.
    fn dialect(&self) -> Dialect;

    fn abilities(&self) -> &'static Abilities;

    /// The result column that counts the rows written in this way.
    fn count_column(&self, write: Write) -> &'static str;

    /// A subquery that gives when the table was created, as text. None if the engine does not keep that.
    fn creation_time(&self, table: &ObjectName) -> Option<String>;

    /// A subquery for the table's number of rows, whatever a policy hides. None if the engine has no policies.
    fn stored_rows(&self, table: &ObjectName) -> Option<String>;

    /// A whole number from the MD5 of `text`, small enough to be summed. It is stored, so it must never change.
    fn digest(&self, text: &str) -> String;

    /// `text` with every match replaced. `\1` is a group.
    fn replace_all(&self, text: &str, pattern: &str, replacement: &str) -> String;

    /// Whether two JSON values differ in more than the order of their keys. None if they compare so anyway.
    fn json_differs(&self, values: &[String; 2]) -> Option<String>;

    /// The moment that is a whole number of `nanos` from 1970, in ISO 8601 and UTC. It must lie in the years 1 to 9999.
    fn epoch_text(&self, nanos: &str) -> String;

    /// An instant in UTC, whatever the session's zone, as in `2026-01-02 03:04:05.678`.
    fn utc_text(&self, value: &str) -> String;

    /// The spelling that an unquoted name gets.
    fn spell(&self, name: &str) -> String;
    fn literal(&self, content: &str) -> String;

    /// Reads a type as the engine's catalog prints it.
    fn parse_type(&self, name: &str) -> ColumnType;
    fn type_name(&self, data_type: &ColumnType) -> String;
    /// The type as a column of this engine would hold it.
    fn adopt(&self, data_type: ColumnType) -> ColumnType;

    /// A collation's name as it follows `COLLATE` in a column's definition.
    fn collation(&self, name: &str) -> String;
    /// `text`, to be compared by this collation, or with none by code point.
    fn collate(&self, text: &str, collation: Option<&str>) -> String;

    /// Whether the whole of `text` matches. Patterns keep to the syntax that POSIX and RE2 share.
    fn matches(&self, text: &str, pattern: &str) -> String;
    /// `listed` where `text`, trimmed, is one of the `words`, and otherwise `other`.
    fn by_word(&self, text: &str, words: &[String], listed: &str, other: &str) -> String;
    /// The first match in `text`.
    fn extract(&self, text: &str, pattern: &str) -> String;
    fn bit_or(&self, value: &str) -> String;
    /// A call of a window function that passes over NULL. Its `OVER` follows.
    fn skipping_nulls(&self, function: &str, value: &str) -> String;

    /// The engine's own reading of `text`, which may round; NULL if it has none.
    fn try_parse(&self, text: &str, target: &ColumnType) -> String;
    /// Rewrites `text`, which is exactly a date in `format`, as ISO 8601.
    fn reformat_date(&self, text: &str, format: &DateFormat) -> String;
    /// A typed value as text that `try_parse` reads back.
    fn to_text(&self, value: &str, data_type: &ColumnType) -> String;
    fn to_json(&self, value: &str) -> String;

    /// A JSON column's value as JSON text, so that a string keeps its quotes.
    fn serialized(&self, json: &str) -> String;

    /// In hex. It is stored, so it must never change.
    fn sha256(&self, text: &str) -> String;

    /// The staging type of a JSON value.
    fn json_type(&self) -> &'static str;
    /// A JSON value as text: a string without its quotes, and null as NULL.
    fn json_text(&self, json: &str, precise: Precise) -> String;
    /// Its text for an exact column. A number that was read as a double has only the digits that a double keeps.
    fn json_decimal(&self, json: &str) -> String;
    /// [`Sql::json_text`], for a JSON value that is held as its own text.
    fn unquoted(&self, text: &str) -> String;
    /// Whether `json` is neither a number, a boolean nor nested.
    fn json_is_string(&self, json: &str) -> String;
    fn json_is(&self, json: &str, shape: Shape) -> String;
    /// The keys of an object, as the text of a JSON array. NULL for any other value.
    fn json_keys(&self, json: &str) -> String;
    /// A JSON value as a column of this shape stores it.
    fn json_value(&self, json: &str, shape: Shape) -> String;
    /// A JSON column's value, as staging would hold it.
    fn staged_json(&self, column: &str) -> String;
    /// JSON's own null, as staging holds it.
    fn json_null(&self) -> &'static str;
    /// Parses text that looks like JSON; NULL if it is not.
    fn try_parse_json(&self, text: &str) -> String;
}

pub(crate) fn escape_regex(text: &str) -> String {
    let escape = |c: char| if r"\.+*?()|[]{}^$".contains(c) { format!("\\{c}") } else { c.to_string() };
    text.chars().map(escape).collect()
}
