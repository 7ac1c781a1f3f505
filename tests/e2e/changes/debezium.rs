//! `source.changes = "debezium"`.

use base64::Engine;
use serde_json::{Value, json};
use snowplan::PlanOptions;

use super::{MEMORY, counts, example, feed};
use crate::support::advice::{applied, follow};
use crate::support::loads::{lines, lines_of, load, try_load};
use crate::support::site::{Site, on_both_engines, on_every_site, program};

pub(super) const DEBEZIUM: &str = "primary_keys = ['id']\nsource.changes = 'debezium'\n";

pub(super) fn event(op: &str, id: u32, a: &str, source: Value) -> Value {
    match op {
        "d" => json!({ "op": op, "before": { "id": id, "a": "" }, "after": null, "source": source }),
        "t" | "m" => json!({ "op": op, "source": source }),
        _ => json!({ "op": op, "before": null, "after": { "id": id, "a": a }, "source": source }),
    }
}

pub(super) fn at(lsn: u64) -> Value {
    json!({ "lsn": lsn, "ts_ms": lsn * 86_400_000, "table": "t" })
}

pub(super) fn jsonl(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("{event}\n")).collect()
}

/// With a day of January 1970 as its number.
fn in_days(lines: Vec<String>) -> Vec<String> {
    lines.iter().map(|line| line.replace("1970-01-0", "").replace(" 00:00:00", "")).collect()
}

/// A create of `after`, with a schema of these fields.
pub(super) fn described(fields: &Value, after: Value) -> Value {
    let schema = json!({ "type": "struct", "fields": [{ "field": "after", "type": "struct", "fields": fields }] });
    json!({ "schema": schema, "payload": { "op": "c", "after": after, "source": at(1) } })
}

pub(super) fn decimal(name: &str, scale: u8) -> Value {
    let parameters = json!({ "scale": scale.to_string() });
    json!({ "field": name, "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": parameters })
}

async fn the_example_ends_the_same_in_any_order(site: Site) {
    let request = example(&site, "debezium");
    let report = load(&site, &request, "data/2.jsonl").await;
    assert_eq!((report.rows_read, report.warnings), (3, vec![]));
    assert_eq!(load(&site, &request, "data/1.jsonl").await.warnings, [""; 0]);
    let rows = ["1|2025-01-01|-3.25|a long text", "3|2026-01-02|99.9|new"];
    assert_eq!(lines(&site, &["id", "opened", "balance", "notes"]).await, rows);
    assert_eq!(counts(&load(&site, &request, "data/").await)[..3], [0, 0, 0]);

    let (loader, request) = (site.loader(), site.request(&format!("table = 't'\n{request}"), "data/"));
    let facts = loader.facts(&request).await.unwrap();
    assert!(!format!("{facts:?}").contains("a long text"));
    loader.plan(&request, PlanOptions::default().facts(facts)).await.unwrap();
}

/// In each pair the newer comes first, so only its rank can make it win.
async fn newer_wins(site: &Site, pairs: &[[(&str, Value); 2]]) {
    let mut events = Vec::new();
    for ([(op, newer), (older_op, older)], id) in pairs.iter().cloned().zip(1..) {
        events.extend([event(op, id, "new", newer), event(older_op, id, "old", older)]);
    }
    feed(site, DEBEZIUM, &jsonl(events)).await;
    assert_eq!(lines(site, &["a"]).await, vec!["new"; pairs.len()]);
}

async fn postgres_ranks_by_its_log(site: Site) {
    let at =
        |commit: Option<&str>, lsn: Option<u64>| json!({ "lsn": lsn, "sequence": json!([commit, "0"]).to_string() });
    let pairs = [
        [("u", at(None, Some(100))), ("u", at(None, Some(99)))],
        [("c", at(None, Some(100))), ("r", at(None, Some(100)))],
        [("u", at(Some("110"), Some(90))), ("r", at(None, Some(100)))],
        [("u", at(Some("110"), Some(95))), ("u", at(Some("110"), Some(90)))],
        [("r", at(None, Some(200))), ("u", at(Some("110"), Some(120)))],
        [("r", at(Some("130"), None)), ("u", at(Some("110"), Some(120)))],
    ];
    newer_wins(&site, &pairs).await;
}

