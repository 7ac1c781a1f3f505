//! File format options, under Snowflake's names on both engines.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Format, FormatOption};
use snowplan_model::suggest::nearest;

use crate::sql::date_format::DateFormat;

/// As `ENCODING` names it.
pub(crate) const UTF8: &str = "UTF8";

#[derive(Clone, Copy, PartialEq)]
enum OptionKind {
    Flag,
    Number,
    /// Quoted, except for `NONE`.
    Text,
    Keyword,
    List,
}

const CSV: &[Format] = &[Format::Csv];
const JSON: &[Format] = &[Format::Json];
const PARQUET: &[Format] = &[Format::Parquet];
const TEXTUAL: &[Format] = &[Format::Csv, Format::Json];

const KNOWN: &[(&str, OptionKind, &[Format])] = &[
    ("ALLOW_DUPLICATE", OptionKind::Flag, JSON),
    ("BINARY_AS_TEXT", OptionKind::Flag, PARQUET),
    ("COMPRESSION", OptionKind::Keyword, &[Format::Csv, Format::Json, Format::Parquet, Format::Avro]),
    ("DATE_FORMAT", OptionKind::Text, TEXTUAL),
    ("EMPTY_FIELD_AS_NULL", OptionKind::Flag, CSV),
    ("ENABLE_OCTAL", OptionKind::Flag, JSON),
    ("ENCODING", OptionKind::Text, CSV),
    ("ERROR_ON_COLUMN_COUNT_MISMATCH", OptionKind::Flag, CSV),
    ("ESCAPE", OptionKind::Text, CSV),
    ("ESCAPE_UNENCLOSED_FIELD", OptionKind::Text, CSV),
    ("FIELD_DELIMITER", OptionKind::Text, CSV),
    ("FIELD_OPTIONALLY_ENCLOSED_BY", OptionKind::Text, CSV),
    ("IGNORE_UTF8_ERRORS", OptionKind::Flag, JSON),
    ("MULTI_LINE", OptionKind::Flag, TEXTUAL),
    ("NULL_IF", OptionKind::List, Format::ALL),
    ("PARSE_HEADER", OptionKind::Flag, CSV),
    ("RECORD_DELIMITER", OptionKind::Text, CSV),
    ("REPLACE_INVALID_CHARACTERS", OptionKind::Flag, Format::ALL),
    ("SKIP_BLANK_LINES", OptionKind::Flag, CSV),
    ("SKIP_BYTE_ORDER_MARK", OptionKind::Flag, TEXTUAL),
    ("SKIP_HEADER", OptionKind::Number, CSV),
    ("STRIP_NULL_VALUES", OptionKind::Flag, JSON),
    ("STRIP_OUTER_ARRAY", OptionKind::Flag, JSON),
    ("TIMESTAMP_FORMAT", OptionKind::Text, TEXTUAL),
    ("TRIM_SPACE", OptionKind::Flag, Format::ALL),
    ("USE_LOGICAL_TYPE", OptionKind::Flag, PARQUET),
    ("USE_VECTORIZED_SCANNER", OptionKind::Flag, PARQUET),
];

/// Option names are checked against a list whenever they are written, so none reaches SQL unless it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Options(BTreeMap<String, FormatOption>);

impl Options {
    /// Reads an inline file format, and its `type` if it has one.
    pub(crate) fn from_inline(inline: &BTreeMap<String, FormatOption>) -> Result<(Option<Format>, Self), Refusal> {
        let (mut format, mut options) = (None, Self::default());
        for (key, value) in inline {
            let name = key.to_uppercase();
            let kind = kind_of(&name);
            match (kind, value) {
                (None, FormatOption::Text(text)) if name == "TYPE" => {
                    format = Some(parse_format(text).map_err(|refusal| refusal.at(&[key]))?)
                }
                (Some(OptionKind::Flag), FormatOption::Flag(_))
                | (Some(OptionKind::Number), FormatOption::Number(_))
                | (Some(OptionKind::Text), FormatOption::Text(_))
                | (Some(OptionKind::List), FormatOption::List(_)) => options.set(&name, value.clone()),
                (Some(OptionKind::Keyword), FormatOption::Text(word)) if is_keyword(word) => {
                    options.set(&name, value.clone())
                }
                (Some(kind), _) => {
                    let wanted = match kind {
                        OptionKind::Flag => "true or false",
                        OptionKind::Number => "a number",
                        OptionKind::Text => "text",
                        OptionKind::Keyword => "one word",
                        OptionKind::List => "a list of texts",
                    };
                    return Err(Refusal::request(
                        format!("file_format.{key} has the wrong kind of value"),
                        format!("give it {wanted}"),
                    )
                    .at(&[key]));
                }
                (None, _) => {
                    let advice = match nearest(key, KNOWN.iter().map(|known| known.0).chain(["TYPE"])) {
                        Some(known) => format!("did you mean {}?", known.to_lowercase()),
                        None => "docs/reference/files.md lists the options".into(),
                    };
                    return Err(Refusal::request(format!("file_format has no option {key}"), advice).at(&[key]));
                }
            }
        }
        options.date_formats().map_err(|cause| Refusal::request(cause, "use source.date_format"))?;
        Ok((format, options))
    }

