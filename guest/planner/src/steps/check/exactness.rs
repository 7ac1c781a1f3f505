//! One pass over staging that proves every cast exact, and counts the batch, before anything live is touched.

use snowplan_model::plan::{Caution, Comparison, Count, Expectation, Phase, Step, WarningCode};

use super::examples;
use crate::decide::batch::Batch;
use crate::decide::guards::preconditions::{EMPTY_REPLACE_ADVICE, empty_batch};
use crate::spec::columns::Derived;
use crate::sql::REPEAT;
use crate::sql::pretty::{aliased, all, case, clause, count_where};
use crate::sql::types::ColumnType;
use crate::steps::batch::faults::{self, Cause, Fault};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::{snapshots, winners};
use crate::steps::counts;
use crate::steps::part::Part;

const VERDICT: &str = "_snowplan_verdict";

pub(crate) fn prove(batch: &Batch, part: &mut Part) {
    let (misfits, null_keys) = (faults::misfits(batch), faults::null_keys(batch));
    let statement = batch.statement(query(batch, &misfits, &null_keys));
    let mut step =
        Step::new(Phase::Check, "Check that every value fits its column exactly, and count the batch", statement);
    step = step.adds("rows_read", Count::RowsRead).expecting(Expectation::equals(
        "session_ok",
        1,
        "the session's settings would change what is loaded",
        "set its time zone to UTC, and on DuckDB leave preserve_insertion_order on",
    ));
    step = step.adds("accepted", if batch.rule.keys.is_empty() { Count::Skipped } else { Count::Duplicates });
    if counts_winners(batch) {
        step = counts::won(batch.spec, step, "winners");
    }
    if batch.rule.keep.is_some() {
        step = step.adds("filtered", Count::Skipped);
    }
    if batch.rule.is_erased.is_some() {
        step = step.adds("erased_rows", Count::Skipped).adds("erased_rows", Count::Erased);
    }
    if empty_rows(batch).is_some() {
        step = step.adds("empty_rows", Count::EmptyRows);
    }
    if batch.may_repeat() {
        step = step.adds("repeats", Count::Skipped);
    }
    if snapshots::is_newest(batch).is_some() {
        step = step.adds("outdated_rows", Count::Skipped).adds("outdated_rows", Count::SkippedOlder);
    }
    if snapshots::is_current(batch).is_some() {
        let message = "a newer snapshot has been loaded, so this one changes no row".into();
        step.warnings.push(Caution { column: "outdated".into(), message, code: WarningCode::OutdatedSnapshot });
    }
    if batch.facts.rows.is_some() || batch.facts.is_empty() {
        let rows = batch.facts.rows.unwrap_or(0);
        let message = format!("the survey read {rows} rows, and the load {{actual}}");
        let advice = match batch.staged().any(|column| matches!(column.derived(), Some(Derived::Expression(_)))) {
            true => {
                "an expression must give one value for each row, so remove any unnest: source.records names an array of \
                     rows; otherwise wait until the files stop changing"
            }
            false => "wait until the files stop changing, and load again",
        };
        step = step.expecting(Expectation::equals("rows_read", rows, message, advice));
    }
    step.expectations.extend(limits(batch, &misfits, &null_keys));
    if batch.refuses_empty() {
        step = step.expecting(some_rows("rows_read", empty_batch(batch.spec), EMPTY_REPLACE_ADVICE));
        if batch.spec.feed.snapshot.is_none() && (batch.spec.max_rejects > 0 || batch.rule.keep.is_some()) {
            let message = "every row is rejected or dropped by the rule, and a replace would empty the table";
            let advice = "correct the rows; max_rejects = 0 shows what is wrong";
            step = step.expecting(some_rows("accepted", message, advice));
        }
    }
    part.push(step);
}

pub(crate) fn some_rows(column: &str, message: &str, advice: &str) -> Expectation {
    Expectation { comparison: Comparison::AtLeast, ..Expectation::equals(column, 1, message, advice) }
}

/// Winners that are listed are counted then.
fn counts_winners(batch: &Batch) -> bool {
    batch.has_winners() && !winners::are_listed(batch)
}

