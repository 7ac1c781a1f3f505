//! A dry run says what the load that follows does, and leaves nothing behind.

use snowplan::{Dialect, ErrorKind, Hazard, LoadOptions, PlanOptions};

use super::{RANKED, RECORDED, everything, feed};
use crate::support::grammar::assert_sent_parses;
use crate::support::loads::{assert_foretold, dry_run, lines, sent, snowflake};
use crate::support::site::{Site, on_both_engines, on_every_site};

/// Loads each batch into a new table, first dry. Each comes with more of the request, and with how many rows it
/// inserts, updates, deletes, skips and rejects.
async fn foretell(site: &Site, toml: &str, batches: &[(&str, &str, [u64; 5])]) {
    for (more, rows, expected) in batches {
        site.put("batch.csv", rows);
        let request = site.request(&format!("table = 't'\n{toml}\n{more}"), "batch.csv");
        let (before, already) = (everything(site).await, site.account().map(|_| sent(site).len()));
        let dry = dry_run(site, &request).await;
        assert_eq!(everything(site).await, before, "{rows}");
        for sql in already.iter().flat_map(|already| sent(site).split_off(*already)) {
            let (verb, first_line) = (sql.split([' ', '\n']).next().unwrap(), sql.lines().next().unwrap());
            let reads = ["SELECT", "WITH", "DESC", "SHOW", "LIST"].contains(&verb);
            assert!(reads || first_line.contains("_TEMP_"), "{sql}");
        }
        let real = site.shared_loader().load(&request).await;
        assert_foretold(&dry, &real);
        let real = real.unwrap();
        assert_eq!([real.inserted, real.updated, real.deleted, real.skipped, real.rejected], *expected, "{rows}");
    }
    assert_sent_parses(site);
}

async fn of_a_merge_that_evolves_and_rejects(site: Site) {
    let request = format!("{RECORDED}deletes = {{ column = 'op', values = ['d'] }}\nmax_rejects = 1");
    let batches = [
        ("", "id,v,op,n\n1,5,u,1\n2,5,u,1\n3,5,u,1\n4,5,u,1\n5,5,u,1\n6,5,d,\n", [5, 0, 0, 1, 0]),
        (
            "schema_evolution = 'widen'",
            "id,v,op,n,new\n1,5,u,1,\n2,5,u,1,x\n3,6,d,,\n4,4,d,,\n5,5,u,1.5,\n7,1,u,1,\n7,2,u,1,\n,1,u,1,\n",
            [1, 2, 1, 2, 1],
        ),
    ];
    foretell(&site, &request, &batches).await;
}

async fn of_soft_deletes_and_insert_new(site: Site) {
    let batches = [
        ("mode = 'insert-new'", "id,v,gone\n1,1,false\n2,1,false\n3,1,true\n", [2, 0, 0, 1, 0]),
        ("", "id,v,gone\n1,2,true\n2,0,true\n", [0, 0, 1, 1, 0]),
        ("", "id,v\n1,3\n", [0, 1, 0, 0, 0]),
        ("mode = 'insert-new'", "id,v,gone\n1,9,false\n4,1,false\n", [1, 0, 0, 1, 0]),
    ];
    foretell(&site, &format!("{RANKED}deletes = {{ column = 'gone', mode = 'soft' }}"), &batches).await;
}

async fn of_tracked_appends_and_replaces(site: Site) {
    let batches = [
        ("", "a\n1\n1\n", [2, 0, 0, 0, 0]),
        ("", "a\n1\n1\n", [0; 5]),
        ("mode = 'replace'", "a\n3\n", [1, 0, 2, 0, 0]),
        ("mode = 'replace'\nrecreate = true", "a\nx\ny\n", [2, 0, 1, 0, 0]),
    ];
    foretell(&site, "", &batches).await;
}

async fn of_slices(site: Site) {
    let batches = [
        ("replace_by = ['dt']", "id,v,dt\n1,5,1\n2,5,1\n3,5,2\n4,5,2\n", [4, 0, 0, 0, 0]),
        ("replace_by = ['dt']", "id,v,dt\n1,6,2\n2,4,2\n3,5,2\n", [2, 0, 3, 1, 0]),
        ("replace_where.dt = 1", "id,v,dt\n1,5,1\n2,5,1\n", [1, 0, 1, 1, 0]),
    ];
    foretell(&site, &format!("{RANKED}mode = 'replace'"), &batches).await;
}

async fn of_snapshots(site: Site) {
    let batches = [
        ("snapshot.as_of = '2026-01-02'", "id,a\n1,x\n2,x\n3,x\n", [3, 0, 0, 0, 0]),
        ("snapshot.as_of = '2026-01-01'", "id,a\n1,y\n", [0, 0, 0, 1, 0]),
        ("snapshot.as_of = '2026-01-03'\ndeletes = { column = 'gone', mode = 'soft' }", "id,a\n1,x\n", [0, 1, 2, 0, 0]),
        ("snapshot.as_of = '2026-01-04'\nallow_empty = true", "id,a\n", [0, 0, 3, 0, 0]),
    ];
    foretell(&site, "primary_keys = ['id']", &batches).await;
}

