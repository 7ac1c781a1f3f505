//! DuckDB's lists, structs, maps and variants.

use snowplan::Dialect;

use crate::support::loads::{lines, lines_of, load};
use crate::support::site::{Site, parquet};

/// A type, the JSON that fits it with what it then holds, and the JSON that does not fit.
type Trial = (&'static str, &'static [(&'static str, &'static str)], &'static [&'static str]);

const TRIALS: [Trial; 9] = [
    ("DOUBLE[]", &[("[1,2.5,null]", "[1.0, 2.5, NULL]"), ("[]", "[]")], &["[\"x\"]", "1", "{}", "[true]"]),
    ("FLOAT[2]", &[("[0.1,0.2]", "[0.1, 0.2]")], &["[1]", "[1,2,3]"]),
    ("DECIMAL(9,2)[]", &[("[1.50,2]", "[1.50, 2.00]")], &["[1.00000000000000000001]", "[1.005]", "[1e9]"]),
    ("INTEGER[][]", &[("[[1],[2.0]]", "[[1], [2]]")], &["[[1.5]]", "[1]"]),
    (
        r#"STRUCT(a INTEGER, "b, ""c" VARCHAR)"#,
        &[(r#"{"b, \"c":"x","a":1}"#, r#"{'a': 1, 'b, "c': x}"#), (r#"{"a":1}"#, r#"{'a': 1, 'b, "c': NULL}"#)],
        &[r#"{"a":1,"d":2}"#, r#"{"a":1.5}"#, r#"{"A":1}"#, "[]"],
    ),
    ("MAP(VARCHAR, DECIMAL(4,1))", &[(r#"{"k":1.5}"#, "{k=1.5}")], &[r#"{"k":1.55}"#]),
    (
        "TIMESTAMP[]",
        &[(r#"["2025-03-04T10:00:00"]"#, "['2025-03-04 10:00:00']")],
        &[r#"["2025-03-04T10:00:00+02:00"]"#],
    ),
    (
        "VARIANT",
        &[(r#"{"b":0.1,"a":"1.00000000000000000001"}"#, "{'a': 1.00000000000000000001, 'b': 0.1}"), ("1e2", "100.0")],
        &["12345678901234567890.55", "[123456789012345678901234567890]", "1e400"],
    ),
    ("ENUM('a', 'b)')[]", &[(r#"["a"]"#, "[a]")], &[r#"["c"]"#]),
];

#[tokio::test(flavor = "multi_thread")]
async fn every_member_fits_or_the_row_is_rejected() {
    for (data_type, fitting, misfits) in TRIALS {
        let site = Site::of_newest_format().await;
        site.sql(&format!("CREATE TABLE t (v {data_type})")).await;
        let values = fitting.iter().map(|(json, _)| json).chain(misfits);
        site.put("a.jsonl", values.map(|json| format!("{{\"v\":{json}}}\n")).collect::<Vec<_>>().concat());
        load(&site, "max_rejects = 9", "a.jsonl").await;
        let held = site.sql("SELECT CAST(v AS VARCHAR) FROM t ORDER BY rowid").await.rows;
        let expected: Vec<_> = fitting.iter().map(|(_, text)| vec![Some((*text).to_owned())]).collect();
        assert_eq!(held, expected, "{data_type}");
        assert_eq!(lines_of(&site, "t_rejects", &["raw_value"]).await.len(), misfits.len(), "{data_type}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_in_a_csv_field_is_proved_too() {
    let site = Site::new(Dialect::DuckDb);
    site.sql("CREATE TABLE t (id INTEGER, v DECIMAL(9,2)[])").await;
    site.put("a.csv", "id,v\n1,\"[1,2.5]\"\n2,[1.005]\n3,\n4,[x]\n");
    load(&site, "max_rejects = 2", "a.csv").await;
    assert_eq!(lines(&site, &["id"]).await, ["1", "3"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_parquet_variant_keeps_its_decimals() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.parquet", parquet("SELECT {a: 12345678901234567890.55}::VARIANT AS v").await);
    load(&site, "columns = { a.select = '$1:v:a', whole.select = '$1' }", "a.parquet").await;
    let row = r#"{"a":12345678901234567890.55}|12345678901234567890.55|{"v":{"a":12345678901234567890.55}}"#;
    assert_eq!(lines(&site, &["v", "a", "whole"]).await, [row]);
}

#[tokio::test]
async fn paths_that_share_one_parse_keep_their_keys_apart_and_their_digits() {
    const LONG: &str = "0.10000000000000000001";
    let site = Site::new(Dialect::DuckDb);
    let columns = r#"[columns]
a.select = '$1:payload:id'
b.select = '$1:payload:ID'
c.select = '$1:payload."é%41/~ ""x"[1]'
d.value = '"_snowplan_at/d"'"#;
    for before in [r#""schema":{"n":1.50}"#, r#""a\"payload":"1.50,""#, r#""schema":{"payload":"\"2.50"}"#] {
        site.put("a.jsonl", format!(r#"{{{before},"payload":{{"id":{LONG},"ID":"1.50","é%41/~ \"x":[0,7]}}}}"#));
        load(&site, &format!("mode = 'replace'\nsource.match_by = 'none'\n{columns}"), "a.jsonl").await;
        assert_eq!(
            lines(&site, &["a", "b", "c", "d"]).await,
            [format!("{LONG}|1.50|7|\"_snowplan_at/d\"")],
            "{before}"
        );
    }
}

#[tokio::test]
async fn numbers_keep_their_digits_over_many_lines_and_strings_stay_whole() {
    let site = Site::new(Dialect::DuckDb);
    let members = [r#""a":["2.50",1.50,-0,10,1e-07]"#, r#""b":"\\""#, r#""c":0.10"#, r#""d":"\"-0\n""#];
    for gap in ["", "\n", "\r\n  "] {
        site.put("a.json", format!("{{\"v\":{{{gap}{}{gap}}}}}", members.join(&format!("{gap},{gap}"))));
        load(&site, "mode = 'replace'", "a.json").await;
        assert_eq!(lines(&site, &["v"]).await, [format!("{{{}}}", members.join(","))], "{gap:?}");
    }
}
