//! Makes one plan of the loads that publish together: all are staged and checked, then DDL is done, then one
//! transaction publishes all. A lone load is a group of one.

use std::collections::BTreeSet;

use snowplan_model::plan::{self, Change, Effect, Note, Phase, Plan, Step, WarningCode};
use snowplan_model::protocol::{Context, Refusal};

use super::{assemble, outline};
use crate::ask::scratch::Scratch;
use crate::base::words;
use crate::decide::Load;
use crate::decide::children::protection;
use crate::decide::target::Target;
use crate::spec::Spec;
use crate::sql::names::{Ident, ObjectName};
use crate::steps::part::{Part, Sharing};
use crate::stored::facts::Facts;
use crate::stored::secrets;

/// Says which of the loads is refused.
pub(crate) fn blame(at: usize) -> impl Fn(Refusal) -> Refusal {
    move |refusal| Refusal { load: Some(at), ..refusal }
}

/// Validates each request, and that they can share a transaction.
pub(crate) fn specs(context: &Context, requests: &[&str]) -> Result<Vec<Spec>, Refusal> {
    let mut specs = Vec::new();
    for (at, request) in requests.iter().enumerate() {
        specs.push(Spec::parse(&context.of_load(at, requests.len()), request).map_err(blame(at))?);
    }
    for (at, spec) in specs.iter().enumerate().filter(|_| specs.len() > 1) {
        check_beside(spec, &specs[..at]).map_err(blame(at))?;
    }
    Ok(specs)
}

/// Only a survey shows the columns of a feed of events and what the table remembers, so the facts complete the request.
pub(crate) fn read_facts(spec: &mut Spec, json: &str) -> Result<Facts, Refusal> {
    let facts = Facts::parse(json)?;
    meet(spec, &facts)?;
    match (&facts.events, spec.reads_events()) {
        (Some(shape), true) => spec.complete(shape)?,
        (None, false) => {}
        _ => return Err(Refusal::request("the facts were saved with another source.changes", "save them again")),
    }
    crate::decide::changes::complete(spec, &facts)?;
    protection::share_live_tags(spec, &facts);
    Ok(facts)
}

fn meet(spec: &mut Spec, facts: &Facts) -> Result<(), Refusal> {
    spec.meet_columns(&facts.table.column_names());
    if spec.children.len() != facts.children.len() {
        return Err(Refusal::request("the facts were saved with other [[children]]", "save them again"));
    }
    spec.children.iter_mut().zip(&facts.children).try_for_each(|(child, facts)| meet(&mut child.spec, facts))
}

fn check_beside(spec: &Spec, earlier: &[Spec]) -> Result<(), Refusal> {
    if spec.recreate && spec.abilities().ddl_commits {
        let message = "recreate would commit by itself, and so cannot be published together with other loads";
        let advice = "run this load once in a file of its own, then remove recreate";
        return Err(Refusal::request(message, advice).at(&["recreate"]));
    }
    for other in earlier {
        // Each is planned against the table as it was, so the second would not see the first's keys or columns.
        for (own, theirs) in
            spec.family().into_iter().flat_map(|own| other.family().into_iter().map(move |theirs| (own, theirs)))
        {
            if may_be_one(&own.table, &theirs.table) {
                return Err(loaded_twice(&theirs.table, &own.table));
            }
        }
        for (key, own, theirs) in [("role", &spec.role, &other.role), ("warehouse", &spec.warehouse, &other.warehouse)]
        {
            if own != theirs && spec.abilities().has_roles {
                let message = format!("{} and {} share a session, and differ in their {key}", other.table, spec.table);
                return Err(Refusal::request(message, format!("set {key} once, under [defaults]")).at(&[key]));
            }
        }
    }
    Ok(())
}

fn loaded_twice(one: &ObjectName, other: &ObjectName) -> Refusal {
    let message = format!("{one} and {other} may be one table, which can publish only once");
    let advice = "if they differ, write both names in full; otherwise give one load all the files, or remove together";
    Refusal::request(message, advice).at(&["table"])
}

/// From the table's own name outwards, so that two spellings of a name start alike.
fn folded(table: &ObjectName) -> Vec<String> {
    [Some(&table.name), table.schema(), table.database()].into_iter().flatten().map(fold).collect()
}

fn fold(name: &Ident) -> String {
    name.as_str().to_lowercase()
}

pub(crate) fn may_be_one(one: &ObjectName, other: &ObjectName) -> bool {
    let (one_parts, other_parts) = (folded(one), folded(other));
    // On an embedded engine, the first of two parts may be the database.
    let skips_schema =
        |short: &[String], long: &[String]| matches!((short, long), ([a, b], [c, _, d]) if a == c && b == d);
    one_parts.iter().zip(&other_parts).all(|(a, b)| a == b)
        || skips_schema(&one_parts, &other_parts)
        || skips_schema(&other_parts, &one_parts)
}

