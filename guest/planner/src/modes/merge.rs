//! Inserts new keys, and updates or deletes a live row whose incoming one ranks at least as high.

use snowplan_model::plan::{Count, Phase, Step};

use super::LoadMode;
use crate::decide::Load;
use crate::spec::mode::{KeyUse, ModeRules};
use crate::sql::names::ObjectName;
use crate::steps::batch::winners::Which;
use crate::steps::check::forecast::Forecast;
use crate::steps::deletes;
use crate::steps::part::Part;
use crate::steps::publish::merge::Join;
use crate::steps::publish::{insert, snapshot, swap, tombstones};
use crate::steps::verdicts::update::Update;
use crate::steps::verdicts::{bounds, timeline};

pub(super) struct Merge;

impl LoadMode for Merge {
    fn rules(&self) -> ModeRules {
        ModeRules { keys: KeyUse::Required, applies_changes: true, ..ModeRules::named("merge") }
    }

    fn summary(&self, batch: &str, table: &ObjectName) -> String {
        format!("Merge {batch} into {table}")
    }

    fn effect(&self, load: &Load) -> String {
        match &load.rule.delete {
            _ if load.rule.marking.is_some() => {
                "rows are inserted and updated, and missing ones are flagged as deleted".into()
            }
            _ if load.spec.feed.snapshot.is_some() => {
                "rows are inserted and updated, and missing ones are deleted".into()
            }
            None => "new keys are inserted, and changed rows are updated".into(),
            Some(_) if load.rule.deletes_hard() => "rows are inserted, updated and deleted".into(),
            Some(_) => "rows are inserted, updated and flagged as deleted".into(),
        }
    }

    fn account(&self, load: &Load) -> Vec<String> {
        let is_ranked = load.rule.rank.columns().next().is_some();
        let unless = if is_ranked { ", unless the live row ranks higher" } else { "" };
        let others = match &load.spec.feed.snapshot {
            None => "stay as they are",
            Some(_) if load.rule.marking.is_some() => "are flagged as deleted",
            Some(_) => "are deleted",
        };
        let mut sentences = vec![format!(
            "A new key is inserted, and a live row is updated where it differs{unless}. Live rows whose key is not in \
             the batch {others}."
        )];
        if load.spec.feed.has_dated_snapshots() {
            sentences.push("Only the newest snapshot counts: an older one changes nothing.".into());
        }
        if load.rule.delete.is_some() {
            let fate = if load.rule.deletes_hard() { "deleted" } else { "flagged as deleted, and keeps its values," };
            sentences.push(format!("A live row is {fate} if {}{unless}.", deletes::cause(load)));
        }
        if load.spec.feed.remembers_deletes {
            sentences.push("Deletes are remembered, so an older row that comes later does not revive its key.".into());
        }
        sentences
    }

    fn publish(&self, load: &Load, part: &mut Part) {
        snapshot::drop_missing(load, part);
        if load.timeline.is_some() {
            timeline::publish(load, part);
        } else if !load.facts.is_empty() {
            write_winners(load, part);
            tombstones::remember(load, part);
        }
        snapshot::record(load, part);
    }

    fn forecast(&self, load: &Load, forecast: &mut Forecast) {
        snapshot::forecast_missing(load, forecast);
        if load.timeline.is_some() {
            forecast.timeline(load);
        } else if !load.facts.is_empty() {
            forecast.winners(load);
        }
    }
}

fn write_winners(load: &Load, part: &mut Part) {
    if load.starts_empty() {
        return part.push(insert::every_row(load));
    }
    bounds::note(load, part);
    // Hard deletes join in, so that the live table is read once. A soft one is an update, and could not be
    // counted apart.
    if load.spec.abilities().counts_each_action && load.rule.deletes_hard() {
        let mut join = Join::new(load, load.staged().collect(), Which::All);
        join.delete();
        return part.push(upsert(load, join).step("Insert new keys, update the rows that changed, and delete"));
    }
    deletes::apply(load, part);
    if swap::is_possible(load) {
        return swap::apply(load, part);
    }
    let join = upsert(load, Join::new(load, load.supplied().collect(), Which::Rows));
    let merge = join.step("Insert new keys, and update the rows that changed");
    if load.spec.abilities().counts_each_action {
        return part.push(merge);
    }
    // With one total, the table's growth tells inserts from updates.
    part.push(count(load, "Count the live rows").subtracts(LIVE_ROWS, Count::Inserted).adds(LIVE_ROWS, Count::Updated));
    part.push(merge);
    part.push(count(load, "Count them again").adds(LIVE_ROWS, Count::Inserted).subtracts(LIVE_ROWS, Count::Updated));
}

const LIVE_ROWS: &str = "live_rows";

fn upsert<'l>(load: &'l Load, mut join: Join<'l>) -> Join<'l> {
    join.update(&Update::of_row(load), Count::Updated);
    join.insert(if load.spec.abilities().counts_each_action { Count::Inserted } else { Count::Updated });
    join
}

fn count(load: &Load, purpose: &str) -> Step {
    Step::new(Phase::Publish, purpose, format!("SELECT COUNT(*) AS {LIVE_ROWS} FROM {}", load.table.sql()))
}
