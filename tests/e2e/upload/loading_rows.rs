//! An uploaded file gives the rows that it gives on DuckDB.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use regex_lite::Regex;
use snowplan::Dialect;

use crate::feeds::handed_over::xlsx::ledger;
use crate::support::advice::follow;
use crate::support::loads::{lines, load, snowflake, try_load};
use crate::support::site::{Site, parquet};
use crate::support::table::Table;

/// Loads the folder `in/` on both, and requires the same table and counts, or the same refusal. Gives either.
async fn alike(toml: &str, files: &[(&str, &[u8])]) -> Result<Table, String> {
    let (type_name, mut outcomes) = (Regex::new(", of type .*").unwrap(), Vec::new());
    for site in [Site::new(Dialect::DuckDb), snowflake().uploading()] {
        for (name, content) in files {
            site.put(&format!("in/{name}"), content);
        }
        outcomes.push(match try_load(&site, toml, "in/").await {
            Ok(report) => Ok((Table::read(&site, "t").await.unwrap(), report.rows_read, report.rejected)),
            Err(error) if error.details().is_empty() => panic!("{error}"),
            // The engines have their own names for types.
            Err(error) => Err(type_name.replace_all(&error.details().join("\n"), "").to_lowercase()),
        });
    }
    assert_eq!(outcomes[1], outcomes[0], "{toml}");
    outcomes.remove(0).map(|(table, ..)| table)
}

