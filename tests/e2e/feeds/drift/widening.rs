//! `schema_evolution = "widen"`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use snowplan::{Dialect, ErrorKind, Hazard, LoadOptions, SessionError, SessionErrorKind};

use super::{WIDEN, family};
use crate::support::advice::follow;
use crate::support::loads::{account, lines, load, snowflake, try_load};
use crate::support::site::{Site, on_every_site, parquet};
use crate::support::table::Table;
use crate::support::tap::{When, tapped};

async fn columns_follow_their_values(site: Site) {
    site.put("1.csv", "id,kg,rate,day,at,shipped,note\n1,4,0.5,2025-03-04,2025-03-04 10:00:00,,a\n");
    site.put("2.csv", "id;kg;rate;day;at;shipped;note;more\n2;2,5;0,1234567891;2025-03-05 10:30:00;2025-03-05 10:00:00.1234567;25/03/2025;7;x\n");
    let request = format!("{WIDEN}primary_keys = ['id']");
    load(&site, &request, "1.csv").await;
    let denying = LoadOptions::default().deny([Hazard::ChangesTypes]);
    let denied =
        site.shared_loader().load_with(&site.request(&format!("table = 't'\n{request}"), "2.csv"), denying).await;
    assert_eq!(denied.unwrap_err().kind(), ErrorKind::Denied);
    load(&site, &request, "2.csv").await;
    assert_eq!(
        lines(&site, &["id", "kg", "rate", "day", "at", "shipped", "note", "more"]).await,
        [
            "1|4|0.5|2025-03-04 00:00:00|2025-03-04 10:00:00|NULL|a|NULL",
            "2|2.5|0.1234567891|2025-03-05 10:30:00|2025-03-05 10:00:00.1234567|2025-03-25|7|x"
        ]
    );
    assert_eq!([family(&site, "shipped").await, family(&site, "note").await], ["date", "text"]);
    assert_eq!(load(&site, &request, "2.csv").await.skipped, 1);
}

