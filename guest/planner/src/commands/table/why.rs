//! A key's story: its changes in the journal, and then how it stands.

use snowplan_model::plan::Note;

use super::key::{self, GivenKey};
use super::{Planned, Subject, runs};
use crate::ask::questions::Asked;
use crate::base::{advice, words};
use crate::decide::live_table::{LiveTable, is_current};
use crate::decide::row_shape::{HeldColumns, RowShape};
use crate::decide::rule::erased::digest;
use crate::sql::pretty::{aliased, clause, exists, subquery};
use crate::sql::{FILE, RECORD};
use crate::steps::part::Part;
use crate::steps::signed::listing::{Listed, ORIGINS, STATE};
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::{DELETE_ENTRY, KIND};
use crate::stored::erased;
use crate::stored::journal::{ENTRY, LINE, OF_LOAD, OF_UNDO, RUN, RUN_AT, RUN_ID, SIGN};

/// Stands for the number of a run, in the rows that follow all changes.
const NOW: u64 = 1 << 60;

pub(super) fn plan<'t>(tables: &'t [Subject<'t>], columns: &[String]) -> Asked<Planned<'t>> {
    let (mut found, _) = key::among(tables, columns)?;
    let mut notes = Vec::new();
    for (table, _) in &found {
        let name = &table.table.target.name;
        if table.found.runs.is_empty() {
            notes.push(Note::detail(format!(
                "{name} has no journal; to see its changes from now on, {}",
                advice::set(&[], "journal_days", 30)
            )));
        }
        let gaps = table.found.runs.iter().filter(|run| run.is_gap);
        notes.extend(
            gaps.map(|run| Note::detail(format!("the journal of {name} has a gap from {} UTC", run.recorded_at))),
        );
    }
    found.extend(key::of_children(tables, &found, columns).into_iter().filter_map(|(child, key)| Some((child, key?))));
    let summary = format!(
        "Tell the story of a key in {}",
        words::some(found.iter().map(|(own, _)| own.table.target.name.to_string()))
    );
    Ok(Planned { summary, parts: found.iter().map(|(table, key)| (*table, part(table, key))).collect(), notes })
}

fn part(table: &Subject, key: &GivenKey) -> Part {
    let LiveTable { spec, facts, target, shape, .. } = &table.table;
    let mut listed = Listed { is_story: true, ..runs::listed(table, &[]) };
    // Only the files show which columns hold a hidden one's values, and here no tag says so.
    if facts.table.hides_values(spec) && !spec.abilities().has_tags && table.found.runs.is_empty() {
        listed
            .holders
            .extend(shape.columns.iter().filter(|own| !shape.identifies(own)).map(|own| own.name.as_str().into()));
    }
    let mut part = table.part();
    key.stage(table, &mut part);

    // Each query gives the columns of a story, of which it has those in `own` and `held`.
    let select = |own: &[(&str, String)], held: &HeldColumns| {
        let names = [SIGN, RUN, STATE].into_iter().chain(ORIGINS.map(|(name, _)| name));
        let value = |name: &str| own.iter().find(|(own, _)| *own == name).map_or("NULL", |(_, value)| value);
        clause("SELECT", &names.map(|name| aliased(value(name), name)).chain(shape.read(held)).collect::<Vec<_>>())
    };
    let state = |order: u64, word: &str| {
        vec![(SIGN, "1".to_owned()), (RUN, (NOW + order).to_string()), (STATE, format!("'{word}'"))]
    };
    let live = format!("{}\nFROM {}", clause("SELECT", &shape.names()), target.name.sql());
    let current =
        format!("{}{}", key.among(&live), is_current(shape).map_or(String::new(), |own| format!(" AND {own}")));
    let mut queries = vec![format!("{}\n{current}", select(&state(0, "is-live"), &shape.held()))];

    let keys = if shape.keys.is_empty() {
        key.shape.clone()
    } else {
        RowShape { start: None, ..shape.clone() }.only(|_| false)
    };
    let names = clause("SELECT", &keys.names());
    let mut seen = vec![format!("{names}\n{}", key.among(&live))];
    if let Some(journal) = table.journal() {
        journal.prove(&mut part);
        let rows = key.among(&journal.rows.select());
        let entries = format!(
            "SELECT {RUN} AS _snowplan_number, {RUN_ID}, {ENTRY}, {} AS {RUN_AT}\nFROM {}\nWHERE {ENTRY} IN ({OF_LOAD}, {OF_UNDO})",
            spec.sql.utc_text(RUN_AT),
            journal.undo.name.sql()
        );
        let own = [SIGN, RUN, RUN_ID, ENTRY, RUN_AT, FILE, RECORD, LINE].map(|name| (name, name.to_owned()));
        let changes = subquery(&format!("SELECT *\n{rows}"));
        let entries = subquery(&entries);
        queries.push(format!(
            "{}\nFROM {changes} AS changes\nJOIN {entries} AS runs ON _snowplan_number = {RUN}",
            select(&own, &shape.held())
        ));
        seen.push(format!("{names}\n{rows}"));
    }
    if let Some((memory, _)) =
        table.memory().zip(facts.change_state.as_ref().filter(|header| keys.is_within(&header.columns)))
    {
        seen.push(format!(
            "{names}\n{}",
            key.among(&format!("{names}\nFROM {}\nWHERE {KIND} = {DELETE_ENTRY}", memory.sql()))
        ));
    }
    let is_live =
        exists(&format!("{} AS {LIVE}", subquery(&format!("{names}\n{current}"))), &keys.same(LIVE, INCOMING));
    let seen = subquery(&format!("SELECT DISTINCT *\nFROM {} AS seen", subquery(&seen.join("\nUNION ALL\n"))));
    queries.push(format!(
        "{}\nFROM {seen} AS {INCOMING}\nWHERE NOT {is_live}",
        select(&state(1, "is-deleted"), &keys.held())
    ));

    let given: Vec<_> = target.columns.iter().filter(|own| key.shape.find(own.name.as_str()).is_some()).collect();
    for erasure in &facts.erased {
        let Some(digest) = digest(spec, erasure, &given, &shape.keys) else { continue };
        let entries = format!(
            "SELECT digest AS _snowplan_digest, run_id AS {RUN_ID}, {} AS {RUN_AT}\nFROM {}\nWHERE salt = {}",
            spec.sql.utc_text("erased_at"),
            erased::table(spec, &target.name).sql(),
            spec.sql.literal(&erasure.salt)
        );
        let own =
            [state(2, "is-erased"), vec![(ENTRY, "'erase'".into()), (RUN_ID, RUN_ID.into()), (RUN_AT, RUN_AT.into())]]
                .concat();
        let from = format!(
            "{} AS given\nJOIN {} AS erased ON _snowplan_digest = {}",
            key.table,
            subquery(&entries),
            digest.plain()
        );
        queries.push(format!("{}\nFROM {from}", select(&own, &key.shape.held())));
    }
    listed.give(&queries.join("\nUNION ALL\n"), |step| step, &mut part);
    part
}
