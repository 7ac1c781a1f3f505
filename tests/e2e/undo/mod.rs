//! The journal, and `diff`, `undo`, `why`, `verify` and `erase`.

mod aggregates;
mod erasing;
pub(crate) mod feeds;
mod kills;
mod pipelines;
mod program;
pub(crate) mod protection;
mod refusals;
mod rows;

use serde_json::Value;
use snowplan::{Command, Diff, Error, LoadOptions, Report};

use crate::support::loads::load;
use crate::support::site::Site;
use crate::support::table::Table;

const KEYED: &str = "journal_days = 30\nprimary_keys = ['id']\n";
const DELETING: &str =
    "journal_days = 30\nprimary_keys = ['id']\nreplication_keys = ['v']\ndeletes = { column = 'op', values = ['d'] }\n";
/// The file that [`feed`] writes.
const BATCH: &str = "batch.csv";

async fn feed(site: &Site, toml: &str, rows: &str) -> Report {
    site.put(BATCH, rows);
    load(site, toml, BATCH).await
}

/// On the table `t`.
pub(crate) async fn try_command(site: &Site, toml: &str, path: &str, command: Command) -> Result<Diff, Error> {
    let request = site.request(&format!("table = 't'\n{toml}"), path);
    Ok(site.shared_loader().command(&request.into(), &command, LoadOptions::default()).await?.remove(0))
}

async fn command(site: &Site, toml: &str, command: Command) -> Diff {
    try_command(site, toml, BATCH, command).await.unwrap_or_else(|error| panic!("{error}\nin {toml}"))
}

/// Requires a refusal with all `phrases` that changes nothing, and gives it.
async fn refused(site: &Site, toml: &str, command: Command, phrases: &[&str]) -> Error {
    let before = state(site).await;
    let error = try_command(site, toml, BATCH, command).await.expect_err(phrases[0]);
    for phrase in phrases {
        assert!(error.to_string().to_lowercase().contains(&phrase.to_lowercase()), "no {phrase:?} in:\n{error}");
    }
    assert_eq!(state(site).await, before);
    error
}

pub(crate) fn undo(run: &str) -> Command {
    Command::Undo { run: run.into(), and_later: false }
}

pub(crate) fn verify() -> Command {
    Command::Verify { allow_extra: false }
}

fn key(column: &str, value: &str) -> Vec<(String, String)> {
    vec![(column.into(), value.into())]
}

/// With the names in lower case, as on either engine.
pub(crate) fn json(diff: &Diff) -> Vec<Value> {
    let lowered = |side: &mut Value| {
        if let Value::Object(cells) = side {
            *cells = std::mem::take(cells).into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect();
        }
    };
    let row = |line: Result<String, Error>| {
        let mut row: Value = serde_json::from_str(&line.unwrap()).unwrap();
        ["key", "before", "after"].iter().for_each(|side| lowered(&mut row[side]));
        row
    };
    diff.json_lines().map(row).collect()
}

/// Each row's action and key, as in `updated 7`.
fn actions(diff: &Diff) -> Vec<String> {
    json(diff).iter().map(|row| format!("{} {}", row["action"].as_str().unwrap(), row["key"]["id"])).collect()
}

/// Each row of a table as its cells that are not NULL, so that a column which was added and is empty does not show.
pub(crate) async fn cells(site: &Site, table: &str) -> Vec<String> {
    let Some(Table { columns, rows }) = Table::read(site, table).await else { return Vec::new() };
    let cell = |((name, _), cell): (&(String, _), Option<String>)| Some(format!("{name}={}", cell?));
    let mut rows: Vec<String> =
        rows.into_iter().map(|row| columns.iter().zip(row).filter_map(cell).collect::<Vec<_>>().join(" ")).collect();
    rows.sort();
    rows
}

/// All that an undo restores.
pub(crate) async fn state(site: &Site) -> [Vec<String>; 3] {
    [cells(site, "t").await, cells(site, "_snowplan_memory_t").await, cells(site, "_snowplan_files").await]
}

/// Follows advice that gives statements to run.
async fn run_advised(site: &Site, error: &Error) {
    let statements: Vec<&str> = error.advice().unwrap().split("DROP TABLE ").skip(1).collect();
    assert!(!statements.is_empty(), "{error}");
    for rest in statements {
        site.sql(&format!("DROP TABLE {}", rest.split([',', ';']).next().unwrap())).await;
    }
}
