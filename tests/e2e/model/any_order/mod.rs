//! Any split, order and replay of the same changes ends in the same table. After every load, and every fault, the table
//! must equal what applying all changes so far in rank order gives.

mod children;
mod feed;
mod oracle;

use snowplan::{Dialect, ErrorKind, LoadOptions, Loader, Report};

use self::feed::{Change, DEFAULT, Feed, Target};
use self::oracle::{COLUMNS, Line};
use super::for_each_seed;
use crate::support::dice::Dice;
use crate::support::loads::assert_foretold;
use crate::support::site::Site;
use crate::support::table::Table;
use crate::support::tap::{Edit, Trap, trapped};

struct Trial {
    feed: Feed,
    site: Site,
    loader: Loader,
    trap: Trap,
    dice: Dice,
    seen: Vec<Change>,
    loads: usize,
    /// Whether a dry run must foretell each load.
    tries_first: bool,
}

impl Trial {
    async fn new(site: Site, seed: u64, edit: Edit) -> Self {
        let mut dice = Dice(seed);
        let feed = Feed::new(seed, &mut dice);
        if feed.has_default {
            site.sql(&format!("CREATE TABLE t (id BIGINT, b VARCHAR DEFAULT '{DEFAULT}')")).await;
        }
        let (loader, trap) = trapped(&site, edit);
        Self { feed, site, loader, trap, dice, seen: Vec::new(), loads: 0, tries_first: false }
    }

    /// Gives the first disagreement.
    async fn load(&mut self, files: &[Vec<Change>]) -> Result<(), String> {
        self.loads += 1;
        for (at, changes) in files.iter().enumerate() {
            let (extension, content) = self.feed.file(&mut self.dice, changes);
            self.site.put(&format!("{}/{at}.{extension}", self.loads), content);
        }
        let request = self.site.request(&self.feed.request(), &format!("{}/", self.loads));
        let batch = files.concat();
        let is_replay = batch.iter().all(|change| self.seen.contains(change));
        let memory = if is_replay { Table::read(&self.site, "_snowplan_memory_t").await } else { None };

        let is_armed = self.trap.lock().unwrap().is_some();
        let dry = if self.tries_first {
            Some(self.loader.load_with(&request, LoadOptions::default().dry_run(true)).await)
        } else {
            None
        };
        let mut outcome = self.loader.load(&request).await;
        let is_sprung = self.trap.lock().unwrap().take().is_none() && is_armed;
        dry.iter().for_each(|dry| assert_foretold(dry, &outcome));
        if let Some(error) = outcome.as_ref().err().filter(|_| is_sprung) {
            // A fault that leaves the outcome unknown is set off after the statement has run.
            if error.kind() == ErrorKind::OutcomeUnknown {
                self.seen.extend(&batch);
            }
            self.compare(&batch).await.map_err(|fault| format!("after a fault, {fault}"))?;
            outcome = self.loader.load(&request).await;
        }
        let report = outcome.unwrap_or_else(|error| panic!("{:?}, load {}: {error}", self.feed, self.loads));
        self.seen.extend(&batch);
        self.compare(&batch).await?;
        self.check_counts(&report, is_replay)?;
        if is_replay && Table::read(&self.site, "_snowplan_memory_t").await != memory {
            return Err(format!("{:?}: a replay changed the memory, from {memory:?}", self.feed));
        }
        Ok(())
    }

    fn check_counts(&self, report: &Report, is_replay: bool) -> Result<(), String> {
        let ended = if self.feed.target == Target::Snapshots { 0 } else { report.deleted };
        let reasons = [report.skipped_older, report.skipped_unchanged, report.skipped_deleted_before];
        let adds_up = report.inserted + report.updated + ended + report.duplicates + report.skipped == report.rows_read
            && reasons.into_iter().sum::<Option<u64>>() == Some(report.skipped);
        if adds_up && !(is_replay && report.inserted + report.updated + report.deleted > 0) {
            return Ok(());
        }
        Err(format!("{:?}, load {}, a replay: {is_replay}\n{report:?}", self.feed, self.loads))
    }

