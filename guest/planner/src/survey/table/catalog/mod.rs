//! Whether the table exists, and with which columns, tags and policies.

pub(crate) mod definition;
mod duckdb;
pub(crate) mod snowflake;

use serde::{Deserialize, Serialize};
use snowplan_model::Dialect;
use snowplan_model::plan::Statement;
use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions, query};
use crate::base::advice;
use crate::spec::Spec;
use crate::sql::names::Ident;
use crate::stored::facts::{Facts, TableFacts};
use crate::stored::ledger;

/// What the later stages of the survey need, and no plan.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Catalogued {
    /// When the table was created, if the engine keeps that.
    pub(crate) created: Option<String>,
    /// The table's own schema has a `_snowplan_files`. A query for one that it lacks might find another schema's.
    pub(crate) has_ledger: bool,
    /// Likewise, a `_snowplan_erased`.
    pub(crate) has_erased: bool,
}

impl Catalogued {
    /// All that `_snowplan_files` may know the table by.
    pub(crate) fn ids<'a>(&'a self, table: &'a TableFacts) -> Vec<&'a str> {
        ledger::marked_ids(table).into_iter().chain(self.created.as_deref()).collect()
    }
}

/// Whether the table has any row.
pub(crate) fn has_rows(spec: &Spec, questions: &mut Questions, table: &TableFacts) -> Asked<bool> {
    if table.columns.is_none() {
        return Ok(false);
    }
    let sql = Statement::from(format!("SELECT 1 AS found\nFROM {}\nLIMIT 1", table.name(spec).sql()));
    let question =
        query("rows", "see whether the table has rows", sql.advising("the role must be able to read the table"));
    Ok(questions.ask(question)?.rows().next().is_some())
}

pub(crate) fn survey(spec: &Spec, questions: &mut Questions, facts: &mut Facts) -> Asked<Catalogued> {
    let found = match spec.sql.dialect() {
        Dialect::Snowflake => snowflake::survey(spec, questions, facts)?,
        Dialect::DuckDb => duckdb::survey(spec, questions, facts)?,
    };
    facts.table.surveyed = Some(spec.table.to_string());
    if facts.table.columns.is_none() && !spec.create_table {
        let refusal = Refusal::data(
            format!("the table {} does not exist, or this role may not see it, and create_table is false", spec.table),
            format!("create the table or grant access to it, or {}", advice::set(&[], "create_table", true)),
        );
        return Err(refusal.at(&["create_table"]).into());
    }
    if facts.table.columns.is_none() && spec.marks_loaded {
        let message = format!("the table {} does not exist, so none of its files has been loaded", spec.table);
        return Err(Refusal::data(message, "load them, without --mark-loaded").into());
    }
    Ok(found)
}

/// Finds out only where the table belongs, and whether its schema exists.
pub(crate) fn locate(spec: &Spec, questions: &mut Questions) -> Asked<TableFacts> {
    match spec.sql.dialect() {
        Dialect::Snowflake => snowflake::locate(spec, questions),
        Dialect::DuckDb => Ok(duckdb::locate(spec, questions)?.0),
    }
}

/// Empty if the table declares none.
pub(crate) fn primary_key(spec: &Spec, questions: &mut Questions) -> Asked<Vec<String>> {
    let mut facts = Facts::new(spec.sql.dialect());
    survey(spec, questions, &mut facts)?;
    if facts.table.columns.is_none() {
        let message = format!("the table {} does not exist, or this role may not see it", spec.table);
        return Err(Refusal::data(message, "check its name, and the engine's").into());
    }
    match spec.sql.dialect() {
        Dialect::Snowflake => Ok(facts.table.primary_key),
        Dialect::DuckDb => duckdb::primary_key(spec, questions, &facts.table),
    }
}

/// A query for the names of the stored tables in the schema of the request's.
pub(crate) fn tables_beside(spec: &Spec) -> String {
    let named = |part: Option<&Ident>, or: &str| part.map_or(or.into(), |own| spec.sql.literal(own.as_str()));
    let schema = named(spec.table.schema(), "CURRENT_SCHEMA()");
    let (tables, filter) = match spec.sql.dialect() {
        Dialect::Snowflake => (spec.table.information_schema("TABLES"), format!("table_schema = {schema}")),
        Dialect::DuckDb => (
            "information_schema.tables".into(),
            format!("table_catalog = current_database() AND lower(table_schema) = lower({schema})"),
        ),
    };
    format!("SELECT table_name\nFROM {tables}\nWHERE {filter} AND table_type = 'BASE TABLE'\nORDER BY 1")
}