async fn mysql_ranks_by_its_log(site: Site) {
    let at = |file: &str, pos: u32, row: u32| json!({ "file": format!("db.1-bin.{file}"), "pos": pos, "row": row });
    let pairs = [
        [("u", at("1000000", 4, 0)), ("u", at("999999", 900, 0))],
        [("u", at("000003", 100, 0)), ("u", at("000003", 99, 1))],
        [("u", at("000003", 200, 1)), ("u", at("000003", 200, 0))],
        [("c", at("000003", 100, 0)), ("r", at("000003", 100, 0))],
        [("u", at("000001", 4, 0)), ("r", json!({ "file": "", "pos": 0, "row": 0 }))],
    ];
    newer_wins(&site, &pairs).await;
}

async fn sql_server_ranks_by_its_log(site: Site) {
    let at = |commit: &str, change: Option<&str>, serial: Option<u32>| {
        let lsn = |end| format!("00000027:00000758:{end}");
        json!({ "commit_lsn": lsn(commit), "change_lsn": change.map(lsn), "event_serial_no": serial })
    };
    let pairs = [
        [("u", at("000a", Some("0001"), Some(1))), ("u", at("0009", Some("0002"), Some(1)))],
        [("u", at("0009", Some("0003"), Some(1))), ("u", at("0009", Some("0002"), Some(2)))],
        [("c", at("0009", Some("0002"), Some(2))), ("d", at("0009", Some("0002"), Some(1)))],
        [("u", at("0009", Some("0002"), Some(1))), ("r", at("0009", None, None))],
    ];
    newer_wins(&site, &pairs).await;
}

