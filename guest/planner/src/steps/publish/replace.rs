//! Makes the batch the content of the table, or of a slice of it.

use snowplan_model::plan::{Hazard, Phase, Step};

use super::insert;
use crate::decide::batch::Batch;
use crate::decide::changes::slice::Slice;
use crate::decide::target::Target;
use crate::sql::Write;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{all, clause, filter, subquery};
use crate::steps::alter::copies::{self, Replaced};
use crate::steps::alter::evolve;
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::verdicts::slice::{may_be_outranked, within};
use crate::steps::verdicts::{Verdict, keys};
use crate::steps::{INCOMING, LIVE, writing};

pub(super) fn rows(batch: &Batch, target: &Target, part: &mut Part) {
    count_removed(batch, target, part);
    let has_rows = !batch.facts.is_empty();
    if has_rows && batch.spec.abilities().overwrites {
        let step = insert::from(batch, target, "INSERT OVERWRITE", "Replace the live rows", &insert::new_rows(batch));
        return part.push(step.hazard(Hazard::ReplacesRows));
    }
    let clear = format!("DELETE FROM {}", target.name.sql());
    part.push(writing(target, "Remove the live rows", clear).hazard(Hazard::ReplacesRows));
    if has_rows {
        part.push(insert::from(batch, target, "INSERT", "Add the new rows", &insert::new_rows(batch)));
    }
}

/// One statement swaps in the new table with its rows and tags, so no reader finds it empty or untagged.
pub(super) fn table(batch: &Batch, target: &Target, part: &mut Part) {
    count_removed(batch, target, part);
    let (sql, rows) = (batch.spec.sql, subquery(&insert::new_rows(batch)));
    // Not every engine says how many rows a new table has.
    let count = Step::new(Phase::Check, "Count the new rows", format!("SELECT COUNT(*) AS new_rows\nFROM {rows}"));
    part.push(Verdict::Inserted.count(batch.spec, count, "new_rows"));

    let mut values = Vec::new();
    for column in target.columns.iter() {
        let name = column.name.sql();
        let value = if column.slots.is_empty() { "NULL" } else { &name };
        values.push(format!("CAST({value} AS {}) AS {name}", sql.type_name(&column.data_type)));
    }
    let table = if sql.abilities().defines_while_selecting {
        evolve::new_table(target)
    } else {
        NewTable::new(Creation::Replacing, &target.name, Vec::new())
    };
    let step = writing(target, "Create the table anew, with the new rows", String::new());
    let step = step.hazard(Hazard::ReplacesRows).hazard(Hazard::RecreatesTable);
    let rows = format!("{}\nFROM {rows}", clause("SELECT", &values));
    copies::replace(target, batch.scratch, Replaced::Rows, table, &rows, step, part);
}

/// Before any row goes, since not every statement that removes rows counts them.
fn count_removed(batch: &Batch, target: &Target, part: &mut Part) {
    if target.live.columns.is_some() {
        let sql = format!("SELECT COUNT(*) AS removed_rows\nFROM {}", target.name.sql());
        let step = Step::new(Phase::Check, "Count the live rows", sql);
        part.push_extra_check(Verdict::Missing.count(batch.spec, step, "removed_rows"));
    }
}

pub(super) fn slice(batch: &Batch, target: &Target, slice: &Slice, part: &mut Part) {
    let table = target.name.sql();
    let removing = |purpose: &str, sql: String| {
        let step = writing(target, purpose, sql).hazard(Hazard::ReplacesSlice);
        Verdict::Missing.count(batch.spec, step, batch.spec.sql.count_column(Write::Delete))
    };
    if target.is_kept() {
        let (values, conditions) = within(batch, slice);
        let using = values.map_or(String::new(), |values| format!("\nUSING {values} AS {INCOMING}"));
        let sql = format!("DELETE FROM {table} AS {LIVE}{using}{}", filter(&conditions));
        part.push(removing("Remove the live rows of the slice", sql));
    }
    if target.is_kept() && batch.has_winners() {
        let moved = subquery(&winners::select(batch, &batch.decisive(&[]), Which::All));
        let sql =
            format!("DELETE FROM {table} AS {LIVE}\nUSING {moved} AS {INCOMING}{}", filter(&keys::overrides(batch)));
        let purpose = "Remove the batch's keys from the slices that they leave";
        part.push(removing(purpose, sql));
    }
    if target.is_kept() && may_be_outranked(batch) {
        // A key that is still there ranks higher in another slice.
        let rows = format!(
            "SELECT *\nFROM {} AS {INCOMING}\nWHERE NOT EXISTS {}",
            subquery(&insert::new_rows(batch)),
            subquery(&format!("SELECT 1\nFROM {table} AS {LIVE}\nWHERE {}", all(&keys::same_key(batch)))),
        );
        let purpose = "Add the rows, unless another slice has a newer one of the key";
        part.push(insert::from(batch, target, "INSERT", purpose, &rows));
    } else if !batch.facts.is_empty() {
        part.push(insert::every_row(batch, target));
    }
}