/// Gives each row a verdict: 0 if it is accepted, and otherwise the number of the first reason why not.
fn query(batch: &Batch, misfits: &[Fault], null_keys: &[Fault]) -> String {
    let reasons = [
        ("repeats", batch.may_repeat().then(|| REPEAT.into())),
        ("unplaced", faults::any_of(&faults::unplaced(batch))),
        ("misfits", faults::any_of(misfits)),
        ("filtered", batch.rule.keep.as_ref().map(|keep| format!("NOT {}", keep.plain()))),
        ("null_keys", faults::any_of(null_keys)),
        ("erased_rows", batch.rule.is_erased.as_ref().map(|is_erased| is_erased.plain())),
        ("outdated_rows", snapshots::is_newest(batch).map(|is_newest| format!("NOT {is_newest}"))),
    ];
    let mut totals = vec!["COALESCE(SUM(records), 0) AS rows_read".into(), total("= 0", "accepted")];
    totals.extend(empty_rows(batch));
    let (mut branches, mut sound) = (Vec::new(), vec!["0".to_owned()]);
    for (name, test) in reasons {
        let Some(test) = test else { continue };
        let number = branches.len() + 1;
        branches.push((test, number.to_string()));
        let is_sound = ["repeats", "filtered", "erased_rows", "outdated_rows"].contains(&name);
        if is_sound {
            sound.push(number.to_string());
        }
        if is_sound || name == "unplaced" || batch.spec.max_rejects == 0 {
            totals.push(total(&format!("= {number}"), name));
        }
    }
    if batch.spec.max_rejects > 0 {
        sound.resize(sound.len().max(2), "0".into());
        totals.push(total(&format!("NOT IN ({})", sound.join(", ")), "rejected"));
    }

    if let Some(is_current) = snapshots::is_current(batch) {
        totals.push(format!("CASE WHEN {is_current} THEN 0 ELSE 1 END AS outdated"));
    }

    let verdict = if branches.is_empty() { "0".into() } else { case(None, &branches, Some("0")) };
    let (mut items, mut groups) = (vec![aliased(&verdict, VERDICT)], vec![VERDICT.to_owned()]);
    if counts_winners(batch) {
        for (key, number) in batch.rule.keys.iter().zip(1..) {
            groups.push(format!("_snowplan_key_{number}"));
            items.push(aliased(&key.value.plain(), &format!("_snowplan_key_{number}")));
        }
        totals.push(format!("{} AS winners", count_where(&format!("{VERDICT} = 0"))));
    }
    totals.push(format!("CASE WHEN {} THEN 1 ELSE 0 END AS session_ok", session_is_fit(batch)));

    let mut query = staged_rows::proved(batch, Position::Unneeded, &[]);
    query.reduce("verdicts", &items, "");
    query.reduce("counted", &[VERDICT.into(), "COUNT(*) AS records".into()], &clause("GROUP BY", &groups));
    query.select(&totals, "")
}

/// The staged records that are not counted as rows. The engine has a table's size at hand.
fn empty_rows(batch: &Batch) -> Option<String> {
    let framing = batch.source.reader.framing_records(batch.facts).filter(|_| !batch.facts.is_empty())?;
    let staged = format!("(SELECT COUNT(*) FROM {})", batch.scratch.staging().sql());
    Some(format!("{staged}\n  - {framing} - COALESCE(SUM(records), 0) AS empty_rows"))
}

fn total(verdicts: &str, name: &str) -> String {
    format!("COALESCE(SUM(CASE WHEN {VERDICT} {verdicts} THEN records END), 0) AS {name}")
}

/// How many bad rows there may be.
fn limits(batch: &Batch, misfits: &[Fault], null_keys: &[Fault]) -> Vec<Expectation> {
    let most = batch.spec.max_rejects;
    if most > 0 {
        let message = format!("rows that cannot be loaded: {{actual}}, and max_rejects is {most}");
        let limit = Expectation::equals("rejected", most, message, "correct the rows, or raise max_rejects");
        let limit = Expectation { comparison: Comparison::AtMost, ..limit };
        let message = "rows whose key or date cannot be read, so that no key can be called missing: {actual}";
        let unplaced = Expectation::equals("unplaced", 0, message, "correct those rows");
        let limits =
            [explained(batch, &faults::unplaced(batch), unplaced), explained(batch, &faults::rejected(batch), limit)];
        return limits.into_iter().flatten().collect();
    }
    let inexact = "rows with a value that cannot be loaded exactly: {actual}";
    let advice = "fill in the keys";
    let has_ranks = null_keys.iter().any(|fault| matches!(fault.cause, Cause::UnrankedDelete));
    let or_rank = if has_ranks { ", and deletes with no rank" } else { "" };
    let limits = [
        explained(
            batch,
            misfits,
            Expectation::equals("misfits", 0, inexact, "correct the values, or change the column's type"),
        ),
        explained(
            batch,
            null_keys,
            Expectation::equals("null_keys", 0, format!("rows with a NULL in their key{or_rank}: {{actual}}"), advice),
        ),
    ];
    limits.into_iter().flatten().collect()
}

/// None if no row can have such a fault.
fn explained(batch: &Batch, faults: &[Fault], expectation: Expectation) -> Option<Expectation> {
    if faults.is_empty() {
        return None;
    }
    Some(Expectation { explanation: Some(examples::of_faults(batch, faults)), ..expectation })
}

/// A borrowed session or a worksheet has not had its settings pinned.
fn session_is_fit(batch: &Batch) -> String {
    let instant = batch.spec.sql.type_name(&ColumnType::INSTANT);
    let mut conditions = Vec::new();
    for midnight in ["2000-01-01 00:00:00", "2000-07-01 00:00:00"] {
        conditions.push(format!("CAST('{midnight}' AS {instant}) = CAST('{midnight}Z' AS {instant})"));
    }
    conditions.extend(batch.spec.abilities().required_setting.map(String::from));
    all(&conditions)
}