#[tokio::test(flavor = "multi_thread")]
async fn text_keeps_every_character_and_null_stays_apart_from_empty() {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(b"id,v\n8,packed\n").unwrap();
    let wide: Vec<u8> = "\u{feff}id\tv\r9\té😀\r".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, &[u8]); 5] = [
        ("a [1]*.csv", b"id,v\n1,\n2,\"\"\n3,\\N\n,\n4,\"a,\"\"b\"\"\r\nc\\\"\n5, x \n6,NULL\n"),
        ("b\\'.csv", b"id;v\r\n7;caf\xe9\n"),
        ("c.csv.gz", &packed.finish().unwrap()),
        ("d.tsv", &wide),
        ("e.csv", b"id,v\n"),
    ];
    let toml = "columns.file.metadata = 'file_name'\ncolumns.n.metadata = 'row_number'\n\
                columns.sum.metadata = 'content_key'\ncolumns.v.type = 'text'\nsource.encoding = 'WINDOWS1252'";
    let table = alike(toml, &files).await.unwrap();
    assert_eq!(table.rows.len(), 9);
    assert_eq!(table.lines(&["id", "v", "file"])[..2], ["1|NULL|in/a [1]*.csv", "2||in/a [1]*.csv"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn json_numbers_keep_their_text() {
    let records = br#"{"k": 1.10, "exact": 9e-05, "long": 123456789012345678901234567890.5, "doc": {"a":[1,null]}}
        {"k": 1.1, "exact": 1234567890123456789E1, "doc": "1", "flag": true}
        {"k": "\u00e9\"", "exact": null, "long": 1, "doc": null, "flag": null}
        {"k": 1e400, "doc": 2, "flag": false}"#;
    let toml = "primary_keys = ['k']\ncolumns.k.type = 'text'\ncolumns.exact.type = 'number(38,9)'\n\
                columns.first.select = '$1:doc.a[0]'";
    let table = alike(toml, &[("a.json", records)]).await.unwrap();
    assert_eq!(table.lines(&["k", "exact"]), ["1.10|0.00009", "1.1|12345678901234567890", "1e400|NULL", "é\"|NULL"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn parquet_values_keep_their_types_and_digits() {
    let values = "SELECT 9223372036854775807 AS big, 0.1::FLOAT AS single, 0.1::DOUBLE + 0.2 AS sum, 'nan'::DOUBLE AS nan, \
         '-inf'::DOUBLE AS low, 12.50::DECIMAL(9,2) AS price, '\\x00\\xFF'::BLOB AS bytes, ''::BLOB AS nothing, \
         true AS flag, DATE '0001-02-03' AS day, TIME '01:02:03.000004' AS clock, '' AS empty, NULL::INT AS absent, \
         TIMESTAMP_NS '2025-03-04 10:00:00.123456789' AS fine, TIMESTAMPTZ '2025-03-04 10:00:00+02' AS instant, \
         [1, 2] AS list, 9.5::DOUBLE AS as_text, TIMESTAMP '2025-03-04 10:00:00' AS moment";
    let (full, empty) = (parquet(values).await, parquet(&format!("{values} WHERE false")).await);
    let toml = "columns.as_text.type = 'text'\ncolumns.moment.type = 'text'";
    let table = alike(toml, &[("a.parquet", &full), ("b.parquet", &empty)]).await.unwrap();
    assert_eq!(table.lines(&["sum", "as_text", "moment"]), ["0.30000000000000004|9.5|2025-03-04 10:00:00"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn cells_keep_their_types_and_an_error_is_placed() {
    let book = ledger("id|code|day|v\nn:1|007|d:45322|n:0.5\nn:2|a&#10;\"b\"|d:45323|e:#N/A");
    let refusal = alike("", &[("a.xlsx", &book)]).await.unwrap_err();
    assert!(refusal.contains("in/a.xlsx, sheet \"ledger\", row 3"), "{refusal}");
    let table = alike("source.null_values = ['#N/A']", &[("a.xlsx", &book)]).await.unwrap();
    assert_eq!(table.lines(&["code", "day", "v"]), ["007|2024-01-31|0.5", "a\n\"b\"|2024-02-01|NULL"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn titles_footers_and_ragged_rows_leave_lines_as_an_editor_counts_them() {
    let files: [(&str, &[u8]); 1] = [("a.csv", b"Report\n\nid,v\n1,\"a\nb\"\n\n2,b,c\nx,d\n4,e\nTotal\n")];
    let toml = "source.skip_lines = 2\nsource.skip_footer = 1\ncolumns.id.type = 'bigint'\nmax_rejects = ";
    let refusal = alike(&format!("{toml}1"), &files).await.unwrap_err();
    assert!(refusal.contains("in/a.csv, line 7") && refusal.contains("in/a.csv, line 8"), "{refusal}");
    assert_eq!(alike(&format!("{toml}2"), &files).await.unwrap().lines(&["id"]), ["1", "4"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_last_record_wins_among_more_files_than_are_sent_at_once() {
    let files: Vec<_> = (10..45).map(|n| (format!("part={n}/a.csv"), format!("id,v\n1,x\n1,{n}\n{n},y\n"))).collect();
    let files: Vec<(&str, &[u8])> = files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
    let table = alike("primary_keys = ['id']\nsource.partitions = 'hive'", &files).await.unwrap();
    assert_eq!(table.rows.len(), 36);
    assert!(table.lines(&["id", "v", "part"]).contains(&"1|44|44".into()));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expression_sees_the_record_as_on_a_stage_and_needs_a_type() {
    let site = snowflake().uploading();
    site.put("a.csv", "id,v\n1,a\n");
    site.put("b.json", r#"{"id": 2, "v": "b"}"#);
    site.put("c.parquet", parquet("SELECT 3 AS id, 'c' AS v").await);
    follow(&site, "columns.more.expression = \"$2 || '!'\"", "a.csv", &["the type of more cannot be inferred"]).await;
    for path in ["b.json", "c.parquet"] {
        load(&site, "columns.more.expression = \"$1:v::VARCHAR || '!'\"", path).await;
    }
    assert_eq!(lines(&site, &["id", "more"]).await, ["1|a!", "2|b!", "3|c!"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_named_file_format_is_looked_up() {
    let site = snowflake().uploading();
    site.sql("CREATE FILE FORMAT hashes TYPE = CSV FIELD_DELIMITER = '#' SKIP_HEADER = 1 NULL_IF = ('none')").await;
    site.put("a.txt", "id#v\n1#none\n2#a,b\n");
    load(&site, "source.file_format = 'hashes'", "a.txt").await;
    assert_eq!(lines(&site, &["id", "v"]).await, ["1|NULL", "2|a,b"]);
}
