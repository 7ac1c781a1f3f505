//! The layers that turn staging into typed and proved rows. Every query over the batch starts here.

use snowplan_model::request::Metadata;

use super::staging::{has_blank_rows, unpacked};
use super::{faults, snapshots};
use crate::base::file_names;
use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all};
use crate::sql::{BLANK, FILE, RECORD, REPEAT, ROW, Sql};
use crate::values::derivation::{Layer, add_layers};

/// A file's name with its numbers padded, which sorts as the survey sorted the files.
const FILE_ORDER: &str = "_snowplan_file_order";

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
    match (batch.spec.abilities().has_row_ids, sorts_by_numbers(batch)) {
        (true, _) => &[ROW],
        (false, true) => &[FILE_ORDER, FILE, RECORD],
        (false, false) => &[FILE, RECORD],
    }
}

/// Whether the order of the files is not that of their names' bytes, as with `part-9` and `part-10`.
fn sorts_by_numbers(batch: &Batch) -> bool {
    !batch.spec.source.is_inline() && !batch.facts.files.is_sorted_by_key(|file| &file.name)
}

/// The staged rows that hold something, still raw.
pub(crate) fn raw(batch: &Batch, position: Position) -> Layers {
    raw_of(batch, position, &batch.staged().collect::<Vec<_>>())
}

/// [`raw`], for a query that reads only these columns.
pub(crate) fn raw_of(batch: &Batch, position: Position, columns: &[&LoadColumn]) -> Layers {
    let mut query = unmarked(batch, position, columns);
    if batch.may_repeat() && !batch.spec.abilities().has_row_ids {
        let join = format!("LEFT JOIN {} AS files ON files.path = staged.{FILE}", batch.scratch.files().sql());
        query.join("compared", &format!("staged.{RECORD} <= files.repeats_to AS {REPEAT}"), &join);
    }
    query
}

/// [`raw`], before it is known which of them were loaded before.
pub(crate) fn unmarked(batch: &Batch, position: Position, columns: &[&LoadColumn]) -> Layers {
    let mut query = numbered(batch, position, columns);
    if has_blank_rows(batch) {
        query.keep(format!("NOT COALESCE({BLANK}, FALSE)"));
    }
    query
}

pub(crate) fn leave_out_repeats(batch: &Batch, query: &mut Layers) {
    if batch.may_repeat() {
        query.keep(format!("NOT COALESCE({REPEAT}, FALSE)"));
    }
}

/// Every staged row. Without row ids, staging has the records' numbers already.
pub(crate) fn numbered(batch: &Batch, position: Position, columns: &[&LoadColumn]) -> Layers {
    let position = if batch.spec.wants(Metadata::RowNumber) { Position::Record } else { position };
    let mut query = unpacked(batch, columns);
    if batch.spec.abilities().has_row_ids && position > Position::Unneeded {
        let mut items = vec![format!("rowid AS {ROW}")];
        if position == Position::Record {
            items.push(format!("rowid - min(rowid) OVER (PARTITION BY {FILE}) + 1 AS {RECORD}"));
        }
        query.add("numbered", &items);
    } else if position > Position::Unneeded && sorts_by_numbers(batch) {
        query.add("sorted", &[aliased(&with_padded_numbers(batch.spec.sql, FILE), FILE_ORDER)]);
    }
    query
}

/// `text`, so that it sorts by its numbers.
pub(crate) fn with_padded_numbers(sql: &dyn Sql, text: &str) -> String {
    let padded = sql.replace_all(text, "([0-9]+)", &format!(r"{}\1", "0".repeat(file_names::DIGITS)));
    sql.replace_all(&padded, &format!("0*([0-9]{{{}}})", file_names::DIGITS), r"\1")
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

/// The rows that are neither rejected, loaded before, erased nor dropped by the rule, with the values of the rule's columns and of `wanted`.
pub(crate) fn accepted(batch: &Batch, position: Position, wanted: &[&LoadColumn]) -> Layers {
    accepted_with_raws(batch, position, wanted, &[])
}

/// [`accepted`], with the staged values of `raws` too.
pub(crate) fn accepted_with_raws(
    batch: &Batch,
    position: Position,
    wanted: &[&LoadColumn],
    raws: &[&LoadColumn],
) -> Layers {
    let mut query = sound(batch, position, wanted, raws);
    leave_out_repeats(batch, &mut query);
    if let Some(keep) = is_kept(batch) {
        query.keep(keep);
    }
    leave_out_erased(batch, &mut query);
    query
}

pub(crate) fn leave_out_erased(batch: &Batch, query: &mut Layers) {
    if let Some(is_erased) = &batch.rule.is_erased {
        query.keep(format!("NOT {}", is_erased.plain()));
    }
}

/// The rows that are not rejected.
pub(crate) fn sound(batch: &Batch, position: Position, wanted: &[&LoadColumn], raws: &[&LoadColumn]) -> Layers {
    let mut query;
    if let Some(is_faulty) = faults::any_of(&faults::rejected(batch)) {
        query = proved(batch, position, wanted);
        query.keep(format!("NOT COALESCE({is_faulty}, FALSE)"));
    } else {
        let columns = batch.decisive(wanted);
        query = raw_of(batch, position, &batch.decisive(&[wanted, raws].concat()));
        add_values(batch, &mut query, &columns);
    }
    query
}

/// Over a typed row: the rule does not drop it, and no newer snapshot outdates it. None if that holds for all.
fn is_kept(batch: &Batch) -> Option<String> {
    let conditions: Vec<String> =
        batch.rule.keep.iter().map(|keep| keep.plain()).chain(snapshots::is_newest(batch)).collect();
    if conditions.is_empty() { None } else { Some(all(&conditions)) }
}
