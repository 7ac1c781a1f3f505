//! The one row that wins for each key.

use snowplan_model::plan::{Phase, Step};

use super::staged_rows::{self, Position};
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, names};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{clause, filter, subquery};
use crate::sql::{FILE, RECORD, ROW, Write};
use crate::steps::counts;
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

/// With row ids the winners are chosen once, on a few narrow columns, which is far quicker than sorting whole rows.
/// Without them that would write the batch twice.
pub(crate) fn are_listed(batch: &Batch) -> bool {
    batch.spec.abilities().has_row_ids && batch.has_winners()
}

/// Lists the id and the rule's columns of each winner, where that is done.
pub(crate) fn choose(batch: &Batch, part: &mut Part) {
    if !are_listed(batch) {
        return;
    }
    let mut items = names(&batch.decisive(&[]));
    items.push(ROW.into());
    let rows = staged_rows::accepted(batch, Position::Order, &[]).select(&items, &qualify(batch));
    let (table, count) = (batch.scratch.winners(), batch.spec.sql.count_column(Write::Insert));
    let sql = NewTable::new(Creation::Temporary, &table, Vec::new()).filled(batch.spec.sql, &rows);
    let choose = Step::new(Phase::Check, "Choose the row that wins for each key", sql);
    part.push(counts::won(batch.spec, choose, count));
    part.drop_later("the winners", &table);
}

/// The rows to publish, typed and deduplicated.
pub(crate) fn select(batch: &Batch, columns: &[&LoadColumn], which: Which) -> String {
    query(batch, columns, which, Position::Unneeded)
}

/// A relation of the winners with at least the rule's columns.
pub(crate) fn decisive(batch: &Batch, which: Which) -> String {
    if !are_listed(batch) {
        return subquery(&select(batch, &batch.decisive(&[]), which));
    }
    let wanted = batch.rule.delete.as_ref().and_then(|delete| which.condition(&delete.plain()));
    subquery(&format!("SELECT *\nFROM {}{}", batch.scratch.winners().sql(), filter(wanted.as_slice())))
}

/// [`select`], each with its file and its number in it.
pub(crate) fn placed(batch: &Batch, columns: &[&LoadColumn], which: Which) -> String {
    query(batch, columns, which, Position::Record)
}

/// Every staged row, typed, with its id.
pub(crate) fn identified_rows(batch: &Batch, columns: &[&LoadColumn]) -> String {
    let mut query = staged_rows::numbered(batch, Position::Order, &batch.staged().collect::<Vec<_>>());
    staged_rows::add_values(batch, &mut query, columns);
    let mut items = names(columns);
    items.push(ROW.into());
    query.select(&items, "")
}

fn query(batch: &Batch, columns: &[&LoadColumn], which: Which, position: Position) -> String {
    let mut items = names(columns);
    if position == Position::Record {
        items.extend([FILE.into(), RECORD.into()]);
    }
    if batch.rule.keys.is_empty() {
        return staged_rows::accepted(batch, position, columns).select(&items, "");
    }
    let position = position.max(Position::Order);
    let wanted = batch.rule.delete.as_ref().and_then(|delete| which.condition(&delete.plain()));
    if !are_listed(batch) {
        let also = wanted.map_or(String::new(), |wanted| format!(" AND {wanted}"));
        return staged_rows::accepted(batch, position, columns).select(&items, &format!("{}{also}", qualify(batch)));
    }
    let filter = wanted.map_or(String::new(), |wanted| format!(" WHERE {wanted}"));
    let mut query = staged_rows::numbered(batch, position, &batch.staged().collect::<Vec<_>>());
    query.keep(format!("{ROW} IN (SELECT {ROW} FROM {}{filter})", batch.scratch.winners().sql()));
    staged_rows::add_values(batch, &mut query, columns);
    query.select(&items, "")
}

/// A tie goes to the row that arrived last.
fn qualify(batch: &Batch) -> String {
    let keys: Vec<String> = batch.rule.keys.iter().map(|key| key.value.plain()).collect();
    let mut order = batch.rule.rank.order();
    order.extend(staged_rows::arrival(batch).iter().map(|name| format!("{name} DESC")));
    let window = format!("{}\n{}", clause("PARTITION BY", &keys), clause("ORDER BY", &order));
    format!("QUALIFY ROW_NUMBER() OVER {} = 1", subquery(&window))
}
