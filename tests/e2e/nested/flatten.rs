//! Objects become columns.

use serde_json::{Value, json};

use super::{columns, feed, json_lines, rows};
use crate::safety::{self, KEYED, cured, file, refused};
use crate::support::site::{Site, on_both_engines, on_every_site};

on_every_site!(members_are_typed_and_proved_as_fields_are);
on_both_engines!(
    a_null_object_empties_its_columns_and_an_absent_member_is_asked_about,
    what_is_not_always_an_object_loses_no_value,
    names_that_collide_and_keys_that_are_data_are_refused,
    a_member_can_be_a_key_and_a_rank,
);

const FLAT: &str = "source.flatten = 2\n";

async fn members_are_typed_and_proved_as_fields_are(site: Site) {
    let first =
        r#"{"id":1,"to":{"zip":"007","a.b":"2026-01-02","geo":{"lat":12345678901234567890.123,"more":{"x":1}}}}"#;
    safety::feed(&site, FLAT, &format!("{first}\n{}", json!({ "id": 2, "to": { "zip": "12" } }))).await;
    assert_eq!(columns(&site, "t").await, "id:integer to_a.b:date to_geo_lat:decimal to_geo_more:json to_zip:text");
    assert_eq!(
        rows(&site, "t", "id to_zip to_a.b to_geo_lat to_geo_more").await,
        r#"1|007|2026-01-02|12345678901234567890.123|{"x":1} 2|12|NULL|NULL|NULL"#
    );
    site.put("b.jsonl", r#"{"id":3,"to":{"a.b":"2026-01-02 10:00:00"}}"#);
    refused(&site, FLAT, "b.jsonl", &["b.jsonl", "to_a.b", "10:00:00"]).await;
}

async fn a_null_object_empties_its_columns_and_an_absent_member_is_asked_about(site: Site) {
    let toml = &format!("{KEYED}{FLAT}");
    let full = |id: u8| json!({ "id": id, "to": { "city": "Ulm", "geo": { "lat": 4 } }, "to_do": "x" });
    feed(&site, toml, json!([full(1), full(2), full(3)])).await;
    feed(&site, toml, json!([{ "id": 1, "to": null, "to_do": "y" }])).await;
    assert_eq!(rows(&site, "t", "id to_city to_geo_lat to_do").await, "1|NULL|NULL|y 2|Ulm|4|x 3|Ulm|4|x");
    let lacking =
        json_lines(&json!([{ "id": 2, "to": { "geo": null } }, { "id": 3, "to": { "city": "Au", "geo": null } }]));
    assert_eq!(
        cured(&site, toml, &lacking, "to_city", "id to_city to_geo_lat").await,
        "1|NULL|NULL 2|Ulm|NULL 3|Au|NULL"
    );
}

async fn what_is_not_always_an_object_loses_no_value(site: Site) {
    let records = json!([{ "a": { "b": 1 }, "whole": { "c": 2 } }, { "a": [5], "whole": { "c": 3 } }]);
    feed(&site, &format!("{FLAT}columns.whole.type = 'variant'"), records).await;
    assert_eq!(columns(&site, "t").await, "a:json a_b:integer whole:json");
    assert_eq!(rows(&site, "t", "a a_b whole").await, r#"[5]|NULL|{"c":3} {"b":1}|1|{"c":2}"#);
}

async fn names_that_collide_and_keys_that_are_data_are_refused(site: Site) {
    refused(&site, FLAT, file(&site, r#"{"a":{"b":1},"a_b":2}"#), &["a_b"]).await;
    refused(&site, "source.flatten = 11", "batch.jsonl", &["flatten", "10"]).await;
    let scores: Value = (0..1001).map(|user| (format!("user{user}"), user)).collect();
    let record = json!({ "id": 1, "scores": scores }).to_string();
    assert_eq!(cured(&site, FLAT, &record, "more than 1000 columns", "id").await, "1");
}

async fn a_member_can_be_a_key_and_a_rank(site: Site) {
    let toml = &format!("primary_keys = ['meta_id']\nreplication_keys = ['meta_v']\n{FLAT}");
    let record = |v: u8, a: &str| json!({ "meta": { "id": 1, "v": v }, "a": a });
    feed(&site, toml, json!([record(10, "new"), record(9, "old")])).await;
    feed(&site, toml, json!([record(2, "older")])).await;
    assert_eq!(rows(&site, "t", "meta_id a").await, "1|new");
}
