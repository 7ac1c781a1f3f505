//! What is done with the record of runs apart from a plan: listing it, adding a failure, and looking a run up.

use serde_json::{Map, Value};
use snowplan_model::plan::Statement;
use snowplan_model::protocol::questions::{Pause, Question, Resume, Tolerated};
use snowplan_model::protocol::runs::{FailedRun, Run};
use snowplan_model::protocol::{Context, Refusal};

use crate::ask::questions::{Asked, Questions, ReplyRow, converse, no_rows, probe, query, tolerating};
use crate::sources;
use crate::spec::Spec;
use crate::sql::names::{Ident, ObjectName};
use crate::sql::pretty::{aliased, clause};
use crate::steps::alter::evolve::CURRENT_SCHEMA;
use crate::stored::facts::Facts;
use crate::stored::ledger;
use crate::stored::runs::{self, ADVICE, CAUSE, COLUMNS, ELAPSED_MS, FAILED, FORMAT_VERSION, LOADED, RunEntry, Stored};
use crate::survey::table::catalog::locate;

pub fn list_runs(
    context: &Context,
    table: Option<&str>,
    limit: Option<u64>,
    resume: Option<Resume>,
) -> Result<Vec<Run>, Pause> {
    let spec = Spec::of_table(context, table)?;
    converse(resume, |(), questions| list(&spec, questions, table.is_some(), limit))
}

pub fn record_failure(
    context: &Context,
    request: &str,
    failure: &FailedRun,
    resume: Option<Resume>,
) -> Result<(), Pause> {
    let spec = Spec::parse(context, request)?;
    converse(resume, |(), questions| insert_failure(&spec, questions, failure))
}

pub fn was_published(context: &Context, request: &str, resume: Option<Resume>) -> Result<Option<bool>, Pause> {
    let spec = Spec::parse(context, request)?;
    converse(resume, |(), questions| settle(&spec, questions))
}

fn list(spec: &Spec, questions: &mut Questions, of_table: bool, limit: Option<u64>) -> Asked<Vec<Run>> {
    let most = limit.map_or(String::new(), |limit| format!("\nLIMIT {}", limit.min(u32::MAX.into())));
    let (tables, filter) = match of_table {
        true => (
            vec![runs::table(spec, &locate(spec, questions)?.name(spec))],
            format!("\nWHERE table_name = {}", ledger::owner(spec)),
        ),
        false => (every_record(spec, questions)?, String::new()),
    };
    let advising = |table: &ObjectName, sql: String| {
        Statement::from(sql).advising(format!("the role must be able to read {table}, and it must be snowplan's own"))
    };
    // A record has the columns of a cause only once a load has failed.
    let describe = |(at, table): (usize, &ObjectName)| {
        probe(spec.sql, &format!("columns-{at}"), "read the record's columns", advising(table, no_rows(table)))
    };
    let mut asked = Vec::new();
    for (at, held) in questions
        .ask_all(tables.iter().enumerate().map(describe).collect())?
        .iter()
        .enumerate()
        .filter(|(_, held)| !held.failed())
    {
        let item = |(name, stored)| {
            if let Stored::Instant = stored { aliased(&spec.sql.utc_text(name), name) } else { String::from(name) }
        };
        let items: Vec<String> = COLUMNS
            .map(item)
            .into_iter()
            .chain(CAUSE.into_iter().filter(|name| held.has_column(name)).map(String::from))
            .collect();
        let sql = format!(
            "{}\nFROM {}{filter}\nORDER BY recorded_at DESC, table_name{most}",
            clause("SELECT", &items),
            tables[at].sql()
        );
        asked.push(query(format!("runs-{at}"), "read the record of runs", advising(&tables[at], sql)));
    }
    let mut found = Vec::new();
    for reply in questions.ask_all(asked)? {
        for row in reply.rows() {
            found.push(run(row)?);
        }
    }
    found.sort_by(|one, other| other.recorded_at.cmp(&one.recorded_at));
    found.truncate(limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX));
    Ok(found)
}

/// Each schema has its own.
fn every_record(spec: &Spec, questions: &mut Questions) -> Asked<Vec<ObjectName>> {
    let sql = format!(
        "SELECT table_catalog, table_schema, table_name\nFROM INFORMATION_SCHEMA.TABLES\n\
         WHERE table_catalog = CURRENT_DATABASE() AND table_name = {}\nORDER BY table_schema",
        spec.sql.literal(&spec.sql.spell(runs::NAME)),
    );
    let statement = Statement::from(sql).advising("give the connection a database, or name a table in full");
    let reply = questions.ask(query("records", "look for records of runs", statement))?;
    let name = |row: ReplyRow| {
        let [database, schema, name] = [0, 1, 2].map(|at| Ident::new(row.at(at).unwrap_or_default()).ok());
        Some(ObjectName::new(database, schema, name?))
    };
    Ok(reply.rows().filter_map(name).collect())
}

