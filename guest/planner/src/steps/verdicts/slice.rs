//! The live rows that a slice replaces: those within `replace_where` whose `replace_by` values occur in the batch, and
//! those of the batch's keys elsewhere, unless they rank higher.

use super::{Verdict, keys, live};
use crate::decide::batch::Batch;
use crate::decide::changes::slice::Slice;
use crate::decide::columns::State;
use crate::decide::target::Target;
use crate::sql::names::Ident;
use crate::sql::pretty::{all, clause, filter, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::winners::{self, Which};
use crate::steps::{INCOMING, LIVE};

/// A live row is in the slice, or leaves another for it.
const IS_INSIDE: &str = "_snowplan_is_inside";
const MOVES: &str = "_snowplan_moves";

pub(super) fn verdicts(batch: &Batch, target: &Target, slice: &Slice) -> Vec<String> {
    let (values, conditions) = within(batch, slice);
    let mut rows = marked(&live::rows(target, |_| true), values, &conditions, IS_INSIDE);
    let mut goes = IS_INSIDE.to_owned();
    if batch.has_winners() {
        rows = marked(&rows, Some(winners::decisive(batch, Which::All)), &keys::overrides(batch), MOVES);
        goes = format!("({IS_INSIDE} OR {MOVES})");
    }
    let mut queries = vec![super::all(Verdict::Missing, &format!("{rows} AS {LIVE}\nWHERE {goes}"))];
    if may_be_outranked(batch) {
        let unmatched = format!(
            "{} AS {INCOMING}\nLEFT JOIN {rows} AS {LIVE} ON {} AND NOT {goes}\nWHERE {IS_INSIDE} IS NULL",
            winners::decisive(batch, Which::Rows),
            all(&keys::same_key(batch)),
        );
        queries.push(super::all(Verdict::Inserted, &unmatched));
    } else {
        queries.extend(super::every_row(batch));
    }
    queries
}

/// Whether a winner's key may stay in another slice, with a higher rank.
pub(crate) fn may_be_outranked(batch: &Batch) -> bool {
    batch.has_winners() && !batch.rule.rank.is_empty()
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
pub(crate) fn within(batch: &Batch, slice: &Slice) -> (Option<String>, Vec<String>) {
    let mut conditions: Vec<String> = slice.limits.iter().map(|limit| limit.of(LIVE)).collect();
    if slice.by.is_empty() || batch.facts.is_empty() {
        return (None, conditions);
    }
    let by: Vec<String> = slice.by.iter().map(Ident::sql).collect();
    for name in &by {
        conditions.push(format!("({LIVE}.{name} IS NOT DISTINCT FROM {INCOMING}.{name})"));
    }
    let columns: Vec<_> = batch.supplied().filter(|column| slice.by.contains(&column.name)).collect();
    let rows = staged_rows::accepted(batch, Position::Unneeded, &columns).select(&by, &clause("GROUP BY", &by));
    (Some(subquery(&rows)), conditions)
}

/// What follows `FROM` in a query for the live rows of the slice, as the table is before the load alters it.
pub(crate) fn live_rows(batch: &Batch, target: &Target, slice: &Slice) -> String {
    let (values, conditions) = within(batch, slice);
    let values = values.map_or(String::new(), |values| format!(", {values} AS {INCOMING}"));
    let rows = if target.columns.iter().all(|column| column.state == State::Existing) {
        target.name.sql()
    } else {
        live::rows(target, |_| true)
    };
    format!("{rows} AS {LIVE}{values}{}", filter(&conditions))
}

/// Over a typed row of the batch. None if every row is inside.
pub(crate) fn is_outside(batch: &Batch, slice: &Slice) -> Option<String> {
    let limits: Vec<String> = slice.limits.iter().map(|limit| limit.plain()).collect();
    if limits.is_empty() || batch.facts.is_empty() { None } else { Some(format!("NOT {}", all(&limits))) }
}
