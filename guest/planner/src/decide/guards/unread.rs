//! Warns of what the files hold and the load passes over, for want of a setting.

use snowplan_model::plan::Note;

use crate::base::{advice, words};
use crate::decide::fields::incoming::Incoming;
use crate::decide::fields::presets;
use crate::spec::Spec;
use crate::spec::select::{Segment, spelled};
use crate::stored::facts::Facts;

pub(crate) fn warn(spec: &Spec, facts: &Facts, incoming: &[Incoming], notes: &mut Vec<Note>) {
    if facts.is_empty() {
        return;
    }
    let folders = folders(spec, facts);
    if !folders.is_empty() {
        notes.push(Note::warning(format!(
            "the files' folders give values of {}, which are not loaded; to load them, {}",
            words::some(folders),
            advice::set(&["source"], "partitions", "hive")
        )));
    }
    let arrays = arrays(spec, facts);
    if let Some(first) = arrays.first() {
        notes.push(Note::warning(format!(
            "a file is one JSON object, and loads as one row; if its rows are in the array {}, {}",
            arrays.join(" or "),
            advice::set(&["source"], "records", first)
        )));
    }
    for column in &spec.columns {
        let Some(from) = &column.from else { continue };
        let key = spec.fold(&column.name);
        let is_wanted = spec.target_columns.as_ref().is_none_or(|names| spec.lists(names, &key));
        if is_wanted && !incoming.iter().any(|own| own.key == key) {
            notes.push(Note::warning(format!("no file has the field {from:?}, which fills {}", column.name)));
        }
        let is_hidden = spec.takers(&column.name).is_empty()
            && facts.layouts.iter().any(|layout| layout.has(spec, from) && layout.has(spec, &column.name));
        if is_wanted && is_hidden {
            notes.push(Note::warning(format!(
                "the field {0:?} is left out, as {from:?} fills the column {0}; another column's from can name it",
                column.name
            )));
        }
    }
}

/// The names in `name=value` folders that are neither a column's source nor a field of the files.
pub(crate) fn folders(spec: &Spec, facts: &Facts) -> Vec<String> {
    if spec.source.partitioned || spec.target_columns.is_some() {
        return Vec::new();
    }
    let mut names = presets::folder_names(spec, facts);
    names.retain(|name| !presets::is_known(spec, facts, name) && !facts.layouts.iter().all(|own| own.has(spec, name)));
    names
}

/// The paths of the arrays that may be the rows, unless the request says what to do with them.
pub(crate) fn arrays(spec: &Spec, facts: &Facts) -> Vec<String> {
    if !spec.source.records.is_empty() || spec.source.is_inline() || spec.reads_derived_columns() {
        return Vec::new();
    }
    let mut paths = Vec::new();
    for key in facts.layouts.iter().flat_map(|layout| &layout.arrays) {
        let path = spelled(&[Segment::Key(key.clone())]);
        let is_declared = spec.columns.iter().any(|column| spec.fold(&column.name) == spec.key_of_field(key));
        if !is_declared && !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}
