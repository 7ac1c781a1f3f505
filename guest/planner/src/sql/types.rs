//! Column types, as far as they decide which values fit.

use std::fmt;

pub(crate) const MAX_DIGITS: u8 = 38;
/// A double keeps this many.
pub(crate) const DOUBLE_DIGITS: u32 = 15;
/// No double is printed with more.
pub(crate) const PRINTED_DIGITS: u32 = 17;
/// The lengths of a plain Snowflake VARCHAR, in older accounts and in newer ones.
const PLAIN_TEXT_LENGTHS: [u32; 2] = [16_777_216, 134_217_728];
const PLAIN_BINARY_LENGTHS: [u32; 2] = [8_388_608, 67_108_864];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ColumnType {
    Boolean,
    /// A machine integer. Snowflake has none, and stores it as `NUMBER(38,0)`.
    Integer {
        bits: u8,
        signed: bool,
    },
    Number {
        precision: u8,
        scale: u8,
    },
    Float {
        single: bool,
    },
    Text {
        length: Option<u32>,
    },
    Binary {
        length: Option<u32>,
    },
    Date,
    /// No precision means the engine's default.
    Time {
        precision: Option<u8>,
    },
    Timestamp {
        zone: Zone,
        precision: Option<u8>,
    },
    Json(Shape),
    /// A type of an existing column that only its engine understands, as its catalog spells it.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zone {
    /// A wall-clock time, read as UTC.
    None,
    /// An instant.
    Local,
    /// An instant with its offset.
    Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Any,
    Object,
    Array,
}

impl ColumnType {
    pub(crate) const TEXT: Self = Self::Text { length: None };
    pub(crate) const BIGINT: Self = Self::Integer { bits: 64, signed: true };
    pub(crate) const DOUBLE: Self = Self::Float { single: false };
    pub(crate) const INSTANT: Self = Self::Timestamp { zone: Zone::Local, precision: None };

    /// Reads one of Snowflake's type names.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (name, arguments) = split_arguments(text)?;
        let timestamp = |zone, precision| Some(Self::Timestamp { zone, precision });
        let fraction = match arguments[..] {
            [] => Some(None),
            [digits @ 0..=9] => Some(u8::try_from(digits).ok()),
            _ => None,
        };
        match (name.as_str(), &arguments[..]) {
            ("BOOLEAN" | "BOOL", []) => Some(Self::Boolean),
            ("INT" | "INTEGER" | "BIGINT" | "SMALLINT" | "TINYINT" | "BYTEINT", []) => Some(Self::BIGINT),
            ("NUMBER" | "DECIMAL" | "DEC" | "NUMERIC", _) => Self::number(&arguments),
            ("FLOAT" | "FLOAT4" | "FLOAT8" | "DOUBLE" | "DOUBLE PRECISION" | "REAL", []) => Some(Self::DOUBLE),
            ("CHAR" | "CHARACTER" | "NCHAR", []) => Some(Self::Text { length: Some(1) }),
            (
                "VARCHAR" | "STRING" | "TEXT" | "NVARCHAR" | "NVARCHAR2" | "VARCHAR2" | "CHAR VARYING"
                | "NCHAR VARYING" | "CHAR" | "CHARACTER" | "NCHAR",
                [] | [1..=134_217_728],
            ) => Some(Self::Text { length: arguments.first().copied().filter(|n| !PLAIN_TEXT_LENGTHS.contains(n)) }),
            ("BINARY" | "VARBINARY", [] | [1..=67_108_864]) => {
                Some(Self::Binary { length: arguments.first().copied().filter(|n| !PLAIN_BINARY_LENGTHS.contains(n)) })
            }
            ("DATE", []) => Some(Self::Date),
            ("TIME", _) => Some(Self::Time { precision: fraction? }),
            ("TIMESTAMP" | "DATETIME" | "TIMESTAMP_NTZ" | "TIMESTAMPNTZ" | "TIMESTAMP WITHOUT TIME ZONE", _) => {
                timestamp(Zone::None, fraction?)
            }
            ("TIMESTAMP_LTZ" | "TIMESTAMPLTZ" | "TIMESTAMP WITH LOCAL TIME ZONE", _) => {
                timestamp(Zone::Local, fraction?)
            }
            ("TIMESTAMP_TZ" | "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE", _) => timestamp(Zone::Offset, fraction?),
            ("VARIANT", []) => Some(Self::Json(Shape::Any)),
            ("OBJECT", []) => Some(Self::Json(Shape::Object)),
            ("ARRAY", []) => Some(Self::Json(Shape::Array)),
            _ => None,
        }
    }

    fn number(arguments: &[u32]) -> Option<Self> {
        let (precision, scale) = match *arguments {
            [] => (MAX_DIGITS, 0),
            [precision] => (u8::try_from(precision).ok()?, 0),
            [precision, scale] => (u8::try_from(precision).ok()?, u8::try_from(scale).ok()?),
            _ => return None,
        };
        ((1..=MAX_DIGITS).contains(&precision) && scale <= precision).then_some(Self::Number { precision, scale })
    }

    /// For an exact number: the most digits that a value can have before the point, and after it.
    pub(crate) fn digits(&self) -> Option<(u8, u8)> {
        match *self {
            Self::Integer { bits: 8, .. } => Some((3, 0)),
            Self::Integer { bits: 16, .. } => Some((5, 0)),
            Self::Integer { bits: 32, .. } => Some((10, 0)),
            Self::Integer { bits: 64, signed } => Some((if signed { 19 } else { 20 }, 0)),
            Self::Integer { .. } => Some((39, 0)),
            Self::Number { precision, scale } => Some((precision - scale, scale)),
            _ => None,
        }
    }

    /// Whether a plain cast to `target` never rounds, though it may fail for a value that is out of range.
    pub(crate) fn never_rounds_in(&self, target: &Self) -> bool {
        match (self, target) {
            (Self::Date, Self::Timestamp { .. }) => true,
            (Self::Timestamp { precision, .. }, Self::Timestamp { precision: finest, .. }) => precision <= finest,
            _ => {
                self.always_fits(target) || self.digits().zip(target.digits()).is_some_and(|(from, to)| from.1 <= to.1)
            }
        }
    }

    /// Whether a plain cast to `target` keeps every value of this type.
    pub(crate) fn always_fits(&self, target: &Self) -> bool {
        let within = |from: &Option<u32>, to: &Option<u32>| to.is_none_or(|to| from.is_some_and(|from| from <= to));
        match (self, target) {
            _ if self == target => true,
            (Self::Integer { bits, signed }, Self::Integer { bits: to_bits, signed: to_signed }) => {
                bits < to_bits && (*to_signed || !signed)
            }
            (Self::Integer { .. } | Self::Number { .. }, Self::Number { .. }) => {
                self.digits().zip(target.digits()).is_some_and(|(from, to)| from.0 <= to.0 && from.1 <= to.1)
            }
            // A floating-point column takes the nearest value.
            (Self::Integer { .. } | Self::Number { .. } | Self::Float { single: true }, Self::Float { .. }) => true,
            (Self::Text { length }, Self::Text { length: to })
            | (Self::Binary { length }, Self::Binary { length: to }) => within(length, to),
            (Self::Time { precision }, Self::Time { precision: to }) => precision <= to,
            // Snowflake would drop the offset without converting.
            (Self::Timestamp { zone: Zone::Offset, .. }, Self::Timestamp { zone: Zone::None, .. }) => false,
            (Self::Timestamp { precision, .. }, Self::Timestamp { precision: to, .. }) => precision <= to,
            _ => false,
        }
    }

    pub(crate) fn same_family(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) || (self.digits().and(other.digits())).is_some()
    }
}

