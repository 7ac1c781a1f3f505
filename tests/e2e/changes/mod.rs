//! Remembered deletes, partial rows, history, snapshots and slices, and how they meet the other features.
//! `model::any_order` holds their order of arrival.

mod captures;
mod debezium;
mod dms;
mod encodings;
mod history;
mod memory;
mod partial;
mod real_logs;
mod requests;
mod slices;
mod snapshots;

use serde_json::{Value, json};
use snowplan::Report;

use crate::rules::fixture::saying;
use crate::support::loads::{assert_foretold, dry_run};
use crate::support::site::{Site, repository};

const RANKED: &str = "primary_keys = ['id']\nreplication_keys = ['v']\n";
const REMEMBERED: &str =
    "primary_keys = ['id']\nreplication_keys = ['v']\ndeletes = { column = 'op', values = ['d'], remember = true }\n";
const MEMORY: &str = "_snowplan_memory_t";

/// Loads one file, which is JSON if it starts like that. On DuckDB, where that is quick, it is tried dry first.
async fn feed(site: &Site, toml: &str, rows: &str) -> Report {
    let name = if rows.starts_with('{') { "batch.jsonl" } else { "batch.csv" };
    site.put(name, rows);
    let request = site.request(&format!("table = 't'\n{toml}"), name);
    let dry = if site.account().is_none() { Some(dry_run(site, &request).await) } else { None };
    let real = site.shared_loader().load(&request).await;
    dry.iter().for_each(|dry| assert_foretold(dry, &real));
    real.unwrap_or_else(|error| panic!("{error}\nin {toml}"))
}

/// Inserted, updated, deleted and skipped.
fn counts(report: &Report) -> [u64; 4] {
    [report.inserted, report.updated, report.deleted, report.skipped]
}

/// Older, unchanged, and deleted before.
fn reasons(report: &Report) -> [u64; 3] {
    [report.skipped_older, report.skipped_unchanged, report.skipped_deleted_before].map(Option::unwrap)
}

/// Puts the files of `examples/changes/NAME` into the site, and gives its request for the table `t`, less the path.
fn example(site: &Site, name: &str) -> String {
    let folder = repository().join("examples/changes").join(name);
    for path in glob::glob(&format!("{}/*/**/*.*", glob::Pattern::escape(folder.to_str().unwrap()))).unwrap() {
        let path = path.unwrap();
        site.put(path.strip_prefix(&folder).unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
    }
    let mut request: toml::Table = std::fs::read_to_string(folder.join("load.toml")).unwrap().parse().unwrap();
    request.remove("table");
    request["source"].as_table_mut().unwrap().remove("path");
    request.to_string()
}

/// Puts `rule.wasm` into the site. It ranks change events by `position`, drops all but those of one row, and deletes on
/// a `d`.
fn install_rule(site: &Site, position: Value) {
    let is = |op| json!(["equals", "$op", op]);
    let rule = json!({ "rank": position, "keep": ["or", is("c"), is("r"), is("u"), is("d")], "delete": is("d") });
    std::fs::write(site.folder().join("rule.wasm"), saying(rule)).unwrap();
}
