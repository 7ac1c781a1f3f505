//! Creates the table's change state, and keeps its types and tags those of the table's columns.

use snowplan_model::plan::{Phase, Statement, Step};

use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::strategy::Strategy;
use crate::decide::target::{TableAction, Target};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::types::ColumnType;
use crate::steps::alter::copies::Replaced;
use crate::steps::alter::evolve::{self, with_tags};
use crate::steps::part::Part;
use crate::steps::verdicts::change_state;
use crate::stored::change_state::{self as memory, AS_OF, HEADER_ENTRY, Header, KIND, MASK};
use crate::stored::ledger;

pub(crate) fn prepare(batch: &Batch, target: &Target, state: &ChangeState, part: &mut Part) {
    let mut table = NewTable::new(Creation::Replacing, &state.table, columns(batch, target, state));
    table.governance.extend(with_tags(target, None));
    let header =
        Header { definition: [&table.columns[..], &table.governance].concat().join(", "), ..state.header.clone() };

    let (sql, remembered) = (batch.spec.sql, &batch.facts.remembered);
    let is_current =
        state.held_in == state.table && state.held.as_ref().is_some_and(|held| held.definition == header.definition);
    if !is_current {
        let advice = "the role must be able to create tables in the schema, to apply the tags and masking policies of the \
                      keys and ranks, and own snowplan's memory of this table";
        let rows = change_state::rows(sql, state);
        let purpose = if rows.is_some() {
            "Give what is remembered the table's name, types and tags"
        } else {
            "Create the table that remembers changes"
        };
        let (step, replaced) =
            (evolve::ddl(target, purpose, String::new(), advice), remembered.has_table.then_some(Replaced::Memory));
        super::create_anew(target, batch.scratch, replaced, table, rows, step, part);
    }
    if state.held.as_ref() != Some(&header) || remembered.is_adopted {
        describe(batch, target, &header, part);
    }
    if let Some(former) = remembered.former_name.as_ref().filter(|_| remembered.is_renamed) {
        part.push(Step::new(
            Phase::Publish,
            "Empty the memory of the former name",
            format!("DELETE FROM {}", state.held_in.sql()),
        ));
        let (table, former) = (super::ledger::table(batch), sql.literal(former));
        let forget = format!("DELETE FROM {table}\nWHERE table_name = {former} AND file_name = {HEADER_ENTRY}");
        part.push_shared(Step::new(Phase::Publish, "Drop what was noted of it", forget));
    }
}

/// For a load that keeps no memory: ends one that has lapsed, or whose rows a replace removes.
pub(crate) fn end(batch: &Batch, target: &Target, strategy: &Strategy, part: &mut Part) {
    let (spec, facts) = (batch.spec, batch.facts);
    let is_replaced = spec.mode.resets_ledger && strategy.publishes();
    let is_ended = is_replaced && facts.change_state.is_some();
    if !(is_ended || facts.remembered.has_lapsed)
        || (target.action == TableAction::Recreated && spec.abilities().ddl_commits)
    {
        return;
    }
    if facts.remembered.has_table {
        let table = memory::table(spec, &target.name);
        let clear = Statement::from(format!("DELETE FROM {}", table.sql()))
            .advising(format!("the role must be able to empty {table}"));
        part.push(Step::new(Phase::Publish, "Empty the table's memory", clear));
    }
    // A blank one keeps the memory of a former name, or of the table that this is a clone of, from being adopted.
    let blank = Header { format_version: memory::FORMAT_VERSION, ..Header::default() };
    describe(batch, target, &blank, part);
}

/// A column that was tagged or masked when the survey looked is so here.
fn columns(batch: &Batch, target: &Target, state: &ChangeState) -> Vec<String> {
    let sql = batch.spec.sql;
    let text = sql.type_name(&ColumnType::TEXT);
    let mut columns = vec![format!("{KIND} {text}"), format!("{MASK} {text}")];
    if let Some(data_type) = &state.as_of {
        let protection = batch.snapshot_column().map(|column| evolve::protection(target, &column.name));
        columns.push(
            [vec![AS_OF.to_owned(), sql.type_name(data_type)], protection.unwrap_or_default()].concat().join(" "),
        );
    }
    for column in &state.columns {
        let mut parts = vec![column.name.sql(), sql.type_name(&column.data_type)];
        parts.extend(column.collation.iter().map(|name| format!("COLLATE {}", sql.collation(name))));
        parts.extend(evolve::protection(target, &column.name));
        columns.push(parts.join(" "));
    }
    columns
}

/// In the publishing transaction, so a memory that was created for a load which then failed never counts.
fn describe(batch: &Batch, target: &Target, header: &Header, part: &mut Part) {
    let (spec, table) = (batch.spec, super::ledger::table(batch));
    super::ledger::prepare(batch, target, part);
    let entry = format!("table_name = {} AND file_name = {HEADER_ENTRY}", ledger::owner(spec));
    let mut push = |purpose: &str, sql: String| {
        let statement = Statement::from(sql).advising("the role must be able to read and write _snowplan_files");
        part.push_shared(Step::new(Phase::Publish, purpose, statement));
    };
    if batch.facts.remembered.has_lapsed {
        // That table may live on under another name, and must not take itself for one that never had a memory.
        let sql = format!(
            "UPDATE {table}\nSET table_name = ''\nWHERE {entry} AND NOT ({})",
            ledger::is_own(spec, target.live)
        );
        push("Note that an earlier table's memory has ended", sql);
    }
    push("Drop what was noted of the memory", format!("DELETE FROM {table}\nWHERE {entry}"));
    let content = spec.sql.literal(&serde_json::to_string(header).unwrap_or_default());
    push("Note what the memory holds", super::ledger::insert(batch, ["'memory'", HEADER_ENTRY, &content], 1));
}
