//! With the request that people first write, a load gives the right rows or a refusal whose advice works.

mod appends;
mod changes;
mod destroying;
mod program;
mod secrets;

use snowplan::Report;

use crate::support::loads::{load, try_load};
use crate::support::site::Site;
use crate::support::table::Table;

const KEYED: &str = "primary_keys = ['id']\n";
const RANKED: &str = "primary_keys = ['id']\nreplication_keys = ['v']\n";
const DELETING: &str = "primary_keys = ['id']\nreplication_keys = ['v']\ndeletes = { column = 'op', values = ['d'] }\n";

/// Puts the rows in a file of their own, which is JSON if they start like that, and gives its name.
fn file(site: &Site, rows: &str) -> &'static str {
    let name = if rows.starts_with('{') { "batch.jsonl" } else { "batch.csv" };
    site.put(name, rows);
    name
}

async fn feed(site: &Site, toml: &str, rows: &str) -> Report {
    load(site, toml, file(site, rows)).await
}

/// Requires a refusal with all `phrases` that leaves `t` as it was, and gives its text.
async fn refused(site: &Site, toml: &str, path: &str, phrases: &[&str]) -> String {
    let before = Table::read(site, "t").await;
    let error = try_load(site, toml, path).await.expect_err(path).to_string();
    for phrase in phrases {
        assert!(error.to_lowercase().contains(&phrase.to_lowercase()), "no {phrase:?} in:\n{error}");
    }
    assert_eq!(Table::read(site, "t").await, before);
    error
}
