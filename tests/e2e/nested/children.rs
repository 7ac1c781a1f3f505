//! A child table is a function of its parent table.

use serde_json::{Value, json};
use snowplan::PlanOptions;

use super::{LINES, columns, feed, json_lines, rows};
use crate::safety::{self, DELETING, KEYED, RANKED, file, refused};
use crate::support::advice::follow;
use crate::support::loads::{assert_foretold, dry_run, try_load};
use crate::support::site::{Site, on_both_engines, on_every_site};

on_every_site!(lines_follow_the_change_that_wins, items_are_typed_and_proved_as_records_are);
on_both_engines!(
    a_child_that_is_added_later_gets_the_items_of_the_live_rows,
    every_mode_keeps_them_in_step,
    what_cannot_be_a_child_is_refused,
    a_plan_from_saved_facts_has_them,
    a_change_log_has_them,
);

pub(super) fn order(id: u8, v: u8, skus: &str) -> Value {
    json!({ "id": id, "v": v, "op": "u", "items": skus.chars().map(|sku| json!({ "sku": sku })).collect::<Vec<_>>() })
}

pub(super) async fn skus(site: &Site) -> String {
    rows(site, "lines", "t_id _index sku").await
}

async fn lines_follow_the_change_that_wins(site: Site) {
    let toml = &format!("{DELETING}{LINES}");
    let first = json!([order(1, 2, "ab"), order(1, 1, "xyz"), order(2, 1, "aa"), order(3, 1, "c"), order(4, 1, "d")]);
    let report = feed(&site, toml, first).await;
    assert_eq!((report.inserted, report.children_inserted, &report.warnings[..]), (4, Some(6), &[][..]));
    assert_eq!(skus(&site).await, "1|0|a 1|1|b 2|0|a 2|1|a 3|0|c 4|0|d");

    let next =
        json!([order(1, 1, "q"), order(2, 2, ""), { "id": 3, "v": 2, "op": "d" }, order(4, 2, "d"), order(5, 1, "ab")]);
    let request = site.request(&format!("table = 't'\n{toml}"), file(&site, &json_lines(&next)));
    let dry = dry_run(&site, &request).await;
    let real = site.shared_loader().load(&request).await;
    let report = real.clone().unwrap();
    assert_eq!((report.children_inserted, report.children_deleted), (Some(2), Some(3)));
    assert_foretold(
        &dry,
        &real.map(|mut own| {
            (own.children_inserted, own.children_deleted) = (None, None);
            own
        }),
    );
    assert_eq!(skus(&site).await, "1|0|a 1|1|b 4|0|d 5|0|a 5|1|b");

    feed(&site, toml, json!([order(1, 3, ""), { "id": 5, "v": 2, "op": "u", "items": null }])).await;
    assert_eq!(skus(&site).await, "4|0|d");
    assert!(site.tables().await.iter().all(|name| !name.contains("temp")));
}

