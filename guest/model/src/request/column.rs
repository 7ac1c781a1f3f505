use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Scalar;

/// Settings for one column. At most one of `from`, `select`, `from_path`, `value`, `expression` and `metadata` may be
/// set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "a table of the column's settings")]
#[non_exhaustive]
pub struct Column {
    /// A Snowflake type name, on both engines. A column with a type is created even if no file has it.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub data_type: Option<String>,
    /// Tags on the column. They hide its values in messages, rejects and diffs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// A path into the record with an optional cast, such as `$1:items[0]."unit price"::number(9,2)`. In CSV, `$1` is
    /// the first field. Of a list of paths, the first that is not NULL counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub select: Option<Paths>,
    /// SQL for the engine, which the plan marks as a hazard. It sees the record as `$1`, `$2` and so on in Snowflake,
    /// and the fields by name in DuckDB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    /// Fills the column with a fact about where the row came from. A change in such columns alone updates no row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
    /// The field's name in the files, where it is not the column's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Its former name. The live column of that name is renamed, and a field of that name still fills it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub was: Option<String>,
    /// A regular expression. The column gets what its first group matches in the file's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_path: Option<String>,
    /// A constant. Write a fraction in quotes, and declare the `type`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Scalar>,
    /// The values are numbers that count this unit from 1970, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<Epoch>,
    /// A sign such as `$` that may stand before or after each number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
}

/// What a column's `select` holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(untagged, expecting = "select must be a path in quotes, or a list of one or more")]
pub enum Paths {
    /// One path.
    One(String),
    /// Paths that are tried in turn.
    Several(
        #[serde(deserialize_with = "not_empty")]
        #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
        Vec<String>,
    ),
}

impl Paths {
    /// In the order that they are tried.
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Several(paths) => paths,
        }
    }
}

impl From<&str> for Paths {
    fn from(path: &str) -> Self {
        Self::One(path.into())
    }
}

impl From<String> for Paths {
    fn from(path: String) -> Self {
        Self::One(path)
    }
}

fn not_empty<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let paths = Vec::deserialize(deserializer)?;
    if paths.is_empty() { Err(serde::de::Error::invalid_length(0, &"a path")) } else { Ok(paths) }
}

vocabulary! {
    /// The unit of a time that is written as a number.
    Epoch {
        /// Seconds.
        Seconds = "seconds",
        /// Milliseconds.
        Millis = "millis",
        /// Microseconds.
        Micros = "micros",
        /// Nanoseconds.
        Nanos = "nanos",
        /// Days.
        Days = "days",
    }
}

vocabulary! {
    /// A fact about where a row came from.
    Metadata {
        /// The file's path.
        FileName = "file_name",
        /// The record's number in its file, from 1.
        RowNumber = "row_number",
        /// When the file was last changed.
        ModifiedTime = "modified_time",
        /// When the load read the file.
        ScanTime = "scan_time",
        /// A checksum of the file.
        ContentKey = "content_key",
        /// The id of the run that last wrote the row.
        RunId = "run_id",
    }
}

vocabulary! {
    /// How a new column's name is spelled.
    #[derive(Default)]
    ColumnNames {
        /// As the file or the request has it. This is the default.
        #[default]
        AsWritten = "as_written",
        /// In words of ASCII, joined by `_`, so that it needs no quotes.
        SnakeCase = "snake_case",
    }
}
