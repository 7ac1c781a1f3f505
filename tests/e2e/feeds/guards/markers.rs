//! Values that mark a delete, or nearly do.

use super::refused;
use crate::support::advice::follow;
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_both_engines};

const KEYED: &str = "primary_keys = ['id']\ndeletes.column = 'op'\n";

async fn a_marker_that_is_nearly_a_delete_is_refused(site: Site) {
    for (number, (values, live, marker)) in
        [("['d']", "'c'::TEXT", "D"), ("['d', 'Gone']", "'c'::TEXT", "\"gone \""), ("[]", "0", "-1")].iter().enumerate()
    {
        site.sql(&format!("CREATE OR REPLACE TABLE t AS SELECT 1 AS id, {live} AS op")).await;
        let path = format!("{number}.csv");
        site.put(&path, format!("id,op\n1,{marker}\n"));
        let report =
            follow(&site, &format!("{KEYED}deletes.values = {values}"), &path, &["if that means a delete"]).await;
        assert_eq!((report.deleted, lines(&site, &["id"]).await.len()), (1, 0));
    }
}

async fn one_deletes_and_zero_does_not(site: Site) {
    site.put("1.csv", "id,op\n1,1\n2,0\n3,\n");
    site.put("2.csv", "id,op\n2,1\n");
    site.put("3.csv", "id\n2\n");
    let soft = format!("{KEYED}deletes.mode = 'soft'");
    for (request, path, rows) in [
        (KEYED, "1.csv", &["2|0", "3|NULL"][..]),
        (&soft, "2.csv", &["2|1", "3|NULL"]),
        (&soft, "3.csv", &["2|0", "3|NULL"]),
        (KEYED, "2.csv", &["3|NULL"]),
    ] {
        load(&site, request, path).await;
        assert_eq!(lines(&site, &["id", "op"]).await, rows);
    }
}

async fn a_marker_that_also_ranks_may_start_with_no_value(site: Site) {
    site.put("1.csv", "id,at,op\n1,1,\n2,1,\n");
    site.put("2.csv", "id,at,op\n1,1,2025-01-02 03:04:05\n");
    let request = format!("{KEYED}deletes.mode = 'soft'\nreplication_keys = ['at', 'op']");
    assert_eq!(load(&site, &request, "1.csv").await.inserted, 2);
    assert_eq!(load(&site, &request, "2.csv").await.deleted, 1);
    assert_eq!(load(&site, &request, "1.csv").await.skipped, 2);
    assert_eq!(lines(&site, &["id", "op"]).await, ["1|2025-01-02 03:04:05", "2|NULL"]);
}

async fn a_tagged_marker_or_rank_is_not_shown(site: Site) {
    site.put("1.csv", "id,op,r\n1,gOnE,12/30/24\n");
    for request in
        [format!("{KEYED}deletes.values = ['gone']"), "primary_keys = ['id']\nreplication_keys = ['r']".into()]
    {
        let request = format!("{request}\nsync_tags = false\ncolumns.op.tags.pii = 'x'\ncolumns.r.tags.pii = 'x'");
        assert!(refused(&site, &request, "1.csv").await.contains("a hidden value"));
        let error = try_load(&site, &request, "1.csv").await.unwrap_err().to_string();
        assert!(!error.contains("gOnE") && !error.contains("12/30"), "{error}");
    }
}

on_both_engines!(
    a_tagged_marker_or_rank_is_not_shown,
    a_marker_that_is_nearly_a_delete_is_refused,
    one_deletes_and_zero_does_not,
    a_marker_that_also_ranks_may_start_with_no_value,
);
