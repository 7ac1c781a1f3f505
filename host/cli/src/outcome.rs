//! Prints how a load ended.

use std::path::Path;

use serde_json::json;
use snowplan::{Error, Report};

use crate::args::RunArgs;
use crate::output::{self, Status};

/// What an outcome is of.
pub(crate) struct Subject<'a> {
    pub(crate) path: &'a Path,
    /// There are other files.
    pub(crate) names_file: bool,
    /// Of a pipeline's load.
    pub(crate) table: Option<String>,
}

impl Subject<'_> {
    /// Tells its messages from those of others.
    pub(crate) fn prefix(&self) -> String {
        let file = self.names_file.then(|| self.path.display().to_string());
        file.iter().chain(&self.table).map(|name| format!("{name}: ")).collect()
    }
}

pub(crate) fn show(subject: &Subject, run: &RunArgs, outcome: &Result<Report, Error>) -> Status {
    let prefix = subject.prefix();
    match outcome {
        Ok(report) => {
            report
                .notes
                .iter()
                .filter(|_| run.verbose)
                .for_each(|note| output::message(format!("note: {prefix}{note}")));
            report.warnings.iter().for_each(|warning| output::message(format!("warning: {prefix}{warning}")));
        }
        // It starts with the file's name already.
        Err(error) if error.position().is_some() => output::message(format!("error: {error}")),
        Err(error) => output::message(format!("error: {prefix}{error}")),
    }
    // The status tells what happened to the table, whether or not this can be printed.
    match outcome {
        _ if run.json => drop(output::result(as_json(subject, outcome))),
        Ok(report) => drop(output::result(as_text(report))),
        Err(_) => {}
    }
    outcome.as_ref().map_or_else(output::status, |_| Status::Done)
}

fn as_text(report: &Report) -> String {
    let Report { table, mode, rows_read, inserted, updated, deleted, duplicates, skipped, rejected, .. } = report;
    let dry = if report.dry_run { ", dry run" } else { "" };
    let mut text = format!(
        "{table} ({mode}{dry}): {rows_read} read, {inserted} inserted, {updated} updated, {duplicates} duplicates, {skipped} skipped"
    );
    let mut reasons = Vec::new();
    for (count, reason) in [
        (report.skipped_older, "older"),
        (report.skipped_unchanged, "unchanged"),
        (report.skipped_deleted_before, "deleted before"),
    ] {
        if let Some(count @ 1..) = count {
            reasons.push(format!("{count} {reason}"));
        }
    }
    if !reasons.is_empty() {
        text.push_str(&format!(" ({})", reasons.join(", ")));
    }
    for (count, name) in [(deleted, "deleted"), (rejected, "rejected")].into_iter().filter(|(count, _)| **count > 0) {
        text.push_str(&format!(", {count} {name}"));
    }
    if let (Some(inserted), Some(deleted)) = (report.children_inserted, report.children_deleted) {
        text.push_str(&format!("; in its children {inserted} inserted, {deleted} deleted"));
    }
    for (label, names) in [
        ("added", &report.added_columns),
        ("widened", &report.widened_columns),
        ("lacked", &report.lacked_columns),
        ("left out", &report.left_out_columns),
    ] {
        if !names.is_empty() {
            text.push_str(&format!("; {label} {}", output::printable(&names.join(", ")).replace('\n', "\\n")));
        }
    }
    for (label, name) in [("account", &report.account), ("database", &report.database)] {
        if let Some(name) = name {
            text.push_str(&format!("; {label} {}", output::printable(name).replace('\n', "\\n")));
        }
    }
    text
}

fn as_json(Subject { path, table, .. }: &Subject, outcome: &Result<Report, Error>) -> serde_json::Value {
    let (status, fields) = match outcome {
        Ok(report) => (if report.dry_run { "dry-run" } else { "loaded" }, json!(report)),
        Err(error) => (
            if output::status(error) == Status::OutcomeUnknown { "unknown" } else { "failed" },
            json!({ "error": error_json(error) }),
        ),
    };
    let head = [("request".to_owned(), json!(path.to_string_lossy())), ("status".to_owned(), json!(status))];
    // A report's own spelling of it takes its place.
    let table = table.as_ref().map(|table| ("table".to_owned(), json!(table)));
    head.into_iter().chain(table).chain(fields.as_object().cloned().unwrap_or_default()).collect()
}

pub fn error_json(error: &Error) -> serde_json::Value {
    json!({
        "kind": error.kind().name(),
        "message": error.message(),
        "line": error.position().map(|(line, _)| line),
        "column": error.position().map(|(_, column)| column),
        "details": error.details(),
        "advice": error.advice(),
        "step": error.step(),
        "code": error.code(),
        "query_id": error.query_id(),
        "retryable": error.is_retryable(),
    })
}
