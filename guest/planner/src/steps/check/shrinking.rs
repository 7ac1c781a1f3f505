//! `max_shrink`: how many more rows a replace or a snapshot removes than it brings, of the table and of each slice.

use snowplan_model::plan::{Expectation, Explanation};

use super::examples;
use crate::base::advice;
use crate::decide::batch::Batch;
use crate::decide::changes::slice::Slice;
use crate::decide::columns::LoadColumn;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;
use crate::spec::checks::{BatchCheck, DEFAULT_SHRINK, TELLING_ROWS, Test, WHOLE};
use crate::sql::pretty::{all, case, clause, joined, subquery};
use crate::steps::batch::winners::{self, Which};
use crate::steps::timeline;
use crate::steps::verdicts::{live, slice};

/// An aggregate over the batch, for the rows that are lost if they are too many, and otherwise 0. `surviving` counts the
/// batch's rows that stay. None if no row can be lost.
pub(super) fn measure(
    batch: &Batch,
    target: &Target,
    strategy: &Strategy,
    check: &BatchCheck,
    surviving: &str,
    column: &str,
) -> Option<(String, Expectation)> {
    let (share, is_default) =
        if let Test::MaxShrink(share) = check.test { (share, false) } else { (DEFAULT_SHRINK, true) };
    if batch.facts.table.columns.is_none()
        || !strategy.publishes()
        || share == WHOLE
        || (is_default && batch.facts.is_empty())
    {
        return None;
    }
    let rows = match strategy.slice() {
        Some(own) => slice::live_rows(batch, target, own),
        None => live::present(target, strategy, batch.rule.marking.as_ref()),
    };
    let count = format!("SELECT COUNT(*) AS live_rows FROM {rows}");
    let loss = if batch.spec.mode.keeps_versions { timeline::loss() } else { format!("({count}) - {surviving}") };
    let mut is_too_much = vec![format!("({loss}) * {WHOLE}\n  > ({count}) * {share}")];
    if is_default {
        is_too_much.push(format!("({count}) >= {TELLING_ROWS}"));
        // The request may allow an empty batch, which a sample does not show to be one.
        is_too_much.extend((batch.spec.allow_empty && strategy.timeline().is_none()).then(|| "COUNT(*) > 0".into()));
    }
    let mut lost = case(None, &[(all(&is_too_much), loss)], Some("0"));
    let mut explanation = Explanation { sql: count, template: "it has {live_rows}".into() };
    if let Some(slice) = strategy.slice().filter(|own| !own.by.is_empty() && !batch.facts.is_empty()) {
        let from = shrinking_slices(batch, target, slice, share);
        let of_slices = format!("SELECT COALESCE(SUM(live_rows - new_rows), 0)\n{from}");
        lost = format!("GREATEST({}, {})", if is_default { "0 * COUNT(*)" } else { &lost }, subquery(&of_slices));
        explanation =
            examples::lines("slice_name || ': it has ' || live_rows || ', and the batch ' || new_rows", &from);
    }
    let advice = match (is_default, batch.spec.checks.len()) {
        (false, _) => "correct the files or the check, and load again".into(),
        (true, 1) => format!(
            "check that the files are whole; if they are, {}",
            advice::set_written(&[], "checks", "[{ max_shrink = 1 }]")
        ),
        (true, _) => "check that the files are whole; if they are, add a [[checks]] with max_shrink = 1".into(),
    };
    let message = format!("{}: rows that the table would lose: {{actual}}", check.failed());
    Some((lost, Expectation { explanation: Some(explanation), ..Expectation::equals(column, 0, message, advice) }))
}

/// `FROM …`, for the slices that shrink too much, each with its `slice_name`, `live_rows` and `new_rows`.
fn shrinking_slices(batch: &Batch, target: &Target, slice: &Slice, share: u32) -> String {
    let sql = batch.spec.sql;
    let columns: Vec<&LoadColumn> = batch.supplied().filter(|column| slice.by.contains(&column.name)).collect();
    let names: Vec<String> = columns.iter().map(|column| column.name.sql()).collect();
    let live: Vec<String> = names.iter().map(|name| format!("live.{name}")).collect();
    let both = format!(
        "{}, 1 AS _snowplan_live, 0 AS _snowplan_new\nFROM {}\nUNION ALL\n{}, 0, 1\nFROM {} AS batch",
        clause("SELECT", &live),
        slice::live_rows(batch, target, slice),
        clause("SELECT", &names),
        subquery(&winners::select(batch, &columns, Which::Rows)),
    );
    let label = |column: &&LoadColumn| {
        let (name, value) = (sql.literal(column.name.as_str()), sql.to_text(&column.name.sql(), &column.data_type));
        format!("{name} || ' = ' || {}", examples::shown(batch, &name, &value))
    };
    let label = joined("|| ', ' ||", &columns.iter().map(label).collect::<Vec<_>>());
    let counted = format!(
        "SELECT {label} AS slice_name,\n  SUM(_snowplan_live) AS live_rows, SUM(_snowplan_new) AS new_rows\nFROM {} AS sliced\n{}",
        subquery(&both),
        clause("GROUP BY", &names),
    );
    let shrinks = format!("live_rows >= {TELLING_ROWS} AND (live_rows - new_rows) * {WHOLE} > live_rows * {share}");
    format!("FROM {} AS slices\nWHERE {shrinks}", subquery(&counted))
}
