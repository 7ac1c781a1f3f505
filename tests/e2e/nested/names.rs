//! `column_names` and `was`.

use serde_json::json;
use snowplan::Command;

use super::{LINES, columns, rows};
use crate::safety::{KEYED, feed, file, refused};
use crate::support::loads::{assert_foretold, dry_run};
use crate::support::site::{Site, on_both_engines, on_every_site};
use crate::undo::protection::{governed, seen_by_a_bound_role};
use crate::undo::{try_command, undo};

on_every_site!(snake_case_needs_no_quotes, a_rename_keeps_the_values_the_memory_and_the_journal);
on_both_engines!(
    snake_case_finds_the_columns_of_a_table_that_exists,
    from_that_would_strand_a_column_is_refused,
    a_renamed_key_is_renamed_in_the_children,
);

const SNAKE: &str = "column_names = 'snake_case'\n";

async fn snake_case_needs_no_quotes(site: Site) {
    let header = "Order ID,orderDate,HTTPStatus,Größe (m²),2nd,select,Order,group,current_date,%,名前";
    feed(&site, &format!("{SNAKE}primary_keys = ['Order ID']"), &format!("{header}\n1,a,b,c,d,e,f,g,h,i,j\n")).await;
    let found = columns(&site, "t").await;
    assert!(
        ["order_id:", "order_date:", "http_status:", "grosse_m2:"].iter().all(|name| found.contains(name)),
        "{found}"
    );
    let names: Vec<&str> = found.split(' ').map(|column| column.split(':').next().unwrap()).collect();
    let mut values = site.sql(&format!("SELECT {} FROM t", names.join(", "))).await.rows.concat();
    values.sort();
    assert_eq!(values.into_iter().flatten().collect::<String>(), "1abcdefghij");

    feed(&site, &format!("{SNAKE}primary_keys = ['order_id']"), "ORDER_ID,Order Date\n1,z\n").await;
    assert_eq!((columns(&site, "t").await, rows(&site, "t", "order_date").await), (found, "z".into()));
    refused(&site, SNAKE, file(&site, "Order ID,orderId\n1,2\n"), &["Order ID", "orderId"]).await;
}

async fn snake_case_finds_the_columns_of_a_table_that_exists(site: Site) {
    let toml =
        "primary_keys = ['Order ID']\nreplication_keys = ['rowVersion']\ndeletes = { column = 'Op', values = ['d'] }\n";
    feed(&site, toml, "Order ID,rowVersion,Op\n1,1,u\n2,5,d\n").await;
    feed(&site, &format!("{SNAKE}{toml}"), "Order ID,rowVersion,Op,Ship To\n1,2,u,x\n2,4,u,y\n").await;
    assert_eq!(columns(&site, "t").await, "op:text order id:integer rowversion:integer ship_to:text");
    assert_eq!(rows(&site, "t", "rowversion ship_to").await, "2|x");
}

async fn a_rename_keeps_the_values_the_memory_and_the_journal(site: Site) {
    let request = |key: &str, rank: &str| {
        format!(
            "journal_days = 30\nprimary_keys = ['{key}']\nreplication_keys = ['{rank}']\nunchanged.null = true\n\
             deletes = {{ column = 'op', values = ['d'] }}\n"
        )
    };
    feed(&site, &request("id", "v"), "id,v,op,Order Date\n1,1,u,a\n2,5,d,\n3,1,u,c\n4,1,u,e\n").await;
    feed(&site, &request("id", "v"), "id,v,op,Order Date\n1,9,u,\n").await;
    let erase = Command::Erase(vec![("id".into(), "4".into())]);
    try_command(&site, &request("id", "v"), "batch.csv", erase).await.unwrap();

    let toml = request("order_id", "version")
        + "[columns]\norder_id.was = 'id'\nversion.was = 'v'\nordered_on.was = 'Order Date'";
    let path = file(&site, "id,v,op,Order Date\n1,5,u,b\n2,4,u,late\n4,2,u,erased\n");
    let renaming = site.request(&format!("table = 't'\n{toml}"), path);
    let dry = dry_run(&site, &renaming).await;
    assert!(columns(&site, "t").await.contains("order date"));
    assert_foretold(&dry, &site.shared_loader().load(&renaming).await);
    assert_eq!(columns(&site, "t").await, "op:text order_id:integer ordered_on:text version:integer");
    assert_eq!(rows(&site, "t", "order_id version ordered_on").await, "1|9|b 3|1|c");

    feed(&site, &toml, "order_id,version,op,ordered_on\n3,2,u,d\n4,3,u,erased\n").await;
    assert_eq!(rows(&site, "t", "order_id version ordered_on").await, "1|9|b 3|2|d");
    for _ in 0..3 {
        try_command(&site, &toml, path, undo("last")).await.unwrap();
    }
    assert_eq!(rows(&site, "t", "order_id version ordered_on").await, "1|1|a 3|1|c");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rename_keeps_the_tags() {
    let site = governed().await;
    feed(&site, KEYED, "id,op\na,secret1\n").await;
    site.sql("ALTER TABLE t MODIFY COLUMN op SET TAG pii = 'a'").await;
    feed(&site, &format!("{KEYED}columns.note.was = 'op'"), "id,op\nb,secret2\n").await;
    assert_eq!(rows(&site, "t", "note").await, "secret1 secret2");
    assert!(!seen_by_a_bound_role(&site, "t").await.contains("secret"));
}

async fn from_that_would_strand_a_column_is_refused(site: Site) {
    feed(&site, KEYED, "id,Order Date\n1,a\n").await;
    let toml = format!("{KEYED}columns.ordered_on.from = 'Order Date'");
    crate::support::advice::follow(&site, &toml, file(&site, "id,Order Date\n2,b\n"), &["was"]).await;
    assert_eq!(rows(&site, "t", "id ordered_on").await, "1|a 2|b");
    site.sql("ALTER TABLE t ADD COLUMN other TEXT").await;
    refused(&site, &format!("{KEYED}columns.other.was = 'ordered_on'"), "batch.csv", &["has both"]).await;
}

async fn a_renamed_key_is_renamed_in_the_children(site: Site) {
    super::feed(
        &site,
        &format!("{KEYED}{LINES}"),
        json!([{ "id": 1, "items": [{ "a": 1 }] }, { "id": 2, "items": [{ "a": 2 }] }]),
    )
    .await;
    let toml = format!("primary_keys = ['key']\ncolumns.key.was = 'id'\n{LINES}columns.b.was = 'a'");
    super::feed(&site, &toml, json!([{ "id": 1, "items": [{ "a": 3 }] }])).await;
    assert_eq!(columns(&site, "lines").await, "_index:integer b:integer t_key:integer");
    assert_eq!(rows(&site, "lines", "t_key b").await, "1|3 2|2");
}
