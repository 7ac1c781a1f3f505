//! What users have stored, or have written against a release, still works. Nothing in `tests/stored/` is ever edited.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};
use snowplan::{Dialect, ErrorKind, Facts, LoadOptions, Plan, PlanOptions, Report, Request};

use crate::support::loads::{lines, lines_of, load};
use crate::support::site::{Site, builder, on_both_engines, repository};

const DIGESTS: [(&str, &str); 7] = [
    ("0.1.0", "edd4c78b7ee5e618745d5c5ed5e1e560"),
    ("files-v2", "b8a7ced3a663b99613fc7c6802daacf5"),
    ("journal-v1", "00d82e4fdf75c4b3cebd3e19fbaca024"),
    ("memory-v1", "f328060b239e9033bb18e05082cb9b38"),
    ("pipeline-v1", "fe9b60c3ffd4e289ba4c614551fa0098"),
    ("runs-v1", "fc64b0f248d09231376f051e9ad3ea1e"),
    ("v1", "fe24ddd2a4b1f7f078eea3f22e5f049c"),
];

const ORDERS: [&str; 4] = ["id", "version", "amount", "note"];
const ORDERS_BEFORE: [&str; 3] = ["1", "2", "3"];
const ORDERS_AFTER: [&str; 3] = ["1|2|11|new", "3|1|5.25|NULL", "4|2|8|second"];

fn stored(path: &str) -> PathBuf {
    repository().join("tests/stored").join(path)
}

/// The name and content of every file under a folder, in order of name.
fn files(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    for path in glob::glob(&format!("{}/**/[!.]*", glob::Pattern::escape(folder.to_str().unwrap()))).unwrap() {
        let path = path.unwrap();
        if path.is_file() {
            files.push((path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned(), fs::read(&path).unwrap()));
        }
    }
    files.sort();
    files
}

/// A DuckDB site that holds a stored folder, with its database unpacked.
fn restored(folder: &str) -> Site {
    let site = Site::new(Dialect::DuckDb);
    for (name, content) in files(&stored(folder)) {
        if let Some(name) = name.strip_suffix(".gz") {
            let mut unpacked = Vec::new();
            flate2::read::GzDecoder::new(&content[..]).read_to_end(&mut unpacked).unwrap();
            site.put(name, unpacked);
        } else {
            site.put(&name, content);
        }
    }
    site
}

fn request_in(folder: &Path) -> Request {
    snowplan::request::read(folder.join("load.toml")).unwrap()
}

/// The folder's plan must open and be stale, with the table as it was. Then does as the advice says.
async fn plan_again(site: &Site, folder: &Path, ids_before: &[&str]) -> Report {
    let (loader, old) = (site.loader(), Plan::read(folder.join("plan.json"), Some(&folder.join("load.toml"))).unwrap());
    let error = loader.apply(&old, LoadOptions::default()).await.unwrap_err();
    assert!(error.kind() == ErrorKind::StalePlan && error.advice().unwrap().contains("snowplan plan"), "{error}");
    assert_eq!(lines_of(site, "orders", &["id"]).await, ids_before);
    let request = request_in(folder);
    let options = PlanOptions::default().facts(loader.facts(&request).await.unwrap());
    loader.apply(&loader.plan(&request, options).await.unwrap(), LoadOptions::default()).await.unwrap()
}

async fn assert_second_file_merged(site: &Site, report: &Report) {
    let counts = [report.inserted, report.updated, report.deleted, report.duplicates, report.skipped, report.rejected];
    assert_eq!((report.rows_read, counts), (6, [1; 6]));
    assert_eq!(lines_of(site, "orders", &ORDERS).await, ORDERS_AFTER);
    assert_eq!(lines_of(site, "orders_rejects", &["raw_value"]).await, ["bad", "oops"]);
}

