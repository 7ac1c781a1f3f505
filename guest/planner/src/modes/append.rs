//! Adds every row.

use super::LoadMode;
use crate::decide::Load;
use crate::spec::mode::ModeRules;
use crate::sql::names::ObjectName;
use crate::steps::check::forecast::Forecast;
use crate::steps::part::Part;
use crate::steps::publish::insert;

pub(super) struct Append;

impl LoadMode for Append {
    fn rules(&self) -> ModeRules {
        ModeRules { tracks_by_default: true, ..ModeRules::named("append") }
    }

    fn summary(&self, batch: &str, table: &ObjectName) -> String {
        format!("Append {batch} to {table}")
    }

    fn effect(&self, _load: &Load) -> String {
        "every row is added, and no live row changes".into()
    }

    fn account(&self, _load: &Load) -> Vec<String> {
        vec!["Every row is added. No live row is changed or removed.".into()]
    }

    fn publish(&self, load: &Load, part: &mut Part) {
        part.push(insert::every_row(load));
    }

    fn forecast(&self, load: &Load, forecast: &mut Forecast) {
        forecast.every_row(load);
    }
}
