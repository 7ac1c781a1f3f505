//! Leaves out the files that `_snowplan_files` records as loaded.

pub(crate) mod file_groups;
pub(crate) mod recorded_files;
pub(crate) mod same_files;

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::stdin::is_piped;
use snowplan_model::request::Format;

use crate::ask::questions::{Asked, Questions, Reply, ReplyRow};
use crate::base::{advice, words};
use crate::sources::BatchSource;
use crate::spec::{Spec, Tracking};
use crate::stored::facts::{Facts, File, Ledger};
use crate::stored::ledger::{FORMAT_VERSION, INHERITED, content_id, file_name, marked_id};

/// `formats` has one item for each file, and keeps that.
pub(super) fn survey(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
    formats: &mut Vec<Format>,
) -> Asked<()> {
    let may_reset = spec.mode.resets_ledger && facts.table.columns.is_some() && !spec.recreate;
    if facts.table.schema_missing || (spec.tracking == Tracking::Off && !may_reset) {
        return Ok(());
    }
    let skips = spec.tracking == Tracking::Skip && !spec.mode.resets_ledger && !file_groups::is_given_by_request(spec);
    let finds_respelled = skips && !spec.source.needs_session() && !spec.source.is_inline();
    let replies = recorded_files::ask(spec, source, questions, facts, finds_respelled)?;
    if replies.iter().any(Reply::failed) {
        return Ok(());
    }
    let (table, rows) = (crate::stored::ledger::table(spec, facts), || replies.iter().flat_map(Reply::rows));
    if rows().any(|row| row.number("format_version") != FORMAT_VERSION) {
        let message = format!("{table} was written in a format that this snowplan does not know");
        return Err(Refusal::data(message, "upgrade snowplan").into());
    }
    let mut recorded: BTreeMap<&str, Vec<ReplyRow>> = BTreeMap::new();
    for row in rows().filter(|row| row.number("standing") > 0) {
        if let Some(name) = row.get("file_name") {
            recorded.entry(name).or_default().push(row);
        }
    }
    let mut found = Ledger { has_entries: rows().next().is_some(), ..Ledger::default() };
    found.inherited = rows().find(|row| row.number("standing") == INHERITED).map(|row| row.text("table_id").into());
    if spec.tracking == Tracking::Skip && found.has_entries && rows().all(|row| row.number("standing") == 0) {
        explain_lost_entries(spec, facts)?;
    }

    let respelled = if finds_respelled { same_files::find(questions, facts, &recorded)? } else { BTreeSet::new() };
    let is_loaded = |file: &File| {
        let (name, content) = (file_name(facts, file), content_id(file));
        // Wherever it came from, so that a checkout in another folder loads nothing twice.
        let is_same = |row: &ReplyRow| row.text("content_id") == content;
        skips && (recorded.get(name.as_str()).is_some_and(|own| own.iter().any(is_same)) || respelled.contains(&name))
    };
    let mut loaded: Vec<bool> = facts.files.iter().map(is_loaded).collect();
    found.superseded = reload_groups(spec, facts, &recorded, &mut loaded);

    let mut skipped = Vec::new();
    for ((file, format), is_loaded) in
        std::mem::take(&mut facts.files).into_iter().zip(std::mem::take(formats)).zip(loaded)
    {
        let (name, content) = (file_name(facts, &file), content_id(&file));
        let own = || recorded.get(name.as_str()).into_iter().flatten().filter(|_| !spec.mode.resets_ledger);
        let is_same = |row: &ReplyRow| row.text("content_id") == content;
        if is_loaded {
            skipped.push(file.name);
            continue;
        }
        // Another source may have a file of this name, whose entry must stay. So must all that was ever piped in.
        let superseded = own().filter(|row| is_same(row) || (row.number("is_ours") == 1 && !is_piped(&name)));
        found.superseded.extend(superseded.map(|row| format!("{name} {}", row.text("content_id"))));
        facts.files.push(file);
        formats.push(format);
    }
    found.superseded.sort();
    found.superseded.dedup();
    found.skipped = skipped.len();
    if !skipped.is_empty() {
        let files = words::count(skipped.len(), "file");
        facts.note(Note::skipped(format!("{files} loaded before (--force overrides): {}", words::some(skipped))));
    }
    facts.ledger = Some(found);
    Ok(())
}

/// Has every file of a slice or a snapshot loaded if one is new, changed or gone. Gives the entries of those that are gone.
fn reload_groups(
    spec: &Spec,
    facts: &Facts,
    recorded: &BTreeMap<&str, Vec<ReplyRow>>,
    loaded: &mut [bool],
) -> Vec<String> {
    let names: Vec<String> = facts.files.iter().map(|file| file_name(facts, file)).collect();
    let Some(listed) = names.iter().map(|name| file_groups::of(spec, name)).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let (mut changed, mut gone) = (BTreeSet::new(), Vec::new());
    for (whole, is_loaded) in listed.iter().zip(&*loaded) {
        if !is_loaded {
            changed.insert(whole.clone());
        }
    }
    let (names, known): (BTreeSet<&str>, BTreeSet<_>) =
        (names.iter().map(String::as_str).collect(), listed.iter().collect());
    for (name, rows) in recorded {
        let Some(whole) = file_groups::of(spec, name) else { continue };
        if file_groups::is_named(spec, &whole) && known.contains(&whole) && !names.contains(name) {
            gone.extend(rows.iter().map(|row| format!("{name} {}", row.text("content_id"))));
            changed.insert(whole);
        }
    }
    for (whole, is_loaded) in listed.iter().zip(loaded) {
        *is_loaded &= !changed.contains(whole);
    }
    gone
}

/// A DuckDB table whose comment was rewritten cannot be told from a new one, and a guess would lose or double rows.
fn explain_lost_entries(spec: &Spec, facts: &mut Facts) -> Result<(), Refusal> {
    if facts.table.comment.is_some() && marked_id(facts).is_none() {
        return Err(Refusal::data(
            format!("files are recorded as loaded into {}, but its comment no longer identifies it", spec.table),
            format!(
                "if it is the same table, end its comment with snowplan-table-id: and the table_id in _snowplan_files; \
             if it is a new one, load once with --force, or {}",
                advice::set(&[], "force", true)
            ),
        ));
    }
    facts.note(Note::warning("the recorded files went into an earlier table of this name, so none is skipped"));
    Ok(())
}
