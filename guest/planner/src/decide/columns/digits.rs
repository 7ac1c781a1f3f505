//! Refuses a column whose digits the engine's reader changes before any proof can see them.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::PlainKind;

use super::{LoadColumn, State};
use crate::base::advice;
use crate::spec::Spec;
use crate::sql::types::{ColumnType, MAX_DIGITS};
use crate::stored::facts::{Facts, JsonNumbers};
use crate::values::convert::Raw;

pub(super) fn check(spec: &Spec, facts: &Facts, column: &LoadColumn) -> Result<(), Refusal> {
    let (name, is_key) = (column.name.as_str(), spec.lists(&spec.keys, &column.key));
    let is_float = matches!(column.data_type, ColumnType::Float { .. });
    let takes_nearest = is_float && !is_key && !column.is_inferred();
    if !takes_nearest && column.slots.iter().any(|slot| slot.raw == Raw::Rounded) {
        let mut remedy = format!("export it as text or with {MAX_DIGITS} digits");
        if !is_key {
            let float = retyped(column, "float");
            remedy = format!("if the nearest value will do, {float}; or {remedy}; or leave it out with target_columns");
        }
        let message =
            format!("{name} holds decimals of more than {MAX_DIGITS} digits, which the engine rounds as it reads them");
        return Err(Refusal::data(message, remedy));
    }
    let Some(numbers) = facts.json_numbers.get(&column.key) else { return Ok(()) };
    let is_text = matches!(column.data_type, ColumnType::Text { .. });
    if *numbers == JsonNumbers::LongDoubles || (is_text && *numbers >= JsonNumbers::Doubles) {
        let harm = if is_text { "respell them" } else { "lose some of their digits" };
        let message = format!(
            "{name} has JSON numbers with an exponent or more than {MAX_DIGITS} digits, which the engine reads as doubles, \
             and that would {harm}"
        );
        let mut remedy = "write those values as JSON strings".to_owned();
        if !is_key {
            remedy = format!("if the nearest value will do, {}; or {remedy}", retyped(column, "float"));
        }
        return Err(Refusal::data(message, remedy));
    }
    if is_text && (*numbers == JsonNumbers::Padded || (is_key && *numbers == JsonNumbers::Fractions)) {
        let role = if is_key { "the key " } else { "" };
        let message = format!(
            "{role}{name} is text, and the engine does not keep how a JSON number is written: 1.10 becomes 1.1"
        );
        let exact = retyped(column, "number(38,9)");
        return Err(Refusal::data(
            message,
            format!("if 1.10 and 1.1 are one value, {exact}; or write those values as JSON strings"),
        ));
    }
    Ok(())
}

/// Settles which JSON numbers fit: only those whose text has been seen to lose nothing in the engine's parser.
pub(super) fn admit_numbers(spec: &Spec, facts: &Facts, column: &mut LoadColumn) {
    let seen = facts.json_numbers.get(&column.key);
    let is_text_key = matches!(column.data_type, ColumnType::Text { .. }) && spec.lists(&spec.keys, &column.key);
    let fractions = PlainKind::Decimal | PlainKind::Thousandths | PlainKind::Float;
    for slot in &mut column.slots {
        let are_whole = seen == Some(&JsonNumbers::Whole)
            || slot.spelling.are_cells
            || (!slot.stats.is_empty() && slot.stats.values().all(|stats| stats.kinds.is_disjoint(fractions)));
        slot.spelling.has_short_doubles = seen == Some(&JsonNumbers::ShortDoubles);
        slot.spelling.takes_no_numbers = is_text_key && !are_whole;
    }
}

fn retyped(column: &LoadColumn, data_type: &str) -> String {
    let name = column.declared.map_or(column.name.as_str(), |declared| &declared.name);
    let setting = advice::set(&["columns", name], "type", data_type);
    if column.state == State::New {
        return setting;
    }
    format!("{setting}, and {}", advice::set(&[], "schema_evolution", "widen"))
}
