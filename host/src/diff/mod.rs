//! What a command found or did: counts, and rows that are kept on disk until they are read.

mod arrow;
mod json;
mod listed;
mod text;

use std::collections::BTreeMap;

use arrow_array::RecordBatchReader;
use serde::Serialize;

pub(crate) use self::listed::Listed;
use crate::error::Error;

/// The rows of one table that a [`Command`](crate::Command) has found or changed. It displays as text for people: the
/// counts, the columns that changed, and a sample.
///
/// | Command | Actions |
/// |---|---|
/// | `diff`, `undo` | `inserted`, `updated`, `deleted` |
/// | `verify` | `missing`, `different`, `extra`. The table's row is before, and the files' after |
/// | `why` | As for `diff`, and then `is-live`, `is-deleted` and `is-erased` |
/// | `erase` | Only counts: `deleted` from the table, `forgotten` by its memory, and `unjournaled` |
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// As the engine spells it.
    pub table: String,
    /// `diff`, `verify`, `undo`, `why` or `erase`.
    pub command: String,
    /// The id of the undo or the erase itself.
    pub run_id: Option<String>,
    /// The runs that are shown or undone.
    pub of_runs: Vec<String>,
    /// An undo or an erase has changed nothing, and says what it would do.
    pub dry_run: bool,
    /// How many rows have each action.
    pub counts: BTreeMap<String, u64>,
    /// In how many of the rows that have both sides each column differs, most first.
    pub changed_columns: Vec<(String, u64)>,
    /// What a person should act on.
    pub warnings: Vec<String>,
    /// A name for each of the warnings, which never changes.
    pub warning_codes: Vec<&'static str>,
    /// What was left out or skipped, where nothing is to be done.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) listed: Listed,
    #[serde(skip)]
    pub(crate) limit: Option<u64>,
}

impl Diff {
    pub(crate) fn new(command: String, listed: Listed, limit: Option<u64>) -> Self {
        let mut counts: BTreeMap<String, u64> = actions(&command).map(|action| (action.into(), 0)).into();
        counts.extend(listed.counts().clone());
        Self {
            table: listed.listing().table.clone(),
            of_runs: listed.listing().run_ids.clone(),
            changed_columns: listed.changed_columns(),
            run_id: None,
            dry_run: false,
            warnings: Vec::new(),
            warning_codes: Vec::new(),
            notes: Vec::new(),
            command,
            counts,
            listed,
            limit,
        }
    }

    /// Whether it has no row. For `verify`, the table is then as its files say.
    pub fn is_empty(&self) -> bool {
        self.listed.total() == 0
    }

    /// The rows, with the columns `table`, `action`, and the structs `key`, `before` and `after`. Those of `why` also have
    /// `run_id`, `run_kind`, `recorded_at`, `file`, `record` and `line`.
    ///
    /// A value has the narrowest Arrow type that holds all of its column's exactly, or else is text. This and the reader
    /// block on a temporary file.
    pub fn to_arrow(&self) -> Result<Box<dyn RecordBatchReader + Send>, Error> {
        arrow::reader(self)
    }

    /// Each row as a JSON object, on one line, with the keys that [`Diff::to_arrow`] has for columns. Numbers keep every
    /// digit. This blocks on a temporary file.
    pub fn json_lines(&self) -> impl Iterator<Item = Result<String, Error>> + use<> {
        let diff = self.clone();
        self.listed.rows().map(move |row| Ok(json::line(&diff, &row?)))
    }

    /// The text that it displays as, as Markdown for a pull request.
    pub fn to_markdown(&self) -> String {
        let text = self.to_string();
        let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        format!("{fence}text\n{text}\n{fence}\n")
    }

    fn is_story(&self) -> bool {
        self.command == "why"
    }
}

/// In the order that text gives them.
fn actions(command: &str) -> [&'static str; 3] {
    match command {
        "verify" => ["missing", "different", "extra"],
        "erase" => ["deleted", "forgotten", "unjournaled"],
        _ => ["inserted", "updated", "deleted"],
    }
}
