//! Puts the live rows back, if they are as the runs left them.
//!
//! Say that run 1 changed a key's row from `a` to `b`, and run 2 from `b` to `c`. The `a` is the *original*, which comes
//! back. The journal's other rows must account for the live one, with nothing left over:
//!
//! | Live | Run 1 added | Run 2 removed | Run 2 added | Left over                                    |
//! |------|-------------|---------------|-------------|----------------------------------------------|
//! | +c   | -b          | +b            | -c          | Nothing                                      |
//! | +x   | -b          | +b            | -c          | +x and -c: someone has changed the row since |
//! | +c   | -b          | +x            | -c          | +x and -b: someone did so between the runs   |
//!
//! Without a key, a live row that is left over is a further copy, which some other run added. It stays.

use snowplan_model::plan::{Expectation, Explanation, Hazard, Phase, Step};

use crate::base::limits::EXAMPLES;
use crate::commands::table::runs::{self, JournaledRun};
use crate::side_tables::journal::tables::Journal;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, clause, exists, filter, joined, list, subquery};
use crate::steps::part::Part;
use crate::steps::signed::listing::{HIDDEN, Listed};
use crate::steps::{INCOMING, LIVE, signed, writing};
use crate::stored::journal::{RUN, SIGN};

const IS_ORIGINAL: &str = "_snowplan_is_original";
/// A row with no key is named by so many of its columns.
const NAMING_COLUMNS: usize = 4;

/// Makes the table of the runs' rows.
pub(super) fn gather(journal: &Journal, runs: &[&JournaledRun], part: &mut Part) -> ObjectName {
    let (shape, table) = (&journal.shape, journal.scratch.work_table("undone"));
    let mut rows = runs::rows(journal, runs, &[vec![RUN.to_owned(), SIGN.into()], shape.names()].concat());
    let mut is_original = format!("{SIGN} < 0");
    if shape.keys.is_empty() {
        rows = signed::net(shape, &rows, &[], &[SIGN]);
    } else if runs.len() > 1 {
        is_original = format!(
            "({is_original} AND {RUN} = MIN({RUN}) OVER {})",
            subquery(&clause("PARTITION BY", &shape.identity("")))
        );
    }
    let items = [vec![SIGN.to_owned(), aliased(&is_original, IS_ORIGINAL)], shape.names()].concat();
    let rows = format!("{}\nFROM {} AS journaled", clause("SELECT", &items), subquery(&rows));
    let sql = NewTable::new(Creation::Temporary, &table, Vec::new()).filled(shape.spec.sql, &rows);
    part.push(Step::new(Phase::Check, "Take the rows to undo from the journal", journal.target.statement(sql)));
    part.drop_later("those rows", &table);
    table
}

