//! Removes the keys that a merged snapshot lacks, and remembers when a snapshot was taken.

use snowplan_model::plan::{Hazard, Phase, Step};

use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::rule::marker::Marking;
use crate::decide::target::Target;
use crate::sql::Write;
use crate::sql::pretty::subquery;
use crate::steps::batch::snapshots;
use crate::steps::part::Part;
use crate::steps::verdicts::{Verdict, missing};
use crate::steps::{LIVE, writing};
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

/// Last, since the steps before it ask which snapshots were loaded before.
pub(super) fn record(batch: &Batch, state: &ChangeState, part: &mut Part) {
    if snapshots::moment(batch).is_none() {
        return;
    }
    let table = state.table.sql();
    // A merge needs only the newest.
    let known = if batch.spec.mode.keeps_versions { "=" } else { ">=" };
    let sql = format!(
        "INSERT INTO {table} ({KIND}, {AS_OF})\nSELECT {SNAPSHOT_ENTRY}, batch.{AS_OF}\nFROM {} AS batch\n\
         LEFT JOIN {table} AS loaded ON loaded.{AS_OF} {known} batch.{AS_OF}\nWHERE loaded.{AS_OF} IS NULL",
        subquery(&snapshots::moments(batch)),
    );
    let statement = batch.statement(sql).advising(state.advice());
    part.push(Step::new(Phase::Publish, "Remember when the snapshot was taken", statement));
}
