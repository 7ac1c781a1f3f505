//! Takes runs back: removes what they added, and puts back what they removed.

mod choice;
mod entries;
mod rows;

use snowplan_model::plan::{Count, Note, Step};
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::commands::UndoRuns;

use super::family;
use super::runs::{self, JournaledRun};
use super::{Planned, Subject};
use crate::ask::questions::{Asked, Questions};
use crate::base::words;
use crate::side_tables::journal::entries as journal_entries;
use crate::side_tables::runs as record;
use crate::sql::pretty::{clause, list};
use crate::steps::part::Part;
use crate::steps::turn;
use crate::stored::journal::{OF_UNDO, RUN, RunNotes, SIGN};
use crate::stored::runs::{LOADED, RunEntry};

pub(super) fn plan<'t>(tables: &'t [Subject<'t>], wanted: &UndoRuns, questions: &mut Questions) -> Asked<Planned<'t>> {
    let (mut parts, mut said, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for (table, runs) in choice::choose(family::roots(tables), wanted, questions)? {
        parts.push((table, part(table, &runs, questions)?));
        for (child, own) in choice::of_children(tables, table, &runs)? {
            parts.push((child, part(child, &own, questions)?));
        }
        said.push(format!("{} in {}", words::some(runs.iter().map(|run| &run.id)), table.table.target.name));
        if runs.len() > 1 {
            notes.push(Note::detail(format!("the files of all {} runs count as new again", runs.len())));
        }
    }
    Ok(Planned { summary: format!("Undo {}", said.join(", and ")), parts, notes })
}

fn part(table: &Subject, runs: &[&JournaledRun], questions: &mut Questions) -> Asked<Part> {
    let (spec, target, mut part) = (table.table.spec, &table.table.target, table.part());
    let (Some(journal), [first, ..]) = (table.prepared_journal(&mut part)?, runs) else { return Ok(part) };
    if journal.may_be_renamed() {
        let message = format!(
            "{} has lost a column and gained another since its last load, so the journal cannot say what belongs in it",
            target.name
        );
        return Err(Refusal::data(message, "if a column was renamed, give it its old name for the undo").into());
    }
    let undone = rows::gather(&journal, runs, &mut part);
    let listed = runs::listed(table, runs);
    let reversed = |names: Vec<String>| {
        format!("{}\nFROM {}", clause("SELECT", &[vec![format!("-{SIGN} AS {SIGN}")], names].concat()), undone.sql())
    };
    let count = |step: Step| {
        step.adds("inserted", Count::Inserted).adds("updated", Count::Updated).adds("deleted", Count::Deleted)
    };
    listed.give(&reversed(listed.shape.names()), count, &mut part);
    rows::restore(&journal, &listed, &undone, &mut part);

    let notes = RunNotes { together: Vec::new(), undid: Some(first.number), ..first.notes.clone() };
    part.push(journal_entries::begin(
        &journal,
        OF_UNDO,
        if spec.journal_days > 0 { spec.journal_days } else { first.days },
        &notes,
    ));
    let names = list(&[vec![SIGN.to_owned(), RUN.into()], journal.shape.names()].concat());
    let rows = reversed([vec![journal_entries::number(&journal)], journal.shape.names()].concat());
    part.push(journal_entries::writing(
        &journal,
        "Journal the undo",
        format!("INSERT INTO {} {names}\n{rows}", journal.rows.name.sql()),
    ));
    entries::restore(table, &journal, runs, questions, &mut part)?;

    // It may bring a memory back.
    turn::before_publishing(target, false, &mut part);
    let mut entry = RunEntry::new(spec, &target.name, LOADED, None);
    entry.set_text("mode", Some("undo"));
    entry.set_text("source", Some(&words::some(runs.iter().map(|run| &run.id))));
    if spec.parent.is_none() {
        record::add(target, entry, &mut part);
    }
    Ok(part)
}
