//! The layers that turn staging into typed and proved rows. Every query over the batch starts here.

use snowplan_model::request::Metadata;

use super::staging::{has_blank_rows, unpacked};
use super::{faults, snapshots};
use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::sql::layers::Layers;
use crate::sql::pretty::all;
use crate::sql::{BLANK, FILE, RECORD, ROW};
use crate::values::derivation::{Layer, add_layers};

/// What a query needs to know of where a row is. Each gives what those before it give.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Position {
    Unneeded,
    /// Its order of arrival: see [`arrival`].
    Order,
    /// Its file, and its number in it.
    Record,
}

/// The columns that are higher for a row of a later file, and then for a later record.
pub(crate) fn arrival(batch: &Batch) -> &'static [&'static str] {
    if batch.spec.abilities().has_row_ids { &[ROW] } else { &[FILE, RECORD] }
}

/// The staged rows that hold something, still raw.
pub(crate) fn raw(batch: &Batch, position: Position) -> Layers {
    let mut query = numbered(batch, position);
    if has_blank_rows(batch) {
        query.keep(format!("NOT COALESCE({BLANK}, FALSE)"));
    }
    query
}

/// Every staged row. Without row ids, staging has the records' numbers already.
pub(crate) fn numbered(batch: &Batch, position: Position) -> Layers {
    let position = if batch.spec.wants(Metadata::RowNumber) { Position::Record } else { position };
    let mut query = unpacked(batch);
    if batch.spec.abilities().has_row_ids && position > Position::Unneeded {
        let mut items = vec![format!("rowid AS {ROW}")];
        if position == Position::Record {
            items.push(format!("rowid - min(rowid) OVER (PARTITION BY {FILE}) + 1 AS {RECORD}"));
        }
        query.add("numbered", &items);
    }
    query
}

/// Gives these columns their typed values, under their own names.
pub(crate) fn add_values(batch: &Batch, query: &mut Layers, columns: &[&LoadColumn]) {
    let named = columns.iter().flat_map(|column| &batch.sql_of(column).named);
    add_layers(query, named.filter(|named| named.layer < Layer::Proofs));
}

/// The rows that hold something, with every proof, and the values that those and the rule read.
pub(crate) fn proved(batch: &Batch, position: Position, wanted: &[&LoadColumn]) -> Layers {
    let mut needed = wanted.to_vec();
    needed.extend(batch.staged().filter(|column| batch.sql_of(column).misfit.is_some()));
    let mut query = raw(batch, position);
    add_layers(&mut query, batch.decisive(&needed).into_iter().flat_map(|column| &batch.sql_of(column).named));
    query
}

/// The rows that are neither rejected nor dropped by the rule, with the values of the rule's columns and of `wanted`.
pub(crate) fn accepted(batch: &Batch, position: Position, wanted: &[&LoadColumn]) -> Layers {
    let mut query;
    if let Some(is_faulty) = faults::any_of(&faults::rejected(batch)) {
        query = proved(batch, position, wanted);
        query.keep(format!("NOT COALESCE({is_faulty}, FALSE)"));
    } else {
        query = raw(batch, position);
        add_values(batch, &mut query, &batch.decisive(wanted));
    }
    if let Some(keep) = is_kept(batch) {
        query.keep(keep);
    }
    query
}

/// Over a typed row: the rule does not drop it, and no newer snapshot outdates it. None if that holds for all.
fn is_kept(batch: &Batch) -> Option<String> {
    let conditions: Vec<String> =
        batch.rule.keep.iter().map(|keep| keep.plain()).chain(snapshots::is_newest(batch)).collect();
    if conditions.is_empty() { None } else { Some(all(&conditions)) }
}
