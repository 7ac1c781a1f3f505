//! Turns the text of a request into its types.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use snowplan_model::request::{Request, Row, Written};
use snowplan_model::suggest::nearest;
use toml::de::{DeArray, DeTable, DeValue};

use super::nesting::{self, MAX_DEPTH};
use super::spans::{is_json, position};
use crate::error::Error;

/// The text as it is parsed, and as places in it are counted.
pub(super) fn normalised(text: &str, name: &str) -> Result<String, Error> {
    // Neither language has any other use for a carriage return by itself.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if let Some(offset) = nesting::too_deep(&text) {
        let message = format!("the request is nested more than {MAX_DEPTH} levels deep");
        let advice = "close the brackets; put rows that are this deep in a file, and name it in source.path";
        return Err(Error::bad_request(message, advice).at_place(name, position(&text, offset)));
    }
    Ok(text)
}

/// A request with no defaults and no variables.
pub(super) fn plain(text: Arc<str>, name: &str) -> Result<Request, Error> {
    let mut request = from_either(&text).map_err(|fault| fault.reworded().at_place(name, fault.position))?;
    request.written = Written { name: name.into(), text, ..Written::default() };
    Ok(request)
}

/// The request as it was read, before a flag or a caller changed anything. None if it was built in code.
pub(crate) fn as_written(request: &Request) -> Option<Request> {
    let Written { text, resolved, .. } = &request.written;
    let mut written = from_either(resolved.as_ref().unwrap_or(text)).ok()?;
    written.variables = request.variables.clone();
    Some(written)
}

pub(super) struct ParseFault {
    message: String,
    pub(super) position: (usize, usize),
}

impl ParseFault {
    pub(super) fn reworded(&self) -> Error {
        let (message, advice) = reword(&self.message);
        Error::bad_request(message, advice)
    }
}

fn from_either(text: &str) -> Result<Request, ParseFault> {
    if is_json(text) { from_json(text) } else { from_toml(text) }
}

/// Inline rows are read a second time, as text, because both parsers turn a long number into the nearest double.
pub(super) fn from_json(text: &str) -> Result<Request, ParseFault> {
    #[derive(Deserialize)]
    struct Raw<'a> {
        #[serde(borrow)]
        source: RawSource<'a>,
    }
    #[derive(Deserialize)]
    struct RawSource<'a> {
        #[serde(borrow)]
        rows: Vec<&'a RawValue>,
    }
    let parse = || {
        let mut request: Request = serde_json::from_str(text)?;
        if let Some(rows) = &mut request.source.rows {
            let raw: Raw = serde_json::from_str(text)?;
            *rows = raw.source.rows.iter().map(|row| Row::from_json(row.get())).collect::<Result<_, _>>()?;
        }
        Ok(request)
    };
    parse().map_err(|error: serde_json::Error| {
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).into();
        ParseFault { message, position: (error.line(), error.column().max(1)) }
    })
}

fn from_toml(text: &str) -> Result<Request, ParseFault> {
    let at = |message: String, offset: usize| ParseFault { message, position: position(text, offset) };
    let fault = |error: toml::de::Error| at(error.message().into(), error.span().map_or(0, |span| span.start));
    let mut table = DeTable::parse(text).map_err(fault)?;
    let mut rows = None;
    if let Some(DeValue::Table(source)) = table.get_mut().get_mut("source").map(|source| source.get_mut())
        && let Some(DeValue::Array(items)) = source.get_mut("rows").map(|rows| rows.get_mut())
    {
        let row = |item: &toml::Spanned<DeValue>| {
            Row::from_json(&as_json(item.get_ref())).map_err(|error| at(error.to_string(), item.span().start))
        };
        rows = Some(std::mem::replace(items, DeArray::new()).iter().map(row).collect::<Result<_, _>>()?);
    }
    table.get_mut().iter_mut().for_each(|(_, value)| quote_dates(value.get_mut()));
    let mut request = Request::deserialize(toml::de::Deserializer::from(table)).map_err(fault)?;
    request.source.rows = rows;
    Ok(request)
}

