//! Which files a Snowflake load reads, and where it puts them.

use std::path::Path;

use snowplan::{Dialect, Error, ErrorKind};

use crate::support::loads::{account, lines, load, sent, snowflake, try_load};
use crate::support::site::Site;
use crate::support::table::Table;

/// Replaces the rows of `t` from a source given as TOML, and gives their ids.
async fn ids_from(site: &Site, source: &str) -> Result<String, Error> {
    let request = snowplan::request::parse(&format!("table = 't'\nmode = 'replace'\n[source]\n{source}")).unwrap();
    site.loader().load(&request).await?;
    Ok(lines(site, &["id"]).await.join(" "))
}

/// Files whose names are easy to mistake for each other.
fn fill(folder: &Path) {
    let files = ["a.csv", "orders/a.csv", "orders/b.csv", "orders/old/a.csv", "orders_old/a.csv", "orders/a.csv.csv"];
    for (id, name) in files.into_iter().enumerate() {
        let file = folder.join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, format!("id\n{id}\n")).unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stage_path_is_a_whole_folder_or_file_in_every_kind_of_stage() {
    let site = snowflake();
    let (account, database) = (account(&site), account(&site).database());
    account.sql(&format!("CREATE STAGE slash URL = 's3://{database}/in/'"));
    account.sql(&format!("CREATE STAGE bare URL = 's3://{database}/in'"));
    fill(&account.root().join(format!("internal/{database}/PUBLIC/LANDING")));
    fill(&account.root().join(format!("s3/{database}/in")));
    fill(&account.root().join(format!("s3/{database}/in_old")));
    fill(&account.root().join("user").join(database.replace("DB_", "USER_")));
    for stage in ["landing", "slash", "bare", "~"] {
        for (path, more, ids) in [
            ("", "", "0 1 2 3 4 5"),
            ("", "files = ['a.csv', 'orders/b.csv']", "0 2"),
            ("/orders", "", "1 2 3 5"),
            ("/orders/a.csv", "", "1"),
        ] {
            let source = format!("stage = '@{stage}{path}'\n{more}");
            assert_eq!(ids_from(&site, &source).await.expect(&source), ids, "{source}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_url_is_read_through_a_temporary_stage() {
    let site = snowflake();
    let (account, bucket) = (account(&site), account(&site).database());
    let roots = [format!("s3://{bucket}"), format!("gcs://{bucket}"), format!("azure://{bucket}.blob.example/box")];
    let allowed = roots.each_ref().map(|root| format!("'{root}/orders/'")).join(", ");
    account.sql(&format!("CREATE STORAGE INTEGRATION {bucket} STORAGE_ALLOWED_LOCATIONS = ({allowed})"));
    let source = |url: &str| format!("url = '{url}'\nstorage_integration = '{bucket}'\n");
    for root in &roots {
        fill(&account.root().join(root.replace("://", "/")));
        assert_eq!(ids_from(&site, &source(&format!("{root}/orders"))).await.unwrap(), "1 2 3 5");
        let listed = source(&format!("{root}/orders/")) + "files = ['a.csv', 'b.csv']";
        assert_eq!(ids_from(&site, &listed).await.unwrap(), "1 2");
    }
    assert_eq!(ids_from(&site, &source(&format!("s3://{bucket}/orders/a.csv"))).await.unwrap(), "1");
    assert!(sent(&site).iter().filter(|sql| sql.contains("URL =")).all(|sql| sql.contains("TEMPORARY STAGE")));

    let error = ids_from(&site, &source(&format!("s3://{bucket}/orders_old/"))).await.unwrap_err();
    assert!(error.to_string().contains("USAGE on the storage integration"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn more_than_a_thousand_files_are_copied_in_parts() {
    let site = snowflake();
    let names: Vec<String> = (0..1002).map(|n| format!("{n:04}.json")).collect();
    names.iter().for_each(|name| site.put(name, format!("{{\"id\": 1, \"name\": \"{name}\"}}")));
    let report = load(&site, &format!("primary_keys = ['id']\nsource.files = {:?}", &names[..1001]), "").await;
    assert_eq!((report.rows_read, report.duplicates), (1001, 1000));
    assert_eq!(lines(&site, &["name"]).await, ["1000.json"]);
    assert_eq!(sent(&site).iter().filter(|sql| sql.starts_with("COPY")).count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn inference_sees_only_the_files_that_are_copied() {
    let site = snowflake();
    site.put("a.json", r#"{"id": 1}"#);
    site.put("old/a.json", r#"{"id": "x", "stray": 1}"#);
    site.put("b.json", r#"{"id": "y", "stray": 2}"#);
    for choice in ["pattern = 'a[.]json'", "files = ['a.json']"] {
        load(&site, &format!("source.{choice}"), "").await;
        let table = Table::read(&site, "t").await.unwrap();
        assert_eq!((table.columns, table.rows.len()), (vec![("id".into(), "integer")], 1), "{choice}");
        site.sql("DROP TABLE t").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn missing_files_are_refused_and_leave_the_rows() {
    let site = snowflake();
    site.put("orders_old/a.csv", "id\n1\n");
    load(&site, "", "orders_old").await;
    for (toml, path, cause) in [
        ("mode = 'replace'", "orders", "no files found"),
        ("primary_keys = ['id']\nsource.pattern = '.*[.]tsv'", "", "no files found"),
        ("source.files = ['a.csv', 'gone.csv']", "orders_old/", "gone.csv"),
    ] {
        let error = try_load(&site, toml, path).await.unwrap_err();
        assert!(error.kind() == ErrorKind::DataRefused && error.message().contains(cause), "{error}");
    }
    assert_eq!(load(&site, "source.allow_no_files = true", "orders").await.rows_read, 0);
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_schema_is_created_only_after_the_checks_pass() {
    let site = snowflake();
    let other = account(&site).neighbour();
    let schema = format!("{}.fresh", other.database().to_lowercase());
    site.put("bad.csv", "id,v\n,a\n");
    site.put("good.csv", "id,v\n1,a\n");
    let toml = format!("table = '{schema}.t'\nprimary_keys = ['id']");
    let error = site.loader().load(&site.request(&toml, "bad.csv")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DataRefused, "{error}");
    assert!(other.try_sql("DESC SCHEMA fresh").is_err());

    // Creating a schema makes it the current one, and the stage's name may or may not say where it is.
    let own = account(&site).database();
    let rows = "rows = [{ id = 1, v = 'a' }]";
    let stages =
        ["landing", "public.landing", &format!("{own}.public.landing")].map(|at| format!("stage = '@{at}/good.csv'"));
    for source in stages.iter().map(String::as_str).chain([rows]) {
        for schema in [&schema, "fresh"] {
            let toml = format!("table = '{schema}.t'\nprimary_keys = ['id']\nsource.{source}");
            let report = site.loader().load(&snowplan::request::parse(&toml).unwrap()).await.expect(&toml);
            assert_eq!((report.inserted, report.warnings.len()), (1, 0), "{toml}");
            assert_eq!(Table::read(&site, &format!("{schema}.t")).await.unwrap().lines(&["id", "v"]), ["1|a"]);
            site.sql(&format!("DROP SCHEMA {schema}")).await;
        }
    }
    assert!(site.tables().await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn tables_with_similar_names_are_left_alone() {
    let site = snowflake();
    site.put("a.csv", "id\n1\n");
    for name in ["t_temp", "\"t\""] {
        site.sql(&format!("CREATE TABLE {name} AS SELECT 7 AS id")).await;
    }
    for _ in 0..2 {
        load(&site, "primary_keys = ['id']", "a.csv").await;
    }
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
    for name in ["t_temp", "\"t\""] {
        assert_eq!(Table::read(&site, name).await.unwrap().lines(&["id"]), ["7"]);
    }
    assert_eq!(site.tables().await.len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_snowflake_request_is_rehearsed_on_local_files() {
    let site = Site::new(Dialect::DuckDb);
    site.put("sample/a-2025.json", r#"{"id": 1, "contact": {"email": "a@example.com"}}"#);
    site.put(
        "load.toml",
        "table = 'analytics.raw.t'\nrole = 'loader'\nprimary_keys = ['id']\n\
         source = { stage = '@raw.landing/orders/', pattern = '.*2025.*', file_format = 'raw.lines' }\n\
         columns.email = { select = '$1:contact:email::text', tags = { pii = 'email' } }",
    );
    let refused = site.program(&["load", "load.toml"]).output().unwrap();
    assert!(refused.status.code() == Some(2) && String::from_utf8_lossy(&refused.stderr).contains("--source"));

    let output = site.program(&["load", "load.toml", "--source", "sample", "--json"]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("skipped tags") && report.contains("skipped role"), "{report}");
    assert_eq!(Table::read(&site, "raw.t").await.unwrap().lines(&["id", "email"]), ["1|a@example.com"]);
}
