//! Creates, alters and tags the live table. A column is born with its tags, so no value is ever readable without them.

use snowplan_model::plan::{Action, Hazard, Phase, StaleOn, Statement, Step};

use super::retype;
use crate::ask::scratch::Scratch;
use crate::decide::columns::tags::TagChange;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::target::{TableAction, Target};
use crate::spec::columns::Tags;
use crate::sql::names::{Ident, ObjectName};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::types::ColumnType;
use crate::steps::part::Part;
use crate::stored::ledger;

pub(crate) const CURRENT_SCHEMA: &str = r#"(
  SELECT '"' || REPLACE(CURRENT_DATABASE(), '"', '""') || '"."'
    || REPLACE(COALESCE(CURRENT_SCHEMA(), 'INFORMATION_SCHEMA'), '"', '""') || '"'
)"#;

pub(crate) fn table(target: &Target, scratch: Scratch, part: &mut Part) {
    match target.action {
        TableAction::Created | TableAction::Recreated => create(target, scratch, part),
        TableAction::Kept => {
            match target.rebuild() {
                Some(kept) => retype::rebuild(target, scratch, kept, part),
                None => alter(target, part),
            }
            note_alterations(target, part);
        }
        TableAction::StaysAbsent => return,
    }
    for (owner, change) in &target.tags {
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
pub(crate) fn ddl(target: &Target, purpose: impl Into<String>, sql: String, advice: &str) -> Step {
    let stale_on = target.spec.abilities().conflict_codes.iter().map(|code| StaleOn::Code((*code).into())).collect();
    Step { stale_on, ..Step::new(Phase::Evolve, purpose, Statement::from(sql).advising(advice)) }
}

/// The live table, as it is created or created anew.
pub(crate) fn new_table(target: &Target) -> NewTable {
    let columns = target.columns.iter().map(|column| column_definition(target, column)).collect();
    let creation = if target.action == TableAction::Recreated { Creation::Replacing } else { Creation::Plain };
    let mut table = NewTable::new(creation, &target.name, columns);
    let evolves = target.spec.enable_schema_evolution.or(target.live.enable_schema_evolution) == Some(true);
    if evolves && target.spec.abilities().has_evolution_option {
        table.options.push("ENABLE_SCHEMA_EVOLUTION = TRUE".into());
    }
    if target.action == TableAction::Recreated {
        table.governance.push("COPY GRANTS".into());
    }
    if let Some(comment) =
        ledger::marked_comment(target.spec, target.live).filter(|_| target.spec.abilities().ddl_commits)
    {
        table.governance.push(format!("COMMENT = {}", target.spec.sql.literal(&comment)));
    }
    table.governance.extend(with_tags(target, None));
    table
}

/// The clause that gives a new column, or with none the new table, its tags.
pub(crate) fn with_tags(target: &Target, column: Option<&Ident>) -> Option<String> {
    let tags = &target.tags.get(&column.cloned())?.all;
    if tags.is_empty() { None } else { Some(format!("WITH TAG ({})", assignments(target, tags))) }
}

/// The clauses that give a new column, of the table or of its memory, the protection of this one.
pub(crate) fn protection(target: &Target, column: &Ident) -> Vec<String> {
    let policy = target.policies.get(column).map(|policy| format!("WITH MASKING POLICY {policy}"));
    policy.into_iter().chain(with_tags(target, Some(column))).collect()
}

/// Creates the table's schema, if that is missing.
pub(crate) fn schema(target: &Target, scratch: Scratch, part: &mut Part) {
    // A child's is its parent's.
    if target.live.schema_missing
        && target.spec.parent.is_none()
        && let Some(schema) = target.name.schema_sql()
    {
        create_schema(target, scratch, &schema, part);
    }
}

fn create(target: &Target, scratch: Scratch, part: &mut Part) {
    schema(target, scratch, part);
    if target.action == TableAction::Created {
        let advice =
            "the role must be able to create tables here, to apply the tags, and to see the table if it exists";
        part.push(ddl(target, "Create the table", new_table(target).empty(target.spec.sql), advice));
        part.change(Action::Add, format!("table {}", target.name), "");
    } else {
        part.change(Action::Change, format!("table {}", target.name), "created anew");
    }
    for column in target.columns.iter() {
        note_new(target, column, part);
    }
}

/// Where a new schema becomes the current one, a name that is not in full would be lost: staging's, or a later load's.
fn create_schema(target: &Target, scratch: Scratch, schema: &str, part: &mut Part) {
    let (staging, variable) = (scratch.staging(), scratch.schema_variable());
    let enters = target.spec.abilities().enters_new_schemas;
    let loses_staging =
        staging.database().is_none() && (staging.schema().is_none() || target.name.database().is_some());
    let returns = enters && (loses_staging || target.spec.keeps_current_schema);
    let restore = format!("USE SCHEMA IDENTIFIER(${variable})");
    if returns || (enters && target.spec.borrowed) {
        part.push(Step::new(Phase::Evolve, "Note the current schema", format!("SET {variable} = {CURRENT_SCHEMA}")));
        part.push(Step::new(Phase::CleanUp, "Forget that schema", format!("UNSET {variable}")));
        part.push(Step::new(Phase::CleanUp, "Return to it in any case", restore.clone()));
    }
    let advice = "create the schema by hand, or let the role create schemas in the database";
    part.push_shared(ddl(target, "Create the schema", format!("CREATE SCHEMA IF NOT EXISTS {schema}"), advice));
    if returns {
        part.push(Step::new(Phase::Evolve, "Return to the schema that was current", restore));
    }
    part.change(Action::Add, format!("schema {}", target.name.schema().map_or("", Ident::as_str)), "");
}

fn alter(target: &Target, part: &mut Part) {
    for column in target.columns.iter() {
        let name = column.name.as_str();
        match &column.state {
            State::New => {
                let action = format!("ADD COLUMN {}", column_definition(target, column));
                part.push(alter_table(target, format!("Add the column {name}"), &action));
            }
            State::Widened { .. } => {
                let action = format!("ALTER COLUMN {} SET DATA TYPE {}", column.name.sql(), full_type(target, column));
                part.push(match retype::of(target, column) {
                    None => alter_table(target, format!("Widen the column {name}"), &action),
                    Some(retype) => {
                        let action = format!("{action}\nUSING {}", retype.value());
                        alter_table(target, format!("Change the type of the column {name}"), &action)
                            .hazard(Hazard::ChangesTypes)
                    }
                });
            }
            State::Existing | State::Transient => {}
        }
    }
    if let Some(value) = new_evolution_option(target) {
        part.push(alter_table(target, "Set the table's option", &format!("SET ENABLE_SCHEMA_EVOLUTION = {value}")));
    }
    for (name, policy) in &target.policies {
        if target.live_column(name).is_some_and(|live| live.policy.is_none()) {
            let action = format!("MODIFY COLUMN {} SET MASKING POLICY {policy}", name.sql());
            part.push(alter_table(target, format!("Mask the column {}", name.as_str()), &action));
        }
    }
    retag(target, part);
}

fn note_alterations(target: &Target, part: &mut Part) {
    let sql = target.spec.sql;
    for column in target.columns.iter() {
        match &column.state {
            State::New => note_new(target, column, part),
            State::Widened { from } => {
                let detail = format!("{} to {}", sql.type_name(from), column.type_label(sql));
                part.change(Action::Change, format!("column {}", column.name.as_str()), detail);
            }
            State::Existing | State::Transient => {}
        }
    }
    if let Some(value) = new_evolution_option(target) {
        part.change(Action::Change, "option ENABLE_SCHEMA_EVOLUTION".into(), value);
    }
}

fn new_evolution_option(target: &Target) -> Option<&'static str> {
    let wanted = target.spec.enable_schema_evolution?;
    if !target.spec.abilities().has_evolution_option || target.live.enable_schema_evolution == Some(wanted) {
        return None;
    }
    Some(if wanted { "TRUE" } else { "FALSE" })
}

/// Every tag is set before any is unset, so that a column that changes tags is never without one.
fn retag(target: &Target, part: &mut Part) {
    let mut unsetting = Vec::new();
    for (owner, TagChange { set, unset, .. }) in &target.tags {
        if target.columns.iter().any(|column| Some(&column.name) == owner.as_ref() && column.state == State::New) {
            continue;
        }
        let of_column = owner.as_ref().map_or(String::new(), |name| format!("MODIFY COLUMN {} ", name.sql()));
        if !set.is_empty() {
            let action = format!("{of_column}SET TAG {}", assignments(target, set));
            part.push(alter_table(target, format!("Tag {}", label(owner)), &action));
        }
        if !unset.is_empty() {
            let tags = unset.iter().map(ObjectName::sql).collect::<Vec<_>>().join(", ");
            unsetting.push(alter_table(
                target,
                format!("Untag {}", label(owner)),
                &format!("{of_column}UNSET TAG {tags}"),
            ));
        }
    }
    for step in unsetting {
        part.push(step);
    }
}

fn alter_table(target: &Target, purpose: impl Into<String>, action: &str) -> Step {
    let sql = format!("ALTER TABLE {} {action}", target.name.sql());
    ddl(target, purpose, sql, target.spec.abilities().alter_advice).hazard(Hazard::AltersTable)
}

pub(crate) fn column_definition(target: &Target, column: &LoadColumn) -> String {
    let mut parts = vec![column.name.sql(), full_type(target, column)];
    parts.extend(protection(target, &column.name));
    parts.join(" ")
}

pub(crate) fn full_type(target: &Target, column: &LoadColumn) -> String {
    let (sql, name) = (target.spec.sql, target.spec.sql.type_name(&column.data_type));
    // A key that is added to a table must join as the batch was deduplicated, whatever that table's default is.
    let is_added_key =
        target.is_kept() && column.state == State::New && target.spec.lists(&target.spec.keys, &column.key);
    let would_inherit = sql.abilities().inherits_collation && matches!(column.data_type, ColumnType::Text { .. });
    match if is_added_key && would_inherit { Some("") } else { column.collation } {
        Some(collation) => format!("{name} COLLATE {}", sql.collation(collation)),
        None => name,
    }
}

fn assignments(target: &Target, tags: &Tags) -> String {
    let pairs = tags.iter().map(|(tag, value)| format!("{} = {}", tag.sql(), target.spec.sql.literal(value)));
    pairs.collect::<Vec<_>>().join(", ")
}

fn note_new(target: &Target, column: &LoadColumn, part: &mut Part) {
    part.change(Action::Add, format!("column {}", column.name.as_str()), column.type_label(target.spec.sql));
}

fn label(owner: &Option<Ident>) -> String {
    owner.as_ref().map_or("the table".into(), |name| format!("column {}", name.as_str()))
}
