//! A typed expression over one row, which can then be written for a staged, an incoming or a live row.

pub(crate) mod functions;

use crate::spec::moment::{is_date, is_time};
use crate::sql::names::Ident;
use crate::sql::types::ColumnType;
use crate::sql::{FALSE_WORDS, Sql, TRUE_WORDS};

/// Brackets each column's name. No name and no literal holds one once it is SQL.
const MARK: char = '\0';

#[derive(Clone)]
pub(crate) struct Expr {
    pub(super) sql: String,
    pub(super) family: Family,
    /// The value as text, if it is a constant.
    pub(super) literal: Option<String>,
}

/// Types, as far as they decide what can be compared with what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Text,
    Integer,
    Decimal,
    Float,
    Boolean,
    Date,
    Time,
    Timestamp,
    Binary,
    Json,
    Other,
}

impl Family {
    pub(super) fn of(data_type: &ColumnType) -> Self {
        match data_type {
            ColumnType::Text { .. } => Self::Text,
            ColumnType::Integer { .. } | ColumnType::Number { scale: 0, .. } => Self::Integer,
            ColumnType::Number { .. } => Self::Decimal,
            ColumnType::Float { .. } => Self::Float,
            ColumnType::Boolean => Self::Boolean,
            ColumnType::Date => Self::Date,
            ColumnType::Time { .. } => Self::Time,
            ColumnType::Timestamp { .. } => Self::Timestamp,
            ColumnType::Binary { .. } => Self::Binary,
            ColumnType::Json(_) => Self::Json,
            ColumnType::Other(_) => Self::Other,
        }
    }

    /// As `wit/rule/rule.wit` lists it.
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The engines order and compare the rest differently.
    pub(super) fn is_comparable(self) -> bool {
        !matches!(self, Self::Json | Self::Other)
    }

    /// The family that holds both.
    pub(super) fn with(self, other: Self) -> Option<Self> {
        let widest = |order: &[Self]| {
            let place = |family| order.iter().position(|own| *own == family);
            Some(order[place(self)?.max(place(other)?)])
        };
        (self == other)
            .then_some(self)
            .or_else(|| widest(&[Self::Integer, Self::Decimal, Self::Float]))
            .or_else(|| widest(&[Self::Date, Self::Timestamp]))
    }
}

impl Expr {
    pub(super) fn new(sql: String, family: Family) -> Self {
        Self { sql, family, literal: None }
    }

    pub(super) fn named(name: &Ident, data_type: &ColumnType) -> Self {
        Self::new(format!("{MARK}{}{MARK}", name.sql()), Family::of(data_type))
    }

    /// `text` as a constant of `family`; None if it cannot be one.
    pub(super) fn constant(sql: &dyn Sql, text: &str, family: Family) -> Option<Self> {
        let parsed = |data_type, is_real: bool| {
            is_real.then(|| (sql.try_parse(&sql.literal(text), &sql.adopt(data_type)), family))
        };
        let (value, family) = match family {
            Family::Text => (sql.literal(text), family),
            Family::Integer | Family::Decimal | Family::Float => number(text)?,
            Family::Boolean => match text.to_lowercase().as_str() {
                word if TRUE_WORDS.contains(&word) => ("TRUE".into(), family),
                word if FALSE_WORDS.contains(&word) => ("FALSE".into(), family),
                _ => return None,
            },
            Family::Date => parsed(ColumnType::Date, is_date(text))?,
            Family::Time => parsed(ColumnType::Time { precision: None }, is_time(text))?,
            Family::Timestamp => parsed(ColumnType::INSTANT, is_date(text)).or_else(|| {
                parsed(
                    ColumnType::INSTANT,
                    text.split_once(' ').is_some_and(|(date, time)| is_date(date) && is_time(time)),
                )
            })?,
            Family::Binary | Family::Json | Family::Other => return None,
        };
        Some(Self { sql: value, family, literal: Some(text.into()) })
    }

    /// A condition that is false where this one is NULL.
    pub(super) fn or_false(self) -> Self {
        Self::new(format!("COALESCE({}, FALSE)", self.sql), Family::Boolean)
    }

    /// Over columns that go by their own names.
    pub(crate) fn plain(&self) -> String {
        self.over(str::to_owned)
    }

    pub(crate) fn of(&self, row: &str) -> String {
        self.over(|name| format!("{row}.{name}"))
    }

    /// `value` is given each column's quoted name.
    pub(crate) fn over(&self, value: impl Fn(&str) -> String) -> String {
        let piece = |(at, piece): (usize, &str)| if at % 2 == 1 { value(piece) } else { piece.into() };
        self.sql.split(MARK).enumerate().map(piece).collect()
    }

    /// The quoted names of the columns that it reads.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        self.sql.split(MARK).skip(1).step_by(2)
    }
}

/// In brackets if negative, so that it cannot join a minus sign before it into a comment.
fn number(text: &str) -> Option<(String, Family)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
    let family = if fraction.is_some() { Family::Decimal } else { Family::Integer };
    (is_digits(whole) && fraction.is_none_or(is_digits) && unsigned.len() <= 38)
        .then(|| (if unsigned == text { text.into() } else { format!("({text})") }, family))
}