    /// Takes one property as `DESC FILE FORMAT` prints it. Properties that only affect unloading are unknown here.
    pub(crate) fn set_described(&mut self, name: &str, printed: &str) {
        let value = match kind_of(name) {
            Some(OptionKind::Flag) => FormatOption::Flag(printed.eq_ignore_ascii_case("true")),
            Some(OptionKind::Number) => FormatOption::Number(printed.parse().unwrap_or(0)),
            Some(OptionKind::Text | OptionKind::Keyword) => FormatOption::Text(unescape(printed)),
            Some(OptionKind::List) => {
                let items = printed.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(printed);
                FormatOption::List(items.split(", ").filter(|_| !items.is_empty()).map(unescape).collect())
            }
            None => return,
        };
        self.set(name, value);
    }

    pub(crate) fn set(&mut self, name: &str, value: FormatOption) {
        self.0.insert(name.into(), value);
    }

    pub(crate) fn set_text(&mut self, name: &str, text: impl Into<String>) {
        self.set(name, FormatOption::Text(text.into()));
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// These options, with `overrides` taking precedence.
    pub(crate) fn with(mut self, overrides: &Self) -> Self {
        self.0.extend(overrides.0.clone());
        self
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        if let Some(FormatOption::Text(text)) = self.0.get(name) { Some(text) } else { None }
    }

    /// A quote or escape character. None if the option is unset, or is `NONE`.
    pub(crate) fn character(&self, name: &str) -> Option<char> {
        let text = self.text(name)?;
        if text.eq_ignore_ascii_case("none") { None } else { text.chars().next() }
    }

    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        if let Some(FormatOption::Flag(flag)) = self.0.get(name) { Some(*flag) } else { None }
    }

    pub(crate) fn number(&self, name: &str) -> Option<u32> {
        if let Some(FormatOption::Number(number)) = self.0.get(name) { Some(*number) } else { None }
    }

    pub(crate) fn list(&self, name: &str) -> &[String] {
        if let Some(FormatOption::List(items)) = self.0.get(name) { items } else { &[] }
    }

    pub(crate) fn date_formats(&self) -> Result<Vec<DateFormat>, String> {
        ["TIMESTAMP_FORMAT", "DATE_FORMAT"]
            .into_iter()
            .filter_map(|name| Some((name, self.text(name).filter(|text| !text.eq_ignore_ascii_case("auto"))?)))
            .map(|(name, text)| {
                DateFormat::from_model(text).map_err(|cause| format!("{name} = {text:?} is not supported: {cause}"))
            })
            .collect()
    }

    /// `TYPE = …` and the options that apply to that type, as Snowflake takes them.
    pub(crate) fn clauses(&self, format: Format, literal: impl Fn(&str) -> String) -> Vec<String> {
        let clause = |&(name, kind, formats): &(&str, OptionKind, &[Format])| {
            let value = match self.0.get(name).filter(|_| formats.contains(&format))? {
                FormatOption::Flag(flag) => flag.to_string().to_uppercase(),
                FormatOption::Number(number) => number.to_string(),
                FormatOption::Text(word) if word.eq_ignore_ascii_case("none") => "NONE".into(),
                FormatOption::Text(word) if kind == OptionKind::Keyword && is_keyword(word) => word.to_uppercase(),
                FormatOption::Text(text) => literal(text),
                FormatOption::List(items) => {
                    format!("({})", items.iter().map(|item| literal(item)).collect::<Vec<_>>().join(", "))
                }
            };
            Some(format!("{name} = {value}"))
        };
        [format!("TYPE = {}", format.to_string().to_uppercase())]
            .into_iter()
            .chain(KNOWN.iter().filter_map(clause))
            .collect()
    }
}

pub(crate) fn parse_format(text: &str) -> Result<Format, Refusal> {
    let advice = "use csv, json, parquet, avro or orc";
    Format::from_name(&text.to_lowercase())
        .ok_or_else(|| Refusal::request(format!("files of type {text} cannot be loaded"), advice))
}

fn kind_of(name: &str) -> Option<OptionKind> {
    KNOWN.iter().find(|known| known.0 == name).map(|known| known.1)
}

fn is_keyword(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn unescape(printed: &str) -> String {
    let mut text = String::new();
    let mut chars = printed.chars();
    while let Some(c) = chars.next() {
        text.push(match c {
            '\\' => match chars.next() {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('u') => coded(&mut chars, 4).unwrap_or('u'),
                Some('x') => coded(&mut chars, 2).unwrap_or('x'),
                other => other.unwrap_or('\\'),
            },
            _ => c,
        });
    }
    text
}

/// Takes a character written as `digits` hexadecimal digits, if that is what comes next.
fn coded(chars: &mut std::str::Chars, digits: usize) -> Option<char> {
    let (code, rest) = chars.as_str().split_at_checked(digits)?;
    let character = char::from_u32(u32::from_str_radix(code, 16).ok()?)?;
    *chars = rest.chars();
    Some(character)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn described_characters_are_decoded() {
        assert_eq!(unescape(r#"\u0001\x1f\t\\N\"\xz"#), "\u{1}\u{1f}\t\\N\"xz");
    }

    proptest! {
        #[test]
        fn a_described_option_reaches_sql_only_as_a_word_or_a_literal(
            at in 0..KNOWN.len(),
            printed in r"([\\ux0f\[\]'é;]|, ){0,10}",
        ) {
            let mut options = Options::default();
            options.set_described(KNOWN[at].0, &printed);
            for clause in options.clauses(KNOWN[at].2[0], |_| "L".into()) {
                prop_assert!(clause.chars().all(|c| c.is_ascii_alphanumeric() || "_ =(),".contains(c)), "{clause}");
            }
        }
    }
}
