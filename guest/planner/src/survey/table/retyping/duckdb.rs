//! Which columns DuckDB will not alter.

use crate::ask::questions::{Asked, Questions, query};
use crate::spec::Spec;
use crate::sql::{DuckDb, Sql};
use crate::stored::facts::Facts;

/// A constraint holds its own columns. An index, or another table's foreign key, holds them all.
pub(crate) fn pinned(spec: &Spec, questions: &mut Questions, facts: &Facts) -> Asked<Vec<String>> {
    let table = facts.table.name(spec);
    let database = table.database().map_or("current_database()".into(), |name| DuckDb.literal(name.as_str()));
    let schema = table.schema().map_or("current_schema()".into(), |name| DuckDb.literal(name.as_str()));
    let name = DuckDb.literal(table.name.as_str());
    let here = format!("lower(database_name) = lower({database}) AND lower(schema_name) = lower({schema})");
    let sql = format!(
        "SELECT unnest(constraint_column_names) AS name FROM duckdb_constraints()\n\
         WHERE {here} AND lower(table_name) = lower({name}) AND constraint_type <> 'NOT NULL'\n\
         UNION ALL SELECT NULL FROM duckdb_constraints() WHERE {here} AND lower(referenced_table) = lower({name})\n\
         UNION ALL SELECT NULL FROM duckdb_indexes() WHERE {here} AND lower(table_name) = lower({name})"
    );
    let reply = questions.ask(query("pinned", "read the table's constraints", sql))?;
    let mut pinned = Vec::new();
    for live in facts.table.live_columns() {
        if reply.rows().any(|row| row.get("name").is_none_or(|name| name == facts.table.held_name(&live.name))) {
            pinned.push(live.name.clone());
        }
    }
    Ok(pinned)
}
