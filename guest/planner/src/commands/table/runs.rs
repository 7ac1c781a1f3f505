//! The runs in a table's journal, which of them a name stands for, and `diff --run`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use snowplan_model::plan::Statement;
use snowplan_model::protocol::Refusal;

use super::{Planned, Subject};
use crate::ask::questions::{Asked, Questions, query};
use crate::base::{advice, words};
use crate::side_tables::journal::tables::Journal;
use crate::spec::Spec;
use crate::sql::pretty::{clause, list, subquery};
use crate::steps::signed::listing::Listed;
use crate::stored::facts::Facts;
use crate::stored::journal::{self, ENTRY, NOTES, OF_GAP, OF_LOAD, OF_UNDO, RUN, RUN_AT, RUN_ID, RunNotes, SIGN};

#[derive(Serialize, Deserialize)]
pub(super) struct JournaledRun {
    pub(super) number: u64,
    pub(super) id: String,
    pub(super) recorded_at: String,
    pub(super) is_gap: bool,
    pub(super) has_lapsed: bool,
    pub(super) days: u32,
    pub(super) notes: RunNotes,
}

impl JournaledRun {
    /// What its id shares with those of the runs that published with it.
    pub(super) fn group(&self) -> &str {
        let is_joint = !self.notes.together.is_empty() || self.notes.undid.is_some();
        self.id.rsplit_once('-').filter(|_| is_joint).map_or(&self.id, |(group, _)| group)
    }
}

pub(super) fn survey(spec: &Spec, questions: &mut Questions, facts: &Facts) -> Asked<Vec<JournaledRun>> {
    if facts.journal.whole().is_none() {
        return Ok(Vec::new());
    }
    let [_, table] = journal::tables(spec, &facts.table.name(spec));
    let flag = |condition: &str| format!("CASE WHEN {condition} THEN 1 ELSE 0 END");
    let items = [
        format!("{RUN}, {RUN_ID}, {NOTES}, {}", journal::DAYS),
        format!("{} AS recorded_at", spec.sql.utc_text(RUN_AT)),
        format!("{} AS is_gap", flag(&format!("{ENTRY} = {OF_GAP}"))),
        format!("{} AS has_lapsed", flag(&journal::has_lapsed(spec.journal_days))),
    ];
    let sql = format!(
        "{}\nFROM {}\nWHERE {ENTRY} IN ({OF_LOAD}, {OF_UNDO}, {OF_GAP})\nORDER BY 1",
        clause("SELECT", &items),
        table.sql()
    );
    let statement = Statement::from(sql).advising(format!("the role must be able to read {table}"));
    let mut runs = Vec::new();
    for row in questions.ask(query("journal", "list the journal's runs", statement))?.rows() {
        let damaged = |_| {
            Refusal::data(
                format!("a run in {table} is not as snowplan wrote it, or is masked"),
                journal::giving_up(spec, &facts.table.name(spec)),
            )
        };
        runs.push(JournaledRun {
            number: row.number(RUN),
            id: row.text(RUN_ID).into(),
            recorded_at: row.text("recorded_at").into(),
            is_gap: row.number("is_gap") == 1,
            has_lapsed: row.number("has_lapsed") == 1,
            days: row.number(journal::DAYS).try_into().unwrap_or(u32::MAX),
            notes: serde_json::from_str(row.text(NOTES)).map_err(damaged)?,
        });
    }
    Ok(runs)
}

pub(super) type TableRun<'t> = (&'t Subject<'t>, &'t JournaledRun);

