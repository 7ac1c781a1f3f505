//! Order, deletes and absent cells, and what earlier loads have made of the table.

use super::{DELETING, KEYED, RANKED, feed, file, refused};
use crate::support::advice::follow;
use crate::support::loads::{lines, lines_of, load, snowflake};
use crate::support::site::{Site, on_both_engines, on_every_site};

on_every_site!(a_column_that_a_file_lacks_is_unchanged, a_key_that_a_record_lacks_is_refused_only_where_it_would_erase);
on_both_engines!(
    a_late_row_does_not_undo_a_delete,
    a_column_that_a_file_lacks_is_unchanged_in_history,
    a_change_that_cannot_be_ranked_is_refused,
    a_marker_that_is_doubtful_or_nowhere_is_refused,
    without_a_rank_names_must_say_which_file_is_later,
    an_undated_snapshot_must_be_one_and_the_newest,
    a_slice_is_not_replaced_by_older_rows,
    a_request_that_leaves_out_a_setting_honours_the_table,
    the_memory_follows_a_rename_and_a_copy,
    equal_json_and_a_snapshots_date_are_no_change,
    a_far_date_for_current_must_be_named,
    a_new_type_changes_neither_the_memory_nor_the_order,
    a_rejected_row_of_a_snapshot_says_nothing_of_its_key,
);

async fn a_late_row_does_not_undo_a_delete(site: Site) {
    let (soft, forgetful) =
        (DELETING.replace("] }", "], mode = 'soft' }"), DELETING.replace("] }", "], remember = false }"));
    for (toml, expected) in [(DELETING, &["2|i"][..]), (&soft, &["1|d", "2|i"]), (&forgetful, &["1|u", "2|i"])] {
        for rows in ["id,v,op\n1,1,i\n2,1,i\n", "id,v,op\n1,5,d\n", "id,v,op\n1,3,u\n"] {
            feed(&site, toml, rows).await;
        }
        assert_eq!(lines(&site, &["id", "op"]).await, expected, "{toml}");
        site.sql("DROP TABLE t").await;
    }
}

async fn a_column_that_a_file_lacks_is_unchanged(site: Site) {
    feed(&site, RANKED, "id,v,name,email\n1,1,Ann,a@x\n2,1,Bob,b@x\n").await;
    site.put("in/1.csv", "id,v,name\n1,2,Anne\n2,3,Rob\n");
    site.put("in/2.csv", "id,v,email\n2,2,r@x\n");
    assert_eq!(load(&site, RANKED, "in/").await.warnings, [""; 0]);
    assert_eq!(lines(&site, &["name", "email"]).await, ["Anne|a@x", "Rob|r@x"]);
    feed(&site, &format!("{RANKED}unchanged.absent = false"), "id,v,name\n1,4,An\n").await;
    assert_eq!(lines(&site, &["name", "email"]).await, ["An|NULL", "Rob|r@x"]);
}

async fn a_column_that_a_file_lacks_is_unchanged_in_history(site: Site) {
    let history = format!("{RANKED}mode = 'history'");
    feed(&site, &history, "id,v,name,email\n1,1,Ann,a@x\n").await;
    feed(&site, &history, "id,v,name\n1,2,Ann\n1,3,Anne\n").await;
    assert_eq!(lines(&site, &["name", "email", "valid_to"]).await, ["Anne|a@x|NULL", "Ann|a@x|3"]);
}

async fn a_key_that_a_record_lacks_is_refused_only_where_it_would_erase(site: Site) {
    feed(&site, RANKED, "{\"id\":1,\"v\":1,\"email\":\"a@x\"}\n{\"id\":2,\"v\":1}").await;
    feed(&site, RANKED, "{\"id\":1,\"v\":2,\"email\":\"b@x\"}\n{\"id\":2,\"v\":2}").await;
    let erasing = file(&site, "{\"id\":1,\"v\":3}\n{\"id\":2,\"v\":3,\"email\":\"c@x\"}");
    follow(&site, RANKED, erasing, &["lacks email", "absent = true", "absent = false"]).await;
    assert_eq!(lines(&site, &["v", "email"]).await, ["3|b@x", "3|c@x"]);
}

async fn a_change_that_cannot_be_ranked_is_refused(site: Site) {
    feed(&site, DELETING, "id,v,op\n1,1,i\n2,1,i\n").await;
    site.put("in/1.csv", "id,v,op\n1,2,u\n");
    site.put("in/2.csv", "id,op\n2,u\n");
    refused(&site, DELETING, "in/", &["some of the files lack v"]).await;
    follow(&site, DELETING, file(&site, "id,v,op\n1,,d\n"), &["of a delete is NULL"]).await;
    assert_eq!(lines(&site, &["id"]).await, ["2"]);
}

