//! Counts the verdicts before anything is altered: for a dry run, for `max_changed`, and for the reasons to skip a row.

use snowplan_model::plan::{Count, Expectation, Explanation, Phase, Statement, Step};

use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::strategy::Strategy;
use crate::decide::target::{TableAction, Target};
use crate::spec::checks::{Test, WHOLE};
use crate::sql::pretty::{aliased, case, clause, count_where, subquery};
use crate::steps::batch::faults::{self, Faulty};
use crate::steps::part::Part;
use crate::steps::verdicts::upsert::{Compared, Upsert};
use crate::steps::verdicts::{self, Verdict, live};

/// Where deletes are remembered, a load says why it skips rows, which the result of a `MERGE` does not tell.
pub(crate) fn count_reasons(upsert: &Upsert, strategy: &Strategy, part: &mut Part) {
    let batch = upsert.batch;
    // These count every verdict anyway.
    if upsert.tombstones.is_none() || batch.spec.dry_run || matches!(strategy, Strategy::Swap) {
        return;
    }
    let rows = match upsert.target.is_kept() {
        true => upsert.foreseen(Compared::RuleColumns),
        false => format!("SELECT {} AS {}", Verdict::Inserted.sql(), verdicts::VERDICT),
    };
    let (purpose, reasons) = ("Count the rows that come too late", [Verdict::Older, Verdict::DeletedBefore]);
    part.push_check(verdicts::counting(batch, Phase::Check, purpose, &subquery(&rows), &reasons), batch.facts.sampled);
}

/// Adds its one statement, if the load has a use for it.
pub(crate) fn run(batch: &Batch, target: &Target, strategy: &Strategy, state: Option<&ChangeState>, part: &mut Part) {
    let spec = batch.spec;
    let is_limited = target.is_kept() && spec.checks.iter().any(|check| matches!(check.test, Test::MaxChanged(_)));
    if !spec.dry_run && !is_limited {
        return;
    }
    let statement = batch.statement(String::new()).advising("the role must be able to read the table");
    let mut step = Step::new(Phase::Check, "Count what would change", statement);
    // Each query gives one row.
    let (mut queries, mut items) = (Vec::new(), vec!["*".to_owned()]);
    if let Some(Statement { sql, parameters, .. }) = verdicts::foreseen(batch, target, strategy, state) {
        let mut totals = Vec::new();
        if spec.dry_run {
            totals = verdicts::totals(&Verdict::COUNTED);
            step = verdicts::counted(spec, step, &Verdict::COUNTED);
        }
        if is_limited {
            let changes = [Verdict::Updated, Verdict::Deleted, Verdict::Missing, Verdict::Replaced];
            totals.push(aliased(&count_where(&Verdict::any_of(&changes)), "rows_changed"));
            let present = live::present(target, strategy, batch.rule.marking.as_ref());
            let count = format!("SELECT COUNT(*) AS live_rows FROM {present}");
            items.extend(limits(batch, &count, &mut step.expectations));
            queries.push(count);
        }
        queries.push(format!("{}\nFROM {} AS verdicts", clause("SELECT", &totals), subquery(&sql)));
        step.statement.parameters = parameters;
    }
    let faults = faults::rejected(batch);
    if spec.dry_run && !faults.is_empty() && target.action != TableAction::StaysAbsent {
        queries.push(format!("SELECT COUNT(*) AS rows_rejected\n{}", Faulty::new(batch, &faults).from));
        step = step.adds("rows_rejected", Count::Rejected);
    }
    if queries.is_empty() {
        return;
    }
    let tables: Vec<String> =
        queries.iter().zip(1..).map(|(query, number)| format!("{} AS count_{number}", subquery(query))).collect();
    step.statement.sql = format!("{}\nFROM {}", clause("SELECT", &items), tables.join(", "));
    part.push(step);
}

/// A select item for each `max_changed`, which also gets its expectation.
fn limits(batch: &Batch, count: &str, expectations: &mut Vec<Expectation>) -> Vec<String> {
    let mut items = Vec::new();
    for (check, number) in batch.spec.checks.iter().zip(1..) {
        let Test::MaxChanged(share) = check.test else { continue };
        let (column, is_too_many) =
            (format!("check_{number}"), format!("rows_changed * {WHOLE} > live_rows * {share}"));
        items.push(aliased(&case(None, &[(is_too_many, "rows_changed".into())], Some("0")), &column));
        let message = format!("{}: {{actual}} live rows would be updated or deleted", check.failed());
        let advice = "check the files; if so many rows did change, raise max_changed for this load";
        let explanation = Some(Explanation { sql: count.into(), template: "the table has {live_rows}".into() });
        expectations.push(Expectation { explanation, ..Expectation::equals(&column, 0, message, advice) });
    }
    items
}