async fn items_are_typed_and_proved_as_records_are(site: Site) {
    let toml = &format!(
        "{KEYED}[[children]]\ntable = 'lines'\nfrom = '$1:cart:items'\nflatten = 1\ncolumns.qty.type = 'number(3,1)'\n\
         [[children.children]]\ntable = 'marks'\nfrom = 'marks'"
    );
    let item =
        r#"{"zip":"007","qty":1.5,"price":12345678901234567890.123,"box":{"on":"2026-01-02"},"marks":["a",null,"b"]}"#;
    let record = |item: &str| format!("{{\"id\":1,\"cart\":{{\"items\":[{{}},{item}]}}}}");
    safety::feed(&site, toml, &record(item)).await;
    assert_eq!(
        columns(&site, "lines").await,
        "_index:integer box_on:date marks:json price:decimal qty:decimal t_id:integer zip:text"
    );
    let lines = "0|NULL|NULL|NULL|NULL 1|007|1.5|12345678901234567890.123|2026-01-02";
    assert_eq!(rows(&site, "lines", "_index zip qty price box_on").await, lines);
    assert_eq!(rows(&site, "marks", "lines_t_id lines__index _index value").await, "1|1|0|a 1|1|1|NULL 1|1|2|b");

    refused(&site, toml, file(&site, &record(&item.replace("1.5", "1.55"))), &["batch.jsonl", "1.55", "qty"]).await;
    assert_eq!(rows(&site, "lines", "_index zip qty price box_on").await, lines);
    let report = safety::feed(&site, toml, &record(r#"{"gift":true}"#)).await;
    assert_eq!(report.added_columns.concat().to_lowercase(), "lines.gift");
    assert_eq!(rows(&site, "lines", "_index zip gift").await, "0|NULL|NULL 1|NULL|true");
    assert_eq!(rows(&site, "marks", "value").await, "");
}

async fn a_child_that_is_added_later_gets_the_items_of_the_live_rows(site: Site) {
    let old = json!({ "id": 2, "v": 1, "op": "u", "items": [{ "sku": "b", "note": "n" }] });
    feed(&site, RANKED, json!([order(1, 1, "a"), old])).await;
    for _ in 0..2 {
        feed(&site, &format!("{RANKED}{LINES}"), json!([order(1, 2, "c"), order(3, 1, "d")])).await;
        assert_eq!(rows(&site, "lines", "t_id sku note").await, "1|c|NULL 2|b|n 3|d|NULL");
        site.sql("DROP TABLE lines").await;
    }
}

async fn every_mode_keeps_them_in_step(site: Site) {
    for (mode, expected) in [
        ("mode = 'append'", "1|0|a 1|0|c 2|0|b 3|0|d"),
        ("mode = 'insert-new'", "1|0|a 2|0|b 3|0|d"),
        ("mode = 'replace'", "1|0|c 3|0|d"),
        ("mode = 'replace'\nreplace_by = ['id']", "1|0|c 2|0|b 3|0|d"),
        ("snapshot.as_of.column = 'v'", "1|0|c 3|0|d"),
    ] {
        for (v, first, second) in [(1, order(1, 1, "a"), order(2, 1, "b")), (2, order(1, 2, "c"), order(3, 2, "d"))] {
            site.put(&format!("{v}.jsonl"), json_lines(&json!([first, second])));
            try_load(&site, &format!("{KEYED}{mode}\n{LINES}"), &format!("{v}.jsonl")).await.expect(mode);
        }
        assert_eq!(skus(&site).await, expected, "{mode}");
        for table in site.tables().await {
            site.sql(&format!("DROP TABLE {table}")).await;
        }
    }
}

async fn what_cannot_be_a_child_is_refused(site: Site) {
    let (toml, path) = (&format!("{KEYED}{LINES}"), file(&site, &json_lines(&json!([order(1, 1, "a")]))));
    refused(&site, LINES, path, &["primary_keys"]).await;
    refused(&site, &toml.replace("'lines'", "'T'"), path, &["named twice"]).await;
    refused(&site, &toml.replace("items", "item"), path, &["item"]).await;
    let level =
        |depth: usize| format!("[[children{}]]\ntable = 'c{depth}'\nfrom = 'items'\n", ".children".repeat(depth));
    refused(&site, &format!("{KEYED}{}", (0..5).map(level).collect::<String>()), path, &["at most 4 levels"]).await;
    refused(&site, toml, file(&site, r#"{"id":1,"items":{"sku":"a"}}"#), &["no arrays", "batch.jsonl"]).await;
    refused(&site, toml, file(&site, r#"{"id":1,"items":[{"t_id":5}]}"#), &["t_id"]).await;
    assert_eq!(site.tables().await, [""; 0]);

    site.sql("CREATE TABLE lines AS SELECT 7 AS other").await;
    refused(&site, toml, file(&site, r#"{"id":1,"items":[1]}"#), &["no column t_id"]).await;
    site.sql("DROP TABLE lines").await;
    let decimals = r#"{"id":1,"items":[{"n":"5"},{"n":"NA"},{"n":"7"}]}"#;
    follow(&site, toml, file(&site, decimals), &["NA"]).await;
    assert_eq!(rows(&site, "lines", "n").await, "5 7 NULL");
}

async fn a_plan_from_saved_facts_has_them(site: Site) {
    let path = file(&site, &json_lines(&json!([order(1, 1, "ab")])));
    let (request, loader) = (site.request(&format!("table = 't'\n{KEYED}{LINES}"), path), site.shared_loader());
    let facts = loader.facts(&request).await.unwrap();
    let plan = loader.plan(&request, PlanOptions::default().facts(facts)).await.unwrap();
    loader.apply(&plan, snowplan::LoadOptions::default()).await.unwrap();
    assert_eq!(skus(&site).await, "1|0|a 1|1|b");
    let offline = loader.plan(&request, PlanOptions::default().dialect(site.dialect())).await.unwrap();
    assert!(offline.to_sql().to_lowercase().contains("lines"));
}

async fn a_change_log_has_them(site: Site) {
    let event = |op: &str, lsn: u8, row: Value| {
        let (before, after) = if op == "d" { (row, Value::Null) } else { (Value::Null, row) };
        json!({ "op": op, "before": before, "after": after, "source": { "lsn": lsn } })
    };
    let toml = &format!("{KEYED}source.changes = 'debezium'\n{LINES}");
    feed(&site, toml, json!([event("u", 3, order(1, 1, "c")), event("c", 2, order(2, 1, "d"))])).await;
    feed(&site, toml, json!([event("c", 1, order(1, 1, "ab")), event("d", 4, json!({ "id": 2 }))])).await;
    assert_eq!(skus(&site).await, "1|0|c");
}
