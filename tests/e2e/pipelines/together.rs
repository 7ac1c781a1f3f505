//! One transaction publishes all of a pipeline's loads, or none.

use std::sync::{Arc, Mutex};

use snowplan::{Dialect, ErrorKind, LoadOptions};

use super::{FIRST, SECOND, SHOP, counts, day, pipeline, reports, run, shop, stock, together};
use crate::support::grammar::assert_sent_parses;
use crate::support::loads::{account, lines_of, snowflake};
use crate::support::site::{Site, on_both_engines, on_every_site};
use crate::support::tap::{When, tapped};

const REVERSED: &str = "together = true
defaults = { primary_keys = ['id'], track_files = true }
[[loads]]
table = 'lines'
FROM other/lines.csv
[[loads]]
table = 'orders'
FROM other/orders.csv";

async fn each_table_keeps_its_own_counts_and_range_of_keys(site: Site) {
    stock(&site);
    let toml = together(SHOP);
    assert_eq!(counts(&reports(run(&site, &toml, "1").await)), [[2, 2, 0], [2, 2, 0]]);
    let second = reports(run(&site, &toml, "2").await);
    assert_eq!(counts(&second), [[2, 1, 1], [3, 2, 1]]);
    assert_eq!([second[0].added_columns.len(), second[1].added_columns.len()], [0, 1]);
    assert_eq!(shop(&site).await, SECOND);
    assert_eq!(counts(&reports(run(&site, &toml, "2").await)), [[0; 3]; 2]);
    if let Some(account) = site.account() {
        assert_eq!(account.log()["logins"].as_array().unwrap().len(), 3);
    }
    assert_sent_parses(&site);
}

async fn a_refusal_of_the_last_leaves_the_first_unaltered(site: Site) {
    stock(&site);
    reports(run(&site, &together(SHOP), "1").await);
    let errors: Vec<_> = run(&site, &together(SHOP), "3").await.into_iter().map(Result::unwrap_err).collect();
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::DataRefused), "{errors:?}");
    assert!(errors[0].is_secondary() && errors[0].message().contains("the load into lines failed"), "{}", errors[0]);
    assert!(!errors[1].is_secondary() && errors[1].message().contains("NULL"), "{}", errors[1]);
    assert_eq!(shop(&site).await, FIRST);
    assert_eq!(site.sql("SELECT * FROM orders").await.columns.len(), 2);
}

/// Tables of one name need their own staging and share a lock, and a new schema must not draw in the next table.
async fn every_mode_joins_in_whatever_its_schema(site: Site) {
    site.put("a.csv", "id,v\n1,1\n2,1\n");
    site.put("b.csv", "id,v\n2,2\n3,2\n");
    let database = if site.account().is_some() { site.database() } else { "snowplan" };
    let toml = format!(
        "together = true
[[loads]]
table = '{database}.one.t'
[[loads]]
table = 'two.t'
mode = 'replace'
[[loads]]
table = 'u'
mode = 'insert-new'
primary_keys = ['id']
[[loads]]
table = 'two.h'
mode = 'history'
primary_keys = ['id']
replication_keys = ['v']
[[loads]]
table = 'inline'
source = {{ rows = [{{ id = '${{ds}}' }}] }}"
    );
    // Only the last has no files.
    let toml = toml.replacen("[[loads]]\n", "[[loads]]\nFROM ${ds}.csv\n", 4);
    reports(run(&site, &toml, "a").await);
    reports(run(&site, &toml, "b").await);
    for (table, rows) in
        [("one.t", "1,1 2,1 2,2 3,2"), ("two.t", "2,2 3,2"), ("u", "1,1 2,1 3,2"), ("two.h", "1,1 2,1 3,2")]
    {
        let found = site.sql(&format!("SELECT id || ',' || v FROM {table} ORDER BY 1")).await;
        assert_eq!(found.rows.into_iter().flatten().flatten().collect::<Vec<_>>().join(" "), rows, "{table}");
    }
    assert_eq!(lines_of(&site, "inline", &["id"]).await, ["a", "b"]);
}

async fn on_a_borrowed_session_nothing_stays_behind(site: Site) {
    stock(&site);
    let database = if site.account().is_some() { site.database() } else { "snowplan" };
    let (loader, mut session) = (site.loader(), site.session().await);
    for (form, ds, schema, rows) in [("", "1", "one", FIRST), ("together = true", "2", "two", SECOND)] {
        let first = format!("[[loads]]\ntable = '{database}.{schema}.t'\nFROM in/1/orders.csv\n[[loads]]");
        let pipeline = pipeline(&site, &format!("{form}{}", SHOP.replacen("[[loads]]", &first, 1)), &day(ds));
        let reports = reports(loader.load_pipeline_on(session.as_mut(), &pipeline, LoadOptions::default()).await);
        assert!(reports.iter().all(|report| report.warnings.is_empty()), "{reports:?}");
        assert_eq!(shop(&site).await, rows);
    }
    let refused = pipeline(&site, &together(SHOP), &day("3"));
    assert!(
        loader.load_pipeline_on(session.as_mut(), &refused, LoadOptions::default()).await.iter().all(Result::is_err)
    );
    let shown = format!("{:?}", session.execute("SHOW TABLES", &[]).await.unwrap().rows).to_lowercase();
    assert!(shown.contains("orders") && !shown.contains("_temp_"), "{shown}");
    session.close().await.unwrap();
}

