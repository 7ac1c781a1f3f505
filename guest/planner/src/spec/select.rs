//! A column's `select`: a path into the record, parsed so that it means the same on both engines.

pub(crate) use snowplan_model::protocol::text::Segment;

use crate::sql::names::{quote, take_quoted};
use crate::sql::types::ColumnType;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Select {
    /// The CSV field, from 1. Other formats have the whole record in field 1.
    pub(crate) field: usize,
    pub(crate) path: Vec<Segment>,
    pub(crate) cast: Option<ColumnType>,
    pub(crate) written: String,
    /// Tried in turn where this path gives NULL. They have none of their own.
    pub(crate) fallbacks: Vec<Select>,
    pub(crate) formula: Option<Formula>,
    /// `source.changes` made it, so it is no slip if no record has the path.
    pub(crate) is_implied: bool,
}

/// Makes a value of parts of a change event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Formula {
    /// 0 for the op of a snapshot's row, and otherwise 1.
    IsStreamed,
    /// What follows the last point of a file's name.
    Extension,
    /// The LSN, or if that is higher the last commit in this `sequence`. A transaction may write before a snapshot is
    /// taken, and commit after it.
    NotBeforeLastCommit {
        sequence: Box<Select>,
        /// One that follows no known commit starts with [`UNPLACED`], since its place is still to be found.
        marks_first: bool,
    },
    /// The op of a flattened event, or else what this flag of a delete implies.
    OrDeleted(Box<Select>),
    /// A decimal with the scale that its event's schema gives the field of this name, in one of these entries.
    WithScale(String, Vec<Select>),
}

/// A whole number with this in front is still read as that number.
pub(crate) const UNPLACED: char = '+';
const MAX_SEGMENTS: usize = 64;

impl Select {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let rest = text.trim().strip_prefix('$').ok_or("it does not start with a field such as $1")?;
        let (digits, mut rest) = split_while(rest, |c| c.is_ascii_digit());
        let field = digits.parse().ok().filter(|field| *field > 0).ok_or("fields are numbered from $1")?;
        let mut path = Vec::new();
        while !rest.is_empty() {
            if let Some(name) = rest.trim_start().strip_prefix("::") {
                let cast = ColumnType::parse(name).ok_or_else(|| format!("{:?} is not a type", name.trim()))?;
                return Ok(Self { field, cast: Some(cast), written: text.into(), ..Self::of_path(path) });
            }
            let (segment, tail) = take_segment(rest).ok_or_else(|| format!("{rest:?} is not part of a path"))?;
            if path.len() == MAX_SEGMENTS {
                return Err(format!("it goes more than {MAX_SEGMENTS} levels deep"));
            }
            path.push(segment);
            rest = tail;
        }
        Ok(Self { field, written: text.into(), ..Self::of_path(path) })
    }

    pub(crate) fn of_path(path: Vec<Segment>) -> Self {
        let written = spelled(&path);
        Self { field: 1, path, cast: None, written, fallbacks: Vec::new(), formula: None, is_implied: false }
    }

    pub(crate) fn through(self, formula: Formula) -> Self {
        Self { formula: Some(formula), ..self }
    }

    /// The first of several paths that is not NULL. A cast on any of them is the column's.
    pub(crate) fn first_of(first: &str, fallbacks: &[String]) -> Result<Self, String> {
        let mut select = Self::parse(first)?;
        for text in fallbacks {
            let next = Self::parse(text)?;
            if next.path.is_empty() != select.path.is_empty() {
                return Err("its list mixes whole fields with paths into them".into());
            }
            if select.cast.is_some() && next.cast.is_some() && select.cast != next.cast {
                return Err("its list casts to several types".into());
            }
            select.cast = select.cast.or(next.cast.clone());
            select.written = format!("{}, else {text}", select.written);
            select.fallbacks.push(next);
        }
        Ok(select)
    }

    /// This path, then its fallbacks.
    pub(crate) fn alternatives(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.fallbacks)
    }
}

/// A path into a record, as a request would write it.
pub(crate) fn spelled(path: &[Segment]) -> String {
    let mut text = "$1".to_owned();
    for segment in path {
        text.push_str(&match segment {
            Segment::Key(key) if !key.is_empty() && key.chars().all(is_bare) => format!(":{key}"),
            Segment::Key(key) => format!(":{}", quote(key)),
            Segment::Index(index) => format!("[{index}]"),
        });
    }
    text
}

fn is_bare(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn take_segment(text: &str) -> Option<(Segment, &str)> {
    if let Some(rest) = text.strip_prefix([':', '.']) {
        if let Some((key, tail)) = take_quoted(rest, '"') {
            return Some((Segment::Key(key), tail));
        }
        let (key, tail) = split_while(rest, is_bare);
        return (!key.is_empty()).then(|| (Segment::Key(key.into()), tail));
    }
    let rest = text.strip_prefix('[')?;
    let (segment, tail) = match take_quoted(rest, '\'').or_else(|| take_quoted(rest, '"')) {
        Some((key, tail)) => (Segment::Key(key), tail),
        None => {
            let (digits, tail) = split_while(rest, |c| c.is_ascii_digit());
            (Segment::Index(digits.parse().ok()?), tail)
        }
    };
    Some((segment, tail.strip_prefix(']')?))
}

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_spelling_of_a_step_is_read() {
        let select = Select::parse(r#"$1:a."b c"[2]['it''s'].d :: number(5,2)"#).unwrap();
        let key = |name: &str| Segment::Key(name.into());
        assert_eq!(select.path, [key("a"), key("b c"), Segment::Index(2), key("it's"), key("d")]);
        assert_eq!(select.cast, Some(ColumnType::Number { precision: 5, scale: 2 }));
    }

    #[test]
    fn sql_is_not_a_path() {
        for text in ["a", "$0", "$1:", "$1:a; DROP TABLE t", "$1:a::text || 'x'", "$1[", "upper($1)"] {
            assert!(Select::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn any_key_can_be_named(key in "\\PC{0,8}", rest in r#"([:.\[\]"'é1 ]|::int){0,6}"#) {
            let text = format!("$1:{}", crate::sql::names::quote(&key));
            prop_assert_eq!(Select::parse(&text).unwrap().path, [Segment::Key(key)]);
            prop_assert!(Select::parse(&(text + &rest)).ok().is_none_or(|select| select.field == 1));
        }
    }
}
