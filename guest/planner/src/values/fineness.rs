//! Measures what a live column lacks after the point: decimals, a time of day, or fractions of a second.

use super::convert::text::significant_decimals;
use super::iso::{DATE, OFFSET, time};
use crate::sql::Sql;
use crate::sql::pretty::{all, case};
use crate::sql::types::ColumnType;

/// Aggregates over plain `text`: the digits after the point that values need which are too fine for `live`, or NULL if
/// none is; and 1 if some value has an offset.
pub(crate) fn measures(sql: &dyn Sql, text: &str, live: &ColumnType) -> [String; 2] {
    let moment = format!("{DATE}[T ]{}", time(9));
    let fraction = format!("COALESCE({}, 0)", significant_decimals(&sql.extract(text, "[.][0-9]+")));
    let (conditions, scale) = match *live {
        ColumnType::Date => {
            let is_midnight = sql.matches(text, &format!("{DATE}[T ]0?0:00(:00([.]0+)?)?( ?Z|[+]00(:?00)?)?"));
            (vec![sql.matches(text, &format!("{moment}{OFFSET}?")), format!("NOT {is_midnight}")], fraction)
        }
        ColumnType::Time { precision } | ColumnType::Timestamp { precision, .. } => {
            let is_moment = sql.matches(text, &format!("({DATE}[T ])?{}{OFFSET}?", time(9)));
            (vec![is_moment, format!("{fraction} > {}", precision.unwrap_or(0))], fraction)
        }
        _ => {
            let [digits, exponent] = [1, 2].map(|part| format!("SPLIT_PART(LOWER({text}), 'e', {part})"));
            let scale = format!("{} - COALESCE(TRY_CAST({exponent} AS INTEGER), 0)", significant_decimals(&digits));
            let is_number = sql.matches(text, "[-+]?(0|[1-9][0-9]*)?([.][0-9]*)?([eE][-+]?[0-9]{1,4})?");
            (vec![is_number, format!("{scale} > {}", live.digits().map_or(0, |(_, scale)| scale))], scale)
        }
    };
    let has_offset = match live {
        ColumnType::Date => format!("MAX(CASE WHEN {} THEN 1 END)", sql.matches(text, &format!("{moment}{OFFSET}"))),
        _ => "0".into(),
    };
    [format!("MAX({})", case(None, &[(all(&conditions), scale)], None)), has_offset]
}
