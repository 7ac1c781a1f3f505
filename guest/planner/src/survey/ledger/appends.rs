//! What an append's plan must know of earlier files, to tell which rows it has loaded.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::protocol::Refusal;
use snowplan_model::request::Format;

use super::FileStanding;
use super::recorded_files::{Entry, stemmer};
use super::same_files::SameFiles;
use crate::base::limits::LISTED_FILES;
use crate::base::{advice, words};
use crate::spec::{Spec, Tracking};
use crate::stored::facts::{Doubt, Facts, Ledger};
use crate::stored::ledger::{FORCE, bytes_id, file_name, first_file_name, marked_ids};

/// A file that was loaded with another constant, such as yesterday's date, is an old file or a new day's equal one.
/// Where new files gather beside unchanged ones, it is old.
pub(super) fn settle_constants(spec: &Spec, facts: &Facts, standings: &mut [FileStanding]) -> Result<(), Refusal> {
    let gathers = standings.contains(&FileStanding::New) && !standings.contains(&FileStanding::Changed);
    let mut doubtful = Vec::new();
    for (file, standing) in facts.files.iter().zip(standings).filter(|(_, own)| **own == FileStanding::OtherConstants) {
        *standing = FileStanding::Loaded;
        doubtful.push(facts.path(file));
    }
    if doubtful.is_empty() || gathers {
        return Ok(());
    }
    let message = format!(
        "{} went into {} before, with other values for the request's constants",
        words::some(doubtful),
        spec.table
    );
    let always = advice::set(&[], "track_files", "always");
    Err(Refusal::data(
        message,
        format!("if the rows are new all the same, {FORCE}; if a file only ever loads once, {always}"),
    ))
}

/// A Delta table's next version has the earlier rows too, in any order, and some of them changed.
pub(super) fn refuse_changed_table(
    spec: &Spec,
    facts: &Facts,
    formats: &[Format],
    standings: &[FileStanding],
) -> Result<(), Refusal> {
    let ([table], [Format::Delta], [FileStanding::Changed], Tracking::Skip) =
        (&facts.files[..], formats, standings, spec.tracking)
    else {
        return Ok(());
    };
    let message = format!(
        "the Delta table {} has changed since it was appended, and its rows would be added again",
        facts.path(table)
    );
    let replace = advice::set(&[], "mode", "replace");
    Err(Refusal::data(message, format!("to keep a copy of it {replace}; to add all of its rows, {FORCE}")))
}

/// Gives each file that is not `loaded` its doubt, and notes which recorded files are still there.
pub(super) fn note_earlier_files(
    spec: &Spec,
    facts: &mut Facts,
    entries: &[Entry],
    loaded: &[bool],
    same: SameFiles,
    found: &mut Ledger,
) {
    if spec.tracking != Tracking::Skip || !loaded.contains(&false) || facts.table.columns.is_none() {
        return;
    }
    let mut still_there = same.still_there;
    still_there.extend(
        facts.files.iter().zip(loaded).filter(|(_, loaded)| **loaded).map(|(file, _)| file_name(spec, facts, file)),
    );
    // Only the id is gone from a table whose comment was rewritten.
    let is_recommented = facts.table.comment.is_some()
        && marked_ids(&facts.table).is_empty()
        && spec.sql.creation_time(&spec.table).is_none();
    let (stem, mut by_stem, mut by_bytes) = (stemmer(), BTreeMap::new(), BTreeMap::new());
    for entry in entries
        .iter()
        .filter(|entry| if entry.is_own { entry.rows().is_none() } else { facts.table.has_unrecorded_rows })
    {
        let is_trusted = entry.is_own || (is_recommented && entry.has_table_name);
        let doubt = |is_copy: bool| if is_trusted && is_copy { Doubt::Recorded } else { Doubt::Unproved };
        by_stem.entry(stem(entry.name)).or_insert(BTreeSet::new()).insert(doubt(true));
        by_bytes.entry(entry.bytes()).or_insert(BTreeSet::new()).insert(doubt(!still_there.contains(entry.name)));
    }
    let mut doubts = Vec::new();
    for file in &facts.files {
        let names = [file_name(spec, facts, file), first_file_name(facts, file)];
        let own = names.iter().filter_map(|name| by_stem.get(&stem(name))).chain(by_bytes.get(bytes_id(file).as_str()));
        doubts.push(own.flatten().min().copied());
    }
    facts.files.iter_mut().zip(doubts).for_each(|(file, doubt)| file.doubt = doubt);
    found.lists_gone = still_there.len() > LISTED_FILES;
    found.still_there = if found.lists_gone { same.gone } else { still_there }.into_iter().collect();
}
