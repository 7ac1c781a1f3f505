//! The digests by which a file is known: of each row as it would be loaded, summed. They are stored, so they must never
//! change.

use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::spec::columns::Derived;
use crate::sql::Sql;
use crate::sql::pretty::joined;
use crate::sql::types::ColumnType;

/// The columns that are the same whenever the file is loaded, in an order that no file decides.
pub(crate) fn columns<'b>(batch: &'b Batch) -> Vec<&'b LoadColumn<'b>> {
    let is_fixed = |column: &&LoadColumn| matches!(column.derived(), None | Some(Derived::Select(_)));
    let mut columns: Vec<&LoadColumn> = batch.staged().filter(is_fixed).collect();
    if columns.is_empty() {
        columns.extend(batch.staged().filter(|column| column.provenance().is_none()));
    }
    columns.sort_by_key(|column| &column.key);
    columns
}

/// Over a typed row. A NULL adds nothing, so a file's digest does not depend on the columns of the files beside it.
pub(crate) fn of_row(sql: &dyn Sql, columns: &[&LoadColumn]) -> String {
    let cell = |column: &&LoadColumn| {
        format!("COALESCE({} || {}, '')", sql.literal(&format!("\u{1f}{}=", column.key)), text(sql, column))
    };
    let cells: Vec<String> = columns.iter().map(cell).collect();
    sql.digest(&if cells.is_empty() { "''".into() } else { joined("||", &cells) })
}

/// A value in the one spelling that it has in any type which a column may widen to, short of text and floats.
pub(crate) fn text(sql: &dyn Sql, column: &LoadColumn) -> String {
    let (name, data_type) = (column.name.sql(), &column.data_type);
    let text = sql.to_text(&name, data_type);
    match data_type {
        _ if column.collation.is_some() => sql.collate(&text, None),
        ColumnType::Number { scale: 1.., .. } => format!("RTRIM(RTRIM({text}, '0'), '.')"),
        ColumnType::Time { .. } | ColumnType::Timestamp { .. } => {
            // Midnight is its date, and UTC is no zone.
            sql.replace_all(&text, "(( 00:00:00)?([.]0+)?|([.][0-9]*[1-9])0*)([+]00(:00)?|Z)?$", r"\4")
        }
        _ => text,
    }
}
