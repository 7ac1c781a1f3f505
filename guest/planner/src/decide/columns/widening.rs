//! Whether a live column changes its type, and to which.

use snowplan_model::plan::{Note, WarningCode};
use snowplan_model::protocol::Refusal;
use snowplan_model::request::SchemaEvolution;

use super::infer;
use crate::base::advice;
use crate::decide::fields::incoming::Incoming;
use crate::spec::Spec;
use crate::spec::columns::Declared;
use crate::sql::Sql;
use crate::sql::types::{ColumnType, MAX_DIGITS, Zone};
use crate::stored::facts::{Facts, Fineness};
use crate::values::convert::Raw;
use crate::values::notation::NotationGroup;
use crate::values::retype::only_grows;

/// The digits before the point that a column keeps at least when it gains scale: every 64-bit integer has room.
const KEPT_DIGITS: u8 = 20;

/// None if it stays as it is.
pub(super) fn new_type(
    spec: &Spec,
    facts: &Facts,
    column: &Incoming,
    live: &ColumnType,
    notes: &mut Vec<Note>,
) -> Result<Option<ColumnType>, Refusal> {
    let is_pinned = facts.table.pinned.contains(&column.name);
    if let Some(declared) = column.declared_type()
        && !satisfies(spec, live, declared)
        && !is_outgrown(column, live, declared)
    {
        let wanted = spec.sql.adopt(declared.clone());
        let difference =
            format!("{} is declared as {declared}, but has the type {}", column.name, spec.sql.type_name(live));
        if !is_pinned && spec.evolution == SchemaEvolution::Widen {
            check_key(spec, column, live, &wanted)?;
            return Ok(Some(wanted));
        }
        if !is_pinned && spec.evolution.alters_table() && only_grows(live, &wanted) {
            return Ok(Some(wanted));
        }
        let remedy = match is_pinned {
            true => "a key, an index or a constraint holds it, so change it by hand".into(),
            false => format!("to change it, {}", advice::set(&[], "schema_evolution", "widen")),
        };
        let is_implied = column.declared.is_some_and(Declared::is_of_events);
        // As a number or a date, 1.10 and 007 would lose what the request asks to keep.
        if matches!(declared, ColumnType::Text { .. }) && NotationGroup::of(live).is_some() && !is_implied {
            return Err(Refusal::data(difference, remedy).at(&["columns", spec.written_name(&column.name), "type"]));
        }
        // Text holds whatever the events do.
        if !(is_implied && matches!(live, ColumnType::Text { .. })) {
            notes.push(Note::warning(WarningCode::TypeKept, format!("{difference}, and keeps it; {remedy}")));
        }
    }
    if is_pinned || !spec.evolution.alters_table() {
        return Ok(None);
    }
    let digits = facts.outgrown.get(&column.key).copied();
    let wider = if column.is_vacant(spec, facts) {
        for_vacant(spec, facts, column, live)
    } else if spec.evolution == SchemaEvolution::Widen
        && let Some(fineness) = facts.finer.get(&column.key)
    {
        finer(live, *fineness, digits)
    } else {
        grown(live, digits)
    };
    match wider.map(|wider| spec.sql.adopt(wider)) {
        Some(wider) if !is_stored_alike(spec.sql, &wider, live) => Ok(Some(wider)),
        _ => Ok(None),
    }
}

/// A type that is declared without a size takes any of its family that is as large, or that may still grow.
fn satisfies(spec: &Spec, live: &ColumnType, declared: &ColumnType) -> bool {
    let adopted = spec.sql.adopt(declared.clone());
    let is_sizeless = match (declared, live) {
        (ColumnType::Text { length: None }, ColumnType::Text { .. }) => true,
        (ColumnType::Integer { .. }, _) => {
            live.digits().is_some_and(|(_, scale)| scale == 0)
                && (spec.evolution != SchemaEvolution::Widen || adopted.always_fits(live))
        }
        (ColumnType::Time { precision: None }, _) => adopted.always_fits(live),
        (ColumnType::Timestamp { precision: None, .. }, ColumnType::Timestamp { zone, .. }) => {
            matches!(&adopted, ColumnType::Timestamp { zone: own, .. } if own == zone) && adopted.always_fits(live)
        }
        _ => false,
    };
    is_sizeless || is_stored_alike(spec.sql, &adopted, live)
}

/// An older event's schema says what the column once was, which is no reason to narrow it.
fn is_outgrown(column: &Incoming, live: &ColumnType, declared: &ColumnType) -> bool {
    let is_wider = match (declared.digits(), live) {
        (_, ColumnType::Text { .. }) | (Some(_), ColumnType::Float { .. }) => true,
        (Some((_, scale)), _) => live.digits().is_some_and(|(_, own)| own > scale),
        (None, _) => false,
    };
    is_wider && column.declared.is_some_and(Declared::is_of_events)
}

