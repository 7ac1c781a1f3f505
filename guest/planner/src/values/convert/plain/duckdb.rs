//! Casts a value of a known spelling as DuckDB reads it, behind a guard.

use snowplan_model::protocol::text::{FieldStats, OtherKind, PlainKind};

use super::ScannedField;
use crate::sql::date_format::Order;
use crate::sql::pretty::{case, enclosed};
use crate::sql::types::{ColumnType, DOUBLE_DIGITS, Zone};
use crate::sql::{DuckDb, Sql};
use crate::values::convert::Raw;
use crate::values::field_stats;
use crate::values::notation::{Notation, NotationGroup};
use crate::values::zones::Zoning;

/// None if the values must be staged raw. A cast would round, so each value must still match what the survey saw.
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
    Some(case(None, &[guarded(field, value)?, changed], None))
}

pub(super) fn cast_or_null(field: &ScannedField, value: &str) -> Option<String> {
    Some(case(None, &[guarded(field, value)?], None))
}

/// The guard, and the cast that it makes exact.
fn guarded(&ScannedField { raw, stats, spelling, to }: &ScannedField, value: &str) -> Option<(String, String)> {
    let is_json = matches!(raw, Raw::Json { .. });
    let notation = spelling.notation;
    if let (Zoning::Local(_), ColumnType::Timestamp { .. }) = (&spelling.zoning, to) {
        return None;
    }
    let plain = pattern(&field_stats::as_plain(stats, notation)?, to)?;
    let (pattern, text) = match (notation.decimal, notation.order, NotationGroup::of(to)) {
        (None, None, Some(NotationGroup::Moments)) if is_json => (format!("\"{plain}\""), unquoted(value)),
        (None, None, _) => (plain, value.into()),
        (Some(_), _, Some(NotationGroup::Numbers)) if *raw == Raw::Text => with_comma(value, to),
        (_, Some(order), Some(NotationGroup::Moments)) if *raw == Raw::Text => year_last(value, stats, order)?,
        _ => return None,
    };
    Some((DuckDb.matches(value, &pattern), format!("CAST({text} AS {})", DuckDb.type_name(to))))
}

fn unquoted(value: &str) -> String {
    format!("{value}[2:-2]")
}

/// The pattern of a number with a decimal comma that fits the type, and its plain text.
fn with_comma(value: &str, to: &ColumnType) -> (String, String) {
    let fraction = match to.digits() {
        None => r"\d+".into(),
        Some((_, 0)) => "0+".into(),
        Some((_, scale)) => format!(r"\d{{1,{scale}}}0*"),
    };
    let pattern = format!(r"-?(0|[1-9]\d*|[1-9]\d?\d?(\.\d\d\d)+)(,{fraction})?");
    (pattern, format!("replace(replace({value}, '.', ''), ',', '.')"))
}

/// The pattern of the dates that the host saw, and their value. None if their marks differ.
fn year_last(value: &str, stats: &FieldStats, order: Order) -> Option<(String, String)> {
    let seen = |all: [(OtherKind, &'static str); 3]| -> Vec<&str> {
        all.into_iter().filter(|(kind, _)| stats.has_other(*kind)).map(|(_, text)| text).collect()
    };
    let [mark] = seen([(OtherKind::Slashes, "/"), (OtherKind::Points, "."), (OtherKind::Hyphens, "-")])[..] else {
        return None;
    };
    let date = if order == Order::DayFirst { ["%d", "%m", "%Y"] } else { ["%m", "%d", "%Y"] }.join(mark);
    let times = seen([(OtherKind::ToSeconds, " %H:%M:%S"), (OtherKind::ToMinutes, " %H:%M"), (OtherKind::ToDays, "")]);
    let formats: Vec<String> = times.iter().map(|time| format!("'{date}{time}'")).collect();
    let time = if times == [""] { "" } else { r"( \d\d?:\d\d(:\d\d)?)?" };
    let pattern = format!(r"\d\d?[{mark}]\d\d?[{mark}]\d{{4}}{time}");
    Some((pattern, format!("strptime({value}, {})", enclosed('[', &formats, ']'))))
}

/// What every value matches, if all are sure to fit.
fn pattern(stats: &FieldStats, to: &ColumnType) -> Option<String> {
    use PlainKind::{Boolean, Date, Decimal, Float, Instant, Integer, Thousandths, Time, Timestamp};
    const DAY: &str = r"[1-9]\d{3}-\d\d-\d\d";
    let within = |kinds: &[PlainKind]| stats.kinds.iter().all(|kind| kinds.contains(kind));
    let fraction = |digits: u8| if digits == 0 { r"(\.0+)?".into() } else { format!(r"(\.\d{{1,{digits}}}0*)?") };
    let clock = |digits: u8| format!(r"\d\d:\d\d:\d\d{}", fraction(digits));
    let number = |digits: u8, scale: u8| {
        let fits = stats.digits <= digits.into() && stats.scale <= scale.into();
        (fits && within(&[Integer, Decimal, Thousandths])).then(|| format!(r"-?(0|[1-9]\d*){}", fraction(scale)))
    };
    match *to {
        ColumnType::Boolean if within(&[Boolean]) => Some("(?i)true|false".into()),
        ColumnType::Integer { signed: true, .. } => number(to.digits()?.0 - 1, 0),
        ColumnType::Number { precision, scale } => number(precision - scale, scale),
        ColumnType::Float { single: false } if stats.digits <= DOUBLE_DIGITS => {
            within(&[Integer, Decimal, Thousandths, Float]).then(|| r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?".into())
        }
        ColumnType::Date if within(&[Date]) => Some(DAY.into()),
        ColumnType::Time { precision: Some(digits @ ..=6) } if stats.scale <= digits.into() => {
            within(&[Time]).then(|| clock(digits))
        }
        ColumnType::Timestamp { precision: Some(digits @ ..=6), zone } if stats.scale <= digits.into() => match zone {
            Zone::None => within(&[Date, Timestamp]).then(|| format!("{DAY}([T ]{})?", clock(digits))),
            _ => within(&[Instant]).then(|| format!(r"{DAY}[T ]{}(Z|[-+]\d\d(:\d\d)?)", clock(digits))),
        },
        _ => None,
    }
}
