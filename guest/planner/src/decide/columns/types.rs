//! Settles a column's type, and whether the live one must change for it.

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;

use super::{State, infer, widening};
use crate::base::advice;
use crate::decide::expression::{Expr, Family};
use crate::decide::fields::incoming::{Incoming, Slot};
use crate::spec::Spec;
use crate::spec::columns::Declared;
use crate::spec::deletes::MarkerValue;
use crate::sql::Sql;
use crate::sql::types::{ColumnType, Zone};
use crate::stored::facts::Facts;
use crate::values::convert::Raw;
use crate::values::zones::Zoning;

/// The live type, else the declared one, else an inferred one.
pub(super) fn settle(
    spec: &Spec,
    facts: &Facts,
    column: &Incoming,
    notes: &mut Vec<Note>,
) -> Result<(ColumnType, State), Refusal> {
    let (data_type, state) = choose(spec, facts, column, notes)?;
    if let Some(declared) = column.declared {
        declared.check_unit(&data_type)?;
    }
    refuse_misreading(spec, column, &data_type)?;
    refuse_unknown_zone(spec, facts, column)?;
    Ok((data_type, state))
}

/// Every value would pass its proof, and still not be what the source meant.
fn refuse_misreading(spec: &Spec, column: &Incoming, data_type: &ColumnType) -> Result<(), Refusal> {
    let name = &column.name;
    let is_float = |slot: &Slot| matches!(slot.raw, Raw::Native(ColumnType::Float { .. }));
    match data_type {
        ColumnType::Binary { .. } if column.declared.is_some_and(Declared::is_of_events) => Err(Refusal::data(
            format!("{name} is binary, which is read from hexadecimal, and Debezium writes bytes in base64"),
            "make it a text column; or run the connector with binary.handling.mode=hex, and give the column a select",
        )),
        ColumnType::Text { .. }
            if spec.lists(&spec.keys, &column.key)
                && column.declared_type().is_none()
                && column.slots.iter().any(is_float) =>
        {
            let keep = advice::set(&["columns", name], "type", "text");
            Err(Refusal::data(
                format!(
                    "the key {name} is text, and the batch has it as floating point, so 1 would be the new key \"1.0\""
                ),
                format!(
                    "convert it to whole numbers or text where the batch is made; if that spelling is meant, {keep}"
                ),
            ))
        }
        _ => Ok(()),
    }
}

/// The batch's times would be stored in UTC, beside live ones that may be local.
fn refuse_unknown_zone(spec: &Spec, facts: &Facts, column: &Incoming) -> Result<(), Refusal> {
    let has_no_zone = |own: Option<&ColumnType>| matches!(own, Some(ColumnType::Timestamp { zone: Zone::None, .. }));
    let is_shifted = |slot: &Slot| matches!(&slot.spelling.zoning, Zoning::Local(zone) if !zone.is_utc());
    if !has_no_zone(column.live_type.as_ref())
        || has_no_zone(column.declared_type())
        || column.is_vacant(spec, facts)
        || !column.slots.iter().any(is_shifted)
    {
        return Ok(());
    }
    let utc = advice::set(&["columns", spec.written_name(&column.name)], "type", "timestamp_ntz");
    Err(Refusal::data(
        format!("{} has no time zone, and its values may be local times or UTC", column.name),
        format!("if they are local, {}; if they are UTC, {utc}", advice::reload()),
    ))
}

fn choose(
    spec: &Spec,
    facts: &Facts,
    column: &Incoming,
    notes: &mut Vec<Note>,
) -> Result<(ColumnType, State), Refusal> {
    let sql = spec.sql;
    let needed = facts.outgrown.get(&column.key).copied();
    let declared = column.declared_type();
    let Some(live) = &column.live_type else {
        let inferred = || infer::infer(spec, column, facts.profiles.get(&column.key));
        let chosen = declared
            .map(|declared| widening::grown(declared, needed).unwrap_or(declared.clone()))
            .or(column.implied_type().cloned());
        let chosen = chosen.or_else(|| marker_type(sql, marker_values(spec, column).unwrap_or_default(), inferred()));
        if chosen.is_none() && !column.transient {
            notes.push(Note::detail(format!(
                "{} has no values, so it is created as text; declare its type if it is not",
                column.name
            )));
        }
        return Ok((sql.adopt(chosen.unwrap_or(ColumnType::TEXT)), State::New));
    };

    // Where the table stores no length, the request's holds.
    if let (ColumnType::Text { .. }, Some(limit @ ColumnType::Text { .. })) = (live, declared)
        && !sql.abilities().stores_lengths
    {
        return Ok((limit.clone(), State::Existing));
    }
    Ok(match widening::new_type(spec, facts, column, live, notes)? {
        Some(wider) => (wider, State::Widened { from: live.clone() }),
        None => (live.clone(), State::Existing),
    })
}

/// The values that mean a delete, if this is the column that marks one.
pub(super) fn marker_values<'a>(spec: &'a Spec, column: &Incoming) -> Option<&'a [MarkerValue]> {
    spec.deletes.as_ref().filter(|own| spec.fold(&own.column) == column.key).map(|own| &own.values[..])
}

/// A batch may hold few of a marker's values, or none, so those that mean a delete count too.
fn marker_type(sql: &dyn Sql, values: &[MarkerValue], inferred: Option<ColumnType>) -> Option<ColumnType> {
    let data_type = inferred.or(values.first().map(|value| value.data_type.clone()))?;
    let holds_all = values.iter().all(|value| Expr::constant(sql, &value.text, Family::of(&data_type)).is_some());
    Some(if holds_all { data_type } else { ColumnType::TEXT })
}
