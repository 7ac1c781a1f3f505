//! Ranks, keys and comparisons by which the wrong row would win.

use snowplan::Dialect;

use super::refused;
use crate::support::advice::follow;
use crate::support::loads::{lines, load};
use crate::support::site::{Site, on_both_engines};

const RANKED: &str = "primary_keys = ['id']\nreplication_keys = ['r']\n";

/// Rows of one key, of which the first should win.
fn versions(ranks: &[&str]) -> String {
    let rows: String = ranks.iter().enumerate().map(|(at, rank)| format!("1,{rank},{at}\n")).collect();
    format!("id,r,v\n{rows}")
}

async fn numbers_and_dates_do_not_rank_as_text(site: Site) {
    for (path, content, setting) in [
        ("short.csv", versions(&["1/2/25", "12/30/24"]), "date_format"),
        ("words.csv", versions(&["10", "9", "NA"]), "null_values"),
        ("days.csv", versions(&["2025-01-02", "NA"]), "null_values"),
        ("money.csv", versions(&["$10", "$9"]), "currency"),
        ("strings.jsonl", "{\"id\":1,\"r\":\"10\",\"v\":0}\n{\"id\":1,\"r\":\"9\",\"v\":1}".into(), "number(38,9)"),
    ] {
        site.put(path, content);
        let cause = if setting == "null_values" { "makes r text" } else { "would be text" };
        follow(&site, RANKED, path, &[cause, setting]).await;
        assert_eq!(lines(&site, &["v"]).await, ["0"], "{path}");
        site.sql("DROP TABLE t").await;
    }
}

async fn text_ranks_of_one_width_load_in_silence(site: Site) {
    site.put("padded.csv", versions(&["1000", "0999"]));
    site.put("hex.csv", versions(&["ff0a", "a1b2", "1234"]));
    for path in ["padded.csv", "hex.csv"] {
        for _ in 0..2 {
            assert_eq!(load(&site, RANKED, path).await.warnings, [""; 0]);
        }
        assert_eq!(lines(&site, &["v"]).await, ["0"]);
        site.sql("DROP TABLE t").await;
    }
}

async fn json_is_no_rank_and_no_key(site: Site) {
    site.put("objects.jsonl", "{\"id\":{\"a\":1,\"b\":2}}\n{\"id\":{\"b\":2,\"a\":1}}");
    assert!(refused(&site, "primary_keys = ['id']", "objects.jsonl").await.contains("primary key id is json"));

    site.put("ranks.jsonl", "{\"id\":1,\"r\":10}\n{\"id\":1,\"r\":9}");
    site.put("first.jsonl", "{\"id\":1,\"r\":8}");
    follow(&site, &format!("{RANKED}columns.r.type = 'variant'"), "ranks.jsonl", &["replication key r is json"]).await;
    assert_eq!(lines(&site, &["r"]).await, ["10"]);
    site.sql("DROP TABLE t").await;
    load(&site, "columns.r.type = 'variant'", "first.jsonl").await;
    follow(&site, RANKED, "ranks.jsonl", &["replication key r is json"]).await;
    assert_eq!(lines(&site, &["r"]).await, ["10"]);
}

async fn a_value_that_only_compares_as_equal_is_updated(site: Site) {
    let own = match site.dialect() {
        Dialect::DuckDb => ("INTERVAL", "30 days", "1 month"),
        _ => ("TIMESTAMP_TZ", "2025-01-02T10:00:00+00:00", "2025-01-02T12:00:00+02:00"),
    };
    for (data_type, old, new) in [("DOUBLE", "0.0", "-0.0"), own] {
        site.sql(&format!("CREATE OR REPLACE TABLE t (id BIGINT, v {data_type})")).await;
        for (value, updated) in [(old, 0), (new, 1), (new, 0)] {
            site.put("1.csv", format!("id,v\n1,{value}\n"));
            assert_eq!(load(&site, "primary_keys = ['id']", "1.csv").await.updated, updated, "{value}");
        }
    }
}

on_both_engines!(
    numbers_and_dates_do_not_rank_as_text,
    text_ranks_of_one_width_load_in_silence,
    json_is_no_rank_and_no_key,
    a_value_that_only_compares_as_equal_is_updated,
);
