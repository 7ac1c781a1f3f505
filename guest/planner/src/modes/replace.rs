//! Makes the batch the table's content.

use snowplan_model::plan::{Count, Hazard, Phase, Step};

use super::LoadMode;
use crate::decide::{Load, TableAction};
use crate::spec::mode::{KeyUse, ModeRules};
use crate::spec::slice::SliceSpec;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{clause, subquery};
use crate::steps::alter::evolve;
use crate::steps::batch::winners::{self, Which};
use crate::steps::check::forecast::Forecast;
use crate::steps::part::Part;
use crate::steps::publish::{insert, slice};
use crate::steps::{deletes, writing, written};

pub(super) struct Replace;

impl LoadMode for Replace {
    fn rules(&self) -> ModeRules {
        ModeRules {
            keys: KeyUse::Optional,
            removes_absent_rows: true,
            resets_ledger: true,
            replaces_table: true,
            ..ModeRules::named("replace")
        }
    }

    fn summary(&self, batch: &str, table: &ObjectName) -> String {
        format!("Replace the rows of {table} with {batch}")
    }

    fn effect(&self, load: &Load) -> String {
        match load.fate {
            TableAction::Created | TableAction::StaysAbsent => "the new table gets the batch's rows".into(),
            _ if load.slice.is_some() => "the live rows of a slice are replaced".into(),
            _ if load.facts.is_empty() => "every live row is removed".into(),
            TableAction::Kept | TableAction::Recreated => "every live row is replaced".into(),
        }
    }

    fn account(&self, load: &Load) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(slice) = &load.spec.slice {
            sentences.push(format!(
                "The live rows {} are removed, and the batch's rows take their place.",
                described(slice)
            ));
            if !load.rule.keys.is_empty() {
                sentences.push("A key of the batch leaves any other slice, unless it ranks higher there.".into());
            }
        } else if load.facts.is_empty() {
            sentences.push("Every live row is removed. The batch has no rows, so the table ends empty.".into());
        } else {
            sentences.push("Every live row is removed, and the batch's rows take their place, at one moment.".into());
        }
        if load.rule.delete.is_some() {
            sentences.push(format!("A key is left out if {}.", deletes::cause(load)));
        }
        sentences
    }

    fn publish(&self, load: &Load, part: &mut Part) {
        if let Some(slice) = &load.slice {
            slice::replace(load, slice, part);
        } else if load.fate == TableAction::Recreated {
            part.push(count(load));
            part.push(recreate(load));
        } else if load.facts.is_empty() {
            part.push(clear(load));
        } else if load.spec.abilities().overwrites {
            part.push(insert::rows(load, "INSERT OVERWRITE", "Replace the live rows").hazard(Hazard::ReplacesRows));
        } else {
            part.push(clear(load));
            part.push(insert::rows(load, "INSERT", "Add the new rows"));
        }
    }

    fn forecast(&self, load: &Load, forecast: &mut Forecast) {
        match &load.slice {
            Some(slice) => slice::forecast(load, slice, forecast),
            // A check counts the rows of a table that is created anew.
            None if load.fate == TableAction::Recreated || load.facts.is_empty() => {}
            None => forecast.every_row(load),
        }
    }
}

fn described(slice: &SliceSpec) -> String {
    let mut parts = Vec::new();
    for limit in &slice.limits {
        parts.push(format!("with {} {} {}", limit.column, limit.operator, limit.value));
    }
    if !slice.by.is_empty() {
        parts.push(format!("whose {} the batch has too", slice.by.join(" and ")));
    }
    parts.join(", and ")
}

fn clear(load: &Load) -> Step {
    writing(load, "Remove the live rows", format!("DELETE FROM {}", load.table.sql())).hazard(Hazard::ReplacesRows)
}

fn new_rows(load: &Load) -> String {
    subquery(&winners::select(load, &load.supplied().collect::<Vec<_>>(), Which::Rows))
}

/// Not every engine says how many rows a new table has.
fn count(load: &Load) -> Step {
    let sql = format!("SELECT COUNT(*) AS new_rows\nFROM {}", new_rows(load));
    written(Step::new(Phase::Check, "Count the new rows", sql), "new_rows", Count::Inserted)
}

/// One statement swaps in the new table with its rows and tags, so no reader finds it empty or untagged.
fn recreate(load: &Load) -> Step {
    let mut values = Vec::new();
    for column in &load.columns {
        let (name, type_name) = (column.name.sql(), load.spec.sql.type_name(&column.data_type));
        let value = if column.slots.is_empty() { "NULL" } else { &name };
        values.push(format!("CAST({value} AS {type_name}) AS {name}"));
    }
    let table = if load.spec.abilities().defines_while_selecting {
        evolve::new_table(load)
    } else {
        NewTable::new(Creation::Replacing, &load.table, Vec::new())
    };
    let sql = table.filled(load.spec.sql, &format!("{}\nFROM {}", clause("SELECT", &values), new_rows(load)));
    writing(load, "Create the table anew, with the new rows", sql)
        .hazard(Hazard::ReplacesRows)
        .hazard(Hazard::RecreatesTable)
}
