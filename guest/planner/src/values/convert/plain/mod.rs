//! Gives a field its column's type as it is staged, where the host has seen that every value is in one known spelling
//! and fits. The rest of the load then runs as it does for Parquet.

mod duckdb;

use snowplan_model::Dialect;
use snowplan_model::protocol::text::FieldStats;

use super::Raw;
use crate::sql::Sql;
use crate::sql::types::ColumnType;
use crate::values::notation::{Notation, Spelling};

/// A field's values, as the host saw them, on their way into a column.
pub(crate) struct ScannedField<'a> {
    pub(crate) raw: &'a Raw,
    pub(crate) stats: &'a FieldStats,
    pub(crate) spelling: &'a Spelling,
    pub(crate) to: &'a ColumnType,
}

impl ScannedField<'_> {
    /// None if the values must be staged raw.
    pub(crate) fn typed(&self, sql: &dyn Sql, value: &str) -> Option<String> {
        match sql.dialect() {
            Dialect::DuckDb => duckdb::typed(self, value),
            // The host has not read what Snowflake reads.
            Dialect::Snowflake => None,
        }
    }

    /// Whether a CSV reader would give what [`ScannedField::typed`] does, which takes a fifth less time.
    pub(crate) fn is_readable(&self) -> bool {
        self.spelling.notation == Notation::default() && !self.stats.has_empty_quotes
    }

    /// For a staged field that has null words, which do not fit and give NULL. None if it needs the whole conversion.
    pub(crate) fn cast_or_null(&self, sql: &dyn Sql, value: &str) -> Option<String> {
        match sql.dialect() {
            Dialect::DuckDb => duckdb::cast_or_null(self, value),
            Dialect::Snowflake => None,
        }
    }
}
