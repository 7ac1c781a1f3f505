//! Replaces some of the live rows: those within `replace_where` whose `replace_by` values occur in the batch.

use snowplan_model::plan::{Count, Hazard, Step};

use super::{insert, merge};
use crate::decide::changes::slice::Slice;
use crate::decide::columns::names;
use crate::decide::{Load, TableAction};
use crate::sql::Write;
use crate::sql::names::Ident;
use crate::sql::pretty::{all, clause, filter, list, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::winners::{self, Which};
use crate::steps::check::forecast::{self, Forecast};
use crate::steps::part::Part;
use crate::steps::{INCOMING, LIVE, writing, written};

/// In a forecast: a live row is in the slice, or leaves another for it.
const IS_INSIDE: &str = "_snowplan_is_inside";
const MOVES: &str = "_snowplan_moves";

pub(crate) fn replace(load: &Load, slice: &Slice, part: &mut Part) {
    if load.fate != TableAction::Kept {
        if !load.facts.is_empty() {
            part.push(insert::every_row(load));
        }
        return;
    }
    let (table, (values, conditions)) = (load.table.sql(), within(load, slice));
    let using = values.map_or(String::new(), |values| format!("\nUSING {values} AS {INCOMING}"));
    let sql = format!("DELETE FROM {table} AS {LIVE}{using}{}", filter(&conditions));
    part.push(writing(load, "Remove the live rows of the slice", sql).hazard(Hazard::ReplacesSlice));
    if load.facts.is_empty() {
        return;
    }
    if load.rule.keys.is_empty() {
        return part.push(insert::every_row(load));
    }
    let moved = subquery(&winners::select(load, &load.decisive(&[]), Which::All));
    let conditions: Vec<String> = merge::same_key(load).into_iter().chain(merge::guard(load)).collect();
    let sql = format!("DELETE FROM {table} AS {LIVE}\nUSING {moved} AS {INCOMING}{}", filter(&conditions));
    part.push(
        writing(load, "Remove the batch's keys from the slices that they leave", sql).hazard(Hazard::ReplacesSlice),
    );
    part.push(unless_outranked(load));
}

/// Of [`replace`].
pub(crate) fn forecast(load: &Load, slice: &Slice, forecast: &mut Forecast) {
    let has_rows = !load.facts.is_empty();
    if load.fate != TableAction::Kept {
        if has_rows {
            forecast.every_row(load);
        }
        return;
    }
    let (values, conditions) = within(load, slice);
    let mut rows = marked(&forecast::live_rows(load), values, &conditions, IS_INSIDE);
    let mut goes = IS_INSIDE.to_owned();
    if has_rows && !load.rule.keys.is_empty() {
        let conditions: Vec<String> = merge::same_key(load).into_iter().chain(merge::guard(load)).collect();
        rows = marked(&rows, Some(winners::decisive(load, Which::All)), &conditions, MOVES);
        goes = format!("({IS_INSIDE} OR {MOVES})");
    }
    forecast.changes("would_remove", &format!("FROM {rows} AS {LIVE}\nWHERE {goes}"), None);
    if has_rows && !load.rule.keys.is_empty() && !load.rule.rank.is_empty() {
        forecast.inserted(&format!(
            "FROM {} AS {INCOMING}\nLEFT JOIN {rows} AS {LIVE} ON {} AND NOT {goes}\nWHERE {IS_INSIDE} IS NULL",
            winners::decisive(load, Which::Rows),
            all(&merge::same_key(load)),
        ));
    } else if has_rows {
        forecast.every_row(load);
    }
}

/// The relation `live`, with a `mark` for whether a row meets the `conditions`: with one of `others`, if those are given.
fn marked(live: &str, others: Option<String>, conditions: &[String], mark: &str) -> String {
    let (test, join) = match others {
        None if conditions.is_empty() => ("TRUE".into(), String::new()),
        None => (all(conditions), String::new()),
        Some(others) => {
            let others = subquery(&format!("SELECT TRUE AS _snowplan_is_met, *\nFROM {others} AS others"));
            ("_snowplan_is_met".into(), format!("\nLEFT JOIN {others} AS {INCOMING} ON {}", all(conditions)))
        }
    };
    subquery(&format!("SELECT {LIVE}.*, COALESCE({test}, FALSE) AS {mark}\nFROM {live} AS {LIVE}{join}"))
}

/// The relation of the batch's slices, if the conditions on a live row need it.
fn within(load: &Load, slice: &Slice) -> (Option<String>, Vec<String>) {
    let mut conditions: Vec<String> = slice.limits.iter().map(|limit| limit.of(LIVE)).collect();
    if slice.by.is_empty() || load.facts.is_empty() {
        return (None, conditions);
    }
    let by: Vec<String> = slice.by.iter().map(Ident::sql).collect();
    for name in &by {
        conditions.push(format!("({LIVE}.{name} IS NOT DISTINCT FROM {INCOMING}.{name})"));
    }
    let columns: Vec<_> = load.supplied().filter(|column| slice.by.contains(&column.name)).collect();
    let rows = staged_rows::accepted(load, Position::Unneeded, &columns).select(&by, &clause("GROUP BY", &by));
    (Some(subquery(&rows)), conditions)
}

/// A key that is still there ranks higher in another slice.
fn unless_outranked(load: &Load) -> Step {
    if load.rule.rank.is_empty() {
        return insert::every_row(load);
    }
    let (table, columns) = (load.table.sql(), load.supplied().collect::<Vec<_>>());
    let sql = format!(
        "INSERT INTO {table} {}\nSELECT *\nFROM {} AS {INCOMING}\nWHERE NOT EXISTS {}",
        list(&names(&columns)),
        subquery(&winners::select(load, &columns, Which::Rows)),
        subquery(&format!("SELECT 1\nFROM {table} AS {LIVE}\nWHERE {}", all(&merge::same_key(load)))),
    );
    let step = writing(load, "Add the rows, unless another slice has a newer one of the key", sql);
    written(step, load.spec.sql.count_column(Write::Insert), Count::Inserted)
}

/// What follows `FROM` in a query for the live rows of the slice, as the table is before the load alters it.
pub(crate) fn live_rows(load: &Load, slice: &Slice) -> String {
    let (values, conditions) = within(load, slice);
    let values = values.map_or(String::new(), |values| format!(", {values} AS {INCOMING}"));
    format!("{} AS {LIVE}{values}{}", load.table.sql(), filter(&conditions))
}

/// Over a typed row of the batch. None if every row is inside.
pub(crate) fn is_outside(load: &Load) -> Option<String> {
    let limits: Vec<String> = load.slice.as_ref()?.limits.iter().map(|limit| limit.plain()).collect();
    if limits.is_empty() || load.facts.is_empty() { None } else { Some(format!("NOT {}", all(&limits))) }
}
