//! Each refusal that gives a setting gives one that loads.

use snowplan::Dialect;

use crate::support::advice::follow;
use crate::support::loads::{lines, load};
use crate::support::site::{Site, on_both_engines};

const OLD: &[&str] = &["1"];
const NEW: &[&str] = &["2"];
const BOTH: &[&str] = &["1", "2"];

/// A request, its file, the setting that must be named, and the ids that follow.
type Refused = (&'static str, &'static str, &'static str, &'static [&'static str]);

/// These are refused before any engine is asked.
const CONTRADICTIONS: [Refused; 12] = [
    ("track_files = true\nsource.rows = [{ id = 2 }]", "", "track_files = false", BOTH),
    ("exact_tags = true\nsync_tags = false", "1.csv", "sync_tags = true", BOTH),
    ("mode = 'merge'", "1.csv", "mode = \"append\"", BOTH),
    ("replication_keys = ['n']", "1.csv", "replication_keys = []", BOTH),
    (
        "mode = 'append'\nprimary_keys = ['id']\ndeletes = { column = 'n', values = [0] }",
        "1.csv",
        "mode = \"merge\"",
        BOTH,
    ),
    ("stable_columns = ['n']", "1.csv", "stable_columns = []", BOTH),
    (
        "mode = 'replace'\nrequire_columns = false\nrecreate = true\nmax_rejects = 1\ntrack_files = true",
        "1.csv",
        "max_rejects = 0",
        NEW,
    ),
    ("recreate = true", "1.csv", "recreate = false", BOTH),
    (
        "mode = 'replace'\nrequire_columns = false\nrecreate = true\nschema_evolution = 'freeze'",
        "1.csv",
        "schema_evolution = \"add\"",
        NEW,
    ),
    ("source.match_by = 'none'", "1.csv", "match_by = \"name\"", BOTH),
    ("columns.at.metadata = 'modified_time'\nsource.rows = [{ id = 2 }]", "", "metadata = \"scan_time\"", BOTH),
    ("columns.ssn.tags.pii = 'x'\nsync_tags = false", "1.csv", "type = \"text\"", BOTH),
];

const FINDINGS: [Refused; 9] = [
    ("", "reserved.csv", "target_columns = [\"id\"]", BOTH),
    ("schema_evolution = 'freeze'", "more.csv", "schema_evolution = \"add\"", BOTH),
    ("schema_evolution = 'ignore'\nprimary_keys = ['more']", "more.csv", "schema_evolution = \"add\"", BOTH),
    ("mode = 'replace'", "empty.csv", "allow_empty = true", &[]),
    (
        "mode = 'replace'\nrequire_columns = false\nprimary_keys = ['id']\ndeletes = { column = 'n', values = [7] }",
        "1.csv",
        "allow_empty",
        &[],
    ),
    ("", "nowhere/", "allow_no_files = true", OLD),
    ("", "dat/", "format = \"csv\"", BOTH),
    ("primary_keys = ['id']\ndeletes = { column = 'n', values = ['d'] }", "1.csv", "type = \"text\"", BOTH),
    (
        "primary_keys = ['f']\nrequire_columns = false\nschema_evolution = 'widen'\ncolumns.f.type = 'text'",
        "f.csv",
        "recreate = true",
        NEW,
    ),
];

async fn follow_each(site: &Site, cases: &[Refused]) {
    site.put("1.csv", "id,n\n2,7\n");
    site.put("more.csv", "id,more\n2,7\n");
    site.put("f.csv", "id,f\n2,1.10\n");
    site.put("reserved.csv", "id,_snowplan_file\n2,x\n");
    site.put("empty.csv", "id,n\n");
    site.put("dat/1.dat", "id,n\n2,7\n");
    for (request, path, setting, ids) in cases {
        site.sql("CREATE OR REPLACE TABLE t AS SELECT 1::BIGINT AS id, 1::BIGINT AS n, 1.5::DOUBLE AS f").await;
        follow(site, request, path, &[setting]).await;
        assert_eq!(lines(site, &["id"]).await, *ids, "{request}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_that_contradict_each_other() {
    follow_each(&Site::new(Dialect::DuckDb), &CONTRADICTIONS).await;
}

async fn what_the_survey_finds(site: Site) {
    follow_each(&site, &FINDINGS).await;
    site.sql("DROP TABLE t").await;
    follow(&site, "create_table = false", "1.csv", &["create_table = true"]).await;
}

on_both_engines!(what_the_survey_finds);

#[tokio::test(flavor = "multi_thread")]
async fn what_only_a_duckdb_table_has() {
    let site = Site::new(Dialect::DuckDb);
    site.put("1.csv", "id\n2\n");
    site.put("2.csv", "id,twice\n3,0\n");
    site.put("3.dat", "id\n4\n");
    site.sql("CREATE TABLE t (id BIGINT, twice BIGINT AS (id * 2))").await;
    follow(&site, "mode = 'replace'\nrecreate = true", "1.csv", &["generated", "recreate = false"]).await;
    follow(&site, "", "2.csv", &["computes itself", "target_columns = [\"id\"]"]).await;
    follow(&site, "", "3.dat", &["format = \"csv\""]).await;
    load(&site, "", "1.csv").await;
    site.sql("COMMENT ON TABLE t IS 'rewritten'").await;
    assert_eq!(load(&site, "", "1.csv").await.inserted, 0);
    assert_eq!(lines(&site, &["twice"]).await, ["4", "6", "8"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_named_format_of_another_type() {
    let site = Site::new(Dialect::Snowflake);
    site.put("1.jsonl", r#"{"id":2}"#);
    site.sql("CREATE FILE FORMAT events TYPE = JSON").await;
    follow(&site, "source = { format = 'csv', file_format = 'events' }", "1.jsonl", &["format = \"json\""]).await;
    assert_eq!(lines(&site, &["id"]).await, NEW);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_only_a_snowflake_table_has() {
    let site = Site::new(Dialect::Snowflake);
    site.put("1.csv", "id\n2\n");
    site.sql("CREATE TAG hidden").await;
    for clause in ["ROW ACCESS POLICY hidden ON (id)", "TAG (hidden = 'x')"] {
        site.sql(&format!("CREATE OR REPLACE TABLE t (id INTEGER) WITH {clause}")).await;
        let report = follow(&site, "mode = 'replace'\nrecreate = true", "1.csv", &["recreate = false"]).await;
        assert_eq!(report.inserted, 1);
    }
    site.sql(r#"CREATE OR REPLACE TABLE t ("id" INTEGER, "ID" INTEGER)"#).await;
    assert_eq!(follow(&site, "", "1.csv", &["exact-name"]).await.lacked_columns, ["ID"]);
}
