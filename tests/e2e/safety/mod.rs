//! With the request that people first write, a load gives the right rows or a refusal whose advice works.

mod appends;
mod changes;
mod destroying;
mod files;
mod program;
mod records;
mod secrets;
mod values;
mod zones;

use snowplan::Report;

use crate::support::advice::follow;
use crate::support::loads::{lines, load, try_load};
use crate::support::site::Site;
use crate::support::table::Table;

pub(crate) const KEYED: &str = "primary_keys = ['id']\n";
pub(crate) const RANKED: &str = "primary_keys = ['id']\nreplication_keys = ['v']\n";
pub(crate) const DELETING: &str =
    "primary_keys = ['id']\nreplication_keys = ['v']\ndeletes = { column = 'op', values = ['d'] }\n";

/// Puts the rows in a file of their own, which is JSON if they start like that, and gives its name.
pub(crate) fn file(site: &Site, rows: &str) -> &'static str {
    let name = if rows.starts_with('{') { "batch.jsonl" } else { "batch.csv" };
    site.put(name, rows);
    name
}

pub(crate) async fn feed(site: &Site, toml: &str, rows: &str) -> Report {
    load(site, toml, file(site, rows)).await
}

/// Requires a refusal with all `phrases` that leaves `t` as it was, and gives its text.
pub(crate) async fn refused(site: &Site, toml: &str, path: &str, phrases: &[&str]) -> String {
    let before = Table::read(site, "t").await;
    let error = try_load(site, toml, path).await.expect_err(path).to_string();
    for phrase in phrases {
        assert!(error.to_lowercase().contains(&phrase.to_lowercase()), "no {phrase:?} in:\n{error}");
    }
    assert_eq!(Table::read(site, "t").await, before);
    error
}

/// Drops `t`, and gives its `columns` as it had them, with a space between rows.
pub(crate) async fn taken(site: &Site, columns: &str) -> String {
    let rows = lines(site, &columns.split(' ').collect::<Vec<_>>()).await.join(" ");
    site.sql("DROP TABLE t").await;
    rows
}

/// [`taken`], after a load that has no warning.
pub(crate) async fn quietly(site: &Site, toml: &str, rows: &str, columns: &str) -> String {
    assert_eq!(feed(site, toml, rows).await.warnings, [""; 0], "{rows}");
    taken(site, columns).await
}

/// [`taken`], after a refusal with the `phrase` whose first advice was followed.
pub(crate) async fn cured(site: &Site, toml: &str, rows: &str, phrase: &str, columns: &str) -> String {
    assert_eq!(follow(site, toml, file(site, rows), &[phrase]).await.warnings, [""; 0], "{rows}");
    taken(site, columns).await
}
