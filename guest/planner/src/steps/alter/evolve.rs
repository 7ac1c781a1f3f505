//! Creates, alters and tags the live table. A column is born with its tags, so no value is ever readable without them.

use snowplan_model::plan::{Action, Hazard, Phase, Statement, Step};

use super::retype;
use crate::decide::columns::tags::TagChange;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::{Load, TableAction};
use crate::spec::columns::Tags;
use crate::sql::names::{Ident, ObjectName};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::types::ColumnType;
use crate::steps::part::Part;

pub(crate) const CURRENT_SCHEMA: &str = r#"(
  SELECT '"' || REPLACE(CURRENT_DATABASE(), '"', '""') || '"."'
    || REPLACE(COALESCE(CURRENT_SCHEMA(), 'INFORMATION_SCHEMA'), '"', '""') || '"'
)"#;

pub(crate) fn table(load: &Load, part: &mut Part) {
    match load.fate {
        TableAction::Created | TableAction::Recreated => create(load, part),
        TableAction::Kept => {
            match load.rebuild() {
                Some(kept) => part.push(retype::rebuild(load, kept)),
                None => alter(load, part),
            }
            note_alterations(load, part);
        }
        TableAction::StaysAbsent => return,
    }
    for (owner, change) in &load.tags {
        for (tag, value) in &change.set {
            part.change(Action::Add, format!("tag {tag} on {}", label(owner)), format!("{value:?}"));
        }
        for tag in &change.unset {
            part.change(Action::Remove, format!("tag {tag} on {}", label(owner)), "");
        }
    }
}

/// DDL that another load may get in ahead of, after which this one starts again. `IF NOT EXISTS` would be wrong for
/// the live table: the other may have chosen other types, and this one's checks would then prove nothing.
pub(crate) fn ddl(load: &Load, purpose: impl Into<String>, sql: String, advice: &str) -> Step {
    let stale_on = load.spec.abilities().conflict_codes.iter().map(|code| (*code).to_owned()).collect();
    Step { stale_on, ..Step::new(Phase::Evolve, purpose, Statement::from(sql).advising(advice)) }
}

/// The live table, as it is created or created anew.
pub(crate) fn new_table(load: &Load) -> NewTable {
    let columns = load.columns.iter().map(|column| column_definition(load, column)).collect();
    let creation = if load.fate == TableAction::Recreated { Creation::Replacing } else { Creation::Plain };
    let mut table = NewTable::new(creation, &load.table, columns);
    let evolves = load.spec.enable_schema_evolution.or(load.facts.table.enable_schema_evolution) == Some(true);
    if evolves && load.spec.abilities().has_evolution_option {
        table.options.push("ENABLE_SCHEMA_EVOLUTION = TRUE".into());
    }
    if load.fate == TableAction::Recreated {
        table.governance.push("COPY GRANTS".into());
    }
    table.governance.extend(with_tags(load, None));
    table
}

/// The clause that gives a new column, or with none the new table, its tags.
pub(crate) fn with_tags(load: &Load, column: Option<&Ident>) -> Option<String> {
    let tags = &load.tags.get(&column.cloned())?.all;
    if tags.is_empty() { None } else { Some(format!("WITH TAG ({})", assignments(load, tags))) }
}

/// Creates the table's schema, if that is missing.
pub(crate) fn schema(load: &Load, part: &mut Part) {
    if load.facts.table.schema_missing
        && let Some(schema) = load.table.schema_sql()
    {
        create_schema(load, &schema, part);
    }
}

fn create(load: &Load, part: &mut Part) {
    schema(load, part);
    if load.fate == TableAction::Created {
        let advice =
            "the role must be able to create tables here, to apply the tags, and to see the table if it exists";
        part.push(ddl(load, "Create the table", new_table(load).empty(load.spec.sql), advice));
        part.change(Action::Add, format!("table {}", load.table), "");
    } else {
        part.change(Action::Change, format!("table {}", load.table), "created anew");
    }
    for column in &load.columns {
        note_new(load, column, part);
    }
}

/// Where a new schema becomes the current one, a name that is not in full would be lost: staging's, or a later load's.
fn create_schema(load: &Load, schema: &str, part: &mut Part) {
    let (staging, variable) = (load.scratch.staging(), load.scratch.schema_variable());
    let enters = load.spec.abilities().enters_new_schemas;
    let loses_staging = staging.database().is_none() && (staging.schema().is_none() || load.table.database().is_some());
    let returns = enters && (loses_staging || load.spec.keeps_current_schema);
    let restore = format!("USE SCHEMA IDENTIFIER(${variable})");
    if returns || (enters && load.spec.borrowed) {
        part.push(Step::new(Phase::Evolve, "Note the current schema", format!("SET {variable} = {CURRENT_SCHEMA}")));
        part.push(Step::new(Phase::CleanUp, "Forget that schema", format!("UNSET {variable}")));
        part.push(Step::new(Phase::CleanUp, "Return to it in any case", restore.clone()));
    }
    let advice = "create the schema by hand, or let the role create schemas in the database";
    part.push_shared(ddl(load, "Create the schema", format!("CREATE SCHEMA IF NOT EXISTS {schema}"), advice));
    if returns {
        part.push(Step::new(Phase::Evolve, "Return to the schema that was current", restore));
    }
    part.change(Action::Add, format!("schema {}", load.table.schema().map_or("", Ident::as_str)), "");
}

