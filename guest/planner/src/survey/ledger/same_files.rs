//! Looks for the recorded files that have the bytes of a file of the batch, and another name.

use std::collections::{BTreeMap, BTreeSet};

use super::recorded_files::Entry;
use crate::ask::questions::{Asked, Questions};
use crate::sources::{BatchSource, RecordedFile};
use crate::spec::Spec;
use crate::stored::facts::{Facts, File};
use crate::stored::ledger::{bytes_id, file_name};

#[derive(Default)]
pub(crate) struct SameFiles {
    /// Pairs of a file's name in the batch, and another spelling of its path that is recorded.
    pub(crate) respelled: BTreeSet<(String, String)>,
    /// The names of those that are other files: still there, or gone.
    pub(crate) still_there: BTreeSet<String>,
    pub(crate) gone: BTreeSet<String>,
}

/// `files` are those that have no entry under their own name.
pub(crate) fn find(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &Facts,
    files: &[&File],
    entries: &[Entry],
) -> Asked<SameFiles> {
    let listed: BTreeSet<String> = facts.files.iter().map(|file| file_name(spec, facts, file)).collect();
    let bytes: BTreeSet<String> = files.iter().map(|file| bytes_id(file)).collect();
    let others: Vec<&Entry> = entries
        .iter()
        .filter(|entry| entry.is_own && bytes.contains(entry.bytes()) && !listed.contains(entry.name))
        .collect();
    let mut found = SameFiles::default();
    if others.is_empty() {
        return Ok(found);
    }
    let recorded = others.iter().map(|entry| RecordedFile {
        path: path_of(entry.name).into(),
        origin: (!entry.is_of_this_origin).then(|| entry.origin.into()),
    });
    let own = files.iter().map(|file| RecordedFile { path: facts.path(file), origin: None });
    let mut places = source.files.locate(questions, facts, &recorded.chain(own).collect::<Vec<_>>())?;
    let own: BTreeMap<_, _> = places.split_off(others.len().min(places.len())).into_iter().zip(files).collect();
    for (entry, place) in others.into_iter().zip(places) {
        match own.get(&place) {
            _ if place.is_none() => found.gone.insert(entry.name.into()),
            Some(file) if part_of(&file_name(spec, facts, file)) == part_of(entry.name) => {
                found.respelled.insert((file_name(spec, facts, file), entry.name.into()))
            }
            _ => found.still_there.insert(entry.name.into()),
        };
    }
    Ok(found)
}

/// A name without its sheet or its array of records.
fn path_of(name: &str) -> &str {
    name.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).map_or(name, |(path, _)| path)
}

fn part_of(name: &str) -> &str {
    &name[path_of(name).len()..]
}
