//! The temporary table, and the steps that fill it with raw values.

use snowplan_model::plan::{Expectation, Hazard, Phase, Step};

use crate::decide::Load;
use crate::decide::columns::LoadColumn;
use crate::decide::fields::incoming::Slot;
use crate::decide::fields::presets::Fill;
use crate::sources::Unpacking;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::paths::UNKNOWN_FILE;
use crate::spec::columns::Derived;
use crate::sql::layers::Layers;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, any};
use crate::sql::{BLANK, FILE, RAGGED, RECORD};
use crate::steps::part::Part;

pub(crate) fn fill(load: &Load, part: &mut Part) {
    let (reader, staging) = (&load.source.reader, load.scratch.staging());
    let unpacking = reader.unpacking(load.facts);
    let mut slots = Vec::new();
    for column in load.staged() {
        let named = column.slots.iter().zip(&load.sql_of(column).staged);
        slots
            .extend(named.filter(|(slot, _)| slot.held_in.is_none() && !is_unpacked(unpacking.as_ref(), column, slot)));
    }
    let create =
        NewTable::new(Creation::Temporary, &staging, columns(load, unpacking.as_ref(), &slots)).empty(load.spec.sql);
    part.push(Step::new(Phase::Prepare, "Create the staging table, which only this session can see", create));
    part.drop_later("the staging table", &staging);
    for step in reader.prepare(load.facts) {
        part.push(step);
    }
    let file_sets = reader.file_sets(load.facts);
    if file_sets.is_empty() {
        return;
    }
    let runs_request_sql = load.staged().any(|column| matches!(column.derived(), Some(Derived::Expression(_))));
    let confirmation = confirm_paths(load, &slots, &file_sets);
    for file_set in file_sets {
        let copy = reader.copy(&staging, &staged_copy(load, unpacking.as_ref(), &slots, file_set));
        part.push(if runs_request_sql { copy.hazard(Hazard::RunsRequestSql) } else { copy });
    }
    for step in reader.confirm(load.facts).into_iter().chain(confirmation) {
        part.push(step);
    }
}

/// Values are given to rows by their file's path, so the engine must spell it as the listing did.
fn confirm_paths(load: &Load, slots: &[(&Slot, &String)], file_sets: &[FileSet]) -> Option<Step> {
    let mut tests = Vec::new();
    for (slot, name) in slots {
        if let Some(Fill::ByFile(values)) = &slot.preset
            && file_sets.iter().any(|file_set| values.vary_in(file_set))
        {
            tests.push(format!("{name} = {}", load.spec.sql.literal(UNKNOWN_FILE)));
        }
    }
    if tests.is_empty() {
        return None;
    }
    let sql = format!("SELECT COUNT(*) AS strays\nFROM {}\nWHERE {}", load.scratch.staging().sql(), any(&tests));
    let none = Expectation::equals(
        "strays",
        0,
        "{actual} rows come from files that the engine names otherwise than it listed them",
        "load one folder or file at a time",
    );
    Some(Step::new(Phase::Stage, "Confirm that every row has the values of its path", sql).expecting(none))
}

/// Whether its values stay in the records, which are staged whole.
fn is_unpacked(unpacking: Option<&Unpacking>, column: &LoadColumn, slot: &Slot) -> bool {
    unpacking.is_some_and(|own| own.holds_records) && column.derived().is_none() && slot.preset.is_none()
}

fn has_unpacked_flag(unpacking: Option<&Unpacking>, column: &LoadColumn) -> bool {
    column.slots.iter().any(|slot| is_unpacked(unpacking, column, slot))
}

/// Staging, with whatever the copies left to be worked out.
pub(crate) fn unpacked(load: &Load) -> Layers {
    let mut query = Layers::over(load.scratch.staging().sql());
    let Some(unpacking) = load.source.reader.unpacking(load.facts) else { return query };
    for (name, items) in &unpacking.layers {
        query.reduce(name, items, "");
    }
    let mut items = Vec::new();
    for column in load.staged() {
        for (slot, name) in column.slots.iter().zip(&load.sql_of(column).staged) {
            if is_unpacked(Some(&unpacking), column, slot) {
                items.extend(slot.values.values().next().map(|value| aliased(value, name)));
            }
        }
        if let (Some(name), true) = (&load.sql_of(column).unchanged, has_unpacked_flag(Some(&unpacking), column)) {
            items.extend(column.unchanged.values().next().map(|test| aliased(test, name)));
        }
    }
    query.add("raws", &items);
    query
}

fn columns(load: &Load, unpacking: Option<&Unpacking>, slots: &[(&Slot, &String)]) -> Vec<String> {
    let mut definitions = vec![format!("{FILE} VARCHAR")];
    if let Some(unpacking) = unpacking {
        definitions.splice(..0, unpacking.definitions.iter().cloned());
    } else {
        // A row id numbers the records instead, which lets the engine read files in parallel.
        if !load.spec.abilities().has_row_ids {
            definitions.push(format!("{RECORD} NUMBER(38,0)"));
        }
        if has_blank_rows(load) {
            definitions.push(format!("{BLANK} BOOLEAN"));
        }
        if has_ragged_rows(load) {
            definitions.push(format!("{RAGGED} BOOLEAN"));
        }
    }
    for (slot, name) in slots {
        definitions.push(format!("{name} {}", slot.raw.type_name(load.spec.sql)));
    }
    for column in load.staged().filter(|column| !has_unpacked_flag(unpacking, column)) {
        definitions.extend(load.sql_of(column).unchanged.iter().map(|name| format!("{name} BOOLEAN")));
    }
    definitions
}

fn staged_copy<'a>(
    load: &Load,
    unpacking: Option<&Unpacking>,
    slots: &[(&Slot, &String)],
    file_set: FileSet<'a>,
) -> StagedCopy<'a> {
    let is_packed = unpacking.is_some();
    let (mut columns, mut values) = (Vec::new(), Vec::new());
    let ragged = load.source.reader.ragged(file_set.layout).filter(|_| !is_packed);
    if let Some(blank) = load.source.reader.blank(file_set.layout).filter(|_| !is_packed) {
        columns.push(BLANK.to_owned());
        values.push(match &ragged {
            Some(ragged) => format!("{blank} AND NOT {ragged}"),
            None => blank,
        });
    }
    if let Some(ragged) = ragged {
        columns.push(RAGGED.to_owned());
        values.push(ragged);
    }
    for (slot, name) in slots {
        if let Some(value) = slot.value(load.spec, load.source.reader.as_ref(), &file_set) {
            columns.push((*name).clone());
            values.push(value);
        }
    }
    for column in load.staged().filter(|column| !has_unpacked_flag(unpacking, column)) {
        if let (Some(name), Some(test)) =
            (&load.sql_of(column).unchanged, column.unchanged.get(&file_set.layout_index()))
        {
            columns.push(name.clone());
            values.push(test.clone());
        }
    }
    StagedCopy { file_set, columns, values }
}

pub(crate) fn has_blank_rows(load: &Load) -> bool {
    load.facts.layouts.iter().any(|layout| load.source.reader.blank(layout).is_some())
}

pub(crate) fn has_ragged_rows(load: &Load) -> bool {
    load.facts.layouts.iter().any(|layout| load.source.reader.ragged(layout).is_some())
}
