//! `max_changed` refuses one changed row too many, and passes its very share.

use snowplan::{Dialect, ErrorKind};

use super::{RANKED, feed};
use crate::support::loads::{assert_foretold, dry_run};
use crate::support::site::{Site, on_both_engines, on_every_site};
use crate::support::table::Table;

const FOUR: &str = "id,v,op,dt\n1,1,u,1\n2,1,u,2\n3,1,u,3\n4,1,u,4\n";

/// `rows` change two of four live rows.
async fn two_of_four(site: &Site, toml: &str, rows: &str) {
    let request = |share| format!("{RANKED}{toml}\nchecks = [{{ max_changed = {share} }}]");
    feed(site, &request(0.0), FOUR).await.unwrap();
    let before = Table::read(site, "t").await;
    let error = feed(site, &request(0.49), rows).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DataRefused, "{error}");
    assert_eq!(error.message(), "the check \"max_changed = 0.49\" failed: 2 live rows would be updated or deleted");
    assert_eq!(error.details(), ["the table has 4"]);
    assert_eq!(Table::read(site, "t").await, before);
    let unchecked = dry_run(site, &site.request(&format!("table = 't'\n{RANKED}{toml}"), "batch.csv")).await;
    assert_foretold(&unchecked, &feed(site, &request(0.5), rows).await);
    assert_ne!(Table::read(site, "t").await, before);
}

async fn in_a_merge(site: Site) {
    let rows = "id,v,op,dt,new\n1,2,u,1,\n2,2,d,2,\n3,1,u,3,\n4,0,u,9,\n5,1,u,5,x\n";
    two_of_four(&site, "deletes = { column = 'op', values = ['d'] }", rows).await;
}

async fn in_a_snapshot(site: Site) {
    two_of_four(&site, "snapshot = {}", "id,v,op,dt\n1,2,u,1\n2,1,u,2\n3,1,u,3\n").await;
}

async fn in_history_a_row_counts_once(site: Site) {
    let rows = "id,v,op,dt\n1,2,u,7\n1,3,u,8\n2,2,u,7\n3,2,u,3\n5,1,u,1\n5,2,u,2\n";
    two_of_four(&site, "mode = 'history'", rows).await;
}

async fn in_a_slice_and_the_keys_that_move_into_it(site: Site) {
    two_of_four(&site, "mode = 'replace'\nreplace_by = ['dt']", "id,v,op,dt\n1,1,u,1\n2,2,u,1\n3,0,u,1\n").await;
}

on_every_site!(in_a_merge);
on_both_engines!(in_a_snapshot, in_history_a_row_counts_once, in_a_slice_and_the_keys_that_move_into_it);

#[tokio::test(flavor = "multi_thread")]
async fn an_append_changes_no_live_row() {
    let site = Site::new(Dialect::DuckDb);
    for rows in [FOUR, "id\n1\n"] {
        feed(&site, "checks = [{ max_changed = 0 }]", rows).await.unwrap();
    }
}
