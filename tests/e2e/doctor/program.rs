//! The command: its output and its exit status.

use serde_json::{Value, json};
use snowplan::{Dialect, ErrorKind, LoadOptions};

use crate::support::site::Site;

fn run(site: &Site, args: &[&str]) -> (i32, String, String) {
    let output = site.program(args).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_json_has_a_version_and_neither_secret_nor_data() {
    let site = Site::new(Dialect::Snowflake);
    site.sql("CREATE TABLE t AS SELECT 'live-value' AS a").await;
    std::fs::write(site.folder().join("r.toml"), "table = 't'\nsource.rows = [{ a = 'inline-value' }]").unwrap();
    let (status, stdout, stderr) = run(&site, &["doctor", "r.toml", "--json"]);
    let report: Value = serde_json::from_str(&stdout).unwrap();
    assert_eq!(
        (status, &report["format_version"], &report["passed"]),
        (0, &json!(1), &json!(true)),
        "{stdout}{stderr}"
    );
    for private in ["live-value", "inline-value", "stand-in-password", "USER_", "127.0.0.1", "standin"] {
        assert!(!stdout.contains(private), "{private}");
    }
    let log = site.account().unwrap().log();
    assert_eq!((log["logins"].as_array().unwrap().len(), &log["open_sessions"]), (1, &json!(0)));
    let sent = log["statements"].as_array().unwrap().len();
    assert!(sent <= 125, "{sent}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_login_is_a_failed_check() {
    let site = Site::new(Dialect::Snowflake);
    let refusal =
        json!({ "route": "login", "action": "error", "code": "390100", "message": "ALICE is unknown", "times": -1 });
    site.account().unwrap().faults(json!([refusal]));
    let (status, text, _) = run(&site, &["doctor"]);
    assert!(status == 1 && text.starts_with("fails") && text.contains("ALICE is unknown"), "{text}");
    let (status, stdout, _) = run(&site, &["doctor", "--json"]);
    let login = &serde_json::from_str::<Value>(&stdout).unwrap()["checks"][0];
    assert_eq!((status, &login["id"], &login["outcome"]), (1, &json!("login"), &json!("fails")));
    assert!(!stdout.contains("ALICE"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_session_is_an_error_and_no_verdict_on_the_account() {
    let site = Site::new(Dialect::Snowflake);
    site.account().unwrap().faults(json!([{ "sql": "^BEGIN", "action": "lose-session" }]));
    let error = site.loader().doctor(None, LoadOptions::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
}

#[tokio::test(flavor = "multi_thread")]
async fn duckdb_has_nothing_to_check() {
    let site = Site::new(Dialect::DuckDb);
    let (status, _, stderr) = run(&site, &["doctor"]);
    assert!(status == 2 && stderr.contains("add --snowflake"), "{stderr}");
    let error = site.loader().doctor(None, LoadOptions::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRequest);
    assert!(!site.folder().join("snowplan.duckdb").exists());
}
