//! Reads the table's memory as it will be once the load has migrated it.

use crate::decide::Load;
use crate::sql::pretty::{aliased, clause};
use crate::stored::change_state::{AS_OF, KIND, MASK, SNAPSHOT_ENTRY};

/// None if nothing is remembered yet.
pub(crate) fn rows(load: &Load) -> Option<String> {
    let (sql, memory, held) = (load.spec.sql, load.memory.as_ref()?, load.facts.memory.as_ref()?);
    let mut items = vec![KIND.to_owned(), MASK.to_owned()];
    if let Some(data_type) = &memory.as_of {
        let value = if held.as_of.is_some() { AS_OF } else { "NULL" };
        items.push(aliased(&format!("CAST({value} AS {})", sql.type_name(data_type)), AS_OF));
    }
    for column in &memory.columns {
        let name = column.name.sql();
        let is_held = held.columns.iter().any(|held| held == column.name.as_str());
        let value = format!("CAST({} AS {})", if is_held { &name } else { "NULL" }, sql.type_name(&column.data_type));
        items.push(match &column.collation {
            Some(collation) => aliased(&sql.collate(&value, Some(collation)), &name),
            None => aliased(&value, &name),
        });
    }
    Some(format!("{}\nFROM {}", clause("SELECT", &items), memory.table.sql()))
}

/// The moments of the snapshots that were loaded before. None if there were none.
pub(crate) fn snapshots(load: &Load) -> Option<String> {
    let memory = load.memory.as_ref()?;
    load.facts.memory.as_ref()?.as_of.as_ref()?;
    let type_name = load.spec.sql.type_name(memory.as_of.as_ref()?);
    Some(format!(
        "SELECT CAST({AS_OF} AS {type_name}) AS {AS_OF}\nFROM {}\nWHERE {KIND} = {SNAPSHOT_ENTRY}",
        memory.table.sql()
    ))
}
