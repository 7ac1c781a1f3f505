//! The digests by which a file is known: of each row as it would be loaded, summed. They are stored, so they must never
//! change.

use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::spec::columns::Derived;
use crate::sql::Sql;
use crate::sql::pretty::joined;
use crate::values::retype::lasting_text;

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

pub(crate) fn text(sql: &dyn Sql, column: &LoadColumn) -> String {
    lasting_text(sql, &column.name.sql(), &column.data_type, column.collation.is_some())
}
