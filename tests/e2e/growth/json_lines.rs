//! JSON lines, which DuckDB reads in pieces and in their columns' types where that changes nothing.

use snowplan::Dialect;

use super::watched;
use crate::support::loads::lines;
use crate::support::site::Site;

const RECORDS: usize = 600;

/// Three megabytes. Each of three keys comes again and again, and only the order says which record wins.
fn records() -> Vec<String> {
    let padding = "x".repeat(5000);
    let record = |n| format!(r#"{{"id":{},	"at":{{"n":{n}}},"note":"a,\"é\"\\","padding":"{padding}"}}"#, n % 3);
    (0..RECORDS).map(record).collect()
}

#[tokio::test]
async fn it_gives_the_same_rows_however_it_is_read() {
    let records = records();
    for (text, is_in_pieces) in [
        (records.join("\n"), true),
        (records.join("\r\n") + "\r\n", true),
        (format!("\n{}", records.join("\n")), false),
        (records.join("\n") + "\r\n", false),
        (records.join("\n") + "\n \n", false),
        (format!("[{}]", records.join(",\n")), false),
    ] {
        let site = Site::new(Dialect::DuckDb);
        site.put("in/a.jsonl", text);
        let settings = "primary_keys = ['id']\ncolumns.n.select = '$1:at.n'";
        let (outcome, statements) = watched(&site, settings).await;
        assert_eq!(outcome.unwrap().rows_read, RECORDS as u64);
        let rows = [r#"0|597|a,"é"\"#, r#"1|598|a,"é"\"#, r#"2|599|a,"é"\"#];
        assert_eq!(lines(&site, &["id", "n", "note"]).await, rows);
        assert_eq!(statements.iter().any(|sql| sql.contains("read_csv")), is_in_pieces);
    }
}

#[tokio::test]
async fn a_malformed_number_is_refused_with_its_line_and_not_quoted() {
    let (site, mut records) = (Site::new(Dialect::DuckDb), records());
    records[499] = r#"{"id":1,"at":{"n":0471}}"#.into();
    site.put("in/a.jsonl", records.join("\n"));
    let error = watched(&site, "columns.n.select = '$1:at.n'").await.0.unwrap_err().to_string();
    assert!(error.contains("a.jsonl, line 500") && !error.contains("0471"), "{error}");
}

#[tokio::test]
async fn a_number_is_read_in_its_type_only_where_that_is_exact() {
    let site = Site::new(Dialect::DuckDb);
    for (data_type, number, is_typed) in [
        ("BIGINT", "-999999999999999999", true),
        ("BIGINT", "9223372036854775807", false),
        ("DECIMAL(18,2)", "9999999999999.99", true),
        ("DECIMAL(18,2)", "-1.15", true),
        ("DECIMAL(18,2)", "90071992547409.93", false),
        ("DECIMAL(38,9)", "999999.999999", true),
        ("DECIMAL(38,9)", "123456789.123457", false),
    ] {
        site.sql(&format!("CREATE OR REPLACE TABLE t (n {data_type})")).await;
        site.put("in/a.jsonl", format!("{{\"n\":{number}}}\n{{\"n\":null}}"));
        let (outcome, statements) = watched(&site, "track_files = false").await;
        outcome.unwrap();
        assert_eq!(lines(&site, &["n"]).await, [number, "NULL"]);
        assert_eq!(statements.concat().contains(&format!("\"n\": '{data_type}'")), is_typed, "{number}");
    }
    site.put("in/a.jsonl", "{\"n\":1.005}\n");
    site.sql("CREATE OR REPLACE TABLE t (n DECIMAL(18,2))").await;
    let error = watched(&site, "track_files = false").await.0.unwrap_err();
    assert!(error.details().concat().contains("1.005"), "{error}");
}
