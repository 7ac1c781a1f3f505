//! The commands that look into a table, or take something out of it. Each is planned as a load is.

mod erase;
mod family;
mod key;
mod rehearsal;
mod runs;
mod undo;
mod why;

use serde::{Deserialize, Serialize};
use snowplan_model::plan::{self, Note, Plan, Step};
use snowplan_model::protocol::commands::TableCommand;
use snowplan_model::protocol::questions::{Pause, Resume};
use snowplan_model::protocol::{Context, Refusal, SurveyMode};

use self::family::FamilyPlace;
use self::runs::JournaledRun;
use crate::ask::questions::{Asked, Questions, converse, no_rows, probe};
use crate::decide::guards;
use crate::decide::live_table::{self, LiveTable};
use crate::plan::group::{self, blame};
use crate::side_tables::journal::tables::Journal;
use crate::sources::check_reachable;
use crate::spec::Spec;
use crate::steps::alter::copies;
use crate::steps::check::policies;
use crate::steps::part::Part;
use crate::stored::change_state as memory;
use crate::stored::facts::Facts;
use crate::survey::table::{catalog, change_state, erased};
use crate::survey::{advance, rule};

pub fn command(
    context: &Context,
    requests: &[String],
    command: &TableCommand,
    resume: Option<Resume>,
) -> Result<Plan, Pause> {
    match command {
        TableCommand::DiffLoad => of_files(context, requests, None, resume),
        TableCommand::Verify(allows_extra) => of_files(context, requests, Some(*allows_extra), resume),
        TableCommand::DiffRun(run) => {
            of_tables(context, requests, "diff", resume, |tables, _| runs::diff(tables, run.as_deref()))
        }
        TableCommand::Undo(wanted) => {
            of_tables(context, requests, "undo", resume, |tables, questions| undo::plan(tables, wanted, questions))
        }
        TableCommand::Why(columns) => {
            of_tables(context, requests, "why", resume, |tables, _| why::plan(tables, columns))
        }
        TableCommand::Erase(key) => {
            of_tables(context, requests, "erase", resume, |tables, questions| erase::plan(tables, key, questions))
        }
    }
}

/// `verifies` says whether extra rows pass. None is for a diff.
fn of_files(
    context: &Context,
    requests: &[String],
    verifies: Option<bool>,
    resume: Option<Resume>,
) -> Result<Plan, Pause> {
    let [request] = requests else {
        return Err(Refusal::request("this command takes one request", "call it for each").into());
    };
    let parse = || {
        let spec = Spec { journal_days: 0, ..Spec::parse(&Context { dry_run: true, ..context.clone() }, request)? };
        Ok::<_, Refusal>(if verifies.is_some() { spec.starting_over() } else { spec })
    };
    let mut spec = parse()?;
    check_reachable(&spec)?;
    let facts = group::read_facts(&mut spec, &advance(parse()?, SurveyMode::Thorough, resume)?)?;
    Ok(rehearsal::plan(&spec, &facts, verifies)?)
}

/// What the survey has found of one table.
#[derive(Serialize, Deserialize)]
struct SurveyedTable {
    facts: Facts,
    /// Oldest first.
    runs: Vec<JournaledRun>,
    has_ledger: bool,
}

/// One of the requests' tables.
struct Subject<'a> {
    /// Tells it from the others.
    number: usize,
    place: &'a FamilyPlace,
    table: LiveTable<'a>,
    found: &'a SurveyedTable,
}

impl Subject<'_> {
    fn journal(&self) -> Option<Journal<'_>> {
        let LiveTable { target, facts, shape, .. } = &self.table;
        facts.journal.whole().map(|_| Journal::new(target, facts, shape.clone(), None))
    }

    /// Its column for one of the request's own table. A child has only the keys.
    fn column_for<'n>(&'n self, name: &'n str) -> Option<&'n str> {
        let (spec, links) = (self.table.spec, &self.place.links);
        let link = || links.iter().find(|(key, _)| spec.fold(key) == spec.fold(name)).map(|(_, own)| own.as_str());
        if self.place.root.is_none() { Some(name) } else { link() }
    }

    /// Starts with the proof that the role sees the rows as they are.
    fn part(&self) -> Part {
        let mut part = Part::default();
        if self.table.spec.abilities().has_tags {
            policies::check_live(None, &self.table.target, self.table.scratch, &mut part);
        }
        part
    }

    /// The journal, which a command that writes to it first gives the table's types and tags.
    fn prepared_journal(&self, part: &mut Part) -> Result<Option<Journal<'_>>, Refusal> {
        let Some(journal) = self.journal() else { return Ok(None) };
        guards::journal::check(&self.table.target, self.table.facts)?;
        journal.prove(part);
        journal.prepare(part);
        Ok(Some(journal))
    }

    /// The table that has its memory, if any has.
    fn memory(&self) -> Option<crate::sql::names::ObjectName> {
        let LiveTable { spec, facts, target, .. } = &self.table;
        let former = facts.remembered.former_name.as_ref().map(|name| target.name.named_sibling(name));
        (former.is_some() || facts.remembered.has_table)
            .then(|| memory::table(spec, former.as_ref().unwrap_or(&target.name)))
    }

    /// The names of the memory's columns that are among `wanted`.
    fn memory_has(&self, wanted: &[String], questions: &mut Questions) -> Asked<Vec<String>> {
        let Some(table) = self.memory() else { return Ok(Vec::new()) };
        let sql = no_rows(&table);
        let reply = questions.ask(probe(
            self.table.spec.sql,
            &format!("memory-{}", self.number),
            "read the memory's columns",
            sql,
        ))?;
        Ok(wanted.iter().filter(|name| reply.has_column(name)).cloned().collect())
    }
}

