//! Reads a `select` that lists several paths.

use super::RawValue;
use crate::spec::Spec;
use crate::spec::select::Select;
use crate::sql::Precise;
use crate::sql::pretty::case;
use crate::sql::types::ColumnType;
use crate::values::convert::Raw;

/// The first value that is neither NULL, JSON's null, an empty CSV field nor one of the request's words for NULL.
pub(super) fn of(spec: &Spec, select: &Select, read: impl Fn(&Select) -> RawValue) -> RawValue {
    let value = first_of(spec, select, &read);
    match &select.formula {
        Some(formula) => super::events::work_out(spec, formula, value, |part| first_of(spec, part, &read)),
        None => value,
    }
}

fn first_of(spec: &Spec, select: &Select, read: &impl Fn(&Select) -> RawValue) -> RawValue {
    let first = read(select);
    let mut values: Vec<RawValue> = select.fallbacks.iter().map(read).collect();
    if values.is_empty() {
        return first;
    }
    let is_mixed = values.iter().any(|value| value.raw != first.raw);
    let raw = if is_mixed { Raw::Json { typed: false } } else { first.raw.clone() };
    values.insert(0, first);

    let (sql, mut branches) = (spec.sql, Vec::new());
    for value in values {
        let value = if is_mixed { as_json(spec, value) } else { value.sql };
        let tested = raw.unless_null_word(sql, value.clone(), &spec.source.null_values);
        let is_present = match raw {
            Raw::Text => format!("{tested} <> ''"),
            Raw::Json { .. } => {
                format!("{} IS NOT NULL", sql.json_text(&tested, Precise { doubles: false, moments: false }))
            }
            _ => format!("{tested} IS NOT NULL"),
        };
        branches.push((is_present, value));
    }
    RawValue { sql: case(None, &branches, None), raw }
}

fn as_json(spec: &Spec, value: RawValue) -> String {
    match &value.raw {
        Raw::Json { .. } => value.sql,
        // Its own digits are JSON already, and a conversion might pass them through a double.
        Raw::Native(exact @ ColumnType::Number { precision, scale }) if precision > scale => {
            spec.sql.to_text(&value.sql, exact)
        }
        Raw::Native(exact @ ColumnType::Number { .. }) => spec.sql.to_json(&spec.sql.to_text(&value.sql, exact)),
        _ => spec.sql.to_json(&value.sql),
    }
}
