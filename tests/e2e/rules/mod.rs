//! Rule plugins: the examples, what a decision can say, the sandbox, and the tools for authors.

mod authoring;
mod decisions;
mod examples;
pub(crate) mod fixture;
mod hostile;

use std::fs;

use snowplan::{Error, Report};

use crate::support::site::Site;

/// A request for the table `t`, whose rule is `rule.wasm`.
const REQUEST: &str = "table = 't'\nprimary_keys = ['id']\nqualify.plugin = 'rule.wasm'\n";

fn install(site: &Site, plugin: impl AsRef<[u8]>) {
    fs::write(site.folder().join("rule.wasm"), plugin).unwrap();
}

/// Loads this CSV, with more settings for [`REQUEST`].
async fn load(site: &Site, settings: &str, csv: &str) -> Result<Report, Error> {
    site.put("batch/a.csv", csv);
    site.loader().load(&site.request(&format!("{REQUEST}{settings}"), "batch/")).await
}

#[track_caller]
fn done<T>(outcome: Result<T, Error>) -> T {
    outcome.unwrap_or_else(|error| panic!("{error}"))
}

/// Inserted, updated, deleted, duplicates and skipped.
fn counts(report: &Report) -> [u64; 5] {
    [report.inserted, report.updated, report.deleted, report.duplicates, report.skipped]
}
