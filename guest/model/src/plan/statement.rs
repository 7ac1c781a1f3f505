//! SQL, and the values that only the host has.

use serde::{Deserialize, Serialize};

use super::Count;
use super::saved::SavedStatement;
use crate::protocol::text::{TextFile, TextFiles};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "SavedStatement", into = "SavedStatement")]
pub struct Statement {
    pub sql: String,
    /// One for each `?`, in order.
    pub parameters: Vec<Parameter>,
    /// If there are any, the statement is a `PUT` of these copies.
    pub uploads: Vec<FileCopies>,
    pub advice: Option<String>,
    /// The engine's error may quote a tagged value, and is then withheld.
    pub confidential: bool,
}

impl From<String> for Statement {
    fn from(sql: String) -> Self {
        Self { sql, ..Self::default() }
    }
}

impl Statement {
    #[must_use]
    pub fn advising(mut self, advice: impl Into<String>) -> Self {
        self.advice = Some(advice.into());
        self
    }
}

/// A value that is no part of the plan, bound as text when the step runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    Folder,
    Rows(RowRange),
    LocalPath(String),
    OpenFile(String),
    CleanCopy(TextFile),
    JoinedCopy(TextFiles),
    AvroCopy(String),
    DeltaCopy(String),
    Checked(String),
    Count(Count),
    ElapsedMs,
    Given(String),
}

impl Parameter {
    /// The one file that it leads to, if it does.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::LocalPath(path)
            | Self::OpenFile(path)
            | Self::AvroCopy(path)
            | Self::DeltaCopy(path)
            | Self::CleanCopy(TextFile { path, .. }) => Some(path),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowRange {
    pub start: usize,
    pub end: usize,
}

/// Local files that the embedded engine copies by one statement, for an upload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileCopies {
    pub sql: String,
    pub files: Vec<Parameter>,
}