fn is_stored_alike(sql: &dyn Sql, one: &ColumnType, other: &ColumnType) -> bool {
    sql.type_name(one) == sql.type_name(other)
}

/// As text, a key matches only in the files' spelling, which the table no longer knows.
fn check_key(spec: &Spec, column: &Incoming, live: &ColumnType, wanted: &ColumnType) -> Result<(), Refusal> {
    let has_one_spelling = matches!(live, ColumnType::Text { .. } | ColumnType::Date)
        || live.digits().is_some_and(|(_, scale)| scale == 0);
    if has_one_spelling || !matches!(wanted, ColumnType::Text { .. }) || !spec.lists(&spec.keys, &column.key) {
        return Ok(());
    }
    Err(Refusal::data(
        format!("the key {} cannot become text, as its live values may be spelled otherwise in the files", column.name),
        advice::reload(),
    ))
}

pub(super) fn grown(current: &ColumnType, needed: Option<u32>) -> Option<ColumnType> {
    let needed = needed?;
    match *current {
        ColumnType::Text { length: Some(_) } => Some(ColumnType::Text { length: needed.checked_next_power_of_two() }),
        ColumnType::Number { scale, .. } if needed <= u32::from(MAX_DIGITS - scale) => {
            Some(ColumnType::Number { precision: MAX_DIGITS, scale })
        }
        ColumnType::Integer { .. } => {
            let wider = infer::whole_number(needed)?;
            if current.always_fits(&wider) && wider != *current { Some(wider) } else { None }
        }
        _ => None,
    }
}

/// A type with more digits after the point, or with a time of day. The batch may need more `digits` before it too.
fn finer(live: &ColumnType, Fineness { scale, has_offset }: Fineness, digits: Option<u32>) -> Option<ColumnType> {
    let precision = if scale > 6 { Some(9) } else { None };
    match *live {
        ColumnType::Date => {
            Some(ColumnType::Timestamp { zone: if has_offset { Zone::Offset } else { Zone::None }, precision })
        }
        ColumnType::Timestamp { zone, .. } => Some(ColumnType::Timestamp { zone, precision }),
        ColumnType::Time { .. } => Some(ColumnType::Time { precision }),
        _ => {
            let whole = u32::from(live.digits()?.0.min(KEPT_DIGITS)).max(digits.unwrap_or(0));
            // With less room than that, the proof of the live values decides.
            let scale = [9, 18]
                .into_iter()
                .find(|roomy| *roomy >= scale && roomy + whole <= MAX_DIGITS.into())
                .unwrap_or(scale);
            if scale >= MAX_DIGITS.into() {
                return None;
            }
            Some(ColumnType::Number { precision: MAX_DIGITS, scale: scale.try_into().ok()? })
        }
    }
}

/// The batch's type, unless the live one serves. Text is what a column gets that has no value to go by.
fn for_vacant(spec: &Spec, facts: &Facts, column: &Incoming, live: &ColumnType) -> Option<ColumnType> {
    let profile = facts.profiles.get(&column.key);
    let inferred = spec.sql.adopt(infer::infer(spec, column, profile)?);
    let (mut digits, mut scale) = profile.map_or((0, 0), |profile| (profile.digits, profile.scale));
    if column.slots.iter().any(|slot| matches!(slot.raw, Raw::Native(_))) {
        (digits, scale) =
            inferred.digits().map_or((0, 0), |(digits, scale)| (digits.min(KEPT_DIGITS - 2).into(), scale.into()));
    }
    let serves = match (live, &inferred) {
        (ColumnType::Text { length }, _) if inferred == ColumnType::TEXT => {
            return if length.is_some() { Some(inferred) } else { None };
        }
        (ColumnType::Text { .. }, _) => false,
        (_, ColumnType::Text { .. }) | (ColumnType::Json(_) | ColumnType::Other(_) | ColumnType::Binary { .. }, _) => {
            true
        }
        (ColumnType::Boolean, _) => {
            inferred == ColumnType::Boolean || (inferred.digits().is_some() && digits + scale <= 1)
        }
        (ColumnType::Timestamp { .. }, ColumnType::Date) | (ColumnType::Float { .. }, ColumnType::Float { .. }) => true,
        (ColumnType::Timestamp { precision, .. }, ColumnType::Timestamp { .. }) => {
            scale <= precision.unwrap_or(0).into()
        }
        _ => match (live.digits(), inferred.digits()) {
            (Some((most, finest)), Some(_)) => digits < most.into() && scale <= finest.into(),
            _ => inferred.always_fits(live),
        },
    };
    if serves { None } else { Some(inferred) }
}
