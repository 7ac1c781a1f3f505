//! Where the batch's columns and the table's differ, for the result to name.

use std::collections::BTreeSet;

use snowplan_model::outline::ColumnDifferences;
use snowplan_model::plan::Note;

use super::columns::State;
use super::fields::field_names;
use super::{Load, TableAction};
use crate::base::words;
use crate::spec::choices::Matching;

pub(crate) fn of(load: &Load) -> ColumnDifferences {
    let mut differences = ColumnDifferences::default();
    let live = load.facts.table.live_columns();
    let live_names: BTreeSet<&str> = live.iter().map(|column| column.name.as_str()).collect();
    for column in &load.columns {
        let name = column.name.as_str();
        if let State::Widened { .. } = column.state {
            differences.widened.push(name.into());
        } else if load.fate != TableAction::Created && !live_names.contains(name) {
            differences.added.push(name.into());
        }
    }
    if load.facts.is_empty() {
        return differences;
    }
    let supplied: BTreeSet<&str> = load.supplied().map(|column| column.name.as_str()).collect();
    for column in live {
        if !column.generated
            && !load.spec.is_period(&load.spec.fold(&column.name))
            && !supplied.contains(column.name.as_str())
        {
            differences.lacked.push(column.name.clone());
        }
    }
    differences.left_out = left_out(load);
    differences
}

/// The named fields that nothing reads.
fn left_out(load: &Load) -> Vec<String> {
    let (spec, mut names) = (load.spec, Vec::new());
    if spec.source.match_by == Matching::None {
        return names;
    }
    let mut seen = field_names::selected_keys(spec);
    for column in load.staged() {
        seen.insert(column.key.clone());
        seen.extend(column.declared.and_then(|declared| declared.from.as_ref()).map(|from| spec.fold(from)));
    }
    for field in load.facts.layouts.iter().flat_map(|layout| &layout.fields) {
        let name = field_names::name_of(field);
        if !name.trim().is_empty() && seen.insert(spec.fold(name)) {
            names.push(name.into());
        }
    }
    names
}

/// Other modes leave the live values of a column that the batch lacks.
pub(super) fn warning(load: &Load) -> Option<Note> {
    if !load.spec.mode.replaces_table {
        return None;
    }
    let lacked = of(load).lacked;
    if lacked.is_empty() {
        return None;
    }
    Some(Note::warning(format!(
        "the batch lacks columns of {}, so the replace leaves them NULL or at their default: {}",
        load.spec.table,
        words::some(lacked)
    )))
}
