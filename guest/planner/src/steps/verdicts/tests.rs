use serde_json::{Value, json};

use crate::steps::tests::Loads;

const VERDICTS: &str =
    "SELECT _snowplan_verdict FROM {temp}_verdicts JOIN {temp}_winners USING (_snowplan_row) ORDER BY id";

fn row(id: u8, v: Option<u8>, a: &str) -> Value {
    json!({ "id": id, "v": v, "a": a })
}

/// The live rows and the winners of the example in `upsert.rs`.
fn example() -> (Loads, [Value; 7]) {
    let mut loads = Loads::new(json!({ "deletes": { "column": "a", "values": ["delete"], "remember": true } }));
    let rows = |(id, v, a)| row(id, Some(v), a);
    loads.load(&[(2, 1, "a"), (3, 2, "a"), (4, 2, "a"), (5, 1, "a"), (6, 4, "delete")].map(rows));
    let winners = [(1, 1, "a"), (2, 2, "a"), (3, 2, "a"), (4, 1, "b"), (5, 1, "delete"), (6, 3, "a"), (7, 1, "delete")];
    (loads, winners.map(rows))
}

#[test]
fn each_winner_of_the_example_gets_its_verdict_and_the_table_follows() {
    let (mut loads, winners) = example();
    loads.load(&winners);
    let expected = ["inserted", "updated", "unchanged", "older", "deleted", "deleted_before", "unchanged"];
    assert_eq!(loads.select(VERDICTS), expected);
    assert_eq!(loads.select("SELECT id, v, a FROM t ORDER BY id"), ["1 1 a", "2 2 a", "3 2 a", "4 2 a"]);
}

#[test]
fn a_dry_run_counts_the_same_verdicts() {
    let (mut loads, winners) = example();
    let expected = ["inserted", "updated", "deleted", "older", "deleted_before"].map(|word| format!("rows_{word}=1"));
    assert_eq!(loads.forecast(&winners), expected);
}

#[test]
fn at_an_equal_rank_any_other_column_decides_and_null_ranks_lowest() {
    let mut loads = Loads::new(json!({}));
    loads.load(&[row(1, Some(1), "a"), row(2, None, "a"), row(3, Some(1), "a"), row(4, None, "a"), row(5, None, "a")]);
    loads.load(&[row(1, Some(1), "b"), row(2, Some(1), "a"), row(3, None, "b"), row(4, None, "b"), row(5, None, "a")]);
    assert_eq!(loads.select(VERDICTS), ["updated", "updated", "older", "updated", "unchanged"]);
}

#[test]
fn a_key_that_the_table_holds_twice_has_a_verdict_for_each_row() {
    let mut loads = Loads::new(json!({}));
    loads.load(&[row(1, Some(1), "a")]);
    loads.select("INSERT INTO t (id, v, a) VALUES (1, 3, 'a')");
    loads.load(&[row(1, Some(2), "b")]);
    assert_eq!(loads.select("SELECT _snowplan_verdict FROM {temp}_verdicts ORDER BY 1"), ["older", "updated"]);
}
