//! Seeded histories of loads, faults and retries, in which both engines must agree with an in-memory model on the rows
//! and on every count. `SNOWPLAN_SEEDS=FROM..TO` runs other seeds.

mod any_order;
mod history;
mod life;
mod oracle;
mod undo;

use std::ops::Range;

use snowplan::{Dialect, ErrorKind};

use self::oracle::{Counts, Oracle};
use crate::support::site::Site;
use crate::support::table::Table;
use crate::support::tap::{Edit, trapped};

const COLUMNS: [&str; 5] = ["id", "v", "op", "a", "b"];

pub(crate) fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SNOWPLAN_SEEDS") else { return default };
    let (from, to) = text.split_once("..").expect("SNOWPLAN_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

/// Defines four tests under `NAME`, which share out the seeds and run the async function `NAME` on each.
macro_rules! for_each_seed {
    ($name:ident, $seeds:expr) => {
        mod $name {
            $crate::model::for_each_seed!($name, $seeds, first 0, second 1, third 2, fourth 3);
        }
    };
    ($name:ident, $seeds:expr, $($part:ident $skip:literal),+) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $part() {
            for seed in $crate::model::seeds($seeds).filter(|seed| seed % 4 == $skip) {
                super::$name(seed).await;
            }
        }
    )+};
}
pub(crate) use for_each_seed;

/// Gives the first disagreement.
async fn replay(dialect: Dialect, seed: u64, edit: Edit) -> Result<(), String> {
    let ((settings, batches), site) = (history::generate(seed), Site::new(dialect));
    if settings.hides_row_ids {
        site.sql("CREATE TABLE t (id BIGINT, rowid BIGINT)").await;
    }
    let ((loader, trap), mut oracle) = (trapped(&site, edit), Oracle::default());
    for (at, batch) in batches.iter().enumerate() {
        let place = || format!("seed {seed}, load {at}, on {dialect}: {settings:?}\n{batch:?}\n");
        batch.contents().for_each(|(name, content)| site.put(&name, content));
        let request = site.request(&settings.request(), &format!("{}/", batch.number));
        *trap.lock().unwrap() = batch.fault;
        let mut outcome = loader.load(&request).await;
        let is_sprung = trap.lock().unwrap().take().is_none() && batch.fault.is_some();
        if let Some(error) = outcome.as_ref().err().filter(|_| is_sprung) {
            // A fault that leaves the outcome unknown is set off after the statement has run.
            if error.kind() == ErrorKind::OutcomeUnknown {
                oracle.load(&settings, batch);
            }
            same_rows(&site, &oracle).await.map_err(|fault| place() + "after the fault: " + &fault)?;
            outcome = loader.load(&request).await;
        }
        let counts: Option<Counts> = match outcome {
            Ok(it) => Some([it.rows_read, it.inserted, it.updated, it.deleted, it.duplicates, it.skipped, it.rejected]),
            Err(error) if error.kind() == ErrorKind::DataRefused && error.step().is_none() => None,
            Err(error) => panic!("{}{error}", place()),
        };
        let expected = oracle.load(&settings, batch);
        if counts != expected {
            return Err(format!("{}counted {counts:?}, and the model {expected:?}", place()));
        }
        same_rows(&site, &oracle).await.map_err(|fault| place() + &fault)?;
    }
    Ok(())
}

/// A column that the table lacks so far is NULL in the model.
async fn same_rows(site: &Site, oracle: &Oracle) -> Result<(), String> {
    let table = Table::read(site, "t").await.unwrap_or(Table { columns: Vec::new(), rows: Vec::new() });
    let positions = COLUMNS.map(|name| table.columns.iter().position(|(own, _)| own == name));
    let mut found: Vec<_> = table.rows.iter().map(|row| positions.map(|at| row[at?].clone())).collect();
    let mut expected: Vec<_> = oracle.rows.iter().map(|row| COLUMNS.map(|name| row.cell(name))).collect();
    found.sort();
    expected.sort();
    if found == expected { Ok(()) } else { Err(format!("the table has {found:?}\nand the model {expected:?}")) }
}

async fn first_disagreement(dialect: Dialect, seeds: Range<u64>, edit: Edit) -> Option<String> {
    for seed in seeds {
        if let Err(disagreement) = replay(dialect, seed, edit).await {
            return Some(disagreement);
        }
    }
    None
}

async fn duckdb_agrees_with_the_model(seed: u64) {
    replay(Dialect::DuckDb, seed, str::to_owned).await.unwrap_or_else(|found| panic!("{found}"));
}

async fn snowflake_agrees_with_the_model(seed: u64) {
    replay(Dialect::Snowflake, seed, str::to_owned).await.unwrap_or_else(|found| panic!("{found}"));
}

for_each_seed!(duckdb_agrees_with_the_model, 0..14);
for_each_seed!(snowflake_agrees_with_the_model, 0..7);

/// Each edit breaks the plan on its way to the engine.
#[tokio::test(flavor = "multi_thread")]
async fn a_broken_guard_tie_break_or_null_order_is_caught() {
    let guard: Edit = |sql| sql.replace("\" >= live.", "\" <= live.");
    let tie_break: Edit =
        |sql| sql.replace("_snowplan_row DESC", "_snowplan_row").replace("_snowplan_record DESC", "_snowplan_record");
    let null_order: Edit = |sql| sql.replace("DESC NULLS LAST", "DESC NULLS FIRST");
    for dialect in [Dialect::DuckDb, Dialect::Snowflake] {
        for (name, edit) in [("guard", guard), ("tie-break", tie_break), ("NULL order", null_order)] {
            assert!(first_disagreement(dialect, 0..7, edit).await.is_some(), "a broken {name} passes on {dialect}");
        }
    }
}
