//! Sets the rows that cannot be loaded aside in `<table>_rejects`, in the transaction that publishes the rest.

use snowplan_model::plan::{Count, Phase, Step};

use crate::decide::batch::Batch;
use crate::decide::target::Target;
use crate::sql::pretty::{list, stacked};
use crate::sql::types::ColumnType;
use crate::sql::{FILE, RECORD, Write};
use crate::steps::alter::evolve::with_tags;
use crate::steps::batch::faults::{self, Faulty};
use crate::steps::part::Part;

/// Stored in every row. Users keep this table, so a change to its meaning needs a new version.
const FORMAT_VERSION: u32 = 1;

pub(crate) fn set_aside(batch: &Batch, target: &Target, part: &mut Part) {
    let faults = faults::rejected(batch);
    if faults.is_empty() {
        return;
    }
    let sql = batch.spec.sql;
    let table = target.rejects();
    let faulty = Faulty::new(batch, &faults);

    let columns = [
        ("file_name", ColumnType::TEXT, faults::shown_file(batch, FILE)),
        ("row_number", ColumnType::BIGINT, RECORD.into()),
        ("column_name", ColumnType::TEXT, Faulty::COLUMN.into()),
        ("raw_value", ColumnType::TEXT, faults::unless_hidden(batch, Faulty::COLUMN, Faulty::VALUE.into(), "NULL")),
        ("reason", ColumnType::TEXT, faulty.sentence("'the value'")),
        ("run_id", ColumnType::TEXT, sql.literal(&batch.spec.run_id)),
        ("rejected_at", ColumnType::INSTANT, "CURRENT_TIMESTAMP".into()),
        ("format_version", ColumnType::BIGINT, FORMAT_VERSION.to_string()),
    ];
    let (mut definitions, mut names, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (name, data_type, value) in columns {
        definitions.push(format!("{name} {}", sql.type_name(&data_type)));
        names.push(name.to_owned());
        values.push(value);
    }
    // A tag on the table may mask its columns, and must then mask their raw values too.
    super::create(target, part, "the table of rejects", &table, &definitions, with_tags(target, None));
    let insert =
        format!("INSERT INTO {} {}\n{}\n{}", table.sql(), list(&names), stacked("SELECT", &values), faulty.from);
    let insert = batch.statement(insert).advising(format!("{table} must be snowplan's own table; rename any other"));
    let step = Step::new(Phase::Publish, "Set the rejected rows aside", insert);
    part.push(step.adds(sql.count_column(Write::Insert), Count::Rejected));
}
