//! `from`, `value`, `from_path` and `select`.

use super::{refused, warning};
use crate::support::advice::applied;
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_every_site, parquet};
use crate::support::table::Table;

async fn from_renames_a_field_in_every_format(site: Site) {
    site.put("in/a.csv", "Order ID,a,b\n1,x,y\n");
    site.put("in/b.jsonl", r#"{"order id":2,"a":"x","b":"y"}"#);
    site.put("in/c.jsonl", r#"{"id":3,"a":"x","b":"y"}"#);
    site.put("in/d.parquet", parquet("SELECT 4 AS \"Order ID\", 'x' AS a, 'y' AS b").await);
    let request = "primary_keys = ['id']
        columns = { id.from = 'Order ID', a.from = 'b', b.from = 'a', again.from = 'a', lost.from = 'Nowhere' }";
    let report = load(&site, request, "in/").await;
    assert_eq!(lines(&site, &["id", "a", "b", "again"]).await, ["1|y|x|x", "2|y|x|x", "3|y|x|x", "4|y|x|x"]);
    assert_eq!(Table::read(&site, "t").await.unwrap().columns.len(), 4);
    assert!(warning(&report, "no file has the field \"Nowhere\"").is_some(), "{report:?}");
}

async fn constants_and_parts_of_the_path_fill_columns(site: Site) {
    site.put("in/stock_2026-01-02.csv", "id,origin\n1,own\n");
    site.put("in/stock_2026-01-03.csv", "id,origin\n2,own\n");
    site.put("in/stock_2026-01-04.json", r#"{"id":3}"#);
    site.put("in/stock_2026-01-05.parquet", parquet("SELECT 4 AS id").await);
    let request = r#"[columns]
        day.from_path = 'stock_(\d{4}-\d\d-\d\d)'
        origin.value = "o'1\\"
        code.value = '12'
        rate = { value = '1.5', type = 'number(5,2)' }
        n.value = -7
        ok.value = true"#;
    load(&site, request, "in/").await;
    let expected = [1, 2, 3, 4].map(|id| format!(r"{id}|2026-01-0{}|o'1\|12|1.5|-7|true", id + 1));
    assert_eq!(lines(&site, &["id", "day", "origin", "code", "rate", "n", "ok"]).await, expected);
    let families: Vec<&str> = Table::read(&site, "t").await.unwrap().columns.iter().map(|own| own.1).collect();
    assert_eq!(families, ["text", "date", "integer", "integer", "boolean", "text", "decimal"]);

    site.put("in/stock_latest.csv", "id\n5\n");
    refused(&site, request, "in/", &["does not match", "stock_latest.csv"]).await;
}

async fn a_part_of_the_path_is_proved_like_any_value(site: Site) {
    site.put("in/31.01.2026.csv", "id\n1\n");
    site.put("in/32.01.2026.csv", "id\n2\n");
    let request = r"source.date_format = '%d.%m.%Y'
        columns.day = { from_path = '/([\d.]+)\.csv', type = 'date' }";
    refused(&site, request, "in/", &["32.01.2026"]).await;
    load(&site, &format!("max_rejects = 1\n{request}"), "in/").await;
    assert_eq!(lines(&site, &["id", "day"]).await, ["1|2026-01-31"]);
}

async fn a_list_selects_the_first_that_is_not_null(site: Site) {
    site.put(
        "in/a.jsonl",
        r#"{"after":{"id":1},"before":{"id":9}}
           {"after":null,"before":{"id":2}}
           {"after":{"id":null},"before":{"id":3}}
           {"after":{"id":"NA"},"id":4}"#,
    );
    site.put("in/b.parquet", parquet("SELECT {'id': NULL::INT} AS after, 5 AS id UNION ALL SELECT {'id': 6}, 9").await);
    let request = "source = { match_by = 'none', null_values = ['NA'] }
        columns.id.select = ['$1:after:id', '$1:before:id', '$1:id']";
    load(&site, request, "in/").await;
    site.put("c.csv", "7,9\n,8\n");
    load(&site, "source.match_by = 'none'\ncolumns.id.select = ['$1', '$2']", "c.csv").await;
    assert_eq!(lines(&site, &["id"]).await, ["1", "2", "3", "4", "5", "6", "7", "8"]);
}

async fn a_select_that_matches_no_record_is_reported(site: Site) {
    let late = format!("{}{}", "{\"id\":1,\"c\":{\"empty\":null}}\n".repeat(1001), r#"{"id":2,"c":{"late":1}}"#);
    site.put("a.jsonl", late);
    let request = "columns = { late.select = '$1:c:late', empty.select = '$1:c:empty', slip.select = '$1:c:Late' }";
    refused(&site, &format!("require_columns = true\n{request}"), "a.jsonl", &["$1:c:Late", "matches no record"]).await;
    let report = load(&site, request, "a.jsonl").await;
    let unmatched: Vec<&String> = report.warnings.iter().filter(|text| text.contains("matches no record")).collect();
    assert!(matches!(unmatched[..], [only] if only.contains("$1:c:Late")), "{unmatched:?}");
}

async fn a_select_by_a_headers_name_is_pointed_to_from(site: Site) {
    site.put("a.csv", "id,Full Name\n1,Ada\n");
    for select in ["Full Name", "$1:\"Full Name\""] {
        let error = try_load(&site, &format!("columns.name.select = '{select}'"), "a.csv").await.unwrap_err();
        assert!(error.advice().unwrap().contains("remove select"), "{error}");
        load(&site, &applied("track_files = false", error.advice().unwrap()), "a.csv").await;
    }
    site.put("b.csv", "doc,id\n\"{\"\"id\"\":\"\"Bo\"\"}\",2\n");
    load(&site, "columns.name.select = '$1:id'", "b.csv").await;
    assert_eq!(lines(&site, &["id", "name"]).await, ["1|Ada", "1|Ada", "2|Bo"]);
}

#[test]
fn a_list_of_paths_is_read_and_written_as_a_list() {
    let text = "table = 't'\nsource.path = 'a'\ncolumns.id.select = ['$1:a', '$1:b']";
    let request = snowplan::request::parse(text).unwrap();
    assert_eq!(request.columns["id"].select.as_ref().unwrap().as_slice(), ["$1:a", "$1:b"]);
    assert_eq!(serde_json::to_string(&request.columns["id"]).unwrap(), r#"{"select":["$1:a","$1:b"]}"#);
    assert!(snowplan::request::parse("table = 't'\nsource.path = 'a'\ncolumns.id.select = []").is_err());
}

/// The files are large enough to be read by several threads.
#[tokio::test]
async fn many_words_for_null_keep_the_order_of_the_records() {
    let site = Site::new(snowplan::Dialect::DuckDb);
    for file in 1..=3 {
        let rows: Vec<String> = (1..=130_000).map(|number| number.to_string()).collect();
        site.put(&format!("in/{file}.csv"), format!("n\n{}\n", rows.join("\n")));
    }
    let request = "force = true\nsource.null_values = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h']
        columns = { n.type = 'number(38,0)', place.metadata = 'row_number' }";
    load(&site, request, "in/").await;
    assert_eq!(site.sql("SELECT count(*) FROM t WHERE n = place").await.rows, [[Some("390000".to_owned())]]);
}

on_every_site!(
    from_renames_a_field_in_every_format,
    constants_and_parts_of_the_path_fill_columns,
    a_part_of_the_path_is_proved_like_any_value,
    a_list_selects_the_first_that_is_not_null,
    a_select_that_matches_no_record_is_reported,
    a_select_by_a_headers_name_is_pointed_to_from,
);
