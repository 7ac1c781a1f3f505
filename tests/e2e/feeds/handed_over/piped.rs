//! `--source -`.

use std::fs::File;
use std::io::{Seek, Write};
use std::process::{Output, Stdio};

use flate2::Compression;
use flate2::write::GzEncoder;
use snowplan::{Dialect, Input};

use super::xlsx::ledger;
use crate::support::advice::applied;
use crate::support::loads::{lines, lines_of};
use crate::support::site::{Site, parquet};

const LOAD: &[&str] = &["load", "r.toml", "--source", "-"];

fn site_with(request: &str) -> Site {
    let site = Site::new(Dialect::DuckDb);
    site.put("r.toml", format!("table = 't'\n{request}"));
    site
}

fn pipe(site: &Site, args: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut command = site.program(args);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    child.wait_with_output().unwrap()
}

#[track_caller]
fn ended(output: Output, status: i32) -> String {
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{errors}");
    errors
}

#[tokio::test]
async fn each_format_is_read_and_tracked_by_its_content() {
    let site = site_with("track_files = true\nsource.path = 'in/*.csv.gz'");
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(b"id\n3\n").unwrap();
    let first = b"id\n1\n".to_vec();
    let typed = parquet("SELECT 4 AS id").await;
    for input in [first.clone(), b"id\n2\n".into(), first, packed.finish().unwrap(), typed, ledger("id\nn:5")] {
        ended(pipe(&site, LOAD, input), 0);
    }
    assert_eq!(lines(&site, &["id"]).await, ["1", "2", "3", "4", "5"]);
    assert!(ended(pipe(&site, LOAD, "id\n6\nsix\n"), 1).contains("<stdin>.csv, line 3"));
}

#[tokio::test]
async fn a_format_that_nothing_tells_is_asked_for() {
    let request = "table = 't'\nsource.path = 'in/'";
    let site = site_with("source.path = 'in/'");
    let errors = ended(pipe(&site, LOAD, "id\n1\n"), 1);
    site.put("r.toml", applied(request, &errors));
    ended(pipe(&site, LOAD, "id\n1\n"), 0);
    site.put("r.toml", format!("{request}\nsource.format = 'json'"));
    ended(pipe(&site, LOAD, "{\"id\": 2}"), 0);
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
}

#[tokio::test]
async fn several_requests_share_it_unless_their_sources_differ() {
    let site = site_with("source.path = 'a.csv'");
    for (id, path, status) in [(1, "./a.csv", 0), (2, "b.csv", 2)] {
        site.put("s.toml", format!("table = 'u'\nsource.path = '{path}'"));
        let errors = ended(pipe(&site, &["load", "r.toml", "s.toml", "--source", "-"], format!("id\n{id}\n")), status);
        assert_eq!(errors.contains("different sources"), status == 2, "{errors}");
    }
    for table in ["t", "u"] {
        assert_eq!(lines_of(&site, table, &["id"]).await, ["1"]);
    }
}

#[tokio::test]
async fn a_saved_plan_takes_the_same_input_again() {
    let site = site_with("source.path = 'a.csv'");
    site.put("facts.json", pipe(&site, &["facts", "r.toml", "--source", "-"], "id\n1\n").stdout);
    let plan = ["plan", "r.toml", "--source", "-", "--facts", "facts.json", "--format", "json"];
    site.put("plan.json", pipe(&site, &plan, "id\n1\n").stdout);
    ended(pipe(&site, &["apply", "plan.json"], "other\n2\n"), 1);
    ended(pipe(&site, &["apply", "plan.json"], "id\n1\n"), 0);
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let site = site_with("source.path = 'a.csv'");
    let mut sparse: File = tempfile::tempfile().unwrap();
    sparse.set_len(Input::MAX_BYTES + 1).unwrap();
    let output = site.program(LOAD).stdin(sparse.try_clone().unwrap()).output().unwrap();
    assert!(ended(output, 1).contains("limit of 4 GiB"));
    assert_eq!(sparse.stream_position().unwrap(), 0);
}
