//! Removes a key from a table and from all that snowplan keeps beside it, and remembers a digest that keeps it out.

use std::collections::BTreeSet;

use snowplan_model::plan::{Count, Hazard, Note, WarningCode};
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::commands::EraseKey;

use super::key::{self, GivenKey};
use super::{Planned, Subject};
use crate::ask::questions::{Asked, Questions, no_rows, probe, query};
use crate::base::words;
use crate::decide::live_table::LiveTable;
use crate::decide::row_shape::RowShape;
use crate::decide::rule::erased::digest;
use crate::side_tables::{self, runs as record};
use crate::sql::Write;
use crate::sql::names::Ident;
use crate::sql::pretty::filter;
use crate::steps::part::Part;
use crate::steps::signed::listing::Listed;
use crate::steps::{turn, writing};
use crate::stored::erased::Erasure;
use crate::stored::journal;
use crate::stored::runs::{LOADED, RunEntry};

pub(super) fn plan<'t>(tables: &'t [Subject<'t>], wanted: &EraseKey, questions: &mut Questions) -> Asked<Planned<'t>> {
    let (found, others) = key::among(tables, &wanted.columns)?;
    let names: Vec<String> = found.iter().map(|(own, _)| own.table.spec.table.to_string()).collect();
    if found.len() > 1 && !wanted.in_every_table {
        let message = format!("{} each have such a key, which may mean something else in each", words::some(&names));
        let flags: Vec<String> = names.iter().map(|name| format!("--only {name}")).collect();
        return Err(
            Refusal::request(message, format!("name the tables to erase it from, as in {}", flags.join(" "))).into()
        );
    }
    let left =
        |own: &Refusal| Note::warning(WarningCode::NotErased, format!("{}, so nothing is erased there", own.message));
    let mut parts = Vec::new();
    for (table, key) in &found {
        parts.push((*table, part(table, key, questions)?));
    }
    for (child, key) in key::of_children(tables, &found, &wanted.columns) {
        let key = key.ok_or_else(|| {
            let keys = words::some(child.place.links.iter().map(|(key, _)| key));
            let message = format!("{} knows its parent's rows only by {keys}", child.table.target.name);
            Refusal::request(message, "erase the rows by those")
        })?;
        parts.push((child, part(child, &key, questions)?));
    }
    Ok(Planned {
        summary: format!("Erase a key from {}", words::some(names)),
        parts,
        notes: others.iter().map(left).collect(),
    })
}

fn part(table: &Subject, key: &GivenKey, questions: &mut Questions) -> Asked<Part> {
    let LiveTable { spec, target, scratch, .. } = &table.table;
    refuse_strays(table, key, questions)?;
    let mut part = table.part();
    key.stage(table, &mut part);
    // Each table that may hold the key, with what its rows count as, and how they are read before anything is altered.
    let whole = |name: &str| format!("SELECT *\nFROM {name}");
    let mut holders = vec![("deleted", target.name.sql(), whole(&target.name.sql()))];
    let names: Vec<String> = key.shape.columns.iter().map(|own| own.name.as_str().into()).collect();
    if let Some(memory) = table.memory()
        && table.memory_has(&names, questions)? == names
    {
        holders.push(("forgotten", memory.sql(), whole(&memory.sql())));
    }
    if let Some(journal) = table.prepared_journal(&mut part)? {
        holders.push(("unjournaled", journal.rows.name.sql(), journal.rows.select()));
        if key.shape.is_within(&journal.memory.held().into_iter().map(|(name, _)| name).collect::<Vec<_>>()) {
            holders.push(("unjournaled", journal.undo.name.sql(), journal.undo.select()));
        }
    }
    let count = |(action, _, rows): &(&str, String, String)| {
        format!("SELECT '{action}' AS \"action\", NULL AS \"changed\", COUNT(*) AS total\n{}", key.among(rows))
    };
    let listed = Listed::changes(target, *scratch, RowShape::keyless(spec, Vec::new()));
    part.push(
        listed.counts("Count the key's rows", holders.iter().map(count).collect::<Vec<_>>().join("\nUNION ALL\n")),
    );

    for (at, (_, name, _)) in holders.iter().enumerate() {
        let step = writing(
            target,
            &format!("Remove the key from {name}"),
            format!("DELETE FROM {name}{}", filter(&key.conditions())),
        );
        part.push(match at {
            0 => step
                .hazard(Hazard::ErasesKey)
                .hazard(Hazard::DeletesRows)
                .adds(spec.sql.count_column(Write::Delete), Count::Deleted),
            _ => step,
        });
    }
    // No later load gives a child the key, unless its parent has it.
    if spec.parent.is_none() {
        remember(&table.table, key, &mut part);
    }
    turn::before_publishing(target, target.turn.is_some_and(|turn| turn.is_plain), &mut part);
    if spec.records_runs && spec.parent.is_none() {
        let mut entry = RunEntry::new(spec, &target.name, LOADED, None);
        entry.set_text("mode", Some("erase"));
        // One may be the key.
        entry.set_text("variables", Some("{}"));
        record::add(target, entry, &mut part);
    }
    Ok(part)
}

/// A journal stays under the name that its table had, so one whose table is gone may be this table's.
fn refuse_strays(table: &Subject, key: &GivenKey, questions: &mut Questions) -> Asked<()> {
    let LiveTable { spec, target, .. } = &table.table;
    let (live, sql) = (&target.name, spec.sql);
    let named = |name: Option<&Ident>, current: &str| name.map_or(current.into(), |own| sql.literal(own.as_str()));
    let listing = format!(
        "SELECT table_name\nFROM {}\nWHERE UPPER(table_catalog) = UPPER({}) AND UPPER(table_schema) = UPPER({})",
        if spec.abilities().is_embedded {
            "INFORMATION_SCHEMA.TABLES".into()
        } else {
            live.information_schema("TABLES")
        },
        named(live.database(), "CURRENT_DATABASE()"),
        named(live.schema(), "CURRENT_SCHEMA()"),
    );
    let reply =
        questions.ask(query(format!("tables-{}", table.number), "look for journals of former names", listing))?;
    let names: BTreeSet<&str> = reply.rows().map(|row| row.text("table_name")).collect();
    let journals = |name: &str| journal::tables(spec, &live.named_sibling(name));
    let owned: BTreeSet<String> = names.iter().map(|name| journals(name)[0].name.as_str().to_lowercase()).collect();
    for name in names.iter().filter(|name| !owned.contains(&name.to_lowercase())) {
        let Some(former) = name.strip_prefix(journals("")[0].name.as_str()) else { continue };
        let read = no_rows(&live.named_sibling(name));
        let columns = questions.ask(probe(
            sql,
            &format!("stray-{}-{name}", table.number),
            "read that journal's columns",
            read,
        ))?;
        if key.shape.columns.iter().all(|own| columns.has_column(own.name.as_str())) {
            let message = format!("{name} is the journal of a table that was renamed or dropped, and may hold the key");
            return Err(Refusal::data(message, journal::giving_up(spec, &live.named_sibling(former))).into());
        }
    }
    Ok(())
}

fn remember(LiveTable { spec, facts, target, shape, .. }: &LiveTable, key: &GivenKey, part: &mut Part) {
    let columns: Vec<String> = key.shape.columns.iter().map(|own| own.name.as_str().into()).collect();
    let known = facts.erased.iter().find(|own| own.columns == columns).cloned();
    let erasure = known.unwrap_or(Erasure { columns, salt: spec.run_id.clone(), is_inherited: false });
    let digest = digest(spec, &erasure, &target.columns.iter().collect::<Vec<_>>(), &shape.keys)
        .map_or("NULL".into(), |own| own.plain());
    side_tables::erased::remember(target, &erasure, digest, &key.table, part);
}
