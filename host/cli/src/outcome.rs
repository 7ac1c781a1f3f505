//! Prints how a load ended.

use std::path::Path;

use serde_json::json;
use snowplan::{Error, Report};

use crate::args::RunArgs;
use crate::output::{self, Status};
use crate::short_form;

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

/// Prints outcomes as they come. A fault that stops several loads is one error, and the others are named at the end.
pub(crate) struct Outcomes<'a> {
    run: &'a RunArgs,
    worst: Status,
    /// Each error that has been printed, with the later loads that met it.
    faults: Vec<(String, Vec<String>)>,
    /// The loads that failed only because another did.
    held_back: Vec<String>,
}

impl<'a> Outcomes<'a> {
    pub(crate) fn new(run: &'a RunArgs) -> Self {
        Self { run, worst: Status::Done, faults: Vec::new(), held_back: Vec::new() }
    }

    pub(crate) fn add(&mut self, subject: &Subject, outcome: &Result<Report, Error>) {
        let prefix = subject.prefix();
        match outcome {
            Ok(report) => {
                let notes = report.notes.iter().filter(|_| self.run.verbose);
                notes.for_each(|note| output::message(format!("note: {prefix}{note}")));
                report.warnings.iter().for_each(|warning| output::message(format!("warning: {prefix}{warning}")));
            }
            Err(error) => self.fail(&prefix, error),
        }
        // The status tells what happened to the table, whether or not this can be printed.
        match outcome {
            _ if self.run.json => drop(output::result(as_json(subject, outcome))),
            Ok(report) => drop(output::result(as_text(report))),
            Err(_) => {}
        }
        self.worst = self.worst.max(outcome.as_ref().map_or_else(output::status, |_| Status::Done));
    }

    fn fail(&mut self, prefix: &str, error: &Error) {
        let (name, text) = (prefix.trim_end_matches(": ").to_owned(), error.to_string());
        if error.is_secondary() {
            return self.held_back.push(name);
        }
        if let Some((_, others)) = self.faults.iter_mut().find(|(known, _)| *known == text) {
            return others.push(name);
        }
        // One with a place starts with the file's name already.
        output::message(format!("error: {}{text}", if error.position().is_some() { "" } else { prefix }));
        self.faults.push((text, Vec::new()));
    }

    pub(crate) fn finish(self) -> Status {
        for (text, others) in self.faults.iter().filter(|(_, others)| !others.is_empty()) {
            let which =
                text.lines().next().filter(|_| self.faults.len() > 1).map_or(String::new(), |line| format!(": {line}"));
            output::message(format!("note: the same fault stopped {}{which}", others.join(", ")));
        }
        if !self.held_back.is_empty() {
            output::message(format!("note: not published either: {}", self.held_back.join(", ")));
        }
        self.worst
    }
}

fn as_text(report: &Report) -> String {
    let Report { table, mode, rows_read, inserted, updated, deleted, duplicates, skipped, rejected, .. } = report;
    let dry = if report.dry_run { ", dry run" } else { "" };
    let lost = if report.is_change_log { "superseded" } else { "duplicates" };
    let mut text = format!(
        "{table} ({mode}{dry}): {rows_read} read, {inserted} inserted, {updated} updated, {duplicates} {lost}, {skipped} skipped"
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
        "advice": error.advice().map(short_form::reworded),
        "step": error.step(),
        "code": error.code(),
        "query_id": error.query_id(),
        "retryable": error.is_retryable(),
    })
}
