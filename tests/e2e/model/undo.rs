//! Random loads, faults and undos. Beside the journaled table, a twin with no journal gets only the loads that stand.

use snowplan::{Command, Dialect, ErrorKind, LoadOptions};

use super::for_each_seed;
use crate::support::dice::Dice;
use crate::support::loads::load;
use crate::support::site::Site;
use crate::support::tap::trapped;
use crate::undo::feeds::{FEEDS, applied, path};
use crate::undo::{cells, json, state, try_command};

const EVENTS: u64 = 9;

/// A load that stands.
struct Loaded {
    number: u64,
    run_id: String,
    before: [Vec<String>; 3],
}

async fn live(dialect: Dialect, seed: u64) {
    let (mut dice, feed) = (Dice(seed), FEEDS[seed as usize % FEEDS.len()]);
    let (site, mut twin, mut standing) = (Site::new(dialect), Site::new(Dialect::DuckDb), Vec::<Loaded>::new());
    let (loader, trap) = trapped(&site, str::to_owned);
    let mut files = Vec::new();
    for number in 0..EVENTS {
        let place = format!("seed {seed}, event {number}, on {dialect}: {feed:?}");
        let (toml, before) = (feed.journaled(number), state(&site).await);
        let request = site.request(&format!("table = 't'\n{toml}"), &path(number));
        files.push(dice.below(u64::MAX));
        *trap.lock().unwrap() = dice.fault(40);
        if !standing.is_empty() && dice.one_in(3) {
            let at = dice.below(standing.len() as u64) as usize;
            let command = Command::Undo { run: standing[at].run_id[..12].into(), and_later: true };
            let ended = loader.command(&request.clone().into(), &command, LoadOptions::default()).await;
            *trap.lock().unwrap() = None;
            if let Err(error) = ended {
                assert!(
                    error.to_string().contains("injected") || error.kind() == ErrorKind::Unavailable,
                    "{error}\n{place}"
                );
                assert_eq!(state(&site).await, before, "{place}");
                loader.command(&request.into(), &command, LoadOptions::default()).await.expect(&place);
            }
            assert_eq!(state(&site).await, standing[at].before, "{place}");
            standing.drain(at..).for_each(|run| site.remove_file(&path(run.number)));
            twin = Site::new(Dialect::DuckDb);
            for run in &standing {
                load(
                    &twin,
                    &feed.plain(run.number),
                    &feed.put(&twin, &mut Dice(files[run.number as usize]), run.number),
                )
                .await;
            }
        } else {
            feed.put(&site, &mut Dice(files[number as usize]), number);
            let foreseen = json(&try_command(&site, &toml, &path(number), Command::Diff).await.expect(&place));
            let ended = loader.load(&request).await;
            *trap.lock().unwrap() = None;
            let report = match ended {
                Ok(report) => report,
                Err(_) => {
                    assert_eq!(state(&site).await, before, "{place}");
                    loader.load(&request).await.expect(&place)
                }
            };
            let plain =
                load(&twin, &feed.plain(number), &feed.put(&twin, &mut Dice(files[number as usize]), number)).await;
            let counts = |own: &snowplan::Report| [own.inserted, own.updated, own.deleted, own.skipped];
            assert_eq!(counts(&report), counts(&plain), "{place}");
            let journaled =
                try_command(&site, &toml, "in/", Command::DiffRun(report.run_id.clone())).await.expect(&place);
            assert_eq!(json(&journaled), foreseen, "{place}");
            assert_eq!(applied(before[0].clone(), &foreseen), cells(&site, "t").await, "{place}");
            standing.push(Loaded { number, run_id: report.run_id, before });
        }
        assert_eq!(cells(&site, "t").await, cells(&twin, "t").await, "{place}");
        if let Some(last) = standing.last() {
            assert_eq!(json(&feed.verify(&site, last.number).await), [serde_json::Value::Null; 0], "{place}");
            if dice.one_in(3) {
                feed.tamper(&site, &mut dice, last.number).await;
            }
        }
    }
}

async fn an_undone_run_has_never_happened_on_duckdb(seed: u64) {
    live(Dialect::DuckDb, seed).await;
}

async fn an_undone_run_has_never_happened_on_snowflake(seed: u64) {
    live(Dialect::Snowflake, seed).await;
}

for_each_seed!(an_undone_run_has_never_happened_on_duckdb, 0..super::FEEDS.len() as u64);
for_each_seed!(an_undone_run_has_never_happened_on_snowflake, 0..4);
