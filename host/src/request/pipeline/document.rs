//! Turns a file's text into its requests. Each load is merged with the defaults, given its variables' values, written
//! as JSON and read as any request is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use snowplan_model::placeholder::{Stretch, is_name, stretches};
use snowplan_model::request::{Request, Written};
use snowplan_model::suggest::nearest;

use super::Grouping;
use super::tree::{self, Member, Node, Shape};
use super::variables::{self, Variables};
use crate::error::Error;
use crate::request::{MAX_BYTES, parse, spans};
use crate::util::one_line;

const MAX_LOADS: usize = 1000;
const KEYS: [&str; 4] = ["loads", "defaults", "variables", "together"];

pub(super) struct PipelineText {
    pub(super) requests: Vec<Request>,
    pub(super) grouping: Grouping,
    /// The variables that it declares or uses.
    pub(super) names: BTreeSet<String>,
    /// Those that it uses with their defaults.
    pub(super) defaulted: Vec<String>,
}

impl PipelineText {
    pub(super) fn of_file(text: &str, path: &Path, given: &BTreeMap<String, String>) -> Result<Self, Error> {
        let mut document = Self::parse(text, &path.display().to_string(), given)?;
        for request in &mut document.requests {
            request.folder = path.parent().unwrap_or(path).into();
        }
        Ok(document)
    }

    pub(super) fn parse(text: &str, name: &str, given: &BTreeMap<String, String>) -> Result<Self, Error> {
        let text: Arc<str> = parse::normalised(text, name)?.into();
        let has_variables = !given.is_empty() || text.contains("${");
        if let Some(members) = tree::members(&text, |key| has_variables || KEYS.contains(&key)) {
            return Resolver { name, text, variables: None, room: 2 * MAX_BYTES as usize }.document(members, given);
        }
        let request = parse::plain(text, name)?;
        if !given.is_empty() || !request.variables.is_empty() {
            return Err(Error::bad_request(
                format!("{name} holds text that is not Unicode"),
                "correct its \\u escapes",
            ));
        }
        Ok(Self { requests: vec![request], grouping: Grouping::Lone, names: BTreeSet::new(), defaulted: Vec::new() })
    }
}

struct Resolver<'a> {
    name: &'a str,
    text: Arc<str>,
    /// None if the file declares none, and none is given.
    variables: Option<Variables>,
    /// The bytes that its requests may still take.
    room: usize,
}

/// One request as JSON, on one line.
#[derive(Default)]
struct Resolved {
    json: String,
    /// Offsets in the JSON, ascending, each with the offset in the file of what starts there.
    marks: Vec<(usize, usize)>,
}

impl Resolved {
    fn push(&mut self, at: usize, json: &str) {
        self.marks.push((self.json.len(), at));
        self.json.push_str(json);
    }
}