/// Snowflake's name for the type, which requests and facts use on both engines.
impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sized = |name: &str, size: Option<u32>| match size {
            Some(size) => write!(f, "{name}({size})"),
            None => f.write_str(name),
        };
        match self {
            Self::Boolean => sized("BOOLEAN", None),
            Self::Integer { .. } => sized("NUMBER(38,0)", None),
            Self::Number { precision, scale } => write!(f, "NUMBER({precision},{scale})"),
            Self::Float { .. } => sized("FLOAT", None),
            Self::Text { length } => sized("VARCHAR", *length),
            Self::Binary { length } => sized("BINARY", *length),
            Self::Date => sized("DATE", None),
            Self::Time { precision } => sized("TIME", precision.map(u32::from)),
            Self::Timestamp { zone: Zone::None, precision } => sized("TIMESTAMP_NTZ", precision.map(u32::from)),
            Self::Timestamp { zone: Zone::Local, precision } => sized("TIMESTAMP_LTZ", precision.map(u32::from)),
            Self::Timestamp { zone: Zone::Offset, precision } => sized("TIMESTAMP_TZ", precision.map(u32::from)),
            Self::Json(Shape::Any) => sized("VARIANT", None),
            Self::Json(Shape::Object) => sized("OBJECT", None),
            Self::Json(Shape::Array) => sized("ARRAY", None),
            Self::Other(name) => sized(name, None),
        }
    }
}

fn split_arguments(text: &str) -> Option<(String, Vec<u32>)> {
    let (name, arguments) = match text.trim().split_once('(') {
        Some((name, rest)) => {
            (name, rest.strip_suffix(')')?.split(',').map(|n| n.trim().parse().ok()).collect::<Option<_>>()?)
        }
        None => (text, Vec::new()),
    };
    Some((name.split_whitespace().collect::<Vec<_>>().join(" ").to_uppercase(), arguments))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn synonyms_read_as_one_type() {
        for (text, expected) in [
            ("decimal( 10, 2 )", "NUMBER(10,2)"),
            ("double  precision", "FLOAT"),
            ("char", "VARCHAR(1)"),
            ("VARCHAR(16777216)", "VARCHAR"),
            ("datetime(3)", "TIMESTAMP_NTZ(3)"),
        ] {
            assert_eq!(ColumnType::parse(text).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn impossible_types_are_refused() {
        for text in ["number(39)", "number(2,3)", "varchar(0)", "time(10)", "text); DROP TABLE t", "int(", ""] {
            assert_eq!(ColumnType::parse(text), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn a_type_reads_back_from_its_name(text in "(number|char|time|timestamp_tz|binary|é) ?([(][-0-9, ]{0,10}[)]?)?") {
            if let Some(parsed) = ColumnType::parse(&text) {
                prop_assert!(parsed.digits().is_none_or(|(whole, scale)| whole + scale <= MAX_DIGITS));
                prop_assert_eq!(ColumnType::parse(&parsed.to_string()), Some(parsed));
            }
        }
    }
}
