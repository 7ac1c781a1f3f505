//! The one row that wins for each key.

use snowplan_model::plan::{Count, Phase, Step};

use super::staged_rows::{self, Position};
use crate::decide::Load;
use crate::decide::columns::{LoadColumn, names};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{clause, filter, subquery};
use crate::sql::{FILE, RECORD, ROW, Write};
use crate::steps::part::Part;

/// Which of the winners a query gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Which {
    All,
    /// Those that are not deletes.
    Rows,
    Deletes,
}

impl Which {
    /// What leaves only these, given what makes a row a delete.
    pub(crate) fn condition(self, is_delete: &str) -> Option<String> {
        match self {
            Self::All => None,
            Self::Rows => Some(format!("NOT {is_delete}")),
            Self::Deletes => Some(is_delete.into()),
        }
    }
}

/// In a timeline every change counts.
pub(crate) fn are_chosen(load: &Load) -> bool {
    !load.rule.keys.is_empty() && !load.facts.is_empty() && load.timeline.is_none()
}

/// With row ids the winners are chosen once, on a few narrow columns, which is far quicker than sorting whole rows.
/// Without them that would write the batch twice.
pub(crate) fn are_listed(load: &Load) -> bool {
    load.spec.abilities().has_row_ids && are_chosen(load)
}

/// Lists the id and the rule's columns of each winner, where that is done.
pub(crate) fn choose(load: &Load, part: &mut Part) {
    if !are_listed(load) {
        return;
    }
    let mut items = names(&load.decisive(&[]));
    items.push(ROW.into());
    let rows = staged_rows::accepted(load, Position::Order, &[]).select(&items, &qualify(load));
    let (table, count) = (load.scratch.winners(), load.spec.sql.count_column(Write::Insert));
    let sql = NewTable::new(Creation::Temporary, &table, Vec::new()).filled(load.spec.sql, &rows);
    let choose = Step::new(Phase::Check, "Choose the row that wins for each key", sql);
    part.push(choose.subtracts(count, Count::Duplicates).adds(count, Count::Skipped));
    part.drop_later("the winners", &table);
}

/// The rows to publish, typed and deduplicated.
pub(crate) fn select(load: &Load, columns: &[&LoadColumn], which: Which) -> String {
    query(load, columns, which, Position::Unneeded)
}

/// A relation of the winners with at least the rule's columns.
pub(crate) fn decisive(load: &Load, which: Which) -> String {
    if !are_listed(load) {
        return subquery(&select(load, &load.decisive(&[]), which));
    }
    let wanted = load.rule.delete.as_ref().and_then(|delete| which.condition(&delete.plain()));
    subquery(&format!("SELECT *\nFROM {}{}", load.scratch.winners().sql(), filter(wanted.as_slice())))
}

/// [`select`], each with its file and its number in it.
pub(crate) fn placed(load: &Load, columns: &[&LoadColumn], which: Which) -> String {
    query(load, columns, which, Position::Record)
}

/// Every staged row, typed, with its id.
pub(crate) fn identified_rows(load: &Load, columns: &[&LoadColumn]) -> String {
    let mut query = staged_rows::numbered(load, Position::Order);
    staged_rows::add_values(load, &mut query, columns);
    let mut items = names(columns);
    items.push(ROW.into());
    query.select(&items, "")
}

fn query(load: &Load, columns: &[&LoadColumn], which: Which, position: Position) -> String {
    let mut items = names(columns);
    if position == Position::Record {
        items.extend([FILE.into(), RECORD.into()]);
    }
    if load.rule.keys.is_empty() {
        return staged_rows::accepted(load, position, columns).select(&items, "");
    }
    let position = position.max(Position::Order);
    let wanted = load.rule.delete.as_ref().and_then(|delete| which.condition(&delete.plain()));
    if !are_listed(load) {
        let also = wanted.map_or(String::new(), |wanted| format!(" AND {wanted}"));
        return staged_rows::accepted(load, position, columns).select(&items, &format!("{}{also}", qualify(load)));
    }
    let filter = wanted.map_or(String::new(), |wanted| format!(" WHERE {wanted}"));
    let mut query = staged_rows::numbered(load, position);
    query.keep(format!("{ROW} IN (SELECT {ROW} FROM {}{filter})", load.scratch.winners().sql()));
    staged_rows::add_values(load, &mut query, columns);
    query.select(&items, "")
}

/// A tie goes to the row that arrived last.
fn qualify(load: &Load) -> String {
    let keys: Vec<String> = load.rule.keys.iter().map(|key| key.value.plain()).collect();
    let mut order = load.rule.rank.order();
    order.extend(staged_rows::arrival(load).iter().map(|name| format!("{name} DESC")));
    let window = format!("{}\n{}", clause("PARTITION BY", &keys), clause("ORDER BY", &order));
    format!("QUALIFY ROW_NUMBER() OVER {} = 1", subquery(&window))
}
