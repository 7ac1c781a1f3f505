//! Creates the table's memory, and keeps its types and tags those of the table's columns.

use snowplan_model::plan::{Phase, Statement, Step};

use crate::decide::Load;
use crate::decide::changes::change_state::ChangeState;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::types::ColumnType;
use crate::steps::alter::evolve::{self, with_tags};
use crate::steps::part::Part;
use crate::steps::verdicts::change_state;
use crate::stored::change_state::{AS_OF, HEADER_ENTRY, Header, KIND, MASK};
use crate::stored::ledger;

pub(crate) fn prepare(load: &Load, part: &mut Part) {
    let Some(memory) = &load.memory else { return };
    let mut table = NewTable::new(Creation::Replacing, &memory.table, columns(load, memory));
    table.governance.extend(with_tags(load, None));
    let header =
        Header { definition: [&table.columns[..], &table.governance].concat().join(", "), ..memory.header.clone() };

    let advice = "the role must be able to create tables in the schema, and own snowplan's memory of this one";
    match (&load.facts.memory, change_state::rows(load)) {
        (Some(held), _) if held.definition == header.definition => {}
        (_, Some(rows)) => {
            if load.spec.abilities().defines_while_selecting {
                table.governance.insert(0, "COPY GRANTS".into());
            } else {
                table.columns.clear();
            }
            let purpose = "Give what is remembered the table's new types and tags";
            part.push(evolve::ddl(load, purpose, table.filled(load.spec.sql, &rows), advice));
        }
        (_, None) => {
            let purpose = "Create the table that remembers changes";
            part.push(evolve::ddl(load, purpose, table.empty(load.spec.sql), advice));
        }
    }
    if load.facts.memory.as_ref() != Some(&header) {
        describe(load, &header, part);
    }
}

/// A column that was tagged when the survey looked has those tags here.
fn columns(load: &Load, memory: &ChangeState) -> Vec<String> {
    let sql = load.spec.sql;
    let text = sql.type_name(&ColumnType::TEXT);
    let mut columns = vec![format!("{KIND} {text}"), format!("{MASK} {text}")];
    if let Some(data_type) = &memory.as_of {
        let tags = load.snapshot_column().and_then(|column| with_tags(load, Some(&column.name)));
        columns.push(format!("{AS_OF} {} {}", sql.type_name(data_type), tags.unwrap_or_default()).trim_end().into());
    }
    for column in &memory.columns {
        let mut parts = vec![column.name.sql(), sql.type_name(&column.data_type)];
        parts.extend(column.collation.iter().map(|name| format!("COLLATE {}", sql.collation(name))));
        parts.extend(with_tags(load, Some(&column.name)));
        columns.push(parts.join(" "));
    }
    columns
}

/// In the publishing transaction, so a memory that was created for a load which then failed never counts.
fn describe(load: &Load, header: &Header, part: &mut Part) {
    let (spec, facts) = (load.spec, load.facts);
    let content = spec.sql.literal(&serde_json::to_string(header).unwrap_or_default());
    let table = ledger::table(spec, facts).sql();
    let entry = format!("table_name = {} AND file_name = {HEADER_ENTRY}", ledger::owner(spec));
    let mut push = |purpose: &str, sql: String| {
        let statement = Statement::from(sql).advising("the role must be able to read and write _snowplan_files");
        part.push_shared(Step::new(Phase::Publish, purpose, statement));
    };
    if facts.memory.is_some() {
        return push(
            "Note what the memory now holds",
            format!("UPDATE {table}\nSET content_id = {content}\nWHERE {entry}"),
        );
    }
    push("Let any earlier memory of the table lapse", format!("DELETE FROM {table}\nWHERE {entry}"));
    push("Note what the memory holds", super::ledger::insert(load, "'memory'".into(), HEADER_ENTRY, &content));
}