/// `facts` has one item for each spec.
pub(crate) fn plan(mut specs: Vec<Spec>, facts: &[Facts], run_id: &str) -> Result<Plan, Refusal> {
    let is_several = specs.len() > 1;
    let leans_on_session = specs.iter().zip(facts).any(|(spec, facts)| {
        spec.table.database().is_none() || Scratch::new(spec, facts).staging().database().is_none()
    });
    let has_table = |(_, facts): &(&Spec, &Facts)| is_several && (facts.table.columns.is_some() || !facts.is_empty());
    let together: Vec<String> =
        specs.iter().zip(facts).filter(has_table).map(|(spec, _)| spec.table.to_string()).collect();
    for spec in &mut specs {
        spec.publish_with(&together);
        spec.keeps_current_schema = is_several && leans_on_session;
    }
    let mut loads: Vec<Load> = Vec::new();
    for (at, (spec, facts)) in specs.iter().zip(facts).enumerate() {
        let load = Load::decide(spec, facts).map_err(|refusal| blame(at)(secrets::in_refusal(spec, facts, refusal)))?;
        // An embedded engine leaves out a database that it does not have, which only the survey could tell.
        if let Some(other) = loads.iter().find(|other| may_be_one(&load.target.name, &other.target.name)) {
            return Err(blame(at)(loaded_twice(&other.target.spec.table, &spec.table)));
        }
        loads.push(load);
    }
    let first = loads.first().ok_or_else(|| Refusal::request("there is no load", "add a [[loads]]"))?;

    let (mut parts, mut changes, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for (at, load) in loads.iter().enumerate() {
        let named = |text: &str| if is_several { format!("{}: {text}", load.target.name) } else { text.into() };
        let mut part = assemble::part(load);
        changes.extend(part.changes.drain(..).map(|change| Change { subject: named(&change.subject), ..change }));
        let shown = |note: &Note| named(&secrets::in_text(load.batch.spec, load.batch.facts, &note.text));
        notes.extend(load.notes.iter().map(|note| Note { text: shown(note), ..*note }));
        if let Some((step, _)) =
            part.steps.iter().find(|(step, _)| step.statement.sql.len() > load.batch.spec.abilities().advised_bytes)
        {
            let advice = "if it fails, load fewer files at a time, or fewer columns with target_columns";
            notes.push(Note::warning(
                WarningCode::LongStatement,
                format!(
                    "the step \"{}\" is longer than the 1 MB that the engine advises; {advice}",
                    named(&step.purpose)
                ),
            ));
        }
        parts.push((is_several.then_some(at), &load.target, part));
    }
    let mut steps = join(parts);
    for commit in steps.iter_mut().filter(|step| step.effect == Effect::Commits) {
        commit.statement.confidential = specs.iter().zip(facts).any(|(spec, facts)| facts.table.hides_values(spec));
    }

    let table = loads.iter().map(|load| load.target.name.to_string()).collect::<Vec<_>>().join(", ");
    let (mode, summary, outline) = match is_several {
        true => ("together", format!("Publish {} together, into {table}", words::count(loads.len(), "load")), None),
        false => (first.target.spec.mode.kind.name(), outline::summary(first), Some(outline::of(first))),
    };
    Ok(Plan {
        format_version: plan::FORMAT_VERSION,
        session_bound: true,
        dialect: first.target.spec.sql.dialect(),
        run_id: run_id.into(),
        table,
        mode: mode.into(),
        summary,
        outline,
        changes,
        notes,
        steps,
    })
}

/// The steps of all parts, in the order that they run. Among several, each part has the index of its request.
pub(crate) fn join(parts: Vec<(Option<usize>, &Target, Part)>) -> Vec<Step> {
    let Some(first) = parts.first().map(|(_, target, _)| *target) else { return Vec::new() };
    let mut steps = Vec::new();
    for (load, target, part) in parts {
        for (step, sharing) in part.steps {
            let purpose =
                if load.is_some() { format!("{}: {}", target.name, step.purpose) } else { step.purpose.clone() };
            steps.push((order(target, &step, sharing), Step { purpose, load, ..step }, sharing));
        }
    }
    steps.sort_by(|(one, ..), (other, ..)| one.cmp(other));
    let mut sent = BTreeSet::new();
    steps.retain(|(_, step, sharing)| {
        let is_common = step.phase == Phase::CleanUp || (step.phase == Phase::Evolve && *sharing == Sharing::Shared);
        !is_common || sent.insert(step.statement.sql.clone())
    });
    assemble::in_order(first, steps.into_iter().map(|(_, step, sharing)| (step, sharing)).collect())
}

/// Where a step sorts. If a write waits for a table's lock, every transaction takes the live tables by name, and only
/// then those that a schema shares. No two can then wait for each other. Elsewhere the file's
/// order stands, which a foreign key may need.
fn order(target: &Target, step: &Step, sharing: Sharing) -> Option<(bool, Vec<String>)> {
    if step.phase != Phase::Publish {
        return None;
    }
    let is_shared = sharing == Sharing::Shared;
    let name = if target.spec.abilities().writes_lock_tables { folded(&target.name) } else { Vec::new() };
    Some((is_shared, name.into_iter().skip(usize::from(is_shared)).collect()))
}
