//! One table's share of a plan, in the order that it was written.

use std::collections::BTreeSet;

use snowplan_model::plan::{Action, Change, Hazard, Phase, Step};

use crate::sql::names::ObjectName;

#[derive(Default)]
pub(crate) struct Part {
    pub(crate) steps: Vec<(Step, Sharing)>,
    /// Queries that give one row each, and share the statement of the check.
    pub(crate) extra_checks: Vec<Step>,
    pub(crate) changes: Vec<Change>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    Own,
    /// It creates or writes to something that loads into other tables use too.
    Shared,
}

impl Part {
    pub(crate) fn push(&mut self, step: Step) {
        self.steps.push((step, Sharing::Own));
    }

    pub(crate) fn extend(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.steps.extend(steps.into_iter().map(|step| (step, Sharing::Own)));
    }

    pub(crate) fn push_shared(&mut self, step: Step) {
        self.steps.push((step, Sharing::Shared));
    }

    /// For a dry run: of the steps from this index on, keeps only the checks. The last check takes the hazards of those
    /// that go, so that the dry run is denied whatever the load would be.
    pub(crate) fn only_check_from(&mut self, start: usize) {
        let dropped = self.steps.extract_if(start.., |(step, _)| step.phase != Phase::Check);
        let hazards: BTreeSet<Hazard> = dropped.flat_map(|(step, _)| step.hazards).collect();
        if let Some((check, _)) = self.steps.iter_mut().rfind(|(step, _)| step.phase == Phase::Check) {
            check.hazards.retain(|own| !hazards.contains(own));
            check.hazards.extend(hazards);
        }
    }

    /// Has a temporary table dropped at the end, if the session goes on.
    pub(crate) fn drop_later(&mut self, what: &str, table: &ObjectName) {
        self.push(Step::new(Phase::CleanUp, format!("Drop {what}"), format!("DROP TABLE IF EXISTS {}", table.sql())));
    }

    pub(crate) fn change(&mut self, action: Action, subject: String, detail: impl Into<String>) {
        self.changes.push(Change { action, subject, detail: detail.into() });
    }
}
