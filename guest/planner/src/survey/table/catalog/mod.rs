//! Whether the table exists, and with which columns, tags and policies.

pub(crate) mod definition;
mod duckdb;
pub(crate) mod snowflake;

use snowplan_model::Dialect;
use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions, Reply, probe};
use crate::base::advice;
use crate::spec::Spec;
use crate::sql::pretty::subquery;
use crate::stored::facts::{Facts, TableFacts};

pub(crate) fn survey(spec: &Spec, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    match spec.sql.dialect() {
        Dialect::Snowflake => facts.table = snowflake::survey(spec, questions)?,
        Dialect::DuckDb => duckdb::survey(spec, questions, facts)?,
    }
    facts.table.surveyed = Some(spec.table.to_string());
    if facts.table.columns.is_none() && !spec.create_table {
        let refusal = Refusal::data(
            format!("the table {} does not exist, or this role may not see it, and create_table is false", spec.table),
            format!("create the table or grant access to it, or {}", advice::set(&[], "create_table", true)),
        );
        return Err(refusal.at(&["create_table"]).into());
    }
    Ok(())
}

/// Finds out only where the table belongs, and whether its schema exists.
pub(crate) fn locate(spec: &Spec, questions: &mut Questions) -> Asked<TableFacts> {
    match spec.sql.dialect() {
        Dialect::Snowflake => snowflake::locate(spec, questions),
        Dialect::DuckDb => Ok(duckdb::locate(spec, questions)?.0),
    }
}

/// Asks a query of one row, and in the same statement for the table's tags. None if it names something that is missing.
pub(crate) fn with_tags(
    spec: &Spec,
    questions: &mut Questions,
    facts: &mut Facts,
    purpose: &str,
    sql: &str,
) -> Asked<Option<Reply>> {
    let reply = match spec.sql.dialect() {
        Dialect::DuckDb => questions.ask(probe(spec.sql, "with-tags", purpose, sql.to_owned()))?,
        Dialect::Snowflake => {
            let tags = subquery(&snowflake::tag_query(spec));
            let both = format!("SELECT *\nFROM {} AS own\nLEFT JOIN {tags} AS tags ON TRUE", subquery(sql));
            let reply = questions.ask(probe(spec.sql, "with-tags", purpose, both))?;
            facts.table.tags =
                if reply.failed() { snowflake::tags(spec, questions)? } else { snowflake::tags_in(&reply) };
            reply
        }
    };
    Ok(if reply.failed() { None } else { Some(reply) })
}
