//! Decimal commas, dates that end with their year, and null words, which the host knows without the engine's help.

use snowplan::Dialect;

use super::{reads_of_csv, row, watched};
use crate::support::dice::Dice;
use crate::support::loads::{lines, lines_of, load, try_load};
use crate::support::site::{Site, on_every_site};
use crate::support::table::Table;

on_every_site!(each_file_is_judged_by_its_own_values);

#[tokio::test]
async fn duckdb_reads_such_files_once_and_converts_nothing_later() {
    for settings in ["", "source.date_format = '%d.%m.%Y'\nsource.decimal_separator = ','"] {
        let site = Site::new(Dialect::DuckDb);
        site.put("in/a.csv", "price;weight;day;at\n1.234,50;1,250;25.12.2024;1.2.2024 9:05\n-0,5;1.000;;\n");
        site.put("in/b.csv", "price;weight;day;at\n7,25;2,000;13.01.2025;03.04.2024 23:59:59\n");
        for _new_and_then_live in 0..2 {
            let (outcome, statements) = watched(&site, &format!("mode = 'replace'\n{settings}")).await;
            outcome.unwrap();
            let rows = [
                "-0.5|1000|NULL|NULL",
                "1234.5|1.25|2024-12-25|2024-02-01 09:05:00",
                "7.25|2|2025-01-13|2024-04-03 23:59:59",
            ];
            assert_eq!(lines(&site, &["price", "weight", "day", "at"]).await, rows);
            assert_eq!(reads_of_csv(&statements), 1);
            assert!(!statements.iter().any(|sql| sql.contains("regexp_full_match")));
        }
    }
}

