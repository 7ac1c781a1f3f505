//! The limits of docs/reference/limits.md, and the program under a cap on its address space.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};

use snowplan::{Dialect, ErrorKind};

use super::{row, watched};
use crate::support::loads::{lines, load};
use crate::support::site::{Site, program, repository};

#[tokio::test(flavor = "multi_thread")]
async fn local_files_that_pass_the_limit_on_columns_together_are_refused() {
    too_many_columns(Site::new(Dialect::DuckDb)).await;
    too_many_columns(Site::new(Dialect::Snowflake).uploading()).await;
}

async fn too_many_columns(site: Site) {
    for file in 0..3 {
        site.put(
            &format!("in/{file}.json"),
            format!("{{\"id\":{file},{}}}", row(5000, |n| format!("\"k{file}_{n}\":1"))),
        );
    }
    let (outcome, statements) = watched(&site, "").await;
    let error = outcome.unwrap_err();
    assert!(error.message().contains("1.json, the table would have more than 10000 columns"), "{error}");
    assert_eq!(error.kind(), ErrorKind::DataRefused);
    assert!(!statements.concat().contains("k0_1"));
}

#[tokio::test]
async fn keys_that_are_data_are_refused_with_remedies_that_work() {
    let site = Site::new(Dialect::DuckDb);
    site.put("in/a.jsonl", (0..1100).map(|n| format!("{{\"id\":{n},\"k{n}\":1}}\n")).collect::<String>());
    let error = watched(&site, "").await.0.unwrap_err();
    assert!(error.message().contains("1101 new columns, and a record has only about 2"), "{error}");
    assert_eq!(load(&site, "target_columns = ['id']", "in/").await.inserted, 1100);
    site.sql("DROP TABLE t").await;
    load(&site, "source.match_by = 'none'\ncolumns.record.select = '$1'", "in/").await;
    assert_eq!(lines(&site, &["record"]).await[0], r#"{"id":0,"k0":1}"#);
}

/// Loads with 4 GiB of address space and so many seconds of the processor.
fn capped(folder: &Path, request: &Path, seconds: u32) -> Output {
    let inner = program(folder);
    let mut shell = Command::new("/bin/sh");
    shell.current_dir(folder).env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.args(["-c", &format!("ulimit -v 4194304 && ulimit -t {seconds} && exec \"$0\" load \"$1\"")]);
    shell.arg(inner.get_program()).arg(request).output().unwrap()
}

/// One test, so that the planner is compiled for the cap only once. Other systems do not enforce it.
#[cfg(target_os = "linux")]
#[test]
fn under_a_cap_a_load_with_a_plugin_runs_and_each_limit_is_a_refusal() {
    let folder = tempfile::tempdir().unwrap();
    let output = capped(folder.path(), &repository().join("examples/rules/highest-version/load.toml"), 600);
    assert!(output.status.success() && output.stdout.starts_with(b"packages (merge)"), "{output:?}");

    // A gigabyte on one line, in a thousand members.
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&vec![b'x'; 1 << 20]).unwrap();
    let endless = packer.finish().unwrap().repeat(1024);
    let nested = format!("{{\"a\":{}", "[".repeat(100_000));
    let wide = [row(10_001, |n| format!("c{n}")), row(10_001, |_| "1".into())].join("\n");
    let long_select = format!("columns.a.select = '$1:a{}'", ".a".repeat(64));
    let deep_request = format!("a = {}", "[".repeat(100_000));
    for (name, content, settings, status, cause) in [
        ("endless.csv.gz", endless, "", 1, "header"),
        ("long.json", format!("{{\"a\":\"{}\"}}", "x".repeat(17 << 20)).into(), "", 1, "16 MiB"),
        ("nested.json", nested.into(), "", 1, "256"),
        ("wide.csv", wide.into(), "", 1, "10000"),
        ("name.csv", format!("id,{}\n1,2\n", "n".repeat(256)).into(), "", 1, "255"),
        ("a.json", "{}".into(), &long_select, 2, "64"),
        ("a.json", "{}".into(), &deep_request, 2, "64 levels"),
    ] {
        fs::write(folder.path().join(name), content).unwrap();
        fs::write(folder.path().join("r.toml"), format!("table = 't'\nsource.path = '{name}'\n{settings}")).unwrap();
        assert_refusal(&capped(folder.path(), "r.toml".as_ref(), 30), status, cause);
    }
    assert_refusal(&capped(folder.path(), "/dev/zero".as_ref(), 30), 2, "64 MiB");
}

#[track_caller]
fn assert_refusal(output: &Output, status: i32, cause: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && said.contains(cause) && said.contains("help: "), "{cause}: {said}");
}
