//! The request's `[[checks]]`, all in one pass over the deduplicated batch.

use snowplan_model::plan::{Comparison, Expectation, Explanation, Hazard, Phase, Step};

use super::exactness::some_rows;
use super::{examples, shrinking};
use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::decide::guards::preconditions::EMPTY_REPLACE_ADVICE;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;
use crate::spec::checks::{BatchCheck, Test};
use crate::sql::FILE;
use crate::sql::pretty::{aliased, all, case, clause, count_where, subquery, verbatim};
use crate::steps::batch::snapshots;
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::timeline;
use crate::steps::verdicts::slice;

pub(super) const ADVICE: &str = "correct the files or the check, and load again";

/// An aggregate over the batch, and what it must be.
struct Measured {
    measure: String,
    expectation: Expectation,
}

pub(crate) fn run(batch: &Batch, target: &Target, strategy: &Strategy, part: &mut Part) {
    let (mut measured, mut hazards) = (Vec::new(), Vec::new());
    if !batch.facts.has_nothing_new() {
        for (check, number) in batch.spec.checks.iter().zip(1..) {
            let Some(found) = measure(batch, target, strategy, check, &format!("check_{number}")) else { continue };
            measured.push(found);
            if let Test::Condition(_) = check.test {
                hazards = vec![Hazard::RunsRequestSql];
            }
        }
    }
    if batch.refuses_empty() && batch.rule.delete.is_some() && batch.spec.feed.snapshot.is_none() {
        let message = "every row is a delete, and a replace would empty the table";
        let expectation = some_rows("surviving", message, EMPTY_REPLACE_ADVICE);
        measured.push(Measured { measure: aliased(&surviving(batch, strategy), "surviving"), expectation });
    }
    if let Some(is_outside) = strategy.slice().and_then(|own| slice::is_outside(batch, own)) {
        let message = "rows outside replace_where, which a later load of their own slice would not find: {actual}";
        let none = Expectation::equals("outside", 0, message, "load only the slice's rows, or use replace_by");
        let expectation = Expectation { explanation: Some(explain(batch, strategy, &is_outside)), ..none };
        measured.push(Measured { measure: aliased(&count_where(&is_outside), "outside"), expectation });
    }
    if measured.is_empty() && strategy.timeline().is_none() {
        return;
    }
    let (mut measures, expectations): (Vec<_>, _) =
        measured.into_iter().map(|own| (own.measure, own.expectation)).unzip();
    let rows = if strategy.timeline().is_some() {
        measures.extend(timeline::totals());
        outcome(batch)
    } else if batch.facts.is_empty() {
        staged_rows::raw(batch, Position::Unneeded).select(&[FILE.into()], "")
    } else {
        let has_conditions = !hazards.is_empty() || strategy.slice().is_some();
        let columns = if has_conditions {
            batch.staged().collect()
        } else {
            batch.decisive(&batch.staged().take(1).collect::<Vec<_>>())
        };
        winners::select(batch, &columns, Which::All)
    };
    let statement = batch
        .statement(format!("{}\nFROM {} AS batch", clause("SELECT", &measures), subquery(&rows)))
        .advising("a check's condition is SQL for this engine, over the columns that the batch supplies");
    let step = match strategy.timeline() {
        Some(_) => timeline::counted(
            batch.spec,
            Step::new(Phase::Check, "Count the changes, and run any checks on them", statement),
        ),
        None => Step::new(Phase::Check, "Run the checks on the deduplicated batch", statement),
    };
    part.push_check(Step { expectations, hazards, ..step }, batch.facts.sampled);
}

/// None if there is nothing for the check to look at.
fn measure(batch: &Batch, target: &Target, strategy: &Strategy, check: &BatchCheck, column: &str) -> Option<Measured> {
    let failed = check.failed();
    let (measure, expectation) = match &check.test {
        Test::Condition(_) if batch.facts.is_empty() => return None,
        Test::Condition(condition) => {
            let fails = format!("NOT {}", verbatim(condition));
            let none = Expectation::equals(column, 0, format!("{failed}; rows that break it: {{actual}}"), ADVICE);
            let conditions: Vec<String> = is_row(batch, strategy).into_iter().chain([fails.clone()]).collect();
            (
                count_where(&all(&conditions)),
                Expectation { explanation: Some(explain(batch, strategy, &fails)), ..none },
            )
        }
        Test::MinRows(least) => {
            let message = format!("{failed}: the batch has {{actual}} rows, and needs {least}");
            let enough = Expectation::equals(column, least, message, ADVICE);
            let mut rows = if strategy.timeline().is_some() { timeline::changes() } else { "COUNT(*)".into() };
            if batch.may_repeat() {
                // Files that were loaded before pass, under any name.
                let repeats = format!("(SELECT COUNT(repeats_to) FROM {}) > 0", batch.scratch.files().sql());
                rows = case(None, &[(format!("COUNT(*) = 0 AND {repeats}"), least.to_string())], Some(&rows));
            }
            (
                unless_outdated(batch, rows, &least.to_string()),
                Expectation { comparison: Comparison::AtLeast, ..enough },
            )
        }
        // These have statements of their own.
        Test::MaxChanged(_) | Test::Aggregate(_) => return None,
        Test::MaxShrink(_) | Test::DefaultShrink => {
            let (lost, expectation) =
                shrinking::measure(batch, target, strategy, check, &surviving(batch, strategy), column)?;
            (unless_outdated(batch, lost, "0"), expectation)
        }
    };
    Some(Measured { measure: aliased(&measure, column), expectation })
}

/// A snapshot that changes nothing passes.
fn unless_outdated(batch: &Batch, measure: String, instead: &str) -> String {
    match snapshots::is_current(batch) {
        Some(is_current) => case(None, &[(is_current, measure)], Some(instead)),
        None => measure,
    }
}

/// A timeline's rows are checked as they will be written, with their unchanged cells filled in.
fn outcome(batch: &Batch) -> String {
    format!("SELECT *\nFROM {}", batch.scratch.outcome().sql())
}

fn is_row(batch: &Batch, strategy: &Strategy) -> Option<String> {
    if strategy.timeline().is_some() {
        return Some(timeline::is_written_row());
    }
    Which::Rows.condition(&batch.rule.delete.as_ref()?.plain())
}

fn surviving(batch: &Batch, strategy: &Strategy) -> String {
    if strategy.timeline().is_some() {
        return timeline::surviving();
    }
    is_row(batch, strategy).as_deref().map_or("COUNT(*)".into(), count_where)
}

/// The place and the key of the first rows for which a condition `fails`.
fn explain(batch: &Batch, strategy: &Strategy, fails: &str) -> Explanation {
    let columns: Vec<&LoadColumn> = batch.staged().collect();
    let what = examples::key(batch, "batch").unwrap_or("'breaks the check'".into());
    let rows = subquery(&match strategy.timeline() {
        Some(_) => format!("{}\nWHERE {}", outcome(batch), timeline::is_written_row()),
        None => winners::placed(batch, &columns, Which::Rows),
    });
    examples::of_rows(batch, &what, None, &format!("FROM {rows} AS batch\nWHERE {fails}"))
}
