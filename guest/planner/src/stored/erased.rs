//! `_snowplan_erased`, which holds a digest of each erased key: its name and its format, which the survey, loads and
//! `erase` share. `docs/guides/undo.md` describes it for users.

use serde::{Deserialize, Serialize};

use crate::spec::Spec;
use crate::sql::names::ObjectName;
use crate::sql::types::ColumnType;

/// Stored in every row. Users keep this table, so a change to its meaning needs a new version.
pub(crate) const FORMAT_VERSION: u64 = 1;

pub(crate) const COLUMNS: [(&str, ColumnType); 8] = [
    ("table_name", ColumnType::TEXT),
    ("table_id", ColumnType::TEXT),
    ("key_columns", ColumnType::TEXT),
    ("salt", ColumnType::TEXT),
    ("digest", ColumnType::TEXT),
    ("run_id", ColumnType::TEXT),
    ("erased_at", ColumnType::INSTANT),
    ("format_version", ColumnType::BIGINT),
];

/// The keys of one table that were erased by the same columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Erasure {
    /// In the order that their values are digested.
    pub(crate) columns: Vec<String>,
    /// It tells their rows from all others, too.
    pub(crate) salt: String,
    /// No row of theirs has both the name and the id that the table has now.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_inherited: bool,
}

pub(crate) fn table(spec: &Spec, live: &ObjectName) -> ObjectName {
    live.named_sibling(&spec.sql.spell("_snowplan_erased"))
}
