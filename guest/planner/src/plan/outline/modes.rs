//! What each mode does to the live rows, in words.

use snowplan_model::request::Mode;

use crate::decide::Load;
use crate::decide::batch::Batch;
use crate::decide::target::TableAction;
use crate::spec::slice::SliceSpec;
use crate::sql::names::ObjectName;

/// `batch` is what the batch is called.
pub(super) fn summary(mode: Mode, batch: &str, table: &ObjectName) -> String {
    match mode {
        Mode::Append => format!("Append {batch} to {table}"),
        Mode::InsertNew => format!("Insert the new keys of {batch} into {table}"),
        Mode::Merge => format!("Merge {batch} into {table}"),
        Mode::Replace => format!("Replace the rows of {table} with {batch}"),
        Mode::History => format!("Add {batch} to the history in {table}"),
    }
}

/// As a phrase.
pub(super) fn effect(Load { batch, target, .. }: &Load) -> String {
    let (spec, rule) = (batch.spec, &batch.rule);
    let phrase = match spec.mode.kind {
        Mode::Append => "every row is added, and no live row changes",
        Mode::InsertNew => "new keys are inserted, and no live row changes",
        Mode::Merge if rule.marking.is_some() => {
            "rows are inserted and updated, and missing ones are flagged as deleted"
        }
        Mode::Merge if spec.feed.snapshot.is_some() => "rows are inserted and updated, and missing ones are deleted",
        Mode::Merge if rule.deletes_hard() => "rows are inserted, updated and deleted",
        Mode::Merge if rule.delete.is_some() => "rows are inserted, updated and flagged as deleted",
        Mode::Merge => "new keys are inserted, and changed rows are updated",
        Mode::Replace if target.action == TableAction::Created => "the new table gets the batch's rows",
        Mode::Replace if spec.slice.is_some() => "the live rows of a slice are replaced",
        Mode::Replace if batch.facts.is_empty() => "every live row is removed",
        Mode::Replace => "every live row is replaced",
        Mode::History => "versions are opened and closed",
    };
    phrase.into()
}

/// What becomes of the winners and the live rows, in sentences.
pub(super) fn account(Load { batch, .. }: &Load) -> Vec<String> {
    let left_out = delete_cause(batch).map(|cause| format!("A key is left out if {cause}."));
    let sentences = match batch.spec.mode.kind {
        Mode::Append => vec![Some("Every row is added. No live row is changed or removed.".into())],
        Mode::InsertNew => {
            vec![Some("A key that the table lacks is inserted. No live row is changed or removed.".into()), left_out]
        }
        Mode::Merge => merge(batch),
        Mode::Replace => [replace(batch), vec![left_out]].concat(),
        Mode::History => vec![
            Some(
                "A row that differs from the one before it closes that version and opens another. A late one is spliced \
                 in, and may move or merge the versions around it."
                    .into(),
            ),
            delete_cause(batch).map(|cause| format!("A key's version is closed if {cause}.")),
            batch.spec.feed.snapshot.as_ref().map(|_| "A key that the snapshot lacks has its version closed.".into()),
        ],
    };
    sentences.into_iter().flatten().collect()
}

fn merge(batch: &Batch) -> Vec<Option<String>> {
    let (feed, rule) = (&batch.spec.feed, &batch.rule);
    let unless = if rule.rank.columns().next().is_some() { ", unless the live row ranks higher" } else { "" };
    let others = match &feed.snapshot {
        None => "stay as they are",
        Some(_) if rule.marking.is_some() => "are flagged as deleted",
        Some(_) => "are deleted",
    };
    let deleted = if rule.deletes_hard() { "deleted" } else { "flagged as deleted, and keeps its values," };
    vec![
        Some(format!(
            "A new key is inserted, and a live row is updated where it differs{unless}. Live rows whose key is not in \
             the batch {others}."
        )),
        feed.has_dated_snapshots().then(|| "Only the newest snapshot counts: an older one changes nothing.".into()),
        delete_cause(batch).map(|cause| format!("A live row is {deleted} if {cause}{unless}.")),
        feed.remembers_deletes
            .then(|| "Deletes are remembered, so an older row that comes later does not revive its key.".into()),
    ]
}

fn replace(batch: &Batch) -> Vec<Option<String>> {
    let Some(slice) = &batch.spec.slice else {
        return vec![Some(match batch.facts.is_empty() {
            true => "Every live row is removed. The batch has no rows, so the table ends empty.".into(),
            false => "Every live row is removed, and the batch's rows take their place, at one moment.".into(),
        })];
    };
    vec![
        Some(format!("The live rows {} are removed, and the batch's rows take their place.", described(slice))),
        (!batch.rule.keys.is_empty())
            .then(|| "A key of the batch leaves any other slice, unless it ranks higher there.".into()),
    ]
}

fn described(slice: &SliceSpec) -> String {
    let mut parts = Vec::new();
    for limit in &slice.limits {
        parts.push(format!("with {} {} {}", limit.column, limit.operator, limit.value));
    }
    if !slice.by.is_empty() {
        parts.push(format!("whose {} the batch has too", slice.by.join(" and ")));
    }
    parts.join(", and ")
}

/// What makes a key a delete, to follow "if". None if nothing can.
fn delete_cause(batch: &Batch) -> Option<String> {
    batch.rule.delete.as_ref()?;
    Some(match &batch.spec.deletes {
        None => "the rule takes its winner for a delete".into(),
        Some(marker) if marker.values.is_empty() => format!("its winner has {} set", marker.column),
        Some(marker) => {
            let values: Vec<&str> = marker.values.iter().map(|value| value.text.as_str()).collect();
            format!("its winner has {} in {}", values.join(" or "), marker.column)
        }
    })
}
