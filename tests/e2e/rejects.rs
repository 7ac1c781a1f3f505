//! `max_rejects`, and what a failed check shows.

use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_every_site};
use crate::support::table::Table;

on_every_site!(
    bad_rows_are_set_aside_up_to_the_limit,
    rejects_and_rows_are_published_together,
    a_tagged_value_is_in_no_reject_and_no_failed_check,
    a_replace_that_rejects_every_row_is_refused,
);

const TYPED: &str = "primary_keys = ['id']\ncolumns.qty.type = 'integer'\n";

async fn rejects(site: &Site) -> Vec<String> {
    let table = Table::read(site, "t_rejects").await;
    table.map_or(Vec::new(), |table| table.lines(&["file_name", "row_number", "column_name", "raw_value", "reason"]))
}

async fn bad_rows_are_set_aside_up_to_the_limit(site: Site) {
    // The bad row of key 1 is the later one, and must not take the good one down with it.
    site.put("a.csv", "id,qty\n1,5\n1,oops\n,7\n3,6\n");
    let error = try_load(&site, &format!("{TYPED}max_rejects = 1"), "a.csv").await.unwrap_err().to_string();
    assert!(error.contains(": 2, and max_rejects is 1") && error.contains("\"oops\""), "{error}");
    assert_eq!(site.tables().await, [""; 0]);

    let report = load(&site, &format!("{TYPED}max_rejects = 2"), "a.csv").await;
    assert_eq!(
        [report.rows_read, report.inserted, report.rejected, report.duplicates, report.skipped],
        [4, 2, 2, 0, 0]
    );
    assert_eq!(lines(&site, &["id", "qty"]).await, ["1|5", "3|6"]);
    let found: Vec<String> = rejects(&site).await.iter().map(|line| line.to_lowercase()).collect();
    assert!(found.len() == 2 && found[0].starts_with("a.csv|2|qty|oops|the value does not fit qty"), "{found:?}");
    assert_eq!(found[1], "a.csv|3|id|null|the key id is null");
}

async fn rejects_and_rows_are_published_together(site: Site) {
    site.put("a.csv", "id,qty\n1,5\n2,oops\n");
    let toml = format!("{TYPED}max_rejects = 1");
    site.sql("CREATE TABLE t (id INTEGER, qty INTEGER, note VARCHAR NOT NULL)").await;
    try_load(&site, &toml, "a.csv").await.unwrap_err();
    assert_eq!(rejects(&site).await, [""; 0]);

    site.sql("ALTER TABLE t ALTER COLUMN note DROP NOT NULL").await;
    site.sql("CREATE OR REPLACE TABLE t_rejects (theirs INTEGER)").await;
    assert!(try_load(&site, &toml, "a.csv").await.unwrap_err().to_string().contains("rename any other"));
    assert_eq!(lines(&site, &["id"]).await, [""; 0]);
}

async fn a_tagged_value_is_in_no_reject_and_no_failed_check(site: Site) {
    let database = site.account().map_or("governance", |account| account.database());
    site.account().map(|account| account.sql("CREATE TAG pii"));
    let toml = format!(
        "{TYPED}max_rejects = 1\ntag_schema = '{database}.public'\ncolumns.qty.tags.pii = 'a'\ncolumns.id.tags.pii = 'a'\n"
    );
    site.put("a.csv", "id,qty\nsecret-1,5\nsecret-2,secret\n");
    load(&site, &toml, "a.csv").await;
    // On Snowflake the tags are then on the table, whether or not a request repeats them.
    let toml = if site.account().is_some() { format!("{TYPED}max_rejects = 1\n") } else { toml };
    load(&site, &toml, "a.csv").await;
    let found = rejects(&site).await;
    assert!(
        found.len() == 2 && found.iter().all(|line| line.contains("|NULL|") && !line.contains("secret")),
        "{found:?}"
    );

    let error = try_load(&site, &format!("{toml}checks = [{{ condition = 'qty > 5' }}]"), "a.csv").await.unwrap_err();
    assert!(error.to_string().contains("a hidden value") && !error.to_string().contains("secret"), "{error}");
}

async fn a_replace_that_rejects_every_row_is_refused(site: Site) {
    site.put("a.csv", "id,qty\n1,5\n");
    site.put("b.csv", "id,qty\n2,oops\n");
    let toml = format!("{TYPED}mode = 'replace'\nmax_rejects = 5");
    load(&site, &toml, "a.csv").await;
    assert!(try_load(&site, &toml, "b.csv").await.unwrap_err().to_string().contains("would empty the table"));
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
}
