//! Puts variables into a request's strings, so that a value never means more than its text.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::placeholder::{Stretch, stretches};
use snowplan_model::suggest::nearest;

use crate::error::Error;
use crate::request::sql;
use crate::util::one_line;

/// Far more than any path or name, and a bound on what a string can grow to.
const MAX_VALUE_BYTES: usize = 4096;
const MAX_PLACEHOLDERS: usize = 100;

pub(super) struct Variables {
    pub(super) values: BTreeMap<String, String>,
    /// The names that have been met so far.
    pub(super) used: BTreeSet<String>,
}

/// A string with its values put in: its own text and a value in turn, from own text to own text.
pub(super) type Parts = Vec<String>;

impl Variables {
    /// `key` is the string's path in its request.
    pub(super) fn fill(&mut self, key: &[&str], text: &str) -> Result<Parts, Error> {
        let is_sql = sql::is_at(key);
        let (mut parts, mut own, mut names) = (Vec::new(), String::new(), Vec::new());
        for stretch in stretches(text) {
            match stretch {
                Stretch::Own(text) => own.push_str(text),
                Stretch::Unclosed if is_sql => own.push_str("${"),
                Stretch::Unclosed => {
                    let advice = "write ${name}, with letters, digits and _; for the text itself, write $${name}";
                    return Err(Error::bad_request("a ${ is not followed by a variable's name and }", advice));
                }
                Stretch::Variable(_) if names.len() == MAX_PLACEHOLDERS => {
                    let message = format!("a string has more than {MAX_PLACEHOLDERS} variables");
                    return Err(Error::bad_request(message, "write some of their values out"));
                }
                Stretch::Variable(name) => {
                    parts.extend([std::mem::take(&mut own), self.value(name)?]);
                    names.push(name);
                }
            }
        }
        parts.push(own);
        // Quoting depends on the engine, so the planner does it, from the request's variables.
        if is_sql && !self.values.is_empty() {
            return Ok(vec![text.into()]);
        }
        for (name, at) in names.into_iter().zip((1..).step_by(2)) {
            let (before, after) = (parts[..at].concat(), parts[at + 1..].concat());
            parts[at] = as_data(key, &before, &parts[at], &after).map_err(|(fault, advice)| {
                Error::bad_request(format!("{name} = {:?} {fault} in {}", parts[at], key.join(".")), advice)
            })?;
        }
        Ok(parts)
    }

    fn value(&mut self, name: &str) -> Result<String, Error> {
        let Some(value) = self.values.get(name) else {
            let near = nearest(name, self.values.keys().map(String::as_str));
            let near = near.map_or(String::new(), |near| format!("did you mean {}? Or ", one_line(near)));
            let advice = format!("{near}give it one with --var {name}=VALUE, or a default under [variables]");
            return Err(Error::bad_request(format!("the variable {name} has no value"), advice));
        };
        if value.len() > MAX_VALUE_BYTES || value.contains('\0') {
            let message = format!("the value of {name} holds a NUL character, or more than {MAX_VALUE_BYTES} bytes");
            return Err(Error::bad_request(message, "give it a short text, and keep data in the files"));
        }
        self.used.insert(name.into());
        Ok(value.clone())
    }
}

/// For a file that has no variables, in which one would be loaded as its name. Inline rows are data, and stay text.
pub(super) fn refuse_any(key: &[&str], text: &str) -> Result<(), Error> {
    for stretch in stretches(text).into_iter().filter(|_| !key.starts_with(&["source", "rows"])) {
        if let Stretch::Variable(name) = stretch {
            let advice = format!(
                "give it one with --var {name}=VALUE, or a default under [variables]; for the text itself, add an empty \
                 [variables] and write $${{{name}}}"
            );
            return Err(Error::bad_request(format!("the variable {name} has no value"), advice));
        }
    }
    Ok(())
}

/// The value as it must be spelled between `before` and `after`; else what it would do there, and the remedy.
fn as_data(key: &[&str], before: &str, value: &str, after: &str) -> Result<String, (&'static str, &'static str)> {
    match key {
        ["source", "pattern"] | ["columns", _, "from_path"] => return Ok(regex_lite::escape(value)),
        ["table" | "tag_schema"] if before.matches('"').count() % 2 == 1 => return Ok(value.replace('"', "\"\"")),
        ["table" | "tag_schema"] if value.contains(['.', '"']) && !(before.is_empty() && after.is_empty()) => {
            let advice = "put that part of the name in double quotes, or let the variable be the whole name";
            return Err(("would change the parts of the name", advice));
        }
        ["source", "path" | "stage" | "url"] | ["source", "files", _] => {
            let (start, end) = (before.rsplit('/').next(), after.split('/').next());
            let names = [start.unwrap_or_default(), value, end.unwrap_or_default()].concat();
            let is_inner = !before.is_empty();
            // A shell's unset variable would otherwise load every folder, and not one.
            if names.is_empty() || (is_inner && names.split('/').all(|name| ["", "."].contains(&name))) {
                return Err(("would leave out a folder or a file", "give the variable a name as its value"));
            }
            if is_inner && names.split('/').any(|name| name == "..") {
                return Err(("would lead out of its folder", "let the variable be the start of the path"));
            }
        }
        _ => {}
    }
    Ok(value.into())
}
