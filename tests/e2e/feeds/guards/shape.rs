//! Files that are not the table's kind of data, and what a result says of columns.

use super::refused;
use crate::support::advice::{applied, follow};
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_both_engines};

const REPLACE: &str = "mode = 'replace'\n";

async fn with_items(site: &Site) {
    site.sql("CREATE OR REPLACE TABLE t AS SELECT 1::BIGINT AS id, 'nut'::TEXT AS item").await;
}

async fn a_file_that_shares_no_column_is_refused(site: Site) {
    with_items(&site).await;
    site.put("csv/a.csv", "id,item\n2,bolt\n");
    site.put("csv/b.csv", "<html>\n<body>Forbidden</body>\n</html>\n");
    site.put("json/a.jsonl", r#"{"id":2,"item":"bolt","error":null}"#);
    site.put("json/b.jsonl", r#"{"error":"rate limit"}"#);
    for (more, path) in [
        ("", "csv/b.csv"),
        ("", "csv/"),
        ("", "json/"),
        ("recreate = true", "json/b.jsonl"),
        ("columns.origin.expression = \"'erp'\"", "csv/b.csv"),
        ("source.match_by = 'none'\ncolumns.id.select = '$1:id'", "json/b.jsonl"),
    ] {
        let error = refused(&site, &format!("{REPLACE}{more}"), path).await;
        assert!(error.contains("shares no column") && error.contains("/b."), "{error}");
        assert!(!error.contains("/a.") && !error.contains("html"), "{error}");
    }
    site.sql("DROP TABLE t").await;
    assert!(refused(&site, "", "csv/").await.contains("b.csv shares no column with the other files"));
}

async fn a_file_that_belongs_all_the_same_can_be_vouched_for(site: Site) {
    with_items(&site).await;
    site.put("new.jsonl", r#"{"weight":2.5}"#);
    site.put("german.csv", "nummer,artikel\n2,bolt\n");
    follow(&site, "", "german.csv", &["shares no column"]).await;
    follow(&site, "", "new.jsonl", &["shares no column"]).await;
    site.put("wrapped.json", r#"{"data":[{"id":3,"item":"pin"}]}"#);
    follow(&site, "", "wrapped.json", &["one JSON object", "records"]).await;
    assert_eq!(
        lines(&site, &["id", "item", "weight"]).await,
        ["1|nut|NULL", "2|bolt|NULL", "3|pin|NULL", "NULL|NULL|2.5"]
    );
}

async fn a_respelled_header_is_mapped_or_declared(site: Site) {
    site.put("1.csv", "Order ID,unitPrice\n2,3.5\n");
    let create = "CREATE OR REPLACE TABLE t (order_id BIGINT, unit_price DECIMAL(9,2))";
    for request in
        ["track_files = false", "primary_keys = ['order_id']", "mode = 'replace'\nschema_evolution = 'ignore'"]
    {
        site.sql(create).await;
        let error = try_load(&site, request, "1.csv").await.unwrap_err();
        let mapped = applied(request, error.advice().unwrap());
        // A missing key is named before the other columns are looked at.
        if request.starts_with("primary_keys") {
            follow(&site, &mapped, "1.csv", &["from = \"unitPrice\""]).await;
        } else {
            load(&site, &mapped, "1.csv").await;
        }
        assert_eq!(lines(&site, &["order_id", "unit_price"]).await, ["2|3.5"]);
    }
    let request = "schema_evolution = 'freeze'\ntrack_files = false";
    let error = try_load(&site, request, "1.csv").await.unwrap_err();
    load(&site, &applied(request, error.advice().unwrap().split_once("; ").unwrap().1), "1.csv").await;
    assert_eq!(lines(&site, &["order_id", "order id", "unitprice"]).await, ["2|NULL|NULL", "NULL|2|3.5"]);
}

async fn a_result_names_the_columns_that_differ(site: Site) {
    with_items(&site).await;
    site.put("1.csv", "id,colour,junk\n2.5,red,x\n");
    let request = format!(
        "{REPLACE}require_columns = false\nschema_evolution = 'widen'\ntarget_columns = ['id', 'item', 'colour']"
    );
    std::fs::write(site.folder().join("load.toml"), site.request_text(&format!("table = 't'\n{request}"), "1.csv"))
        .unwrap();
    let text = site.program(&["load", "load.toml"]).output().unwrap();
    let [result, warnings] = [text.stdout, text.stderr].map(|bytes| String::from_utf8(bytes).unwrap().to_lowercase());
    assert!(result.contains("; added colour; widened id; lacked item; left out junk;"), "{result}{warnings}");
    assert_eq!(warnings, "");

    let json = site.program(&["load", "load.toml", "--json"]).output().unwrap().stdout.to_ascii_lowercase();
    let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
    let named = ["added", "widened", "lacked", "left_out"].map(|kind| json[format!("{kind}_columns")].to_string());
    assert_eq!(named, ["[]", "[]", r#"["item"]"#, r#"["junk"]"#]);
}

async fn require_columns_wants_every_column_that_has_no_default(site: Site) {
    site.sql("CREATE TABLE t (id BIGINT, item TEXT, origin TEXT DEFAULT 'erp')").await;
    site.put("in/a.csv", "id,item\n1,nut\n");
    site.put("in/b.csv", "id\n2\n");
    let request = "require_columns = true";
    assert!(refused(&site, request, "in/").await.contains(": item (in some files)"));
    load(&site, request, "in/a.csv").await;
    follow(&site, request, "in/b.csv", &["require_columns is set: item"]).await;
    assert_eq!(lines(&site, &["id", "item", "origin"]).await, ["1|nut|erp", "2|NULL|erp"]);
}

on_both_engines!(
    a_file_that_shares_no_column_is_refused,
    a_file_that_belongs_all_the_same_can_be_vouched_for,
    a_respelled_header_is_mapped_or_declared,
    a_result_names_the_columns_that_differ,
    require_columns_wants_every_column_that_has_no_default,
);
