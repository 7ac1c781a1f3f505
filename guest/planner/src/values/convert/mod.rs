//! Turns a raw staged value into a column's type. Both engines' casts round silently, so every conversion comes with
//! the condition under which it would not be exact.

pub(crate) mod cells;
mod duckdb;
pub(crate) mod plain;
mod snowflake;
pub(crate) mod text;

use snowplan_model::Dialect;

use self::plain::ScannedField;
use super::derivation::Derivation;
use super::notation::{Notation, Spelling};
use super::unit::Unit;
use super::zones::Zoning;
use crate::sql::pretty::{any, case, coalesce};
use crate::sql::types::{ColumnType, DOUBLE_DIGITS, Shape, Zone};
use crate::sql::{Precise, Sql};

/// How a value is held in staging.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Raw {
    /// A CSV field, whose type is anyone's guess.
    Text,
    /// A JSON value. If `typed`, it came from a format that also has dates and times.
    Json { typed: bool },
    /// A JSON value as it is written, on an engine whose own type for JSON would respell a number.
    JsonText,
    /// The content of a JSON string: text that is never taken for a number, a boolean or a document.
    String,
    /// A value in the type that its file gave it.
    Native(ColumnType),
    /// The text of a value that the reader has put through a double.
    Rounded,
}

impl Raw {
    pub(crate) fn type_name(&self, sql: &dyn Sql) -> String {
        match self {
            Self::Text | Self::JsonText | Self::String | Self::Rounded => sql.type_name(&ColumnType::TEXT),
            Self::Json { .. } => sql.json_type().into(),
            Self::Native(data_type) => sql.type_name(data_type),
        }
    }

    pub(crate) fn text(&self, sql: &dyn Sql, value: &str) -> String {
        self.text_with(sql, value, Precise::EVERYTHING)
    }

    fn text_with(&self, sql: &dyn Sql, value: &str, precise: Precise) -> String {
        match self {
            Self::Text | Self::String | Self::Rounded => value.into(),
            Self::Json { typed } => sql.json_text(value, Precise { moments: precise.moments && *typed, ..precise }),
            Self::JsonText => sql.unquoted(value),
            Self::Native(data_type) => sql.to_text(value, data_type),
        }
    }

    /// `value`, or NULL where its text is one of the `words`. Only text can stand for NULL: typed files have their own.
    pub(crate) fn unless_null_word(&self, sql: &dyn Sql, value: String, words: &[String]) -> String {
        self.by_word(sql, &value, words, "NULL", &value).unwrap_or(value)
    }

    /// `listed` where the text of `value` is one of the `words`, and otherwise `other`. None if it never is.
    pub(crate) fn by_word(
        &self,
        sql: &dyn Sql,
        value: &str,
        words: &[String],
        listed: &str,
        other: &str,
    ) -> Option<String> {
        if words.is_empty() || matches!(self, Self::Native(data_type) if !matches!(data_type, ColumnType::Text { .. }))
        {
            return None;
        }
        Some(sql.by_word(&self.text_with(sql, value, Precise { doubles: false, moments: false }), words, listed, other))
    }

    /// `text` as staging holds a string of this form.
    pub(crate) fn holding(&self, sql: &dyn Sql, text: &str) -> String {
        match self {
            Self::Json { .. } => sql.to_json(text),
            Self::JsonText => format!("TO_JSON({})", sql.to_json(text)),
            Self::Text | Self::String | Self::Native(_) | Self::Rounded => text.into(),
        }
    }

    /// A value that should be JSON, as staging holds that. Text which is none becomes a JSON string.
    pub(crate) fn as_json(&self, sql: &dyn Sql, value: &str) -> String {
        match self {
            Self::Json { .. } => value.into(),
            Self::Native(ColumnType::Json(_)) => sql.staged_json(value),
            Self::Text | Self::JsonText | Self::String | Self::Rounded | Self::Native(ColumnType::Text { .. }) => {
                let text = format!("NULLIF(TRIM({value}), '')");
                coalesce(&[sql.try_parse_json(&text), sql.to_json(&text)])
            }
            Self::Native(_) => sql.to_json(value),
        }
    }

    /// For JSON, whether the value is a string.
    pub(crate) fn is_string(&self, sql: &dyn Sql, value: &str) -> Option<String> {
        match self {
            Self::Json { .. } => Some(sql.json_is_string(value)),
            Self::JsonText => Some(format!("STARTSWITH({value}, '\"')")),
            Self::Text | Self::String | Self::Native(_) | Self::Rounded => None,
        }
    }

