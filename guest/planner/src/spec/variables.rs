//! Puts the request's variables into its own SQL, only ever as the text of a quoted literal.

use std::collections::BTreeMap;

use snowplan_model::placeholder::{Stretch, stretches};
use snowplan_model::protocol::Refusal;
use snowplan_model::request::Request;

use crate::sql::Sql;

pub(crate) fn bind(request: &mut Request, sql: &dyn Sql) -> Result<(), Refusal> {
    let values = &request.variables;
    if values.is_empty() {
        return Ok(());
    }
    for (name, column) in &mut request.columns {
        if let Some(text) = &mut column.expression {
            *text = bound(text, values, sql).map_err(|refusal| refusal.at(&["columns", name, "expression"]))?;
        }
    }
    for (at, check) in request.checks.iter_mut().enumerate() {
        for (key, text) in [("condition", &mut check.condition), ("aggregate", &mut check.aggregate)] {
            if let Some(text) = text {
                *text = bound(text, values, sql).map_err(|own| own.at(&["checks", &at.to_string(), key]))?;
            }
        }
    }
    Ok(())
}

/// What the SQL so far has left open.
#[derive(Clone, Copy)]
enum Opened {
    Nothing,
    Literal,
    Escape,
    QuotedName,
    LineComment,
    Dollar,
    /// Something that engines end in different ways, so that nothing after it is certain.
    Unknown,
}

impl Opened {
    fn after(self, previous: char, c: char, has_escapes: bool) -> Self {
        let follows_letter = previous.is_alphabetic() || previous == '_';
        match (self, c) {
            (Self::Nothing, '\'') if follows_letter || previous == '&' => Self::Unknown,
            (Self::Nothing, '\'') | (Self::Escape, _) => Self::Literal,
            (Self::Nothing, '"') => Self::QuotedName,
            (Self::Nothing, '-') if previous == '-' => Self::LineComment,
            (Self::Nothing, '*' | '/') if previous == '/' => Self::Unknown,
            (Self::Nothing, '$') if !follows_letter => Self::Dollar,
            (Self::Literal, '\\') if has_escapes => Self::Escape,
            (Self::Literal, '\'') | (Self::QuotedName, '"') | (Self::LineComment, '\n') => Self::Nothing,
            (Self::Dollar, '0'..='9') => Self::Nothing,
            (Self::Dollar, _) | (Self::LineComment, '\r') => Self::Unknown,
            (unchanged, _) => unchanged,
        }
    }
}

fn bound(text: &str, values: &BTreeMap<String, String>, sql: &dyn Sql) -> Result<String, Refusal> {
    let (mut result, mut opened) = (String::new(), Opened::Nothing);
    let mut parts = stretches(text).into_iter().peekable();
    while let Some(stretch) = parts.next() {
        let own = match stretch {
            Stretch::Own(own) => own,
            Stretch::Unclosed => "${",
            Stretch::Variable(name) => {
                let value = values.get(name).ok_or_else(|| {
                    Refusal::request(format!("the variable {name} has no value"), "give it one under [variables]")
                })?;
                if let Opened::Nothing = opened {
                    refuse_rounding(name, value, if let Some(Stretch::Own(next)) = parts.peek() { next } else { "" })?;
                }
                put(name, &sql.literal(value), opened, &mut result)?;
                continue;
            }
        };
        for c in own.chars() {
            let previous = result.chars().next_back().unwrap_or(' ');
            opened = opened.after(previous, c, sql.abilities().has_backslash_escapes);
            result.push(c);
        }
    }
    Ok(result)
}

/// An engine gives a quoted literal the type of what it stands beside, so `1.5` would be 2 beside an integer.
fn refuse_rounding(name: &str, value: &str, next: &str) -> Result<(), Refusal> {
    let next = next.trim_start();
    let is_cast =
        next.starts_with("::") || next.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("as"));
    if is_cast || !value.trim().parse::<f64>().is_ok_and(|number| number.is_finite() && number.fract() != 0.0) {
        return Ok(());
    }
    Err(Refusal::request(
        format!("${{{name}}} is a fraction, which the engine would round to the type of what stands beside it"),
        format!("write CAST(${{{name}}} AS DECIMAL(38,9)); or, if it is text, '${{{name}}}'"),
    ))
}

fn put(name: &str, literal: &str, opened: Opened, result: &mut String) -> Result<(), Refusal> {
    match (opened, literal.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''))) {
        (Opened::Nothing, _) => {
            // A letter before the quote could make it another kind of literal.
            if result.ends_with(|c| !matches!(c, ' ' | '(')) {
                result.push(' ');
            }
            result.push_str(literal);
        }
        (Opened::Literal, Some(content)) => result.push_str(content),
        (Opened::LineComment, _) => result.push_str(name),
        _ => {
            return Err(Refusal::request(
                format!("${{{name}}} stands where its value could be taken for SQL"),
                "write it by itself or inside '…', and before any /*, //, $$ or E'…'; a variable cannot be a name",
            ));
        }
    }
    Ok(())
}