fn alter(load: &Load, part: &mut Part) {
    for column in &load.columns {
        let name = column.name.as_str();
        match &column.state {
            State::New => {
                let action = format!("ADD COLUMN {}", column_definition(load, column));
                part.push(alter_table(load, format!("Add the column {name}"), &action));
            }
            State::Widened { .. } => {
                let action = format!("ALTER COLUMN {} SET DATA TYPE {}", column.name.sql(), full_type(load, column));
                part.push(match retype::of(load, column) {
                    None => alter_table(load, format!("Widen the column {name}"), &action),
                    Some(retype) => {
                        let action = format!("{action}\nUSING {}", retype.value());
                        alter_table(load, format!("Change the type of the column {name}"), &action)
                            .hazard(Hazard::ChangesTypes)
                    }
                });
            }
            State::Existing | State::Transient => {}
        }
    }
    if let Some(value) = new_evolution_option(load) {
        part.push(alter_table(load, "Set the table's option", &format!("SET ENABLE_SCHEMA_EVOLUTION = {value}")));
    }
    retag(load, part);
}

fn note_alterations(load: &Load, part: &mut Part) {
    let sql = load.spec.sql;
    for column in &load.columns {
        match &column.state {
            State::New => note_new(load, column, part),
            State::Widened { from } => {
                let detail = format!("{} to {}", sql.type_name(from), column.type_label(sql));
                part.change(Action::Change, format!("column {}", column.name.as_str()), detail);
            }
            State::Existing | State::Transient => {}
        }
    }
    if let Some(value) = new_evolution_option(load) {
        part.change(Action::Change, "option ENABLE_SCHEMA_EVOLUTION".into(), value);
    }
}

fn new_evolution_option(load: &Load) -> Option<&'static str> {
    let wanted = load.spec.enable_schema_evolution?;
    if !load.spec.abilities().has_evolution_option || load.facts.table.enable_schema_evolution == Some(wanted) {
        return None;
    }
    Some(if wanted { "TRUE" } else { "FALSE" })
}

/// Every tag is set before any is unset, so that a column that changes tags is never without one.
fn retag(load: &Load, part: &mut Part) {
    let mut unsetting = Vec::new();
    for (owner, TagChange { set, unset, .. }) in &load.tags {
        if load.columns.iter().any(|column| Some(&column.name) == owner.as_ref() && column.state == State::New) {
            continue;
        }
        let target = owner.as_ref().map_or(String::new(), |name| format!("MODIFY COLUMN {} ", name.sql()));
        if !set.is_empty() {
            let action = format!("{target}SET TAG {}", assignments(load, set));
            part.push(alter_table(load, format!("Tag {}", label(owner)), &action));
        }
        if !unset.is_empty() {
            let tags = unset.iter().map(ObjectName::sql).collect::<Vec<_>>().join(", ");
            unsetting.push(alter_table(load, format!("Untag {}", label(owner)), &format!("{target}UNSET TAG {tags}")));
        }
    }
    for step in unsetting {
        part.push(step);
    }
}

fn alter_table(load: &Load, purpose: impl Into<String>, action: &str) -> Step {
    let sql = format!("ALTER TABLE {} {action}", load.table.sql());
    ddl(load, purpose, sql, load.spec.abilities().alter_advice).hazard(Hazard::AltersTable)
}

pub(crate) fn column_definition(load: &Load, column: &LoadColumn) -> String {
    let mut parts = vec![column.name.sql(), full_type(load, column)];
    parts.extend(with_tags(load, Some(&column.name)));
    parts.join(" ")
}

pub(crate) fn full_type(load: &Load, column: &LoadColumn) -> String {
    let (sql, name) = (load.spec.sql, load.spec.sql.type_name(&column.data_type));
    // A key that is added to a table must join as the batch was deduplicated, whatever that table's default is.
    let is_added_key =
        load.fate == TableAction::Kept && column.state == State::New && load.spec.lists(&load.spec.keys, &column.key);
    let would_inherit = sql.abilities().inherits_collation && matches!(column.data_type, ColumnType::Text { .. });
    match if is_added_key && would_inherit { Some("") } else { column.collation } {
        Some(collation) => format!("{name} COLLATE {}", sql.collation(collation)),
        None => name,
    }
}

fn assignments(load: &Load, tags: &Tags) -> String {
    let pairs = tags.iter().map(|(tag, value)| format!("{} = {}", tag.sql(), load.spec.sql.literal(value)));
    pairs.collect::<Vec<_>>().join(", ")
}

fn note_new(load: &Load, column: &LoadColumn, part: &mut Part) {
    part.change(Action::Add, format!("column {}", column.name.as_str()), column.type_label(load.spec.sql));
}

fn label(owner: &Option<Ident>) -> String {
    owner.as_ref().map_or("the table".into(), |name| format!("column {}", name.as_str()))
}
