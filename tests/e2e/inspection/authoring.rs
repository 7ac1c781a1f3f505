//! Help with writing a request: `init`, and faults that say where they are.

use std::fs;

use serde_json::Value;
use snowplan::{Dialect, PlanOptions, Policy, request};

use super::{assert_mentions, fails, succeeds, values};
use crate::support::site::{Site, builder};

#[tokio::test]
async fn init_writes_a_request_that_loads_and_never_overwrites() {
    let site = Site::new(Dialect::DuckDb);
    let header = "Order ID,zip,\"say \"\"hi\"\"\",a.b,price,updated_by,updated_at,blank";
    let rows = "1,007,x,true,1.50,me,2025-01-02T00:00:00Z,\n1,008,y,false,2.25,me,2025-01-01T00:00:00Z,";
    site.put("in/Web Orders.csv", format!("{header}\n{rows}\n"));
    assert_mentions(&succeeds(&mut site.program(&["init", "in/Web Orders.csv"])), &["snowplan load web_orders.toml"]);
    let written = || fs::read_to_string(site.folder().join("web_orders.toml")).unwrap();
    let text = written();
    assert_mentions(&text, &["zip = { type = \"text\" }", "updated_at = { type = \"timestamp_tz\" }"]);
    succeeds(&mut site.program(&["load", "web_orders.toml"]));
    assert_eq!(values(&site, "SELECT zip FROM web_orders").await, ["007", "008"]);

    let keyed = text.replace("# primary_keys", "primary_keys").replace("# replication_keys", "replication_keys");
    site.put("web_orders.toml", keyed.replace("\"web_orders\"", "'keyed'"));
    succeeds(&mut site.program(&["load", "web_orders.toml"]));
    assert_eq!(values(&site, "SELECT zip FROM keyed").await, ["007"]);

    let before = written();
    fails(&mut site.program(&["init", "in/Web Orders.csv"]), 2, &["web_orders.toml", "exists already", "--output"]);
    assert_eq!(written(), before);
    fails(&mut site.program(&["init", "absent.csv"]), 1, &["no files found at absent.csv"]);
    assert!(!site.folder().join("absent.toml").exists());
}

#[tokio::test]
async fn init_declares_the_types_that_a_load_would_infer() {
    let site = Site::new(Dialect::DuckDb);
    site.put(
        "data/a.json",
        r#"{"i": 2, "n": 123456789012345678901, "d": 0.1, "f": 1e300, "o": {"a": [1]}, "t": "10:00:00"}"#,
    );
    let typed = "SELECT 1::INT AS i, 1.5::DECIMAL(4,1) AS m, 'a'::BLOB AS b, uuid() AS u, [1] AS l, DATE '2025-01-01' AS day, \
                 TIMESTAMP '2025-01-01 10:00:00' AS at, TIMESTAMP_NS '2025-01-01 10:00:00.123456789' AS ns";
    site.sql(&format!("COPY ({typed}) TO '{}'", site.folder().join("data/b.parquet").display())).await;
    site.put(
        "requests/inferred.toml",
        "table = 'inferred'\ncolumn_names = 'snake_case'\nsource = { path = '../data', flatten = 1 }",
    );
    succeeds(&mut site.program(&["init", "data", "--table", "declared", "--output", "requests/declared.toml"]));
    assert_mentions(&fs::read_to_string(site.folder().join("requests/declared.toml")).unwrap(), &["\"../data\""]);
    succeeds(&mut site.program(&["load", "requests/declared.toml", "requests/inferred.toml"]));
    for query in ["DESCRIBE", "FROM"] {
        assert_eq!(site.sql(&format!("{query} declared")).await, site.sql(&format!("{query} inferred")).await);
    }
}