#[test]
fn nothing_stored_has_been_edited() {
    let mut found = Vec::new();
    for entry in fs::read_dir(stored("")).unwrap() {
        let folder = entry.unwrap().path();
        if !folder.is_dir() {
            continue;
        }
        let mut digest = Sha256::new();
        for (name, content) in files(&folder) {
            digest.update(format!("{name}\0{}\0", content.len()));
            digest.update(content);
        }
        let hex = hex::encode(&digest.finalize()[..16]);
        found.push((folder.file_name().unwrap().to_str().unwrap().to_owned(), hex));
    }
    found.sort();
    let expected = DIGESTS.map(|(folder, digest)| (folder.to_owned(), digest.to_owned()));
    assert_eq!(found, expected, "put back what was edited; a new fixture gets a new folder");
}

#[tokio::test(flavor = "multi_thread")]
async fn saved_facts_compile_and_a_saved_plan_is_read() {
    let site = restored("v1");
    let facts = Facts::read(site.folder().join("facts.json")).unwrap();
    let compiled = site.loader().plan(&request_in(site.folder()), PlanOptions::default().facts(facts)).await.unwrap();
    let saved = Plan::read(site.folder().join("plan.json"), None).unwrap();
    assert_eq!([compiled.summary(), saved.summary()], ["Append 1 file to t"; 2]);
    assert!(compiled.to_sql().contains("b.csv") && !compiled.to_sql().contains("a.csv'"));
}

