//! How many statements a load of staged files sends, how often it reads them, and how long its statements are.

use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use snowplan::{Event, LoadOptions, PlanOptions, SessionError, SessionErrorKind};

use super::KEYED;
use crate::support::loads::{account, lines, load, snowflake};
use crate::support::site::{Site, parquet};
use crate::support::tap::tapped;

const FORMATS: [&str; 3] = ["csv", "json", "parquet"];

pub(super) struct Cost {
    pub(super) statements: Vec<String>,
    /// Of the file that was read most.
    pub(super) full_reads: usize,
}

pub(super) async fn cost<T>(site: &Site, load: impl Future<Output = T>) -> (T, Cost) {
    let entries = || account(site).log()["statements"].as_array().unwrap().clone();
    let before = entries().len();
    let outcome = load.await;
    let (mut statements, mut files) = (Vec::new(), Vec::new());
    for entry in entries().split_off(before) {
        statements.push(entry["sql"].as_str().unwrap().to_owned());
        files.extend(
            entry["reads"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|read| read["full"] == true)
                .map(|read| read["file"].clone()),
        );
    }
    let full_reads = files.iter().map(|file| files.iter().filter(|other| *other == file).count()).max().unwrap_or(0);
    (outcome, Cost { statements, full_reads })
}

async fn put(site: &Site, folder: &str, format: &str, id: u32, v: u32) {
    let content = match format {
        "csv" => format!("id,v,name,price,day\n{id},{v},\"Ng, \"\"Al\"\"\",1.25,2025-01-02\n{id}0,{v},\"\",,\n").into(),
        "json" => format!(
            "{{\"id\":{id},\"v\":{v},\"name\":\"Ng, \\\"Al\\\"\",\"price\":1.25,\"day\":\"2025-01-02\"}}\n\
             {{\"id\":{id}0,\"v\":{v},\"name\":\"\"}}\n"
        )
        .into(),
        _ => {
            let rows = format!("({id}, {v}, 'Ng, \"Al\"', 1.25, DATE '2025-01-02'), ({id}0, {v}, '', NULL, NULL)");
            parquet(&format!("SELECT * FROM (VALUES {rows}) AS batch (id, v, name, price, day)")).await
        }
    };
    site.put(&format!("{folder}/{id}.{format}"), content);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_merge_reads_its_files_once_in_eleven_statements() {
    for format in FORMATS {
        let site = snowflake();
        site.sql("CREATE TABLE t (id NUMBER(9,0), v INTEGER, name VARCHAR(40), price NUMBER(9,2), day DATE)").await;
        site.put("first.csv", "id,v\n1,1\n");
        // The first load also looks for the table of turns in vain, and creates it.
        assert_eq!(cost(&site, load(&site, KEYED, "first.csv")).await.1.statements.len(), 13);
        put(&site, "in", format, 1, 2).await;
        put(&site, "in", format, 2, 2).await;
        let toml = format!("{KEYED}checks = [{{ name = 'a', condition = 'v > 0' }}, {{ name = 'b', min_rows = 4 }}]");
        let (report, cost) = cost(&site, load(&site, &toml, "in/")).await;
        assert_eq!((cost.statements.len(), cost.full_reads), (11, 1), "{format}: {:#?}", cost.statements);
        assert_eq!((report.inserted, report.updated, report.warnings.len()), (3, 1, 0));
        assert_eq!(lines(&site, &["id", "name"]).await, ["10|", "1|Ng, \"Al\"", "20|", "2|Ng, \"Al\""]);
        let log = account(&site).log();
        let merge = log["statements"].as_array().unwrap().iter().nth_back(1).unwrap();
        assert_eq!(merge["binds"], serde_json::json!(["1", "1", "20"]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_first_load_reads_them_twice_at_most_and_a_tracked_append_sends_fourteen() {
    for format in FORMATS {
        let site = snowflake();
        put(&site, "in", format, 1, 1).await;
        put(&site, "in", format, 2, 1).await;
        let (_, first) = cost(&site, load(&site, "mode = 'append'", "in/")).await;
        assert_eq!(first.full_reads, if format == "parquet" { 1 } else { 2 }, "{format}: {:#?}", first.statements);
        put(&site, "in", format, 3, 1).await;
        let (report, next) = cost(&site, load(&site, "mode = 'append'", "in/")).await;
        assert_eq!((next.statements.len(), next.full_reads, report.inserted), (14, 1, 2), "{:#?}", next.statements);
    }
}

/// A value as SQL writes it, and its type.
const KINDS: [(&str, &str); 5] = [
    ("7", "NUMBER(38,0)"),
    ("1.25", "NUMBER(38,9)"),
    ("'2025-01-02'", "DATE"),
    ("'2025-01-02 03:04:05'", "TIMESTAMP_NTZ"),
    ("'a'", "VARCHAR"),
];

fn each(columns: usize, cell: fn(&str, &str, &str) -> String) -> String {
    let cells = (0..columns).map(|at| cell(&format!("column_name_{at}"), KINDS[at % 5].0, KINDS[at % 5].1));
    cells.collect::<Vec<_>>().join(",")
}

async fn put_wide(site: &Site, format: &str, columns: usize) -> String {
    let content = match format {
        "csv" => {
            let values = each(columns, |_, value, _| value.replace('\'', ""));
            format!("{}\n{values}\n", each(columns, |name, _, _| name.into())).into()
        }
        "json" => {
            format!("{{{}}}", each(columns, |name, value, _| format!("'{name}':{value}"))).replace('\'', "\"").into()
        }
        _ => parquet(&format!("SELECT {}", each(columns, |name, value, _| format!("{value} AS {name}")))).await,
    };
    site.put(&format!("a.{format}"), content);
    format!("a.{format}")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wide_file_gets_the_types_of_a_narrow_one() {
    for format in ["csv", "json"] {
        let site = snowflake();
        let path = put_wide(&site, format, 105).await;
        let (loader, request) = (site.shared_loader(), site.request("table = 't'\nmode = 'replace'", &path));
        let plan =
            loader.plan(&request, PlanOptions::default().facts(loader.facts(&request).await.unwrap())).await.unwrap();
        let plan = plan.to_json();
        for at in 0..105 {
            assert!(plan.contains(&format!("COLUMN_NAME_{at}\\\" {}", KINDS[at % 5].1)), "{format}: {at}");
        }
    }
}

/// The stand-in would take minutes over these statements, so each load is stopped at its profile or its first step.
#[tokio::test(flavor = "multi_thread")]
async fn no_statement_passes_a_megabyte_at_a_thousand_columns() {
    for format in FORMATS {
        let site = snowflake();
        let toml = "table = 't'\nprimary_keys = ['column_name_0']\nchecks = [{ condition = 'column_name_1 > 0' }]";
        let request = site.request(toml, &put_wide(&site, format, 1000).await);
        for has_table in [false, true] {
            if has_table {
                site.sql(&format!("CREATE TABLE t ({})", each(1000, |name, _, own| format!("{name} {own}")))).await;
            }
            let longest = Arc::new(AtomicUsize::new(0));
            let (of_survey, of_plan) = (Arc::clone(&longest), Arc::clone(&longest));
            let loader = tapped(&site, move |_, sql| {
                of_survey.fetch_max(sql.len(), Ordering::Relaxed);
                let stops = sql.len() > 20_000 || sql.starts_with("CREATE TEMPORARY TABLE");
                ready(if stops { Err(SessionError::new(SessionErrorKind::Rejected, "enough")) } else { Ok(()) })
            });
            let options = LoadOptions::default().on_event(move |event| {
                if let Event::Planned { plan, .. } = event {
                    of_plan.fetch_max(plan.steps().map(|step| step.sql().len()).max().unwrap(), Ordering::Relaxed);
                }
            });
            loader.load_with(&request, options).await.unwrap_err();
            let longest = longest.load(Ordering::Relaxed);
            assert!((50_000..1_000_000).contains(&longest), "{format}, {has_table}: {longest}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_feed_of_changes_reads_its_files_once_too() {
    let remembered = format!("{KEYED}deletes = {{ column = 'name', values = ['gone'], remember = true }}");
    for (toml, statements) in [
        (remembered, 13),
        (format!("{KEYED}unchanged.absent = true"), 14),
        (format!("{KEYED}mode = 'history'"), 14),
        ("primary_keys = ['id']\nmode = 'history'\nsnapshot.as_of = 5".into(), 14),
        ("primary_keys = ['id']\nsnapshot.as_of = 5".into(), 14),
        (format!("{KEYED}mode = 'replace'\nreplace_by = ['day']"), 16),
    ] {
        let site = snowflake();
        put(&site, "first", "json", 1, 1).await;
        load(&site, &toml, "first/").await;
        put(&site, "in", "json", 2, 2).await;
        let (report, cost) = cost(&site, load(&site, &toml, "in/")).await;
        assert_eq!(
            (report.inserted, cost.statements.len(), cost.full_reads),
            (2, statements, 1),
            "{:#?}",
            cost.statements
        );
    }
}
