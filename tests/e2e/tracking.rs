//! `track_files`: each file is loaded exactly once.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use snowplan::{Dialect, ErrorKind, PlanOptions, SessionError, SessionErrorKind};

use crate::support::loads::{lines, load, snowflake, try_load};
use crate::support::site::{Site, on_every_site};
use crate::support::table::Table;
use crate::support::tap::{When, tapped};

on_every_site!(
    only_new_and_changed_files_load,
    two_sources_may_each_have_a_file_of_one_name,
    facts_serve_only_the_request_that_they_were_saved_for,
    a_merge_tracks_only_if_asked,
    a_replace_resets_the_record,
    a_recreated_table_is_not_mistaken_for_loaded,
    a_failed_load_records_nothing,
    a_retry_after_an_unknown_outcome_appends_once,
    a_record_in_a_later_format_is_refused,
);

/// Loads the folder `in/`, and gives the table's ids.
async fn ids(site: &Site, toml: &str) -> String {
    load(site, toml, "in/").await;
    lines(site, &["id"]).await.join(" ")
}

async fn only_new_and_changed_files_load(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    assert_eq!(ids(&site, "").await, "1");
    let again = load(&site, "checks = [{ min_rows = 1 }]", "in/a.csv").await;
    assert!(
        again.rows_read == 0 && again.warnings.is_empty() && again.notes.concat().contains("1 file loaded before"),
        "{again:?}"
    );

    site.put("in/it's b.csv", "id\n3\n");
    assert_eq!(ids(&site, "").await, "1 3");
    // A name may come back with other rows, and then with its first ones.
    for (content, expected) in [("id\n2\n", "1 2 3"), ("id\n2\n", "1 2 3"), ("id\n1\n", "1 2 3")] {
        site.put("in/a.csv", content);
        assert_eq!(ids(&site, "").await, expected);
    }
    assert_eq!(ids(&site, "force = true").await, "1 1 2 3 3");
    assert_eq!(ids(&site, "").await, "1 1 2 3 3");
    assert_eq!(ids(&site, "track_files = false").await, "1 1 1 2 3 3 3");
    let record = Table::read(&site, "_snowplan_files").await.unwrap();
    assert_eq!(record.lines(&["file_name", "format_version"]), ["in/a.csv|2", "in/a.csv|2", "in/it's b.csv|2"]);

    let other = site.loader().load(&site.request("table = 'other'", "in/")).await.unwrap();
    assert_eq!(other.inserted, 2);
}

async fn two_sources_may_each_have_a_file_of_one_name(site: Site) {
    let mut requests = Vec::new();
    for (region, id) in [("eu", 1), ("us", 2)] {
        let mut request = site.request("table = 't'", "a.csv");
        let mut folder = site.folder().join(region);
        if let Some(account) = site.account().filter(|_| site.is_staged()) {
            account.sql(&format!("CREATE STAGE {region}"));
            request.source.stage = Some(format!("@{region}/a.csv"));
            folder =
                account.root().join("internal").join(account.database()).join("PUBLIC").join(region.to_uppercase());
        }
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("a.csv"), format!("id\n{id}\n")).unwrap();
        request.folder = folder;
        requests.push(request);
    }
    for request in requests.iter().chain(&requests) {
        site.loader().load(request).await.unwrap();
    }
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
}

async fn facts_serve_only_the_request_that_they_were_saved_for(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    load(&site, "", "in/").await;
    let facts = site.loader().facts(&site.request("table = 't'", "in/")).await.unwrap();
    for (toml, cause) in [("table = 'other'", "the facts describe"), ("table = 't'\nforce = true", "leave out files")] {
        let plan = site.loader().plan(&site.request(toml, "in/"), PlanOptions::default().facts(facts.clone())).await;
        assert!(plan.unwrap_err().message().contains(cause), "{toml}");
    }
}

async fn a_merge_tracks_only_if_asked(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    for (toml, rows_read) in [("", 1), ("track_files = true", 1), ("track_files = true", 0), ("", 1)] {
        assert_eq!(load(&site, &format!("primary_keys = ['id']\n{toml}"), "in/").await.rows_read, rows_read);
    }
}

