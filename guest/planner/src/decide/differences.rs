//! Where the batch's columns and the table's differ, for the result to name.

use std::collections::BTreeSet;

use snowplan_model::outline::ColumnDifferences;
use snowplan_model::request::MatchBy;

use super::Load;
use super::columns::State;
use super::fields::field_names;
use crate::decide::batch::Batch;
use crate::decide::target::{TableAction, Target};

/// A child's columns are named with its table.
pub(crate) fn of(load: &Load) -> ColumnDifferences {
    let mut all = of_table(&load.batch, &load.target);
    for child in &load.family()[1..] {
        let own = of_table(&child.batch, &child.target);
        let named =
            |names: Vec<String>| names.into_iter().map(|name| format!("{}.{name}", child.target.name.name.as_str()));
        all.added.extend(named(own.added));
        all.widened.extend(named(own.widened));
        all.lacked.extend(named(own.lacked));
        all.left_out.extend(named(own.left_out));
    }
    all
}

fn of_table(batch: &Batch, target: &Target) -> ColumnDifferences {
    let mut differences = ColumnDifferences::default();
    let live = batch.facts.table.live_columns();
    let live_names: BTreeSet<&str> = live.iter().map(|column| column.name.as_str()).collect();
    for column in target.columns.iter() {
        let name = column.name.as_str();
        if let State::Widened { .. } = column.state {
            differences.widened.push(name.into());
        } else if target.action != TableAction::Created && !live_names.contains(name) {
            differences.added.push(name.into());
        }
    }
    if batch.facts.is_empty() {
        return differences;
    }
    let supplied: BTreeSet<&str> = batch.supplied().map(|column| column.name.as_str()).collect();
    for column in live {
        if !column.generated
            && !batch.spec.works_out(&batch.spec.fold(&column.name))
            && !supplied.contains(column.name.as_str())
        {
            differences.lacked.push(column.name.clone());
        }
    }
    differences.left_out = left_out(batch);
    differences
}

/// The named fields that nothing reads.
fn left_out(batch: &Batch) -> Vec<String> {
    let (spec, mut names) = (batch.spec, Vec::new());
    if spec.source.match_by == MatchBy::None {
        return names;
    }
    let mut seen = field_names::selected_keys(spec);
    for column in batch.staged() {
        seen.insert(column.key.clone());
        seen.extend(column.declared.iter().flat_map(|own| own.from.iter().chain(&own.was)).map(|name| spec.fold(name)));
    }
    for field in batch.facts.layouts.iter().flat_map(|layout| &layout.fields).filter(|field| !field.is_flattened) {
        let name = field_names::name_of(field);
        if !name.trim().is_empty() && seen.insert(spec.fold(name)) {
            names.push(name.into());
        }
    }
    names
}
