//! Puts the memory and the record of files back.

use snowplan_model::plan::{Phase, Statement, Step};

use crate::ask::questions::{Asked, Questions};
use crate::commands::table::Subject;
use crate::commands::table::runs::{self, JournaledRun};
use crate::decide::row_shape::RowShape;
use crate::side_tables::journal::tables::Journal;
use crate::sql::pretty::{any, clause, exists, list, subquery};
use crate::steps::alter::evolve;
use crate::steps::part::Part;
use crate::steps::{INCOMING, LIVE, signed};
use crate::stored::change_state::HEADER_ENTRY;
use crate::stored::journal::{ENTRY, OF_FILES, OF_MEMORY, PREFIX, SIGN};
use crate::stored::ledger;

pub(super) fn restore(
    table: &Subject,
    journal: &Journal,
    runs: &[&JournaledRun],
    questions: &mut Questions,
    part: &mut Part,
) -> Asked<()> {
    let (spec, target) = (table.table.spec, journal.target);
    let changed = |shape: &RowShape, kind: &str| {
        let items = clause("SELECT", &[vec![SIGN.to_owned()], shape.names()].concat());
        let entries =
            format!("{items}\nFROM {}\nWHERE {} AND {ENTRY} = {kind}", journal.undo.name.sql(), runs::is_of(runs));
        format!("{} AS {INCOMING}", subquery(&signed::net(shape, &entries, &[], &[SIGN])))
    };
    let steps = |what: &str, table: String, names: Vec<String>, shape: &RowShape, changed: &str, same: &[String]| {
        let remove = format!("DELETE FROM {table} AS {LIVE}\nWHERE {}", exists(changed, same));
        let add = format!(
            "INSERT INTO {table} {}\n{}\nFROM {changed}\nWHERE {SIGN} < 0",
            list(&names),
            clause("SELECT", &shape.names())
        );
        [("Remove what the run added to", remove), ("Put back what it removed from", add)].map(|(purpose, sql)| {
            let statement: Statement =
                target.statement(sql).advising(format!("the role must be able to read and write {table}"));
            Step::new(Phase::Publish, format!("{purpose} {what}"), statement)
        })
    };

    // One that was dropped has been given up.
    if let Some(memory) = table.memory() {
        let shape = &journal.memory;
        let wanted: Vec<String> = shape.columns.iter().map(|own| own.name.as_str().into()).collect();
        let held = table.memory_has(&wanted, questions)?;
        // After a replace, another feed may have given it other columns.
        for column in shape.columns.iter().filter(|own| held.iter().all(|name| name != own.name.as_str())) {
            let sql = format!("ALTER TABLE {} ADD COLUMN {}", memory.sql(), journal.definition(column, false));
            part.push(evolve::ddl(target, "Give the memory a column that it had", sql, spec.abilities().alter_advice));
        }
        part.extend(steps(
            "the memory",
            memory.sql(),
            shape.names(),
            shape,
            &changed(shape, OF_MEMORY),
            &shape.same(LIVE, INCOMING),
        ));
    }
    if table.found.has_ledger {
        // Not by its content, which a change of type may have cut short.
        let equal = |name: &str| format!("{LIVE}.{name} = {INCOMING}.{PREFIX}{name}");
        let is_same = any(&[
            format!("{LIVE}.file_name = {HEADER_ENTRY}"),
            format!("({} AND {})", equal("run_id"), equal("origin")),
        ]);
        let (names, same) = (
            ledger::COLUMNS.map(|(name, _)| name.to_owned()).into(),
            [equal("table_name"), equal("file_name"), is_same],
        );
        let record = ledger::table(spec, target.live).sql();
        for step in
            steps("the record of files", record, names, &journal.files, &changed(&journal.files, OF_FILES), &same)
        {
            part.push_shared(step);
        }
    }
    Ok(())
}