#[tokio::test(flavor = "multi_thread")]
async fn richer_facts_compile_to_the_same_load() {
    let loader = builder().build();
    for name in ["merge", "plugin", "snowflake"] {
        let folder = stored("0.1.0").join(name);
        let options = PlanOptions::default().facts(Facts::read(folder.join("facts.json")).unwrap());
        let compiled = loader.plan(&request_in(&folder), options).await.unwrap();
        let saved = Plan::read(folder.join("plan.json"), None).unwrap();
        assert_eq!((compiled.dialect(), compiled.summary()), (saved.dialect(), saved.summary()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_record_of_files_and_the_rejects_go_on_where_they_were() {
    let site = restored("v1");
    for sql in fs::read_to_string(site.folder().join("database.sql")).unwrap().lines() {
        site.sql(sql).await;
    }
    site.loader().load(&request_in(site.folder())).await.unwrap();
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
    assert_eq!(lines_of(&site, "t_rejects", &["file_name", "raw_value"]).await, ["a.csv|one", "b.csv|two"]);
}

/// The digests of a file's rows, and on Snowflake the table's turn.
async fn a_recorded_file_is_known_by_its_rows(site: Site) {
    let read = |name: &str| fs::read_to_string(stored("files-v2").join(name)).unwrap();
    for sql in read(if site.account().is_some() { "snowflake.sql" } else { "duckdb.sql" }).lines() {
        site.sql(sql).await;
    }
    site.put("moved/b.csv", read("a.csv") + "3,,,,,\n");
    let report = load(&site, "", "moved/").await;
    assert_eq!((report.inserted, report.skipped, lines(&site, &["id"]).await.join(" ")), (1, 2, "1 2 3".into()));
    if site.account().is_some() {
        assert_eq!(lines_of(&site, "_snowplan_turn_t", &["turn", "format_version"]).await, ["8|1"]);
    }
}

on_both_engines!(a_recorded_file_is_known_by_its_rows);

#[tokio::test(flavor = "multi_thread")]
async fn a_journal_is_undone_and_an_erased_key_stays_out() {
    let site = restored("journal-v1");
    let (loader, request) = (site.loader(), request_in(site.folder()));
    let undo = snowplan::Command::Undo { run: "last".into(), and_later: false };
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|new", "4|new"]);
    loader.command(&request.clone().into(), &undo, LoadOptions::default()).await.unwrap();
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|old", "2|old"]);
    // The second file counts as new, and the key 3 was erased.
    assert_eq!(loader.load(&request).await.unwrap().rows_read, 4);
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|new", "4|new"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_record_of_runs_is_read_and_added_to() {
    let site = restored("runs-v1");
    let read = |name| fs::read_to_string(site.folder().join(name)).unwrap();
    for sql in read("database.sql").lines() {
        site.sql(sql).await;
    }
    let request = site.request("table = 't'\nrecord_runs = true\nsource.rows = [{ a = 1 }]", "");
    let report = site.loader().load(&request).await.unwrap();
    let runs = site.loader().runs(Some("t"), None).await.unwrap();
    assert_eq!(runs[0].run_id, report.run_id);
    let stored: Vec<snowplan::Run> =
        read("runs.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(runs[1..], stored);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_file_opens_and_its_plan_is_stale_and_is_planned_again() {
    let site = restored("0.1.0/merge");
    let report = plan_again(&site, site.folder(), &ORDERS_BEFORE).await;
    assert_second_file_merged(&site, &report).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_for_snowflake_is_stale_and_is_planned_again() {
    let (site, folder) = (Site::new(Dialect::Snowflake), stored("0.1.0/snowflake"));
    site.put("1/a.csv", fs::read(folder.join("1/a.csv")).unwrap());
    site.loader().load(&request_in(&folder)).await.unwrap();
    site.put("2/b.csv", fs::read(folder.join("2/b.csv")).unwrap());
    let report = plan_again(&site, &folder, &ORDERS_BEFORE).await;
    assert_second_file_merged(&site, &report).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_with_a_plugin_is_stale_and_is_planned_again() {
    let site = restored("0.1.0/plugin");
    site.put("frozen-1.0.0.wasm", include_bytes!("../plugins/frozen-1.0.0.wasm"));
    plan_again(&site, site.folder(), &["1", "2"]).await;
    assert_eq!(lines_of(&site, "orders", &["id", "source"]).await, ["1|erp", "2|erp"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_plan_whose_sql_differs_opens_and_is_stale() {
    let site = restored("0.1.0/merge");
    let mut json: Value = serde_json::from_slice(&fs::read(site.folder().join("plan.json")).unwrap()).unwrap();
    json["planner"]["sha256"] = "0".repeat(64).into();
    json["steps"][0]["sql"] = "DELETE FROM orders".into();
    let plan = Plan::from_json(&json.to_string()).unwrap().with_folder(site.folder());
    let error = site.loader().apply(&plan, LoadOptions::default()).await.unwrap_err();
    assert!(error.kind() == ErrorKind::StalePlan && error.advice().is_some(), "{error}");
    assert_eq!(lines_of(&site, "orders", &["id"]).await, ORDERS_BEFORE);
}

/// Each late change ends as it does only because of what is remembered.
#[tokio::test(flavor = "multi_thread")]
async fn the_memory_goes_on_where_it_was() {
    let site = restored("memory-v1");
    for name in ["deletes", "history", "snapshots"] {
        let request = snowplan::request::read(site.folder().join(format!("{name}.toml"))).unwrap();
        site.loader().load(&request).await.unwrap();
    }
    assert_eq!(lines_of(&site, "deletes", &["id", "a"]).await, ["1|x", "3|new"]);
    assert_eq!(
        lines_of(&site, "history", &["id", "valid_from", "valid_to", "a", "b"]).await,
        ["1|1|2|x|p", "1|2|3|y|q", "1|3|NULL|x|q", "2|4|5|late|r"]
    );
    assert_eq!(
        lines_of(&site, "snapshots", &["id", "valid_from", "valid_to", "a"]).await,
        ["1|2026-01-01|2026-01-02|x", "1|2026-01-02|2026-01-03|y", "1|2026-01-03|NULL|x", "2|2026-01-02|2026-01-03|z"]
    );
}

/// The examples of the first release's manual. Each asserts what it expects.
mod program {
    mod load {
        include!("../stored/0.1.0/program/load.rs");

        #[test]
        fn runs() {
            main().unwrap();
        }
    }

    mod policy {
        include!("../stored/0.1.0/program/policy.rs");

        #[test]
        fn runs() {
            main();
        }
    }

    mod own_connection {
        include!("../stored/0.1.0/program/own_connection.rs");

        #[test]
        fn runs() {
            main().unwrap();
        }
    }

    /// Only compiled, since it would log in to Snowflake.
    #[allow(dead_code)]
    mod snowflake {
        include!("../stored/0.1.0/program/snowflake.rs");
    }
}
