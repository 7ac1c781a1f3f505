//! `mode = "history"`, from single changes.

use serde_json::json;

use super::{MEMORY, RANKED, counts, feed, install_rule};
use crate::support::advice::follow;
use crate::support::loads::{lines, lines_of, try_load};
use crate::support::site::{Site, on_both_engines};

const HISTORY: &str = "mode = 'history'\nprimary_keys = ['id']\nreplication_keys = ['v']\n";
const VERSIONS: [&str; 3] = ["valid_from", "valid_to", "a"];

async fn a_late_change_parts_what_had_been_one_version(site: Site) {
    let request = format!("{HISTORY}columns.file.metadata = 'file_name'\nhistory.ignore = ['seen']");
    site.put("1.csv", "id,v,a,seen\n1,1,A,mon\n");
    site.put("3.csv", "id,v,a,seen\n1,3,A,wed\n");
    site.put("2.csv", "id,v,a,seen\n1,2,B,tue\n");
    let load = async |file| counts(&try_load(&site, &request, file).await.unwrap());
    assert_eq!([load("1.csv").await, load("3.csv").await], [[1, 0, 0, 0], [0, 0, 0, 1]]);
    assert_eq!(lines(&site, &["valid_from", "valid_to", "seen"]).await, ["1|NULL|mon"]);
    assert_eq!(load("2.csv").await, [0, 1, 0, 0]);
    assert_eq!(
        lines(&site, &["valid_from", "valid_to", "a", "file"]).await,
        ["1|2|A|1.csv", "2|3|B|2.csv", "3|NULL|A|3.csv"]
    );
    assert_eq!(lines_of(&site, MEMORY, &["id"]).await, [""; 0]);
}

async fn a_new_column_opens_no_version_where_it_is_null(site: Site) {
    feed(&site, HISTORY, "id,v,a\n1,1,A\n2,1,A\n").await;
    let report = feed(&site, HISTORY, "id,v,a,b\n1,2,A,\n2,2,A,x\n").await;
    assert_eq!((counts(&report), report.lacked_columns.len()), ([0, 1, 0, 1], 0));
    assert_eq!(lines(&site, &["id", "valid_from", "b"]).await, ["1|1|NULL", "2|1|NULL", "2|2|x"]);
}

async fn a_row_with_no_rank_is_a_fault(site: Site) {
    site.put("a.csv", "id,v,a\n1,1,A\n2,,B\n");
    let error = try_load(&site, HISTORY, "a.csv").await.unwrap_err();
    assert!(error.to_string().to_lowercase().contains("the moment v is null"), "{error}");
    assert_eq!(try_load(&site, &format!("{HISTORY}max_rejects = 1"), "a.csv").await.unwrap().rejected, 1);
}

async fn a_merged_table_becomes_a_history(site: Site) {
    feed(&site, RANKED, "id,v,a\n1,1,A\n2,1,A\n").await;
    feed(&site, HISTORY, "id,v,a\n1,2,B\n").await;
    assert_eq!(lines(&site, &["id", "valid_from", "valid_to"]).await, ["1|1|2", "1|2|NULL", "2|1|NULL"]);
}

async fn periods_widen_with_the_rank(site: Site) {
    feed(&site, HISTORY, "id,v,a\n1,2026-01-01,A\n1,2026-01-03,A\n").await;
    site.put("finer.csv", "id,v,a\n1,2026-01-02 10:00:00,B\n");
    follow(&site, HISTORY, "finer.csv", &["widen"]).await;
    let [first, second, third] = ["2026-01-01 00:00:00", "2026-01-02 10:00:00", "2026-01-03 00:00:00"];
    let expected = [format!("{first}|{second}|A"), format!("{second}|{third}|B"), format!("{third}|NULL|A")];
    assert_eq!(lines(&site, &VERSIONS).await, expected);
}

async fn the_files_own_valid_from_is_the_rank_or_is_refused(site: Site) {
    site.put("a.csv", "id,v,valid_from,a\n1,1,7,A\n");
    follow(&site, HISTORY, "a.csv", &["history keeps its own"]).await;
    assert_eq!(lines(&site, &["version_from", "valid_from"]).await, ["1|7"]);
    site.sql("DROP TABLE t").await;
    feed(&site, &HISTORY.replace("'v'", "'valid_from'"), "id,valid_from,a\n1,7,A\n1,8,B\n").await;
    assert_eq!(lines(&site, &VERSIONS).await, ["7|8|A", "8|NULL|B"]);
}

async fn versions_outlive_a_narrower_comparison_and_a_pruned_memory(site: Site) {
    let request = format!("{HISTORY}deletes = {{ column = 'op', values = ['d'] }}\n");
    feed(&site, &request, "id,v,op,a\n1,2,c,A\n1,3,u,B\n1,4,d,\n").await;
    site.sql(&format!("DELETE FROM {MEMORY}")).await;
    feed(&site, &format!("{request}history.ignore = ['a']"), "id,v,op,a\n1,5,c,C\n").await;
    assert_eq!(lines(&site, &VERSIONS).await, ["2|3|A", "3|4|B", "5|NULL|C"]);
}

async fn a_rule_ranks_the_versions(site: Site) {
    install_rule(&site, json!(["$lsn"]));
    let request = "mode = 'history'\nprimary_keys = ['id']\nqualify.plugin = 'rule.wasm'";
    feed(&site, request, "id,lsn,op,a\n1,9,d,\n1,5,u,B\n").await;
    feed(&site, request, "id,lsn,op,a\n1,3,c,A\n").await;
    assert_eq!(lines(&site, &VERSIONS).await, ["3|5|A", "5|9|B"]);
}

on_both_engines!(
    a_late_change_parts_what_had_been_one_version,
    a_new_column_opens_no_version_where_it_is_null,
    a_row_with_no_rank_is_a_fault,
    a_merged_table_becomes_a_history,
    periods_widen_with_the_rank,
    the_files_own_valid_from_is_the_rank_or_is_refused,
    versions_outlive_a_narrower_comparison_and_a_pruned_memory,
    a_rule_ranks_the_versions,
);
