//! Says what a raw value looks like, so that a column's type can be inferred from all of its values.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use snowplan_model::protocol::text::NANOSECOND_YEARS;

use super::convert::Raw;
use super::convert::text::{NOT_FINITE, significant_decimals, whole_digits};
use super::iso::{DATE, OFFSET, time};
use crate::sql::Sql;
use crate::sql::pretty::{all, case};
use crate::sql::types::{ColumnType, Shape, Zone};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) kinds: BTreeSet<ValueKind>,
    /// The most digits before the point.
    pub(crate) digits: u32,
    /// The most digits after the point, of a number or a time, trailing zeros aside.
    pub(crate) scale: u32,
    /// Some date is outside [`NANOSECOND_YEARS`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) far_years: bool,
}

impl Profile {
    pub(crate) fn absorb(&mut self, other: Self) {
        self.kinds.extend(other.kinds);
        self.digits = self.digits.max(other.digits);
        self.scale = self.scale.max(other.scale);
        self.far_years |= other.far_years;
    }
}

/// What a single value looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ValueKind {
    Boolean,
    Yes,
    /// By itself it may be a country or a language.
    No,
    Integer,
    Decimal,
    Float,
    /// `0E8`: a float among other fractions, and otherwise more likely a code.
    FloatOrCode,
    /// `NaN` or `inf`: a float among other numbers, and otherwise more likely a word.
    NotFinite,
    Date,
    Timestamp,
    Instant,
    Time,
    Nested,
    Text,
}

impl ValueKind {
    pub(crate) const ALL: [Self; 14] = [
        Self::Boolean,
        Self::Yes,
        Self::No,
        Self::Integer,
        Self::Decimal,
        Self::Float,
        Self::FloatOrCode,
        Self::NotFinite,
        Self::Date,
        Self::Timestamp,
        Self::Instant,
        Self::Time,
        Self::Nested,
        Self::Text,
    ];

    /// Kinds travel through SQL as bits of one aggregate.
    pub(crate) fn bit(self) -> u64 {
        1 << self as u64
    }
}

/// Travels with the bits of the kinds.
pub(crate) const FAR_YEAR: u64 = 1 << ValueKind::ALL.len();

/// No plus sign and no leading zero: those belong to phone numbers and codes, which must stay text.
const WHOLE: &str = "(0|[1-9][0-9]*)";

/// The bit of the value's [`ValueKind`], or NULL if it is blank. `text` is its trimmed text, with any date as ISO 8601.
/// A workbook's text cells are read as CSV is.
pub(crate) fn kind(branches: &[(String, String)]) -> String {
    case(None, branches, Some(&ValueKind::Text.bit().to_string()))
}

/// The branches for all but dates and times.
pub(crate) fn plain_kinds(sql: &dyn Sql, raw: &Raw, are_cells: bool, value: &str, text: &str) -> Vec<(String, String)> {
    let mut branches = vec![(format!("COALESCE({text}, '') = ''"), "NULL".to_owned())];
    let mut add = |kind: ValueKind, conditions: &[String]| branches.push((all(conditions), kind.bit().to_string()));
    let matches = |pattern: &str| sql.matches(text, pattern);

    // A JSON string is never a number or a boolean, whatever it looks like.
    let is_json = matches!(raw, Raw::Json { .. }) && !are_cells;
    let unquoted = |pattern: &str| {
        let not_string = is_json.then(|| format!("NOT {}", sql.json_is_string(value)));
        not_string.into_iter().chain([matches(pattern)]).collect::<Vec<_>>()
    };
    if is_json {
        add(ValueKind::Nested, &[sql.json_is(value, Shape::Any)]);
    }
    if *raw != Raw::String {
        add(ValueKind::Integer, &unquoted(&format!("-?{WHOLE}")));
        add(ValueKind::Decimal, &unquoted(&format!("-?{WHOLE}?[.][0-9]+")));
        if !is_json {
            add(ValueKind::FloatOrCode, &unquoted(&format!("{WHOLE}[eE][0-9]{{1,2}}")));
        }
        add(if is_json { ValueKind::Float } else { ValueKind::NotFinite }, &unquoted(NOT_FINITE));
        let mut is_float =
            unquoted(&format!("-?{WHOLE}([.][0-9]+)?[eE]([-+]?[0-9]{{1,2}}|[-+]([0-2][0-9]|3[0-2])[0-9])"));
        is_float.push(format!("ABS({}) < CAST('inf' AS DOUBLE)", sql.try_parse(text, &ColumnType::DOUBLE)));
        add(ValueKind::Float, &is_float);
        add(ValueKind::Boolean, &unquoted("[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]"));
        if !is_json {
            add(ValueKind::Yes, &[format!("(LOWER({text}) = 'yes' OR {text} = 't')")]);
            add(ValueKind::No, &[format!("(LOWER({text}) = 'no' OR {text} = 'f')")]);
        }
    }
    branches
}

