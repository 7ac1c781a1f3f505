//! Inserts the winners without looking at the live rows.

use snowplan_model::plan::{Count, Step};

use crate::decide::Load;
use crate::decide::columns::names;
use crate::sql::Write;
use crate::sql::pretty::list;
use crate::steps::batch::winners::{self, Which};
use crate::steps::{writing, written};

pub(crate) fn every_row(load: &Load) -> Step {
    rows(load, "INSERT", "Add the rows")
}

pub(crate) fn rows(load: &Load, verb: &str, purpose: &str) -> Step {
    let columns: Vec<_> = load.supplied().collect();
    let rows = winners::select(load, &columns, Which::Rows);
    let sql = format!("{verb} INTO {} {}\n{rows}", load.table.sql(), list(&names(&columns)));
    written(writing(load, purpose, sql), load.spec.sql.count_column(Write::Insert), Count::Inserted)
}
