//! The steps that change the live rows, which the plan makes atomic.

mod insert;
mod merge;
mod replace;
mod snapshot;
mod swap;
mod tombstones;

use super::part::Part;
use super::timeline::{self, TimelineInputs};
use super::verdicts::upsert::Upsert;
use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;

pub(crate) fn rows(batch: &Batch, target: &Target, strategy: &Strategy, state: Option<&ChangeState>, part: &mut Part) {
    if !strategy.publishes() {
        return;
    }
    let upsert = Upsert::new(batch, target, state);
    snapshot::drop_missing(batch, target, part);
    match strategy {
        Strategy::Nothing | Strategy::OnlyMissing => {}
        Strategy::Insert => part.push(insert::every_row(batch, target)),
        Strategy::Merge => merge::publish(&upsert, part),
        Strategy::Swap => swap::publish(&upsert, part),
        Strategy::Timeline(lineup) => timeline::publish(&TimelineInputs { batch, target, state }, lineup, part),
        Strategy::ReplaceSlice(slice) => replace::slice(batch, target, slice, part),
        Strategy::ReplaceRows => replace::rows(batch, target, part),
        Strategy::Recreate => replace::table(batch, target, part),
    }
    snapshot::redate(batch, target, part);
    tombstones::remember(&upsert, part);
    if let Some(state) = state {
        snapshot::record(batch, state, part);
    }
}