async fn json_and_parquet_widen_too(site: Site) {
    site.put("1.jsonl", r#"{"id":1,"price":4.0,"n":1}"#);
    site.put("2.jsonl", r#"{"id":2,"price":2.5,"n":2}"#);
    site.put("3.parquet", parquet("SELECT 3 AS id, 3 AS price, 0.25::DECIMAL(5,2) AS n").await);
    for file in ["1.jsonl", "2.jsonl", "3.parquet"] {
        load(&site, WIDEN, file).await;
    }
    assert_eq!(lines(&site, &["id", "price", "n"]).await, ["1|4|1", "2|2.5|2", "3|3|0.25"]);
}

async fn text_and_floats_must_be_declared_and_keep_every_live_value(site: Site) {
    site.put("1.csv", "id,code,big,x\n1,7,9007199254740993,0.1\n");
    site.put("2.csv", "id,code,big,x\n2,A7,1,1e-50\n");
    load(&site, WIDEN, "1.csv").await;
    let before = Table::read(&site, "t").await;
    assert_eq!(try_load(&site, WIDEN, "2.csv").await.unwrap_err().kind(), ErrorKind::DataRefused);
    let declared = format!("{WIDEN}columns.code.type = 'text'\ncolumns.x.type = 'float'\n");
    for lossy in ["columns.big.type = 'float'", "columns.big.type = 'date'", "columns.big.type = 'number(5,0)'"] {
        let error = try_load(&site, &format!("{declared}{lossy}"), "2.csv").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DataRefused, "{error}");
    }
    assert_eq!(Table::read(&site, "t").await, before);
    load(&site, &declared, "2.csv").await;
    assert_eq!(lines(&site, &["id", "code", "big"]).await, ["1|7|9007199254740993", "2|A7|1"]);
    assert_eq!(site.sql("SELECT id FROM t WHERE x = 0.1::DOUBLE").await.rows, [[Some("1".into())]]);
}

async fn text_becomes_a_declared_type_only_if_no_value_or_key_is_lost(site: Site) {
    site.sql("CREATE TABLE t (k VARCHAR, day VARCHAR, zip VARCHAR)").await;
    site.sql("INSERT INTO t VALUES ('1.1', '2025-03-04', '007'), ('1.10', NULL, '1')").await;
    site.put("1.csv", "k,day,zip\n2,2025-03-05,2\n");
    let request = format!("{WIDEN}primary_keys = ['k']\n");
    for lossy in ["columns.k.type = 'number(9,2)'", "columns.zip.type = 'int'"] {
        let error = try_load(&site, &format!("{request}{lossy}"), "1.csv").await.unwrap_err();
        assert!(error.message().contains("live or remembered values would change"), "{error}");
    }
    let kept = load(&site, "primary_keys = ['k']\ncolumns.day.type = 'date'", "1.csv").await;
    assert!(kept.warnings.iter().any(|warning| warning.contains("schema_evolution = \"widen\"")), "{kept:?}");
    load(&site, &format!("{request}columns.day.type = 'date'"), "1.csv").await;
    assert_eq!(family(&site, "day").await, "date");
    assert_eq!(lines(&site, &["k", "day"]).await, ["1.10|NULL", "1.1|2025-03-04", "2|2025-03-05"]);
}

async fn an_empty_table_keeps_its_text_columns(site: Site) {
    site.sql("CREATE TABLE t (zip VARCHAR)").await;
    site.put("1.csv", "zip\n12345\n");
    load(&site, WIDEN, "1.csv").await;
    assert_eq!(family(&site, "zip").await, "text");
}

/// After a fault before or after any statement, the first file is still known as loaded.
async fn a_fault_at_any_step_leaves_the_old_table_or_the_new(site: Site) {
    site.put("in/1.csv", "id,kg\n1,4\n");
    site.put("in/2.csv", "id,kg\n2,2.5\n");
    let request = site.request(&format!("table = 't'\n{WIDEN}"), "in/");
    let mut interrupted = 0;
    for moment in 0.. {
        site.sql("DROP TABLE IF EXISTS t").await;
        site.sql("DROP TABLE IF EXISTS _snowplan_files").await;
        load(&site, "", "in/1.csv").await;
        let seen = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&seen);
        let loader = tapped(&site, move |when, sql| {
            // Until the table is touched, a fault is like any other.
            let is_late =
                counter.load(Ordering::SeqCst) > 0 || sql.starts_with("CREATE OR REPLACE TABLE") || sql == "BEGIN";
            let fails = is_late && when == When::Before && counter.fetch_add(1, Ordering::SeqCst) == moment;
            async move { if fails { Err(SessionError::new(SessionErrorKind::Rejected, "broken")) } else { Ok(()) } }
        });
        if loader.load(&request).await.is_ok() {
            break;
        }
        interrupted += 1;
        assert_eq!(lines(&site, &["id", "kg"]).await, ["1|4"]);
        assert_eq!(load(&site, WIDEN, "in/").await.inserted, 1, "after a fault at {moment}");
        assert_eq!(load(&site, WIDEN, "in/").await.rows_read, 0);
    }
    assert!(interrupted >= 5);
    assert_eq!(load(&site, WIDEN, "in/").await.rows_read, 0);
    assert_eq!(lines(&site, &["id", "kg"]).await, ["1|4", "2|2.5"]);
}

on_every_site!(
    columns_follow_their_values,
    json_and_parquet_widen_too,
    text_and_floats_must_be_declared_and_keep_every_live_value,
    text_becomes_a_declared_type_only_if_no_value_or_key_is_lost,
    an_empty_table_keeps_its_text_columns,
    a_fault_at_any_step_leaves_the_old_table_or_the_new,
);

