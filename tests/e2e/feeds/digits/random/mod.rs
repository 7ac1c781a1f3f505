//! Seeded random values, written in each format and loaded into random types: each is held exactly, or is rejected.
//! `SNOWPLAN_SEEDS=FROM..TO` runs other seeds.

mod values;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use snowplan::Dialect;

use self::values::{Kind, Value};
use crate::model::seeds;
use crate::support::loads::load;
use crate::support::site::{Site, on_every_site, parquet};
use crate::support::table::Table;

const VALUES_PER_COLUMN: usize = 12;
const KINDS: [Kind; 10] = [
    Kind::Integer,
    Kind::Integer,
    Kind::Decimal(3),
    Kind::Decimal(19),
    Kind::Double,
    Kind::Double,
    Kind::Date,
    Kind::Time,
    Kind::Timestamp,
    Kind::Instant,
];
const NUMBERS: [&str; 7] =
    ["bigint", "number(4,2)", "number(18,3)", "number(38,0)", "number(38,18)", "float", "boolean"];
const MOMENTS: [&str; 9] = [
    "date",
    "time(3)",
    "time(9)",
    "timestamp_ntz(0)",
    "timestamp_ntz(3)",
    "timestamp_ntz(6)",
    "timestamp_ntz(9)",
    "timestamp_tz(6)",
    "timestamp_tz(9)",
];

struct Column {
    /// None if it is inferred.
    data_type: Option<&'static str>,
    values: Vec<Value>,
}

fn column(random: &mut TestRng, kind: Kind, is_typed: bool) -> Column {
    let types = if kind.is_number() == random.random_bool(0.95) { &NUMBERS[..] } else { &MOMENTS };
    let data_type = match random.random_range(0..8) {
        0 => None,
        1 => Some("text"),
        _ => Some(types[random.random_range(0..types.len())]),
    };
    Column { data_type, values: (0..VALUES_PER_COLUMN).map(|_| Value::new(random, kind, is_typed)).collect() }
}

/// Each value has a row to itself, so that it is rejected alone.
fn cells(columns: &[Column]) -> impl Iterator<Item = (usize, (usize, &Value))> {
    columns.iter().enumerate().flat_map(|(at, column)| column.values.iter().map(move |value| (at, value))).enumerate()
}

/// A staged JSON number that is bound for text may refuse the whole load, so there it is a string.
async fn file(format: &str, columns: &[Column], is_staged: bool) -> Vec<u8> {
    let (mut names, mut typed, mut rows) = (String::new(), String::new(), Vec::new());
    for (at, column) in columns.iter().enumerate() {
        names += &format!(",c{at:02}");
        typed += &format!(", CAST(if(place = {at}, v, NULL) AS {}) AS c{at:02}", column.values[0].kind.parquet_type());
    }
    for (id, (at, Value { kind, written, .. })) in cells(columns) {
        rows.push(match format {
            "csv" => format!("{id}{}{written}{}", ",".repeat(at + 1), ",".repeat(columns.len() - at - 1)),
            "jsonl" if kind.is_number() && !(is_staged && columns[at].data_type == Some("text")) => {
                format!(r#"{{"id":{id},"c{at:02}":{written}}}"#)
            }
            "jsonl" => format!(r#"{{"id":{id},"c{at:02}":"{written}"}}"#),
            _ => format!("({id}, {at}, '{written}')"),
        });
    }
    match format {
        "csv" => format!("id{names}\n{}", rows.join("\n")).into(),
        "jsonl" => rows.join("\n").into(),
        _ => parquet(&format!("SELECT id{typed} FROM (VALUES {}) AS cells (id, place, v)", rows.join(", "))).await,
    }
}

async fn trial(site: &Site, format: &str, seed: u64) {
    let mut key = [format.as_bytes()[0]; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    let (mut random, is_typed) = (TestRng::from_seed(RngAlgorithm::ChaCha, &key), format == "parquet");
    let is_embedded = site.dialect() == Dialect::DuckDb;
    let kinds = KINDS.repeat(if is_embedded { 3 } else { 1 });
    let columns: Vec<Column> = kinds.into_iter().map(|kind| column(&mut random, kind, is_typed)).collect();
    let mut request = "max_rejects = 1000\nsource.decimal_separator = '.'\n".to_owned();
    for (at, column) in columns.iter().enumerate() {
        request.extend(column.data_type.map(|name| format!("columns.c{at:02}.type = '{name}'\n")));
    }
    let path = format!("{seed}.{format}");
    site.put(&path, file(format, &columns, site.is_staged()).await);
    site.sql("DROP TABLE IF EXISTS t").await;
    load(site, &request, &path).await;

    let (table, keeps_spelling) =
        (Table::read(site, "t").await.unwrap(), format == "csv" || (is_embedded && !is_typed));
    for (id, (at, value)) in cells(&columns) {
        let (data_type, family) = (columns[at].data_type, table.columns[at].1);
        let place = format!("seed {seed}, {format}: {value:?} into {data_type:?}");
        match table.rows.iter().find(|row| row[columns.len()] == Some(id.to_string())) {
            Some(row) => {
                let is_exact = row[at].as_ref().is_some_and(|held| value.is(held, family, is_typed, keeps_spelling));
                assert!(is_exact, "{place} became {:?}", row[at]);
            }
            None => assert!(data_type.is_some() && !(family == "text" && keeps_spelling), "{place} was rejected"),
        }
    }
    assert!(table.rows.len() >= VALUES_PER_COLUMN, "seed {seed}, {format}: nearly every value was rejected");
}

async fn every_value_is_exact_or_rejected(site: Site) {
    // The stand-in is slow.
    for seed in seeds(if site.account().is_some() { 0..2 } else { 0..6 }) {
        for format in ["csv", "jsonl", "parquet"] {
            trial(&site, format, seed).await;
        }
    }
}

on_every_site!(every_value_is_exact_or_rejected);
