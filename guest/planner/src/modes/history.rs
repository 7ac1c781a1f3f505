//! Keeps every version of each key, with the period in which it held.

use super::LoadMode;
use crate::decide::Load;
use crate::spec::mode::{KeyUse, ModeRules};
use crate::sql::names::ObjectName;
use crate::steps::check::forecast::Forecast;
use crate::steps::deletes;
use crate::steps::part::Part;
use crate::steps::publish::snapshot;
use crate::steps::verdicts::timeline;

pub(super) struct KeepHistory;

impl LoadMode for KeepHistory {
    fn rules(&self) -> ModeRules {
        ModeRules { keys: KeyUse::Required, applies_changes: true, keeps_versions: true, ..ModeRules::named("history") }
    }

    fn summary(&self, batch: &str, table: &ObjectName) -> String {
        format!("Add {batch} to the history in {table}")
    }

    fn effect(&self, _load: &Load) -> String {
        "versions are opened and closed".into()
    }

    fn account(&self, load: &Load) -> Vec<String> {
        let mut sentences = vec![
            "A row that differs from the one before it closes that version and opens another. A late one is spliced \
             in, and may move or merge the versions around it."
                .to_owned(),
        ];
        if load.rule.delete.is_some() {
            sentences.push(format!("A key's version is closed if {}.", deletes::cause(load)));
        }
        if load.spec.feed.snapshot.is_some() {
            sentences.push("A key that the snapshot lacks has its version closed.".into());
        }
        sentences
    }

    fn publish(&self, load: &Load, part: &mut Part) {
        timeline::publish(load, part);
        snapshot::record(load, part);
    }

    fn forecast(&self, load: &Load, forecast: &mut Forecast) {
        forecast.timeline(load);
    }
}
