//! Files that are no data.

use super::{refused, taken};
use crate::support::advice::follow;
use crate::support::loads::load;
use crate::support::site::{Site, on_both_engines, parquet};

on_both_engines!(
    a_table_that_has_a_log_is_refused,
    what_lies_beside_the_data_is_left_out_in_silence,
    a_file_that_may_hold_rows_or_is_a_manifest_is_asked_about,
    folders_that_name_a_value_are_columns,
);

async fn a_table_that_has_a_log_is_refused(site: Site) {
    let rows = parquet("SELECT 1 AS id").await;
    site.put("delta/day=1/part-00000-a.parquet", &rows);
    site.put("delta/_delta_log/00000000000000000000.json", "{}");
    site.put("iceberg/data/00000-0-a.parquet", &rows);
    site.put("iceberg/metadata/00001-a.metadata.json", "{}");
    // snowplan itself reads a whole Delta table.
    for (path, kind) in [("delta/", "Delta"), ("delta/day=1/", "Delta"), ("iceberg/data/", "Iceberg")]
        .into_iter()
        .skip(usize::from(!site.is_staged()))
    {
        refused(&site, "", path, &[kind, "old and deleted rows"]).await;
    }
    load(&site, "source.files = ['00000-0-a.parquet']", "iceberg/data/").await;
    assert_eq!(taken(&site, "id").await, "1");
}

async fn what_lies_beside_the_data_is_left_out_in_silence(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    for name in ["b.csv.part", "a.csv.bak", ".a.csv.crc", ".DS_Store", "README", "_SUCCESS", "_temporary/0/c.csv"] {
        site.put(&format!("in/{name}"), "id\n2\n");
    }
    for toml in ["", "source.format = 'csv'"] {
        assert_eq!(load(&site, toml, "in/").await.warnings, [""; 0]);
        assert_eq!(taken(&site, "id").await, "1");
    }
}

async fn a_file_that_may_hold_rows_or_is_a_manifest_is_asked_about(site: Site) {
    let others = [
        ("feb.txt", "id,a\n2,y\n"),
        ("_temporary/0/b.csv", "id,a\n2,y\n"),
        ("manifest.json", r#"{"files":["jan.csv"],"rows":1}"#),
    ];
    for (at, (name, content)) in others.into_iter().enumerate() {
        site.put(&format!("{at}/jan.csv"), "id,a\n1,x\n");
        site.put(&format!("{at}/{name}"), content);
        follow(&site, "", &format!("{at}/"), &[name, "pattern"]).await;
        assert_eq!(taken(&site, "id a").await, "1|x");
    }
}

async fn folders_that_name_a_value_are_columns(site: Site) {
    site.put("env=prod/in/day=2026-01-02/a.csv", "id\n1\n");
    site.put("env=prod/in/day=2026-01-03/a.csv", "id\n2\n");
    load(&site, "", "env=prod/in/").await;
    assert!(site.try_sql("SELECT env FROM t").await.is_err());
    assert_eq!(taken(&site, "id day").await, "1|2026-01-02 2|2026-01-03");
    load(&site, "source.partitions = 'none'", "env=prod/in/").await;
    assert!(site.try_sql("SELECT day FROM t").await.is_err());
}
