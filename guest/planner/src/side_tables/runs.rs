//! Records the run in `_snowplan_runs`, in the transaction that publishes its rows.

use snowplan_model::outline::ColumnDifferences;
use snowplan_model::plan::{Count, Parameter, Phase, Statement, Step};

use crate::decide::batch::Batch;
use crate::decide::target::{TableAction, Target};
use crate::sql::types::ColumnType;
use crate::steps::alter::evolve;
use crate::steps::part::Part;
use crate::stored::runs::{self, ADVICE, COLUMNS, ELAPSED_MS, LOADED, RunEntry};

/// It must follow every step that counts.
pub(crate) fn record(batch: &Batch, target: &Target, columns: &ColumnDifferences, part: &mut Part) {
    let spec = batch.spec;
    if !spec.records_runs {
        return;
    }
    if target.action == TableAction::StaysAbsent {
        evolve::schema(target, batch.scratch, part);
    }

    let place = batch.source.files.place();
    let mut entry = RunEntry::new(spec, &target.name, LOADED, place.as_ref().map(|place| place.name.as_str()));
    entry.set_files(batch.facts);
    entry.set_json("added_columns", &columns.added);
    entry.set_json("widened_columns", &columns.widened);
    add(target, entry, part);
}

/// With the counts so far.
pub(crate) fn add(target: &Target, mut entry: RunEntry, part: &mut Part) {
    let spec = target.spec;
    let creation = runs::creation(spec, &target.name);
    part.push_shared(evolve::ddl(target, "Create the record of runs, unless it exists", creation, ADVICE));
    let mut parameters = Vec::new();
    for (name, _) in COLUMNS {
        let Some(parameter) =
            Count::from_name(name).map(Parameter::Count).or((name == ELAPSED_MS).then_some(Parameter::ElapsedMs))
        else {
            continue;
        };
        // A script binds nothing, and leaves them empty.
        entry.set(name, format!("CAST(NULLIF(?, '') AS {})", spec.sql.type_name(&ColumnType::BIGINT)));
        parameters.push(parameter);
    }
    let statement = Statement { parameters, ..Statement::from(entry.insertion()).advising(ADVICE) };
    part.push(Step::new(Phase::Publish, "Record the run", statement));
}
