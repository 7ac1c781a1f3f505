//! Refuses a load that does not suit the rows which the table has.

use snowplan_model::plan::{Expectation, Explanation, Phase, Step};

use super::examples;
use crate::base::advice;
use crate::base::limits::FAR_DATE;
use crate::decide::batch::Batch;
use crate::decide::columns::{State, names};
use crate::decide::rule::MatchKey;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;
use crate::sql::names::quote;
use crate::sql::pretty::{aliased, all, clause, subquery};
use crate::sql::types::ColumnType;
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::verdicts::{keys, live, missing, slice};
use crate::steps::{INCOMING, LIVE};

pub(crate) fn check(batch: &Batch, target: &Target, strategy: &Strategy, part: &mut Part) {
    if target.live.columns.is_none() || !strategy.publishes() {
        return;
    }
    // A swap meets every live row of the batch's keys anyway.
    let is_met = matches!(strategy, Strategy::Swap) && !batch.spec.dry_run;
    if batch.spec.mode.applies_changes && !batch.spec.mode.keeps_versions && !batch.facts.is_empty() && !is_met {
        let sql = format!("SELECT COUNT(*) AS doubled\n{}", doubled_keys(batch, target));
        part.push_extra_check(
            Step::new(Phase::Check, "Check that no key has two live rows", sql)
                .expecting(one_row_for_each_key(batch, target)),
        );
    }
    let checks = [lacked_values(batch, target, strategy), far_ends(target, strategy), newer_keys(batch, target)];
    checks.into_iter().flatten().for_each(|step| part.push_extra_check(step));
    if let Some(step) = newer_slices(batch, target, strategy) {
        part.push_check(step, batch.facts.sampled);
    }
}

/// Of a result's column `doubled`. A merge would make such rows equal.
pub(crate) fn one_row_for_each_key(batch: &Batch, target: &Target) -> Expectation {
    let message =
        format!("{} has several rows for a key of the batch, so primary_keys may not be its key", target.name);
    let advice = "add the columns that tell those rows apart to primary_keys, or delete the rows that are too many";
    let explanation =
        examples::key(batch, "doubled_keys").map(|key| examples::lines(&key, &doubled_keys(batch, target)));
    Expectation { explanation, ..Expectation::equals("doubled", 0, message, advice) }
}

/// `FROM …`, for the batch's keys that have several live rows.
fn doubled_keys(batch: &Batch, target: &Target) -> String {
    let own: Vec<String> = batch.rule.keys.iter().map(|key| key.name.sql()).collect();
    let values = |row: &str| batch.rule.keys.iter().map(|key| key.value.of(row)).collect::<Vec<_>>();
    let first = |row: &str| {
        let one = |(key, name): (&MatchKey, &String)| {
            if key.is_normalised { format!("MIN({row}.{name}) AS {name}") } else { format!("{row}.{name}") }
        };
        clause("SELECT", &batch.rule.keys.iter().zip(&own).map(one).collect::<Vec<_>>())
    };
    let rows = subquery(&staged_rows::accepted(batch, Position::Unneeded, &[]).select(&own, ""));
    let batch_keys = format!("{}\nFROM {rows} AS batch\n{}", first("batch"), clause("GROUP BY", &values("batch")));
    let doubled = format!(
        "{}\nFROM {} AS {LIVE}\nJOIN {} AS {INCOMING} ON {}\n{}\nHAVING COUNT(*) > 1",
        first(LIVE),
        live::rows(target, |name| own.iter().any(|key| key == name)),
        subquery(&batch_keys),
        all(&keys::same_key(batch)),
        clause("GROUP BY", &values(LIVE)),
    );
    format!("FROM {} AS doubled_keys", subquery(&doubled))
}

/// A replace would empty a column that the batch lacks.
fn lacked_values(batch: &Batch, target: &Target, strategy: &Strategy) -> Option<Step> {
    if !batch.spec.mode.replaces_table || batch.spec.require_columns.is_some() {
        return None;
    }
    let (mut items, mut expectations) = (Vec::new(), Vec::new());
    for (column, number) in batch.lacked().into_iter().zip(1..) {
        let label = format!("lacked_{number}");
        items.push(format!("COUNT({LIVE}.{}) AS {label}", quote(&column.name)));
        let message =
            format!("the batch lacks the column {}, so the replace would lose its {{actual}} values", column.name);
        let advice = format!("add it to the files; if they may go, {}", advice::set(&[], "require_columns", false));
        expectations.push(Expectation::equals(&label, 0, message, advice));
    }
    let rows =
        strategy.slice().map_or(format!("{} AS {LIVE}", target.name.sql()), |own| slice::live_rows(batch, target, own));
    let sql = format!("{}\nFROM {rows}", clause("SELECT", &items));
    (!items.is_empty())
        .then(|| Step { expectations, ..Step::new(Phase::Check, "Check that no column loses its values", sql) })
}

