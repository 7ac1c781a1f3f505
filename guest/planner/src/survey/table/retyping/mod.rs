//! What must be known of the table before a column changes its type. A load that changes none asks almost nothing here.

mod duckdb;
mod snowflake;

use snowplan_model::Dialect;
use snowplan_model::request::SchemaEvolution;

use super::catalog::Catalogued;
use crate::ask::questions::{Asked, Questions, query};
use crate::decide::columns::{self, State};
use crate::decide::fields::incoming;
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::sql::names::quote;
use crate::sql::pretty::clause;
use crate::stored::facts::Facts;
use crate::values::retype::only_grows;

/// Finds the columns that hold only NULL, whose types were guesses. In a table with no rows they are someone's choice.
pub(crate) fn find_vacant(spec: &Spec, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    let live = facts.table.live_columns();
    if spec.evolution != SchemaEvolution::Widen || spec.recreate || live.is_empty() || facts.is_empty() {
        return Ok(());
    }
    let mut counts = vec!["COUNT(*) AS live_rows".to_owned()];
    for (number, column) in live.iter().enumerate() {
        counts.push(format!("COUNT({}) AS filled_{number}", quote(facts.table.held_name(&column.name))));
    }
    let sql = format!("{}\nFROM {}", clause("SELECT", &counts), facts.table.name(spec).sql());
    let reply = questions.ask(query("vacant", "find the columns that hold only NULL", sql))?;
    let mut vacant = Vec::new();
    for row in reply.rows().filter(|row| row.number("live_rows") > 0) {
        for (number, column) in live.iter().enumerate() {
            if row.get(&format!("filled_{number}")) == Some("0") {
                vacant.push(column.name.clone());
            }
        }
    }
    facts.table.vacant = vacant;
    Ok(())
}

pub(crate) fn survey(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
    found: &Catalogued,
) -> Asked<()> {
    let may_change = !facts.outgrown.is_empty() || spec.evolution == SchemaEvolution::Widen || !spec.columns.is_empty();
    if facts.table.columns.is_none() || (facts.is_empty() && !spec.mode.keeps_versions) || !may_change {
        return Ok(());
    }
    // A refusal is left to the plan, so that the facts can still be saved.
    let incoming = incoming::resolve(spec, facts, source.reader.as_ref())?;
    let Ok(columns) = columns::decide(spec, facts, incoming, &mut Vec::new()) else { return Ok(()) };
    let (mut grows, mut changes) = (false, false);
    for column in &columns {
        if let State::Widened { from } = &column.state {
            grows = true;
            changes |= !only_grows(from, &column.data_type);
        }
    }
    match spec.sql.dialect() {
        Dialect::DuckDb if grows => facts.table.pinned = duckdb::pinned(spec, questions, facts)?,
        Dialect::Snowflake if changes => snowflake::prepare_rebuild(spec, questions, facts, found)?,
        Dialect::DuckDb | Dialect::Snowflake => {}
    }
    Ok(())
}
