//! A load request as its author writes it. The comments on its fields are the descriptions in the JSON Schema, from
//! which a test writes `docs/reference/keys.md`.

mod changes;
mod child;
mod column;
mod row;
mod rules;
mod source;
mod written;

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use self::changes::{AsOf, Bounds, History, Snapshot, Unchanged};
pub use self::child::Child;
pub use self::column::{Column, ColumnNames, Epoch, Metadata, Paths};
pub use self::row::Row;
pub use self::rules::{Check, DeleteMode, Deletes, Qualify, Scalar};
pub use self::source::{
    Changes, Credentials, FileFormat, Format, FormatOption, MatchBy, Partitions, RepeatedHour, Source, Truncates,
};
pub use self::written::Written;

/// What to load, into which table, and how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    /// The table to load, as `[database.][schema.]table`. A part in double quotes keeps its case and may hold dots. A
    /// missing schema is created.
    pub table: String,
    /// What the load does to the live rows. The default is `merge` if there are primary keys, and otherwise `append`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The columns that identify a row. An append does not deduplicate by them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub primary_keys: Vec<String>,
    /// The columns that rank the rows of one key. They are compared in order, the highest wins, and NULL is lowest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replication_keys: Vec<String>,
    /// Makes a replace remove only the live rows whose values in these columns occur in the batch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replace_by: Vec<String>,
    /// Makes a replace remove only the live rows within these bounds, and refuse a row outside them. Each column gets a
    /// value, or a range such as `{ from = 1, before = 9 }`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub replace_where: BTreeMap<String, Bounds>,
    /// Writes only these columns, besides the key, rank and metadata columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_columns: Option<Vec<String>>,
    /// Columns that never change for a key, by which Snowflake may prune the table. If one does change, its key is
    /// duplicated. They do not go with history, remembered deletes or partial rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stable_columns: Vec<String>,
    /// What a NULL in a key means.
    #[serde(default, skip_serializing_if = "is_default")]
    pub null_keys: NullKeys,
    /// How the columns that a load creates are spelled.
    #[serde(default, skip_serializing_if = "is_default")]
    pub column_names: ColumnNames,
    /// What happens to a column that the table lacks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub schema_evolution: SchemaEvolution,
    /// True refuses a batch that lacks a live column which has no default, or whose `select` matches no record. By
    /// default only a replace is refused, and only if that column holds values; false allows that too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub require_columns: Option<bool>,
    /// Whether files are recorded as loaded, and skipped from then on. By default an append does both, and a replace
    /// only records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub track_files: Option<TrackFiles>,
    /// Records the files as loaded, and loads no row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mark_loaded: bool,
    /// False does without the table that keeps two loads of a Snowflake table from publishing at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub take_turns: Option<bool>,
    /// Shows tagged and masked values in messages, rejects and paths.
    #[serde(default, skip_serializing_if = "is_default")]
    pub show_values: bool,
    /// Loads files even if they are recorded as loaded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub force: bool,
    /// Records each load, and each failure, in `_snowplan_runs`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub record_runs: bool,
    /// Keeps the rows that each load changes for so many days, for `diff --run`, `undo` and `why`. It implies
    /// `record_runs`. The default is 0, which keeps none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub journal_days: u32,
    /// How many bad rows may go to `<table>_rejects` before the load is refused. The default is 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_rejects: u64,
    /// Lets a replace or a snapshot with no rows empty the table.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_empty: bool,
    /// Lets a replace create the table anew, with declared or inferred types in place of the live ones. On Snowflake
    /// that commits by itself, so it does not go with `track_files`, `max_rejects`, `record_runs` or a slice. It never
    /// goes with a journal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recreate: bool,
    /// False loads only into a table that exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub create_table: Option<bool>,
    /// Sets Snowflake's table option of this name. It does not affect what snowplan does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enable_schema_evolution: Option<bool>,
    /// The Snowflake role for the whole session, in place of the connection's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// The Snowflake warehouse for the whole session, in place of the connection's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warehouse: Option<String>,
    /// False leaves every tag as it is, on a first load too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sync_tags: Option<bool>,
    /// Also unsets the tags that were set by hand and that the request does not declare.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact_tags: bool,
    /// The `database.schema` of tags that have a short name. The command and Python default it to `GOVERNANCE_DATABASE`
    /// and `GOVERNANCE_SCHEMA`; the last resort is `governance.public`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag_schema: Option<String>,
    /// Where the rows come from.
    pub source: Source,
    /// Settings for single columns, by name.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub columns: IndexMap<String, Column>,
    /// Tables for the arrays in the rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Child>,
    /// Snowflake's tags on the table, as `name = "value"`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// A rule plugin, in place of `replication_keys`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub qualify: Option<Qualify>,
    /// Which rows delete their key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletes: Option<Deletes>,
    /// Which cells mean "keep what is there".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchanged: Option<Unchanged>,
    /// The settings of `mode = "history"`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// The batch is all of the source at one moment, so a key that it lacks is deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
    /// What the batch must satisfy before anything is published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// The defaults for `${name}`. `--var` overrides them.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// The folder that relative paths start from; the working directory if empty. It is no part of a plan.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The request's JSON Schema, for an editor. snowplan ignores it.
    #[serde(rename = "$schema", default, skip_serializing)]
    json_schema: Option<String>,
    #[doc(hidden)]
    #[serde(skip)]
    pub written: Written,
}

impl Request {
    /// A request with every option at its default.
    pub fn new(table: impl Into<String>, source: Source) -> Self {
        Self { table: table.into(), source, ..Self::default() }
    }

    #[doc(hidden)]
    pub fn records_runs(&self) -> bool {
        self.record_runs || self.journal_days > 0
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Whether files are recorded as loaded, and skipped from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase", expecting = "track_files must be true, false or \"always\"")]
pub enum TrackFiles {
    /// A recorded file is skipped whatever the table holds, which suits a table that is drained like a queue.
    Always,
    /// On or off.
    #[serde(untagged)]
    Enabled(bool),
}

impl From<bool> for TrackFiles {
    fn from(is_enabled: bool) -> Self {
        Self::Enabled(is_enabled)
    }
}

vocabulary! {
    /// What a load does to the live rows.
    Mode {
        /// Keeps one row for each key, and updates a live row if the incoming one ranks at least as high.
        Merge = "merge",
        /// Inserts new keys and touches no live row.
        InsertNew = "insert-new",
        /// Adds every row.
        Append = "append",
        /// Makes the batch the table's content.
        Replace = "replace",
        /// Keeps every version of each key, with the period in which it held.
        History = "history",
    }
}

vocabulary! {
    /// What a NULL in a key means.
    #[derive(Default)]
    NullKeys {
        /// The load is refused. This is the default.
        #[default]
        Refuse = "refuse",
        /// NULL equals NULL.
        Match = "match",
    }
}

vocabulary! {
    /// What happens to a column that the table lacks.
    #[derive(Default)]
    SchemaEvolution {
        /// It is added as nullable, and a live column that is too narrow gets more characters or digits. This is the
        /// default.
        #[default]
        Add = "add",
        /// The load is refused.
        Freeze = "freeze",
        /// It is left out.
        Ignore = "ignore",
        /// As `add`, and a live column also changes its type where none of its values changes.
        Widen = "widen",
    }
}

impl SchemaEvolution {
    /// A load may add a column, or grow a type.
    pub fn alters_table(self) -> bool {
        matches!(self, Self::Add | Self::Widen)
    }
}
