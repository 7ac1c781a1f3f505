//! A table's journal: its names and its format, which the survey, loads and commands share. `docs/guides/undo.md` describes it
//! for users.
//!
//! `_snowplan_journal_<table>` has the rows that each run removed and added. `_snowplan_undo_<table>` has the runs
//! themselves, and what each removed from and added to the memory and the record of files. They are two, since only the
//! first can be put under the table's row access policy.

use serde::{Deserialize, Serialize};
use snowplan_model::protocol::Refusal;

use crate::spec::Spec;
use crate::sql::names::ObjectName;

/// Users keep these tables, so a change to their meaning needs a new version.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// Counts up with each of the table's runs.
pub(crate) const RUN: &str = "_snowplan_run";
/// -1 for what the run removed, and 1 for what it added.
pub(crate) const SIGN: &str = "_snowplan_sign";
/// Of a row's record in its file, where that is known.
pub(crate) const LINE: &str = "_snowplan_line";

/// In the second table: one of the five below.
pub(crate) const ENTRY: &str = "_snowplan_entry";
pub(crate) const OF_LOAD: &str = "'load'";
pub(crate) const OF_UNDO: &str = "'undo'";
/// Something has happened that the journal does not hold.
pub(crate) const OF_GAP: &str = "'gap'";
pub(crate) const OF_FILES: &str = "'files'";
pub(crate) const OF_MEMORY: &str = "'memory'";
/// For how long a run is kept.
pub(crate) const DAYS: &str = "_snowplan_days";

/// The second table has each column of `_snowplan_files` under this prefix. A run uses these three of them.
pub(crate) const PREFIX: &str = "_snowplan_";
pub(crate) const RUN_ID: &str = "_snowplan_run_id";
pub(crate) const RUN_AT: &str = "_snowplan_loaded_at";
/// Holds the run's [`RunNotes`].
pub(crate) const NOTES: &str = "_snowplan_content_id";

/// Begins the comment of each table.
const MARK: &str = "snowplan-journal:";

/// How one of the two tables is defined. It is that table's comment, and so changes in the statement that creates it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct JournalHeader {
    pub(crate) format_version: u32,
    /// Each name, and its type as the engine spells it.
    pub(crate) columns: Vec<(String, String)>,
    /// A checksum of those, with their collations, tags and policies.
    pub(crate) definition: String,
}

impl JournalHeader {
    pub(crate) fn comment(&self) -> String {
        format!("{MARK}{}", serde_json::to_string(self).unwrap_or_default())
    }
}

/// What the survey found. A journal counts only if it has both.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HeldJournal {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rows: Option<JournalHeader>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) undo: Option<JournalHeader>,
}

impl HeldJournal {
    /// `comment` gives that of a table, or None if there is no such table.
    pub(crate) fn find(spec: &Spec, comment: impl Fn(&ObjectName) -> Option<String>) -> Result<Self, Refusal> {
        let [rows, undo] = tables(spec, &spec.table).map(|table| {
            let Some(comment) = comment(&table) else { return Ok(None) };
            let header = comment.strip_prefix(MARK).and_then(|json| serde_json::from_str::<JournalHeader>(json).ok());
            header.filter(|header| header.format_version == FORMAT_VERSION).map(Some).ok_or_else(|| {
                let message = format!("the comment of {table} is in a format that this snowplan does not know");
                Refusal::data(message, format!("upgrade snowplan; or {}", giving_up(spec, &spec.table)))
            })
        });
        Ok(Self { rows: rows?, undo: undo? })
    }

    pub(crate) fn whole(&self) -> Option<(&JournalHeader, &JournalHeader)> {
        self.rows.as_ref().zip(self.undo.as_ref())
    }
}

/// What a command must know of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunNotes {
    /// The tables that published in one transaction.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) together: Vec<String>,
    /// The table's children, which the run kept up too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) children: Vec<String>,
    /// The columns that a diff leaves out, as no one could have foreseen their values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unforeseen: Vec<String>,
    /// The columns that hold a hidden one's values, which only the files could show.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) holders: Vec<String>,
    /// Of an undo: the first run that it took back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) undid: Option<u64>,
}

/// That of the rows, and the second.
pub(crate) fn tables(spec: &Spec, live: &ObjectName) -> [ObjectName; 2] {
    ["_snowplan_journal_", "_snowplan_undo_"].map(|prefix| live.side_table(&spec.sql.spell(prefix)))
}

/// The advice that ends a journal.
pub(crate) fn giving_up(spec: &Spec, live: &ObjectName) -> String {
    let [rows, undo] = tables(spec, live);
    format!("to give up the journal so far, run DROP TABLE {}, and DROP TABLE {}", rows.sql(), undo.sql())
}

/// Over a run's entry. `days` overrules the run's own.
pub(crate) fn has_lapsed(days: u32) -> String {
    let days = if days > 0 { days.to_string() } else { DAYS.into() };
    format!("DATEDIFF('second', {RUN_AT}, CURRENT_TIMESTAMP) / 86400 >= {days}")
}
