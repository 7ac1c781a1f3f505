//! Creates a table anew on an engine whose DDL commits, and so cannot hold the table's turn.
//!
//! The new table is built as a copy, the turn is taken, and the two swap names. A load that looked earlier loses its
//! turn. One that looks meanwhile sees the copy, and first renames it away: before the swap, that makes the swap fail,
//! and after it, that load finishes the job. So a load that dies at any step holds up no other.

use snowplan_model::plan::{Expectation, Hazard, Phase, StaleOn, Statement, Step};

use crate::ask::scratch::Scratch;
use crate::decide::target::Target;
use crate::sql::names::{ObjectName, quote};
use crate::sql::new_table::{Likeness, NewTable, modelled_on};
use crate::steps::part::Part;
use crate::steps::turn;
use crate::stored;

/// What a copy takes the place of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Replaced {
    /// The table, for a change of type. Other programs' rows must not be lost.
    Types,
    /// The table, by `recreate`.
    Rows,
    Memory,
    /// The two tables of the journal.
    Journal,
    Undo,
}

impl Replaced {
    /// Ends the copy's name.
    fn role(self) -> &'static str {
        match self {
            Self::Types => "types",
            Self::Rows => "rows",
            Self::Memory => "memory",
            Self::Journal => "journal",
            Self::Undo => "undo",
        }
    }
}

/// Before the live values are proved to fit their new types, so that no later write escapes that proof.
pub(crate) fn note_rows(target: &Target, scratch: Scratch, part: &mut Part) {
    if target.rebuild().is_some() && target.takes_turns() && !target.spec.dry_run {
        let variable = scratch.rows_variable();
        let sql = format!("SET {variable} = {}", digest(&target.name));
        part.push(Step::new(Phase::Stage, "Note a digest of the live rows", sql));
        part.push(Step::new(Phase::CleanUp, "Forget that digest", format!("UNSET {variable}")));
    }
}

/// `step` has no SQL yet, and is the one at which `table` with these `rows` takes the old one's place.
pub(crate) fn replace(
    target: &Target,
    scratch: Scratch,
    what: Replaced,
    mut table: NewTable,
    rows: &str,
    mut step: Step,
    part: &mut Part,
) {
    let (spec, old) = (target.spec, table.name.clone());
    if !target.takes_turns() {
        step.statement.sql = table.filled(spec.sql, rows);
        return part.push(step);
    }
    let copy = stored::turn::copy(spec, what.role());
    let building =
        |purpose: &str, sql: String| Step::new(Phase::Evolve, purpose, Statement { sql, ..step.statement.clone() });
    part.push(building(
        &format!("Create a copy of {}, with its grants", old.name.as_str()),
        modelled_on(&copy, &old, Likeness::WithGrants),
    ));
    table.name = copy.clone();
    part.push(building("Give the copy its definition and its rows", table.filled(spec.sql, rows)));

    let noted = format!("${}", scratch.rows_variable());
    let (mut replaced, mut is_untouched) = ("NULL".to_owned(), None);
    if what == Replaced::Types {
        part.extend(wait_for_writers(target, &old));
        (replaced, is_untouched) = (described(target, &old, &noted), Some(format!("{} = {noted}", digest(&old))));
    }
    let turn = turn::take(target, part, Phase::Evolve, vec![format!("replaced_table = {replaced}")], is_untouched);
    part.push(turn);
    step.statement.sql = format!("ALTER TABLE {} SWAP WITH {}", old.sql(), copy.sql());
    part.push(unless_taken(target, step));
    match what {
        Replaced::Types => {
            part.extend(wait_for_writers(target, &copy));
            part.push(compare(target, &copy, &format!("{} <> {noted}", digest(&copy)), ""));
            part.push(drop_copy(Phase::Evolve, &copy));
        }
        Replaced::Memory | Replaced::Journal | Replaced::Undo => part.push(drop_copy(Phase::Evolve, &copy)),
        Replaced::Rows => part.push_shared(drop_copy(Phase::CleanUp, &copy).hazard(Hazard::RecreatesTable)),
    }
}

/// The whole plan of a load that has found copies. None if it has not.
pub(crate) fn settle(target: &Target) -> Option<Part> {
    let spec = target.spec;
    let copies = &target.turn.filter(|turn| !turn.copies.is_empty() && !spec.dry_run)?.copies;
    let mut part = Part::default();
    let turn = turn::take(target, &mut part, Phase::Evolve, Vec::new(), None);
    part.push(turn);
    for (name, number) in copies.iter().zip(1..) {
        let role = name.rsplit('_').next().unwrap_or_default();
        let (found, own) = (target.name.named_sibling(name), stored::turn::copy(spec, &format!("{number}_{role}")));
        let rename = Statement::from(format!("ALTER TABLE {} RENAME TO {}", found.sql(), own.sql()));
        let rename = rename.advising(format!("load once with the role that owns {found}"));
        part.push(unless_taken(
            target,
            Step::new(Phase::Evolve, "Take over a copy that another load has left", rename),
        ));
        if role.eq_ignore_ascii_case(Replaced::Types.role()) {
            part.extend(wait_for_writers(target, &own));
            let (id, now) = (described(target, &own, "''"), described(target, &own, &digest(&own)));
            let from = format!("\nFROM {}", stored::turn::table(spec).sql());
            part.push(compare(
                target,
                &own,
                &format!("STARTSWITH(replaced_table, {id}) AND replaced_table <> {now}"),
                &from,
            ));
        }
        part.push(drop_copy(Phase::Evolve, &own));
    }
    part.steps.last_mut()?.0.stale_on.push(StaleOn::Done);
    Some(part)
}

fn digest(table: &ObjectName) -> String {
    format!("(SELECT TO_VARCHAR(HASH_AGG(*)) FROM {})", table.sql())
}

/// Which table it is, whatever its name, and which rows it has.
fn described(target: &Target, table: &ObjectName, digest: &str) -> String {
    format!("{} || ' ' || {digest}", target.spec.sql.creation_time(table).unwrap_or("NULL".into()))
}

/// Only a statement that writes a row waits for the open transactions that have written to the table.
fn wait_for_writers(target: &Target, table: &ObjectName) -> Option<Step> {
    let (column, table) = (quote(&target.live.live_columns().first()?.name), table.sql());
    let sql = format!(
        "UPDATE {table}\nSET {column} = {column}\nWHERE HASH({column}) = (SELECT MIN(HASH({column})) FROM {table})"
    );
    Some(unless_taken(target, Step::new(Phase::Evolve, "Wait for those who are writing to it", target.statement(sql))))
}

fn compare(target: &Target, old: &ObjectName, differs: &str, from: &str) -> Step {
    let sql = format!("SELECT CASE WHEN {differs} THEN 1 ELSE 0 END AS written{from}");
    let message = format!(
        "another program wrote to {} while a column changed its type, and those writes are only in {old}",
        target.name
    );
    let advice = format!("bring them over to {}, then run DROP TABLE {}, and load again", target.name, old.sql());
    let step = Step::new(Phase::Evolve, "Check that the old table has no write that the new one lacks", sql);
    unless_taken(target, step.expecting(Expectation::equals("written", 0, message, advice)))
}

fn drop_copy(phase: Phase, copy: &ObjectName) -> Step {
    Step::new(phase, "Drop the copy", format!("DROP TABLE IF EXISTS {}", copy.sql()))
}

/// Another load may have renamed the copy.
fn unless_taken(target: &Target, step: Step) -> Step {
    Step {
        stale_on: target.spec.abilities().missing_codes.iter().map(|code| StaleOn::Code((*code).into())).collect(),
        ..step
    }
}
