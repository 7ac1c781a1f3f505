//! What a load did.

use std::collections::BTreeMap;

use serde::Serialize;
use snowplan_model::plan::{Count, Note, NoteKind, Plan};
use snowplan_model::request::{Mode, Request};

use crate::diff::Listed;
use crate::session::Session;

/// The outcome of a load that succeeded.
///
/// In a merge into a table with unique keys, the six other counts add up to `rows_read`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The table, as the engine spells it.
    pub table: String,
    /// The Snowflake account, as the connection names it. None on DuckDB, or if a session does not say.
    pub account: Option<String>,
    /// The database that holds the table: its name on Snowflake, and on DuckDB its file's absolute path or `:memory:`.
    /// None if a session does not say.
    pub database: Option<String>,
    /// The mode's name, as in a request.
    pub mode: String,
    /// The id in the staging table's name and in Snowflake's query tag.
    pub run_id: String,
    /// Nothing was changed: the counts and the columns say what the load would do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The rows are changes: of a tool's log, or with deletes, history or partial rows. Text then calls the
    /// `duplicates` superseded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_change_log: bool,
    /// The rows in the files.
    pub rows_read: u64,
    /// The rows added.
    pub inserted: u64,
    /// The live rows rewritten.
    pub updated: u64,
    /// The live rows removed or flagged: by a delete, a snapshot or a replace.
    pub deleted: u64,
    /// The rows that lost to another of the same key in the batch.
    pub duplicates: u64,
    /// The rows that changed nothing: older than the live row, equal to it, or not wanted.
    pub skipped: u64,
    /// The skipped rows that rank below what the table has. This and the next two are known in history, with
    /// `[unchanged]` and with remembered deletes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_older: Option<u64>,
    /// The skipped rows that say what the table has already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_unchanged: Option<u64>,
    /// The skipped rows whose key was deleted at a rank at least as high.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_deleted_before: Option<u64>,
    /// The rows set aside as bad.
    pub rejected: u64,
    /// The rows added to the table's children. This and the next are known if the load may have changed any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub children_inserted: Option<u64>,
    /// The rows removed from them. When an array changes, all of its rows are removed and added anew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub children_deleted: Option<u64>,
    /// The columns added to a table that existed.
    pub added_columns: Vec<String>,
    /// The live columns that got another type.
    pub widened_columns: Vec<String>,
    /// The live columns that the batch did not fill.
    pub lacked_columns: Vec<String>,
    /// The files' columns that were not loaded, as the files spell them.
    pub left_out_columns: Vec<String>,
    /// What a person should act on. A healthy run has none.
    pub warnings: Vec<String>,
    /// A name for each of the warnings, which never changes.
    pub warning_codes: Vec<&'static str>,
    /// What the files showed, and what was left out or skipped, where nothing is to be done.
    pub notes: Vec<String>,
    /// Of a command: one for the table, and one for each child.
    #[serde(skip)]
    pub(crate) listed: Vec<Listed>,
}

impl Report {
    pub(crate) fn new(plan: &Plan, counts: &BTreeMap<Count, i64>, notes: Vec<Note>) -> Self {
        // A key that the table holds twice is updated twice, which can take a difference below zero.
        let count = |name| counts.get(&name).map_or(0, |count| u64::try_from(*count).unwrap_or(0));
        let if_counted = |name| if counts.contains_key(&name) { Some(count(name)) } else { None };
        let has_children = if_counted(Count::ChildrenInserted).or(if_counted(Count::ChildrenDeleted)).is_some();
        let columns = plan.outline.as_ref().map(|outline| outline.differences.clone()).unwrap_or_default();
        let mut report = Self {
            table: plan.table.clone(),
            account: None,
            database: None,
            mode: plan.mode.clone(),
            run_id: plan.run_id.clone(),
            dry_run: false,
            is_change_log: false,
            rows_read: count(Count::RowsRead),
            inserted: count(Count::Inserted),
            updated: count(Count::Updated),
            deleted: count(Count::Deleted),
            duplicates: count(Count::Duplicates),
            skipped: count(Count::Skipped),
            skipped_older: if_counted(Count::SkippedOlder),
            skipped_unchanged: if_counted(Count::SkippedUnchanged),
            skipped_deleted_before: if_counted(Count::SkippedDeletedBefore),
            rejected: count(Count::Rejected),
            children_inserted: has_children.then(|| count(Count::ChildrenInserted)),
            children_deleted: has_children.then(|| count(Count::ChildrenDeleted)),
            added_columns: columns.added,
            widened_columns: columns.widened,
            lacked_columns: columns.lacked,
            left_out_columns: columns.left_out,
            warnings: Vec::new(),
            warning_codes: Vec::new(),
            notes: Vec::new(),
            listed: Vec::new(),
        };
        plan.notes.iter().cloned().chain(notes).for_each(|note| report.note(note));
        if let empty @ 1.. = count(Count::EmptyRows) {
            report.note(Note::skipped(format!("rows with no value, only dashes, or the header again: {empty}")));
        }
        if let erased @ 1.. = count(Count::Erased) {
            report.note(Note::skipped(format!("rows of erased keys: {erased}")));
        }
        report
    }

    pub(crate) fn note(&mut self, Note { kind, text, code }: Note) {
        match (code, kind) {
            (Some(code), _) => {
                self.warnings.push(text);
                self.warning_codes.push(code.name());
            }
            (None, NoteKind::Skipped) => self.notes.push(format!("skipped {text}")),
            (None, NoteKind::Assumption) => self.notes.push(format!("assumed that {text}")),
            (None, NoteKind::Warning | NoteKind::Detail) => self.notes.push(text),
            (None, NoteKind::Rule) => {}
        }
    }

    pub(crate) fn on(self, session: &dyn Session, request: &Request) -> Self {
        let Request { table, source, deletes, unchanged, mode, .. } = request;
        let is_change_log =
            source.changes.is_some() || deletes.is_some() || unchanged.is_some() || *mode == Some(Mode::History);
        let database = session.database(database_in(table, &self.table));
        Self { account: session.account(), database, is_change_log, ..self }
    }
}

/// The first of three parts of `spelled`. That has lost its quotes, so only `requested` shows which dots part it.
fn database_in<'a>(requested: &str, spelled: &'a str) -> Option<&'a str> {
    let (mut is_quoted, mut separators) = (false, Vec::new());
    let mut dots = spelled.match_indices('.');
    let mut starts_part = true;
    let mut is_quoted_part = false;
    for c in requested.trim().chars() {
        // A quote inside a bare part is a letter like any other.
        if starts_part {
            is_quoted_part = c == '"';
        }
        starts_part = c == '.' && !is_quoted;
        if c == '"' && is_quoted_part {
            is_quoted = !is_quoted;
        } else if c == '.' {
            let (at, _) = dots.next()?;
            if starts_part {
                separators.push(at);
            }
        }
    }
    let [first, _] = separators[..] else { return None };
    spelled.get(..first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_of_three_parts_has_a_database() {
        for (requested, spelled, database) in [
            ("t", "T", None),
            ("s.t", "S.T", None),
            ("d.s.t", "D.S.T", Some("D")),
            (r#"s."a.b""#, "S.a.b", None),
            (r#""d."".e".s."a.b""#, r#"d.".e.S.a.b"#, Some(r#"d.".e"#)),
            (r#"5".s.t"#, r#"5".S.T"#, Some(r#"5""#)),
        ] {
            assert_eq!(database_in(requested, spelled), database, "{requested}");
        }
    }
}
