//! How the batch's rows reach the table.

use snowplan_model::request::Mode;

use super::batch::Batch;
use super::changes::slice::Slice;
use super::changes::timeline::Timeline;
use super::target::{TableAction, Target};

/// Whatever the strategy, a merge also removes the keys that a snapshot lacks, and remembers its deletes.
pub(crate) enum Strategy<'a> {
    /// No row changes.
    Nothing,
    /// An empty snapshot has no row to write, and lacks every key.
    OnlyMissing,
    /// Every winner is added, and no live row is read.
    Insert,
    /// `MERGE` sets the winners against the live rows.
    Merge,
    /// The quick merge: deletes the rows that change by their id, and inserts them anew. An update in place would
    /// rewrite every block that holds one.
    Swap,
    /// Every change of a key is lined up by rank. That takes three times as long as a merge of the winners.
    Timeline(Box<Timeline<'a>>),
    /// The winners take the place of the live rows: of a slice, of all of them, or in a table that is created anew.
    ReplaceSlice(Slice),
    ReplaceRows,
    Recreate,
}

/// Whether the load may change a row.
pub(super) fn publishes(batch: &Batch, target: &Target) -> bool {
    let (spec, facts) = (batch.spec, batch.facts);
    let needs_rows = spec.feed.snapshot_column().is_some() || spec.slices_by_values();
    let empties = spec.mode.removes_absent_rows && !facts.has_nothing_new() && !needs_rows;
    target.action != TableAction::StaysAbsent && !spec.marks_loaded && (!facts.is_empty() || empties)
}

impl<'a> Strategy<'a> {
    pub(super) fn choose(batch: &Batch, target: &Target, slice: Option<Slice>, timeline: Option<Timeline<'a>>) -> Self {
        let spec = batch.spec;
        // A table that is born in the publishing transaction can have no row to match.
        let starts_empty = target.action == TableAction::Created && !spec.abilities().ddl_commits;
        match (spec.mode.kind, slice, timeline) {
            _ if !publishes(batch, target) => Self::Nothing,
            (Mode::Append, ..) => Self::Insert,
            (Mode::Replace, Some(slice), _) => Self::ReplaceSlice(slice),
            (Mode::Replace, ..) if target.action == TableAction::Recreated => Self::Recreate,
            (Mode::Replace, ..) => Self::ReplaceRows,
            (_, _, Some(timeline)) if spec.needs_every_change() => Self::Timeline(Box::new(timeline)),
            _ if batch.facts.is_empty() => Self::OnlyMissing,
            _ if starts_empty => Self::Insert,
            (Mode::Merge, ..) if can_swap(target) => Self::Swap,
            (Mode::Merge | Mode::InsertNew | Mode::History, ..) => Self::Merge,
        }
    }

    pub(crate) fn publishes(&self) -> bool {
        !matches!(self, Self::Nothing)
    }

    pub(crate) fn timeline(&self) -> Option<&Timeline<'a>> {
        if let Self::Timeline(timeline) = self { Some(timeline) } else { None }
    }

    pub(crate) fn slice(&self) -> Option<&Slice> {
        if let Self::ReplaceSlice(slice) = self { Some(slice) } else { None }
    }
}

/// Rows are found by their id, which a column of that name would hide.
pub(crate) fn can_swap(target: &Target) -> bool {
    let live = target.live.live_columns().iter().map(|column| column.name.as_str());
    let mut names = live.chain(target.columns.iter().map(|column| column.name.as_str()));
    target.live.swappable
        && target.spec.abilities().has_row_ids
        && !names.any(|name| name.eq_ignore_ascii_case("rowid"))
}
