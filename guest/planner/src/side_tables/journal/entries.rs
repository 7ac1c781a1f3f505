//! The journal's entry for each run, and the pruning of those that have lapsed. The statements work out a run's number, so
//! a plan does not depend on the runs before it.

use snowplan_model::plan::{Phase, Statement, Step};

use super::tables::Journal;
use crate::sql::pretty::{clause, list};
use crate::steps::part::Part;
use crate::stored::journal::{self, DAYS, ENTRY, NOTES, OF_GAP, RUN, RUN_AT, RUN_ID, RunNotes};

/// The entry of this run, which must precede its rows.
pub(crate) fn begin(journal: &Journal, kind: &str, days: u32, notes: &RunNotes) -> Step {
    let notes = journal.target.spec.sql.literal(&serde_json::to_string(notes).unwrap_or_default());
    writing(journal, "Enter the run in the journal", insertion(journal, kind, &days.to_string(), &notes))
}

/// One gap stands for any number of runs in a row.
pub(crate) fn gap(journal: &Journal) -> Step {
    let is_new = format!("HAVING MAX({RUN}) > COALESCE(MAX(CASE WHEN {ENTRY} = {OF_GAP} THEN {RUN} END), 0)");
    writing(
        journal,
        "Note that the journal has a gap",
        format!("{}\n{is_new}", insertion(journal, OF_GAP, "NULL", "'{}'")),
    )
}

fn insertion(journal: &Journal, kind: &str, days: &str, notes: &str) -> String {
    let (spec, table) = (journal.target.spec, journal.undo.name.sql());
    let values = [
        &format!("COALESCE(MAX({RUN}), 0) + 1"),
        kind,
        days,
        &spec.sql.literal(&spec.run_id),
        "CURRENT_TIMESTAMP",
        notes,
    ];
    let names = list(&[RUN, ENTRY, DAYS, RUN_ID, RUN_AT, NOTES].map(String::from));
    format!("INSERT INTO {table} {names}\n{}\nFROM {table}", clause("SELECT", &values.map(String::from)))
}

/// SQL for the number of the run that has begun.
pub(crate) fn number(journal: &Journal) -> String {
    format!("(SELECT MAX({RUN}) FROM {})", journal.undo.name.sql())
}

pub(crate) fn prune(journal: &Journal, part: &mut Part) {
    let has_lapsed = journal::has_lapsed(journal.target.spec.journal_days);
    let last =
        format!("(\n  SELECT MAX({RUN})\n  FROM {}\n  WHERE {DAYS} > 0 AND {has_lapsed}\n)", journal.undo.name.sql());
    for (table, purpose) in [(&journal.rows, "Prune the journal's rows"), (&journal.undo, "Prune the journal's runs")] {
        part.push(writing(journal, purpose, format!("DELETE FROM {}\nWHERE {RUN} <= {last}", table.name.sql())));
    }
}

pub(crate) fn writing(journal: &Journal, purpose: &str, sql: String) -> Step {
    let advice = format!("the role must be able to read and write {} and {}", journal.rows.name, journal.undo.name);
    let statement: Statement = journal.target.statement(sql);
    Step::new(Phase::Publish, purpose, statement.advising(advice))
}
