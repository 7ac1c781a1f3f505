//! How a saved plan writes a statement: each parameter as a kind and a list of texts, with any uploads among them.

use serde::{Deserialize, Serialize};

use super::{Count, FileCopies, Parameter, RowRange, Statement};
use crate::protocol::text::{TextFile, TextFiles, TextFormat};

const ELAPSED_MS: &str = "elapsed_ms";

/// SQL, and the values that are bound to it.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
pub(super) struct SavedStatement {
    /// Exactly as it is sent.
    sql: String,
    /// One for each `?`, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parameters: Vec<SavedParameter>,
    /// What to do if it fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
    /// The engine's error may quote a tagged value, and is then withheld.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    confidential: bool,
}

/// A value that is no part of the plan, bound as text when the step runs.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Parameter"))]
struct SavedParameter {
    /// Where the value comes from.
    kind: ParameterKind,
    /// Which value of that kind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    arguments: Vec<String>,
}

/// Where a bound value comes from.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
enum ParameterKind {
    /// The request's folder, ending in `/`.
    Folder,
    /// The request's inline rows from the first argument up to the second, as a JSON array.
    Rows,
    /// The path of a UTF-8 copy of the file that the first argument names.
    CleanCopy,
    /// A path to the file that the first argument names, which the host has opened.
    OpenFile,
    /// The column that the first argument names, in the result of the plan's check.
    Checked,
    /// The count that the first argument names, as it stands by then; or `elapsed_ms`, how long the load has run.
    Outcome,
    /// The file that the first argument names, as an absolute glob that matches only it.
    LocalPath,
    /// The statement uploads, and binds nothing. The argument is SQL by which the embedded engine copies each of the
    /// files that follow: it takes the file's parameter, the file's path, and where to write.
    Copying,
    /// The path of one UTF-8 copy of the text files that follow the first argument, which says how they are read.
    /// Each record gets its file's number, from 1: as its last field, or as the key `_snowplan_path`.
    JoinedCopy,
    /// The value that the first argument names, which a command was given.
    Given,
    /// The path of a Parquet copy of the Avro file that the first argument names.
    AvroCopy,
    /// The path of a Parquet copy of the current rows of the Delta table that the first argument names.
    DeltaCopy,
}

impl From<Statement> for SavedStatement {
    fn from(Statement { sql, parameters, uploads, advice, confidential }: Statement) -> Self {
        let mut saved: Vec<SavedParameter> = parameters.into_iter().map(write).collect();
        for copies in uploads {
            saved.push(SavedParameter { kind: ParameterKind::Copying, arguments: vec![copies.sql] });
            saved.extend(copies.files.into_iter().map(write));
        }
        Self { sql, parameters: saved, advice, confidential }
    }
}

impl TryFrom<SavedStatement> for Statement {
    type Error = &'static str;

    fn try_from(SavedStatement { sql, parameters, advice, confidential }: SavedStatement) -> Result<Self, Self::Error> {
        let mut statement = Self { advice, confidential, ..sql.into() };
        for saved in parameters {
            if let (ParameterKind::Copying, [sql]) = (saved.kind, &saved.arguments[..]) {
                statement.uploads.push(FileCopies { sql: sql.clone(), files: Vec::new() });
                continue;
            }
            let list = statement.uploads.last_mut().map_or(&mut statement.parameters, |copies| &mut copies.files);
            list.push(read(&saved).ok_or("a parameter's arguments do not suit its kind")?);
        }
        Ok(statement)
    }
}

fn write(parameter: Parameter) -> SavedParameter {
    let (kind, arguments) = match parameter {
        Parameter::Folder => (ParameterKind::Folder, Vec::new()),
        Parameter::Rows(RowRange { start, end }) => (ParameterKind::Rows, vec![start.to_string(), end.to_string()]),
        Parameter::LocalPath(path) => (ParameterKind::LocalPath, vec![path]),
        Parameter::OpenFile(path) => (ParameterKind::OpenFile, vec![path]),
        Parameter::CleanCopy(file) => (ParameterKind::CleanCopy, vec![file.path, file.format.to_json()]),
        Parameter::JoinedCopy(files) => {
            (ParameterKind::JoinedCopy, [vec![files.format.to_json()], files.paths].concat())
        }
        Parameter::AvroCopy(path) => (ParameterKind::AvroCopy, vec![path]),
        Parameter::DeltaCopy(path) => (ParameterKind::DeltaCopy, vec![path]),
        Parameter::Given(name) => (ParameterKind::Given, vec![name]),
        Parameter::Checked(column) => (ParameterKind::Checked, vec![column]),
        Parameter::Count(count) => (ParameterKind::Outcome, vec![count.to_string()]),
        Parameter::ElapsedMs => (ParameterKind::Outcome, vec![ELAPSED_MS.into()]),
    };
    SavedParameter { kind, arguments }
}

fn read(saved: &SavedParameter) -> Option<Parameter> {
    Some(match (saved.kind, &saved.arguments[..]) {
        (ParameterKind::Folder, []) => Parameter::Folder,
        (ParameterKind::Rows, [start, end]) => {
            Parameter::Rows(RowRange { start: start.parse().ok()?, end: end.parse().ok()? })
        }
        (ParameterKind::LocalPath, [path]) => Parameter::LocalPath(path.clone()),
        (ParameterKind::OpenFile, [path]) => Parameter::OpenFile(path.clone()),
        (ParameterKind::CleanCopy, [path, format]) => {
            Parameter::CleanCopy(TextFile { path: path.clone(), format: TextFormat::from_json(format)? })
        }
        (ParameterKind::JoinedCopy, [format, paths @ ..]) => {
            Parameter::JoinedCopy(TextFiles { paths: paths.into(), format: TextFormat::from_json(format)? })
        }
        (ParameterKind::AvroCopy, [path]) => Parameter::AvroCopy(path.clone()),
        (ParameterKind::DeltaCopy, [path]) => Parameter::DeltaCopy(path.clone()),
        (ParameterKind::Given, [name]) => Parameter::Given(name.clone()),
        (ParameterKind::Checked, [column]) => Parameter::Checked(column.clone()),
        (ParameterKind::Outcome, [name]) if name == ELAPSED_MS => Parameter::ElapsedMs,
        (ParameterKind::Outcome, [name]) => Parameter::Count(Count::from_name(name)?),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_kind_of_parameter_is_written_as_it_was_read() {
        let format = r#"{"encoding":"UTF8","csv":null}"#;
        let saved = json!({ "sql": "PUT", "parameters": [
            { "kind": "folder" },
            { "kind": "rows", "arguments": ["0", "2"] },
            { "kind": "joined-copy", "arguments": [format, "a", "b"] },
            { "kind": "checked", "arguments": ["low_1"] },
            { "kind": "outcome", "arguments": ["rows_read"] },
            { "kind": "outcome", "arguments": ["elapsed_ms"] },
            { "kind": "copying", "arguments": ["COPY 1"] },
            { "kind": "local-path", "arguments": ["a"] },
            { "kind": "open-file", "arguments": ["b"] },
            { "kind": "copying", "arguments": ["COPY 2"] },
            { "kind": "clean-copy", "arguments": ["c", format] },
        ] });
        let statement: Statement = serde_json::from_value(saved.clone()).unwrap();
        let files: Vec<usize> = statement.uploads.iter().map(|copies| copies.files.len()).collect();
        assert_eq!((statement.parameters.len(), files), (6, vec![2, 1]));
        assert_eq!(serde_json::to_value(statement).unwrap(), saved);
    }
}
