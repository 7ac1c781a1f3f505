//! A zip archive is a folder of its members.

use std::io::{Cursor, Write};

use snowplan::Dialect;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::read_by_the_host;
use crate::safety::{refused, taken};
use crate::support::loads::{load, snowflake};
use crate::support::site::{Site, parquet};

read_by_the_host!(members_load_as_files_do);

pub(super) fn zip(members: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(name.as_ref(), SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

async fn members_load_as_files_do(site: Site) {
    let members: [(&str, &[u8]); 5] = [
        ("export/é.csv", b"id;price\r\n1;1,5\r\n"),
        ("export\\b.parquet", &parquet("SELECT 2 AS id").await),
        ("__MACOSX/export/._a.csv", b"\0\x05"),
        ("export/.DS_Store", b"\0"),
        ("README.txt", b"Read me"),
    ];
    site.put("in/a.zip", zip(&members));
    let report = load(&site, "columns.file.metadata = 'file_name'", "in/a.zip").await;
    assert_eq!((report.inserted, &report.warnings[..]), (2, &[][..]));
    site.put("in/b.ZIP", zip(&[("c.csv", "id,price\n3,2\n")]));
    assert_eq!(load(&site, "columns.file.metadata = 'file_name'", "in").await.inserted, 1);
    assert_eq!(taken(&site, "id price").await, "1|1.5 2|NULL 3|2");

    load(&site, "source.pattern = '.*[.]csv'", "in/a.zip").await;
    site.put("bad.zip", zip(&[("d.csv", "id,price\n4,1\nx,1\n")]));
    refused(&site, "", "bad.zip", &["bad.zip/d.csv, line 3"]).await;
    assert_eq!(taken(&site, "id").await, "1");
}

#[tokio::test(flavor = "multi_thread")]
async fn one_that_is_damaged_too_large_or_leads_outside_is_refused() {
    let (site, rows) = (Site::new(Dialect::DuckDb), "id\n1\n");
    let whole = zip(&[("a.csv", (0..999).map(|id| format!("{id}\n")).collect::<String>())]);
    let mut flipped = whole.clone();
    flipped[500] ^= 1;
    let many: Vec<_> = (0..10_001).map(|at| (format!("{at}.csv"), "")).collect();
    for (archive, phrase) in [
        (zip(&[("../a.csv", rows)]), "leads outside"),
        (zip(&[("/a.csv", rows)]), "leads outside"),
        (zip(&[("in\\..\\..\\a.csv", rows)]), "leads outside"),
        (zip(&[("a.csv", rows), ("./a.csv", rows)]), "twice"),
        (whole[..whole.len() / 2].into(), "damaged"),
        (flipped, "damaged"),
        (zip(&many), "10000 members"),
        (zip(&[("a.csv", vec![b'\n'; 65 << 20])]), "200 times its size"),
    ] {
        site.put("in/a.zip", archive);
        refused(&site, "", "in/a.zip", &["a.zip", phrase]).await;
    }
    assert!(!site.folder().join("a.csv").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn one_in_a_stage_is_refused_with_a_way_round() {
    let site = snowflake();
    site.put("a.zip", zip(&[("a.csv", "id\n1\n")]));
    refused(&site, "", "a.zip", &["zip archive", "name it in path"]).await;
}
