//! What DuckDB's catalog says of the table.

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;

use super::{Catalogued, definition};
use crate::ask::questions::{Asked, Questions, ReplyRow, probe, query};
use crate::spec::Spec;
use crate::sql::names::{Ident, ObjectName};
use crate::sql::pretty::any;
use crate::sql::{DuckDb, Sql};
use crate::stored::facts::{Facts, LiveColumn, TableFacts};
use crate::stored::journal::{self, HeldJournal};
use crate::stored::{change_state, erased, ledger};

pub(crate) fn survey(spec: &Spec, questions: &mut Questions, facts: &mut Facts) -> Asked<Catalogued> {
    let (mut table, database) = locate(spec, questions)?;
    let mut beside = Vec::new();
    if !table.schema_missing {
        beside = describe(spec, questions, &database, &mut table)?;
    }
    let comment = |own: &ObjectName| {
        beside.iter().find(|(name, _)| name.eq_ignore_ascii_case(own.name.as_str())).map(|(_, comment)| comment.clone())
    };
    let exists = |own: ObjectName| comment(&own).is_some();
    facts.journal = HeldJournal::find(spec, comment)?;
    if let Some(named) = spec.table.database().filter(|named| !named.as_str().eq_ignore_ascii_case(&database)) {
        facts.note(Note::skipped(format!("the database name {}: the table goes into the DuckDB file", named.as_str())));
    }
    facts.remembered.has_table = exists(change_state::table(spec, &spec.table));
    let has_ledger = exists(ledger::table(spec, &table));
    facts.table = table;
    Ok(Catalogued { created: None, has_ledger, has_erased: exists(erased::table(spec, &spec.table)) })
}

/// DuckDB enforces it, so no load needs to know.
pub(crate) fn primary_key(spec: &Spec, questions: &mut Questions, table: &TableFacts) -> Asked<Vec<String>> {
    let sql = format!("SELECT name FROM pragma_table_info({}) WHERE pk", DuckDb.literal(&table.name(spec).sql()));
    let reply = questions.ask(query("key", "read the table's primary key", sql))?;
    Ok(reply.rows().map(|row| row.text("name").into()).collect())
}

/// Also gives the database that the table is in.
pub(crate) fn locate(spec: &Spec, questions: &mut Questions) -> Asked<(TableFacts, String)> {
    let sql = "SELECT database_name, schema_name, current_database() AS current FROM duckdb_schemas()";
    let schemas = questions.ask(query("schemas", "list the schemas", sql.to_owned()))?;
    let current = schemas.rows().next().map_or("", |row| row.text("current"));
    let attached = |name: &Ident| {
        schemas.rows().map(|row| row.text("database_name")).find(|known| known.eq_ignore_ascii_case(name.as_str()))
    };
    let database = spec.table.database().and_then(attached).unwrap_or(current);
    let schema = spec.table.schema();

    let exists = |schema: &Ident| {
        (schemas.rows()).any(|row| {
            row.text("database_name") == database && row.text("schema_name").eq_ignore_ascii_case(schema.as_str())
        })
    };
    let table = TableFacts {
        schema_missing: schema.is_some_and(|schema| !exists(schema)),
        database: (database != current || schema.and_then(attached).is_some()).then(|| database.into()),
        ..TableFacts::default()
    };
    Ok((table, database.into()))
}

/// Gives the names and comments of the tables that it has found: this one, and those of snowplan's own that concern it.
fn describe(
    spec: &Spec,
    questions: &mut Questions,
    database: &str,
    table: &mut TableFacts,
) -> Asked<Vec<(String, String)>> {
    // `duckdb_columns()` would first bind every view of the system, which takes longer than a small load.
    let sql =
        format!("SELECT name, type, dflt_value FROM pragma_table_info({})", DuckDb.literal(&table.name(spec).sql()));
    let question = probe(spec.sql, "table", "read the table's columns", sql);
    let columns = questions.ask(question)?;

    let same = |column: &str, value: &str| format!("lower({column}) = lower({value})");
    let (name, schema) = (DuckDb.literal(spec.table.name.as_str()), spec.table.schema());
    let in_schema = format!(
        "{} AND {}",
        same("database_name", &DuckDb.literal(database)),
        same("schema_name", &schema.map_or("current_schema()".into(), |schema| DuckDb.literal(schema.as_str()))),
    );
    let ours = format!("{in_schema} AND {}", same("table_name", &name));
    let [rows, undo] = journal::tables(spec, &spec.table);
    let (memory, erased) = (change_state::table(spec, &spec.table), erased::table(spec, &spec.table));
    let wanted = [spec.table.clone(), memory, ledger::table(spec, table), rows, undo, erased];
    let wanted = any(&wanted.map(|own| same("table_name", &DuckDb.literal(own.name.as_str()))));
    let sql = format!(
        "SELECT table_name, comment, sql,\n  EXISTS (FROM duckdb_triggers() WHERE {ours})\n  \
         OR EXISTS (FROM duckdb_constraints() WHERE {in_schema} AND {}) AS is_watched\nFROM duckdb_tables()\nWHERE {in_schema} AND {wanted}",
        same("referenced_table", &name),
    );
    let reply = questions.ask(query("definition", "read the table's definition", sql))?;
    let names = reply.rows().map(|row| (row.text("table_name").into(), row.text("comment").into())).collect();
    if columns.failed() {
        return Ok(names);
    }
    // DuckDB ignores the case of ASCII letters only, and lower() goes further.
    let found = reply.rows().find(|row| row.text("table_name").eq_ignore_ascii_case(spec.table.name.as_str()));
    let found =
        found.ok_or_else(|| Refusal::data(format!("{} is a view", spec.table), "name a table that is stored"))?;
    let column = |(row, own): (ReplyRow, definition::ColumnClauses)| LiveColumn {
        name: row.text("name").into(),
        data_type: row.text("type").into(),
        collation: own.collation,
        generated: own.generated,
        has_default: row.get("dflt_value").is_some_and(|default| default != "NULL"),
        default: row.get("dflt_value").filter(|default| *default != "NULL").map(String::from),
        ..LiveColumn::default()
    };
    let defined = definition::columns(found.text("sql")).into_iter().chain(std::iter::repeat_with(Default::default));
    table.columns = Some(columns.rows().zip(defined).map(column).collect());
    table.swappable = found.text("is_watched") == "false";
    table.comment = found.get("comment").map(String::from);
    Ok(names)
}
