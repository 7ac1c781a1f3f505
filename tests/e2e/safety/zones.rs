//! `source.timezone` and `repeated_hour`.

use super::{RANKED, cured, feed, file, quietly, refused, taken};
use crate::support::advice::follow;
use crate::support::loads::load;
use crate::support::site::{Site, on_both_engines, on_every_site, parquet};
use crate::support::table::Table;

on_every_site!(local_times_become_instants, a_time_that_the_clocks_repeat_or_skip_is_refused);
on_both_engines!(
    every_zone_has_its_own_rules,
    a_local_time_is_never_set_against_an_instant,
    a_live_column_with_no_zone_is_asked_about,
    an_abbreviation_is_told_its_zone,
);

const BERLIN: &str = "source.timezone = 'Europe/Berlin'\n";

async fn local_times_become_instants(site: Site) {
    let times = [
        ("2026-01-02 10:00:00", "2026-01-02 09:00:00"),
        ("2026-7-2T9:30", "2026-07-02 07:30:00"),
        ("2026-03-29 01:59:59.999999", "2026-03-29 00:59:59.999999"),
        ("2026-03-29 03:00:00", "2026-03-29 01:00:00"),
        ("2026-10-25 02:40:00 CEST", "2026-10-25 00:40:00"),
        ("2026-10-25 02:10:00 CET", "2026-10-25 01:10:00"),
        ("2026-10-25 03:00:00[Europe/Berlin]", "2026-10-25 02:00:00"),
        ("2026-07-02T09:00:00-04:00[America/New_York]", "2026-07-02 13:00:00"),
        ("2026-07-02 09:00:00Z", "2026-07-02 09:00:00"),
        ("2026-07-02", "2026-07-01 22:00:00"),
        ("1975-07-02 12:00:00", "1975-07-02 11:00:00"),
        ("9999-12-31 23:59:59", "9999-12-31 22:59:59"),
    ];
    let [rows, read] = [0, 1]
        .map(|side| times.iter().zip(10..).map(move |((written, utc), id)| format!("{id}|{}", [written, utc][side])));
    feed(&site, BERLIN, &format!("id|at\n{}\n", rows.collect::<Vec<_>>().join("\n"))).await;
    assert_eq!(Table::read(&site, "t").await.unwrap().columns[0], ("at".into(), "instant"));
    assert_eq!(taken(&site, "id at").await, read.collect::<Vec<_>>().join(" "));

    site.put(
        "a.parquet",
        parquet("SELECT TIMESTAMP '2026-07-02 09:00:00' AS local, TIMESTAMPTZ '2026-07-02 09:00:00Z' AS utc").await,
    );
    load(&site, BERLIN, "a.parquet").await;
    assert_eq!(taken(&site, "local utc").await, "2026-07-02 07:00:00|2026-07-02 09:00:00");
    let counted = format!("{BERLIN}columns.n.epoch = 'seconds'");
    assert_eq!(
        quietly(&site, &counted, "at;n\n25.07.2026 01:00;60\n", "at n").await,
        "2026-07-24 23:00:00|1970-01-01 00:01:00"
    );
}

async fn every_zone_has_its_own_rules(site: Site) {
    for (zone, local, utc) in [
        ("UTC", "2026-07-02 09:00:00", "2026-07-02 09:00:00"),
        ("america/new_york", "2006-03-20 09:00:00", "2006-03-20 14:00:00"),
        ("America/New_York", "2090-03-20 09:00:00", "2090-03-20 13:00:00"),
        ("Asia/Kathmandu", "2026-01-02 05:45:00", "2026-01-02 00:00:00"),
        ("Australia/Lord_Howe", "2026-01-02 11:00:00", "2026-01-02 00:00:00"),
        ("Pacific/Apia", "2011-12-31 00:00:00", "2011-12-30 10:00:00"),
    ] {
        assert_eq!(
            quietly(&site, &format!("source.timezone = '{zone}'"), &format!("id,at\n1,{local}\n"), "at").await,
            utc,
            "{zone}"
        );
    }
    let slip = cured(&site, "source.timezone = 'Berlin'", "id,at\n1,2026-01-02 10:00\n", "no time zone", "at").await;
    assert_eq!(slip, "2026-01-02 09:00:00");
}

async fn a_time_that_the_clocks_repeat_or_skip_is_refused(site: Site) {
    let repeated = "id,at\n1,2026-10-25 02:00:00\n";
    assert_eq!(cured(&site, BERLIN, repeated, "repeated hour", "at").await, "2026-10-25 00:00:00");
    assert_eq!(
        quietly(&site, &format!("{BERLIN}source.repeated_hour = 'second'"), repeated, "at").await,
        "2026-10-25 01:00:00"
    );
    refused(&site, BERLIN, file(&site, "id,at\n1,2026-03-29 02:30:00\n"), &["Europe/Berlin skip"]).await;
    refused(&site, BERLIN, file(&site, "id,at\n1,2026-07-02 09:00:00 CET\n"), &["does not fit"]).await;
}

async fn a_local_time_is_never_set_against_an_instant(site: Site) {
    let mixed = "id,v,a\n1,2026-07-13 10:00:00,old\n1,2026-07-13 10:30:00+02:00,new\n";
    refused(&site, RANKED, file(&site, mixed), &["has an offset", "timezone"]).await;
    assert_eq!(quietly(&site, &format!("{RANKED}{BERLIN}"), mixed, "a").await, "new");
    assert_eq!(quietly(&site, RANKED, &mixed.replace("+02:00", "Z"), "a").await, "new");

    feed(&site, RANKED, "id,v,a\n1,2026-07-13 10:30:00+02:00,old\n").await;
    site.put("a.parquet", parquet("SELECT 1 AS id, TIMESTAMP '2026-07-13 10:00:00' AS v, 'new' AS a").await);
    refused(&site, RANKED, "a.parquet", &["has no offset"]).await;
    assert_eq!(
        cured(&site, RANKED, "id,v,a\n1,2026-07-13 10:00:00,new\n", "has no offset", "v a").await,
        "2026-07-13 10:00:00|new"
    );
}

async fn a_live_column_with_no_zone_is_asked_about(site: Site) {
    site.put("in/1.csv", "id,v,a\n1,2026-07-13 10:00:00,old\n");
    load(&site, RANKED, "in/").await;
    site.put("in/2.csv", "id,v,a\n1,2026-07-13 10:30:00+02:00,new\n");
    refused(&site, RANKED, "in/2.csv", &["has an offset", "timezone", "recreate"]).await;
    follow(&site, &format!("{RANKED}{BERLIN}"), "in/", &["may be local times or UTC"]).await;
    assert_eq!(taken(&site, "v a").await, "2026-07-13 08:30:00|new");
}

async fn an_abbreviation_is_told_its_zone(site: Site) {
    let rows = "id,v,a\n1,2026-10-25 02:40:00 CEST,old\n1,2026-10-25 02:10:00 CET,new\n";
    assert_eq!(cured(&site, RANKED, rows, "Europe/Berlin", "v a").await, "2026-10-25 01:10:00|new");
}
