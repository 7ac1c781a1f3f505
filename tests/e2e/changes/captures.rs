//! The logs in `tests/captures`, which Debezium wrote, against the tables that they came from.

use std::collections::BTreeMap;
use std::io::Read;

use snowplan::{Dialect, Report};

use crate::support::advice::applied;
use crate::support::dice::Dice;
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_both_engines, repository};
use crate::support::table::Table;

on_both_engines!(
    every_type_ends_as_in_the_source,
    flattened_events_end_as_in_the_source,
    only_a_renamed_column_differs_from_the_source,
    what_a_log_cannot_show_is_all_that_differs,
    a_log_that_shows_its_own_fault_is_refused,
);

type Row = BTreeMap<String, Option<String>>;

fn request(keys: &str, mode: &str) -> String {
    format!("mode = '{mode}'\nprimary_keys = [{keys}]\nsource.changes = 'debezium'\n")
}

fn events(name: &str) -> Vec<String> {
    let folder = repository().join("tests/captures").join(name);
    let mut text = std::fs::read_to_string(folder.join("events.jsonl")).unwrap_or_default();
    if text.is_empty() {
        let packed = std::fs::File::open(folder.join("events.jsonl.gz")).unwrap();
        flate2::read::GzDecoder::new(packed).read_to_string(&mut text).unwrap();
    }
    text.lines().map(|line| format!("{line}\n")).collect()
}

/// The source's rows as Postgres or MySQL prints them, in the forms of [`Table`].
async fn source(name: &str, loaded: &Table) -> Vec<Row> {
    let (site, path) = (Site::new(Dialect::DuckDb), repository().join("tests/captures").join(name).join("final.csv"));
    let options = "header = true, all_varchar = true, allow_quoted_nulls = false, escape = '\"'";
    site.sql(&format!("CREATE TABLE t AS FROM read_csv('{}', {options})", path.display())).await;
    let mut rows = named(&Table::read(&site, "t").await.unwrap());
    for (name, family) in &loaded.columns {
        for cell in rows.iter_mut().filter_map(|row| row.get_mut(name)?.as_mut()) {
            *cell = respelled(cell, family);
        }
    }
    rows.sort();
    rows
}

fn respelled(text: &str, family: &str) -> String {
    match family {
        "boolean" => (text == "t").to_string(),
        "float" => format!("{:?}", text.parse::<f64>().unwrap()),
        "decimal" => text.replace(['$', ','], "").trim_end_matches('0').trim_end_matches('.').into(),
        "instant" => text.trim_end_matches("+00").into(),
        "json" if text.starts_with("{\"k\"") => text.split_whitespace().collect(),
        "json" => {
            let items = text[1..text.len() - 1].split(',').filter(|item| !item.is_empty()).map(|item| match item {
                "NULL" => "null".into(),
                _ if item.starts_with('"') || item.parse::<i64>().is_ok() => item.split_whitespace().collect(),
                _ => format!("\"{item}\""),
            });
            format!("[{}]", items.collect::<Vec<String>>().join(","))
        }
        _ => text.into(),
    }
}

fn named(table: &Table) -> Vec<Row> {
    let names = || table.columns.iter().map(|(name, _)| name.clone());
    table.rows.iter().map(|row| names().zip(row.iter().cloned()).collect()).collect()
}

/// Loads the events in so many `parts`, shuffled if there is a `seed`, and then the first part again.
async fn replay(site: &Site, request: &str, mut events: Vec<String>, parts: usize, seed: Option<u64>) -> Vec<Report> {
    seed.into_iter().for_each(|seed| Dice(seed).shuffle(&mut events));
    let (parts, mut reports): (Vec<_>, _) = (events.chunks(events.len().div_ceil(parts)).collect(), Vec::new());
    for part in parts.iter().chain(parts.first().filter(|_| parts.len() > 1)) {
        site.put("events.jsonl", part.concat());
        reports.push(load(site, request, "events.jsonl").await);
    }
    reports
}

