//! A point in time that the request itself states.

use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};
use snowplan_model::protocol::Refusal;
use snowplan_model::request::Scalar;

use crate::sql::Sql;
use crate::sql::types::{ColumnType, Zone};

pub(crate) struct Moment {
    /// In the spelling that every engine reads.
    pub(crate) text: String,
    /// The narrowest type that holds it.
    exact: ColumnType,
}

impl Moment {
    pub(crate) fn parse(given: &Scalar) -> Result<Self, Refusal> {
        let text = given.to_string();
        let parsed = match text.parse::<i64>() {
            Ok(number) => Some(Self { text: number.to_string(), exact: ColumnType::BIGINT }),
            Err(_) => date_and_time(text.trim()),
        };
        parsed.ok_or_else(|| {
            Refusal::request(
                format!("{text:?} is not a date, a timestamp or a whole number"),
                "write it as 2026-01-02 or 2026-01-02T06:30:00Z",
            )
        })
    }

    /// The type of a new column for such moments.
    pub(crate) fn usual_type(&self) -> ColumnType {
        match self.exact {
            ColumnType::Timestamp { zone, precision } => {
                ColumnType::Timestamp { zone, precision: if precision > Some(6) { Some(9) } else { None } }
            }
            _ => self.exact.clone(),
        }
    }

    pub(crate) fn fits(&self, target: &ColumnType) -> bool {
        match (&self.exact, target) {
            (ColumnType::Integer { .. }, _) => {
                target.digits().is_some_and(|(digits, _)| self.text.len() < usize::from(digits))
            }
            // Nanoseconds may reach no further.
            (_, ColumnType::Timestamp { precision: Some(7..), .. })
                if !("1678".."2262").contains(&self.text.as_str()) =>
            {
                false
            }
            _ => self.exact.never_rounds_in(target),
        }
    }

    /// `target` must be a type that it fits.
    pub(crate) fn sql(&self, sql: &dyn Sql, target: &ColumnType) -> String {
        sql.try_parse(&sql.literal(&self.text), target)
    }
}

fn date_and_time(text: &str) -> Option<Moment> {
    let (date, rest) = text.split_at_checked(10).filter(|(date, _)| is_date(date))?;
    if rest.is_empty() {
        return Some(Moment { text: date.into(), exact: ColumnType::Date });
    }
    let rest = rest.strip_prefix(['T', ' '])?;
    let (clock, offset) = rest.split_at(rest.find(['Z', '+', '-', ' ']).unwrap_or(rest.len()));
    let (whole, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let whole = if clock.len() == "00:00".len() { format!("{clock}:00") } else { whole.into() };
    if !is_time(&whole) || !(1..=9).contains(&fraction.len()) || !fraction.bytes().all(|c| c.is_ascii_digit()) {
        return None;
    }
    let (zone, offset) = match offset.trim_start() {
        "" => (Zone::None, ""),
        "Z" => (Zone::Offset, "+00:00"),
        offset if is_time(&format!("{}:00", offset.strip_prefix(['+', '-'])?)) => (Zone::Offset, offset),
        _ => return None,
    };
    let precision = u8::try_from(fraction.trim_end_matches('0').len()).ok();
    Some(Moment {
        text: format!("{date} {whole}.{fraction}{offset}"),
        exact: ColumnType::Timestamp { zone, precision },
    })
}

/// As in `2026-01-02`, and of the calendar. The engines would make NULL of any other.
pub(crate) fn is_date(text: &str) -> bool {
    text.parse::<NaiveDate>().is_ok_and(|date| (1..=9999).contains(&date.year()) && date.to_string() == text)
}

/// As in `06:30:00`, and no leap second.
pub(crate) fn is_time(text: &str) -> bool {
    text.parse::<NaiveTime>().is_ok_and(|time| time.nanosecond() == 0 && time.to_string() == text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_moment_that_is_written_in_full_is_read() {
        for (text, read) in [
            ("2024-02-29", Some("2024-02-29")),
            ("2026-01-02T06:30", Some("2026-01-02 06:30:00.0")),
            ("2026-01-02 06:30:01.250Z", Some("2026-01-02 06:30:01.250+00:00")),
            ("2026-01-02T06:30:00 -05:30", Some("2026-01-02 06:30:00.0-05:30")),
        ] {
            assert_eq!(date_and_time(text).map(|moment| moment.text).as_deref(), read);
        }
        for text in ["1900-02-29", "0000-01-01", "26-01-02", "2026-1-2 6", "2026-01-02T23:59:60", "2026-01-02T06:30+5"]
        {
            assert!(date_and_time(text).is_none(), "{text}");
        }
    }
}
