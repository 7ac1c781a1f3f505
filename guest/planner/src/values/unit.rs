//! Numbers that come with a unit which the request names: money with its sign, and moments counted from 1970.

use super::derivation::Derivation;
use crate::sql::pretty::{all, case, continued};
use crate::sql::types::{ColumnType, MAX_DIGITS, Shape, Zone};
use crate::sql::{Sql, escape_regex};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Currency(String),
    Epoch(Tick),
    /// Counted from midnight.
    TimeOfDay(Tick),
    /// With this scale, or else as `{"scale":2,"value":"BOI="}`.
    Base64Decimal(Option<u8>),
    /// ISO 8601 with a `Z` that says nothing, for a column of this type.
    FalseUtc(&'static ColumnType),
    /// A JSON string that holds JSON.
    JsonText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tick {
    Days,
    /// With the digits that a nanosecond has after its point: 9 for a second.
    Decimal(u8),
}

const NANOS_PER_DAY: i128 = 86_400_000_000_000;
/// The days from 1970 to the years 1 and 10000.
const DAYS: [i128; 2] = [-719_162, 2_932_897];
const SPACE: &str = "[ \u{a0}\u{202f}]?";

impl Unit {
    /// The type of a new column that declares none.
    pub(crate) fn usual_type(&self) -> &'static ColumnType {
        match self {
            Self::FalseUtc(data_type) => data_type,
            Self::JsonText => &ColumnType::Json(Shape::Any),
            Self::TimeOfDay(_) => &ColumnType::Time { precision: None },
            Self::Currency(_) | Self::Base64Decimal(_) => &ColumnType::Number { precision: MAX_DIGITS, scale: 9 },
            Self::Epoch(Tick::Days) => &ColumnType::Date,
            Self::Epoch(Tick::Decimal(0)) => &ColumnType::Timestamp { zone: Zone::None, precision: Some(9) },
            Self::Epoch(Tick::Decimal(_)) => &ColumnType::Timestamp { zone: Zone::None, precision: None },
        }
    }

    pub(crate) fn suits(&self, data_type: &ColumnType) -> bool {
        match self {
            Self::TimeOfDay(_) => matches!(data_type, ColumnType::Time { .. }),
            Self::FalseUtc(_) | Self::JsonText => true,
            Self::Base64Decimal(_) if matches!(data_type, ColumnType::Text { .. }) => true,
            Self::Currency(_) | Self::Base64Decimal(_) => {
                data_type.digits().is_some() || matches!(data_type, ColumnType::Float { .. })
            }
            Self::Epoch(_) => matches!(data_type, ColumnType::Date | ColumnType::Timestamp { .. }),
        }
    }

    /// Names trimmed `text` without the sign, or as ISO 8601. Any other text stays as it is.
    pub(crate) fn removed(&self, sql: &dyn Sql, steps: &mut Derivation, text: &str) -> String {
        match self {
            Self::Currency(sign) => without_sign(sql, steps, text, &escape_regex(sign)),
            Self::Epoch(tick) => as_moment(sql, steps, text, *tick),
            Self::TimeOfDay(tick) => {
                let moment = as_moment(sql, steps, text, *tick);
                let time = (format!("LEFT({moment}, 10) = '1970-01-01'"), format!("SUBSTR({moment}, 12)"));
                steps.respelled(&case(None, &[time], Some(text)))
            }
            Self::Base64Decimal(scale) => super::base64::as_decimal(sql, steps, text, *scale),
            Self::FalseUtc(_) => steps.respelled(&format!("RTRIM({text}, 'Z')")),
            Self::JsonText => text.into(),
        }
    }

    /// SQL for a text that [`Unit::removed`] turns back into `plain`.
    pub(crate) fn as_decoded(&self, plain: &str) -> String {
        match self {
            Self::Base64Decimal(_) => format!("'{}' || {plain}", super::base64::DECODED),
            Self::Currency(_) | Self::Epoch(_) | Self::TimeOfDay(_) | Self::FalseUtc(_) | Self::JsonText => {
                plain.into()
            }
        }
    }
}

fn without_sign(sql: &dyn Sql, steps: &mut Derivation, text: &str, sign: &str) -> String {
    let mut branches = Vec::new();
    for pattern in [format!("^([-+−(]?){sign}{SPACE}(.*[0-9].*)$"), format!("^(.*[0-9]-?){SPACE}{sign}([)]?)$")] {
        let bare = format!("REGEXP_REPLACE({text}, {}, {})", sql.literal(&pattern), sql.literal(r"\1\2"));
        branches.push((sql.matches(text, &pattern), bare));
    }
    steps.respelled(&case(None, &branches, Some(text)))
}

/// Moves the point in the text, since the engines' arithmetic would round.
fn as_moment(sql: &dyn Sql, steps: &mut Derivation, text: &str, tick: Tick) -> String {
    let (digits, decimals, factor) = match tick {
        Tick::Days => (7, 0, format!(" * {NANOS_PER_DAY}")),
        Tick::Decimal(decimals) => (21, decimals, String::new()),
    };
    let is_count = sql.matches(text, &format!("-?[0-9]{{1,{digits}}}([.][0-9]{{0,{decimals}}}0*)?"));
    let shifted = format!("SPLIT_PART({text}, '.', 1) || RPAD(SPLIT_PART({text}, '.', 2), {decimals}, '0')");
    let whole = sql.type_name(&ColumnType::Number { precision: MAX_DIGITS, scale: 0 });
    let count = format!("TRY_CAST({} AS {whole})", case(None, &[(is_count, shifted)], None));
    let nanos = steps.respelled(&format!("{count}{factor}"));
    let [first, end] = DAYS.map(|days| days * NANOS_PER_DAY);
    let is_in_range = all(&[format!("{nanos} >= {first}"), format!("{nanos} < {end}")]);
    let nanos = steps.respelled(&case(None, &[(is_in_range, nanos)], None));
    steps.respelled(&continued(&format!("COALESCE({},", sql.epoch_text(&nanos)), &format!("{text})")))
}
