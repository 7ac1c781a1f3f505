//! `snowplan init`, from the files or the tables to the right rows.

use snowplan::Dialect;

use super::{place, typed};
use crate::sources::server::FileServer;
use crate::support::loads::{lines, lines_of};
use crate::support::site::{Site, on_both_engines, on_every_site, repository};

on_every_site!(a_folder_of_tables_becomes_a_pipeline);
on_both_engines!(a_log_of_changes_is_recognised, live_tables_come_over_with_one_mark_loaded);

/// Loads by the draft as it stands, and gives it.
fn drafted(site: &Site, arguments: &str) -> String {
    let (text, _) = typed(site, &format!("init {arguments} -o -"), 0);
    std::fs::write(site.folder().join("draft.toml"), &text).unwrap();
    typed(site, "load draft.toml", 0);
    text
}

async fn a_folder_of_tables_becomes_a_pipeline(site: Site) {
    site.put("shop/orders/1.csv", "id,amount\n1,5\n2,7\nTotal,12\n");
    site.put("shop/customers/1.jsonl", r#"{"id": 1, "tags": ["a", "b"]}"#);
    let text = drafted(&site, &place(&site, "shop/"));
    assert_eq!(lines_of(&site, "orders", &["id", "amount"]).await, ["1|5", "2|7"], "{text}");
    assert_eq!(lines_of(&site, "customers_tags", &["value"]).await, ["a", "b"], "{text}");
}

async fn a_log_of_changes_is_recognised(site: Site) {
    site.put("dms/LOAD00000001.csv", "Op,id,v\nI,1,a\nI,2,b\n");
    site.put("dms/20260102-093000123.csv", "Op,id,v\nU,1,c\nD,2,b\n");
    drafted(&site, &format!("{} --table t", place(&site, "dms/")));
    assert_eq!(lines(&site, &["id", "v"]).await, ["1|c"]);

    let example = repository().join("examples/changes/debezium/data");
    for file in std::fs::read_dir(example).unwrap().map(Result::unwrap) {
        site.put(&format!("events/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    drafted(&site, &place(&site, "events/"));
    let by_hand = site.request("table = 'u'\nprimary_keys = ['id']\nsource.changes = 'debezium'", "events/");
    assert!(site.loader().load(&by_hand).await.unwrap().inserted > 0);
    assert_eq!(lines_of(&site, "events", &["id", "balance"]).await, lines_of(&site, "u", &["id", "balance"]).await);
}

async fn live_tables_come_over_with_one_mark_loaded(site: Site) {
    site.sql("CREATE TABLE orders (number INTEGER PRIMARY KEY, v INTEGER)").await;
    site.sql("CREATE TABLE clicks AS SELECT 'home' AS page").await;
    site.sql("INSERT INTO orders VALUES (1, 9)").await;
    site.put("in/orders/1.csv", "number,v\n1,1\n");
    site.put("in/clicks/1.csv", "page\nhome\n");
    let (said, _) = typed(&site, &format!("init {} --from-table '*'", place(&site, "in/")), 0);
    assert!(said.contains("snowplan load tables.toml --mark-loaded"), "{said}");
    typed(&site, "load tables.toml --mark-loaded", 0);

    site.put("in/orders/2.csv", "number,v\n2,1\n2,2\n");
    site.put("in/clicks/2.csv", "page\ncart\n");
    typed(&site, "load tables.toml", 0);
    assert_eq!(lines_of(&site, "orders", &["number", "v"]).await, ["1|9", "2|2"]);
    assert_eq!(lines_of(&site, "clicks", &["page"]).await, ["cart", "home"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_zone_that_the_times_name_is_written() {
    let (site, server) = (Site::new(Dialect::DuckDb), FileServer::start().await);
    server.put("/t.csv", "id,seen\n1,2026-07-01 10:00:00 CEST\n2,2026-01-01 10:00:00 CET\n");
    let text = drafted(&site, &format!("{}/t.csv", server.origin));
    let utc = site.sql("SELECT strftime(seen, '%H') FROM t ORDER BY id").await;
    assert_eq!(utc.rows, [[Some("08".into())], [Some("09".into())]], "{text}");

    // Ireland and Israel have an IST too.
    site.put("b.csv", "id,seen\n1,2026-07-01 10:00:00 IST\n");
    let (text, _) = typed(&site, "init b.csv -o -", 0);
    assert!(text.contains("\n# timezone = \"Asia/Kolkata\""), "{text}");
}

#[test]
fn nothing_is_offered_that_the_data_do_not_bear_out() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "customer_id,day,op,price\n1,25/12/25,add,€5\n1,26/12/25,add,€6\n");
    let (text, _) = typed(&site, "init a.csv -o -", 0);
    assert!(text.contains("\ndate_format = \"%d/%m/%y\"") && text.contains("currency = \"€\""), "{text}");
    for unfounded in ["primary_keys =", "deletes =", "%m/%d", "\"$\"", "£"] {
        assert!(!text.contains(unfounded), "{unfounded} in {text}");
    }
}

#[test]
fn a_draft_turns_no_safeguard_off() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "sku,name\nA1,nut\n");
    let keyed = drafted(&site, "a.csv").replace("# primary_keys", "primary_keys");
    site.put("draft.toml", keyed);
    site.put("a.csv", "sku,name\nN/A,screw\nN/A,washer\n");
    assert!(typed(&site, "load draft.toml", 1).1.contains("N/A"));
}

#[tokio::test]
async fn a_key_that_only_ties_children_merges_no_rows() {
    let site = Site::new(Dialect::DuckDb);
    site.put("t/1.jsonl", r#"{"user_id": 1, "event": "click", "tags": ["a"]}"#);
    drafted(&site, "t");
    site.put("t/2.jsonl", r#"{"user_id": 1, "event": "buy", "tags": ["b"]}"#);
    typed(&site, "load draft.toml", 0);
    assert_eq!(lines(&site, &["event"]).await, ["buy", "click"]);
}

#[test]
fn what_no_setting_reads_stays_as_it_is() {
    let files = [
        ("shapes.jsonl", "{\"id\": 1, \"points\": [1.5]}\n{\"id\": 2, \"points\": [[1.5, 2]]}\n"),
        ("times.csv", "id,seen\n1,2025-06-04 10:00:00 CST\n"),
    ];
    for (path, content) in files {
        let site = Site::new(Dialect::DuckDb);
        site.put(path, content);
        assert!(!drafted(&site, path).contains("refused"));
    }
}