async fn a_marker_that_is_doubtful_or_nowhere_is_refused(site: Site) {
    let toml = format!("{RANKED}deletes.column = 'deleted_at'");
    follow(&site, &toml, file(&site, "id,v,deleted\n1,1,\n"), &["neither the files nor the table have deleted_at"])
        .await;
    follow(&site, &toml, file(&site, "id,v,deleted_at\n1,2,0001-01-01 00:00:00\n"), &["too early or too late"]).await;
    assert_eq!(lines(&site, &["id", "v"]).await, ["1|2"]);
}

async fn without_a_rank_names_must_say_which_file_is_later(site: Site) {
    site.put("in/part-9.csv", "id,a\n1,old\n");
    site.put("in/part-10.csv", "id,a\n1,new\n");
    load(&site, KEYED, "in/").await;
    assert_eq!(lines(&site, &["a"]).await, ["new"]);
    site.put("copies/a.csv", "id,a\n2,x\n");
    site.put("copies/a (1).csv", "id,a\n2,x\n");
    load(&site, KEYED, "copies/").await;
    site.put("copies/a (1).csv", "id,a\n2,y\n");
    refused(&site, KEYED, "copies/", &["a (1).csv", "replication_keys", "track_files"]).await;
}

async fn an_undated_snapshot_must_be_one_and_the_newest(site: Site) {
    let toml = format!("{RANKED}snapshot = {{}}");
    site.put("in/2026-01-01.csv", "id,v\n1,1\n");
    site.put("in/2026-01-02.csv", "id,v\n1,1\n2,2\n");
    refused(&site, &toml, "in/", &["several snapshots", "as_of"]).await;
    load(&site, &toml, "in/2026-01-02.csv").await;
    refused(&site, &toml, "in/2026-01-01.csv", &["may be an old one", "as_of"]).await;
}

async fn a_slice_is_not_replaced_by_older_rows(site: Site) {
    let toml = "mode = 'replace'\nreplace_by = ['o']\nprimary_keys = ['o', 'line']\nreplication_keys = ['v']";
    feed(&site, toml, "o,line,v\n1,1,3\n").await;
    follow(&site, toml, file(&site, "o,line,v\n1,1,1\n1,2,1\n"), &["older than the slice"]).await;
    assert_eq!(lines(&site, &["line", "v"]).await, ["1|1", "2|1"]);
}

async fn a_request_that_leaves_out_a_setting_honours_the_table(site: Site) {
    feed(&site, &format!("{RANKED}mode = 'history'"), "id,v,a\n1,1,x\n1,2,y\n").await;
    follow(&site, RANKED, file(&site, "id,v,a\n1,3,z\n"), &["keeps the history"]).await;
    assert_eq!(lines(&site, &["a", "valid_to"]).await, ["x|2", "y|3", "z|NULL"]);

    site.sql("DROP TABLE t").await;
    feed(&site, DELETING, "id,v,op\n1,5,d\n2,1,i\n").await;
    feed(&site, RANKED, "id,v,op\n1,3,u\n").await;
    follow(&site, "", file(&site, "id,v,op\n1,4,u\n"), &["only a ranked merge"]).await;
    assert_eq!(lines(&site, &["id"]).await, ["2"]);

    site.sql("DELETE FROM _snowplan_files").await;
    refused(&site, DELETING, "batch.csv", &["no longer says what they mean"]).await;
}

async fn the_memory_follows_a_rename_and_a_copy(site: Site) {
    feed(&site, DELETING, "id,v,op\n1,5,d\n2,1,i\n").await;
    let late = site.request(&format!("table = 'u'\n{DELETING}"), file(&site, "id,v,op\n1,3,u\n"));
    let rebuilding = ["CREATE TABLE copied AS SELECT * FROM u", "DROP TABLE u", "ALTER TABLE copied RENAME TO u"];
    // What is remembered under an earlier name must not come back with that name.
    site.sql("ALTER TABLE t RENAME TO u").await;
    site.put("more.csv", "id,v,op\n3,5,d\n");
    site.shared_loader().load(&site.request(&format!("table = 'u'\n{DELETING}"), "more.csv")).await.unwrap();
    site.sql("ALTER TABLE u RENAME TO t").await;
    site.put("more.csv", "id,v,op\n3,4,u\n");
    assert_eq!(load(&site, DELETING, "more.csv").await.skipped_deleted_before, Some(1));
    for statements in [&["ALTER TABLE t RENAME TO u"][..], &[], &rebuilding, &[]] {
        for sql in statements {
            site.sql(sql).await;
        }
        assert_eq!(site.shared_loader().load(&late).await.unwrap().skipped_deleted_before, Some(1), "{statements:?}");
    }
    assert_eq!(lines_of(&site, "u", &["id"]).await, ["2"]);
}