pub(super) fn restore(journal: &Journal, listed: &Listed, undone: &ObjectName, part: &mut Part) {
    let (target, shape, spec) = (journal.target, &journal.shape, journal.target.spec);
    let (table, undone, names) = (target.name.sql(), undone.sql(), clause("SELECT", &shape.names()));
    let touched = if shape.keys.is_empty() {
        format!("(SELECT * FROM {undone} WHERE NOT {IS_ORIGINAL})")
    } else {
        undone.clone()
    };
    let is_touched = exists(&format!("{touched} AS {INCOMING}"), &shape.same(LIVE, INCOMING));

    let left = journal.scratch.work_table("left_over");
    let columns = [vec![format!("{SIGN} BIGINT")], shape.definitions()].concat();
    part.push(Step::new(
        Phase::Check,
        "Create a temporary table for what is left over",
        NewTable::new(Creation::Temporary, &left, columns).empty(spec.sql),
    ));
    part.drop_later("that table", &left);
    let signed = |sign: &str| clause("SELECT", &[vec![aliased(sign, SIGN)], shape.names()].concat());
    let both = format!(
        "{}\nFROM {table} AS {LIVE}\nWHERE {is_touched}\nUNION ALL\n{}\nFROM {undone}\nWHERE NOT {IS_ORIGINAL}",
        signed("1"),
        signed(&format!("-{SIGN}"))
    );
    let phase = if spec.dry_run { Phase::Check } else { Phase::Publish };
    let sql = format!("INSERT INTO {}\n{}", left.sql(), signed::net(shape, &both, &[], &[SIGN]));
    part.push(Step::new(phase, "Set the live rows against those that the journal expects", target.statement(sql)));
    part.push(check(listed, &left, phase));

    let originals = format!("{names}\nFROM {undone}\nWHERE {IS_ORIGINAL}");
    let mut goes = vec![is_touched];
    let mut comes = format!("{originals}\nUNION ALL\n{names}\nFROM {}", left.sql());
    // A row that a foreign key refers to cannot be taken out, even for a moment.
    if spec.abilities().has_row_ids && !target.live.swappable && !shape.keys.is_empty() {
        let (originals, same) = (format!("{} AS {INCOMING}", subquery(&originals)), shape.same(LIVE, INCOMING));
        let is_fixed = |name: &_| shape.keys.iter().any(|key| key.name == *name && !key.is_normalised);
        let values = shape
            .columns
            .iter()
            .filter(|own| !is_fixed(&own.name))
            .map(|own| format!("{0} = {INCOMING}.{0}", own.name.sql()));
        let assignments: Vec<String> = values.collect();
        let sql =
            format!("UPDATE {table} AS {LIVE}\n{}\nFROM {originals}{}", clause("SET", &assignments), filter(&same));
        part.extend((!assignments.is_empty()).then(|| writing(target, "Give the updated rows their old values", sql)));
        goes.push(format!("NOT {}", exists(&originals, &same)));
        comes = format!("SELECT *\nFROM {originals}\nWHERE NOT {}", exists(&format!("{table} AS {LIVE}"), &same));
    }
    let remove = writing(
        target,
        "Remove the rows that the run wrote",
        format!("DELETE FROM {table} AS {LIVE}{}", filter(&goes)),
    );
    part.push(remove.hazard(Hazard::UndoesRun).hazard(Hazard::DeletesRows));
    part.push(writing(
        target,
        "Put back those that it removed",
        format!("INSERT INTO {table} {}\n{comes}", list(&shape.names())),
    ));
}

fn check(listed: &Listed, left: &ObjectName, phase: Phase) -> Step {
    let (shape, sql) = (&listed.shape, listed.target.spec.sql);
    let naming = shape
        .columns
        .iter()
        .enumerate()
        .filter(|(at, own)| if shape.keys.is_empty() { *at < NAMING_COLUMNS } else { shape.identifies(own) });
    let mut pairs = Vec::new();
    for (_, column) in naming {
        let label = sql.literal(&format!("{}{} = ", if pairs.is_empty() { "" } else { ", " }, column.name.as_str()));
        let value = if listed.hides(column) {
            HIDDEN.into()
        } else {
            format!("COALESCE(LEFT({}, 80), 'NULL')", column.text(sql, ""))
        };
        pairs.push(format!("{label} || {value}"));
    }
    let from = format!(
        "FROM {}{}",
        left.sql(),
        if shape.keys.is_empty() { format!("\nWHERE {SIGN} < 0") } else { String::new() }
    );
    let keys = format!(
        "{}\n{from}\n{}",
        clause("SELECT", &[aliased(&format!("MIN({})", joined("||", &pairs)), "\"what\"")]),
        clause("GROUP BY", &shape.identity(""))
    );
    let explanation =
        Explanation { sql: format!("{keys}\nORDER BY 1\nLIMIT {}", 4 * EXAMPLES), template: "{what}".into() };
    let message = format!(
        "rows of {} that the undo would touch, and that someone else has changed since: {{actual}}",
        listed.target.name
    );
    let advice =
        "nothing was undone; put those rows back as the run left them, which snowplan diff --run shows, and undo again";
    let none =
        Expectation { explanation: Some(explanation), ..Expectation::equals("changed_since", 0, message, advice) };
    let count = format!("SELECT COUNT(*) AS changed_since\nFROM {} AS changed", subquery(&keys));
    Step::new(phase, "Check that no one else has changed them", listed.target.statement(count)).expecting(none)
}
