//! A slice or a snapshot is loaded whole or not at all, so its tracked files are only skipped together.

use crate::sources::paths;
use crate::spec::Spec;
use crate::spec::changes::SnapshotTime;
use crate::spec::columns::Preset;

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
