//! A large file of JSON lines, which DuckDB reads in pieces where its lines allow that.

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
