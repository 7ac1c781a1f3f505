//! Warns of what a log of changes cannot say of a new column. Each is said once, when the column is created.

use snowplan_model::plan::{Note, WarningCode};

use crate::base::words;
use crate::decide::columns::{LoadColumn, State};
use crate::spec::Spec;
use crate::sql::types::ColumnType;
use crate::stored::facts::Facts;

pub(crate) fn warn(spec: &Spec, facts: &Facts, columns: &[LoadColumn], notes: &mut Vec<Note>) {
    let fields = facts.events.iter().flat_map(|shape| &shape.fields);
    let is_of_source = |column: &&LoadColumn| {
        fields.clone().any(|field| spec.key_of_field(&field.name) == column.key)
            || (spec.reads_dms()
                && !spec.is_dms_op(&column.key)
                && column.slots.iter().any(|slot| !slot.fields.is_empty()))
    };
    let new: Vec<&LoadColumn> =
        columns.iter().filter(|column| column.state == State::New).filter(is_of_source).collect();
    if facts.table.columns.is_some() && !new.is_empty() {
        let message = format!(
            "the source has new columns, which are NULL in rows that have not changed since: {}; if one was renamed or has a default, have the source's rows sent again, as by an incremental snapshot",
            words::some(new.iter().map(|column| column.name.as_str()))
        );
        notes.push(Note::warning(WarningCode::NewSourceColumn, message));
    }
    let is_guessed = |column: &&&LoadColumn| {
        column.is_inferred()
            && column.declared.is_some_and(|own| own.is_of_events() && own.unit.is_none())
            && column.data_type != ColumnType::Boolean
    };
    let guessed: Vec<&str> = new.iter().filter(is_guessed).map(|column| column.name.as_str()).collect();
    if !guessed.is_empty() {
        let message = format!(
            "the events have no schema, so a decimal in base64 or a date as a count cannot be told from text or a number in {}; check these, and declare their type or epoch, or run the connector with schemas",
            words::some(guessed)
        );
        notes.push(Note::warning(WarningCode::NoSchema, message));
    }
}