async fn equal_json_and_a_snapshots_date_are_no_change(site: Site) {
    let history = format!("{RANKED}mode = 'history'");
    feed(&site, &history, r#"{"id":1,"v":1,"doc":{"a":1,"b":[2,3]}}"#).await;
    assert_eq!(feed(&site, &history, r#"{"id":1,"v":2,"doc":{"b":[2,3],"a":1}}"#).await.updated, 0);
    assert_eq!(feed(&site, &history, r#"{"id":1,"v":3,"doc":{"b":[3,2],"a":1}}"#).await.updated, 1);

    for more in ["", "unchanged.null = true"] {
        site.sql("DROP TABLE t").await;
        let dated = format!("{KEYED}snapshot.as_of.column = 'day'\nchecks = [{{ max_changed = 0 }}]\n{more}");
        feed(&site, &dated, "id,day,a\n1,2026-01-01,x\n").await;
        assert_eq!(feed(&site, &dated, "id,day,a\n1,2026-01-02,x\n").await.updated, 0);
        assert_eq!(lines(&site, &["day"]).await, ["2026-01-02"]);
        refused(&site, &dated, file(&site, "id,day,a\n1,2026-01-03,y\n"), &["max_changed"]).await;
    }
}

async fn a_far_date_for_current_must_be_named(site: Site) {
    site.sql("CREATE TABLE t (id INTEGER, v DATE, a VARCHAR, valid_from DATE, valid_to DATE)").await;
    site.sql("INSERT INTO t VALUES (1, '2026-01-01', 'x', '2026-01-01', '9999-12-31')").await;
    let rows = file(&site, "id,v,a\n1,2026-02-01,y\n2,2026-02-01,z\n");
    follow(&site, &format!("{RANKED}mode = 'history'"), rows, &["open_end"]).await;
    assert_eq!(lines(&site, &["a", "valid_to"]).await, ["x|2026-02-01", "y|9999-12-31", "z|9999-12-31"]);
}

async fn a_new_type_changes_neither_the_memory_nor_the_order(site: Site) {
    let widening = format!("{DELETING}schema_evolution = 'widen'\n");
    feed(&site, &widening, "id,v,op\n1,5.25,d\n2,1,i\n").await;
    refused(
        &site,
        &format!("{widening}columns.v.type = 'number(9,1)'"),
        file(&site, "id,v,op\n1,5.2,u\n"),
        &["remembered values"],
    )
    .await;
    refused(
        &site,
        &format!("{widening}columns.v.type = 'text'"),
        file(&site, "id,v,op\n2,x,u\n"),
        &["would rank \"9\" above \"10\""],
    )
    .await;
}

async fn a_rejected_row_of_a_snapshot_says_nothing_of_its_key(site: Site) {
    let toml =
        format!("{KEYED}mode = 'history'\nsnapshot.as_of.column = 'day'\nmax_rejects = 1\ncolumns.n.type = 'integer'");
    let days = ["id,day,n\n1,1,1\n2,1,1\n", "id,day,n\n1,2,2\n2,2,1\n", "id,day,n\n1,3,oops\n2,3,1\n"];
    for order in [[0, 1, 2], [0, 2, 1]] {
        for at in order {
            feed(&site, &toml, days[at]).await;
        }
        assert_eq!(lines(&site, &["id", "n", "valid_to"]).await, ["1|1|2", "1|2|NULL", "2|1|NULL"], "{order:?}");
        site.sql("DROP TABLE t").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_declared_key_is_not_appended_to_by_default() {
    let site = snowflake();
    site.sql("CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR) AS SELECT 1, 'x'").await;
    follow(&site, "", file(&site, "id,a\n1,y\n"), &["declares the primary key"]).await;
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|y"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_kind_of_table_is_refused_before_anything_is_staged() {
    let site = snowflake();
    for kind in ["VIEW", "ICEBERG TABLE", "HYBRID TABLE", "DYNAMIC TABLE"] {
        site.sql(&format!("CREATE OR REPLACE {kind} t AS SELECT 1 AS id")).await;
        refused(&site, KEYED, file(&site, "id\n2\n"), &["not a standard table", kind]).await;
    }
    assert!(crate::support::loads::sent(&site).iter().all(|sql| sql.starts_with("SELECT")));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_side_tables_of_public_are_not_taken_for_the_current_schemas() {
    let site = snowflake();
    feed(&site, "", "id\n1\n").await;
    site.sql("CREATE SCHEMA other").await;
    let mut session = site.session().await;
    session.execute("USE SCHEMA other", &[]).await.unwrap();
    let mut request = site.request("table = 't'", "");
    request.source.stage = Some("@public.landing/batch.csv".into());
    for inserted in [1, 0] {
        let report = site.shared_loader().load_on(session.as_mut(), &request, Default::default()).await.unwrap();
        assert_eq!(report.inserted, inserted);
    }
    assert_eq!(lines_of(&site, "other.t", &["id"]).await, ["1"]);
}
