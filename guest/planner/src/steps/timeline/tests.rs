use serde_json::{Value, json};

use crate::steps::tests::Loads;

const OUTCOME: &str = "SELECT v, a, _snowplan_action, _snowplan_memo, _snowplan_verdict FROM {temp}_outcome ORDER BY v";
const VERSIONS: &str = "SELECT valid_from, valid_to, a FROM t ORDER BY 1";

fn change(v: u8, a: &str) -> Value {
    json!({ "id": 1, "v": v, "a": a })
}

/// The example in `mod.rs`.
#[test]
fn a_late_change_parts_one_version_into_three() {
    let mut loads = Loads::new(json!({ "mode": "history" }));
    loads.load(&[change(1, "x"), change(3, "x")]);
    assert_eq!(loads.select(OUTCOME), ["1 x insert - inserted", "3 x - keep unchanged"]);
    loads.load(&[change(2, "y")]);
    assert_eq!(loads.select(OUTCOME), ["1 x update - -", "2 y insert - updated", "3 x insert forget -"]);
    assert_eq!(loads.select(VERSIONS), ["1 2 x", "2 3 y", "3 - x"]);
}

#[test]
fn a_late_change_that_equals_the_next_version_takes_its_place() {
    let mut loads = Loads::new(json!({ "mode": "history" }));
    loads.load(&[change(1, "x"), change(3, "y")]);
    loads.load(&[change(2, "y")]);
    assert_eq!(loads.select(OUTCOME), ["1 x update - -", "2 y insert - updated", "3 y delete keep -"]);
    assert_eq!(loads.select(VERSIONS), ["1 2 x", "2 - y"]);
}

#[test]
fn a_late_partial_row_fills_only_the_cells_that_nothing_newer_has_set() {
    let mut loads = Loads::new(json!({ "unchanged": { "absent": true } }));
    loads.load(&[json!({ "id": 1, "v": 1, "a": "x", "b": "x" }), json!({ "id": 1, "v": 3, "b": "z" })]);
    loads.load(&[json!({ "id": 1, "v": 2, "a": "y", "b": "y" })]);
    assert_eq!(loads.select("SELECT v, a, b FROM t"), ["3 y z"]);
    assert_eq!(loads.select("SELECT _snowplan_verdict FROM {temp}_outcome WHERE v = 3"), ["updated"]);
}

/// The example in `successors.rs`.
#[test]
fn a_successor_keeps_the_live_cells_and_leaves_an_entry_for_them() {
    let mut loads = Loads::new(json!({ "unchanged": { "absent": true } }));
    loads.load(&[json!({ "id": 1, "v": 1, "a": "x", "b": "y" })]);
    loads.load(&[json!({ "id": 1, "v": 2, "b": "z" })]);
    assert_eq!(loads.select(OUTCOME), ["2 x update keep updated"]);
    assert_eq!(loads.select("SELECT _snowplan_followed.v FROM {temp}_outcome"), ["1"]);
    loads.load(&[json!({ "id": 1, "v": 0, "a": "stale", "b": "stale" })]);
    assert_eq!(loads.select("SELECT v, a, b FROM t"), ["2 x z"]);
}

#[test]
fn successors_fill_their_nulls_and_go_in_by_key_among_the_other_rows() {
    let mut loads = Loads::new(json!({ "unchanged": { "null": true } }));
    let row = |id: u8, v: u8, a: Option<&str>| json!({ "id": id, "v": v, "a": a });
    loads.load(&[row(1, 1, Some("x")), row(3, 1, Some("x"))]);
    loads.load(&[row(4, 2, None), row(3, 2, Some("y")), row(2, 2, Some("z")), row(2, 3, None), row(1, 2, None)]);
    assert_eq!(loads.select("SELECT id, a FROM t ORDER BY rowid"), ["1 x", "2 z", "3 y", "4 -"]);
}

#[test]
fn a_delete_holds_older_cells_back_from_the_row_that_follows_it() {
    let deletes = json!({ "column": "a", "values": ["delete"], "remember": true });
    let mut loads = Loads::new(json!({ "unchanged": { "absent": true }, "deletes": deletes }));
    loads.load(&[change(2, "delete"), json!({ "id": 1, "v": 3, "a": "x" })]);
    loads.load(&[json!({ "id": 1, "v": 1, "b": "stale" })]);
    assert_eq!(loads.select("SELECT v, a, b FROM t"), ["3 x -"]);
}