async fn a_replace_resets_the_record(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    site.put("fresh.csv", "id\n9\n");
    assert_eq!(ids(&site, "").await, "1");
    load(&site, "mode = 'replace'", "fresh.csv").await;
    assert_eq!(ids(&site, "").await, "1 9");
    assert_eq!(ids(&site, "mode = 'replace'\ntrack_files = true").await, "1");
    assert_eq!(ids(&site, "").await, "1");
    load(&site, "mode = 'replace'\nrecreate = true", "fresh.csv").await;
    assert_eq!(ids(&site, "").await, "1 9");
}

async fn a_recreated_table_is_not_mistaken_for_loaded(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    assert_eq!(ids(&site, "").await, "1");
    for (sql, expected) in [("DROP TABLE t", "1"), ("CREATE OR REPLACE TABLE t AS SELECT 7 AS id", "1 7")] {
        site.sql(sql).await;
        assert_eq!(ids(&site, "").await, expected);
        assert_eq!(ids(&site, "").await, expected);
    }
}

async fn a_failed_load_records_nothing(site: Site) {
    site.sql("CREATE TABLE t (id INTEGER, note VARCHAR NOT NULL)").await;
    site.put("in/a.csv", "id\n1\n");
    try_load(&site, "", "in/").await.unwrap_err();
    site.sql("ALTER TABLE t ALTER COLUMN note DROP NOT NULL").await;
    assert_eq!(ids(&site, "").await, "1");
}

async fn a_retry_after_an_unknown_outcome_appends_once(site: Site) {
    for (fault, name, expected) in [(When::Before, "1", "1"), (When::After, "2", "1 2")] {
        site.put(&format!("in/{name}.csv"), format!("id\n{name}\n"));
        let loader = tapped(&site, move |when, sql| async move {
            let is_due = when == fault && sql == "COMMIT";
            if is_due { Err(SessionError::new(SessionErrorKind::Unresolved, "no reply")) } else { Ok(()) }
        });
        let error = loader.load(&site.request("table = 't'", "in/")).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
        assert_eq!(ids(&site, "").await, expected);
    }
}

async fn a_record_in_a_later_format_is_refused(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    load(&site, "", "in/").await;
    site.sql("UPDATE _snowplan_files SET format_version = 3").await;
    assert!(try_load(&site, "", "in/").await.unwrap_err().to_string().contains("upgrade snowplan"));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_loads_of_one_file_at_once_only_one_appends() {
    let site = Arc::new(snowflake());
    site.put("in/a.csv", "id\n1\n");
    load(&site, "", "in/").await;
    site.put("in/b.csv", "id\n2\n");
    let (rival, overtaken) = (Arc::clone(&site), Arc::new(AtomicBool::new(false)));
    let loader = tapped(&site, move |_, sql| {
        let (rival, is_due) = (Arc::clone(&rival), sql == "BEGIN" && !overtaken.swap(true, SeqCst));
        async move {
            if is_due {
                assert_eq!(load(&rival, "", "in/").await.inserted, 1);
            }
            Ok(())
        }
    });
    assert_eq!(loader.load(&site.request("table = 't'", "in/")).await.unwrap().inserted, 0);
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_duckdb_table_keeps_its_comment_and_its_files_if_that_loses_its_mark() {
    let site = Site::new(Dialect::DuckDb);
    site.put("in/a.csv", "id\n1\n");
    site.sql("CREATE TABLE t (id INTEGER)").await;
    site.sql("COMMENT ON TABLE t IS 'Orders.'").await;
    assert_eq!(ids(&site, "").await, "1");
    let comment = site.sql("SELECT comment FROM duckdb_tables() WHERE table_name = 't'").await;
    assert!(comment.rows[0][0].as_ref().unwrap().starts_with("Orders. snowplan-table-id:"));
    site.sql("COMMENT ON TABLE t IS 'Sales.'").await;
    assert_eq!(ids(&site, "").await, "1");
    assert_eq!(ids(&site, "force = true").await, "1 1");
    assert_eq!(ids(&site, "").await, "1 1");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_outside_the_requests_folder_has_one_name_however_it_is_typed() {
    let site = Site::new(Dialect::DuckDb);
    site.put("data/a.csv", "id\n1\n");
    site.put("jobs/load.toml", "table = 't'\nsource.path = '../data'");
    for args in [&["load", "jobs/load.toml"][..], &["load", "jobs/load.toml", "--source", "data"]] {
        assert!(site.program(args).output().unwrap().status.success());
    }
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
}
