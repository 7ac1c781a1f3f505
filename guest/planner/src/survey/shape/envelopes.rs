//! Refuses a JSON file that is one object with its rows inside, and would load as one row.

use serde_json::Value;
use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions, query};
use crate::base::advice;
use crate::decide::fields::presets::is_known;
use crate::sources::{BatchSource, Feed};
use crate::spec::Spec;
use crate::spec::select::{Segment, spelled};
use crate::sql;
use crate::sql::pretty::{aliased, clause, subquery};
use crate::stored::facts::Facts;
use crate::values::notation::NotationGroup;

/// So many of an object's members are looked into.
const MOST_MEMBERS: usize = 50;

pub(crate) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &Facts) -> Asked<()> {
    if !spec.source.records.is_empty()
        || spec.source.is_inline()
        || spec.parent.is_some()
        || spec.reads_derived_columns()
    {
        return Ok(());
    }
    for (number, file_set) in source.reader.file_sets(facts).iter().enumerate() {
        let layout = file_set.layout;
        let is_nested = |at: &usize| layout.arrays.contains(&layout.fields[*at].name);
        let nested: Vec<usize> = (0..layout.fields.len()).filter(is_nested).take(MOST_MEMBERS).collect();
        let is_key = |at: usize| spec.lists(&spec.keys, &spec.key_of_field(&layout.fields[at].name));
        // An object that has a key of its own is a row.
        if nested.is_empty() || (0..layout.fields.len()).any(|at| is_key(at) && !is_nested(&at)) {
            continue;
        }
        let is_expected = |at: usize| {
            is_known(spec, facts, &layout.fields[at].name)
                && !is_key(at)
                && holds_json(spec, facts, &layout.fields[at].name)
        };
        if nested.iter().all(|at| is_expected(*at)) {
            continue;
        }
        let scan = source.reader.scan(questions, file_set);
        let values = source.reader.values(layout, &nested.iter().map(|at| Feed::Field(*at)).collect::<Vec<_>>());
        let (mut inner, mut outer) = (vec![aliased(&scan.file, "path")], vec!["path".to_owned()]);
        for (at, value) in nested.iter().zip(values) {
            inner.push(aliased(&value.raw.text(spec.sql, &value.sql), &format!("text_{at}")));
            outer.push(format!("MAX(text_{at}) AS member_{at}"));
        }
        let records = subquery(&scan.select(&inner, None));
        let sql = format!(
            "{}\nFROM {records}\nGROUP BY path\nHAVING COUNT(*) = 1\nORDER BY 1\nLIMIT 1",
            clause("SELECT", &outer)
        );
        let reply = questions.ask(query(
            format!("lone-{number}"),
            "look into a file of one record",
            scan.statement(spec, sql),
        ))?;
        let Some(row) = reply.rows().next() else { continue };
        let member = |at: &usize| {
            (
                layout.fields[*at].name.as_str(),
                serde_json::from_str(row.text(&format!("member_{at}"))).unwrap_or_default(),
            )
        };
        let members: Vec<(&str, Value)> = nested.iter().filter(|at| !is_expected(**at)).map(member).collect();
        judge(row.text("path"), &members, members.len() == layout.fields.len().min(MOST_MEMBERS))?;
    }
    Ok(())
}

/// False for a live column of single values, which an object cannot be meant for.
fn holds_json(spec: &Spec, facts: &Facts, name: &str) -> bool {
    let (key, catalog) = (spec.key_of_field(name), sql::of(facts.dialect));
    let live = facts.table.live_columns().iter().find(|live| spec.fold(&live.name) == key);
    live.is_none_or(|live| NotationGroup::of(&catalog.parse_type(&live.data_type)).is_none())
}

fn judge(path: &str, members: &[(&str, Value)], are_all: bool) -> Result<(), Refusal> {
    let as_json = |names: Vec<&str>| {
        let settings: Vec<String> =
            names.iter().map(|name| advice::set(&["columns", name], "type", "variant")).collect();
        format!("to load the object as one row {}", settings.join(", and "))
    };
    let (mut arrays, mut holders) = (Vec::new(), Vec::new());
    for (name, value) in members {
        let before = arrays.len();
        find_arrays(value, &mut vec![Segment::Key((*name).into())], &mut arrays);
        holders.extend((arrays.len() > before).then_some(*name));
    }
    if !arrays.is_empty() {
        let choices: Vec<String> = arrays.iter().take(5).map(|own| advice::set(&["source"], "records", own)).collect();
        let suggestion = match &arrays[..] {
            [only] => advice::settled("records", only, "the rows are this array; the rest of the object is left out"),
            several => advice::choice("records", several, "each file is one row, unless its rows are in an array"),
        };
        let message = format!("{path} is one JSON object, which may be one row or hold the rows in an array");
        return Err(Refusal::data(
            message,
            format!("to load the array {}; {}", choices.join("; or "), as_json(holders)),
        )
        .suggesting(suggestion));
    }
    let is_column = |value: &Value| match value {
        Value::Object(cells) => !cells.is_empty() && cells.keys().all(|key| key.parse::<i64>().is_ok()),
        _ => value.is_array() && members.len() > 1,
    };
    if !are_all || !members.iter().all(|(_, value)| is_column(value)) {
        return Ok(());
    }
    Err(Refusal::data(
        format!("{path} is one JSON object with a member for each column, as pandas writes by default"),
        format!(
            "write it with to_json(orient=\"records\"); {}",
            as_json(members.iter().map(|(name, _)| *name).collect())
        ),
    ))
}

/// The paths of the arrays of objects that only objects lead to.
fn find_arrays(value: &Value, path: &mut Vec<Segment>, found: &mut Vec<String>) {
    match value {
        Value::Array(items) if items.first().is_some_and(Value::is_object) => found.push(spelled(path)),
        Value::Object(members) => {
            for (key, member) in members {
                path.push(Segment::Key(key.clone()));
                find_arrays(member, path, found);
                path.pop();
            }
        }
        _ => {}
    }
}
