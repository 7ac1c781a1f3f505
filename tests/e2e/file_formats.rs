//! File formats, column matching, derived columns and inline rows.

use serde_json::json;
use snowplan::request::{Row, Source};
use snowplan::{Dialect, PlanOptions, Request};

use crate::support::loads::{account, lines, load, snowflake, try_load};
use crate::support::site::{Site, on_every_site};
use crate::support::standin::run_python;
use crate::support::table::Table;

on_every_site!(
    an_inline_format_says_how_to_read,
    a_whole_record_loads_into_one_column,
    columns_match_by_exact_name,
    columns_match_by_position,
    an_expression_works_in_every_mode_and_is_a_hazard,
    metadata_tells_when_and_from_what_a_row_was_read,
    inline_rows_load_in_batches_and_stay_out_of_the_plan,
);

async fn an_inline_format_says_how_to_read(site: Site) {
    site.put("a.txt", "title\nid|v|day\n1|'a|b'|31.01.2025\n2|NA|01.02.2025\n");
    let toml = "[source.file_format]\ntype = 'csv'\nfield_delimiter = '|'\nfield_optionally_enclosed_by = \"'\"\n\
                skip_header = 2\nnull_if = ['NA']\ndate_format = 'DD.MM.YYYY'";
    load(&site, toml, "a.txt").await;
    assert_eq!(lines(&site, &["id", "v", "day"]).await, ["1|a|b|2025-01-31", "2|NULL|2025-02-01"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_named_format_says_how_to_read() {
    let site = snowflake();
    site.sql(
        r#"CREATE FILE FORMAT tabs TYPE = CSV FIELD_DELIMITER = '\t' PARSE_HEADER = TRUE TRIM_SPACE = TRUE
           FIELD_OPTIONALLY_ENCLOSED_BY = '"' NULL_IF = ('\\N', 'NA')"#,
    )
    .await;
    site.put("a.dat", "id\tv\n1\t\"a\tb\"\n2\t\\N\n3\tNA\n4\t c \n");
    load(&site, "source.file_format = 'public.tabs'", "a.dat").await;
    assert_eq!(lines(&site, &["id", "v"]).await, ["1|a\tb", "2|NULL", "3|NULL", "4|c"]);

    for (toml, cause) in [("file_format = 'gone'", "GONE"), ("file_format = 'tabs'\nformat = 'json'", "is for csv")] {
        let error = try_load(&site, &format!("[source]\n{toml}"), "a.dat").await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_header_is_skipped_whatever_ends_the_records() {
    let site = snowflake();
    for (csv, toml) in [
        ("id,v\r1,a\r2,b\r", ""),
        ("Title,\rid,v\r1,a\r2,b", ""),
        ("id,v~1,a~2,b~", "source.file_format.record_delimiter = '~'"),
    ] {
        site.put("a.csv", csv);
        load(&site, &format!("mode = 'replace'\ncolumns.n.metadata = 'row_number'\n{toml}"), "a.csv").await;
        assert_eq!(lines(&site, &["id", "v", "n"]).await, ["1|a|1", "2|b|2"], "{csv:?}");
    }
}

const WRITE_TYPED_FILES: &str = r#"
import datetime, decimal, fastavro, pyarrow as pa, pyarrow.orc, pyarrow.parquet
at = datetime.datetime(2025, 7, 1, 12, 0, 0, 123456, datetime.timezone(datetime.timedelta(hours=2)))
row = {"id": 1, "amount": decimal.Decimal("0.123456789"), "tags": ["a"], "at": at}
table = pa.Table.from_pylist([row])
table = table.set_column(3, "at", table["at"].cast(pa.timestamp("ns", "UTC")))
pa.orc.write_table(table, "a.orc")
pa.parquet.write_table(table, "nanos.parquet")
pa.parquet.write_table(pa.table({"ID": [2], "extra": ["x"]}), "other.parquet")
pa.parquet.write_table(table, "int96.parquet", use_deprecated_int96_timestamps=True)
types = ["long", {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 9},
         {"type": "array", "items": "string"}, {"type": "long", "logicalType": "timestamp-micros"}]
fields = [{"name": name, "type": kind} for name, kind in zip(row, types)]
with open("a.avro", "wb") as file:
    fastavro.writer(file, {"type": "record", "name": "r", "fields": fields}, [row])
"#;

#[tokio::test(flavor = "multi_thread")]
async fn typed_files_keep_their_decimals_and_instants() {
    let site = snowflake();
    run_python(site.folder(), WRITE_TYPED_FILES);
    site.sql("CREATE FILE FORMAT plain TYPE = PARQUET").await;
    for (name, toml) in [
        ("a.avro", ""),
        ("a.orc", ""),
        ("int96.parquet", "columns.at.type = 'timestamp_tz'"),
        ("nanos.parquet", ""),
        ("nanos.parquet", "source.file_format = 'plain'"),
    ] {
        site.put(name, std::fs::read(site.folder().join(name)).unwrap());
        load(&site, toml, name).await;
        let rows = lines(&site, &["id", "amount", "tags", "at"]).await;
        assert_eq!(rows, [r#"1|0.123456789|["a"]|2025-07-01 10:00:00.123456"#], "{name} {toml}");
        site.sql("DROP TABLE t").await;
    }

    let bucket = account(&site).database();
    let folder = account(&site).root().join("s3").join(bucket).join("in/deep");
    std::fs::create_dir_all(&folder).unwrap();
    for name in ["nanos.parquet", "other.parquet"] {
        std::fs::copy(site.folder().join(name), folder.join(name)).unwrap();
    }
    site.sql(&format!("CREATE OR REPLACE STAGE landing URL = 's3://{bucket}/in'")).await;
    load(&site, "", "").await;
    assert_eq!(lines(&site, &["id", "amount", "extra"]).await, ["1|0.123456789|NULL", "2|NULL|x"]);
}

async fn a_whole_record_loads_into_one_column(site: Site) {
    site.put("a.json", r#"[{"a": 1}, {"b": [2]}]"#);
    load(&site, "source.match_by = 'none'\ncolumns.record.select = '$1'", "a.json").await;
    let table = Table::read(&site, "t").await.unwrap();
    assert_eq!(table.columns, [("record".into(), "json")]);
    assert_eq!(table.lines(&["record"]), [r#"{"a":1}"#, r#"{"b":[2]}"#]);
}

async fn columns_match_by_exact_name(site: Site) {
    site.sql(r#"CREATE TABLE t ("Id" INTEGER, "Name" TEXT)"#).await;
    site.put("same.csv", "Id,Name\n1,a\n");
    site.put("other.csv", "Id,NAME\n2,b\n");
    let toml = "schema_evolution = 'freeze'\nsource.match_by = 'exact-name'";
    load(&site, toml, "same.csv").await;
    let error = try_load(&site, toml, "other.csv").await.unwrap_err();
    assert!(error.message().contains("NAME"), "{error}");
    load(&site, "schema_evolution = 'freeze'", "other.csv").await;
    assert_eq!(lines(&site, &["id", "name"]).await, ["1|a", "2|b"]);
}

async fn columns_match_by_position(site: Site) {
    site.sql("CREATE TABLE t (id INTEGER, v TEXT, w TEXT DEFAULT 'unset')").await;
    site.put("all.csv", "1,a,b\n");
    site.put("some.csv", "c,2\n");
    let toml = "source.match_by = 'position'";
    load(&site, toml, "all.csv").await;
    let error = try_load(&site, toml, "some.csv").await.unwrap_err();
    assert!(error.to_string().contains("target_columns"), "{error}");
    load(&site, &format!("target_columns = ['v', 'id']\n{toml}"), "some.csv").await;
    assert_eq!(lines(&site, &["id", "v", "w"]).await, ["1|a|b", "2|c|unset"]);
}

async fn an_expression_works_in_every_mode_and_is_a_hazard(site: Site) {
    let field = if site.dialect() == Dialect::Snowflake { "$2" } else { "v" };
    let mut column =
        format!("primary_keys = ['id']\ncolumns.marked.expression = \"'{{' || {field} || '}}' -- braces\"");
    if site.dialect() == Dialect::Snowflake && !site.is_staged() {
        column.push_str("\ncolumns.marked.type = 'text'");
    }
    for (mode, csv, expected) in [
        ("append", "1,a", &["1|{a}"][..]),
        ("merge", "1,b", &["1|{b}"]),
        ("insert-new", "1,c\n2,c", &["1|{b}", "2|{c}"]),
        ("replace", "3,d", &["3|{d}"]),
    ] {
        site.put("a.csv", format!("id,v\n{csv}\n"));
        load(&site, &format!("mode = '{mode}'\n{column}"), "a.csv").await;
        assert_eq!(lines(&site, &["id", "marked"]).await, expected, "{mode}");
    }
    let request = site.request(&format!("table = 't'\n{column}"), "a.csv");
    let facts = site.loader().facts(&request).await.unwrap();
    let plan = site.loader().plan(&request, PlanOptions::default().facts(facts)).await.unwrap();
    let marked: Vec<bool> =
        plan.steps().filter(|step| step.sql().contains("-- braces")).map(|step| !step.hazards().is_empty()).collect();
    assert_eq!(marked, [true]);
}

async fn metadata_tells_when_and_from_what_a_row_was_read(site: Site) {
    site.put("in/a.csv", "id\n1\n2\n");
    site.put("in/b.csv", "id\n3\n");
    let toml =
        "[columns]\nchanged.metadata = 'modified_time'\nseen.metadata = 'scan_time'\nsum.metadata = 'content_key'";
    load(&site, toml, "in").await;
    let table = Table::read(&site, "t").await.unwrap();
    let distinct = site.sql("SELECT COUNT(DISTINCT sum), COUNT(sum) FROM t").await.rows.concat();
    assert_eq!(distinct, [Some("2".into()), Some("3".into())]);
    for line in table.lines(&["changed", "seen"]) {
        let (changed, seen) = line.split_once('|').unwrap();
        assert!(("2025"..=seen).contains(&changed) && seen < "3000", "{line}");
    }
}

async fn inline_rows_load_in_batches_and_stay_out_of_the_plan(site: Site) {
    let padding = "private".repeat(20_000);
    let mut rows: Vec<_> = (0..5).map(|n| json!({ "id": n % 4, "n": n, "v": padding })).collect();
    rows.push(json!({ "id": 9, "n": 5, "v": null }));
    let mut request = Request::new("t", Source::rows(rows.iter().map(|row| Row::new(row).unwrap())));
    request.primary_keys = vec!["id".into()];

    let options = PlanOptions::default().dialect(site.dialect());
    let plan = site.loader().plan(&request, options).await.unwrap();
    assert_eq!(plan.steps().filter(|step| step.purpose().starts_with("Copy rows")).count(), 3);
    assert!(!plan.to_json().contains("private") && !plan.to_sql().contains("private"));

    site.loader().load(&request).await.unwrap();
    assert_eq!(lines(&site, &["id", "n"]).await, ["0|4", "1|1", "2|2", "3|3", "9|5"]);
    assert_eq!(site.sql("SELECT id FROM t WHERE v IS NULL").await.rows, [[Some("9".into())]]);
}