async fn of_remembered_deletes_and_partial_rows(site: Site) {
    let batches = [
        ("", "id,v,op,a\n1,5,u,x\n2,5,d,\n", [1, 0, 0, 1, 0]),
        ("schema_evolution = 'widen'", "id,v,op,a\n1,4.5,u,y\n2,4.5,u,y\n3,1,u,y\n", [1, 0, 0, 2, 0]),
        ("unchanged.null = true", "id,v,op,a\n1,6,u,\n3,2,d,\n", [0, 1, 1, 0, 0]),
    ];
    foretell(&site, &format!("{RANKED}deletes = {{ column = 'op', values = ['d'], remember = true }}"), &batches).await;
}

async fn of_history(site: Site) {
    let batches =
        [("", "id,v,a\n1,1,x\n1,3,y\n", [1, 1, 0, 0, 0]), ("", "id,v,a\n1,2,z\n1,4,y\n2,1,x\n", [1, 1, 0, 1, 0])];
    foretell(&site, &format!("{RANKED}mode = 'history'"), &batches).await;
}

async fn is_refused_and_denied_as_the_load_would_be(site: Site) {
    feed(&site, RANKED, "id,v\n1,1\n").await.unwrap();
    site.put("bad.csv", "id,v\n2,x\n");
    let before = everything(&site).await;
    let refused = dry_run(&site, &site.request(&format!("table = 't'\n{RECORDED}"), "bad.csv")).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::DataRefused);
    let replace = site.request("table = 't'\nmode = 'replace'", "batch.csv");
    let options = LoadOptions::default().dry_run(true).deny([Hazard::ReplacesRows]);
    assert_eq!(site.loader().load_with(&replace, options).await.unwrap_err().kind(), ErrorKind::Denied);
    assert_eq!(everything(&site).await, before);
}

async fn of_a_saved_plan(site: Site) {
    feed(&site, RANKED, "id,v\n1,1\n").await.unwrap();
    site.put("batch.csv", "id,v,new\n1,2,x\n");
    let (loader, request) = (site.loader(), site.request(&format!("table = 't'\n{RECORDED}"), "batch.csv"));
    let facts = loader.facts(&request).await.unwrap();
    let plan = loader.plan(&request, PlanOptions::default().facts(facts)).await.unwrap();
    let dry = loader.apply(&plan, LoadOptions::default().dry_run(true)).await;
    assert_eq!((lines(&site, &["v"]).await, dry.as_ref().unwrap().added_columns.len()), (vec!["1".into()], 1));
    assert_foretold(&dry, &loader.apply(&plan, LoadOptions::default()).await);
}

async fn leaves_a_borrowed_session_as_it_was(site: Site) {
    site.put("batch.csv", "id,v\n1,1\n");
    let (mut session, request) =
        (site.session().await, site.request(&format!("table = 's.t'\n{RECORDED}"), "batch.csv"));
    let options = LoadOptions::default().dry_run(true);
    let report = site.loader().load_on(session.as_mut(), &request, options).await.unwrap();
    assert_eq!((report.inserted, report.warnings), (1, Vec::new()));
    assert!(session.execute("SHOW TABLES", &[]).await.unwrap().rows.is_empty());
    site.sql("CREATE SCHEMA s").await;
}

on_every_site!(of_a_merge_that_evolves_and_rejects, of_tracked_appends_and_replaces);
on_both_engines!(
    of_soft_deletes_and_insert_new,
    of_slices,
    of_snapshots,
    of_remembered_deletes_and_partial_rows,
    of_history,
    is_refused_and_denied_as_the_load_would_be,
    of_a_saved_plan,
    leaves_a_borrowed_session_as_it_was,
);

#[tokio::test(flavor = "multi_thread")]
async fn counts_the_key_that_a_wrong_stable_column_would_duplicate() {
    let batches = [("", "id,v,day\n1,1,1\n", [1, 0, 0, 0, 0]), ("", "id,v,day\n1,2,2\n", [1, 0, 0, 0, 0])];
    foretell(&snowflake(), &format!("{RANKED}stable_columns = ['day']"), &batches).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn creates_no_database_file() {
    let site = Site::new(Dialect::DuckDb);
    site.put("batch.csv", "a\n1\n");
    let request = site.request("table = 't'", "batch.csv");
    let dry = dry_run(&site, &request).await;
    assert!(site.loader().runs(None, None).await.unwrap().is_empty());
    assert_eq!(std::fs::read_dir(site.folder()).unwrap().count(), 1);
    assert_foretold(&dry, &site.loader().load(&request).await);
}

#[tokio::test]
async fn of_a_second_load_into_one_table_says_what_it_leaves_out() {
    let site = Site::new(Dialect::DuckDb);
    let text = "defaults = { table = 't', source.rows = [{ id = 1 }] }\nloads = [{}, {}]";
    std::fs::write(site.folder().join("p.toml"), text).unwrap();
    let output = site.program(&["load", "p.toml", "--dry-run"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("without the earlier load").count(), 1, "{output:?}");
}
