//! Load requests: their types, and reading them from TOML or JSON.

mod data_files;
mod locate;
mod nesting;
mod parse;
mod pipeline;
pub(crate) mod secrets;
mod spans;
pub(crate) mod sql;

use std::path::Path;

pub use snowplan_model::request::{
    AsOf, Bounds, Changes, Check, Child, Column, ColumnNames, Credentials, DeleteMode, Deletes, Epoch, FileFormat,
    Format, FormatOption, History, MatchBy, Metadata, Mode, NullKeys, Partitions, Qualify, Request, Row, Scalar,
    SchemaEvolution, Snapshot, Source, TrackFiles, Truncates, Unchanged,
};

pub use self::data_files::table_for;
pub(crate) use self::locate::placed;
pub(crate) use self::parse::as_written;
pub(crate) use self::pipeline::read_again;
pub use self::pipeline::{Pipeline, PipelineOptions};
use crate::error::Error;
use crate::util::read_text;

const MAX_BYTES: u64 = 64 * 1024 * 1024;

/// Reads a request file. Relative paths in it start at the file's folder.
///
/// This blocks on the file system.
pub fn read(path: impl AsRef<Path>) -> Result<Request, Error> {
    let path = path.as_ref();
    from_text(&read_file(path)?, path)
}

pub(crate) fn read_file(path: &Path) -> Result<String, Error> {
    let name = format!("the request {}", path.display());
    if data_files::is_named_as_data(path) {
        return Err(data_files::refusal(path));
    }
    let text = read_text(path, &name, MAX_BYTES, "name a TOML or JSON request file")?;
    if data_files::holds_records(path, text.as_deref()) {
        return Err(data_files::refusal(path));
    }
    text.ok_or_else(|| {
        Error::bad_request(
            format!("{name} is larger than {} MiB", MAX_BYTES >> 20),
            "put the rows in a file, and name it in source.path; if this is that file, add --table NAME",
        )
    })
}

pub(crate) fn from_text(text: &str, path: &Path) -> Result<Request, Error> {
    let mut request = pipeline::lone(text, &path.display().to_string())?;
    request.folder = path.parent().unwrap_or(path).into();
    Ok(request)
}

/// Parses a request in TOML or JSON. Relative paths start at the working directory until [`Request::folder`] is set.
pub fn parse(text: &str) -> Result<Request, Error> {
    pipeline::lone(text, "request")
}

/// The JSON Schema of a request, for editors. It fits TOML requests too.
pub fn json_schema() -> String {
    crate::util::json_schema::<Request>("snowplan request")
}
