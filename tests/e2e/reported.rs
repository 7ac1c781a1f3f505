//! Faults reported of other loaders that no case can stage. `tests/README.md` lists them all.

use snowplan::{SessionError, SessionErrorKind};

use crate::support::loads::{lines, load};
use crate::support::site::{Site, on_both_engines, parquet};
use crate::support::tap::{When, tapped};

on_both_engines!(an_abandoned_batch_never_joins_a_later_load, a_parquet_instant_ignores_the_local_time_zone);

async fn an_abandoned_batch_never_joins_a_later_load(site: Site) {
    site.put("one.csv", "id\n1\n");
    site.put("two.csv", "id\n2\n");
    // After this fault the runner sends nothing more, as after a kill.
    let loader = tapped(&site, |when, sql| async move {
        let is_staged = when == When::After && (sql.starts_with("COPY") || sql.starts_with("INSERT"));
        if is_staged { Err(SessionError::new(SessionErrorKind::Unresolved, "gone")) } else { Ok(()) }
    });
    loader.load(&site.request("table = 't'\nprimary_keys = ['id']", "one.csv")).await.unwrap_err();
    load(&site, "primary_keys = ['id']", "two.csv").await;
    assert_eq!((lines(&site, &["id"]).await, site.tables().await), (vec!["2".into()], vec!["t".into()]));
}

async fn a_parquet_instant_ignores_the_local_time_zone(site: Site) {
    site.put(
        "a.parquet",
        parquet("SELECT TIMESTAMPTZ '2024-05-06 07:08:09.123456Z' AS instant, instant AS wall").await,
    );
    let toml = "table = 't'\ncolumns.instant.type = 'timestamp_tz'\ncolumns.wall.type = 'timestamp_ntz'";
    std::fs::write(site.folder().join("load.toml"), site.request_text(toml, "a.parquet")).unwrap();
    let output = site.program(&["load", "load.toml"]).env("TZ", "Asia/Tokyo").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(lines(&site, &["instant", "wall"]).await, ["2024-05-06 07:08:09.123456|2024-05-06 07:08:09.123456"]);
}