on_every_site!(each_table_keeps_its_own_counts_and_range_of_keys, a_refusal_of_the_last_leaves_the_first_unaltered);
on_both_engines!(every_mode_joins_in_whatever_its_schema, on_a_borrowed_session_nothing_stays_behind);

async fn opposite_orders_do_not_wait_for_each_other(site: Site) {
    stock(&site);
    site.put("other/orders.csv", "id,v\n7,7\n");
    site.put("other/lines.csv", "id,v\n907,7\n");
    reports(run(&site, &together(SHOP), "1").await);
    let (one, other) = (pipeline(&site, &together(SHOP), &day("2")), pipeline(&site, REVERSED, &day("2")));
    // Two loaders share only the engine's locks, and one has its own as well.
    for loaders in [[site.loader(), site.loader()], [site.shared_loader(), site.shared_loader()]] {
        let options = || LoadOptions::default().timeout(std::time::Duration::from_secs(120));
        let ended =
            tokio::join!(loaders[0].load_pipeline(&one, options()), loaders[1].load_pipeline(&other, options()));
        reports([ended.0, ended.1].concat());
        assert_eq!(shop(&site).await, [[SECOND[0], &["7|7"]].concat(), [SECOND[1], &["907|7"]].concat()]);
    }
}

on_both_engines!(opposite_orders_do_not_wait_for_each_other);

/// The stand-in has no table locks, so this holds the order in which Snowflake would be asked for them.
#[tokio::test]
async fn snowflake_is_written_in_order_of_name_and_the_shared_record_last() {
    let site = snowflake();
    stock(&site);
    site.put("other/orders.csv", "id,v\n7,7\n");
    site.put("other/lines.csv", "id,v\n907,7\n");
    reports(run(&site, &together(SHOP), "1").await);
    for toml in [&together(SHOP), REVERSED] {
        let sent = Arc::new(Mutex::new(Vec::new()));
        let record = Arc::clone(&sent);
        let loader = tapped(&site, move |when, sql| {
            record.lock().unwrap().extend((when == When::Before).then_some(sql));
            async { Ok(()) }
        });
        reports(loader.load_pipeline(&pipeline(&site, toml, &day("2")), LoadOptions::default()).await);
        let sent = sent.lock().unwrap();
        let inside = sent.iter().skip_while(|sql| *sql != "BEGIN");
        let starts: Vec<String> = inside
            .map(|sql| {
                sql.split_whitespace().take(if sql.starts_with("UPDATE") { 2 } else { 3 }).collect::<Vec<_>>().join(" ")
            })
            .collect();
        let tables = ["LINES", "ORDERS"]
            .map(|name| [format!("UPDATE \"_SNOWPLAN_TURN_{name}\""), format!("MERGE INTO \"{name}\"")]);
        let files = "INSERT INTO \"_SNOWPLAN_FILES\"";
        assert_eq!(
            starts,
            ["BEGIN", &tables[0][0], &tables[0][1], &tables[1][0], &tables[1][1], files, files, "COMMIT"]
        );
    }
}

#[tokio::test]
async fn a_sample_that_misleads_one_load_costs_no_second_session() {
    let site = snowflake();
    stock(&site);
    site.put("in/2/more/a.csv", "id,v\n901,2\n");
    site.put("in/2/more/b.csv", "v,id\n2,903\n2,904\n");
    reports(run(&site, &together(SHOP), "1").await);
    reports(run(&site, &together(SHOP).replace("lines.csv", "more/"), "2").await);
    assert_eq!(shop(&site).await, SECOND);
    let staged = crate::support::loads::sent(&site);
    assert_eq!(staged.iter().filter(|sql| sql.starts_with("CREATE TEMPORARY TABLE \"ORDERS")).count(), 3);
    assert_eq!(account(&site).log()["logins"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn duckdb_is_written_in_the_files_order_as_a_foreign_key_needs() {
    let site = Site::new(Dialect::DuckDb);
    site.sql("CREATE TABLE orders (id BIGINT PRIMARY KEY, v BIGINT)").await;
    site.sql("CREATE TABLE lines (id BIGINT, v BIGINT REFERENCES orders (id))").await;
    stock(&site);
    reports(run(&site, &together(SHOP), "1").await);
    assert_eq!(shop(&site).await, FIRST);
}

#[tokio::test]
async fn two_databases_that_duckdb_lacks_are_one() {
    let site = Site::new(Dialect::DuckDb);
    let toml =
        together("defaults.source.rows = [{ id = '${ds}' }]\nloads = [{ table = 'dev.s.t' }, { table = 'prod.s.t' }]");
    let error = run(&site, &toml, "1").await.remove(1).unwrap_err();
    assert!(error.message().contains("may be one table"), "{error}");
}