/// Requires the source's rows in every mode and order, once `mend` has seen to what the log cannot show.
async fn ends_as_the_source(site: &Site, name: &str, keys: &str, mend: fn(&mut Row)) -> Vec<Report> {
    // Events with schemas are slow to read, and on the stand-in more so.
    let orders: &[(usize, Option<u64>)] = match (site.is_staged(), name == "pg-types") {
        (true, true) => &[(1, Some(1))],
        (true, false) | (false, true) => &[(2, Some(1))],
        (false, false) => &[(2, None), (3, Some(2))],
    };
    let mut reports = Vec::new();
    for (mode, (parts, seed)) in
        ["merge", "history"].into_iter().flat_map(|mode| orders.iter().map(move |order| (mode, *order)))
    {
        reports.extend(replay(site, &request(keys, mode), events(name), parts, seed).await);
        let table = Table::read(site, "t").await.unwrap();
        let (wanted, mut rows) = (source(name, &table).await, named(&table));
        if mode == "history" {
            let backwards = site.sql("SELECT * FROM t WHERE valid_to < valid_from").await;
            assert_eq!(backwards.rows, Vec::<Vec<Option<String>>>::new());
            rows.retain(|row| row["valid_to"].is_none());
        }
        for row in &mut rows {
            mend(row);
            row.retain(|name, _| wanted[0].contains_key(name));
        }
        rows.sort();
        assert_eq!(rows, wanted, "{mode} in {parts} parts, seed {seed:?}");
        site.sql("DROP TABLE t").await;
    }
    reports
}

async fn every_type_ends_as_in_the_source(site: Site) {
    let reports = ends_as_the_source(&site, "pg-types", "'id'", |_| {}).await;
    assert!(reports.iter().all(|report| report.warnings.is_empty()), "{reports:?}");
}

async fn flattened_events_end_as_in_the_source(site: Site) {
    ends_as_the_source(&site, "pg-flattened", "'a', 'b'", |_| {}).await;
}

/// No event says that `old` became `renamed`, so a row that has not changed since has its value under the old name.
async fn only_a_renamed_column_differs_from_the_source(site: Site) {
    let mend = |row: &mut Row| drop(row.insert("renamed".into(), row["renamed"].clone().or(row["old"].clone())));
    let reports = ends_as_the_source(&site, "pg-ddl", "'id'", mend).await;
    let codes: Vec<String> = reports.iter().flat_map(|report| &report.warning_codes).map(ToString::to_string).collect();
    assert!(codes.contains(&"no-schema".into()) && (site.is_staged() || codes.contains(&"new-source-column".into())));
}

async fn what_a_log_cannot_show_is_all_that_differs(site: Site) {
    // The connector wrote the column's default for NULL, and left out a truncate.
    for (name, rows) in [("pg-null-default", "101|x 102|new 1|x 2|new"), ("pg-truncate-default", "1|a 2|b 3|c")] {
        replay(&site, &request("'id'", "merge"), events(name), 2, Some(3)).await;
        assert_eq!(lines(&site, &["id", "v"]).await.join(" "), rows);
        site.sql("DROP TABLE t").await;
    }
}

async fn a_log_that_shows_its_own_fault_is_refused(site: Site) {
    for mode in ["merge", "history"] {
        let (request, log) = (request("'id'", mode), events("pg-deferred-key"));
        let snapshot = log.iter().take_while(|event| event.contains(r#""op":"r""#)).count();
        for start in [0, snapshot] {
            if start > 0 {
                replay(&site, &request, log[..start].into(), 1, None).await;
            }
            site.put("events.jsonl", log[start..].concat());
            let error = try_load(&site, &request, "events.jsonl").await.unwrap_err().to_string();
            assert!(error.contains("deferrable key"), "{error}");
        }
        site.sql("DROP TABLE t").await;
    }

    let request = request("'id'", "merge");
    site.put("events.jsonl", events("mysql-compressed").concat());
    let error = try_load(&site, &request, "events.jsonl").await.unwrap_err();
    assert!(error.to_string().contains("binlog_transaction_compression"), "{error}");
    load(&site, &applied(&request, error.advice().unwrap()), "events.jsonl").await;
    let first = "first ".repeat(20);
    assert_eq!(lines(&site, &["id", "v"]).await, [format!("1|{first}"), format!("2|{first}"), "3|second".into()]);
}