    /// A column that the table lacks so far is NULL in the model.
    async fn compare(&self, batch: &[Change]) -> Result<(), String> {
        let table = Table::read(&self.site, "t").await.unwrap_or(Table { columns: Vec::new(), rows: Vec::new() });
        let positions = COLUMNS.map(|name| table.columns.iter().position(|(own, _)| own == name));
        let mut found: Vec<Line> = table.rows.iter().map(|row| positions.map(|at| row[at?].clone())).collect();
        found.sort();
        let expected = oracle::table(self.feed, &self.seen);
        let stray = found.iter().find(|line| !expected.contains(line));
        let Some([Some(id), ..]) = stray.or(expected.iter().find(|line| !found.contains(line))) else {
            assert_eq!(found.len(), expected.len(), "a row stands twice");
            assert_periods_are_apart(&found);
            return self.compare_children(&expected).await;
        };
        let own =
            |lines: &[Line]| lines.iter().filter(|line| line[0].as_ref() == Some(id)).cloned().collect::<Vec<_>>();
        let list = |changes: &[Change]| -> String {
            changes
                .iter()
                .filter(|change| change.id.to_string() == *id)
                .map(|change| format!("  {change:?}\n"))
                .collect()
        };
        Err(format!(
            "load {} of {:?}:\nthe table has {:?}\nand the model {:?}\nafter\n{}of which last\n{}",
            self.loads,
            self.feed,
            own(&found),
            own(&expected),
            list(&self.seen),
            list(batch)
        ))
    }
}

/// So a key has at most one version that is open.
fn assert_periods_are_apart(lines: &[Line]) {
    let number = |cell: &Option<String>| cell.as_ref().map_or(u64::MAX, |text| text.parse().unwrap());
    let mut periods: Vec<[u64; 3]> = lines.iter().map(|line| [&line[0], &line[1], &line[2]].map(number)).collect();
    periods.sort_unstable();
    for pair in periods.windows(2) {
        assert!(pair[0][0] != pair[1][0] || (pair[0][2] <= pair[1][1] && pair[0][2] < u64::MAX), "{pair:?} overlap");
    }
}

/// A file holds some changes, or one whole snapshot. Some files come twice.
fn shuffled_files(feed: Feed, dice: &mut Dice) -> Vec<Vec<Change>> {
    const KEYS: u64 = 40;
    let mut files = Vec::new();
    for number in 0..6 {
        // Key 0 is always there, since a file with no row has no time.
        let ids: Vec<u64> = (0..KEYS).filter(|id| *id == 0 || !dice.one_in(5)).collect();
        files.push(ids.into_iter().map(|id| feed.change(dice, id, number)).collect::<Vec<_>>());
    }
    if feed.target != Target::Snapshots {
        let mut changes = files.concat();
        dice.shuffle(&mut changes);
        // A first file of two rows often lacks a column.
        let rest = changes.split_off(2);
        files = [changes].into_iter().chain(rest.chunks(rest.len().div_ceil(5)).map(<[_]>::to_vec)).collect();
    } else {
        dice.shuffle(&mut files);
    }
    for _ in 0..2 {
        let again = dice.pick(&files);
        files.insert(1 + dice.below(files.len() as u64) as usize, again);
    }
    files
}

async fn shuffled(site: Site, seed: u64, edit: Edit) -> Result<(), String> {
    let mut trial = Trial::new(site, seed, edit).await;
    let mut files = shuffled_files(trial.feed, &mut trial.dice);
    while !files.is_empty() {
        let count = if trial.loads == 0 { 1 } else { files.len().min(1 + trial.dice.below(3) as usize) };
        *trial.trap.lock().unwrap() = trial.dice.fault(30);
        let known = trial.seen.len();
        trial.load(&files[..count]).await.map_err(|fault| format!("seed {seed}, {fault}"))?;
        if trial.feed.has_children && trial.dice.one_in(4) {
            trial.undo(known).await.map_err(|fault| format!("seed {seed}, after an undo, {fault}"))?;
            // They come again later.
            files.rotate_left(count);
        } else {
            files.drain(..count);
        }
    }
    Ok(())
}

