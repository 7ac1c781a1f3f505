//! `--dry-run` and `snowplan runs`.

use serde_json::Value;

use super::RECORDED;
use crate::support::site::{Site, on_both_engines};

async fn tries_loads_and_lists(site: Site) {
    site.put("a.csv", "id,v\n1,1\n1,2\n");
    let request = site.request_text(&format!("table = 't'\n{RECORDED}"), "a.csv");
    std::fs::write(site.folder().join("load.toml"), request).unwrap();
    let run = |args: &[&str]| {
        let output = site.program(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let json = |args| serde_json::from_str::<Value>(&run(args)).unwrap();
    assert!(run(&["load", "load.toml", "--dry-run"]).contains(" (merge, dry run): 2 read, 1 inserted"));
    assert_eq!(json(&["load", "load.toml", "--dry-run", "--json"])["status"], "dry-run");
    assert_eq!(run(&["runs"]), "");
    let loaded = json(&["load", "load.toml", "--json"]);
    assert!(loaded["status"] == "loaded" && loaded.get("dry_run").is_none());
    let listed = json(&["runs", "t", "--json"]);
    for key in ["run_id", "table", "rows_read", "inserted", "duplicates"] {
        assert_eq!(listed[key], loaded[key], "{key}");
    }
    let table = run(&["runs"]).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        table.contains("read inserted updated deleted superseded skipped rejected what")
            && table.ends_with(" 2 1 0 0 1 0 0 from a.csv"),
        "{table}"
    );
}

on_both_engines!(tries_loads_and_lists);
