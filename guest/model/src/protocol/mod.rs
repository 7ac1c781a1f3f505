//! What host and planner say to each other. `wit/planner/planner.wit` documents each field.

pub mod cell_errors;
pub mod commands;
pub mod paths;
pub mod questions;
pub mod runs;
pub mod text;
mod wit;

use crate::Dialect;
use crate::suggestion::Suggestion;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    pub dialect: Dialect,
    pub run_id: String,
    /// The session goes on after the load, so the plan must drop what it creates.
    pub borrowed: bool,
    /// The plan must only count what the load would do.
    pub dry_run: bool,
    /// The facts are for a saved plan, and must have each file's checksum.
    pub pins_files: bool,
}

impl Context {
    /// For a session of the load's own.
    pub fn new(dialect: Dialect, run_id: impl Into<String>) -> Self {
        Self { dialect, run_id: run_id.into(), borrowed: false, dry_run: false, pins_files: false }
    }

    /// That of the load at this index, among so many that publish together.
    #[must_use]
    pub fn of_load(&self, at: usize, loads: usize) -> Self {
        if loads == 1 { self.clone() } else { Self { run_id: numbered(&self.run_id, at), ..self.clone() } }
    }
}

/// The run id of one of several loads. Tables of one name in two schemas must not share their staging's name.
pub fn numbered(run_id: &str, at: usize) -> String {
    format!("{run_id}-{}", at + 1)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SurveyedLoad {
    pub request: String,
    pub facts: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionNeeds {
    pub locks: Vec<String>,
    pub role: Option<String>,
    pub warehouse: Option<String>,
    pub query_tag: String,
}

vocabulary! {
    /// What a survey may look at.
    SurveyMode {
        Thorough = "thorough",
        Sampled = "sampled",
        LocalFiles = "local-files",
        Nothing = "nothing",
    }
}

vocabulary! {
    NamesOf {
        Files = "files",
        Tables = "tables",
        PrimaryKey = "primary-key",
    }
}

vocabulary! {
    RefusalKind {
        BadRequest = "bad-request",
        DataRefused = "data-refused",
        PluginFault = "plugin-fault",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub kind: RefusalKind,
    pub message: String,
    pub advice: Option<String>,
    /// Which of a call's loads is refused, from 0.
    pub load: Option<usize>,
    /// The path of the request's key that is at fault, with a list's index as a part. Empty if no key is.
    pub key: Vec<String>,
    /// The advice as data, where it is to change the request.
    pub suggestions: Vec<Suggestion>,
}

impl Refusal {
    /// The request is wrong whatever the files and the table hold.
    pub fn request(message: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(RefusalKind::BadRequest, message.into(), advice.into())
    }

    /// The files or the table cannot be loaded as asked.
    pub fn data(message: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(RefusalKind::DataRefused, message.into(), advice.into())
    }

    /// A rule plugin's decision cannot be carried out.
    pub fn plugin(message: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(RefusalKind::PluginFault, message.into(), advice.into())
    }

    fn new(kind: RefusalKind, message: String, advice: String) -> Self {
        Self { kind, message, advice: Some(advice), load: None, key: Vec::new(), suggestions: Vec::new() }
    }

    #[must_use]
    pub fn suggesting(mut self, suggestion: Suggestion) -> Self {
        self.suggestions.push(suggestion);
        self
    }

    /// Blames a key of the request. What was blamed so far is taken to lie inside it.
    #[must_use]
    pub fn at(mut self, key: &[&str]) -> Self {
        self.key.splice(..0, key.iter().map(|part| (*part).to_owned()));
        self
    }
}
