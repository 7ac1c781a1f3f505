//! The steps that change the live rows, which the plan makes atomic.

mod insert;
mod merge;
mod replace;
mod snapshot;
mod swap;
mod tombstones;

use snowplan_model::plan::Step;

use super::part::Part;
use super::timeline::{self, TimelineInputs};
use super::verdicts::upsert::Upsert;
use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;

/// The steps `ahead` come just before the first row changes. Any verdicts are listed by then, unless a snapshot lacks rows.
pub(crate) fn rows(
    batch: &Batch,
    target: &Target,
    strategy: &Strategy,
    state: Option<&ChangeState>,
    mut ahead: Vec<Step>,
    part: &mut Part,
) {
    if !strategy.publishes() {
        return;
    }
    let upsert = Upsert::new(batch, target, state);
    if !lists_verdicts_first(batch, strategy) {
        part.extend(ahead.drain(..));
    }
    snapshot::drop_missing(batch, target, part);
    match strategy {
        Strategy::Nothing | Strategy::OnlyMissing => {}
        Strategy::Insert => part.push(insert::every_row(batch, target)),
        Strategy::Merge => merge::publish(&upsert, part),
        Strategy::Swap => swap::publish(&upsert, ahead, part),
        Strategy::Timeline(lineup) => timeline::publish(&TimelineInputs { batch, target, state }, lineup, part),
        Strategy::ReplaceSlice(slice) => replace::slice(batch, target, slice, part),
        Strategy::ReplaceRows => replace::rows(batch, target, part),
        Strategy::Recreate => replace::table(batch, target, part),
    }
    snapshot::redate(batch, target, part);
}

/// Whether the table of verdicts says of every row that changes that it does.
pub(crate) fn lists_verdicts_first(batch: &Batch, strategy: &Strategy) -> bool {
    matches!(strategy, Strategy::Swap) && batch.spec.feed.snapshot.is_none()
}

/// Follows [`rows`].
pub(crate) fn memory(
    batch: &Batch,
    target: &Target,
    strategy: &Strategy,
    state: Option<&ChangeState>,
    part: &mut Part,
) {
    if !strategy.publishes() {
        return;
    }
    if let Some(lineup) = strategy.timeline() {
        timeline::remember(&TimelineInputs { batch, target, state }, lineup, part);
    }
    tombstones::remember(&Upsert::new(batch, target, state), part);
    if let Some(state) = state {
        snapshot::record(batch, state, part);
    }
}
