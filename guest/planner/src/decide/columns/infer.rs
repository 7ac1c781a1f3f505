//! Chooses the type of a new column: one that holds every value exactly, with room to grow. Text always does.

use std::collections::BTreeSet;

use snowplan_model::protocol::text::PlainKind;

use crate::decide::fields::incoming::Incoming;
use crate::spec::Spec;
use crate::spec::columns::Declared;
use crate::sql::Sql;
use crate::sql::types::{ColumnType, DOUBLE_DIGITS, MAX_DIGITS, PRINTED_DIGITS, Shape, Zone};
use crate::values::classify::{Profile, ValueKind};
use crate::values::convert::Raw;

/// Every number of this many digits fits 64 bits.
const BIGINT_DIGITS: u32 = 18;

/// JavaScript prints a double with up to five zeros and seventeen digits before it takes to an exponent.
const DOUBLE_SCALE: u32 = 22;
/// Snowflake cannot change a column's scale later, so a new one starts with some to spare.
const ROOMY_SCALES: [u32; 2] = [9, 18];

/// None if the column has no value to go by.
pub(crate) fn infer(spec: &Spec, column: &Incoming, seen: Option<&Profile>) -> Option<ColumnType> {
    let inferred = of_values(spec.sql, column, seen, spec.lists(&spec.keys, &column.key))?;
    // One batch of a log may hold few rows, and must not choose a type that the source's later values do not fit.
    let is_bare_event = column.declared.is_some_and(Declared::is_of_events);
    let is_dms_text = spec.reads_dms()
        && column.slots.iter().any(|slot| slot.raw == Raw::Text && !slot.fields.is_empty())
        && !spec.lists(&spec.rank, &column.key);
    let fits_double = seen.is_some_and(|seen| {
        seen.digits.saturating_add(seen.scale) <= if seen.digits > 1 { PRINTED_DIGITS } else { DOUBLE_SCALE }
    });
    Some(match inferred {
        _ if is_dms_text => ColumnType::TEXT,
        ColumnType::Date | ColumnType::Time { .. } | ColumnType::Timestamp { .. } if is_bare_event => ColumnType::TEXT,
        ColumnType::Number { scale: 1.., .. }
            if is_bare_event && fits_double && !spec.lists(&spec.keys, &column.key) =>
        {
            ColumnType::DOUBLE
        }
        ColumnType::Timestamp { zone: Zone::None, precision } if spec.source.zone.is_some() => {
            ColumnType::Timestamp { zone: Zone::Offset, precision }
        }
        other => other,
    })
}

fn of_values(sql: &dyn Sql, column: &Incoming, seen: Option<&Profile>, is_key: bool) -> Option<ColumnType> {
    // Bytes are text in JSON.
    let is_kept = |own: &&ColumnType| !matches!(own, ColumnType::Other(_) | ColumnType::Binary { .. });
    if let Some(stored) = column.stored_type.as_ref().filter(is_kept) {
        return Some(roomy(sql, stored));
    }
    let mut profile = seen.cloned().unwrap_or_default();
    let natives: Vec<&ColumnType> = (column.slots.iter())
        .filter_map(|slot| if let Raw::Native(data_type) = &slot.raw { Some(data_type) } else { None })
        .collect();
    if let ([only], true) = (&natives[..], profile.kinds.is_empty()) {
        return Some(roomy(sql, only));
    }
    natives.iter().for_each(|native| profile.absorb(of_type(native)));
    if profile.kinds == [ValueKind::Integer].into() && natives.iter().any(|own| roomy(sql, own) != ColumnType::BIGINT) {
        profile.digits = profile.digits.max(BIGINT_DIGITS + 1);
    }
    let is_out_of_reach = profile.far_years && profile.scale > 6 && !sql.abilities().has_far_nanoseconds;
    if is_out_of_reach && !profile.kinds.contains(&ValueKind::Nested) {
        return Some(ColumnType::TEXT);
    }
    // DuckDB reads JSON booleans as such, so its facts have no profile of them for a plan in another dialect.
    if column.slots.iter().flat_map(|slot| slot.stats.values()).any(|stats| stats.kinds.contains(PlainKind::Boolean)) {
        profile.kinds.insert(ValueKind::Boolean);
    }
    // As keys in a text file, 1.1 and 1.10 are more likely two versions than one number.
    let fractions = [ValueKind::Decimal, ValueKind::Float, ValueKind::FloatOrCode, ValueKind::NotFinite];
    let is_text_key = is_key && column.slots.iter().any(|slot| slot.raw == Raw::Text);
    // But 1.0 and 2.0 are whole numbers that a program has held as floats.
    if is_text_key && profile.scale == 0 && profile.kinds.remove(&ValueKind::Decimal) {
        profile.kinds.insert(ValueKind::Integer);
    }
    if is_text_key && fractions.iter().any(|kind| profile.kinds.contains(kind)) {
        return Some(ColumnType::TEXT);
    }
    (!profile.kinds.is_empty()).then(|| from_profile(&profile).unwrap_or(ColumnType::TEXT))
}