    /// Whether it is a typed local time that must be given an offset, or be refused for the lack of one.
    fn needs_zone(&self, spelling: &Spelling, data_type: &ColumnType) -> bool {
        let (Self::Native(ColumnType::Timestamp { zone: Zone::None, .. }), ColumnType::Timestamp { zone, .. }) =
            (self, data_type)
        else {
            return false;
        };
        match spelling.zoning {
            Zoning::Utc => false,
            Zoning::Unknown => *zone != Zone::None,
            Zoning::Local(_) => true,
        }
    }

    /// Whether a staged value needs no conversion to be one of this type.
    pub(crate) fn is_already(&self, spelling: &Spelling, data_type: &ColumnType) -> bool {
        match self {
            _ if self.needs_zone(spelling, data_type) => false,
            Self::Text | Self::String | Self::Native(ColumnType::Text { .. }) => {
                matches!(data_type, ColumnType::Text { .. })
            }
            Self::Native(own) => own == data_type,
            Self::Json { .. } | Self::JsonText | Self::Rounded => false,
        }
    }
}

/// One staging column on its way to a column of the table.
pub(crate) struct Cast<'a> {
    pub(crate) sql: &'a dyn Sql,
    pub(crate) staged: &'a str,
    pub(crate) raw: &'a Raw,
    pub(crate) spelling: &'a Spelling,
    pub(crate) to: &'a ColumnType,
    /// Whether the request itself gave the type. Only then may `007` be read as 7, or an id lose its last digits.
    pub(crate) is_declared: bool,
    /// Whether a floating-point column may take the nearest value to a number that has too many digits for it.
    pub(crate) may_round: bool,
    /// The name that the result gets, by which its proof reads it.
    pub(crate) result: &'a str,
}

pub(crate) struct Conversion {
    pub(crate) value: String,
    pub(crate) proof: Proof,
    /// Each is true for a value that has no one reading.
    pub(crate) ambiguities: Vec<(String, Ambiguity)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Ambiguity {
    Unsettled(Notation),
    /// A time with no offset, for a column of instants.
    LocalTime,
    /// The reverse.
    Offset,
    RepeatedHour,
    SkippedHour,
}

/// Tells a value that does not fit. The first test that holds decides, by its verdict.
#[derive(Default)]
pub(crate) struct Proof {
    tests: Vec<(String, String)>,
    otherwise: Option<String>,
}

impl Proof {
    fn misfit_if(verdict: String) -> Self {
        Self { tests: Vec::new(), otherwise: Some(verdict) }
    }

    /// True for a value that does not fit, and otherwise false or NULL. None if every value fits.
    pub(crate) fn misfit(self) -> Option<String> {
        if self.tests.is_empty() { self.otherwise } else { Some(case(None, &self.tests, self.otherwise.as_deref())) }
    }
}

impl Conversion {
    fn exact(value: String) -> Self {
        Self::proved(value, Proof::default())
    }

