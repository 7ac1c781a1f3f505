//! Refuses a JSON record that lacks a key where that would erase a value. Some writers mean NULL by it, and some "as
//! before". Where the cell is NULL already, both readings give the same table.
//!
//! A key's live rows and its records are lined up by rank. Each has a text with a sign for every cell: `1` for a value,
//! `0` for NULL, `-` if it lacks the key, and a space if it leaves the cell alone. A `-` erases if the last digit at its
//! place was `1`. So after `10`, the record `1-` erases nothing, and `-1` erases the first cell.

use snowplan_model::plan::{Expectation, Phase, Step};

use super::examples;
use crate::base::advice;
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, names};
use crate::decide::fields::incoming::Slot;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, any, case, clause, joined, subquery};
use crate::sql::types::Shape;
use crate::sql::{FILE, RECORD};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::part::Part;
use crate::steps::verdicts::{keys, live};
use crate::steps::{INCOMING, LIVE};
use crate::values::convert::Raw;

const TURN: &str = "_snowplan_turn";
const ERASED: &str = "_snowplan_erased";
const STATES: &str = "_snowplan_states";

pub(crate) fn check(batch: &Batch, target: &Target, strategy: &Strategy, part: &mut Part) {
    let is_open = batch.spec.feed.absent.is_none()
        && batch.facts.layouts.iter().any(|layout| layout.tells_absent_keys(batch.spec));
    let columns: Vec<&LoadColumn> =
        batch.supplied().filter(|column| batch.sql_of(column).unchanged.is_some()).collect();
    if !is_open || columns.is_empty() || !strategy.publishes() {
        return;
    }
    let sql = batch.spec.sql;
    let mut query = events(batch, target, strategy, &columns);
    let keys = clause("PARTITION BY", &batch.rule.keys.iter().map(|key| key.value.plain()).collect::<Vec<_>>());
    let order = clause("ORDER BY", &[batch.rule.rank.chronological(), vec![TURN.into()]].concat());
    query.add(
        "lined_up",
        &[format!("ROW_NUMBER() OVER ({keys} {order}) AS {TURN}_of_key"), format!("COUNT(*) OVER ({keys}) AS {TURN}s")],
    );
    query.keep(format!("{TURN}s > 1"));
    let mut places = Vec::new();
    for (column, place) in columns.iter().zip(1..) {
        // In a merge only the last word on a cell counts, and a later file may lack the column.
        let carries = u8::from(column.is_partial && !batch.spec.mode.keeps_versions);
        places.push(format!("({place}, {}, {carries})", sql.literal(column.name.as_str())));
    }
    let places =
        format!("{} AS places (_snowplan_place, {ERASED}, _snowplan_carries)", subquery(&clause("VALUES", &places)));
    let state = format!("NULLIF(SUBSTR({STATES}, _snowplan_place, 1), ' ') AS _snowplan_state");
    query.join("cells", &format!("places.*, {state}"), &format!("CROSS JOIN {places}"));
    let last = |value: &str| {
        let window = format!(
            "OVER ({keys}, _snowplan_place ORDER BY {TURN}_of_key\n  ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)"
        );
        format!("{} {window}", sql.skipping_nulls("LAST_VALUE", value))
    };
    let carried = case(None, &[("_snowplan_carries = 1".into(), last("_snowplan_state"))], Some("_snowplan_state"));
    query.add(
        "judged",
        &[aliased(&carried, "_snowplan_own"), aliased(&last("NULLIF(_snowplan_state, '-')"), "_snowplan_before")],
    );
    query.keep("_snowplan_own = '-' AND _snowplan_before = '1'".into());
    if !batch.spec.mode.keeps_versions {
        query.keep(format!("{TURN}_of_key = {TURN}s"));
    }
    let items = [FILE.into(), RECORD.into(), format!("MIN_BY({ERASED}, _snowplan_place) AS {ERASED}")];
    let from = format!("FROM {} AS erasing", subquery(&query.select(&items, &format!("GROUP BY {FILE}, {RECORD}"))));
    let [unchanged, null] = [true, false].map(|value| advice::set(&["unchanged"], "absent", value));
    let advice = format!("if a key that is left out means \"as before\", {unchanged}; if it means NULL, {null}");
    let none = Expectation::equals("erasing", 0, "records that lack a key whose column has a value: {actual}", advice);
    let explanation = Some(examples::of_rows(batch, &format!("'lacks ' || {ERASED}"), None, &from));
    let step = Step::new(
        Phase::Check,
        "Check that no key which is left out erases a value",
        format!("SELECT COUNT(*) AS erasing\n{from}"),
    );
    part.push_check(step.expecting(Expectation { explanation, ..none }), batch.facts.sampled);
}