/// The runs whose id starts so. They are one, or published together.
pub(super) fn named<'t>(tables: &'t [Subject<'t>], name: &str) -> Result<Vec<TableRun<'t>>, Refusal> {
    let all = tables.iter().flat_map(|table| table.found.runs.iter().map(move |run| (table, run)));
    let found: Vec<TableRun> =
        all.filter(|(_, run)| !run.is_gap && !name.is_empty() && run.id.starts_with(name)).collect();
    let groups: BTreeSet<&str> = found.iter().map(|(_, run)| run.group()).collect();
    match groups.len() {
        0 if tables.iter().all(|table| table.found.runs.is_empty()) => Err(no_journal(tables)),
        0 => Err(Refusal::data(
            format!("the journal has no run that starts with {name:?}: it has lapsed, failed, or was not journaled"),
            "snowplan runs lists the ids; a journal keeps a run for journal_days",
        )),
        1 => Ok(found),
        _ => Err(Refusal::data(
            format!("several runs start with {name:?}: {}", words::some(groups)),
            "give more of its id",
        )),
    }
}

pub(super) fn no_journal(tables: &[Subject]) -> Refusal {
    let names = words::some(tables.iter().map(|own| own.table.target.name.to_string()));
    Refusal::data(
        format!("there is no journal of {names}"),
        format!("for the loads from now on, {}", advice::set(&[], "journal_days", 30)),
    )
}

pub(super) fn gap(table: &Subject, run: &JournaledRun, consequence: &str) -> Refusal {
    let message = format!(
        "the journal of {} has a gap, {consequence}: at {} UTC it was loaded without journal_days, or a column had been renamed",
        table.table.target.name, run.recorded_at
    );
    Refusal::data(
        message,
        "name a run that came after the gap with --run; to mend what came before it, load the right files again",
    )
}

/// The last runs of a table, one for each request that loads it.
pub(super) fn last<'t>(table: &'t Subject<'t>, runs: &[&'t JournaledRun]) -> Vec<TableRun<'t>> {
    runs[runs.len().saturating_sub(table.place.loads)..].iter().map(|run| (table, *run)).collect()
}

/// Over a row of either of the journal's tables.
pub(super) fn is_of(runs: &[&JournaledRun]) -> String {
    format!("{RUN} IN {}", list(&runs.iter().map(|run| run.number.to_string()).collect::<Vec<_>>()))
}

/// How the changes of these runs are shown.
pub(super) fn listed<'t>(table: &'t Subject, runs: &[&JournaledRun]) -> Listed<'t> {
    let own = &table.table;
    let is_foreseen = |name: &str| runs.iter().flat_map(|run| &run.notes.unforeseen).all(|own| own != name);
    Listed {
        holders: table.found.runs.iter().flat_map(|run| run.notes.holders.clone()).collect(),
        run_ids: runs.iter().map(|run| run.id.clone()).collect(),
        ..Listed::changes(&own.target, own.scratch, own.shape.only(|column| is_foreseen(column.name.as_str())))
    }
}

/// The journal's rows of these runs, with `items`.
pub(super) fn rows(journal: &Journal, runs: &[&JournaledRun], items: &[String]) -> String {
    format!("{}\nFROM {} AS journal\nWHERE {}", clause("SELECT", items), subquery(&journal.rows.select()), is_of(runs))
}

pub(super) fn diff<'t>(tables: &'t [Subject<'t>], name: Option<&str>) -> Asked<Planned<'t>> {
    let wanted = match name {
        Some(name) => named(tables, name)?,
        None => tables.iter().flat_map(|table| last(table, &table.found.runs.iter().collect::<Vec<_>>())).collect(),
    };
    let mut parts = Vec::new();
    for table in tables {
        let runs: Vec<&JournaledRun> =
            wanted.iter().filter(|(own, _)| own.number == table.number).map(|(_, run)| *run).collect();
        let Some(journal) = table.journal().filter(|_| !runs.is_empty()) else { continue };
        if let Some(run) = runs.iter().find(|run| run.is_gap) {
            return Err(gap(table, run, "and so lacks its last run").into());
        }
        let (mut part, listed) = (table.part(), listed(table, &runs));
        journal.prove(&mut part);
        listed.give(
            &rows(&journal, &runs, &[vec![SIGN.to_owned()], listed.shape.names()].concat()),
            |step| step,
            &mut part,
        );
        parts.push((table, part));
    }
    if parts.is_empty() {
        return Err(no_journal(tables).into());
    }
    let summary = format!("Show what {} changed", words::some(wanted.iter().map(|(_, run)| &run.id)));
    Ok(Planned { summary, parts, notes: Vec::new() })
}
