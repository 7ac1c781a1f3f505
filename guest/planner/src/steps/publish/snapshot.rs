//! Removes the keys that a merged snapshot lacks, and remembers when a snapshot was taken.

use snowplan_model::plan::{Hazard, Phase, Step};

use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::rule::marker::Marking;
use crate::decide::target::Target;
use crate::sql::Write;
use crate::sql::pretty::{filter, subquery};
use crate::steps::batch::snapshots;
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::verdicts::{Verdict, keys, missing};
use crate::steps::{INCOMING, LIVE, writing};
use crate::stored::change_state::{AS_OF, KIND, SNAPSHOT_ENTRY};

/// It comes before the rows are written, so that the table is read at its old size.
pub(super) fn drop_missing(batch: &Batch, target: &Target, part: &mut Part) {
    let Some(is_missing) = missing::condition(batch, target) else { return };
    let table = target.name.sql();
    let (step, write) = match &batch.rule.marking {
        Some(Marking { column, value, .. }) => {
            let update = format!("UPDATE {table} AS {LIVE}\nSET {} = {value}\nWHERE {is_missing}", column.sql());
            (writing(target, "Flag the rows that the snapshot lacks", update), Write::Update)
        }
        None => {
            let delete = format!("DELETE FROM {table} AS {LIVE}\nWHERE {is_missing}");
            (writing(target, "Remove the rows that the snapshot lacks", delete), Write::Delete)
        }
    };
    let step = step.hazard(Hazard::DeletesMissingRows);
    part.push(Verdict::Missing.count(batch.spec, step, batch.spec.sql.count_column(write)));
}

/// A row that differs only in its snapshot's date counts as unchanged, and takes that date here.
pub(super) fn redate(batch: &Batch, target: &Target, part: &mut Part) {
    let Some(column) = batch.snapshot_column().filter(|_| target.is_kept() && batch.has_winners()) else { return };
    let name = column.name.sql();
    let mut conditions = keys::overrides(batch);
    conditions.push(format!("({LIVE}.{name} IS DISTINCT FROM {INCOMING}.{name})"));
    let (table, winners) = (target.name.sql(), winners::decisive(batch, Which::Rows));
    let sql = format!(
        "UPDATE {table} AS {LIVE}\nSET {name} = {INCOMING}.{name}\nFROM {winners} AS {INCOMING}{}",
        filter(&conditions)
    );
    part.push(writing(target, "Give the unchanged rows the snapshot's date", sql));
}

/// Last, since the steps before it ask which snapshots were loaded before.
pub(super) fn record(batch: &Batch, state: &ChangeState, part: &mut Part) {
    if snapshots::moment(batch).is_none() {
        return;
    }
    let table = state.table.sql();
    // A merge needs only the newest.
    let known = if batch.spec.mode.keeps_versions { "=" } else { ">=" };
    let of_snapshots =
        if state.header.has_rejects { format!(" AND loaded.{KIND} = {SNAPSHOT_ENTRY}") } else { String::new() };
    let sql = format!(
        "INSERT INTO {table} ({KIND}, {AS_OF})\nSELECT {SNAPSHOT_ENTRY}, batch.{AS_OF}\nFROM {} AS batch\n\
         LEFT JOIN {table} AS loaded ON loaded.{AS_OF} {known} batch.{AS_OF}{of_snapshots}\nWHERE loaded.{AS_OF} IS NULL",
        subquery(&snapshots::moments(batch)),
    );
    let statement = batch.statement(sql).advising(state.advice());
    part.push(Step::new(Phase::Publish, "Remember when the snapshot was taken", statement));
}
