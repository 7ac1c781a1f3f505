//! A slice or a snapshot is loaded whole or not at all, so its tracked files are only skipped together.

use std::collections::{BTreeMap, BTreeSet};

use super::recorded_files::Entry;
use crate::sources::paths;
use crate::spec::Spec;
use crate::spec::changes::SnapshotTime;
use crate::spec::columns::Preset;
use crate::stored::facts::Facts;
use crate::stored::ledger::file_name;

/// What a path says of the slice or the snapshot that its file belongs to. Files are grouped by it.
pub(crate) type Whole = Vec<Option<String>>;

/// None if each file stands alone. Where only the rows say what they belong to, all files are one group.
pub(crate) fn of(spec: &Spec, path: &str) -> Option<Whole> {
    let names: Vec<&String> = match (&spec.slice, &spec.feed.snapshot) {
        (Some(slice), _) => slice.by.iter().collect(),
        (None, Some(_)) => spec.feed.snapshot_column().into_iter().collect(),
        (None, None) => return None,
    };
    let mut whole = Vec::new();
    for name in names {
        let key = spec.fold(name);
        let declared = spec.declared(&key);
        if let Some(Preset::FromPath(regex)) = declared.and_then(|own| own.preset.as_ref()) {
            whole.push(regex.captures(path).and_then(|groups| groups.get(1)).map(|group| group.as_str().into()));
        } else if spec.source.partitioned && declared.is_none_or(|own| own.takes_a_field()) {
            let folder = declared.and_then(|own| own.from.as_ref()).map_or(key, |from| spec.fold(from));
            let found = paths::partitions(path).into_iter().find(|(name, _)| spec.fold(name) == folder);
            whole.push(found.map(|(_, value)| value.into()));
        }
    }
    Some(whole)
}

/// Only a path that names its whole slice shows that a file which is not listed was one of that slice's.
pub(crate) fn is_named(spec: &Spec, whole: &Whole) -> bool {
    whole.iter().flatten().count() == spec.slice.as_ref().map_or(1, |slice| slice.by.len().max(1))
}

/// The same file may then stand for another day's snapshot or slice, so its record says nothing of this load.
pub(crate) fn is_given_by_request(spec: &Spec) -> bool {
    let is_constant = |(_, name): (_, &String)| {
        matches!(spec.declared(&spec.fold(name)).and_then(|own| own.preset.as_ref()), Some(Preset::Constant { .. }))
    };
    matches!(spec.feed.snapshot, Some(SnapshotTime::Constant(_))) || spec.placing_columns().any(is_constant)
}

/// Has every file of a slice or a snapshot loaded if one is new, changed or gone. Gives the entries of those that are gone.
pub(super) fn reload(
    spec: &Spec,
    facts: &Facts,
    recorded: &BTreeMap<&str, Vec<&Entry>>,
    loaded: &mut [bool],
) -> Vec<String> {
    let names: Vec<String> = facts.files.iter().map(|file| file_name(spec, facts, file)).collect();
    let Some(listed) = names.iter().map(|name| of(spec, name)).collect::<Option<Vec<_>>>() else {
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
        let Some(whole) = of(spec, name) else { continue };
        if is_named(spec, &whole) && known.contains(&whole) && !names.contains(name) {
            gone.extend(rows.iter().map(|entry| entry.whole()));
            changed.insert(whole);
        }
    }
    for (whole, is_loaded) in listed.iter().zip(loaded) {
        *is_loaded &= !changed.contains(whole);
    }
    gone
}