fn from_profile(profile: &Profile) -> Option<ColumnType> {
    let Profile { kinds, digits, scale, .. } = profile;
    let within = |allowed: &[ValueKind]| kinds.is_subset(&allowed.iter().copied().collect::<BTreeSet<_>>());
    let precision = (*scale > 6).then_some(9);
    if kinds.contains(&ValueKind::Nested) {
        Some(ColumnType::Json(Shape::Any))
    } else if within(&[ValueKind::Boolean, ValueKind::Yes, ValueKind::No]) {
        (!within(&[ValueKind::No])).then_some(ColumnType::Boolean)
    } else if within(&[ValueKind::Integer]) {
        whole_number(*digits)
    } else if within(&[ValueKind::Integer, ValueKind::Decimal]) {
        let fits = |roomy: &u32| roomy >= scale && roomy.saturating_add(*digits) <= MAX_DIGITS.into();
        let scale = ROOMY_SCALES.into_iter().chain([*scale]).find(fits)?;
        Some(ColumnType::Number { precision: MAX_DIGITS, scale: scale.try_into().ok()? })
    } else if within(&[
        ValueKind::Integer,
        ValueKind::Decimal,
        ValueKind::Float,
        ValueKind::FloatOrCode,
        ValueKind::NotFinite,
    ]) {
        let has_fractions = kinds.contains(&ValueKind::Decimal) || kinds.contains(&ValueKind::Float);
        let has_gaps = kinds.contains(&ValueKind::Integer) && !kinds.contains(&ValueKind::FloatOrCode);
        ((has_fractions || has_gaps) && *digits <= DOUBLE_DIGITS && *scale <= DOUBLE_SCALE)
            .then_some(ColumnType::DOUBLE)
    } else if within(&[ValueKind::Date]) {
        Some(ColumnType::Date)
    } else if within(&[ValueKind::Date, ValueKind::Timestamp, ValueKind::Instant]) {
        let zone = if within(&[ValueKind::Instant]) { Zone::Offset } else { Zone::None };
        Some(ColumnType::Timestamp { zone, precision })
    } else {
        within(&[ValueKind::Time]).then_some(ColumnType::Time { precision })
    }
}

pub(crate) fn whole_number(digits: u32) -> Option<ColumnType> {
    if digits <= BIGINT_DIGITS {
        return Some(ColumnType::BIGINT);
    }
    (digits <= MAX_DIGITS.into()).then_some(ColumnType::Number { precision: MAX_DIGITS, scale: 0 })
}

fn roomy(sql: &dyn Sql, native: &ColumnType) -> ColumnType {
    match *native {
        ColumnType::Integer { .. } if native.always_fits(&ColumnType::BIGINT) => ColumnType::BIGINT,
        ColumnType::Integer { .. } => ColumnType::Number { precision: MAX_DIGITS, scale: 0 },
        ColumnType::Number { precision, scale } => match sql.abilities().fast_decimal_digits {
            // The column is widened when it must be.
            Some(fast) if precision <= fast => ColumnType::Number { precision: fast, scale },
            _ => ColumnType::Number { precision: MAX_DIGITS, scale },
        },
        ColumnType::Float { .. } => ColumnType::DOUBLE,
        ColumnType::Text { .. } => ColumnType::TEXT,
        _ => native.clone(),
    }
}

/// What values of this type look like, for a column that comes typed in only some of the files.
fn of_type(native: &ColumnType) -> Profile {
    let (kind, digits, scale) = match (native, native.digits()) {
        // Snowflake reports every integer as 38 digits. One that does not fit is refused later, not cut.
        (_, Some((_, 0))) => (ValueKind::Integer, 0, 0),
        (_, Some((digits, scale))) => (ValueKind::Decimal, digits.min(20), scale),
        (ColumnType::Boolean, _) => (ValueKind::Boolean, 0, 0),
        (ColumnType::Float { .. }, _) => (ValueKind::Float, 0, 0),
        (ColumnType::Date, _) => (ValueKind::Date, 0, 0),
        (ColumnType::Time { precision }, _) => (ValueKind::Time, 0, precision.unwrap_or(0)),
        (ColumnType::Timestamp { zone: Zone::None, precision }, _) => (ValueKind::Timestamp, 0, precision.unwrap_or(0)),
        (ColumnType::Timestamp { precision, .. }, _) => (ValueKind::Instant, 0, precision.unwrap_or(0)),
        _ => (ValueKind::Text, 0, 0),
    };
    Profile { kinds: [kind].into(), digits: digits.into(), scale: scale.into(), far_years: false }
}