pub(crate) fn moments(sql: &dyn Sql, text: &str) -> Vec<(String, String)> {
    let mut branches = Vec::new();
    let mut add = |kind: ValueKind, conditions: &[String]| branches.push((all(conditions), kind.bit().to_string()));
    let matches = |pattern: &str| sql.matches(text, pattern);
    let parses = |data_type: ColumnType| format!("{} IS NOT NULL", sql.try_parse(text, &sql.adopt(data_type)));
    add(ValueKind::Date, &[matches(DATE), parses(ColumnType::Date)]);
    let timestamp = format!("{DATE}[T ]{}", time(9));
    let instant = parses(ColumnType::Timestamp { zone: Zone::Offset, precision: None });
    add(ValueKind::Timestamp, &[matches(&timestamp), instant.clone()]);
    add(ValueKind::Instant, &[matches(&format!("{timestamp}{OFFSET}")), instant]);
    // Without seconds it may as well be a score or a duration.
    add(ValueKind::Time, &[matches("([01]?[0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]{1,9})?")]);
    branches
}

/// Aggregates for a column's kinds, digits and scale, over the `text` and `kind` of each value.
pub(crate) fn measures(sql: &dyn Sql, text: &str, kind: &str) -> [String; 3] {
    let is = |kinds: &[ValueKind]| {
        format!("{kind} IN ({})", kinds.iter().map(|kind| kind.bit().to_string()).collect::<Vec<_>>().join(", "))
    };
    let fractional = is(&[ValueKind::Decimal, ValueKind::Timestamp, ValueKind::Instant, ValueKind::Time]);
    let mut bits = kind.to_owned();
    if !sql.abilities().has_far_nanoseconds {
        let (first, last) = NANOSECOND_YEARS.into_inner();
        let is_dated = is(&[ValueKind::Date, ValueKind::Timestamp, ValueKind::Instant]);
        let is_far = format!("{is_dated} AND LEFT({text}, 4) NOT BETWEEN '{first}' AND '{last}'");
        bits = format!("{kind} + {}", case(None, &[(is_far, FAR_YEAR.to_string())], Some("0")));
    }
    [
        sql.bit_or(&bits),
        format!("MAX(CASE WHEN {} THEN {} END)", is(&[ValueKind::Integer, ValueKind::Decimal]), whole_digits(text)),
        format!("MAX(CASE WHEN {fractional} THEN {} END)", significant_decimals(&sql.extract(text, "[.][0-9]+"))),
    ]
}

/// An aggregate over `json` and its `text`: 1 if some value is a number, 2 if one has a point, and 3 if one is a double.
pub(crate) fn json_numbers(sql: &dyn Sql, json: &str, text: &str) -> String {
    let branches = [
        (sql.json_is_string(json), "0"),
        (format!("NOT {}", sql.matches(text, "-?[0-9].*")), "0"),
        (format!("{text} LIKE '%e%'"), "3"),
        (format!("{text} LIKE '%.%'"), "2"),
        (format!("{text} IS NOT NULL"), "1"),
    ];
    format!("MAX({})", case(None, &branches.map(|(test, rank)| (test, rank.to_owned())), None))
}

/// An aggregate for the size that `live` would need to hold `text`, trimmed if a number; NULL if it is enough.
pub(crate) fn outgrowth(sql: &dyn Sql, text: &str, live: &ColumnType) -> Option<String> {
    if let ColumnType::Text { length } = live {
        return length.map(|n| format!("MAX(CASE WHEN LENGTH({text}) > {n} THEN LENGTH({text}) END)"));
    }
    let (digits, _) = live.digits()?;
    let overflows = all(&[
        format!("LENGTH({text}) >= {digits}"),
        sql.matches(text, "[-+]?[0-9]+([.][0-9]*)?"),
        format!("{} IS NULL", sql.try_parse(text, live)),
    ]);
    Some(format!("MAX(CASE WHEN {overflows} THEN {} END)", whole_digits(text)))
}
