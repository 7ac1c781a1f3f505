//! Stage three: the statements of a load. Each takes the batch, the target or both, and adds its steps to a `Part`.

pub(crate) mod alter;
pub(crate) mod batch;
pub(crate) mod check;
pub(crate) mod children;
pub(crate) mod counts;
pub(crate) mod part;
pub(crate) mod publish;
pub(crate) mod reach;
pub(crate) mod signed;
pub(crate) mod timeline;
pub(crate) mod turn;
pub(crate) mod verdicts;

use snowplan_model::plan::{Phase, Step};

use crate::decide::target::Target;

/// What a statement calls a row of the table, and a winner of the batch.
pub(crate) const LIVE: &str = "live";
pub(crate) const INCOMING: &str = "incoming";

/// A step that writes to the table, and so may break one of its constraints.
pub(crate) fn writing(target: &Target, purpose: &str, sql: String) -> Step {
    let advice = "the batch must satisfy the table's constraints, and the role must be allowed to write to it";
    Step::new(Phase::Publish, purpose, target.statement(sql).advising(advice))
}

#[cfg(test)]
mod tests;