    fn proved(value: String, proof: Proof) -> Self {
        Self { value, proof, ambiguities: Vec::new() }
    }
}

pub(crate) fn convert(cast: &Cast, derivation: &mut Derivation) -> Conversion {
    let mut conversion = cast_or_null(cast).unwrap_or_else(|| by_types(cast, derivation));
    if let (Raw::Native(ColumnType::Float { .. }), Some(_), false) = (cast.raw, cast.to.digits(), cast.is_declared) {
        // From here on, floats skip whole numbers.
        conversion
            .proof
            .tests
            .insert(0, (format!("ABS({}) >= {}", cast.staged, 1_u64 << f64::MANTISSA_DIGITS), "TRUE".into()));
    }
    if cast.spelling.are_cells {
        conversion.proof.tests.insert(0, (cells::is_error(cast.sql, cast.raw, cast.staged), "TRUE".into()));
    }
    conversion
}

/// A far shorter conversion, where each value is known either to fit or to be a null word.
fn cast_or_null(&Cast { sql, staged, raw, spelling, to, result, .. }: &Cast) -> Option<Conversion> {
    let field = ScannedField { raw, stats: spelling.among_null_words.as_ref()?, spelling, to };
    let misfit = format!("({result} IS NULL AND TRIM({staged}) <> '')");
    Some(Conversion::proved(field.cast_or_null(sql, staged)?, Proof::misfit_if(misfit)))
}

fn by_types(cast: &Cast, derivation: &mut Derivation) -> Conversion {
    let Cast { sql, staged, raw, spelling, to, .. } = *cast;
    match (raw, to) {
        _ if raw.needs_zone(spelling, to) => text::convert(cast, derivation).0,
        (_, ColumnType::Json(_)) if spelling.unit == Some(Unit::JsonText) && *raw != Raw::Text => {
            let text = derivation.text(&raw.text(sql, staged));
            let json = derivation.respelled(&sql.try_parse_json(&text));
            let misfit = Proof::misfit_if(format!("({json} IS NULL AND {text} IS NOT NULL)"));
            Conversion::proved(sql.json_value(&json, Shape::Any), misfit)
        }
        (Raw::Native(from), _) if from.always_fits(to) && raw.is_already(spelling, to) => {
            Conversion::exact(staged.into())
        }
        (Raw::Native(from), _) if from.always_fits(to) && !needs_proof(cast, from) => {
            Conversion::exact(format!("CAST({staged} AS {})", sql.type_name(to)))
        }
        (Raw::Text | Raw::Native(ColumnType::Text { .. }), ColumnType::Json(shape)) => {
            let trimmed = derivation.text(&format!("TRIM({staged})"));
            let json = text_as_json(sql, staged, &trimmed);
            to_json(sql, &if *shape == Shape::Any { json } else { derivation.respelled(&json) }, *shape)
        }
        (Raw::Native(_) | Raw::String, ColumnType::Json(shape)) => to_json(sql, &sql.to_json(staged), *shape),
        (Raw::JsonText, ColumnType::Json(shape)) => {
            let json = derivation.respelled(&sql.try_parse_json(staged));
            let mut conversion = to_json(sql, &json, *shape);
            conversion.proof.tests.insert(0, (format!("{json} IS NULL"), format!("{staged} IS NOT NULL")));
            conversion
        }
        (Raw::Json { .. }, ColumnType::Json(shape)) => to_json(sql, staged, *shape),
        (Raw::Native(ColumnType::Binary { .. }), _) if !matches!(to, ColumnType::Binary { .. }) => {
            let nothing = format!("CAST(NULL AS {})", sql.type_name(to));
            Conversion::proved(nothing, Proof::misfit_if(format!("{staged} IS NOT NULL")))
        }
        _ => match sql.dialect() {
            Dialect::Snowflake => snowflake::convert(cast, derivation),
            Dialect::DuckDb => duckdb::convert(cast, derivation),
        },
    }
}

/// Whether the engine's cast could fail or round, though the type has room for every digit of `from`.
fn needs_proof(cast: &Cast, from: &ColumnType) -> bool {
    match cast.to {
        ColumnType::Timestamp { precision: Some(7..), .. } => !cast.sql.abilities().has_far_nanoseconds,
        // A decimal is divided on its way, which may miss the nearest value.
        ColumnType::Float { .. } => from.digits().is_some_and(|(digits, scale)| {
            scale > 0 || !cast.may_round || (!cast.is_declared && u32::from(digits) > DOUBLE_DIGITS)
        }),
        _ => false,
    }
}

/// Text that is JSON is parsed, and any other text becomes a JSON string.
fn text_as_json(sql: &dyn Sql, text: &str, trimmed: &str) -> String {
    // Snowflake's parser would also accept 007 and undefined.
    let looks_like_json = any(&[
        format!("LEFT({trimmed}, 1) IN ('{{', '[', '\"')"),
        sql.matches(trimmed, "true|false|null|-?(0|[1-9][0-9]{0,29})([.][0-9]{1,8})?"),
    ]);
    coalesce(&[case(None, &[(looks_like_json, sql.try_parse_json(trimmed))], None), sql.to_json(text)])
}

fn to_json(sql: &dyn Sql, json: &str, shape: Shape) -> Conversion {
    let value = sql.json_value(json, shape);
    if shape == Shape::Any {
        return Conversion::exact(value);
    }
    let is_other = format!("({} IS NOT NULL AND NOT {})", sql.json_value(json, Shape::Any), sql.json_is(json, shape));
    Conversion::proved(value, Proof::misfit_if(is_other))
}