/// A date means the same with or without its quotes.
fn quote_dates(value: &mut DeValue) {
    match value {
        DeValue::Datetime(moment) => *value = DeValue::String(moment.to_string().into()),
        DeValue::Array(items) => items.iter_mut().for_each(|item| quote_dates(item.get_mut())),
        DeValue::Table(entries) => entries.iter_mut().for_each(|(_, entry)| quote_dates(entry.get_mut())),
        DeValue::String(_) | DeValue::Boolean(_) | DeValue::Integer(_) | DeValue::Float(_) => {}
    }
}

pub(super) fn as_json(value: &DeValue) -> String {
    let string = |text: &str| serde_json::Value::from(text).to_string();
    match value {
        DeValue::String(text) => string(text),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(moment) => string(&moment.to_string()),
        DeValue::Integer(integer) => i128::from_str_radix(integer.as_str(), integer.radix())
            .map_or_else(|_| string(&integer.to_string()), |integer| integer.to_string()),
        DeValue::Float(float) if float.as_str().ends_with(|c: char| c.is_ascii_digit()) => {
            float.as_str().trim_start_matches('+').into()
        }
        DeValue::Float(not_finite) => string(not_finite.as_str()),
        DeValue::Array(items) => {
            format!("[{}]", items.iter().map(|item| as_json(item.get_ref())).collect::<Vec<_>>().join(","))
        }
        DeValue::Table(entries) => {
            let entries =
                entries.iter().map(|(key, value)| format!("{}:{}", string(key.get_ref()), as_json(value.get_ref())));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
        }
    }
}

/// Puts serde's messages, which quote names in backticks, in a request's terms, and suggests the nearest name.
fn reword(message: &str) -> (String, String) {
    let mut names = message.split('`').skip(1).step_by(2);
    let name = names.next().unwrap_or_default();
    let known: Vec<&str> = names.filter(|name| !["$schema", "path_parts"].contains(name)).collect();
    let suggestion = match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("use one of {}", known.join(", ")),
    };
    if message.starts_with("unknown field") {
        (format!("unknown key {name}"), suggestion)
    } else if message.starts_with("unknown variant") {
        (format!("unknown value {name:?}"), suggestion)
    } else if message.starts_with("missing field") {
        (format!("the key {name} is missing"), "a request needs at least a table and a [source] with a path".into())
    } else {
        let message = message.trim().replace("a sequence", "a list such as [\"id\"]");
        (message, "correct the request there; docs/reference/keys.md describes every key".into())
    }
}

#[cfg(test)]
mod tests {
    use crate::request::parse;

    fn rows(text: &str) -> Vec<String> {
        parse(text).unwrap().source.rows.unwrap().iter().map(|row| row.as_json().to_owned()).collect()
    }

    #[test]
    fn inline_numbers_keep_every_digit() {
        let toml =
            "table = 't'\nsource.rows = [{ a = 0.123456789012345678901, b = 123456789012345678901, c = 2024-01-02 }]";
        assert_eq!(rows(toml), [r#"{"a":0.123456789012345678901,"b":123456789012345678901,"c":"2024-01-02"}"#]);
        let json = r#"{"table": "t", "source": {"rows": [{"a": 0.123456789012345678901}]}}"#;
        assert_eq!(rows(json), [r#"{"a": 0.123456789012345678901}"#]);
    }

    #[test]
    fn an_unknown_key_is_placed_and_the_nearest_suggested() {
        for (text, place) in [
            ("table = 't'\n  primary_key = ['id']\n[source]\npath = 'a'", "request:2:3"),
            ("{\"table\": \"t\",\n\"primary_key\": []}", "request:2:13"),
        ] {
            let error = parse(text).unwrap_err();
            let expected = format!("{place}: unknown key primary_key\n  help: did you mean primary_keys?");
            assert_eq!(error.to_string(), expected);
        }
    }
}
