//! Reads the live rows before the table is altered, as they will be afterwards.

use std::collections::BTreeSet;

use crate::decide::columns::State;
use crate::decide::rule::marker::Marking;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;
use crate::sql::names::quote;
use crate::sql::pretty::{aliased, clause, subquery};
use crate::sql::types::ColumnType;
use crate::steps::alter::retype;

/// True in every row of [`rows`], and so NULL where a join found none.
pub(super) const IS_LIVE: &str = "_snowplan_is_live";

/// A relation of them, with the columns whose quoted name `is_wanted`.
pub(crate) fn rows(target: &Target, is_wanted: impl Fn(&str) -> bool) -> String {
    let mut items = vec![format!("TRUE AS {IS_LIVE}")];
    for column in target.columns.iter().filter(|column| is_wanted(&column.name.sql())) {
        let value = match (&column.state, retype::of(target, column)) {
            (_, Some(retype)) => retype.value(),
            // A cast could lose its collation.
            (State::Widened { from: ColumnType::Text { .. } }, None) => column.name.sql(),
            (_, None) => target.live_value(column),
        };
        items.push(aliased(&value, &column.name.sql()));
    }
    let written: BTreeSet<&str> = target.columns.iter().map(|column| column.name.as_str()).collect();
    let others = target.live.live_columns().iter().filter(|live| !written.contains(live.name.as_str()));
    items.extend(others.map(|live| quote(&live.name)).filter(|name| is_wanted(name)));
    subquery(&format!("{}\nFROM {}", clause("SELECT", &items), target.name.sql()))
}

/// What follows `FROM` in a query for the rows that are neither closed nor flagged.
pub(crate) fn present(target: &Target, strategy: &Strategy, marking: Option<&Marking>) -> String {
    let table = target.name.sql();
    match (strategy.timeline().and_then(|timeline| timeline.period.as_ref()), marking) {
        (Some(period), _) => format!("{table} WHERE {} IS NULL", period.live_to),
        (None, Some(marking)) if target.live_column(&marking.column).is_some() => {
            format!("{table} WHERE NOT {}", marking.is_marked.plain())
        }
        (None, _) => table,
    }
}
