//! Removes or flags the live rows whose winner is a delete. A delete of an absent key does nothing.

use snowplan_model::plan::Count;

use super::batch::winners::Which;
use super::part::Part;
use super::publish::merge::Join;
use super::verdicts::update::Update;
use crate::decide::Load;

pub(crate) fn apply(load: &Load, part: &mut Part) {
    if load.rule.deletes_hard() {
        let mut join = Join::new(load, load.decisive(&[]), Which::Deletes);
        join.delete();
        part.push(join.step("Remove the deleted rows"));
    } else if load.rule.delete.is_some() {
        let update = Update::of_soft_delete(load);
        let mut join = Join::new(load, load.decisive(&update.columns), Which::Deletes);
        join.update(&update, Count::Deleted);
        if !join.is_empty() {
            part.push(join.step("Flag the deleted rows"));
        }
    }
}

/// What makes a key a delete, to follow "if".
pub(crate) fn cause(load: &Load) -> String {
    match &load.spec.deletes {
        None => "the rule takes its winner for a delete".into(),
        Some(marker) if marker.values.is_empty() => format!("its winner has {} set", marker.column),
        Some(marker) => {
            let values: Vec<&str> = marker.values.iter().map(|value| value.text.as_str()).collect();
            format!("its winner has {} in {}", values.join(" or "), marker.column)
        }
    }
}
