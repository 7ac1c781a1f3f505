//! Leaves out the files whose name and checksum `_snowplan_files` records as loaded. An append's plan then knows the others
//! by their rows.

mod appends;
mod file_groups;
mod recorded_files;
mod same_files;

use std::collections::BTreeMap;

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::paths::{is_piped, is_url};
use snowplan_model::request::Format;

use self::recorded_files::{Entry, is_own};
use super::files::workbooks::is_workbook;
use super::table::catalog::{Catalogued, has_rows};
use crate::ask::questions::{Asked, Questions, Reply};
use crate::base::words;
use crate::sources::BatchSource;
use crate::spec::tools::dms::FULL_LOAD;
use crate::spec::{Spec, Tracking};
use crate::stored::facts::{Facts, File, Ledger};
use crate::stored::ledger::{self, FORMAT_VERSION, UNRECORDED, bytes_id, constants_id, file_name, first_file_name};
use crate::stored::secrets;

/// `formats` has one item for each file, and keeps that.
pub(super) fn survey(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
    formats: &mut Vec<Format>,
    catalogued: &Catalogued,
) -> Asked<()> {
    let may_reset = spec.mode.resets_ledger && facts.table.columns.is_some() && !spec.recreate;
    if spec.tracking == Tracking::Off && !may_reset {
        return Ok(());
    }
    let ids: Vec<String> = catalogued.ids(&facts.table).into_iter().map(String::from).collect();
    let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    let replies =
        if catalogued.has_ledger { recorded_files::ask(spec, source, questions, facts, &ids)? } else { Vec::new() };
    let rows = || replies.iter().flat_map(Reply::rows);
    if rows().any(|row| !(1..=FORMAT_VERSION).contains(&row.number("format_version"))) {
        let message =
            format!("{} was written in a format that this snowplan does not know", ledger::table(spec, &facts.table));
        return Err(Refusal::data(message, "upgrade snowplan").into());
    }
    let entries: Vec<Entry> = rows().filter_map(|row| Entry::of(row, &ids)).collect();
    let mut recorded: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
    entries.iter().filter(|entry| entry.is_own).for_each(|entry| recorded.entry(entry.name).or_default().push(entry));
    let mut found = Ledger {
        has_entries: rows().any(|row| row.number("is_named") == 1),
        has_lapsed: rows().any(|row| row.number("is_named") == 1 && !is_own(row, &ids)),
        has_unrecorded: recorded.remove(UNRECORDED).is_some(),
        ..Ledger::default()
    };
    refuse_second_full_load(spec, facts, &recorded)?;

    let skips = spec.tracking == Tracking::Skip && !file_groups::is_given_by_request(spec);
    let (appends, constants) = (spec.mode.tracks_by_default, constants_id(spec));
    let is_unrecorded =
        |file: &&File| !namesakes(spec, facts, &recorded, file).any(|entry| entry.bytes() == bytes_id(file));
    let unrecorded: Vec<&File> = facts.files.iter().filter(|_| skips).filter(is_unrecorded).collect();
    let same = same_files::find(spec, source, questions, facts, &unrecorded, &entries)?;
    let mut standings = Vec::new();
    for file in &facts.files {
        let name = file_name(spec, facts, file);
        let respelled = same.respelled.range((name.clone(), String::new())..).take_while(|(own, _)| *own == name);
        let respelled = respelled.filter_map(|(_, other)| recorded.get(other.as_str())).flatten().copied();
        let own: Vec<&Entry> = namesakes(spec, facts, &recorded, file).chain(respelled).collect();
        let same_bytes = || own.iter().filter(|entry| skips && entry.bytes() == bytes_id(file));
        // Wherever it came from, so that a checkout in another folder loads nothing twice.
        standings.push(
            if same_bytes().any(|entry| spec.always_skips || entry.constants().is_none_or(|own| own == constants)) {
                FileStanding::Loaded
            } else if same_bytes().any(|entry| entry.is_of_this_origin || entry.name != name) {
                FileStanding::OtherConstants
            } else if own.is_empty() {
                FileStanding::New
            } else {
                FileStanding::Changed
            },
        );
    }
    if appends && !spec.marks_loaded {
        appends::refuse_changed_table(spec, facts, formats, &standings)?;
        appends::settle_constants(spec, facts, &mut standings)?;
    }
    let mut loaded: Vec<bool> = standings.iter().map(|standing| *standing == FileStanding::Loaded).collect();
    found.superseded = file_groups::reload(spec, facts, &recorded, &mut loaded);

    if appends && spec.tracking != Tracking::Off {
        let is_trusted = rows().any(|row| is_own(row, &ids)) && !found.has_unrecorded;
        let has_loaded_rows = recorded.values().flatten().any(|entry| entry.rows() != Some("0"));
        let is_all_loaded = !loaded.is_empty() && !loaded.contains(&false) && has_loaded_rows;
        if is_all_loaded && !spec.always_skips && !spec.marks_loaded && !has_rows(spec, questions, &facts.table)? {
            let (message, advice) = ledger::emptied(spec);
            return Err(Refusal::data(message, advice).into());
        }
        facts.table.has_unrecorded_rows = !is_trusted && !spec.always_skips && has_rows(spec, questions, &facts.table)?;
        appends::note_earlier_files(spec, facts, &entries, &loaded, same, &mut found);
    }

    let mut skipped = Vec::new();
    for ((file, format), is_loaded) in
        std::mem::take(&mut facts.files).into_iter().zip(std::mem::take(formats)).zip(loaded)
    {
        if is_loaded {
            if spec.source.skip_footer > 0
                && !is_url(&facts.folder)
                && format == Format::Csv
                && file.size > 0
                && !is_workbook(spec, &file.name)
            {
                facts.earlier_file = Some(file.clone());
            }
            let shown = secrets::shown_path(spec, &facts.table, &facts.path(&file));
            skipped.push(if shown == facts.path(&file) { file.name } else { shown });
            continue;
        }
        for entry in namesakes(spec, facts, &recorded, &file) {
            // Another source may have a file of this name, whose entry must stay. So must all that was ever piped in, and
            // an append's digests, whose file may come back under another name.
            let is_replaced = entry.is_of_this_origin && !is_piped(entry.name) && !(appends && entry.rows().is_some());
            if is_replaced || (entry.bytes() == bytes_id(&file) && entry.constants().is_none_or(|own| own == constants))
            {
                found.superseded.push(entry.whole());
            } else {
                found.has_namesakes = true;
            }
        }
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
    facts.ledger = catalogued.has_ledger.then_some(found);
    Ok(())
}

/// What the record says of a file of the batch.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FileStanding {
    Loaded,
    /// This very file was loaded, with other values for the request's constants.
    OtherConstants,
    Changed,
    New,
}

