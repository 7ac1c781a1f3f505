//! Hive folders.

use super::refused;
use crate::support::advice::follow;
use crate::support::loads::{lines, load};
use crate::support::site::{Site, on_every_site, parquet};
use crate::support::table::Table;

const HIVE: &str = "source.partitions = 'hive'\n";

async fn folders_become_typed_columns(site: Site) {
    site.put("in/dt=2026-01-02/city=S%C3%A3o%20Paulo%2F1/a.parquet", parquet("SELECT 1 AS id").await);
    site.put("in/dt=2026-01-02/city=__HIVE_DEFAULT_PARTITION__/a.parquet", parquet("SELECT 2 AS id").await);
    site.put("in/dt=2026-01-03/city=a+b=100%/a.csv", "id\n3\n");
    site.put("in/dt=2026-01-04/city=O'Hare/x=1.json", r#"{"id":4}"#);
    load(&site, HIVE, "in/").await;
    assert_eq!(
        lines(&site, &["id", "dt", "city"]).await,
        ["1|2026-01-02|São Paulo/1", "2|2026-01-02|NULL", "3|2026-01-03|a+b=100%", "4|2026-01-04|O'Hare"]
    );
    let families: Vec<&str> = Table::read(&site, "t").await.unwrap().columns.iter().map(|own| own.1).collect();
    assert_eq!(families, ["text", "date", "integer"]);
}

async fn folders_are_keys_and_ranks_across_many_files(site: Site) {
    for version in 1..=105 {
        for shop in ["a", "b"] {
            site.put(&format!("in/shop={shop}/v={version}/part.csv"), format!("id,n\n1,0\n1,{shop}{version}\n"));
        }
    }
    let request =
        format!("primary_keys = ['store', 'id']\nreplication_keys = ['v']\ncolumns.store.from = 'shop'\n{HIVE}");
    load(&site, &request, "in/").await;
    load(&site, &request, "in/shop=a/v=99/").await;
    assert_eq!(lines(&site, &["store", "v", "n"]).await, ["a|105|a105", "b|105|b105"]);
}

async fn a_file_must_agree_with_its_folder(site: Site) {
    site.put("in/m=01/a.parquet", parquet("SELECT 1 AS id, 1 AS m").await);
    site.put("in/m=02/a.csv", "id,m\n2,02\n3,\n");
    let request = format!("columns.m.type = 'integer'\n{HIVE}");
    load(&site, &request, "in/").await;
    site.put("in/m=03/a.jsonl", "{\"id\":4,\"m\":3}\n{\"id\":5,\"m\":4}");
    refused(&site, &request, "in/", &["m=03/a.jsonl", "disagrees"]).await;
    assert_eq!(lines(&site, &["id", "m"]).await, ["1|1", "2|2", "3|2"]);
}

async fn a_path_that_gives_no_one_value_is_refused(site: Site) {
    for path in ["loose/d=1/a.csv", "loose/b.csv", "twice/d=1/d=2/a.csv", "bytes/d=%FF/a.csv"] {
        site.put(path, "id\n1\n");
    }
    refused(&site, HIVE, "loose/", &["loose/b.csv is in no d= folder"]).await;
    refused(&site, HIVE, "loose/b.csv", &["in no name=value folder"]).await;
    refused(&site, HIVE, "twice/", &["two d= folders"]).await;
    refused(&site, HIVE, "bytes/", &["not UTF-8"]).await;
}

async fn above_the_source_only_known_columns_are_filled(site: Site) {
    site.sql("CREATE TABLE t (id INTEGER, dt DATE)").await;
    site.put("in/dt=2026-01-02/shop=7/region=north/a.csv", "id\n1\n");
    site.put("in/dt=2026-01-02/shop=8/region=south/a.csv", "id,dt\n2,2020-05-05\n");
    let request = "primary_keys = ['id']\ncolumns.shop.type = 'text'";
    for folder in ["shop=7/region=north/", "shop=8/region=south/"] {
        assert_eq!(
            load(&site, request, &format!("in/dt=2026-01-02/{folder}")).await.added_columns.len(),
            usize::from(folder.contains('7'))
        );
    }
    assert_eq!(lines(&site, &["id", "dt", "shop"]).await, ["1|2026-01-02|7", "2|2020-05-05|8"]);
    load(&site, request, "in/dt=2026-01-02/shop=7/").await;
    assert_eq!(lines(&site, &["id", "region"]).await, ["1|north", "2|NULL"]);
}

async fn a_folders_column_takes_no_position(site: Site) {
    site.sql("CREATE TABLE t (dt DATE, id INTEGER, name VARCHAR)").await;
    site.put("in/dt=2026-01-02/a.csv", "1,Ada\n");
    load(&site, &format!("{HIVE}source.match_by = 'position'"), "in/").await;
    assert_eq!(lines(&site, &["id", "name", "dt"]).await, ["1|Ada|2026-01-02"]);
}

async fn a_stray_file_does_not_pass_for_sharing_a_folders_column(site: Site) {
    let request = format!("mode = 'replace'\ncolumns.origin.value = 'erp'\n{HIVE}");
    site.put("in/d=1/a.json", r#"{"id":1}"#);
    load(&site, &request, "in/").await;
    site.put("in/d=1/a.json", r#"{"error":"rate limit"}"#);
    refused(&site, &request, "in/", &["shares no column"]).await;
}

async fn json_files_that_differ_in_a_folders_field_need_the_option(site: Site) {
    site.put("in/d=1/a.json", r#"{"id":1,"d":1}"#);
    site.put("in/d=2/a.json", r#"{"id":2}"#);
    follow(&site, "primary_keys = ['d']", "in/", &["only some files"]).await;
    assert_eq!(lines(&site, &["id", "d"]).await, ["1|1", "2|2"]);
}

on_every_site!(
    json_files_that_differ_in_a_folders_field_need_the_option,
    a_stray_file_does_not_pass_for_sharing_a_folders_column,
    folders_become_typed_columns,
    folders_are_keys_and_ranks_across_many_files,
    a_file_must_agree_with_its_folder,
    a_path_that_gives_no_one_value_is_refused,
    above_the_source_only_known_columns_are_filled,
    a_folders_column_takes_no_position,
);
