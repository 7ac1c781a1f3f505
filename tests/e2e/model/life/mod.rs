//! A table's whole life under default settings. After each load the table is the oracle's, or the load was refused as the
//! docs say, nothing changed, and following the advice gives the oracle's table.
//!
//! `SNOWPLAN_TEST_LIVES=N` has each kind of feed live N lives on DuckDB, and a fiftieth as many on the stand-in.

mod appends;
mod changes;
mod dumps;

use snowplan::{Dialect, Error, ErrorKind};

use crate::support::advice::applied;
use crate::support::dice::Dice;
use crate::support::site::Site;
use crate::support::table::Table;

const LOADS: usize = 12;

/// A row, by column. One that it lacks is NULL.
type Row = std::collections::BTreeMap<&'static str, u64>;

struct Life {
    site: Site,
    dice: Dice,
    table: String,
    /// What has happened so far, for a failure's message.
    story: Vec<String>,
}

impl Life {
    /// Those that every file has, and some of the others.
    fn columns(&mut self, always: &[&'static str]) -> Vec<&'static str> {
        let mut columns: Vec<_> =
            ["a", "b"].into_iter().filter(|_| !self.dice.one_in(3)).chain(always.iter().copied()).collect();
        self.dice.shuffle(&mut columns);
        columns
    }

    fn put(&mut self, name: &str, columns: &[&str], rows: &[Row]) {
        let cell = |row: &Row, column: &&str| row.get(column).map(u64::to_string);
        let text = if name.ends_with(".jsonl") {
            let member = |row: &Row, column| format!("\"{column}\":{}", cell(row, column).unwrap_or("null".into()));
            rows.iter()
                .map(|row| {
                    format!("{{{}}}\n", columns.iter().map(|own| member(row, own)).collect::<Vec<_>>().join(","))
                })
                .collect()
        } else {
            let line = |row: &Row| {
                columns.iter().map(|own| cell(row, own).unwrap_or_default()).collect::<Vec<_>>().join(",") + "\n"
            };
            format!("{}\n{}", columns.join(","), rows.iter().map(line).collect::<String>())
        };
        self.story.push(format!("{name}: {text:?}"));
        self.site.put(name, text);
    }

    fn remove(&mut self, name: &str) {
        self.story.push(format!("{name} goes"));
        self.site.remove_file(name);
    }

    async fn rename_table(&mut self) {
        let name = format!("{}x", self.table);
        self.site.sql(&format!("ALTER TABLE {} RENAME TO {name}", self.table)).await;
        self.story.push(format!("the table becomes {name}"));
        self.table = name;
    }

    /// Loads the paths at once, each as if by a process of its own.
    async fn try_load(&mut self, toml: &str, paths: &[&str]) -> Result<(), Error> {
        self.story.push(format!("load {paths:?} with {toml:?}"));
        let mut loads = Vec::new();
        for (at, path) in paths.iter().enumerate() {
            let loader = if at == 0 { self.site.shared_loader() } else { self.site.loader() };
            let request = self.site.request(&format!("table = '{}'\n{toml}", self.table), path);
            loads.push(tokio::spawn(async move { loader.load(&request).await }));
        }
        let mut outcome = Ok(());
        for load in loads {
            outcome = outcome.and(load.await.unwrap().map(drop));
        }
        outcome
    }

    async fn load(&mut self, toml: &str, paths: &[&str]) {
        self.try_load(toml, paths).await.unwrap_or_else(|error| panic!("{error}\n{}", self.story.join("\n")));
    }

    /// Requires a refusal for this cause, and gives the request with its first line to paste.
    async fn refuse(&mut self, toml: &str, path: &str, cause: &str) -> String {
        let before = self.rows().await;
        let ended = self.try_load(toml, &[path]).await;
        let error =
            ended.err().filter(|error| error.kind() == ErrorKind::DataRefused && error.message().contains(cause));
        let error = error.unwrap_or_else(|| panic!("not refused for {cause:?}:\n{}", self.story.join("\n")));
        assert_eq!(self.rows().await, before, "{}", self.story.join("\n"));
        applied(toml, error.advice().unwrap())
    }

    async fn rows(&self) -> Vec<Row> {
        let Some(Table { columns, rows }) = Table::read(&self.site, &self.table).await else { return Vec::new() };
        let name = |own: &str| ["id", "v", "a", "b"].into_iter().find(|known| *known == own);
        let cell = |((own, _), cell): (&(String, _), Option<String>)| Some((name(own)?, cell?.parse().unwrap()));
        let mut rows: Vec<Row> =
            rows.into_iter().map(|row| columns.iter().zip(row).filter_map(cell).collect()).collect();
        rows.sort();
        rows
    }

    /// Gives the index of the first table that it is.
    async fn expect(&self, tables: &[Vec<Row>]) -> usize {
        let found = self.rows().await;
        let is_it = |table: &Vec<Row>| {
            let mut sorted = table.clone();
            sorted.sort();
            sorted == found
        };
        tables
            .iter()
            .position(is_it)
            .unwrap_or_else(|| panic!("{found:?} is none of {tables:?}\n{}", self.story.join("\n")))
    }
}

async fn live(dialect: Dialect, feed: impl AsyncFn(&mut Life)) {
    let asked = std::env::var("SNOWPLAN_TEST_LIVES").map_or(6, |lives| lives.parse().unwrap());
    let (lives, mut loads) = (if dialect == Dialect::DuckDb { asked } else { u64::max(asked / 50, 1) }, 0);
    for seed in 0..lives {
        let site = if seed % 2 == 1 && dialect == Dialect::Snowflake {
            Site::new(dialect).uploading()
        } else {
            Site::new(dialect)
        };
        let mut life = Life { site, dice: Dice(seed), table: "t".into(), story: vec![format!("seed {seed}")] };
        feed(&mut life).await;
        loads += life.story.iter().filter(|line| line.starts_with("load")).count();
    }
    println!("{loads} loads");
    assert!(loads >= LOADS);
}

macro_rules! lives {
    ($($feed:ident),+) => {
        mod duckdb {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $feed() {
                super::live(snowplan::Dialect::DuckDb, super::$feed::live).await;
            }
        )+}
        mod snowflake {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $feed() {
                super::live(snowplan::Dialect::Snowflake, super::$feed::live).await;
            }
        )+}
    };
}
lives!(appends, changes, dumps);