/// The entries under a file's name.
fn namesakes<'e>(
    spec: &Spec,
    facts: &Facts,
    recorded: &BTreeMap<&str, Vec<&'e Entry<'e>>>,
    file: &File,
) -> impl Iterator<Item = &'e Entry<'e>> + use<'e> {
    let (name, first) = (file_name(spec, facts, file), first_file_name(facts, file));
    let mut entries = recorded.get(name.as_str()).cloned().unwrap_or_default();
    if first != name {
        entries.extend(recorded.get(first.as_str()).into_iter().flatten().filter(|entry| entry.constants().is_none()));
    }
    entries.into_iter()
}

/// Its rows rank below every change so far, and would all be skipped.
fn refuse_second_full_load(spec: &Spec, facts: &Facts, recorded: &BTreeMap<&str, Vec<&Entry>>) -> Result<(), Refusal> {
    let last_name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let mut known: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for entry in recorded.values().flatten().filter(|_| spec.reads_dms() && !spec.is_forced && !spec.marks_loaded) {
        known.entry(last_name(entry.name)).or_default().push(entry.bytes());
    }
    for file in facts.files.iter().filter(|file| last_name(&file.name).contains(FULL_LOAD)) {
        if known.get(&last_name(&file.name)).is_some_and(|bytes| !bytes.contains(&bytes_id(file).as_str())) {
            let message = format!(
                "{} is of a second full load, whose rows would rank below the changes so far",
                facts.path(file)
            );
            let advice = format!(
                "drop {}, and load only the files from this full load on; if it is the first one again, {}",
                spec.table,
                ledger::FORCE
            );
            return Err(Refusal::data(message, advice));
        }
    }
    Ok(())
}