#[tokio::test]
async fn duckdb_reads_a_plain_field_as_its_type_unless_it_has_empty_quotes() {
    let site = Site::new(Dialect::DuckDb);
    site.put("in/a.csv", "bare,quoted\n1,\"\"\n,\"2\"\n");
    let (outcome, statements) = watched(&site, "").await;
    outcome.unwrap();
    assert_eq!(lines(&site, &["bare", "quoted"]).await, ["1|NULL", "NULL|2"]);
    assert!(statements.concat().contains(r#"{"bare": 'BIGINT', "quoted": 'VARCHAR'}"#), "{statements:?}");
}

async fn each_file_is_judged_by_its_own_values(site: Site) {
    site.put("in/a.csv", "id;day\n1;25/12/2024\n2;01/02/2024\n");
    site.put("in/b.csv", "id;day\n3;12/25/2024\n4;01/02/2024\n");
    // With its header again, it needs a copy and has a layout of its own.
    for rows in ["5;01/02/2024\n", "5;01/02/2024\nid;day\n"] {
        site.put("in/c.csv", format!("id;day\n{rows}"));
        let error = try_load(&site, "", "in/").await.unwrap_err();
        assert!(error.details()[0].contains("c.csv") && error.details()[0].contains("ambiguous"), "{error}");
    }
    site.remove_file("in/c.csv");
    load(&site, "", "in/").await;
    assert_eq!(lines(&site, &["id", "day"]).await, ["1|2024-12-25", "2|2024-02-01", "3|2024-12-25", "4|2024-01-02"]);
}

#[tokio::test]
async fn a_row_of_null_words_is_rejected_with_little_sql() {
    const WIDTH: usize = 100;
    let site = Site::new(Dialect::DuckDb);
    site.sql(&format!("CREATE TABLE t ({})", row(WIDTH, |n| format!("c{n} BIGINT")))).await;
    let rows = [row(WIDTH, |n| format!("c{n}")), row(WIDTH, |n| n.to_string()), row(WIDTH, |_| "NA".into())];
    site.put("in/a.csv", rows.join("\n"));
    let (outcome, statements) = watched(&site, "max_rejects = 1").await;
    assert_eq!(outcome.unwrap().rejected, 1);
    assert_eq!(lines(&site, &["c0", "c99"]).await, ["0|99"]);
    assert_eq!(lines_of(&site, "t_rejects", &["row_number", "column_name", "raw_value"]).await, ["2|c0|NA"]);
    assert_eq!(reads_of_csv(&statements), 1);
    assert!(statements.concat().len() < 1200 * WIDTH, "{}", statements.concat().len());
}

/// The types that a column may have, its usual values, and some that may stray among them.
const COLUMNS: [(&[&str], &[&str], &[&str]); 6] = [
    (
        &["DECIMAL(9,2)", "DECIMAL(18,3)", "DOUBLE", "BIGINT", "SMALLINT"],
        &["1,5", "-0,250", "12,00", "1.234,56", "7", "1,234", "1.000", ""],
        &["NA", "-", "1.5", "0,0001", "12.345.678,9", "99999999999999999999,5", "-0,0", "25/12/2024"],
    ),
    (&["DECIMAL(18,3)", "DOUBLE", "INTEGER"], &["1.234", "12", "12.000", ""], &["0.5", "1,234", "NULL", "1e-05"]),
    (
        &["DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_S"],
        &["25/12/2024", "1/2/2024", "05/05/1999", "31/12/9999", ""],
        &["12/25/2024", "29.02.2024", "2024-01-31", "N/A", "13/1/2024 9:05", "1/2/2024 00:00:00", "31/04/2024", "7"],
    ),
    (&["TIMESTAMP", "TIMESTAMP_NS", "DATE"], &["1-13-2024 9:05", "02-03-2024 23:59:59", "4-4-1600"], &["None", "1,5"]),
    (
        &["TIMESTAMP", "TIMESTAMP_MS", "TIMESTAMPTZ", "DATE"],
        &["2024-02-29", "2024-01-31T23:59:59.250", "2024-01-31 00:00:00", ""],
        &["2024-01-31T00:00:00+01", "2024-01-31 00:00:00.1234567", " "],
    ),
    (&["BOOLEAN", "VARCHAR"], &["true", "FALSE", ""], &["no", "1"]),
];

/// A null word that no file has keeps the planner from using what the host saw. `PROPTEST_CASES` makes the run longer.
#[tokio::test]
async fn the_host_and_the_engine_come_to_the_same_load() {
    let site = Site::new(Dialect::DuckDb);
    let (cases, mut loaded) = (std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()), 0);
    for seed in 0..cases {
        let mut dice = Dice(seed);
        let (columns, separator) = ([dice.pick(&COLUMNS), dice.pick(&COLUMNS)], dice.pick(&[";", ",", "|"]));
        let mut files = Vec::new();
        for number in 0..=dice.below(2) {
            let mut text = format!("id{separator}a{separator}b\n");
            for id in 0..=dice.below(5) {
                let [a, b] = columns.map(|(_, usual, strays)| {
                    let values = if dice.one_in(8) { strays } else { usual };
                    let value = dice.pick(values);
                    if value.contains(',') || dice.one_in(4) { format!("\"{value}\"") } else { value.to_string() }
                });
                text.push_str(&format!("{id}{separator}{a}{separator}{b}\n"));
            }
            site.put(&format!("{seed}/{number}.csv"), &text);
            files.push(text);
        }
        let [a, b] = columns.map(|(types, ..)| dice.pick(types));
        let table = dice.one_in(2).then(|| format!("CREATE TABLE t (id BIGINT, a {a}, b {b})"));
        let settings = [
            dice.pick(&["", "max_rejects = 9"]),
            dice.pick(&["", "schema_evolution = 'widen'"]),
            dice.pick(&["", "", "source.decimal_separator = ','", "source.date_format = '%d/%m/%Y'"]),
        ]
        .join("\n");
        let mut outcomes = Vec::new();
        for more in ["", "source.null_values = ['never']"] {
            for sql in ["DROP TABLE IF EXISTS t", "DROP TABLE IF EXISTS t_rejects"].into_iter().chain(table.as_deref())
            {
                site.sql(sql).await;
            }
            let toml = format!("track_files = false\nsource.header = true\n{settings}\n{more}");
            let said = try_load(&site, &toml, &format!("{seed}/")).await;
            let said =
                said.map(|report| (report.rejected, report.warnings)).map_err(|error| error.message().to_owned());
            let types = site.try_sql("SELECT column_type FROM (DESCRIBE t)").await.ok().map(|found| found.rows);
            outcomes.push((said, types, Table::read(&site, "t").await));
        }
        assert_eq!(outcomes[0], outcomes[1], "seed {seed}: {table:?}\n{settings}\n{}", files.concat());
        loaded += u64::from(outcomes[0].0.is_ok());
    }
    assert!(loaded * 3 >= cases, "only {loaded} loaded");
}
