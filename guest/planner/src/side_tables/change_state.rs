//! Creates the table's change state, and keeps its types and tags those of the table's columns.

use snowplan_model::plan::{Phase, Statement, Step};

use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::target::Target;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::types::ColumnType;
use crate::steps::alter::evolve::{self, with_tags};
use crate::steps::part::Part;
use crate::steps::verdicts::change_state;
use crate::stored::change_state::{AS_OF, HEADER_ENTRY, Header, KIND, MASK};
use crate::stored::ledger;

pub(crate) fn prepare(batch: &Batch, target: &Target, state: &ChangeState, part: &mut Part) {
    let mut table = NewTable::new(Creation::Replacing, &state.table, columns(batch, target, state));
    table.governance.extend(with_tags(target, None));
    let header =
        Header { definition: [&table.columns[..], &table.governance].concat().join(", "), ..state.header.clone() };

    let advice = "the role must be able to create tables in the schema, and own snowplan's memory of this one";
    match (&batch.facts.change_state, change_state::rows(batch.spec.sql, state)) {
        (Some(held), _) if held.definition == header.definition => {}
        (_, Some(rows)) => {
            if batch.spec.abilities().defines_while_selecting {
                table.governance.insert(0, "COPY GRANTS".into());
            } else {
                table.columns.clear();
            }
            let purpose = "Give what is remembered the table's new types and tags";
            part.push(evolve::ddl(target, purpose, table.filled(batch.spec.sql, &rows), advice));
        }
        (_, None) => {
            let purpose = "Create the table that remembers changes";
            part.push(evolve::ddl(target, purpose, table.empty(batch.spec.sql), advice));
        }
    }
    if batch.facts.change_state.as_ref() != Some(&header) {
        describe(batch, &header, part);
    }
}

/// A column that was tagged when the survey looked has those tags here.
fn columns(batch: &Batch, target: &Target, state: &ChangeState) -> Vec<String> {
    let sql = batch.spec.sql;
    let text = sql.type_name(&ColumnType::TEXT);
    let mut columns = vec![format!("{KIND} {text}"), format!("{MASK} {text}")];
    if let Some(data_type) = &state.as_of {
        let tags = batch.snapshot_column().and_then(|column| with_tags(target, Some(&column.name)));
        columns.push(format!("{AS_OF} {} {}", sql.type_name(data_type), tags.unwrap_or_default()).trim_end().into());
    }
    for column in &state.columns {
        let mut parts = vec![column.name.sql(), sql.type_name(&column.data_type)];
        parts.extend(column.collation.iter().map(|name| format!("COLLATE {}", sql.collation(name))));
        parts.extend(with_tags(target, Some(&column.name)));
        columns.push(parts.join(" "));
    }
    columns
}

/// In the publishing transaction, so a memory that was created for a load which then failed never counts.
fn describe(batch: &Batch, header: &Header, part: &mut Part) {
    let (spec, facts) = (batch.spec, batch.facts);
    let content = spec.sql.literal(&serde_json::to_string(header).unwrap_or_default());
    let table = ledger::table(spec, facts).sql();
    let entry = format!("table_name = {} AND file_name = {HEADER_ENTRY}", ledger::owner(spec));
    let mut push = |purpose: &str, sql: String| {
        let statement = Statement::from(sql).advising("the role must be able to read and write _snowplan_files");
        part.push_shared(Step::new(Phase::Publish, purpose, statement));
    };
    if facts.change_state.is_some() {
        return push(
            "Note what the memory now holds",
            format!("UPDATE {table}\nSET content_id = {content}\nWHERE {entry}"),
        );
    }
    push("Let any earlier memory of the table lapse", format!("DELETE FROM {table}\nWHERE {entry}"));
    push("Note what the memory holds", super::ledger::insert(batch, "'memory'".into(), HEADER_ENTRY, &content));
}
