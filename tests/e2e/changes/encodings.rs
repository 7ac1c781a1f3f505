//! The ways that Debezium writes a value.

use serde_json::json;

use super::debezium::{DEBEZIUM, at, decimal, described, jsonl};
use super::feed;
use crate::support::advice::follow;
use crate::support::loads::lines;
use crate::support::site::{Site, on_both_engines, on_every_site};
use crate::support::table::Table;

on_every_site!(a_schema_gives_each_value);
on_both_engines!(infinity_is_named, bare_events_get_types_that_later_values_fit);

async fn a_schema_gives_each_value(site: Site) {
    let named =
        |field: &str, name: &str| json!({ "field": field, "type": "string", "name": format!("io.debezium.{name}") });
    let event = |id: u32, scale: u8, price: &str| {
        let fields = json!([
            { "field": "id", "type": "int32" },
            decimal("price", scale),
            decimal("label", 2),
            decimal("cap", 0),
            named("weight", "data.VariableScaleDecimal"),
            named("doc", "data.Json"),
            named("day", "time.IsoDate"),
            named("opens", "time.IsoTime"),
            named("seen", "time.IsoTimestamp"),
        ]);
        let after = json!({
            "id": id, "price": price, "label": "BOI=", "cap": "SztMqFqGxHoJiiI//////w==", "weight": { "scale": id - 1, "value": "Iw==" },
            "doc": "{\"size\": 4}", "day": "2026-01-02Z", "opens": "09:30:00Z", "seen": "2026-01-02T09:30:00Z",
        });
        described(&fields, after)
    };
    let report = feed(
        &site,
        &format!("{DEBEZIUM}columns.label.type = 'text'"),
        &jsonl([event(1, 2, "fQ=="), event(2, 4, "MDk=")]),
    )
    .await;
    assert_eq!(report.warnings, [""; 0]);
    assert_eq!(lines(&site, &["id", "price", "weight"]).await, ["1|1.25|35", "2|1.2345|3.5"]);
    let alike = format!("12.50|{}|{{\"size\":4}}|2026-01-02|09:30:00|2026-01-02 09:30:00", "9".repeat(38));
    assert_eq!(lines(&site, &["label", "cap", "doc", "day", "opens", "seen"]).await, [alike.as_str(); 2]);
    let columns = Table::read(&site, "t").await.unwrap().columns;
    assert!(columns.contains(&("seen".into(), "timestamp")) && columns.contains(&("doc".into(), "json")));
}

async fn infinity_is_named(site: Site) {
    let fields = json!([{ "field": "id", "type": "int32" }, { "field": "ends", "type": "int64", "name": "io.debezium.time.MicroTimestamp" }]);
    site.put("a.jsonl", jsonl([described(&fields, json!({ "id": 1, "ends": 9_223_372_036_825_200_000_i64 }))]));
    follow(&site, DEBEZIUM, "a.jsonl", &["infinity"]).await;
    assert_eq!(lines(&site, &["id", "ends"]).await, ["1|NULL"]);
}

async fn bare_events_get_types_that_later_values_fit(site: Site) {
    let request = format!("{DEBEZIUM}columns.opens = {{ type = 'time', epoch = 'micros' }}");
    let event = |id, note, ratio| {
        let after = json!({ "id": id, "note": note, "ratio": ratio, "opens": 34_200_000_000_u64 });
        json!({ "op": "c", "after": after, "source": at(id) })
    };
    let first = feed(&site, &request, &jsonl([event(1, "03/25/2026", 1.5), event(2, "", 2.5)])).await;
    assert_eq!(first.warning_codes.iter().map(ToString::to_string).collect::<Vec<_>>(), ["no-schema"]);
    assert_eq!(feed(&site, &request, &jsonl([event(3, "ring back", 1.0 / 3.0)])).await.warnings, [""; 0]);
    let rows = ["1|03/25/2026|1.5|09:30:00", "2||2.5|09:30:00", "3|ring back|0.3333333333333333|09:30:00"];
    assert_eq!(lines(&site, &["id", "note", "ratio", "opens"]).await, rows);
}