/// `^` marks the place that the error must point at.
#[tokio::test]
async fn faults_that_the_planner_finds_point_at_their_value() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id\n1\n");
    let valid = "table = 't'\nsource.path = 'a.csv'\n";
    let additions = [
        "[columns.a]\ntype = 'text'\n[columns.b]\ntype = ^'txet'",
        "columns.a = { type = 'date', select = ^'no path' }",
        "columns.a.tags = { ok = '1', 'a.b.c.d' = ^'2' }",
        "primary_keys = ['id', 'é', ^'ID']",
        "primary_keys = ['id', ^'absent']",
        "mode = ^'merge'",
        "replication_keys = ^['id']",
        "recreate = ^true",
        "tag_schema = ^'one'",
        "source.date_format = ^'%Q'",
        "source.pattern = ^'('",
        "source.file_format = { type = 'csv', skip_header = ^'x' }",
        "mode = 'replace'\n[[checks]]\nmax_shrink = 0.5\n[[checks]]\nmax_shrink = ^1.5\n[[checks]]\nmin_rows = 1",
        "primary_keys = ['id']\n[qualify]\nplugin = 'a.wasm'\nsha256 = ^'abc'",
    ];
    let others = [
        "# café\rtable = ^'a.b.c.d'\rsource.path = 'a.csv'\r",
        "table = 't'\r\n[source]\r\npath = ^'s3://b/a.csv'\r\n",
        "{\"table\": \"t\", \"source\": {\"path\": \"a.csv\"},\n \"columns\": {\"é\": {\"type\": ^\"txet\"}}}",
    ];
    let loader = builder().build();
    for marked in additions.map(|addition| format!("{valid}{addition}")).into_iter().chain(others.map(String::from)) {
        let before = marked.split_once('^').unwrap().0.replace("\r\n", "\n");
        let lines: Vec<&str> = before.split(['\n', '\r']).collect();
        let mut request = request::parse(&marked.replace('^', "")).unwrap();
        request.folder = site.folder().into();
        let error = loader.plan(&request, PlanOptions::default()).await.unwrap_err();
        assert_eq!(
            error.position(),
            Some((lines.len(), lines.last().unwrap().chars().count() + 1)),
            "{marked}\n{error}"
        );
    }

    let mut replaced = request::parse(valid).unwrap();
    replaced.table = "a.b.c.d".into();
    assert_eq!(loader.plan(&replaced, PlanOptions::default()).await.unwrap_err().position(), None);
}

#[tokio::test]
async fn faults_that_the_host_finds_point_at_their_value() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id\n1\n");
    site.put("rule.wasm", "text");
    let restricted = builder().policy(Policy::restricted().data_folder(site.folder())).build();
    let trusting = builder().build();
    let pinned = format!("qualify = {{ plugin = 'rule.wasm', sha256 = ^'{}' }}", "0".repeat(64));
    for (loader, marked) in [
        (&restricted, "role = ^'admin'"),
        (&restricted, "checks = [{ min_rows = 1 }, { condition = ^'true' }]"),
        (&restricted, "columns.a = { type = 'text', expression = ^'1' }"),
        (&restricted, "source.files = ['a.csv', ^'../../b.csv']"),
        (&restricted, "qualify.plugin = ^'rule.wasm'"),
        (&trusting, "source.pattern = ^'('"),
        (&trusting, "qualify.plugin = ^'absent.wasm'"),
        (&trusting, "qualify.plugin = ^'rule.wasm'"),
        (&trusting, &pinned),
    ] {
        let text = format!("table = 't'\nprimary_keys = ['id']\nsource.path = 'a.csv'\n{}", marked.replace('^', ""));
        let mut request = request::parse(&text).unwrap();
        request.folder = site.folder().into();
        let error = loader.plan(&request, PlanOptions::default()).await.unwrap_err();
        assert_eq!(error.position(), Some((4, marked.find('^').unwrap() + 1)), "{marked}\n{error}");
    }
}

#[test]
fn the_program_prints_the_place() {
    let site = Site::new(Dialect::DuckDb);
    site.put("bad.toml", "table = 't'\nsource.path = 'a.csv'\ncolumns.a.type = 'txet'");
    fails(&mut site.program(&["load", "bad.toml"]), 2, &["error: bad.toml:3:18: column a has the unknown type"]);
    let line: Value =
        serde_json::from_slice(&site.program(&["load", "bad.toml", "--json"]).output().unwrap().stdout).unwrap();
    assert_eq!((&line["error"]["line"], &line["error"]["column"]), (&3.into(), &18.into()));
}

#[test]
fn deep_nesting_is_refused() {
    let dotted = format!("{{ {}a = ", "a.".repeat(70));
    for text in [
        format!("table = 't'\nsource.rows = [{}", "[".repeat(1_000_000)),
        format!("table = 't'\nsource.rows = [{}1{}]", dotted.repeat(70), "}".repeat(70)),
        format!("{{\"table\": \"t\",\n\"source\": {}", "{\"a\":".repeat(1_000_000)),
    ] {
        let error = request::parse(&text).unwrap_err();
        assert_eq!(
            (error.message(), error.position().unwrap().0),
            ("the request is nested more than 64 levels deep", 2)
        );
    }
}
