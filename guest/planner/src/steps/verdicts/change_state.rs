//! Reads the table's change state as it will be once the load has migrated it.

use crate::decide::changes::change_state::ChangeState;
use crate::sql::Sql;
use crate::sql::pretty::{aliased, clause};
use crate::stored::change_state::{AS_OF, KIND, MASK};

/// None if nothing is remembered yet.
pub(crate) fn rows(sql: &dyn Sql, state: &ChangeState) -> Option<String> {
    let held = state.held.as_ref()?;
    let mut items = vec![KIND.to_owned(), MASK.to_owned()];
    if let Some(data_type) = &state.as_of {
        let value = if held.as_of.is_some() { AS_OF } else { "NULL" };
        items.push(aliased(&format!("CAST({value} AS {})", sql.type_name(data_type)), AS_OF));
    }
    for column in &state.columns {
        let name = column.name.sql();
        let is_held = held.columns.iter().any(|held| held == column.name.as_str());
        let value = format!("CAST({} AS {})", if is_held { &name } else { "NULL" }, sql.type_name(&column.data_type));
        items.push(match &column.collation {
            Some(collation) => aliased(&sql.collate(&value, Some(collation)), &name),
            None => aliased(&value, &name),
        });
    }
    Some(format!("{}\nFROM {}", clause("SELECT", &items), state.held_in.sql()))
}
