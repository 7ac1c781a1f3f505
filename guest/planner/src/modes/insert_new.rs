//! Inserts the keys that the table lacks, and touches no live row.

use snowplan_model::plan::Count;

use super::LoadMode;
use crate::decide::Load;
use crate::spec::mode::{KeyUse, ModeRules};
use crate::sql::names::ObjectName;
use crate::steps::batch::winners::Which;
use crate::steps::check::forecast::Forecast;
use crate::steps::deletes;
use crate::steps::part::Part;
use crate::steps::publish::insert;
use crate::steps::publish::merge::Join;
use crate::steps::verdicts::bounds;

pub(super) struct InsertNew;

impl LoadMode for InsertNew {
    fn rules(&self) -> ModeRules {
        ModeRules { keys: KeyUse::Required, ..ModeRules::named("insert-new") }
    }

    fn summary(&self, batch: &str, table: &ObjectName) -> String {
        format!("Insert the new keys of {batch} into {table}")
    }

    fn effect(&self, _load: &Load) -> String {
        "new keys are inserted, and no live row changes".into()
    }

    fn account(&self, load: &Load) -> Vec<String> {
        let mut sentences =
            vec!["A key that the table lacks is inserted. No live row is changed or removed.".to_owned()];
        if load.rule.delete.is_some() {
            sentences.push(format!("A key is left out if {}.", deletes::cause(load)));
        }
        sentences
    }

    fn publish(&self, load: &Load, part: &mut Part) {
        if load.starts_empty() {
            return part.push(insert::every_row(load));
        }
        bounds::note(load, part);
        let mut join = Join::new(load, load.supplied().collect(), Which::Rows);
        join.insert(Count::Inserted);
        part.push(join.step("Insert the keys that the table lacks"));
    }

    fn forecast(&self, load: &Load, forecast: &mut Forecast) {
        forecast.new_keys(load);
    }
}
