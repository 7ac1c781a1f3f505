//! By which columns keys of the table have been erased.

use snowplan_model::plan::Statement;
use snowplan_model::protocol::Refusal;

use super::catalog::Catalogued;
use crate::ask::questions::{Asked, Questions, query};
use crate::spec::Spec;
use crate::sql::pretty::{any, count_where};
use crate::stored::erased::{self, Erasure, FORMAT_VERSION};
use crate::stored::facts::Facts;
use crate::stored::ledger;

/// They go by the table's name, so that they outlast a reload, and by its id, so that they follow a rename.
pub(crate) fn survey(spec: &Spec, questions: &mut Questions, facts: &mut Facts, found: &Catalogued) -> Asked<()> {
    if !found.has_erased {
        return Ok(());
    }
    let table = erased::table(spec, &facts.table.name(spec));
    let has_name = format!("table_name = {}", ledger::owner(spec));
    let ids = found.ids(&facts.table).into_iter().map(|id| format!("table_id = {}", spec.sql.literal(id)));
    let has_id = any(&ids.chain(["FALSE".into()]).collect::<Vec<_>>());
    let sql = format!(
        "SELECT key_columns, salt, format_version, {} AS own_rows\nFROM {}\nWHERE {has_name} OR {has_id}\nGROUP BY 1, 2, 3\nORDER BY 1, 2",
        count_where(&format!("{has_name} AND {has_id}")),
        table.sql()
    );
    let statement = Statement::from(sql).advising(format!("the role must be able to read {table}"));
    facts.erased.clear();
    for row in questions.ask(query("erased", "see whether keys were erased", statement))?.rows() {
        let columns = serde_json::from_str(row.text("key_columns")).ok();
        let Some(columns) = columns.filter(|_| row.number("format_version") == FORMAT_VERSION) else {
            let message = format!("{table} was written in a format that this snowplan does not know, or is masked");
            return Err(Refusal::data(
                message,
                "upgrade snowplan, or exempt the role from the schema's masking policies",
            )
            .into());
        };
        facts.erased.push(Erasure {
            columns,
            salt: row.text("salt").into(),
            is_inherited: row.number("own_rows") == 0,
        });
    }
    Ok(())
}
