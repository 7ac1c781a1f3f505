//! Helpers that several parts of the library share.

use std::io::Read;
use std::path::Path;

use crate::error::Error;

/// Far more than any plan takes, and so the sign of a device or a data file.
const MAX_SAVED_BYTES: u64 = 1 << 30;

/// Runs work that blocks, off the runtime's threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}

/// Reads a request, facts or a plan, which messages call `name`. None if it has more than `limit` bytes.
///
/// A byte-order mark selects UTF-16, as PowerShell writes it.
pub(crate) fn read_text(path: &Path, name: &str, limit: u64, advice: &str) -> Result<Option<String>, Error> {
    let mut bytes = Vec::new();
    if let Err(error) = std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
        return Err(Error::bad_request(format!("cannot read {name}: {error}"), advice));
    }
    if bytes.len() as u64 > limit {
        return Ok(None);
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(Error::bad_request(format!("{name} is not UTF-8 text"), format!("{advice}, saved as UTF-8")));
    }
    Ok(Some(text.into_owned()))
}

/// Reads what snowplan printed and a shell saved.
pub(crate) fn read_saved(path: &Path, advice: &str) -> Result<String, Error> {
    let name = path.display().to_string();
    let text = read_text(path, &name, MAX_SAVED_BYTES, advice)?;
    text.ok_or_else(|| Error::bad_request(format!("{name} is larger than {} GiB", MAX_SAVED_BYTES >> 30), advice))
}

/// The cap on the process's address space, as `ulimit -v` sets it. What is only reserved counts against it.
pub(crate) fn address_space() -> Option<u64> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(unix))]
    None
}

/// Names and values come from files, and must not be able to end a comment, steer a terminal or reorder a line.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

pub(crate) fn json_schema<T: schemars::JsonSchema>(title: &str) -> String {
    let mut schema = schemars::schema_for!(T);
    schema.insert("title".into(), title.into());
    format!("{:#}", schema.as_value())
}