impl Resolver<'_> {
    fn document(mut self, mut members: Vec<Member>, given: &BTreeMap<String, String>) -> Result<PipelineText, Error> {
        let [loads, defaults, variables, together] = KEYS.map(|key| {
            let at = members.iter().position(|member| member.key == key)?;
            Some(members.remove(at))
        });
        let declared = variables.map(|member| self.declared(member.value)).transpose()?;
        let mut names: BTreeSet<String> = declared.iter().flat_map(|values| values.keys().cloned()).collect();
        if declared.is_some() || !given.is_empty() {
            let values = declared.into_iter().flatten().chain(given.clone()).collect();
            self.variables = Some(Variables { values, used: BTreeSet::new() });
        }
        let (mut requests, grouping) = match (loads, defaults.as_ref().or(together.as_ref())) {
            (None, None) => (vec![self.request(&Node { at: 0, shape: Shape::Map(members) }, None)?], Grouping::Lone),
            (None, Some(Member { key, at, .. })) => {
                let advice = "put each load's keys under a [[loads]] of its own";
                return Err(self.fault(*at, format!("{key} belongs to a pipeline, and there is no [[loads]]"), advice));
            }
            (Some(loads), _) => {
                self.refuse_others(&members)?;
                (self.loads(loads.value, defaults.map(|member| member.value))?, self.grouping(together)?)
            }
        };
        let mut defaulted = Vec::new();
        if let Some(Variables { values, used }) = self.variables {
            requests.iter_mut().for_each(|request| request.variables.clone_from(&values));
            defaulted.extend(used.iter().filter(|name| !given.contains_key(*name)).cloned());
            names.extend(used);
        }
        Ok(PipelineText { requests, grouping, names, defaulted })
    }

    fn fault(&self, at: usize, message: impl Into<String>, advice: impl Into<String>) -> Error {
        self.placed(at, Error::bad_request(message, advice))
    }

    fn placed(&self, at: usize, error: Error) -> Error {
        error.at_place(self.name, spans::position(&self.text, at))
    }

    fn refuse_others(&self, members: &[Member]) -> Result<(), Error> {
        let Some(Member { key, at, .. }) = members.iter().find(|member| member.key != "$schema") else { return Ok(()) };
        let advice = match nearest(key, KEYS) {
            Some(near) if near == key => "keep one".into(),
            Some(near) if near.len().abs_diff(key.len()) < 3 => format!("did you mean {near}?"),
            _ => "move it under [defaults], or into a load".into(),
        };
        Err(self.fault(*at, format!("the key {} cannot stand beside loads", one_line(key)), advice))
    }

    fn grouping(&self, together: Option<Member>) -> Result<Grouping, Error> {
        let Some(Member { value: Node { at, shape }, .. }) = together else { return Ok(Grouping::InTurn) };
        match shape {
            Shape::Bare(flag) if flag == "true" => Ok(Grouping::Together),
            Shape::Bare(flag) if flag == "false" => Ok(Grouping::InTurn),
            _ => Err(self.fault(at, "together is neither true nor false", "write together = true, with no quotes")),
        }
    }

    fn declared(&self, node: Node) -> Result<BTreeMap<String, String>, Error> {
        let advice = "under [variables], write a line such as ds = \"2026-01-01\" for each";
        let Shape::Map(members) = node.shape else {
            return Err(self.fault(node.at, "variables is not a table", advice));
        };
        let mut values = BTreeMap::new();
        for Member { key, at, value } in members {
            if !is_name(&key) || values.contains_key(&key) {
                let advice = "name each once, with letters, digits and _, and no digit first";
                return Err(self.fault(at, format!("{key:?} cannot be a variable's name"), advice));
            }
            match value.shape {
                Shape::Text(text) => values.insert(key, text),
                Shape::Bare(json) if json != "null" => values.insert(key, json.trim_matches('"').into()),
                _ => return Err(self.fault(value.at, format!("{key} is not text, a number or a date"), advice)),
            };
        }
        Ok(values)
    }

    fn loads(&mut self, loads: Node, defaults: Option<Node>) -> Result<Vec<Request>, Error> {
        let items = match loads.shape {
            Shape::List(items) if (1..=MAX_LOADS).contains(&items.len()) => items,
            _ => {
                let message = format!("loads is not a list of 1 to {MAX_LOADS} loads");
                return Err(self.fault(loads.at, message, "start each with [[loads]], in two pairs of brackets"));
            }
        };
        for node in items.iter().chain(&defaults) {
            let Shape::Map(members) = &node.shape else {
                return Err(self.fault(node.at, "this is not a table of a request's keys", "write key = value lines"));
            };
            if let Some(Member { key, at, .. }) = members.iter().find(|member| KEYS.contains(&member.key.as_str())) {
                let advice = "move it to the top of the file, above the first line in brackets";
                return Err(self.fault(*at, format!("{key} belongs to the whole pipeline"), advice));
            }
        }
        let mut requests = Vec::new();
        for (at, mut load) in items.into_iter().enumerate() {
            defaults.iter().for_each(|defaults| load.fall_back_on(defaults));
            requests.push(self.request(&load, Some(at))?);
        }
        Ok(requests)
    }

    fn request(&mut self, node: &Node, load: Option<usize>) -> Result<Request, Error> {
        let mut resolved = Resolved::default();
        self.write(node, &mut Vec::new(), &mut resolved)?;
        self.room = self.room.saturating_sub(resolved.json.len());
        let mut request = parse::from_json(&resolved.json).map_err(|fault| {
            let (_, read) = fault.position;
            let mark = resolved.marks.iter().rfind(|(offset, _)| *offset < read);
            self.placed(mark.map_or(node.at, |(_, at)| *at), fault.reworded())
        })?;
        let (name, text) = (self.name.into(), Arc::clone(&self.text));
        request.written = Written { name, text, load, resolved: Some(resolved.json.into()) };
        Ok(request)
    }

    fn write<'n>(&mut self, node: &'n Node, key: &mut Vec<&'n str>, out: &mut Resolved) -> Result<(), Error> {
        if out.json.len() > self.room {
            let message = format!("with their defaults and variables, the loads pass {} MiB", MAX_BYTES >> 19);
            return Err(self.fault(node.at, message, "put the rows in a file, and name it in source.path"));
        }
        match &node.shape {
            Shape::Bare(json) => out.push(node.at, json),
            Shape::Text(text) => self.write_text(node.at, text, key, out)?,
            Shape::List(items) => {
                out.push(node.at, "[");
                key.push("");
                for (number, item) in items.iter().enumerate() {
                    out.json.push_str(if number > 0 { "," } else { "" });
                    self.write(item, key, out)?;
                }
                key.pop();
                out.push(node.at, "]");
            }
            Shape::Map(members) => {
                out.push(node.at, "{");
                for (number, member) in members.iter().enumerate() {
                    let is_variable = |stretch: &Stretch| matches!(stretch, Stretch::Variable(_));
                    if self.variables.is_some() && stretches(&member.key).iter().any(is_variable) {
                        return Err(self.fault(member.at, "a key cannot hold a variable", "write the key out"));
                    }
                    out.json.push_str(if number > 0 { "," } else { "" });
                    out.push(member.at, &format!("{}:", Value::from(member.key.as_str())));
                    key.push(&member.key);
                    self.write(&member.value, key, out)?;
                    key.pop();
                }
                out.push(node.at, "}");
            }
        }
        Ok(())
    }

    fn write_text(&mut self, at: usize, text: &str, key: &[&str], out: &mut Resolved) -> Result<(), Error> {
        let parts = match &mut self.variables {
            Some(variables) => variables.fill(key, text),
            None => variables::refuse_any(key, text).map(|()| vec![text.into()]),
        };
        let parts = parts.map_err(|error| self.placed(at, error))?;
        out.push(at, &Value::from(parts.concat()).to_string());
        let mut values = parts.iter().skip(1).step_by(2);
        if key == ["source", "path"] && values.any(|value| glob::Pattern::escape(value) != *value) {
            out.push(at, &format!(",\"path_parts\":{}", json!(parts)));
        }
        Ok(())
    }
}
