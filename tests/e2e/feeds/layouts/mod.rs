//! Headers, titles, footers, separators and ragged rows.

mod headers;
mod rows;
mod syntax;

use crate::support::loads::{lines, try_load};
use crate::support::site::Site;

/// Drops the table, and puts `content` in a file of this name.
async fn start(site: &Site, name: &str, content: impl AsRef<[u8]>) {
    site.sql("DROP TABLE IF EXISTS t").await;
    site.put(name, content);
}

async fn refusal(site: &Site, toml: &str, path: &str) -> String {
    try_load(site, toml, path).await.unwrap_err().to_string()
}

async fn assert_rows(site: &Site, columns: &[&str], rows: &[&str]) {
    assert_eq!(lines(site, columns).await, rows);
}
