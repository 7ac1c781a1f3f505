//! What the record of runs says of a load.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A load that `record_runs` recorded. It holds no cell value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// As in the load's report, and in a column with `metadata = "run_id"`.
    pub run_id: String,
    /// The table, as the engine spells it.
    pub table: String,
    /// The mode's name, as in a request; or `undo` or `erase`.
    pub mode: String,
    /// `loaded` or `failed`. An undo or an erase that went through is `loaded` too.
    pub outcome: String,
    /// When it ended, by the engine's clock, as in `2026-01-02T03:04:05.678Z`.
    pub recorded_at: String,
    /// How long it had run by then. This and the counts are None for a plan that was run as a script.
    pub elapsed_ms: Option<u64>,
    /// The rows in the files. Every count is as in a report, and None if the load failed.
    pub rows_read: Option<u64>,
    /// The rows added.
    pub inserted: Option<u64>,
    /// The live rows rewritten.
    pub updated: Option<u64>,
    /// The live rows deleted.
    pub deleted: Option<u64>,
    /// The rows that lost to another of the same key in the batch.
    pub duplicates: Option<u64>,
    /// The rows that changed nothing.
    pub skipped: Option<u64>,
    /// The rows set aside as bad.
    pub rejected: Option<u64>,
    /// Where the request looks for its files. None for inline rows.
    pub source: Option<String>,
    /// How many files the batch had. None if the load failed before it had surveyed them.
    pub file_count: Option<u64>,
    /// The paths of the first 1,000.
    pub files: Vec<String>,
    /// The columns added to a table that existed.
    pub added_columns: Vec<String>,
    /// The live columns that got another type.
    pub widened_columns: Vec<String>,
    /// The values of the pipeline's variables.
    pub variables: BTreeMap<String, String>,
    /// The name of the failure's kind. Its message is not kept, as that may quote a cell.
    pub error_kind: Option<String>,
    /// The table whose load failed. Among loads that publish together it may be another than this one.
    pub error_table: Option<String>,
    /// What went wrong there, without any cell.
    pub error_reason: Option<String>,
    /// The failure's code.
    pub error_code: Option<String>,
    /// The failed statement's id in Snowflake's query history.
    pub query_id: Option<String>,
}

/// It has no whole message, since one may quote a cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedRun {
    pub kind: String,
    pub table: Option<String>,
    pub reason: String,
    pub code: Option<String>,
    pub query_id: Option<String>,
    pub elapsed_ms: u64,
    /// Known if its survey came to an end.
    pub facts: Option<String>,
}
