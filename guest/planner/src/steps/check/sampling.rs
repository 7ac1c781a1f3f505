//! Has the check verify what a sampled survey assumed. If it or a copy fails, the load surveys thoroughly, and it is
//! that second plan which says what is wrong.

use snowplan_model::plan::{Expectation, Phase, StaleOn, Step};

use crate::decide::batch::Batch;
use crate::steps::part::Part;

const MESSAGE: &str = "the files are not all like the start of the first";
const ADVICE: &str = "survey them thoroughly";

/// Has the reader's own doubts counted with the check.
pub(crate) fn verify_layout(batch: &Batch, part: &mut Part) {
    if let Some(sql) = batch.source.reader.doubts(batch.facts, &batch.scratch.staging()) {
        let step = Step::new(Phase::Check, "verify every file's fields", sql);
        part.push_extra_check(step.expecting(Expectation::equals("doubts", 0, MESSAGE, ADVICE)));
    }
}

/// Marks the steps whose failure only shows that the survey assumed too much.
pub(crate) fn mark_for_resurvey(batch: &Batch, part: &mut Part) {
    if !batch.facts.sampled {
        return;
    }
    if let Some((check, _)) = part.steps.iter_mut().find(|(step, _)| step.phase == Phase::Check) {
        let some = super::exactness::some_rows("rows_read", MESSAGE, ADVICE);
        check.expectations.push(some);
        if batch.spec.max_rejects > 0 {
            check.expectations.push(Expectation::equals("rejected", 0, MESSAGE, ADVICE));
        }
    }
    for (step, _) in part.steps.iter_mut().filter(|(step, _)| [Phase::Stage, Phase::Check].contains(&step.phase)) {
        step.stale_on.push(StaleOn::SampleFailed);
        // A check's condition may name a column that only a later file has.
        step.stale_on
            .extend(batch.spec.abilities().unknown_column_codes.iter().map(|code| StaleOn::Code((*code).into())));
        for expectation in &mut step.expectations {
            expectation.explanation = None;
        }
    }
}
