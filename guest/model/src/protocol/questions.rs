//! What the planner asks on its way to a result, and what the host answers.

use serde::{Deserialize, Serialize};

use super::Refusal;
use super::text::{FileReport, TextFiles};
use crate::plan::{RowRange, Statement};
use crate::rule::{Decision, Input};

/// Why a call gives no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pause {
    Ask(Inquiry),
    Refused(Refusal),
}

impl From<Refusal> for Pause {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inquiry {
    pub notes: String,
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resume {
    pub notes: String,
    /// One for each question, in order.
    pub answers: Vec<Answer>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub id: String,
    pub purpose: String,
    pub ask: Ask,
    pub tolerates: Vec<Tolerated>,
    pub undo: Option<String>,
}

/// A failure that counts as an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tolerated {
    Code(String),
    BadData,
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ask {
    Sql(Statement),
    EmbeddedSql(Statement),
    ListFiles(FileSearch),
    ListMembers(Vec<String>),
    FolderHolds(FolderSearch),
    FileHeads(Vec<String>),
    FileReports(Vec<TextFiles>),
    SummedReports(Vec<TextFiles>),
    FileVersions(Vec<String>),
    ListSheets(String),
    SheetHead(SheetName),
    RealPaths(Vec<String>),
    WatchFiles(Vec<String>),
    ListRows,
    Rule(RuleCall),
    UploadSamples(SampleUpload),
    LoadSamples(SampleLoad),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Done,
    Failed(Failure),
    Rows(ResultRows),
    Files(FileListing),
    Heads(Vec<FileHead>),
    Reports(Vec<FileReport>),
    Versions(Vec<FileVersion>),
    Sheets(Vec<Sheet>),
    Paths(Vec<String>),
    RowBatches(Vec<RowBatch>),
    Decided(RuleAnswer),
    Loaded(SampleCounts),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub code: String,
    pub is_bad_data: bool,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResultRows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileSearch {
    pub path: String,
    pub pattern: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FolderSearch {
    pub folder: String,
    pub part: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileListing {
    /// The path and the size of each.
    pub files: Vec<(String, u64)>,
    pub is_folder: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileHead {
    pub text: String,
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    pub sha256: String,
    pub modified_micros: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SheetName {
    pub path: String,
    pub sheet: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sheet {
    pub name: String,
    pub has_cells: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowBatch {
    pub rows: RowRange,
    pub size: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleCall {
    pub path: String,
    pub sha256: Option<String>,
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleAnswer {
    pub sha256: String,
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SampleUpload {
    pub sql: String,
    /// The name and the text of each.
    pub files: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SampleLoad {
    pub request: String,
    pub files: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleCounts {
    pub rows_read: u64,
    pub inserted: u64,
    pub updated: u64,
}
