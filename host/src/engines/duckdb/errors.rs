//! Puts DuckDB's errors in a loader's terms.

use std::fmt::Display;
use std::path::Path;

use crate::session::{SessionError, SessionErrorKind};

/// The code of a fault in a data file. Its message has been cleared of values.
const FILE_FAULT: &str = "File";
const DISK_FULL: &str = "Disk Full";
/// How the system says so, which is all that DuckDB passes on.
const NO_ROOM: [&str; 3] = ["No space left on device", "Disk quota exceeded", "File too large"];
pub(super) const LOCKED: &str = "Could not set lock";
const MAKE_ROOM: &str = "make room on that disk, and load again";
const COMMITTED: &str = "COMMIT succeeded and is durable";

pub(super) fn of_opening(path: &Path, error: &impl Display) -> SessionError {
    let text = error.to_string();
    if text.contains(LOCKED) {
        let holder = text.split_once("held in ").and_then(|(_, rest)| rest.split_inclusive(')').next());
        let holder = holder.map_or(String::new(), |holder| format!(": {holder}"));
        let message = format!("the database {} is locked by another process{holder}", path.display());
        return SessionError::new(SessionErrorKind::Unavailable, message)
            .with_advice("DuckDB allows one process at a time; wait for that one, or close it, and load again");
    }
    if text.contains("not a valid DuckDB") || text.contains("Extension") {
        return not_a_database(path);
    }
    let is_full = NO_ROOM.iter().any(|words| text.contains(words));
    SessionError::new(SessionErrorKind::Rejected, format!("cannot open the database {}: {text}", path.display()))
        .with_advice(if is_full { MAKE_ROOM } else { "name a file that this user may write to" })
}

pub(super) fn not_a_database(path: &Path) -> SessionError {
    SessionError::new(SessionErrorKind::Rejected, format!("{} is not a DuckDB database", path.display()))
        .with_advice("name a database, or a new file ending in .duckdb")
}

pub(super) fn of_statement(error: &impl Display) -> SessionError {
    let text = error.to_string();
    let class = text.split_once(" Error: ").map(|(class, _)| class).filter(|class| class.len() < 40);
    let kind = match class {
        // The checkpoint after a commit can fail, or be interrupted. Any other kind would deny the commit.
        _ if text.lines().next().is_some_and(|line| line.contains(COMMITTED)) => SessionErrorKind::Unresolved,
        Some("INTERRUPT" | "Interrupt") => SessionErrorKind::Cancelled,
        // The log may or may not have reached the disk.
        Some("FATAL" | "Fatal") => SessionErrorKind::Unresolved,
        Some("TransactionContext") if text.to_lowercase().contains("conflict") => SessionErrorKind::Unavailable,
        _ => SessionErrorKind::Rejected,
    };
    if class == Some("Out of Memory") {
        // The later lines suggest settings that a load cannot use.
        let error = SessionError::new(kind, text.lines().next().unwrap_or(&text)).with_advice(
            "raise the memory limit, run fewer loads at once, or free disk space for DuckDB to spill into",
        );
        return SessionError { code: class.map(String::from), ..error };
    }
    let first_line = text.lines().next().unwrap_or_default();
    if matches!(class, Some("IO" | "TransactionContext" | "FATAL" | "Fatal"))
        && NO_ROOM.iter().any(|words| first_line.contains(words))
    {
        let error = SessionError::new(kind, first_line).with_advice(MAKE_ROOM);
        return SessionError { code: Some(DISK_FULL.into()), ..error };
    }
    let (code, message) = match file_fault(&text) {
        Some(message) => (Some(FILE_FAULT), message),
        None => (class, text.split("\n\nLINE ").next().unwrap_or(&text).trim().into()),
    };
    SessionError { code: code.map(String::from), ..SessionError::new(kind, message) }
}

/// The CSV reader's message quotes the row, and suggests options that would drop data.
fn file_fault(text: &str) -> Option<String> {
    let cause = text.strip_prefix("Invalid Input Error: ").or(text.strip_prefix("Conversion Error: "))?;
    let Some((_, after)) = cause.rsplit_once("\n  file = ") else {
        if let Some(rest) = cause.strip_prefix("Invalid string encoding found in Parquet file \"") {
            return Some(format!("{}: a text value is not UTF-8", rest.split_once("\": value ")?.0));
        }
        // Any other message about a file may quote a value.
        let is_of_file = ["Malformed JSON in file", "No magic bytes"].iter().any(|start| cause.starts_with(start))
            || cause.ends_with("too small to be a Parquet file");
        return is_of_file.then(|| cause.lines().next().unwrap_or(cause).trim().into());
    };
    let file = after.lines().next()?;
    let line = cause.strip_prefix("CSV Error on Line: ").and_then(|rest| rest.lines().next());
    let counts = cause
        .rsplit_once("\nExpected Number of Columns: ")
        .and_then(|(_, rest)| rest.lines().next()?.split_once(" Found: "));
    let fault = match counts {
        Some((expected, found)) => {
            format!("the row does not have the expected number of fields, {expected}, but {found}")
        }
        // Only a column that the survey has proved is read as a type.
        None if text.starts_with("Conversion") => "the file has changed since the survey".into(),
        None if cause.contains("unterminated quote") => {
            "a quoted value is not closed, or text follows its closing quote".into()
        }
        None if cause.contains("Invalid unicode") => "the text is not UTF-8".into(),
        None if cause.contains("Maximum line size") => "the row is longer than 16 MiB".into(),
        None => "the file is not well-formed CSV".into(),
    };
    Some(format!("{file}{}: {fault}", line.map_or(String::new(), |line| format!(", line {line}"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_not_blamed_on_the_statement() {
        let error = of_statement(&"IO Error: Could not write file \"a.duckdb.wal\": No space left on device");
        assert_eq!((error.code.as_deref(), error.kind), (Some(DISK_FULL), SessionErrorKind::Rejected));
        assert_eq!(of_statement(&"Conversion Error: 'File too large'").code.as_deref(), Some("Conversion"));
    }

    #[test]
    fn a_value_that_no_longer_fits_is_not_quoted() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "1\nsecret\n").unwrap();
        let connection = duckdb::Connection::open_in_memory().unwrap();
        let sql = "FROM read_csv(?, columns = {a: 'BIGINT'}, auto_detect = false, header = false)";
        let error = of_statement(&connection.execute(sql, [file.path().to_str()]).unwrap_err());
        assert_eq!(error.message, format!("{}, line 2: the file has changed since the survey", file.path().display()));
    }

    #[test]
    fn a_failed_checkpoint_is_not_taken_for_a_failed_commit() {
        for class in ["IO", "INTERRUPT", "TransactionContext"] {
            let text = format!("{class} Error: Transaction {COMMITTED}, but the autocheckpoint failed.");
            assert_eq!(of_statement(&text).kind, SessionErrorKind::Unresolved);
        }
    }
}
