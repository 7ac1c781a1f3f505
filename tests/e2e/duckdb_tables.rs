//! DuckDB's merge, on tables that snowplan did not create.

use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use snowplan::Dialect;

use crate::cost::{KEYED, merge};
use crate::support::loads::{lines, try_load};
use crate::support::site::Site;
use crate::support::tap::tapped;

#[tokio::test(flavor = "multi_thread")]
async fn unsupplied_columns_defaults_constraints_and_references_are_kept() {
    let columns = "id INTEGER PRIMARY KEY, v INTEGER CHECK (v < 9), kept VARCHAR DEFAULT 'new', twice AS (v * 2)";
    for extra in [
        "SELECT 1",
        "CREATE TABLE child (id INTEGER REFERENCES t (id)); \
         INSERT INTO child VALUES (1)",
        "ALTER TABLE t ADD COLUMN rowid INTEGER DEFAULT 0",
    ] {
        let site = Site::new(Dialect::DuckDb);
        let _keeps_the_file_open = site.session().await;
        site.sql(&format!("CREATE TABLE t ({columns})")).await;
        site.sql("INSERT INTO t VALUES (1, 1, 'one'), (2, 1, 'two')").await;
        for sql in extra.split("; ") {
            site.sql(sql).await;
        }
        assert_eq!(merge(&site, KEYED, "id,v\n1,2\n2,1\n3,1\n").await, (1, 1), "{extra}");
        site.put("a.csv", "id,v\n1,3\n2,9\n");
        let error = try_load(&site, KEYED, "a.csv").await.unwrap_err();
        assert!(error.to_string().contains("CHECK"), "{error}");
        assert_eq!(
            lines(&site, &["id", "v", "kept", "twice"]).await,
            ["1|2|one|4", "2|1|two|2", "3|1|new|2"],
            "{extra}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_update_never_fires_a_trigger_on_deletes() {
    let site = Site::of_newest_format().await;
    merge(&site, KEYED, "id,v\n1,1\n").await;
    site.sql("CREATE TABLE gone (n INTEGER)").await;
    site.sql("CREATE TRIGGER note AFTER DELETE ON t FOR EACH STATEMENT INSERT INTO gone VALUES (1)").await;
    site.put("a.csv", "id,v\n1,2\n");
    assert!(try_load(&site, KEYED, "a.csv").await.unwrap_err().message().contains("triggers"));
    assert!(site.sql("FROM gone").await.rows.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_and_ranks_follow_their_collation_and_a_change_of_case_is_a_change() {
    for extra in ["", ", rowid INTEGER"] {
        let site = Site::new(Dialect::DuckDb);
        let columns = "id VARCHAR COLLATE nocase, v VARCHAR COLLATE noaccent.nocase, \"a name\" VARCHAR COLLATE nocase";
        site.sql(&format!("CREATE TABLE t (note VARCHAR DEFAULT 'a\\', {columns}{extra})")).await;
        merge(&site, KEYED, "id,v,a name\na,a,old\nz,a,bob\n").await;
        assert_eq!(merge(&site, KEYED, "id,v,a name\na,C,new\nA,b,late\nz,a,Bob\n").await, (0, 2));
        assert_eq!(lines(&site, &["id", "v", "a name"]).await, ["a|C|new", "z|a|Bob"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_view_and_a_generated_column_are_refused_by_name() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id,twice\n1,2\n");
    site.sql("CREATE VIEW t AS SELECT 1 AS id").await;
    assert_eq!(try_load(&site, "", "a.csv").await.unwrap_err().message(), "t is a view");
    site.sql("DROP VIEW t").await;
    site.sql("CREATE TABLE t (id INTEGER, twice AS (id * 2))").await;
    for toml in ["", "target_columns = ['id']\nmode = 'replace'\nrecreate = true"] {
        assert!(try_load(&site, toml, "a.csv").await.unwrap_err().message().contains("column twice"), "{toml}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn other_columns_are_compared_only_if_a_row_has_its_live_rank() {
    let site = Site::new(Dialect::DuckDb);
    merge(&site, KEYED, "id,v,note\n1,1,a\n2,1,a\n").await;
    let compared = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&compared);
    let loader = tapped(&site, move |_, sql| {
        seen.fetch_or(sql.starts_with("UPDATE"), Ordering::Relaxed);
        ready(Ok(()))
    });
    for (rows, updated, compares) in [("1,2,b\n2,0,b\n", 1, false), ("1,3,b\n2,1,c\n", 2, true)] {
        site.put("a.csv", format!("id,v,note\n{rows}"));
        let report = loader.load(&site.request(&format!("table = 't'\n{KEYED}"), "a.csv")).await.unwrap();
        assert_eq!((report.updated, compared.swap(false, Ordering::Relaxed)), (updated, compares), "{rows}");
    }
    assert_eq!(lines(&site, &["id", "v", "note"]).await, ["1|3|b", "2|1|c"]);
}
