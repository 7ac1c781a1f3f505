//! Applies a truncate as what it stands for: a delete of every key, at the truncate's rank.

use snowplan_model::plan::{Phase, Step};

use super::staged_rows::{self, Position};
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::spec::tools::debezium::OP;
use crate::sql::pretty::{aliased, any, clause, list, subquery};
use crate::sql::{FILE, RECORD};
use crate::steps::part::Part;

/// Staging holds each truncate as a record that is no row.
pub(crate) fn stage(batch: &Batch, part: &mut Part) {
    let (spec, sql, staging) = (batch.spec, batch.spec.sql, batch.scratch.staging().sql());
    if !batch.facts.applies_truncates() {
        return;
    }
    let mut columns = vec![FILE.to_owned()];
    if !spec.abilities().has_row_ids {
        columns.push(RECORD.into());
    }
    let mut values: Vec<String> = columns.iter().map(|name| format!("truncates.{name}")).collect();
    let (mut staged_keys, mut live_keys) = (Vec::new(), Vec::new());
    for column in batch.staged() {
        for (slot, name) in
            column.slots.iter().zip(&batch.sql_of(column).staged).filter(|(slot, _)| slot.held_in.is_none())
        {
            columns.push(name.clone());
            if spec.lists(&spec.keys, &column.key) {
                staged_keys.push(name.clone());
                live_keys.push(aliased(&slot.raw.holding(sql, &live_key(batch, column)), name));
                values.push(format!("known.{name}"));
            } else if column.key == spec.fold(OP) {
                values.push(slot.raw.holding(sql, "'d'"));
            } else {
                values.push(format!("truncates.{name}"));
            }
        }
    }
    // A delete of a key that cannot be read would be one more reject.
    let mut known = staged_rows::accepted(batch, Position::Unneeded, &[]).select(&staged_keys, "");
    if batch.facts.table.columns.is_some() {
        known = format!(
            "SELECT * FROM {} AS staged\nUNION\n{}\nFROM {}",
            subquery(&known),
            clause("SELECT", &live_keys),
            batch.facts.table.name(spec).sql()
        );
    } else {
        known = format!("SELECT DISTINCT * FROM {} AS staged", subquery(&known));
    }
    let insert = format!(
        "INSERT INTO {staging} {}\n{}\nFROM (SELECT * FROM {staging} WHERE {}) AS truncates\nCROSS JOIN {} AS known",
        list(&columns),
        clause("SELECT", &values),
        is_truncate(batch),
        subquery(&known)
    );
    part.push(Step::new(Phase::Stage, "Stage a delete of every key for each truncate", batch.statement(insert)));
}

/// Over a row of staging.
pub(crate) fn is_truncate(batch: &Batch) -> String {
    let mut tests = Vec::new();
    for column in batch.staged().filter(|column| column.key == batch.spec.fold(OP)) {
        for (slot, name) in column.slots.iter().zip(&batch.sql_of(column).staged) {
            tests.push(format!("{} = 't'", slot.raw.text(batch.spec.sql, name)));
        }
    }
    if tests.is_empty() { "FALSE".into() } else { any(&tests) }
}

/// A live key, as text that its column reads back.
fn live_key(batch: &Batch, column: &LoadColumn) -> String {
    let held = if let State::Widened { from } = &column.state { from } else { &column.data_type };
    let text = batch.spec.sql.to_text(&column.name.sql(), held);
    match column.declared.and_then(|declared| declared.unit.as_ref()) {
        Some(unit) => unit.as_decoded(&text),
        None => text,
    }
}
