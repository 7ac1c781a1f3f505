//! A file of several loads, and the variables that any request file may have.

mod document;
mod tree;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use snowplan_model::request::Request;
use snowplan_model::suggest::nearest;

use self::document::PipelineText;
use crate::error::Error;
use crate::util::one_line;

/// The loads of one file, with its defaults and variables put in. A lone request is a pipeline of one.
///
/// ```
/// use snowplan::{Pipeline, PipelineOptions};
///
/// let text = r#"
///     together = true
///     defaults.primary_keys = ["id"]
///     loads = [
///         { table = "orders", source.path = "in/${ds}/orders.csv" },
///         { table = "lines", source.path = "in/${ds}/lines.csv" },
///     ]
/// "#;
/// let pipeline = Pipeline::parse(text, &PipelineOptions::default().variable("ds", "2026-01-02"))?;
/// assert_eq!(pipeline.requests()[1].source.path.as_deref(), Some("in/2026-01-02/lines.csv"));
/// # Ok::<(), snowplan::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    requests: Vec<Request>,
    grouping: Grouping,
    /// Its tables were picked by name.
    pub(crate) is_picked: bool,
}

/// How a file's loads relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Grouping {
    /// A request with no `[[loads]]`.
    Lone,
    InTurn,
    Together,
}

/// How to read a [`Pipeline`]: what `--var` and `--only` say.
#[derive(Clone, Debug, Default)]
pub struct PipelineOptions {
    variables: BTreeMap<String, String>,
    only: Vec<String>,
}

impl PipelineOptions {
    /// The value of `${name}`, in place of the file's default.
    #[must_use]
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Keeps only the loads into this table, whose name may leave out the database and the schema. Calls add up.
    #[must_use]
    pub fn only(mut self, table: impl Into<String>) -> Self {
        self.only.push(table.into());
        self
    }

    fn pick(&self, documents: Vec<Result<PipelineText, Error>>) -> Vec<Result<Pipeline, Error>> {
        let read = || documents.iter().flatten();
        let known: BTreeSet<String> = read().flat_map(|document| document.names.iter().cloned()).collect();
        let tables: Vec<&str> = read().flat_map(|own| &own.requests).map(|request| request.table.as_str()).collect();
        let absent = self.only.iter().find(|wanted| !tables.iter().any(|table| names_table(wanted, table)));
        let absent = absent.map(|wanted| {
            let message = format!("no load is into the table {}", one_line(wanted));
            Error::bad_request(message, format!("name one of {}", one_line(&tables.join(", "))))
        });
        let is_wanted =
            |request: &Request| self.only.is_empty() || self.only.iter().any(|own| names_table(own, &request.table));
        let pick = |document: Result<PipelineText, Error>| {
            let PipelineText { mut requests, grouping, defaulted, .. } = document?;
            absent.clone().map_or(Ok(()), Err)?;
            requests.retain(is_wanted);
            // A misspelt name would load the default's files, with no sign of it.
            let stray = self.variables.keys().find(|name| !known.contains(*name));
            if let (Some(stray), Some(first), false) = (stray, defaulted.first(), requests.is_empty()) {
                let meant = nearest(stray, defaulted.iter().map(String::as_str)).unwrap_or(first);
                return Err(Error::bad_request(
                    format!("there is no variable {}, and {meant} would keep its default", one_line(stray)),
                    format!("did you mean {meant}? Correct the name, or leave it out"),
                ));
            }
            Ok(Pipeline { requests, grouping, is_picked: !self.only.is_empty() })
        };
        documents.into_iter().map(pick).collect()
    }

    fn pick_one(&self, document: Result<PipelineText, Error>) -> Result<Pipeline, Error> {
        self.pick(vec![document]).remove(0)
    }
}

fn names_table(wanted: &str, table: &str) -> bool {
    let [wanted, table] = [wanted, table].map(|name| format!(".{}", name.trim().replace('"', "").to_lowercase()));
    table.ends_with(&wanted)
}

impl Pipeline {
    /// Reads a pipeline's or a request's file. Relative paths in it start at the file's folder.
    ///
    /// This blocks on the file system.
    pub fn read(path: impl AsRef<Path>, options: &PipelineOptions) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::from_text(&super::read_file(path)?, path, options)
    }

    /// [`Pipeline::read`] for files that share their options: a variable or a table need be in only one of them. A
    /// file with none of the wanted tables gives a pipeline of no loads.
    pub fn read_all(paths: &[impl AsRef<Path>], options: &PipelineOptions) -> Vec<Result<Self, Error>> {
        let read = |path: &Path| PipelineText::of_file(&super::read_file(path)?, path, &options.variables);
        options.pick(paths.iter().map(|path| read(path.as_ref())).collect())
    }

    /// Parses TOML or JSON. Relative paths start at the working directory, or at [`Pipeline::with_folder`].
    pub fn parse(text: &str, options: &PipelineOptions) -> Result<Self, Error> {
        options.pick_one(PipelineText::parse(text, "request", &options.variables))
    }

    /// [`Pipeline::parse`], of a value with a pipeline's or a request's keys.
    pub fn from_value(value: &serde_json::Value, options: &PipelineOptions) -> Result<Self, Error> {
        if !value.is_object() {
            return Err(Error::bad_request("the request is not a map of keys", "give it a table and a source"));
        }
        Self::parse(&format!("{value:#}"), options)
    }

    /// Sets the folder that relative paths start from.
    #[must_use]
    pub fn with_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.requests.iter_mut().for_each(|request| request.folder.clone_from(&folder));
        self
    }

    /// One for each load, in the file's order.
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// For settings that do not come from the file.
    pub fn requests_mut(&mut self) -> &mut [Request] {
        &mut self.requests
    }

    /// Whether one transaction publishes all of its loads.
    pub fn is_together(&self) -> bool {
        self.grouping == Grouping::Together
    }

    /// Whether it was written as a request, with no `[[loads]]`.
    pub fn is_lone(&self) -> bool {
        self.grouping == Grouping::Lone
    }

    pub(crate) fn from_text(text: &str, path: &Path, options: &PipelineOptions) -> Result<Self, Error> {
        options.pick_one(PipelineText::of_file(text, path, &options.variables))
    }
}

impl From<Request> for Pipeline {
    fn from(request: Request) -> Self {
        Self { requests: vec![request], grouping: Grouping::Lone, is_picked: false }
    }
}

/// A file that must hold one request, whose variables keep their defaults.
pub(super) fn lone(text: &str, name: &str) -> Result<Request, Error> {
    let mut document = PipelineText::parse(text, name, &BTreeMap::new())?;
    match (document.grouping, document.requests.pop()) {
        (Grouping::Lone, Some(request)) => Ok(request),
        _ => Err(Error::bad_request(
            format!("{name} is a pipeline, and this takes one request"),
            "put the load in a file of its own, or read the file as a pipeline",
        )),
    }
}

/// The loads that a file now has, under the variables that an earlier request was made with.
pub(crate) fn read_again(path: &Path, earlier: &Request) -> Result<Vec<Request>, Error> {
    Ok(PipelineText::of_file(&super::read_file(path)?, path, &earlier.variables)?.requests)
}
