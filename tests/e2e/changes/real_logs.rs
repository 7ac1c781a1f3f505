//! What Debezium and DMS do around snapshots and changes of key.

use serde_json::{Value, json};

use super::debezium::{DEBEZIUM, event, jsonl};
use super::feed;
use crate::support::advice::follow;
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_both_engines, on_every_site};

on_every_site!(the_first_transaction_beats_its_snapshot);
on_both_engines!(
    no_period_runs_backwards,
    a_create_beats_the_delete_at_its_place,
    a_value_that_a_change_of_key_lost_is_refused,
    events_that_cannot_be_read_say_why,
    the_files_of_dms_load_however_they_are_split,
);

fn at(commit: Option<u64>, lsn: u64, second: u64) -> Value {
    let sequence = json!([commit.map(|own| own.to_string()), lsn.to_string()]).to_string();
    json!({ "lsn": lsn, "sequence": sequence, "ts_ms": second * 1000 })
}

/// Loads each group of events in turn, and gives the columns of the table, which is then dropped.
async fn after(site: &Site, toml: &str, groups: &[&[Value]], columns: &[&str]) -> String {
    for group in groups {
        feed(site, toml, &jsonl(group.to_vec())).await;
    }
    let rows = lines(site, columns).await.join(" ").replace("1970-01-01 00:00:0", "");
    site.sql("DROP TABLE t").await;
    rows
}

async fn the_first_transaction_beats_its_snapshot(site: Site) {
    let log = [
        event("r", 1, "old", at(None, 500, 10)),
        event("r", 2, "old", at(None, 500, 10)),
        event("r", 3, "old", at(None, 500, 10)),
        event("u", 1, "new", at(None, 410, 11)),
        event("d", 2, "", at(None, 420, 11)),
        event("u", 3, "first", at(None, 430, 11)),
        event("u", 3, "later", at(Some(600), 450, 12)),
    ];
    for groups in [&[&log[..]][..], &[&log[..3], &log[6..], &log[3..6]], &[&log[4..], &log[..4], &log]] {
        assert_eq!(after(&site, DEBEZIUM, groups, &["id", "a"]).await, "1|new 3|later");
    }
    let again = [event("r", 1, "again", at(None, 900, 99))];
    assert_eq!(after(&site, DEBEZIUM, &[&again, &log[3..4]], &["a"]).await, "again");
}

async fn no_period_runs_backwards(site: Site) {
    // A blocking snapshot has an old position, a new time and new values.
    let log = [
        event("c", 1, "a", at(Some(100), 110, 1)),
        event("r", 1, "c", at(Some(200), 200, 9)),
        event("u", 1, "b", at(Some(200), 210, 5)),
        event("d", 1, "", at(Some(300), 310, 8)),
        event("c", 1, "c", at(Some(400), 410, 6)),
    ];
    let (request, [a, b, c, d, e]) = (format!("mode = 'history'\n{DEBEZIUM}"), [0, 1, 2, 3, 4].map(|at| &log[at..=at]));
    for groups in [&[&log[..]][..], &[a, b, c, d, e, &log], &[e, b, d, a, c]] {
        assert_eq!(
            after(&site, &request, groups, &["valid_from", "valid_to", "a"]).await,
            "1|5|a 5|5|c 5|6|b 6|NULL|c"
        );
    }
}

async fn a_create_beats_the_delete_at_its_place(site: Site) {
    let log = [
        event("c", 1, "a", at(Some(100), 110, 1)),
        event("d", 1, "", at(Some(200), 210, 2)),
        event("c", 1, "b", at(Some(200), 210, 2)),
    ];
    for groups in [&[&log[..2], &log[2..]], &[&log[2..], &log[..2]]] {
        assert_eq!(after(&site, DEBEZIUM, groups, &["a"]).await, "b");
        assert_eq!(
            after(&site, &format!("mode = 'history'\n{DEBEZIUM}"), groups, &["a", "valid_to"]).await,
            "a|2 b|NULL"
        );
    }
}

async fn a_value_that_a_change_of_key_lost_is_refused(site: Site) {
    let moved = event("c", 2, "__debezium_unavailable_value", at(Some(200), 210, 2));
    site.put(
        "a.jsonl",
        jsonl([event("r", 1, "long", at(None, 100, 1)), event("d", 1, "", at(Some(200), 210, 2)), moved]),
    );
    follow(&site, DEBEZIUM, "a.jsonl", &["lacks a large value", "REPLICA IDENTITY FULL"]).await;
    assert_eq!(lines(&site, &["id", "a"]).await, ["2|NULL"]);
}

async fn events_that_cannot_be_read_say_why(site: Site) {
    for (event, cause) in [
        (json!({ "op": "c", "after": "{\"id\": 1}", "source": { "ord": 1 } }), "MongoDB, which are not supported"),
        (json!({ "id": 1, "__op": "c", "__lsn": 1 }), "cannot hold a delete"),
        (json!({ "id": 1, "__deleted": "false" }), "add.fields"),
    ] {
        site.put("a.jsonl", jsonl([event]));
        let error = try_load(&site, DEBEZIUM, "a.jsonl").await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let flat =
        |id, a, deleted, pos| json!({ "id": id, "a": a, "__deleted": deleted, "__file": "log.1", "__source_pos": pos });
    let log =
        [flat(1, "new", "false", 2), flat(1, "old", "false", 1), flat(2, "", "true", 4), flat(2, "gone", "false", 3)];
    assert_eq!(after(&site, DEBEZIUM, &[&log], &["id", "a"]).await, "1|new");
}

async fn the_files_of_dms_load_however_they_are_split(site: Site) {
    let request = "primary_keys = ['id']\ntarget_columns = ['id', 'zip']\nsource.changes = 'dms'";
    for (name, rows) in [
        ("SEGMENT1_LOAD00000001.csv", "I,90210\n"),
        ("SEGMENT2_LOAD00000001.csv", "J,NULL\n"),
        ("20260102-093000123.csv", "I,K,02134\n"),
    ] {
        site.put(name, rows);
        assert_eq!(load(&site, request, name).await.warnings, [""; 0]);
    }
    assert_eq!(lines(&site, &["id", "zip"]).await, ["I|90210", "J|NULL", "K|02134"]);
    for (name, rows, cause) in [
        ("20260103-093000123.csv", "Op,id,zip,BI_id\nU,L,1,K\n", "changed the key"),
        ("CDC_TXN-20260103093000.csv", "I,t,public,L,1\n", "PreserveTransactions"),
    ] {
        site.put(name, rows);
        let error =
            try_load(&site, "primary_keys = ['id']\nsource.changes = 'dms'", name).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
