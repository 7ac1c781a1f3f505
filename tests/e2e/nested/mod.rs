//! `flatten`, `[[children]]`, `column_names` and `was`.

mod children;
mod commands;
mod flatten;
mod names;
mod protection;
mod typed;

use serde_json::Value;
use snowplan::Report;

use crate::support::loads::lines_of;
use crate::support::site::Site;
use crate::support::table::Table;

/// It ends a request.
const LINES: &str = "[[children]]\ntable = 'lines'\nfrom = 'items'\n";

/// `records` is an array.
fn json_lines(records: &Value) -> String {
    records.as_array().unwrap().iter().map(|record| format!("{record}\n")).collect()
}

async fn feed(site: &Site, toml: &str, records: Value) -> Report {
    crate::safety::feed(site, toml, &json_lines(&records)).await
}

/// With a space between columns, and between rows.
async fn rows(site: &Site, table: &str, columns: &str) -> String {
    lines_of(site, table, &columns.split(' ').collect::<Vec<_>>()).await.join(" ")
}

/// Each as `name:family`.
async fn columns(site: &Site, table: &str) -> String {
    let columns = Table::read(site, table).await.unwrap().columns;
    columns.iter().map(|(name, family)| format!("{name}:{family}")).collect::<Vec<_>>().join(" ")
}
