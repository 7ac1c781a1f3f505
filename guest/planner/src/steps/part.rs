//! One table's share of a plan, in the order that it was written.

use std::collections::BTreeSet;

use snowplan_model::plan::{Action, Change, Count, Hazard, Phase, Step};

use crate::spec::children::within_child;
use crate::sql::names::ObjectName;
use crate::sql::pretty::subquery;

#[derive(Default)]
pub(crate) struct Part {
    pub(crate) steps: Vec<(Step, Sharing)>,
    /// Queries that give one row each, and share the statement of the check.
    extra_checks: Vec<Step>,
    pub(crate) changes: Vec<Change>,
    /// How often its steps so far take the table's turn.
    pub(crate) turns_taken: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    Own,
    /// It creates, writes to or drops something that other sessions can see, and that is not the table's own.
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

    /// Adds a query on staging that gives one row, and binds nothing, to the statement of the first check.
    pub(crate) fn push_extra_check(&mut self, step: Step) {
        self.extra_checks.push(step);
    }

    /// A sampled plan has one check. A query may there fail on a value that is not proved yet, and the load then only
    /// surveys again.
    pub(crate) fn push_check(&mut self, step: Step, is_sampled: bool) {
        if is_sampled { self.push_extra_check(step) } else { self.push(step) }
    }

    /// A query that would make the statement too long becomes a step of its own.
    pub(crate) fn combine_checks(&mut self, advised_bytes: usize) {
        let mut extras = std::mem::take(&mut self.extra_checks);
        let Some(at) = self.steps.iter().position(|(step, _)| step.phase == Phase::Check) else { return };
        let mut room = advised_bytes.saturating_sub(self.steps[at].0.statement.sql.len());
        let is_apart = |extra: &mut Step| {
            // With its indentation.
            let left = room.checked_sub(extra.statement.sql.len() * 11 / 10);
            room = left.unwrap_or(room);
            // Later steps bind what the first check gives besides its expectations.
            left.is_none() && !extra.expectations.is_empty()
        };
        self.steps.splice(at + 1..at + 1, extras.extract_if(.., is_apart).map(|step| (step, Sharing::Own)));
        if extras.is_empty() {
            return;
        }
        let check = &mut self.steps[at].0;
        // Not indented, since that would add a twentieth to a wide plan.
        let mut sql = format!("SELECT * FROM (\n{}\n) AS proved", check.statement.sql);
        for (extra, number) in extras.into_iter().zip(1..) {
            sql.push_str(&format!(", {} AS also_{number}", subquery(&extra.statement.sql)));
            let (first, rest) = extra.purpose.split_at_checked(1).unwrap_or_default();
            check.purpose.push_str(&format!("; {}{rest}", first.to_lowercase()));
            check.statement.advice = check.statement.advice.take().or(extra.statement.advice);
            check.expectations.extend(extra.expectations);
            check.counters.extend(extra.counters);
            check.hazards.extend(extra.hazards);
        }
        check.statement.sql = sql;
    }

    /// Puts an expectation before the others of its step, whose faults may only follow from its own.
    pub(crate) fn report_first(&mut self, column: &str) {
        for (step, _) in &mut self.steps {
            step.expectations.sort_by_key(|own| own.column.as_deref() != Some(column));
        }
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

    /// [`Part::only_check_from`], for a command: the steps that only read or tidy up stay, wherever they are.
    pub(crate) fn only_reading(&mut self) {
        let (reading, others) = std::mem::take(&mut self.steps)
            .into_iter()
            .partition(|(step, _)| ![Phase::Evolve, Phase::Publish].contains(&step.phase));
        self.steps = reading;
        let start = self.steps.len();
        self.steps.extend::<Vec<_>>(others);
        self.only_check_from(start);
    }

    pub(crate) fn append(&mut self, other: Part) {
        self.steps.extend(other.steps);
        self.changes.extend(other.changes);
    }

    /// Takes over a child's steps. It is staged once its parent is checked, and its rows are not among the parent's counts.
    pub(crate) fn adopt(&mut self, table: &ObjectName, child: Part) {
        for (mut step, sharing) in child.steps {
            step.phase = if step.phase == Phase::Stage { Phase::Check } else { step.phase };
            step.counters.retain(|own| [Count::ChildrenInserted, Count::ChildrenDeleted].contains(&own.name));
            for expectation in &mut step.expectations {
                expectation.advice = within_child(&expectation.advice);
                expectation.explanation.iter_mut().for_each(|own| own.sql = within_child(&own.sql));
            }
            self.steps.push((Step { purpose: format!("{}: {}", table.name.as_str(), step.purpose), ..step }, sharing));
        }
        let named = |own: Change| {
            if own.subject.starts_with("table ") {
                own
            } else {
                Change { subject: format!("{} of {table}", own.subject), ..own }
            }
        };
        self.changes.extend(child.changes.into_iter().map(named));
    }

    /// Has a temporary table dropped at the end, if the session goes on.
    pub(crate) fn drop_later(&mut self, what: &str, table: &ObjectName) {
        self.push(Step::new(Phase::CleanUp, format!("Drop {what}"), format!("DROP TABLE IF EXISTS {}", table.sql())));
    }

    pub(crate) fn change(&mut self, action: Action, subject: String, detail: impl Into<String>) {
        self.changes.push(Change { action, subject, detail: detail.into() });
    }
}
