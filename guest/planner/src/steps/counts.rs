//! How a step's result moves rows between the load's counts, which so add up by construction.
//!
//! An accepted row starts as a duplicate. A winner moves to skipped, as unchanged, and from there to its verdict.

use snowplan_model::plan::{Count, Step};

use crate::spec::Spec;

/// What a row counts as until more is known. A plain merge would have to read the table again to say why it skips.
fn skipped(spec: &Spec) -> &'static [Count] {
    if spec.feed.takes_any_order() { &[Count::Skipped, Count::SkippedUnchanged] } else { &[Count::Skipped] }
}

/// `column` counts rows that are no duplicates.
pub(super) fn won(spec: &Spec, step: Step, column: &str) -> Step {
    skipped(spec).iter().fold(step.subtracts(column, Count::Duplicates), |step, count| step.adds(column, *count))
}

/// `column` counts winners that change the table.
pub(super) fn written(spec: &Spec, step: Step, column: &str, count: Count) -> Step {
    skipped(spec).iter().fold(step.adds(column, count), |step, count| step.subtracts(column, *count))
}

/// `column` counts winners that are skipped for this reason.
pub(super) fn skipped_as(spec: &Spec, step: Step, column: &str, reason: Count) -> Step {
    if spec.feed.takes_any_order() {
        step.adds(column, reason).subtracts(column, Count::SkippedUnchanged)
    } else {
        step
    }
}
