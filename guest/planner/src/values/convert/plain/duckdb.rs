//! Casts a value of a known spelling as DuckDB reads it.
//!
//! A cast would round. The host's reading of the file proves that none of these does, and the host confirms that the
//! file which is staged is the one that it read.

use snowplan_model::protocol::text::{FieldStats, OtherKind, PlainKind};

use super::ScannedField;
use crate::sql::date_format::Order;
use crate::sql::pretty::{case, coalesce, enclosed};
use crate::sql::types::{ColumnType, DOUBLE_DIGITS, Zone};
use crate::sql::{DuckDb, Sql};
use crate::values::convert::Raw;
use crate::values::field_stats;
use crate::values::notation::{Notation, NotationGroup};
use crate::values::zones::Zoning;

/// None if the values must be staged raw.
pub(super) fn typed(field: &ScannedField, value: &str) -> Option<String> {
    let is_json = matches!(field.raw, Raw::Json { .. });
    if is_json && *field.to == ColumnType::TEXT && field.spelling.notation == Notation::default() {
        let is_simple = format!("{} AND NOT contains({value}, '\\')", DuckDb.json_is_string(value));
        return Some(case(None, &[(is_simple, unquoted(value))], Some(&field.raw.text(&DuckDb, value))));
    }
    if field.stats.has_other(OtherKind::NullWord) {
        return None;
    }
    let changed = (
        if is_json { format!("{value} <> 'null'") } else { format!("trim({value}, ' \t') <> ''") },
        "error('a file has changed since the survey; load again')".into(),
    );
    Some(coalesce(&[cast_or_null(field, value)?, case(None, &[changed], None)]))
}

pub(super) fn cast_or_null(&ScannedField { raw, stats, spelling, to }: &ScannedField, value: &str) -> Option<String> {
    let notation = spelling.notation;
    let is_local = matches!((&spelling.zoning, to), (Zoning::Local(_), ColumnType::Timestamp { .. }));
    if is_local || !all_fit(&field_stats::as_plain(stats, notation)?, to) {
        return None;
    }
    let plain = match (notation.decimal, notation.order, NotationGroup::of(to)) {
        (None, None, Some(NotationGroup::Moments)) if matches!(raw, Raw::Json { .. }) => unquoted(value),
        (None, None, _) => value.into(),
        (Some(_), _, Some(NotationGroup::Numbers)) if *raw == Raw::Text => {
            format!("replace(replace({value}, '.', ''), ',', '.')")
        }
        (_, Some(order), Some(NotationGroup::Moments)) if *raw == Raw::Text => year_last(value, stats, order)?,
        _ => return None,
    };
    Some(format!("TRY_CAST({plain} AS {})", DuckDb.type_name(to)))
}

fn unquoted(value: &str) -> String {
    format!("{value}[2:-2]")
}

/// The value of the dates that the host saw. None if their marks differ.
fn year_last(value: &str, stats: &FieldStats, order: Order) -> Option<String> {
    let seen = |all: [(OtherKind, &'static str); 3]| -> Vec<&str> {
        all.into_iter().filter(|(kind, _)| stats.has_other(*kind)).map(|(_, text)| text).collect()
    };
    let [mark] = seen([(OtherKind::Slashes, "/"), (OtherKind::Points, "."), (OtherKind::Hyphens, "-")])[..] else {
        return None;
    };
    let date = if order == Order::DayFirst { ["%d", "%m", "%Y"] } else { ["%m", "%d", "%Y"] }.join(mark);
    let times = seen([(OtherKind::ToSeconds, " %H:%M:%S"), (OtherKind::ToMinutes, " %H:%M"), (OtherKind::ToDays, "")]);
    let formats: Vec<String> = times.iter().map(|time| format!("'{date}{time}'")).collect();
    Some(format!("try_strptime({value}, {})", enclosed('[', &formats, ']')))
}

fn all_fit(stats: &FieldStats, to: &ColumnType) -> bool {
    use PlainKind::{Boolean, Date, Decimal, Float, Instant, Integer, Thousandths, Time, Timestamp};
    let within = |kinds: &[PlainKind]| stats.kinds.iter().all(|kind| kinds.contains(&kind));
    let number = |digits: u8, scale: u8| {
        stats.digits <= digits.into() && stats.scale <= scale.into() && within(&[Integer, Decimal, Thousandths])
    };
    match *to {
        ColumnType::Boolean => within(&[Boolean]),
        ColumnType::Integer { signed: true, .. } => to.digits().is_some_and(|(digits, _)| number(digits - 1, 0)),
        ColumnType::Number { precision, scale } => number(precision - scale, scale),
        ColumnType::Float { single: false } => {
            stats.digits <= DOUBLE_DIGITS && within(&[Integer, Decimal, Thousandths, Float])
        }
        ColumnType::Date => within(&[Date]),
        ColumnType::Time { precision: Some(digits @ ..=6) } => stats.scale <= digits.into() && within(&[Time]),
        ColumnType::Timestamp { precision: Some(digits @ ..=6), zone } => {
            stats.scale <= digits.into() && within(if zone == Zone::None { &[Date, Timestamp] } else { &[Instant] })
        }
        _ => false,
    }
}
