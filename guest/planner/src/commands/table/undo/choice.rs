//! Which runs an undo takes back. They form a stack, from which each undo has taken the top.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::commands::UndoRuns;

use crate::ask::questions::{Asked, Questions, probe};
use crate::base::words;
use crate::commands::table::Subject;
use crate::commands::table::family;
use crate::commands::table::runs::{self, JournaledRun, TableRun};
use crate::stored::{ledger, runs as record};

/// Oldest first: the loads and gaps that no undo has taken back.
fn standing<'t>(table: &Subject<'t>) -> Vec<&'t JournaledRun> {
    let mut stack: Vec<&JournaledRun> = Vec::new();
    for run in &table.found.runs {
        match run.notes.undid {
            Some(first) => stack.retain(|own| own.number < first),
            None => stack.push(run),
        }
    }
    stack
}

/// For each table that has any, its runs from the first that goes to the last.
pub(super) fn choose<'t>(
    tables: &'t [Subject<'t>],
    wanted: &UndoRuns,
    questions: &mut Questions,
) -> Asked<Vec<(&'t Subject<'t>, Vec<&'t JournaledRun>)>> {
    let mut chosen = match &wanted.run {
        Some(name) => runs::named(tables, name)?,
        None => last(tables, questions)?,
    };
    if let Some((table, run)) =
        chosen.iter().find(|(table, run)| standing(table).iter().all(|own| own.number != run.number))
    {
        let what = if run.notes.undid.is_some() { "is an undo" } else { "has been undone" };
        let message = format!("the run {} of {} {what}", run.id, table.table.target.name);
        return Err(Refusal::data(message, "to have a run's changes back, load its files again").into());
    }
    let has = |chosen: &[TableRun], table: &Subject, run: &JournaledRun| {
        chosen.iter().any(|(own, known)| own.number == table.number && known.number == run.number)
    };
    let mut done = 0;
    while let Some((table, run)) = chosen.get(done).copied() {
        done += 1;
        check(table, run)?;
        for (other, run) in partners(tables, run)? {
            if !has(&chosen, other, run) {
                chosen.push((other, run));
            }
        }
        let later: Vec<_> =
            standing(table).into_iter().filter(|own| own.number > run.number && !has(&chosen, table, own)).collect();
        later.iter().try_for_each(|own| check(table, own))?;
        if !later.is_empty() && !wanted.and_later {
            let (name, count) = (&table.table.target.name, words::count(later.len(), "later run"));
            let message = format!(
                "the run {} is not the last of {name}, which has {count}: {}",
                run.id,
                words::some(later.iter().map(|own| &own.id))
            );
            return Err(
                Refusal::data(message, "add --and-later to undo them too; their files then count as new").into()
            );
        }
        chosen.extend(later.into_iter().map(|own| (table, own)));
    }
    let own = |table: &'t Subject| {
        (table, standing(table).into_iter().filter(|run| has(&chosen, table, run)).collect::<Vec<_>>())
    };
    Ok(tables.iter().map(own).filter(|(_, runs)| !runs.is_empty()).collect())
}

/// The same runs, in each of the table's children.
pub(super) fn of_children<'t>(
    tables: &'t [Subject<'t>],
    root: &Subject,
    runs: &[&JournaledRun],
) -> Result<Vec<(&'t Subject<'t>, Vec<&'t JournaledRun>)>, Refusal> {
    let is_named = |name: &&String| root.place.children.iter().any(|own| own.eq_ignore_ascii_case(name));
    if let Some(name) = runs.iter().flat_map(|run| &run.notes.children).find(|name| !is_named(name)) {
        let message = format!("the run changed {name} too, and is undone only with it");
        return Err(Refusal::data(message, "name a request that has its [[children]]"));
    }
    let mut chosen = Vec::new();
    for child in family::descendants(tables, root) {
        let (name, mut own) = (&child.table.target.name, standing(child));
        let first = own.iter().position(|own| runs.iter().any(|run| run.id == own.id));
        let undone = own.split_off(first.unwrap_or(own.len()));
        undone.iter().try_for_each(|run| check(child, run))?;
        // One that was first filled later is left empty, and so the next load fills it again.
        let is_whole = undone.len() == runs.len() || (own.is_empty() && !child.found.runs.is_empty());
        if !is_whole {
            let message = format!("the journal of {name} lacks a run of {}", root.table.target.name);
            return Err(Refusal::data(
                message,
                format!("run DROP TABLE {}, and undo again; the next load fills it", name.sql()),
            ));
        }
        chosen.extend((!undone.is_empty()).then_some((child, undone)));
    }
    Ok(chosen)
}

fn check(table: &Subject, run: &JournaledRun) -> Result<(), Refusal> {
    if run.is_gap {
        return Err(runs::gap(table, run, "which no undo can cross"));
    }
    if run.has_lapsed {
        let message = format!("the journal of the run {} has lapsed: it is from {} UTC", run.id, run.recorded_at);
        return Err(Refusal::data(message, "until the next load prunes it, a higher journal_days brings it back"));
    }
    Ok(())
}

/// The runs that published in one transaction with this one.
fn partners<'t>(tables: &'t [Subject<'t>], run: &JournaledRun) -> Result<Vec<TableRun<'t>>, Refusal> {
    let all = tables.iter().flat_map(|table| standing(table).into_iter().map(move |own| (table, own)));
    let found: Vec<TableRun> = all.filter(|(_, own)| !own.is_gap && own.group() == run.group()).collect();
    if found.len() < run.notes.together.len() {
        let message = format!(
            "the run {} published into {} together, and is undone only in all of them",
            run.id,
            words::some(&run.notes.together)
        );
        return Err(Refusal::data(
            message,
            "name their pipeline, without --only; each of its loads must have had journal_days",
        ));
    }
    Ok(found)
}

fn last<'t>(tables: &'t [Subject<'t>], questions: &mut Questions) -> Asked<Vec<TableRun<'t>>> {
    let mut chosen: Vec<TableRun> = Vec::new();
    for table in tables {
        chosen.extend(runs::last(table, &standing(table)));
    }
    if chosen.iter().any(|(_, run)| !run.notes.together.is_empty()) {
        return Ok(chosen.into_iter().max_by_key(|(_, run)| &run.recorded_at).into_iter().collect());
    }
    for table in tables {
        let (spec, name) = (table.table.spec, &table.table.target.name);
        let others = if tables.len() > 1 { "; to undo the others' runs, name each with --only" } else { "" };
        if table.found.runs.is_empty() {
            let refusal = runs::no_journal(std::slice::from_ref(table));
            return Err(Refusal { advice: refusal.advice.map(|advice| advice + others), ..refusal }.into());
        }
        if standing(table).is_empty() {
            return Err(Refusal::data(
                format!("the journal of {name} has no run left to undo"),
                format!("load the right files again{others}"),
            )
            .into());
        }
        if tables.len() > 1 {
            let sql = format!(
                "SELECT outcome\nFROM {}\nWHERE table_name = {}\nORDER BY recorded_at DESC\nLIMIT 1",
                record::table(spec, name).sql(),
                ledger::owner(spec)
            );
            let reply = questions.ask(probe(
                spec.sql,
                &format!("outcome-{}", table.number),
                "see how the last load ended",
                sql,
            ))?;
            if reply.rows().any(|row| row.text("outcome") == record::FAILED) {
                let message =
                    format!("the last load into {name} failed, so its last run is of an earlier time than the others'");
                return Err(Refusal::data(message, "name each table to undo with --only").into());
            }
        }
    }
    Ok(chosen)
}
