//! `kill -9` of an undo and of an erase, at each step.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;
use snowplan::Dialect;

use super::{BATCH, DELETING, cells, feed, state};
use crate::support::site::Site;
use crate::support::tap::until;

const UNDO: &[&str] = &["undo", "load.toml", "--verbose"];
const ERASE: &[&str] = &["erase", "load.toml", "id=1", "--verbose"];

/// Two runs, which have changed the table, the memory and the record of files.
async fn loaded(dialect: Dialect) -> Site {
    let (site, toml) = (Site::new(dialect), format!("{DELETING}track_files = true"));
    feed(&site, &toml, "id,v,op\n1,1,u\n2,1,u\n").await;
    feed(&site, &toml, "id,v,op\n1,2,d\n2,2,u\n3,2,u\n").await;
    std::fs::write(site.folder().join("load.toml"), site.request_text(&format!("table = 't'\n{toml}"), BATCH)).unwrap();
    site
}

/// The table, and how many rows each of the others has.
async fn seen(site: &Site) -> (Vec<String>, Vec<usize>) {
    let [rows, memory, files] = state(site).await;
    let mut counts = vec![memory.len(), files.len()];
    for table in ["journal_t", "undo_t", "erased", "runs"] {
        counts.push(cells(site, &format!("_snowplan_{table}")).await.len());
    }
    assert!(site.tables().await.iter().all(|table| !table.contains("_temp_")));
    (rows, counts)
}

fn steps(site: &Site, args: &[&str]) -> usize {
    let output = site.program(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap().lines().filter(|line| line.starts_with('[')).count()
}

/// The last step commits. Until then each attempt finds all as it was, and so can use the same tables.
async fn on_snowflake(args: &[&str]) {
    let rehearsal = loaded(Dialect::Snowflake).await;
    let logged = |site: &Site| site.account().unwrap().log()["statements"].as_array().unwrap().len();
    let (old, earlier) = (seen(&rehearsal).await, logged(&rehearsal));
    let count = steps(&rehearsal, args);
    let (first, new) = (logged(&rehearsal) - earlier - count, seen(&rehearsal).await);
    assert!(count > 10 && old != new);

    let site = loaded(Dialect::Snowflake).await;
    let account = site.account().unwrap();
    for at in 0..count {
        let is_last = at + 1 == count;
        // Once its table exists, the survey asks about erased keys too.
        let more = usize::from(site.tables().await.contains(&"_snowplan_erased".into()));
        account.faults(json!([{ "action": "hold", "nth": first + more + at, "when": "after" }]));
        let mut program = site.program(args).stderr(Stdio::null()).spawn().unwrap();
        until(|| account.held() == 1).await;
        program.kill().unwrap();
        program.wait().unwrap();
        account.release();
        account.idle();
        assert_eq!(seen(&site).await, *if is_last { &new } else { &old }, "after step {at}");
    }
}

async fn on_duckdb(args: &[&str]) {
    let site = loaded(Dialect::DuckDb).await;
    site.take_turns();
    let (old, file) = (seen(&site).await, site.folder().join("snowplan.duckdb"));
    let (bytes, count) = (std::fs::read(&file).unwrap(), steps(&site, args));
    let (new, mut kept_old) = (seen(&site).await, 0);
    for at in 0..count {
        std::fs::write(&file, &bytes).unwrap();
        let mut program = site.program(args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(program.stderr.take().unwrap()).lines().map(Result::unwrap);
        let step = lines.by_ref().filter(|line| line.starts_with('[')).nth(at).unwrap();
        program.kill().unwrap();
        program.wait().unwrap();
        let found = seen(&site).await;
        assert!(found == old || found == new, "{step}: {found:?}");
        if found == old {
            kept_old += 1;
            steps(&site, args);
        }
        assert_eq!(seen(&site).await, new, "{step}");
    }
    assert!(kept_old > 0 && old != new);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_undo_has_done_all_or_nothing_on_snowflake() {
    on_snowflake(UNDO).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_erase_has_done_all_or_nothing_on_snowflake() {
    on_snowflake(ERASE).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_undo_has_done_all_or_nothing_on_duckdb() {
    on_duckdb(UNDO).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_erase_has_done_all_or_nothing_on_duckdb() {
    on_duckdb(ERASE).await;
}
