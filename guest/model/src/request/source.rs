use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Row, is_default};

/// Where the rows come from. Exactly one of `path`, `stage`, `url` and `rows` must be set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(extend("oneOf" = one_of(["path", "stage", "url", "rows"]))))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Source {
    /// A local file, folder with its subfolders, glob, zip archive or Delta table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Only snowplan sets this, where `path` holds a variable. It is the path's own text and the values in turn, so
    /// that no value is taken for a glob.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub path_parts: Vec<String>,
    /// A Snowflake stage and a whole folder or file in it, such as `@raw.landing/orders/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// An `s3://`, `gcs://` or `azure://` folder or file, or an `https://` file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The storage integration by which Snowflake reads `url` itself. Without one, snowplan fetches the files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage_integration: Option<String>,
    /// Where credentials for `url` may come from, besides the usual variables and profiles.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Credentials>,
    /// The rows themselves, as a list of objects. Their values appear in no plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<Row>>,
    /// Loads exactly these files of the folder. A missing one is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// Loads the files whose whole path matches this regular expression, so start it with `.*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// Makes finding no file a load of nothing, and not a refusal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_no_files: bool,
    /// By default each file's extension says its format, so a batch may mix them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// The name of a Snowflake file format, or its options, such as `{ type = "csv", null_if = ["NULL"] }`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_format: Option<FileFormat>,
    /// How fields find their columns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub match_by: MatchBy,
    /// The separator of CSV fields. By default it is detected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delimiter: Option<String>,
    /// The encoding of text files that have no byte-order mark, by Snowflake's name, such as `WINDOWS1252`. The default
    /// is UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// How many lines of a file come before its header. By default a title is detected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_lines: Option<u32>,
    /// How dates are written where they are not ISO 8601, such as `%d/%m/%Y`. The fields are `%Y %y %m %b %B %d %H %I
    /// %M %S %p`. A time, fraction or offset may follow in ISO form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_format: Option<String>,
    /// `"."` or `","`, for files whose numbers do not settle it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimal_separator: Option<String>,
    /// The zone of times that have no offset, such as `Europe/Berlin` or `UTC`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    /// Which instant a time means that the clocks of `timezone` show twice. By default it does not fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeated_hour: Option<RepeatedHour>,
    /// True reads the text that Postgres's `COPY` and MySQL's `INTO OUTFILE` write, in which backslashes escape and
    /// `\N` is NULL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub escapes: bool,
    /// Which `name=value` folders are columns. By default those below the source's own folder are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Partitions>,
    /// The array in each JSON value that holds the rows, such as `$1:data`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub records: Option<String>,
    /// How many levels of objects become columns, so that `ship_to.city` is `ship_to_city`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flatten: u32,
    /// False says that the files have no header, so their fields fill `target_columns`, else the table's columns, else
    /// the declared ones, in order. True takes the first row for a header whatever it looks like.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub header: Option<bool>,
    /// How many rows at the end of each file are not data. 0 keeps a last row that looks like totals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_footer: Option<u32>,
    /// The texts that stand for NULL, such as `NA`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub null_values: Vec<String>,
    /// The sheet of a workbook, if it has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// The tool whose log of changes the files are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// What a truncate among Debezium's events does. By default it refuses the load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truncates: Option<Truncates>,
}

#[cfg(feature = "schema")]
fn one_of(keys: [&str; 4]) -> [serde_json::Value; 4] {
    keys.map(|key| serde_json::json!({ "required": [key], "properties": { key: { "not": { "type": "null" } } } }))
}

impl Source {
    /// A local file, folder or glob.
    pub fn path(path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    /// A folder or file in a Snowflake stage.
    pub fn stage(stage: impl Into<String>) -> Self {
        Self { stage: Some(stage.into()), ..Self::default() }
    }

    /// A folder or file in cloud storage.
    pub fn url(url: impl Into<String>, storage_integration: impl Into<String>) -> Self {
        Self { url: Some(url.into()), storage_integration: Some(storage_integration.into()), ..Self::default() }
    }

    /// A folder or file that snowplan fetches.
    pub fn fetched(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// Rows held in memory.
    pub fn rows(rows: impl IntoIterator<Item = Row>) -> Self {
        Self { rows: Some(rows.into_iter().collect()), ..Self::default() }
    }
}

vocabulary! {
    /// A kind of data file.
    Format {
        /// CSV.
        Csv = "csv",
        /// JSON.
        Json = "json",
        /// Parquet.
        Parquet = "parquet",
        /// Avro.
        Avro = "avro",
        /// Only in a Snowflake stage.
        Orc = "orc",
        /// Anywhere but in a Snowflake stage.
        Delta = "delta",
    }
}

vocabulary! {
    /// A source of credentials that is used only on request.
    Credentials {
        /// The metadata service of the cloud's machine or container.
        Machine = "machine",
    }
}

vocabulary! {
    /// How the fields of a file find their columns.
    #[derive(Default)]
    MatchBy {
        /// By name, ignoring letter case and surrounding spaces. This is the default.
        #[default]
        Name = "name",
        /// By name, letter for letter. New columns keep the file's spelling.
        ExactName = "exact-name",
        /// In order, as under `header = false`.
        Position = "position",
        /// Not at all: only `select`, `expression` and `metadata` columns load. A CSV file has no header.
        None = "none",
    }
}

vocabulary! {
    /// How folders name the values of columns.
    Partitions {
        /// All of them, also those in the source's own path.
        Hive = "hive",
        /// No folder is a column.
        None = "none",
    }
}

vocabulary! {
    /// One of the two hours that have the same times when the clocks go back.
    RepeatedHour {
        /// The one before they go back.
        First = "first",
        /// The one after.
        Second = "second",
    }
}

vocabulary! {
    /// A tool that writes a table's changes to files.
    Changes {
        /// Debezium's events as JSON, from Postgres, MySQL or SQL Server.
        Debezium = "debezium",
        /// The CSV or Parquet files of AWS Database Migration Service.
        Dms = "dms",
    }
}

vocabulary! {
    /// What a truncate of the source table does.
    Truncates {
        /// It deletes the rows that came before it.
        Apply = "apply",
        /// Nothing.
        Skip = "skip",
    }
}

/// A Snowflake file format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "file_format must be the name of a file format, or a table of its options")]
pub enum FileFormat {
    /// The name of a file format in the account.
    Named(String),
    /// Options under Snowflake's names, such as `type` and `field_delimiter`.
    Inline(BTreeMap<String, FormatOption>),
}

/// The value of a file format option.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum FormatOption {
    /// `TRUE` or `FALSE`.
    Flag(bool),
    /// A count.
    Number(u32),
    /// Text, or a keyword such as `none`.
    Text(String),
    /// A list, as `null_if` takes.
    List(Vec<String>),
}

impl Format {
    /// Its files do not store types.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Json)
    }
}
