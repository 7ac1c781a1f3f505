//! The steps that modes share.

pub(crate) mod alter;
pub(crate) mod batch;
pub(crate) mod check;
pub(crate) mod deletes;
pub(crate) mod joined;
pub(crate) mod part;
pub(crate) mod publish;
pub(crate) mod verdicts;

use snowplan_model::plan::{Count, Phase, Statement, Step};

use crate::decide::Load;

/// What a statement calls a row of the table, and a winner of the batch.
const LIVE: &str = "live";
const INCOMING: &str = "incoming";

/// A step that writes to the table, and so may break one of its constraints.
pub(crate) fn writing(load: &Load, purpose: &str, sql: String) -> Step {
    let advice = "the batch must satisfy the table's constraints, and the role must be allowed to write to it";
    Step::new(Phase::Publish, purpose, touching_values(load, sql).advising(advice))
}

/// A statement whose error may quote a value.
pub(crate) fn touching_values(load: &Load, sql: String) -> Statement {
    Statement { confidential: load.may_hold_tagged_values(), ..Statement::from(sql) }
}

/// Moves the winners that `column` counts from skipped to `count`.
pub(crate) fn written(step: Step, column: &str, count: Count) -> Step {
    step.adds(column, count).subtracts(column, Count::Skipped)
}