#[tokio::test(flavor = "multi_thread")]
async fn a_rebuilt_table_keeps_its_grants_tags_defaults_and_files() {
    let site = snowflake();
    for sql in [
        "CREATE TAG pii",
        "CREATE TRANSIENT TABLE t (id INT NOT NULL PRIMARY KEY, kg INT WITH TAG (pii = 'weight') COMMENT 'it''s net',
           origin VARCHAR DEFAULT 'erp') CLUSTER BY (id) COMMENT = 'stock' WITH TAG (pii = 'some')",
        "GRANT SELECT ON TABLE t TO ROLE reader",
    ] {
        account(&site).sql(sql);
    }
    site.put("1.csv", "id,kg\n1,4\n");
    site.put("2.csv", "id,kg\n2,2.5\n");
    load(&site, "mode = 'append'", "1.csv").await;
    let surroundings = async || {
        let mut described = site.sql("DESC TABLE t").await.rows;
        described[1].remove(1);
        let shown = site.sql("SHOW TABLES LIKE 't'").await.rows.remove(0);
        let tags = "SELECT column_name, tag_value, level FROM TABLE(information_schema.tag_references_all_columns('t', 'table'))";
        let grants: Vec<_> =
            site.sql("SHOW GRANTS ON TABLE t").await.rows.into_iter().map(|row| row[1..].to_vec()).collect();
        (described, [shown[4].clone(), shown[6].clone()], site.sql(tags).await.rows, grants)
    };
    let before = surroundings().await;
    // A load that tracks nothing itself.
    load(&site, &format!("{WIDEN}primary_keys = ['id']"), "2.csv").await;
    assert_eq!(surroundings().await, before);
    assert_eq!(lines(&site, &["id", "kg", "origin"]).await, ["1|4|erp", "2|2.5|erp"]);
    assert_eq!(load(&site, "mode = 'append'", "1.csv").await.rows_read, 0);
    account(&site).sql("ALTER TABLE t SET COMMENT = 'rewritten by hand'");
    // That has taken away the old table's id, so the file's rows are looked for.
    let error = try_load(&site, "mode = 'append'", "1.csv").await.unwrap_err();
    assert!(error.to_string().contains("--mark-loaded"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_default_takes_its_columns_new_type_or_stops_the_change() {
    let site = snowflake();
    site.sql("CREATE TABLE t (id INT, kg NUMBER(5,2) DEFAULT 1.5, code VARCHAR DEFAULT 'none')").await;
    site.sql("INSERT INTO t VALUES (1, 4, '7')").await;
    site.put("text.csv", "id,kg,code\n2,heavy,8\n");
    load(&site, &format!("{WIDEN}columns.kg.type = 'text'"), "text.csv").await;
    site.sql("INSERT INTO t (id, code) VALUES (3, '9')").await;
    assert_eq!(lines(&site, &["id", "kg"]).await, ["1|4", "2|heavy", "3|1.5"]);

    site.put("number.csv", "id,kg,code\n4,light,10\n");
    let error = try_load(&site, &format!("{WIDEN}columns.code.type = 'integer'"), "number.csv").await.unwrap_err();
    assert!(error.message().contains("CODE cannot change") && error.advice().unwrap().contains("default"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_table_is_not_rebuilt_without_what_it_has() {
    let site = snowflake();
    site.put("1.csv", "kg\n2.5\n");
    for (definition, lost) in
        [("(kg INT WITH MASKING POLICY mask)", "policies"), ("(kg INT) CHANGE_TRACKING = TRUE", "streams")]
    {
        account(&site).sql(&format!("CREATE OR REPLACE TABLE t {definition}"));
        let error = try_load(&site, WIDEN, "1.csv").await.unwrap_err();
        assert!(error.message().contains(lost), "{error}");
        assert_eq!(family(&site, "kg").await, "integer");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_column_that_duckdb_cannot_alter_refuses_or_rejects_the_value() {
    let site = Site::new(Dialect::DuckDb);
    site.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)").await;
    site.put("1.csv", "id,n\n10000000000,1\n2,10000000000\n");
    let report = follow(&site, "primary_keys = ['id']", "1.csv", &["line 2", "does not fit id"]).await;
    assert_eq!((report.rejected, lines(&site, &["id", "n"]).await), (1, vec!["2|10000000000".to_owned()]));
}
