//! Inserts the winners without looking at the live rows.

use snowplan_model::plan::Step;

use crate::decide::batch::Batch;
use crate::decide::columns::names;
use crate::decide::target::Target;
use crate::sql::Write;
use crate::sql::pretty::list;
use crate::steps::batch::winners::{self, Which};
use crate::steps::verdicts::Verdict;
use crate::steps::writing;

pub(super) fn every_row(batch: &Batch, target: &Target) -> Step {
    from(batch, target, "INSERT", "Add the rows", &new_rows(batch))
}

/// The winners that are no deletes, with every column that the batch supplies.
pub(super) fn new_rows(batch: &Batch) -> String {
    winners::select(batch, &batch.supplied().collect::<Vec<_>>(), Which::Rows)
}

pub(super) fn from(batch: &Batch, target: &Target, verb: &str, purpose: &str, rows: &str) -> Step {
    let sql =
        format!("{verb} INTO {} {}\n{rows}", target.name.sql(), list(&names(&batch.supplied().collect::<Vec<_>>())));
    Verdict::Inserted.count(batch.spec, writing(target, purpose, sql), batch.spec.sql.count_column(Write::Insert))
}