/// Another tool may end a current version in a far date, which would count as a delete on that day.
fn far_ends(target: &Target, strategy: &Strategy) -> Option<Step> {
    let period = strategy.timeline()?.period.as_ref()?;
    let column = target.columns.iter().find(|column| column.name.sql() == period.to && column.state != State::New)?;
    let start = target.columns.iter().find(|column| column.name.sql() == period.from)?;
    if !matches!(column.data_type, ColumnType::Date | ColumnType::Timestamp { .. }) {
        return None;
    }
    let (sql, end) = (target.spec.sql, &period.live_to);
    // A version may start that late, and then ends the one before it.
    let starts = subquery(&format!(
        "SELECT COUNT(*)\nFROM {}\nWHERE {end} IS NULL AND CAST({} AS DATE) >= CAST('{FAR_DATE}' AS DATE)",
        target.name.sql(),
        target.live_value(start)
    ));
    let from =
        format!("FROM {}\nWHERE CAST({end} AS DATE) >= CAST('{FAR_DATE}' AS DATE) AND {starts} = 0", target.name.sql());
    let setting = advice::set(&["history"], "open_end", "@");
    let (before, after) = setting.split_once('@')?;
    let value = sql.to_text(&format!("MAX({end})"), &column.data_type);
    let advice =
        format!("{} || {value} || {}", sql.literal(&format!("if that means current, {before}")), sql.literal(after));
    let explanation = Explanation {
        sql: format!("SELECT {value} AS \"last\", {}\n{from}", aliased(&advice, "\"advice\"")),
        template: "such as {last}".into(),
    };
    let message = format!("versions of {} that end in a far date: {{actual}}", target.name);
    let none =
        Expectation::equals("far_ends", 0, message, "if that means current, name it as open_end under [history]");
    let step = Step::new(
        Phase::Check,
        "Check that no version ends in a far date",
        format!("SELECT COUNT(*) AS far_ends\n{from}"),
    );
    Some(step.expecting(Expectation { explanation: Some(explanation), ..none }))
}

/// A snapshot with no date may be an old one, which would delete the keys that came after it.
fn newer_keys(batch: &Batch, target: &Target) -> Option<Step> {
    let is_older = keys::guard(batch).filter(|_| !batch.spec.feed.has_dated_snapshots())?;
    let is_missing = missing::condition(batch, target)?;
    let tail = format!("{}\nLIMIT 1", clause("ORDER BY", &batch.rule.rank.order()));
    let newest = staged_rows::accepted(batch, Position::Unneeded, &[]).select(&names(&batch.decisive(&[])), &tail);
    let missing = subquery(&format!("SELECT *\nFROM {} AS {LIVE}\nWHERE {is_missing}", live::rows(target, |_| true)));
    let from =
        format!("FROM {missing} AS {LIVE}, {} AS {INCOMING}\nWHERE NOT COALESCE({is_older}, FALSE)", subquery(&newest));
    let message =
        "the snapshot may be an old one; live rows that it lacks, and that rank above all of its own: {actual}";
    let advice = "under [snapshot], say when it was taken, as in as_of = \"2026-01-02\"";
    let explanation = examples::key(batch, LIVE).map(|key| examples::lines(&key, &from));
    let step = Step::new(
        Phase::Check,
        "Check that the snapshot is no older than the table",
        format!("SELECT COUNT(*) AS newer_keys\n{from}"),
    );
    Some(step.expecting(Expectation { explanation, ..Expectation::equals("newer_keys", 0, message, advice) }))
}

/// A row never replaces one of higher rank, and a slice is replaced whole or not at all.
fn newer_slices(batch: &Batch, target: &Target, strategy: &Strategy) -> Option<Step> {
    let (own, guard) = (strategy.slice().filter(|_| batch.has_winners())?, keys::guard(batch)?);
    let inside = subquery(&format!("SELECT {LIVE}.*\nFROM {}", slice::live_rows(batch, target, own)));
    let (winners, same_key) = (winners::decisive(batch, Which::All), all(&keys::same_key(batch)));
    let from = format!(
        "FROM {inside} AS {LIVE}\nJOIN {winners} AS {INCOMING} ON {same_key}\nWHERE NOT COALESCE({guard}, FALSE)"
    );
    let message =
        "the batch is older than the slice that it would replace; live rows that rank above their key's: {actual}";
    let advice = format!(
        "load the newer files; to replace the slice all the same, {}",
        advice::set_written(&[], "replication_keys", "[]")
    );
    let explanation = examples::key(batch, LIVE).map(|key| examples::lines(&key, &from));
    let sql = batch.statement(format!("SELECT COUNT(*) AS newer_rows\n{from}"));
    let step = Step::new(Phase::Check, "Check that the batch is no older than its slices", sql);
    Some(step.expecting(Expectation { explanation, ..Expectation::equals("newer_rows", 0, message, advice) }))
}
