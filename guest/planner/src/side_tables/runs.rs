//! Records the run in `_snowplan_runs`, in the transaction that publishes its rows.

use snowplan_model::plan::{Count, Parameter, ParameterKind, Phase, Statement, Step};
use snowplan_model::protocol::runs::ELAPSED_MS;

use crate::decide::{Load, TableAction, differences};
use crate::sql::types::ColumnType;
use crate::steps::alter::evolve;
use crate::steps::part::Part;
use crate::stored::runs::{self, ADVICE, COLUMNS, LOADED, RunEntry};

/// It must follow every step that counts.
pub(crate) fn record(load: &Load, part: &mut Part) {
    let spec = load.spec;
    if !spec.records_runs {
        return;
    }
    if load.fate == TableAction::StaysAbsent {
        evolve::schema(load, part);
    }
    let creation = runs::creation(spec, &load.table);
    part.push_shared(evolve::ddl(load, "Create the record of runs, unless it exists", creation, ADVICE));

    let (place, columns) = (load.source.files.place(), differences::of(load));
    let mut entry = RunEntry::new(spec, &load.table, LOADED, place.as_ref().map(|place| place.name.as_str()));
    entry.set_files(load.facts);
    entry.set_json("added_columns", &columns.added);
    entry.set_json("widened_columns", &columns.widened);
    let mut parameters = Vec::new();
    for (name, _) in COLUMNS.into_iter().filter(|(name, _)| *name == ELAPSED_MS || Count::from_name(name).is_some()) {
        // A script binds nothing, and leaves them empty.
        entry.set(name, format!("CAST(NULLIF(?, '') AS {})", spec.sql.type_name(&ColumnType::BIGINT)));
        parameters.push(Parameter { kind: ParameterKind::Outcome, arguments: vec![name.into()] });
    }
    let statement = Statement { parameters, ..Statement::from(entry.insertion()).advising(ADVICE) };
    part.push(Step::new(Phase::Publish, "Record the run", statement));
}
