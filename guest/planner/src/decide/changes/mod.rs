//! What a load needs when its rows are more than upserts: slices, timelines and the state that they keep.

pub(crate) mod change_state;
pub(crate) mod slice;
pub(crate) mod timeline;

use snowplan_model::protocol::Refusal;

use super::batch::lacked_columns;
use super::fields::incoming;
use crate::base::advice;
use crate::sources;
use crate::spec::Spec;
use crate::spec::changes::{LACKED_COLUMNS, PartialRows, SnapshotTime};
use crate::stored::change_state::{self as memory, Header};
use crate::stored::facts::Facts;

/// Adds to the request what the table's memory and the files say of the feed.
pub(crate) fn complete(spec: &mut Spec, facts: &Facts) -> Result<(), Refusal> {
    if spec.marks_loaded {
        return Ok(());
    }
    if let Some(header) = &facts.change_state {
        honour(spec, facts, header)?;
    }
    if spec.feed.partial.is_none() && spec.tells_absent_from_null() && has_partial_rows(spec, facts) {
        spec.feed.partial = Some(PartialRows { is_remembered: spec.mode.keeps_versions, ..LACKED_COLUMNS });
    }
    Ok(())
}

/// A request that leaves a setting out does not undo what earlier loads have established.
fn honour(spec: &mut Spec, facts: &Facts, header: &Header) -> Result<(), Refusal> {
    let table = memory::table(spec, &facts.table.name(spec));
    let refuse = |key: &str, message: &str, remedy: String| {
        let advice = format!("{remedy}; to start again from the live rows, run DROP TABLE {}", table.sql());
        Err(Refusal::data(format!("{} {message}", spec.table), advice).at(&[key]))
    };
    let is_history = header.terms.as_ref().is_some_and(|terms| terms.keeps_versions());
    if is_history && !spec.mode.keeps_versions {
        return refuse(
            "mode",
            "keeps the history of its keys, which this load would overwrite",
            advice::set(&[], "mode", "history"),
        );
    }
    if spec.recreate && spec.abilities().ddl_commits {
        return refuse(
            "recreate",
            "has a memory, which cannot end in the statement that creates it anew",
            super::guards::preconditions::only_rows(),
        );
    }
    if header.as_of.is_some() && matches!(spec.feed.snapshot, Some(SnapshotTime::Unstated)) {
        let remedy = "under [snapshot], give as_of the moment at which this one was taken".into();
        return refuse("snapshot", "has had dated snapshots, and this one may be older than those", remedy);
    }
    let Some(terms) = header.terms.as_ref().filter(|_| facts.remembered.has_keys || is_history) else { return Ok(()) };
    if spec.mode.resets_ledger || (spec.feed.forgets_deletes && !spec.feed.takes_any_order()) {
        return Ok(());
    }
    let has_rank = !spec.rank.is_empty() || spec.plugin.is_some() || is_history;
    if spec.mode.keys != crate::spec::mode::KeyUse::Required || !has_rank {
        let mut settings = vec![
            advice::set(&[], "mode", "merge"),
            advice::set(&[], "primary_keys", terms.keys.iter().collect::<Vec<_>>()),
        ];
        settings.extend((!terms.ranks.is_empty()).then(|| advice::set(&[], "replication_keys", &terms.ranks)));
        return refuse(
            "mode",
            "has deletes or partial rows remembered, which only a ranked merge honours",
            settings.join(", and "),
        );
    }
    spec.feed.remembers_deletes |= !spec.feed.forgets_deletes;
    let has_masks = facts.remembered.has_masks || (is_history && !header.late.is_empty());
    if has_masks && spec.feed.partial.is_none() && spec.mode.applies_changes && !terms.soft_deletes {
        let absent = spec.feed.absent != Some(false);
        spec.feed.partial = Some(PartialRows { absent, is_remembered: true, ..LACKED_COLUMNS });
    }
    Ok(())
}

/// Whether a key's highest change may leave a cell to another change. A merge of the winners leaves the columns that
/// all files lack, and so does, unless a delete has emptied them in between.
fn has_partial_rows(spec: &Spec, facts: &Facts) -> bool {
    let resolved = sources::of(spec, facts).and_then(|source| incoming::resolve(spec, facts, source.reader.as_ref()));
    let columns = resolved.unwrap_or_default();
    let cells = || columns.iter().filter(|column| !column.transient && spec.partial_rows(&column.key).is_some());
    let supplied = columns.iter().map(|column| column.key.as_str()).collect();
    let lacks = !lacked_columns(spec, facts, &supplied).is_empty();
    let adds =
        facts.table.columns.is_some() && spec.evolution.alters_table() && cells().any(|column| column.live.is_none());
    cells().any(|column| column.partial)
        || (spec.mode.keeps_versions && (lacks || adds))
        || (lacks && spec.deletes.is_some() && !spec.deletes_softly())
}
