//! Requests that are refused before any engine is asked. Those whose advice is a line to paste are followed through to a
//! load in `tests/e2e/`.
#![allow(clippy::unwrap_used)]

use snowplan_model::Dialect;
use snowplan_model::protocol::{Context, RefusalKind};
use snowplan_model::request::Request;

const KEYED: &str = "primary_keys = ['id']";
const RANKED: &str = "primary_keys = ['id']\nreplication_keys = ['v']";

/// The message or the advice has `words`, on both engines.
#[track_caller]
fn assert_refused(settings: &str, words: &str) {
    let request: Request = toml::from_str(&format!("table = 't'\nsource.path = 'a.csv'\n{settings}")).unwrap();
    for dialect in [Dialect::DuckDb, Dialect::Snowflake] {
        let requests = [serde_json::to_string(&request).unwrap()];
        let refusal = snowplan_planner::prepare(&Context::new(dialect, "r"), &requests).unwrap_err();
        let text = format!("{}; {}", refusal.message, refusal.advice.unwrap());
        assert!(refusal.kind == RefusalKind::BadRequest && text.contains(words), "{text}");
    }
}

#[test]
fn a_combination_with_no_meaning_says_why() {
    assert_refused(&format!("{KEYED}\nmode = 'history'"), "when each change happened");
    assert_refused(&format!("{KEYED}\nmode = 'history'\nsnapshot = {{}}"), "when the snapshot was taken");
    assert_refused(&format!("{KEYED}\nsnapshot.as_of = '2026-02-30'"), "is not a date");
    assert_refused(&format!("{KEYED}\nsnapshot.as_of = '2026-01-02T10:00+99:99'"), "is not a date");
    assert_refused(&format!("{RANKED}\nmode = 'history'\nhistory.to = 'v'"), "and nothing else");
    assert_refused(&format!("{RANKED}\nunchanged = {{ null = true, columns = ['v'] }}"), "cannot be unchanged");
    assert_refused(&format!("{RANKED}\ndeletes.remember = true"), "which column marks a delete");
    assert_refused("mode = 'replace'\nreplace_where.a = {}", "has no end");
}

#[test]
fn max_changed_must_be_a_share_that_can_pass() {
    assert_refused("checks = [{ max_changed = 20 }]", "not a share");
    assert_refused("checks = [{ max_changed = 0.2, min_rows = 1 }]", "exactly one");
    assert_refused("mode = 'replace'\nchecks = [{ max_changed = 0.2 }]", "always refuse");
}

#[test]
fn a_record_of_runs_that_cannot_work_says_what_to_set() {
    assert_refused("mode = 'replace'\nrecreate = true\nrecord_runs = true", "record_runs = false");
    assert_refused(&format!("{KEYED}\nreplication_keys = ['run']\ncolumns.run.metadata = 'run_id'"), "scan_time");
}

#[test]
fn a_column_has_one_source_that_can_give_a_value() {
    assert_refused("columns.day.from_path = 'stock'", "has no group");
    assert_refused("columns.day = { value = 1, from = 'a' }", "from and value");
}
