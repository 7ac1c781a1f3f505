//! The temporary table, and the steps that fill it with raw values.

use snowplan_model::plan::{Expectation, Hazard, Phase, Step};

use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::decide::fields::incoming::Slot;
use crate::decide::fields::presets::Fill;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::paths::UNKNOWN_FILE;
use crate::sources::{LoadedFeeds, Unpacking};
use crate::spec::columns::Derived;
use crate::sql::layers::Layers;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, any};
use crate::sql::{BLANK, FILE, RAGGED, RECORD, REPEAT};
use crate::steps::part::Part;

pub(crate) fn fill(batch: &Batch, part: &mut Part) {
    let (reader, staging) = (&batch.source.reader, batch.scratch.staging());
    let unpacking = reader.unpacking(batch.facts);
    let mut slots = Vec::new();
    for column in batch.staged() {
        let named = column.slots.iter().zip(&batch.sql_of(column).staged);
        slots
            .extend(named.filter(|(slot, _)| slot.held_in.is_none() && !is_unpacked(unpacking.as_ref(), column, slot)));
    }
    let file_sets = reader.file_sets(batch.facts);
    let columns = columns(batch, unpacking.as_ref(), &slots, &file_sets);
    let create = NewTable::new(Creation::Temporary, &staging, columns).empty(batch.spec.sql);
    part.push(Step::new(Phase::Prepare, "Create the staging table, which only this session can see", create));
    part.drop_later("the staging table", &staging);
    let mut loaded = LoadedFeeds::default();
    for column in batch.staged() {
        loaded.fields.extend(column.slots.iter().flat_map(|slot| &slot.fields).map(|(at, field)| (*at, *field)));
        loaded.derived.extend(column.derived());
    }
    for step in reader.prepare(batch.facts, &loaded) {
        part.push(step);
    }
    if file_sets.is_empty() {
        return;
    }
    let runs_request_sql = batch.staged().any(|column| matches!(column.derived(), Some(Derived::Expression(_))));
    let confirmations = [reader.confirm(&file_sets), confirm_paths(batch, &slots, &file_sets)];
    for file_set in file_sets {
        let copy = reader.copy(&staging, &staged_copy(batch, unpacking.as_ref(), &slots, file_set));
        part.push(if runs_request_sql { copy.hazard(Hazard::RunsRequestSql) } else { copy });
    }
    part.extend(confirmations.into_iter().flatten());
}

/// Values are given to rows by their file's path, so the engine must spell it as the listing did.
fn confirm_paths(batch: &Batch, slots: &[(&Slot, &String)], file_sets: &[FileSet]) -> Option<Step> {
    let mut tests = Vec::new();
    for (slot, name) in slots {
        if let Some(Fill::ByFile(values)) = &slot.preset
            && file_sets.iter().any(|file_set| values.vary_in(file_set))
        {
            tests.push(format!("{name} = {}", batch.spec.sql.literal(UNKNOWN_FILE)));
        }
    }
    if tests.is_empty() {
        return None;
    }
    let sql = format!("SELECT COUNT(*) AS strays\nFROM {}\nWHERE {}", batch.scratch.staging().sql(), any(&tests));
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

/// Staging, with whatever the copies left to be worked out of these columns.
pub(crate) fn unpacked(batch: &Batch, columns: &[&LoadColumn]) -> Layers {
    let mut query = Layers::over(batch.scratch.staging().sql());
    let Some(unpacking) = batch.source.reader.unpacking(batch.facts) else { return query };
    for (name, items) in &unpacking.layers {
        query.reduce(name, items, "");
    }
    let mut items = Vec::new();
    for column in columns {
        for (slot, name) in column.slots.iter().zip(&batch.sql_of(column).staged) {
            if is_unpacked(Some(&unpacking), column, slot) {
                items.extend(slot.values.values().next().map(|value| aliased(value, name)));
            }
        }
        if let (Some(name), true) = (&batch.sql_of(column).unchanged, has_unpacked_flag(Some(&unpacking), column)) {
            items.extend(column.unchanged.values().next().map(|test| aliased(test, name)));
        }
    }
    query.add("raws", &items);
    query
}

fn columns(
    batch: &Batch,
    unpacking: Option<&Unpacking>,
    slots: &[(&Slot, &String)],
    file_sets: &[FileSet],
) -> Vec<String> {
    let mut definitions = vec![format!("{FILE} {}", file_type(batch, file_sets))];
    if let Some(unpacking) = unpacking {
        definitions.splice(..0, unpacking.definitions.iter().cloned());
    } else {
        // A row id numbers the records instead, which lets the engine read files in parallel.
        if !batch.spec.abilities().has_row_ids {
            definitions.push(format!("{RECORD} NUMBER(38,0)"));
        }
        if has_blank_rows(batch) {
            definitions.push(format!("{BLANK} BOOLEAN"));
        }
        if has_ragged_rows(batch) {
            definitions.push(format!("{RAGGED} BOOLEAN"));
        }
    }
    if batch.may_repeat() && batch.spec.abilities().has_row_ids {
        definitions.push(format!("{REPEAT} BOOLEAN"));
    }
    for (slot, name) in slots {
        definitions.push(format!("{name} {}", slot.raw.type_name(batch.spec.sql)));
    }
    for column in batch.staged().filter(|column| !has_unpacked_flag(unpacking, column)) {
        definitions.extend(batch.sql_of(column).unchanged.iter().map(|name| format!("{name} BOOLEAN")));
    }
    definitions
}

/// As text, a path can take more room in staging than the rest of its row.
fn file_type(batch: &Batch, file_sets: &[FileSet]) -> String {
    match file_sets {
        [only]
            if batch.spec.abilities().has_enums
                && let [file] = only.files[..] =>
        {
            let path = batch.spec.sql.literal(&only.path(file));
            if batch.source.reader.file(only) == path { format!("ENUM({path})") } else { "VARCHAR".into() }
        }
        _ => "VARCHAR".into(),
    }
}

fn staged_copy<'a>(
    batch: &Batch,
    unpacking: Option<&Unpacking>,
    slots: &[(&Slot, &String)],
    file_set: FileSet<'a>,
) -> StagedCopy<'a> {
    let is_packed = unpacking.is_some();
    let (mut columns, mut values) = (Vec::new(), Vec::new());
    let ragged = batch.source.reader.ragged(file_set.layout).filter(|_| !is_packed);
    if let Some(blank) = batch.source.reader.blank(file_set.layout).filter(|_| !is_packed) {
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
        if let Some(value) = slot.value(batch.spec, batch.source.reader.as_ref(), &file_set) {
            columns.push((*name).clone());
            values.push(value);
        }
    }
    for column in batch.staged().filter(|column| !has_unpacked_flag(unpacking, column)) {
        if let (Some(name), Some(test)) =
            (&batch.sql_of(column).unchanged, column.unchanged.get(&file_set.layout_index()))
        {
            columns.push(name.clone());
            values.push(test.clone());
        }
    }
    let typed = |(slot, _): &(&Slot, _)| Some((*slot.fields.get(&file_set.layout_index())?, slot.read_as.clone()?));
    StagedCopy { types: slots.iter().filter_map(typed).collect(), file_set, columns, values }
}

pub(crate) fn has_blank_rows(batch: &Batch) -> bool {
    batch.facts.layouts.iter().any(|layout| batch.source.reader.blank(layout).is_some())
}

pub(crate) fn has_ragged_rows(batch: &Batch) -> bool {
    batch.facts.layouts.iter().any(|layout| batch.source.reader.ragged(layout).is_some())
}