async fn agrees(site: Site, seed: u64) {
    shuffled(site, seed, str::to_owned).await.unwrap_or_else(|fault| panic!("{fault}"));
}

async fn duckdb_ends_in_the_same_table(seed: u64) {
    agrees(Site::new(Dialect::DuckDb), seed).await;
}

async fn snowflake_ends_in_the_same_table(seed: u64) {
    agrees(Site::new(Dialect::Snowflake), seed).await;
}

async fn children_follow_on_duckdb(seed: u64) {
    agrees(Site::new(Dialect::DuckDb), children::FIRST_SEED + seed).await;
}

async fn children_follow_on_snowflake(seed: u64) {
    // Each target with another kind of partial row.
    agrees(Site::new(Dialect::Snowflake), children::FIRST_SEED + seed * 5).await;
}

async fn uploads_end_in_the_same_table(seed: u64) {
    agrees(Site::new(Dialect::Snowflake).uploading(), seed).await;
}

for_each_seed!(duckdb_ends_in_the_same_table, 0..16);
for_each_seed!(snowflake_ends_in_the_same_table, 0..8);
for_each_seed!(children_follow_on_duckdb, 0..16);
for_each_seed!(children_follow_on_snowflake, 0..4);
for_each_seed!(uploads_end_in_the_same_table, 8..16);

fn orders(count: usize) -> Vec<Vec<usize>> {
    let mut orders = vec![Vec::new()];
    for item in 0..count {
        let inserted = |order: Vec<usize>| (0..=item).map(move |at| [&order[..at], &[item], &order[at..]].concat());
        orders = orders.into_iter().flat_map(inserted).collect();
    }
    orders
}

/// Each order has a key of its own, so five loads try all 120. The table is compared after each, which covers fewer
/// changes too.
async fn five_changes_of_one_key_end_alike_in_every_order(seed: u64) {
    const SETS: usize = 4;
    let orders = orders(5);
    assert_eq!(orders.len(), 120);
    let mut trial = Trial::new(Site::new(Dialect::DuckDb), seed, str::to_owned).await;
    if trial.feed.target == Target::Snapshots {
        return;
    }
    trial.tries_first = true;
    let mut loads = vec![Vec::new(); 5];
    for set in 0..SETS {
        let changes: Vec<Change> = (0..5).map(|number| trial.feed.change(&mut trial.dice, 0, number)).collect();
        for (order, id) in orders.iter().zip((set * orders.len()) as u64..) {
            for (load, at) in loads.iter_mut().zip(order) {
                load.push(Change { id, ..changes[*at] });
            }
        }
    }
    for load in loads {
        trial.load(&[load]).await.unwrap_or_else(|fault| panic!("seed {seed}, {fault}"));
    }
}

for_each_seed!(five_changes_of_one_key_end_alike_in_every_order, 0..16);

#[tokio::test(flavor = "multi_thread")]
async fn a_memory_that_is_switched_off_is_caught() {
    let forgetful: Edit = |sql| {
        sql.replace("WHERE _snowplan_memo IS NOT NULL", "WHERE FALSE")
            .replace("deleted._snowplan_kind = 'delete'", "FALSE")
            .replace("WHERE loaded._snowplan_as_of IS NULL", "WHERE FALSE")
    };
    for seed in 0..8 {
        let fault = shuffled(Site::new(Dialect::DuckDb), seed, forgetful)
            .await
            .expect_err(&format!("seed {seed} needs no memory"));
        assert!(fault.contains("the table has") || fault.contains("a replay"), "{fault}");
    }
}
