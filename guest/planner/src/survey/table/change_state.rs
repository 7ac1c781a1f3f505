//! Finds the table's memory, under whichever name and id it is.
//!
//! | The header has              | It is             | Unless                                                  |
//! |-----------------------------|-------------------|---------------------------------------------------------|
//! | The table's name and its id | The table's own   |                                                         |
//! | Its id, and another name    | Adopted: a rename | A table of that name was created in the same instant    |
//! | Its name, and another id    | Adopted: a copy   | The table has no rows: then that memory has lapsed      |

use snowplan_model::protocol::Refusal;

use super::catalog::{Catalogued, has_rows};
use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, probe, query};
use crate::spec::Spec;
use crate::sql::names::{Ident, ObjectName};
use crate::sql::pretty::{any, count_where, subquery};
use crate::stored::change_state::{self, FORMAT_VERSION, HEADER_ENTRY, Header, KIND, MASK, Remembered, SNAPSHOT_ENTRY};
use crate::stored::facts::Facts;
use crate::stored::ledger;

const PURPOSE: &str = "see what is remembered of earlier changes";

pub(crate) fn survey(spec: &Spec, questions: &mut Questions, facts: &mut Facts, found: &Catalogued) -> Asked<()> {
    let (has_table, live) = (facts.remembered.has_table, facts.table.name(spec));
    let ids = found.ids(&facts.table);
    let is_plain = facts.turn.as_ref().is_some_and(|turn| turn.is_plain) && !spec.has_change_state();
    if facts.table.is_temporary || (!has_table && (ids.is_empty() || is_plain || !found.has_ledger)) {
        return Ok(());
    }
    let memory = change_state::table(spec, &live);
    let mut parts: Vec<String> = has_table.then(|| contents(&memory)).into_iter().collect();
    if found.has_ledger {
        let mut tests = vec![format!("table_name = {}", ledger::owner(spec))];
        tests.extend(ids.iter().map(|id| format!("table_id = {}", spec.sql.literal(id))));
        let table = ledger::table(spec, &facts.table).sql();
        let wanted = format!("file_name = {HEADER_ENTRY} AND {}", any(&tests));
        parts.push(format!("SELECT table_name, table_id, content_id\nFROM {table}\nWHERE {wanted}"));
    }
    let sql = match &parts[..] {
        [own, headers] => {
            format!("SELECT *\nFROM {} AS own\nLEFT JOIN {} AS headers ON TRUE", subquery(own), subquery(headers))
        }
        _ => parts.concat(),
    };
    let reply = questions.ask(query("memory", PURPOSE, sql))?;
    let mut headers: Vec<ReplyRow> = reply.rows().filter(|row| row.get("content_id").is_some()).collect();
    headers.sort_by_key(|row| (row.text("table_name").is_empty(), row.text("table_name"), row.text("table_id")));
    let has_name = |row: &&ReplyRow| row.text("table_name") == ledger::owner_name(spec);
    let has_id = |row: &&ReplyRow| ids.contains(&row.text("table_id"));

    let mut remembered = Remembered { has_table, ..Remembered::default() };
    let mut header = headers.iter().filter(has_name).find(has_id).map(|row| (*row, reply.rows().next()));
    let (mut former, mut names) = (None, Vec::new());
    for row in headers.iter().filter(has_id).filter(|_| header.is_none()) {
        if let Some(name) = former_name(spec, questions, facts, *row, found)? {
            let sql = format!("DESCRIBE TABLE {}", live.sibling(name.clone()).sql());
            let is_gone = questions.ask(probe(spec.sql, &format!("gone-{}", names.len()), PURPOSE, sql))?.failed();
            names.push((is_gone, name, *row));
        }
    }
    // One that is still there is a clone of this one, or its original.
    if let Some((is_gone, name, row)) = names.into_iter().max_by_key(|(is_gone, ..)| *is_gone) {
        let table = change_state::table(spec, &live.sibling(name.clone()));
        let entries = former.insert(questions.ask(probe(spec.sql, "former", PURPOSE, contents(&table)))?);
        if !entries.failed() {
            header = Some((row, entries.rows().next()));
            (remembered.former_name, remembered.is_renamed) = (Some(name.as_str().into()), is_gone);
        }
    }
    if header.is_none() && has_table {
        let is_filled = has_rows(spec, questions, &facts.table)?;
        header = headers.iter().find(has_name).filter(|_| is_filled).map(|row| (*row, reply.rows().next()));
        if header.is_none()
            && is_filled
            && has_entries(&reply)
            && !spec.mode.resets_ledger
            && !spec.mode.tracks_by_default
        {
            let message = format!("{memory} has entries, and _snowplan_files no longer says what they mean");
            let advice = format!(
                "restore its entry with an empty file_name; to start again from the live rows, run DROP TABLE {}",
                memory.sql()
            );
            return Err(Refusal::data(message, advice).into());
        }
        remembered.has_lapsed = !is_filled && (has_entries(&reply) || headers.iter().any(|row| has_name(&row)));
    }
    // A memory that was dropped starts anew.
    if let Some((row, Some(entries))) = header.filter(|_| has_table || remembered.former_name.is_some()) {
        let header = serde_json::from_str::<Header>(row.text("content_id")).ok();
        let Some(header) = header.filter(|header| header.format_version == FORMAT_VERSION) else {
            let message = format!("{memory} was written in a format that this snowplan does not know");
            return Err(Refusal::data(message, "upgrade snowplan").into());
        };
        if !header.definition.is_empty() {
            remembered.is_adopted = !(has_name(&&row) && has_id(&&row));
            (remembered.has_keys, remembered.has_masks) = (entries.number("keyed") > 0, entries.number("masked") > 0);
            (facts.change_state, facts.remembered) = (Some(header), remembered);
            return Ok(());
        }
    }
    facts.remembered = Remembered { former_name: None, is_renamed: false, ..remembered };
    Ok(())
}

fn contents(memory: &ObjectName) -> String {
    let keyed = count_where(&format!("{KIND} <> {SNAPSHOT_ENTRY}"));
    format!("SELECT COUNT(*) AS entries, {keyed} AS keyed, COUNT({MASK}) AS masked\nFROM {}", memory.sql())
}

fn has_entries(reply: &Reply) -> bool {
    reply.rows().any(|row| row.number("entries") > 0)
}

/// The name in a header that has the table's id. None if that is another table after all.
fn former_name(
    spec: &Spec,
    questions: &mut Questions,
    facts: &Facts,
    header: ReplyRow,
    found: &Catalogued,
) -> Asked<Option<Ident>> {
    let Ok(name) = Ident::new(header.text("table_name")) else {
        if spec.mode.resets_ledger {
            return Ok(None);
        }
        let message =
            format!("{} had a memory under its former name, which a new table of that name has ended", spec.table);
        let (ledger, id) = (ledger::table(spec, &facts.table).sql(), spec.sql.literal(header.text("table_id")));
        let advice = format!(
            "to start again from the live rows, run DELETE FROM {ledger} WHERE table_name = '' AND table_id = {id}"
        );
        return Err(Refusal::data(message, advice).into());
    };
    // The tables of a cloned schema may share their time of creation.
    if let Some(created) = spec.sql.creation_time(&spec.table.sibling(name.clone()))
        && found.created.as_deref() == header.get("table_id")
    {
        let reply = questions.ask(query(
            format!("namesake-{}", name.as_str()),
            "look for the table's former name",
            format!("SELECT {created}"),
        ))?;
        if reply.rows().next().and_then(|row| row.at(0)) == found.created.as_deref() {
            return Ok(None);
        }
    }
    Ok(Some(name))
}