fn run(row: ReplyRow) -> Result<Run, Refusal> {
    if row.number("format_version") != FORMAT_VERSION {
        let message = format!("{} was written in a format that this snowplan does not know", runs::NAME);
        return Err(Refusal::data(message, "upgrade snowplan"));
    }
    let mut run = Map::new();
    for (name, stored) in COLUMNS.into_iter().chain(CAUSE.map(|name| (name, Stored::Text))) {
        let value = row.get(name).and_then(|text| match stored {
            Stored::Text => Some(text.into()),
            Stored::Number => text.parse::<u64>().ok().map(Value::from),
            Stored::Instant => Some(format!("{}Z", text.replace(' ', "T")).into()),
            Stored::Json => serde_json::from_str(text).ok(),
        });
        run.insert(if name == "full_name" { "table" } else { name }.into(), value.unwrap_or_default());
    }
    serde_json::from_value(run.into()).map_err(|error| {
        Refusal::data(
            format!("a row of {} is not as snowplan wrote it: {error}", runs::NAME),
            "correct or delete that row",
        )
    })
}

fn insert_failure(spec: &Spec, questions: &mut Questions, failure: &FailedRun) -> Asked<()> {
    let located = locate(spec, questions)?;
    let live = located.name(spec);
    if let Some(schema) = live.schema_sql().filter(|_| located.schema_missing && spec.create_table) {
        create_schema(spec, questions, &schema)?;
    }
    let place = sources::of(spec, &Facts::new(spec.sql.dialect()))?.files.place();
    let mut entry = RunEntry::new(spec, &live, FAILED, place.as_ref().map(|place| place.name.as_str()));
    if let Some(facts) = &failure.facts {
        entry.set_files(&Facts::parse(facts)?);
    }
    entry.set(ELAPSED_MS, failure.elapsed_ms.to_string());
    entry.set_text("error_kind", Some(&failure.kind));
    entry.set_text("error_code", failure.code.as_deref());
    entry.set_text("query_id", failure.query_id.as_deref());
    let table = runs::table(spec, &live).sql();
    let create = unless_raced(spec, query("create", "create the record of runs", runs::creation(spec, &live)));
    let held = questions
        .ask_all(vec![create, query("columns", "read the record's columns", no_rows(&runs::table(spec, &live)))])?;
    for (name, value) in CAUSE.into_iter().zip([failure.table.as_deref(), Some(&failure.reason)]) {
        // Only its owner may add one, and the failure is recorded without it too.
        let add =
            query(name, "give the record of runs a column", format!("ALTER TABLE {table} ADD COLUMN {name} VARCHAR"));
        if held.iter().any(|reply| reply.has_column(name))
            || !questions.ask(Question { tolerates: vec![Tolerated::Any], ..add })?.failed()
        {
            entry.set_text(name, value);
        }
    }
    questions.ask(query("insert", "record the failure", Statement::from(entry.insertion()).advising(ADVICE)))?;
    Ok(())
}

/// So that a first night's failure is recorded too.
fn create_schema(spec: &Spec, questions: &mut Questions, schema: &str) -> Asked<()> {
    let mut undo = None;
    if spec.abilities().enters_new_schemas {
        let current = questions.ask(query("current", "note the current schema", format!("SELECT {CURRENT_SCHEMA}")))?;
        let name = current.rows().next().and_then(|row| row.at(0));
        undo = name.map(|name| format!("USE SCHEMA {name}"));
    }
    let create = query("new-schema", "create the schema", format!("CREATE SCHEMA IF NOT EXISTS {schema}"));
    questions.ask(Question { undo, ..unless_raced(spec, create) })?;
    Ok(())
}

/// Another load may be creating the same thing.
fn unless_raced(spec: &Spec, question: Question) -> Question {
    tolerating(spec.abilities().conflict_codes, question)
}

/// A server may still be at work on the commit of a session that has ended, so there only presence is proof.
fn settle(spec: &Spec, questions: &mut Questions) -> Asked<Option<bool>> {
    let table = runs::table(spec, &locate(spec, questions)?.name(spec)).sql();
    let run_id = spec.sql.literal(&spec.run_id);
    let sql = format!("SELECT run_id\nFROM {table}\nWHERE run_id = {run_id} AND outcome = '{LOADED}'");
    let is_listed = questions.ask(query("run", "look the run up", sql))?.rows().next().is_some();
    Ok((is_listed || spec.abilities().is_embedded).then_some(is_listed))
}