/// What a command does: a sentence, and a part for each table that it concerns.
struct Planned<'t> {
    summary: String,
    parts: Vec<(&'t Subject<'t>, Part)>,
    notes: Vec<Note>,
}

fn of_tables(
    context: &Context,
    requests: &[String],
    name: &str,
    resume: Option<Resume>,
    plan: impl for<'t> FnOnce(&'t [Subject<'t>], &mut Questions) -> Asked<Planned<'t>>,
) -> Result<Plan, Pause> {
    let (places, mut specs): (Vec<_>, Vec<_>) = family::tables(context, requests)?.into_iter().unzip();
    converse(resume, |found: &mut Vec<SurveyedTable>, questions| {
        for (number, (place, spec)) in places.iter().zip(&mut specs).enumerate() {
            if number == found.len() {
                found.push(look_at(spec, questions).map_err(|stop| stop.blaming(place.request))?);
                questions.forget();
            }
            spec.meet_columns(&found[number].facts.table.column_names());
        }
        let mut subjects = Vec::new();
        for (number, ((place, spec), found)) in places.iter().zip(&specs).zip(&*found).enumerate() {
            let has_root = place.root.is_none_or(|root| subjects.iter().any(|own: &Subject| own.number == root));
            if found.facts.table.columns.is_some() && has_root {
                let table = LiveTable::decide(spec, &found.facts).map_err(blame(place.request))?;
                subjects.push(Subject { number, place, table, found });
            }
        }
        let Some(first) = subjects.first() else {
            let tables = crate::base::words::some(
                specs.iter().filter(|spec| spec.parent.is_none()).map(|spec| spec.table.to_string()),
            );
            let message = format!("there is no table {tables}, or this role may not see it");
            return Err(Refusal::data(message, "name the database or the connection that it was loaded into").into());
        };
        let Planned { summary, mut parts, notes } = plan(&subjects, questions)?;
        for (subject, part) in &mut parts {
            let writes = part.steps.iter().any(|(step, _)| step.phase == plan::Phase::Publish);
            if let Some(settling) = copies::settle(&subject.table.target).filter(|_| writes) {
                *part = settling;
            } else if context.dry_run {
                part.only_reading();
            }
        }
        let table = parts.iter().map(|(own, _)| own.table.target.name.to_string()).collect::<Vec<_>>().join(", ");
        let parts = family::join(parts).into_iter();
        let parts =
            parts.map(|(own, part)| ((requests.len() > 1).then_some(own.place.request), &own.table.target, part));
        let plan = finished(first.table.spec, name, summary, group::join(parts.collect()), notes);
        Ok(Plan { run_id: context.run_id.clone(), table, ..plan })
    })
}

fn look_at(spec: &mut Spec, questions: &mut Questions) -> Asked<SurveyedTable> {
    let mut facts = Facts::new(spec.sql.dialect());
    let catalogued = catalog::survey(spec, questions, &mut facts)?;
    spec.meet_columns(&facts.table.column_names());
    let mut runs = Vec::new();
    if facts.table.columns.is_some() {
        erased::survey(spec, questions, &mut facts, &catalogued)?;
        change_state::survey(spec, questions, &mut facts, &catalogued)?;
        if let Some(plugin) = &spec.plugin {
            let decided = rule::ask(spec, plugin, &live_table::columns(spec, &facts), questions)?;
            facts.rule = Some(decided);
        }
        runs = runs::survey(spec, questions, &facts)?;
    }
    Ok(SurveyedTable { facts, runs, has_ledger: catalogued.has_ledger && spec.parent.is_none() })
}

fn finished(spec: &Spec, name: &str, summary: String, steps: Vec<Step>, notes: Vec<Note>) -> Plan {
    Plan {
        format_version: plan::FORMAT_VERSION,
        session_bound: true,
        dialect: spec.sql.dialect(),
        run_id: spec.run_id.clone(),
        table: spec.table.to_string(),
        mode: name.into(),
        summary,
        outline: None,
        changes: Vec::new(),
        notes,
        steps,
    }
}