/// Over a staged row, for a cell that its record has.
fn has_value(batch: &Batch, column: &LoadColumn) -> String {
    let test = |(slot, staged): (&Slot, &String)| match slot.raw {
        Raw::Json { .. } => format!("{} IS NOT NULL", batch.spec.sql.json_value(staged, Shape::Any)),
        Raw::JsonText => format!("{staged} <> 'null'"),
        _ => format!("{staged} IS NOT NULL"),
    };
    any(&column.slots.iter().zip(&batch.sql_of(column).staged).map(test).collect::<Vec<_>>())
}

/// The records and the live rows of the keys for which some record lacks something.
fn events(batch: &Batch, target: &Target, strategy: &Strategy, columns: &[&LoadColumn]) -> Layers {
    let rule = &batch.rule;
    let mut decisive = batch.decisive(&[]);
    decisive.retain(|own| {
        rule.keys.iter().any(|key| key.name == own.name) || rule.rank.columns().any(|name| name == own.name.sql())
    });
    let decisive = names(&decisive);
    let arrival =
        clause("ORDER BY", &staged_rows::arrival(batch).iter().map(|name| (*name).to_owned()).collect::<Vec<_>>());
    let keys = clause("PARTITION BY", &rule.keys.iter().map(|key| key.value.plain()).collect::<Vec<_>>());
    let mut items =
        [decisive.clone(), vec![FILE.into(), RECORD.into(), format!("ROW_NUMBER() OVER ({keys} {arrival}) AS {TURN}")]]
            .concat();
    let has_masks = strategy.timeline().is_some_and(|timeline| !timeline.places.is_empty());
    let mut of_live: Vec<String> =
        decisive.iter().map(|name| format!("{LIVE}.{name}")).chain(["NULL", "NULL", "0"].map(String::from)).collect();
    let (mut signs, mut live_signs) = (Vec::new(), Vec::new());
    for column in columns {
        let flag = batch.sql_of(column).unchanged.clone().unwrap_or_default();
        let in_file = format!("CASE WHEN COUNT({flag}) OVER (PARTITION BY {FILE}) > 0 THEN '-' ELSE ' ' END");
        let branches = [
            (format!("{flag} IS NULL"), if has_masks { in_file } else { "'-'".into() }),
            (flag, "' '".into()),
            (has_value(batch, column), "'1'".into()),
        ];
        signs.push(case(None, &branches, Some("'0'")));
        live_signs.push(format!("CASE WHEN {LIVE}.{} IS NULL THEN '0' ELSE '1' END", column.name.sql()));
    }
    let mut states = joined("||", &signs);
    if let Some(delete) = &rule.delete {
        let sign = if rule.deletes_hard() { "0" } else { " " };
        states = case(None, &[(delete.plain(), format!("REPEAT('{sign}', {})", columns.len()))], Some(&states));
    }
    items.push(aliased(&states, STATES));
    of_live.push(joined("||", &live_signs));
    let records = staged_rows::accepted_with_raws(batch, Position::Record, &[], columns).select(&items, "");
    let is_wanted = format!("QUALIFY MAX(CASE WHEN CONTAINS({STATES}, '-') THEN 1 END) OVER ({keys}) = 1");
    let records = format!("SELECT *\nFROM {} AS records\n{is_wanted}", subquery(&records));
    if !target.is_kept() {
        return Layers::starting_with("events", &records);
    }
    let mut conditions = keys::same_key(batch);
    if let Some(period) = strategy.timeline().and_then(|timeline| timeline.period.as_ref()) {
        let end = period
            .open_end
            .iter()
            .fold(format!("{LIVE}.{}", period.to), |stored, end| format!("NULLIF({stored}, {end})"));
        let in_force = batch.first_rank().map(|rank| format!("{end} > {INCOMING}.{}", rank.name.sql()));
        conditions.push(any(&[format!("{end} IS NULL")].into_iter().chain(in_force).collect::<Vec<_>>()));
    }
    let live = format!("SELECT *\nFROM {} AS stored", live::rows(target, |_| true));
    let mut query = Layers::starting_with("_snowplan_live", &live);
    query.then("lacking", &records);
    let earliest = clause("ORDER BY", &[rule.rank.chronological(), vec![TURN.into()]].concat());
    let firsts = subquery(&format!("SELECT *\nFROM lacking\nQUALIFY ROW_NUMBER() OVER ({keys} {earliest}) = 1"));
    let of_live = format!(
        "{}\nFROM _snowplan_live AS {LIVE}\nJOIN {firsts} AS {INCOMING} ON {}",
        clause("SELECT", &of_live),
        all(&conditions)
    );
    query.then("events", &format!("SELECT *\nFROM lacking\nUNION ALL\n{of_live}"));
    query
}
