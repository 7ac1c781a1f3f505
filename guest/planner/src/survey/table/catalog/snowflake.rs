//! What Snowflake's catalog says of the table.

use snowplan_model::protocol::Refusal;

use super::definition;
use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, probe, query};
use crate::decide::guards::preconditions::only_rows;
use crate::spec::{Spec, TagSync};
use crate::sql::{Snowflake, Sql};
use crate::stored::facts::{LiveColumn, LiveTag, TableFacts};

pub(crate) fn survey(spec: &Spec, questions: &mut Questions) -> Asked<TableFacts> {
    let mut table = TableFacts::default();
    let sql = format!("DESC TABLE {}", spec.table.sql());
    let described = questions.ask(probe(spec.sql, "table", "read the table's columns", sql))?;
    if described.failed() {
        return locate(spec, questions);
    }
    table.columns = Some(described.rows().map(|row| column(spec, row)).collect());
    let syncs = spec.tag_sync == TagSync::Exact || (spec.tag_sync == TagSync::Declared && spec.declares_tags());
    // The question about a memory asks for them too.
    if (syncs || spec.recreate) && !spec.has_change_state() {
        table.tags = tags(spec, questions)?;
    }
    if spec.recreate {
        table.policies = policies(spec, questions, table.tags.len())?;
    }
    if spec.enable_schema_evolution.is_some() || spec.recreate {
        table.enable_schema_evolution = evolution_option(spec, questions)?;
    }
    Ok(table)
}

pub(crate) fn locate(spec: &Spec, questions: &mut Questions) -> Asked<TableFacts> {
    let mut table = TableFacts::default();
    if let Some(schema) = spec.table.schema_sql() {
        let question = probe(spec.sql, "schema", "look for the schema", format!("DESC SCHEMA {schema}"));
        table.schema_missing = questions.ask(question)?.failed();
    }
    Ok(table)
}

fn column(spec: &Spec, row: ReplyRow) -> LiveColumn {
    let (data_type, collation) = match row.text("type").split_once(" COLLATE ") {
        Some((data_type, collation)) => (data_type, Some(collation.trim_matches('\'').to_owned())),
        None => (row.text("type"), None),
    };
    let has_default = !row.text("default").is_empty() || !row.text("expression").is_empty();
    let is_expression = !row.text("default").is_empty() && !row.text("default").starts_with("IDENTITY");
    let default = if is_expression && spec.feed.takes_any_order() { Some(row.text("default").into()) } else { None };
    LiveColumn {
        default,
        name: row.text("name").into(),
        data_type: data_type.into(),
        collation,
        generated: false,
        has_default,
    }
}

pub(crate) fn tags(spec: &Spec, questions: &mut Questions) -> Asked<Vec<LiveTag>> {
    Ok(tags_in(&questions.ask(query("tags", "read the table's tags", tag_query(spec)))?))
}

pub(crate) fn tag_query(spec: &Spec) -> String {
    format!(
        "{}\nUNION ALL\n{}",
        tags_of(spec, "column_name", "TAG_REFERENCES_ALL_COLUMNS", "COLUMN"),
        tags_of(spec, "NULL", "TAG_REFERENCES", "TABLE")
    )
}

/// Passes over a row that an outer join has left without a tag.
pub(crate) fn tags_in(reply: &Reply) -> Vec<LiveTag> {
    let mut tags = Vec::new();
    for row in reply.rows().filter(|row| row.get("tag_name").is_some()) {
        tags.push(LiveTag {
            column: row.get("column_name").map(String::from),
            tag: ["tag_database", "tag_schema", "tag_name"].map(|part| row.text(part).into()),
            value: row.text("tag_value").into(),
            manual: matches!(row.text("apply_method"), "MANUAL" | "NONE" | ""),
        });
    }
    tags.sort();
    tags
}

/// Both functions also list inherited tags, which belong to the schema or database.
fn tags_of(spec: &Spec, column: &str, function: &str, level: &str) -> String {
    format!(
        "SELECT {column}, tag_database, tag_schema, tag_name, tag_value, apply_method\n\
         FROM TABLE({}({}, 'table'))\nWHERE level = '{level}'",
        spec.table.information_schema(function),
        Snowflake.literal(&spec.table.sql()),
    )
}

fn policies(spec: &Spec, questions: &mut Questions, visible_tags: usize) -> Asked<Vec<String>> {
    let sql = format!("SELECT GET_DDL('TABLE', {}) AS ddl", Snowflake.literal(&spec.table.sql()));
    let reply = questions.ask(query("policies", "read the table's policies", sql))?;
    let protection = definition::protection(reply.rows().next().map_or("", |row| row.text("ddl")));
    if protection.tags > visible_tags {
        let message = format!("creating {} anew would drop tags that this role may not see", spec.table);
        let refusal = Refusal::data(message, format!("load with a role that may apply every tag, or {}", only_rows()));
        return Err(refusal.at(&["recreate"]).into());
    }
    Ok(protection.policies)
}

fn evolution_option(spec: &Spec, questions: &mut Questions) -> Asked<Option<bool>> {
    let shown = show_table(spec, questions)?;
    let row = shown.rows().find(|row| row.text("name") == spec.table.name.as_str());
    Ok(row.map(|row| matches!(row.text("enable_schema_evolution"), "Y" | "true")))
}

/// May list other tables too.
pub(crate) fn show_table(spec: &Spec, questions: &mut Questions) -> Asked<Reply> {
    let name = spec.table.name.as_str();
    // LIKE ignores case and has wildcards, so it only narrows the list.
    let like = Snowflake.literal(&name.replace('\\', "_"));
    let schema = spec.table.schema_sql().map_or(String::new(), |schema| format!(" {schema}"));
    let sql = format!("SHOW TABLES LIKE {like} IN SCHEMA{schema}");
    questions.ask(query("options", "read the table's options", sql))
}