async fn any_wrapper_is_found_and_tombstones_are_no_rows(site: Site) {
    let request = format!("{DEBEZIUM}deletes.mode = 'soft'\ncolumns.b.from = 'a'");
    let tombstone = json!({ "key": { "id": 1 }, "value": null });
    assert_eq!(feed(&site, &request, &jsonl([tombstone.clone(), Value::Null])).await.rows_read, 0);
    let in_value = json!({ "value": event("c", 1, "x", at(1)) });
    assert_eq!(feed(&site, &request, &jsonl([in_value, tombstone.clone()])).await.rows_read, 1);
    let unavailable = event("u", 1, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==", at(2));
    feed(&site, &request, &jsonl([json!({ "value": { "payload": unavailable } })])).await;
    feed(&site, &request, &jsonl([event("d", 1, "", at(3)), event("m", 0, "", at(4))])).await;
    assert_eq!(feed(&site, &request, &jsonl([tombstone])).await.rows_read, 0);
    assert_eq!(lines(&site, &["id", "b", "_op"]).await, ["1|x|d"]);
}

async fn history_is_ordered_by_the_log_and_dated_by_the_source(site: Site) {
    let request = format!("{DEBEZIUM}mode = 'history'");
    let late_clock = json!({ "lsn": 9, "ts_ms": 86_400_000 });
    let first = [
        event("c", 1, "A", at(1)),
        event("u", 1, "A", at(3)),
        event("d", 1, "", at(4)),
        event("u", 2, "B", late_clock),
    ];
    feed(&site, &request, &jsonl(first.clone())).await;
    feed(&site, &request, &jsonl([event("u", 1, "B", at(2)), event("c", 2, "A", at(2))])).await;
    assert_eq!(feed(&site, &request, "{\"payload\": null}\n").await.rows_read, 0);
    let days = in_days(lines(&site, &["id", "valid_from", "valid_to", "a"]).await);
    assert_eq!(days, ["1|2|3|A", "1|3|4|B", "1|4|5|A", "2|2|2|A", "2|2|NULL|B"]);
    assert_eq!(counts(&feed(&site, &request, &jsonl(first)).await)[..3], [0, 0, 0]);
}

async fn a_schemas_moments_are_typed(site: Site) {
    let timed = |name: &str, logical: &str| json!({ "field": name, "type": "int64", "name": logical });
    let fields = json!([
        { "field": "id", "type": "int32" },
        timed("ms", "org.apache.kafka.connect.data.Timestamp"),
        timed("us", "io.debezium.time.MicroTimestamp"),
        timed("t", "io.debezium.time.MicroTime"),
        timed("span", "io.debezium.time.MicroDuration"),
        decimal("n", 2),
    ]);
    let row = |t: i64| json!({ "id": 1, "ms": -1, "us": 1_000_001, "t": t, "span": 5, "n": 1234 });
    site.put("a.jsonl", jsonl([described(&fields, row(3_723_000_004))]));
    follow(&site, DEBEZIUM, "a.jsonl", &["span", "MicroDuration"]).await;
    let typed = ["1969-12-31 23:59:59.999|1970-01-01 00:00:01.000001|01:02:03.000004|1234"];
    assert_eq!(lines(&site, &["ms", "us", "t", "n"]).await, typed);
    site.put("a.jsonl", jsonl([described(&fields, row(90_000_000_000))]));
    let error = try_load(&site, &format!("{DEBEZIUM}columns.span.type = 'variant'"), "a.jsonl").await.unwrap_err();
    assert!(error.to_string().contains("90000000000"), "{error}");
}

async fn decimals_of_every_length_are_exact(site: Site) {
    let fields = json!([{ "field": "id", "type": "int32" }, decimal("whole", 0), decimal("part", 3)]);
    let mut numbers = vec![0, -1, 127, -128, 128, 9 * 10_i128.pow(37) + 1];
    numbers.extend(
        (1..38).map(|digits| 12345678912345678912345678912345678912 % 10_i128.pow(digits) * (-1_i128).pow(digits)),
    );
    let (mut events, mut expected) = (Vec::new(), Vec::new());
    for (number, id) in numbers.into_iter().zip(10..) {
        let spare_bits = if number < 0 { number.leading_ones() } else { number.leading_zeros() } - 1;
        let text = base64::prelude::BASE64_STANDARD.encode(&number.to_be_bytes()[spare_bits as usize / 8..]);
        events.push(described(&fields, json!({ "id": id, "whole": text, "part": text })));
        let part = format!("{}{}.{:03}", if number < 0 { "-" } else { "" }, number.abs() / 1000, number.abs() % 1000);
        expected.push(format!("{id}|{number}|{}", part.trim_end_matches('0').trim_end_matches('.')));
    }
    for (bad, id) in ["12", "f////////////////////w==", "AQAAAAAAAAAAAAAAAAAAAAA="].into_iter().zip(1..) {
        events.push(described(&fields, json!({ "id": id, "whole": bad, "part": null })));
    }
    assert_eq!(feed(&site, &format!("{DEBEZIUM}max_rejects = 3"), &jsonl(events)).await.rejected, 3);
    assert_eq!(lines(&site, &["id", "whole", "part"]).await, expected);
}

async fn a_truncate_is_refused_skipped_or_applied(site: Site) {
    let early = jsonl([event("c", 1, "x", at(1)), event("c", 2, "x", at(2)), event("c", 5, "x", at(9))]);
    feed(&site, DEBEZIUM, &early).await;
    let [skip, apply] = ["skip", "apply"].map(|choice| format!("{DEBEZIUM}source.truncates = '{choice}'"));
    let report = feed(&site, &skip, &jsonl([event("t", 0, "", at(5))])).await;
    assert!(report.deleted == 0 && report.notes[0].contains("truncate"), "{report:?}");
    site.put("a.jsonl", jsonl([event("c", 3, "x", at(3)), event("t", 0, "", at(5)), event("c", 2, "y", at(6))]));
    follow(&site, DEBEZIUM, "a.jsonl", &["has a truncate"]).await;
    feed(&site, DEBEZIUM, &early).await;
    assert_eq!(lines(&site, &["id", "a"]).await, ["2|y", "5|x"]);
    assert_eq!(feed(&site, &apply, &jsonl([event("t", 0, "", at(7))])).await.deleted, 1);
}

async fn a_truncate_also_deletes_what_comes_later(site: Site) {
    let apply = format!("{DEBEZIUM}source.truncates = 'apply'\n");
    let truncate = jsonl([event("t", 0, "", at(5))]);
    site.put("a.jsonl", &truncate);
    assert!(try_load(&site, &apply, "a.jsonl").await.unwrap_err().to_string().contains("no table yet"));
    feed(&site, &apply, &jsonl([event("c", 1, "x", at(1)), event("d", 1, "", at(2))])).await;
    feed(&site, &apply, &truncate).await;
    feed(&site, DEBEZIUM, &jsonl([event("c", 1, "x", at(3)), event("c", 2, "x", at(4)), event("c", 3, "x", at(6))]))
        .await;
    feed(&site, &apply, &truncate).await;
    assert_eq!(lines(&site, &["id"]).await, ["3"]);
    assert_eq!(lines_of(&site, MEMORY, &["_snowplan_kind"]).await.iter().filter(|kind| *kind == "truncate").count(), 1);
}

/// The events of a log with text keys, a truncate, and changes that share a millisecond, as three files.
fn busy_log() -> [String; 3] {
    const UNAVAILABLE: &str = "__debezium_unavailable_value";
    let changes = [
        ("r", "007", "A", 0),
        ("r", "null", "A", 0),
        ("u", "007", "B", 1),
        ("u", "007", UNAVAILABLE, 2),
        ("d", "007", "", 0),
        ("c", "007", "B", 1),
        ("c", "gone", "A", 2),
        ("t", "", "", 1),
        ("c", "null", "C", 2),
        ("u", "null", UNAVAILABLE, 0),
        ("c", "soft", "D", 0),
        ("d", "soft", "", 2),
    ];
    let mut files = [const { String::new() }; 3];
    for ((op, id, a, file), lsn) in changes.into_iter().zip(1..) {
        let mut event = event(op, 0, a, json!({ "lsn": lsn, "ts_ms": lsn / 3 * 86_400_000 }));
        if let Some(row) = event.get_mut(if op == "d" { "before" } else { "after" }) {
            row["id"] = id.into();
        }
        files[file] += &jsonl([event]);
    }
    files
}

async fn ends_the_same_in_any_order(site: &Site, settings: &str, columns: &[&str], expected: &[&str]) {
    let request = format!("{DEBEZIUM}source.truncates = 'apply'\n{settings}");
    for (events, number) in busy_log().iter().zip(0..) {
        site.put(&format!("log/{number}.jsonl"), events);
    }
    let all = [[2, 1, 0], [0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1]];
    // The stand-in is slow.
    for (order, number) in all.iter().take(if site.account().is_some() { 1 } else { 6 }).zip(0..) {
        let (loader, request) = (site.shared_loader(), format!("table = 't{number}'\n{request}"));
        for file in order {
            loader.load(&site.request(&request, &format!("log/{file}.jsonl"))).await.unwrap();
        }
        assert_eq!(in_days(lines_of(site, &format!("t{number}"), columns).await), expected, "{order:?}");
        let replay = loader.load(&site.request(&request, "log/")).await.unwrap();
        assert_eq!(counts(&replay)[..3], [0, 0, 0], "{order:?}");
    }
}

async fn a_merge_ends_the_same_in_any_order(site: Site) {
    ends_the_same_in_any_order(&site, "", &["id", "a", "_lsn"], &["null|C|10"]).await;
}

async fn soft_deletes_end_the_same_in_any_order(site: Site) {
    let rows = ["007|B|d|8", "gone|A|d|8", "null|C|u|10", "soft|D|d|12"];
    ends_the_same_in_any_order(&site, "deletes.mode = 'soft'", &["id", "a", "_op", "_lsn"], &rows).await;
}

async fn history_ends_the_same_in_any_order(site: Site) {
    let rows = [
        "007|A|1|1|2",
        "007|B|3|2|2",
        "007|B|6|3|3",
        "gone|A|7|3|3",
        "null|A|2|1|3",
        "null|C|9|4|NULL",
        "soft|D|11|4|5",
    ];
    ends_the_same_in_any_order(&site, "mode = 'history'", &["id", "a", "_lsn", "valid_from", "valid_to"], &rows).await;
}

async fn a_field_that_an_event_lacks_is_unchanged(site: Site) {
    let change = |lsn, after: Value| jsonl([json!({ "op": "u", "after": after, "source": at(lsn) })]);
    let first = change(1, json!({ "id": 1, "a": "x", "b": "x", "tags": ["p"] }));
    let second = change(2, json!({ "id": 1, "b": null, "tags": ["__debezium_unavailable_value"] }));
    feed(&site, DEBEZIUM, &(second + &first)).await;
    assert_eq!(lines(&site, &["a", "b", "tags"]).await, [r#"x|NULL|["p"]"#]);
}

async fn a_requests_own_rank_replaces_the_logs(site: Site) {
    let request =
        format!("{DEBEZIUM}mode = 'history'\nreplication_keys = ['scn']\ncolumns.scn.select = '$1:source:scn::bigint'");
    let at = |scn: u32| json!({ "scn": scn.to_string(), "ts_ms": scn });
    feed(&site, &request, &jsonl([event("u", 1, "B", at(10)), event("c", 1, "A", at(8)), event("u", 1, "A", at(9))]))
        .await;
    assert_eq!(lines(&site, &["a", "valid_from", "valid_to"]).await, ["A|8|10", "B|10|NULL"]);
}

async fn events_may_be_inline_or_only_planned_for(site: Site) {
    let rows = "source.rows = [{ op = 'c', after = { id = 1, a = 'x' }, source = { lsn = 1 } }, \
                { op = 'm', source = { lsn = 2 } }]";
    assert_eq!(load(&site, &format!("{DEBEZIUM}{rows}"), "").await.rows_read, 1);
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|x"]);

    let request = format!("table = 't'\n{DEBEZIUM}source.stage = '@landing/events/'");
    std::fs::write(site.folder().join("load.toml"), request).unwrap();
    let planned = program(site.folder()).args(["plan", "load.toml", "--dialect", "snowflake"]).output().unwrap();
    assert!(String::from_utf8_lossy(&planned.stdout).contains("_WAL_POSITION"), "{planned:?}");
}

async fn what_is_not_one_tables_events_is_refused(site: Site) {
    let good = event("c", 1, "x", at(1));
    for (other, phrase) in [
        (json!({ "id": 2, "a": "flat" }), "no change event"),
        (json!({ "payload": good }), "wrapped differently"),
        (event("x", 2, "x", at(2)), "op is none of"),
        (event("c", 2, "x", json!({ "scn": "5" })), "no position"),
        (json!({ "op": "u", "after": "{}", "source": at(2) }), "no object under after"),
    ] {
        site.put("a.jsonl", jsonl([good.clone(), other]));
        let error = try_load(&site, DEBEZIUM, "a.jsonl").await.unwrap_err().to_string();
        assert!(error.contains(phrase), "{error}");
    }
    site.put("a.jsonl", jsonl([good, event("c", 2, "x", json!({ "lsn": 2, "table": "u" }))]));
    follow(&site, DEBEZIUM, "a.jsonl", &["several tables"]).await;
}

async fn tables_are_told_apart_by_the_part_of_their_name_that_differs(site: Site) {
    let of = |schema, lsn| json!({ "lsn": lsn, "schema": schema, "table": "t" });
    site.put("a.jsonl", jsonl([event("c", 1, "x", of("eu", 1)), event("c", 1, "y", of("us", 2))]));
    let by_table = format!("{DEBEZIUM}columns.source_table.select = '$1:source:table'");
    let error = try_load(&site, &by_table, "a.jsonl").await.unwrap_err();
    assert!(error.advice().unwrap().contains("$1:source:schema"), "{error}");
    let request = "primary_keys = ['id', 's']\nsource.changes = 'debezium'\nsource.truncates = 'apply'\ncolumns.s.select = '$1:source:schema'";
    load(&site, request, "a.jsonl").await;
    site.put("a.jsonl", jsonl([event("t", 0, "", of("eu", 3))]));
    follow(&site, request, "a.jsonl", &["other sources"]).await;
    assert_eq!(lines(&site, &["s", "a"]).await, ["eu|x", "us|y"]);
}

async fn a_rank_among_the_fields_must_be_in_the_deletes_too(site: Site) {
    let [created, deleted] = [("c", "after"), ("d", "before")]
        .map(|(op, part)| json!({ "op": op, part: { "id": 1, "v": 1 }, "source": at(1) }));
    site.put("a.jsonl", jsonl([created, deleted]));
    let request = format!("{DEBEZIUM}replication_keys = ['v']");
    let error = try_load(&site, &request, "a.jsonl").await.unwrap_err();
    let report = load(&site, &applied(&request, error.advice().unwrap()), "a.jsonl").await;
    assert_eq!((report.rows_read, report.inserted), (2, 0));
}

async fn bytes_are_not_read_as_hexadecimal(site: Site) {
    site.put("a.jsonl", jsonl([event("c", 1, "AAEC", at(1))]));
    let error = try_load(&site, &format!("{DEBEZIUM}columns.a.type = 'binary'"), "a.jsonl").await.unwrap_err();
    assert!(error.message().contains("base64"), "{error}");
}

async fn a_truncate_adds_no_reject(site: Site) {
    feed(&site, DEBEZIUM, &jsonl([event("c", 1, "x", at(1))])).await;
    let unfit = json!({ "op": "c", "after": { "id": "x" }, "source": at(2) });
    let request = format!("{DEBEZIUM}max_rejects = 1\nsource.truncates = 'apply'");
    let report = feed(&site, &request, &jsonl([unfit, event("t", 0, "", at(3))])).await;
    assert_eq!((report.rejected, report.deleted), (1, 1));
}

async fn an_older_schema_narrows_nothing(site: Site) {
    let request = format!("{DEBEZIUM}schema_evolution = 'widen'");
    for (id, scale) in [(1, 2), (2, 4), (1, 2)] {
        let fields = json!([{ "field": "id", "type": "int32" }, decimal("n", scale)]);
        feed(&site, &request, &jsonl([described(&fields, json!({ "id": id, "n": "BBs=" }))])).await;
    }
    assert_eq!(lines(&site, &["id", "n"]).await, ["1|10.51", "2|0.1051"]);
}

on_both_engines!(
    tables_are_told_apart_by_the_part_of_their_name_that_differs,
    a_rank_among_the_fields_must_be_in_the_deletes_too,
    bytes_are_not_read_as_hexadecimal,
    a_truncate_adds_no_reject,
    an_older_schema_narrows_nothing,
);

on_every_site!(
    the_example_ends_the_same_in_any_order,
    postgres_ranks_by_its_log,
    mysql_ranks_by_its_log,
    sql_server_ranks_by_its_log,
    any_wrapper_is_found_and_tombstones_are_no_rows,
    history_is_ordered_by_the_log_and_dated_by_the_source,
    a_schemas_moments_are_typed,
    decimals_of_every_length_are_exact,
    a_truncate_is_refused_skipped_or_applied,
    a_truncate_also_deletes_what_comes_later,
    a_merge_ends_the_same_in_any_order,
    soft_deletes_end_the_same_in_any_order,
    history_ends_the_same_in_any_order,
    a_field_that_an_event_lacks_is_unchanged,
    a_requests_own_rank_replaces_the_logs,
    events_may_be_inline_or_only_planned_for,
    what_is_not_one_tables_events_is_refused,
);
