//! `diff`, `verify`, `why`, `undo` and `erase` reach the children.

use serde_json::json;
use snowplan::{Command, Diff, LoadOptions};

use super::children::{order, skus};
use super::{LINES, feed, json_lines};
use crate::safety::{RANKED, file};
use crate::support::site::{Site, on_both_engines};
use crate::undo::{cells, json, undo, verify};

on_both_engines!(each_table_of_the_family_is_shown_verified_and_undone, an_erased_key_leaves_no_item_anywhere);

fn request() -> String {
    format!("journal_days = 30\n{RANKED}{LINES}[[children.children]]\ntable = 'marks'\nfrom = 'marks'")
}

async fn run(site: &Site, command: Command) -> Vec<Diff> {
    let request = site.request(&format!("table = 't'\n{}", request()), "batch.jsonl");
    let diffs = site.shared_loader().command(&request.into(), &command, LoadOptions::default()).await;
    diffs.unwrap_or_else(|error| panic!("{command:?}: {error}"))
}

fn marked(id: u8, v: u8, mark: &str) -> serde_json::Value {
    json!({ "id": id, "v": v, "op": "u", "items": [{ "sku": mark, "marks": [mark] }] })
}

async fn each_table_of_the_family_is_shown_verified_and_undone(site: Site) {
    feed(&site, &request(), json!([order(1, 1, "ab"), marked(2, 1, "m")])).await;
    let next = json!([order(1, 2, "c"), marked(2, 2, "n")]);
    file(&site, &json_lines(&next));
    let foreseen: Vec<_> = run(&site, Command::Diff).await.iter().map(json).collect();
    assert_eq!(foreseen.iter().map(Vec::len).collect::<Vec<_>>(), [2, 3, 1]);
    feed(&site, &request(), next).await;
    assert_eq!(run(&site, Command::DiffRun("last".into())).await.iter().map(json).collect::<Vec<_>>(), foreseen);
    assert!(run(&site, Command::Why(vec![("id".into(), "1".into())])).await[1].to_string().contains("a -> c"));

    assert!(run(&site, verify()).await.iter().all(Diff::is_empty));
    site.sql("UPDATE lines SET sku = 'x' WHERE sku = 'c'").await;
    assert_eq!(run(&site, verify()).await.iter().map(Diff::is_empty).collect::<Vec<_>>(), [true, false, true]);
    site.sql("UPDATE lines SET sku = 'c' WHERE sku = 'x'").await;

    run(&site, undo("last")).await;
    assert_eq!(skus(&site).await, "1|0|a 1|1|b 2|0|m");
    assert!(cells(&site, "marks").await.concat().ends_with("value=m"));
}

async fn an_erased_key_leaves_no_item_anywhere(site: Site) {
    for v in 1..3 {
        feed(&site, &request(), json!([marked(1, v, &format!("secret{v}")), marked(2, v, "m")])).await;
    }
    run(&site, Command::Erase(vec![("id".into(), "1".into())])).await;
    feed(&site, &request(), json!([marked(1, 3, "secret3"), marked(2, 3, "n")])).await;
    for _ in 0..2 {
        run(&site, undo("last")).await;
        for table in site.tables().await {
            assert!(!cells(&site, &table).await.concat().contains("secret"), "{table}");
        }
    }
    assert_eq!(skus(&site).await, "2|0|m");
}
