//! Probes of the session, and of what it may make.

use snowplan_model::request::{Format, FormatOption};

use super::probe_context::{ProbeContext, Symptom, Tried, same, succeeded};
use crate::spec::options::Options;
use crate::sql::names::{ObjectName, quote};
use crate::sql::{Snowflake, Sql};

pub(super) fn session(context: &mut ProbeContext) -> Tried {
    let sql = "SELECT CURRENT_ROLE() AS own_role, CURRENT_SECONDARY_ROLES() AS other_roles, \
               CURRENT_WAREHOUSE() AS own_warehouse, CURRENT_DATABASE() AS own_database, CURRENT_SCHEMA() AS own_schema";
    let reply = context.run("read the session's role and warehouse", sql)?;
    let Some(row) = reply.rows().next() else { return Err(Symptom::new("the query gave no row").into()) };
    let others: serde_json::Value = serde_json::from_str(row.text("other_roles")).unwrap_or_default();
    let others = others["roles"].as_str().unwrap_or_default().split(',').filter(|role| !role.is_empty());
    let own = &mut *context.whereabouts;
    own.role = row.text("own_role").into();
    own.secondary_roles = others.map(String::from).collect();
    own.has_warehouse = row.get("own_warehouse").is_some();
    own.namespace = ["own_database", "own_schema"].iter().map_while(|part| row.get(part)).map(String::from).collect();
    context.turn_to(context.spec)?;
    if context.in_full(&context.spec.table).is_none() {
        let detail = "the session has no current schema, or the role may not use it: set database and schema in the \
                      connection, or give a request that names its table in full";
        return Err(Symptom::new(detail).into());
    }
    Ok(())
}

pub(super) fn warehouse(context: &mut ProbeContext) -> Tried {
    if context.whereabouts.has_warehouse {
        return Ok(());
    }
    let mut symptom = Symptom::new("set warehouse in the connection or the request, to one that the role has USAGE on");
    if let Some(name) = &context.spec.warehouse
        && let Ok(name) = ObjectName::parse("warehouse", name, str::to_uppercase)
    {
        symptom.grants.push(format!(
            "GRANT USAGE ON WAREHOUSE {} TO ROLE {};",
            name.sql(),
            quote(&context.whereabouts.role)
        ));
    }
    Err(symptom.into())
}

pub(super) fn temporary_table(context: &mut ProbeContext) -> Tried {
    let table = context.object("table");
    context.create("TABLE", &table, "(n NUMBER(38,0))")?;
    context.run("write to it", format!("INSERT INTO {} VALUES (1)", table.sql())).map(drop)
}

pub(super) fn rollback(context: &mut ProbeContext) -> Tried {
    let table = context.object("table").sql();
    context.run("begin a transaction", "BEGIN")?;
    let written = context.attempt("write in it", format!("INSERT OVERWRITE INTO {table} SELECT 2"))?;
    context.run("roll it back", "ROLLBACK")?;
    succeeded("write in a transaction", written)?;
    context.expect("read the rows", format!("SELECT n FROM {table}"), &["1"])
}

const NULL_WORDS: [&str; 2] = ["\\N", "none"];

pub(super) fn temporary_format(context: &mut ProbeContext) -> Tried {
    let mut options = Options::default();
    options.set_text("FIELD_DELIMITER", "\t");
    options.set_text("FIELD_OPTIONALLY_ENCLOSED_BY", "\"");
    options.set("NULL_IF", FormatOption::List(NULL_WORDS.map(String::from).into()));
    let name = context.object("format");
    let definition = options.clauses(Format::Csv, |text| Snowflake.literal(text)).join(" ");
    let created = context.create("FILE FORMAT", &name, &definition);
    context.unless_spared(|spec| spec.source.needs_session(), created)
}

pub(super) fn described_format(context: &mut ProbeContext) -> Tried {
    let reply =
        context.run("describe a file format", format!("DESC FILE FORMAT {}", context.object("format").sql()))?;
    let mut options = Options::default();
    for row in reply.rows() {
        options.set_described(row.text("property"), row.text("property_value"));
    }
    let mut found = Vec::new();
    for name in ["FIELD_DELIMITER", "FIELD_OPTIONALLY_ENCLOSED_BY"] {
        found.push(options.text(name).unwrap_or_default());
    }
    found.extend(options.list("NULL_IF").iter().map(String::as_str));
    same(&found, &[&["\t", "\""][..], &NULL_WORDS].concat())
}
