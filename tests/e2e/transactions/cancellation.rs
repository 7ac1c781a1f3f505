//! A signal, a deadline, a token or a dropped future stops the running statement, rolls back and logs out.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use serde_json::json;
use snowplan::{CancelToken, Dialect, Error, ErrorKind, Event, LoadOptions, Phase};

use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, on_both_engines, tables_seen_by};
use crate::support::tap::{Tap, until};

const ENDLESS: &str = "
[columns.endless]
type = 'text'
expression = '(SELECT MAX(hash(range)) FROM range(100000000000))'
";

/// A load with a statement that takes minutes: the merge on the stand-in, and the copy on DuckDB.
async fn endless(site: Site) -> Scene {
    let mut scene = Scene::new(site, "merge", OLD).await;
    match scene.site.account() {
        Some(account) => account.faults(json!([{ "action": "slow", "sql": "^MERGE", "seconds": 120 }])),
        None => {
            let path = scene.site.folder().join("load.toml");
            std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + ENDLESS).unwrap();
            scene.request = snowplan::request::read(&path).unwrap();
        }
    }
    scene
}

fn is_merging(scene: &Scene) -> bool {
    scene.site.account().is_some_and(|account| account.log()["statements"].to_string().contains("MERGE INTO"))
}

/// For when the copy has been announced.
async fn until_stuck(scene: &Scene) {
    match scene.site.dialect() {
        Dialect::DuckDb => tokio::time::sleep(Duration::from_millis(50)).await,
        _ => until(|| is_merging(scene)).await,
    }
}

async fn assert_undone(scene: &Scene) {
    assert_eq!(scene.rows().await, OLD);
    if let Some(log) = scene.site.account().map(|account| account.log()) {
        assert_eq!(log["open_sessions"], 0);
        // On a busy machine a deadline can pass before the merge is sent.
        assert!(log["aborts"] != 0 || !is_merging(scene));
    }
}

async fn signalled(site: Site, signal: &str) {
    let scene = endless(site).await;
    let mut program = scene.site.program(&["load", "load.toml", "--verbose"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(program.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("] Copy")));
    until_stuck(&scene).await;
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", program.id())]).status().unwrap().success());
    let said: String = lines.collect();
    assert!(program.wait().unwrap().code() == Some(1) && said.contains("error: the load was cancelled"), "{said}");
    assert_undone(&scene).await;
}

async fn by_ctrl_c(site: Site) {
    signalled(site, "INT").await;
}

async fn by_sigterm(site: Site) {
    signalled(site, "TERM").await;
}

async fn by_timeout(site: Site) {
    let scene = endless(site).await;
    // Fills the cache, so that the time is not spent on compiling the planner.
    scene.site.loader().facts(&scene.request).await.unwrap();
    let output = scene.site.program(&["load", "load.toml", "--timeout", "2"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("ran out of time"), "{output:?}");
    assert_undone(&scene).await;
}

async fn by_dropping_the_future(site: Site) {
    let scene = endless(site).await;
    let (loader, is_copying) = (scene.site.loader(), Arc::new(AtomicBool::new(false)));
    let note = Arc::clone(&is_copying);
    let options = LoadOptions::default().on_event(move |event| {
        note.fetch_or(matches!(event, Event::StepStarted { purpose, .. } if purpose.starts_with("Copy")), SeqCst);
    });
    tokio::select! {
        outcome = loader.load_with(&scene.request, options) => panic!("the load ended: {outcome:?}"),
        () = async { until(|| is_copying.load(SeqCst)).await; until_stuck(&scene).await } => {}
    }
    // The next load into the table gets its turn only once the dropped one has ended.
    let next = loader.load_with(&scene.site.request("table = 't'", "absent/"), limited()).await;
    assert_eq!(next.unwrap_err().kind(), ErrorKind::DataRefused);
    assert_undone(&scene).await;
}

fn limited() -> LoadOptions {
    LoadOptions::default().timeout(Duration::from_secs(30))
}

/// The session stays open, so only a real rollback can leave it clean.
async fn at_any_step_a_borrowed_session_is_rolled_back(site: Site) {
    let scene = Scene::new(site, "replace", OLD).await;
    let (rehearsal, loader, mut session) = (scene.rehearse().await, scene.site.loader(), scene.site.session().await);
    for (at, step) in rehearsal.plan.steps().enumerate() {
        let token = CancelToken::default();
        let options = limited().cancel_with(&token).on_event(move |event| {
            if matches!(event, Event::StepStarted { number, .. } if number == at + 1) {
                token.cancel();
            }
        });
        let outcome = loader.load_on(session.as_mut(), &scene.request, options).await;
        let (kind, rows) =
            if step.phase() == Phase::CleanUp { (None, scene.new) } else { (Some(ErrorKind::Cancelled), OLD) };
        assert_eq!(outcome.err().map(|error| error.kind()), kind, "{}", step.purpose());
        assert_eq!(scene.rows().await, rows);
        assert_eq!(session.execute("SELECT * FROM t", &[]).await.unwrap().rows.len(), rows.len());
        let mut tables = tables_seen_by(session.as_mut()).await;
        tables.retain(|table| table != "_snowplan_files");
        assert_eq!(tables, ["t"], "{}", step.purpose());
        scene.reset().await;
    }
    session.close().await.unwrap();
}

on_both_engines!(
    by_ctrl_c,
    by_sigterm,
    by_timeout,
    by_dropping_the_future,
    at_any_step_a_borrowed_session_is_rolled_back
);

#[tokio::test(flavor = "multi_thread")]
async fn a_cancel_that_comes_too_late_reports_the_load() {
    let scene = Scene::new(Site::new(Dialect::Snowflake), "append", OLD).await;
    let (account, loader, token) = (scene.site.account().unwrap(), scene.site.loader(), CancelToken::default());
    account.faults(json!([{ "action": "hold", "sql": "^COMMIT", "when": "after" }]));
    let cancel = async {
        until(|| account.held() == 1).await;
        token.cancel();
    };
    let (outcome, ()) = tokio::join!(loader.load_with(&scene.request, limited().cancel_with(&token)), cancel);
    assert_eq!(outcome.unwrap().inserted, 4);
    assert_eq!(scene.rows().await, scene.new);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_clean_up_that_hangs_does_not_outlast_a_cancel() {
    let (scene, token) = (Scene::new(Site::new(Dialect::DuckDb), "merge", OLD).await, CancelToken::default());
    let options = LoadOptions::default().cancel_with(&token);
    let mut session = Tap::before(scene.site.session().await, move |sql| {
        let token = token.clone();
        async move {
            if sql.starts_with("DROP TABLE") {
                token.cancel();
                std::future::pending::<()>().await;
            }
            Ok(())
        }
    });
    let loader = scene.site.loader();
    let load = tokio::time::timeout(Duration::from_secs(60), loader.load_on(&mut session, &scene.request, options));
    assert!(load.await.unwrap().unwrap().warnings.concat().contains("clean-up"));
    assert_eq!(scene.rows().await, scene.new);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancel_that_races_the_commit_on_duckdb_is_reported_truly() {
    let site = Site::new(Dialect::DuckDb);
    site.put("big.csv", format!("id\n{}", (0..50_000).map(|n| format!("{n}\n")).collect::<String>()));
    let (loader, mut session) = (site.loader(), site.session().await);
    // Every commit then goes on into a checkpoint.
    session.execute("SET checkpoint_threshold = '1KB'", &[]).await.unwrap();
    for mode in ["append", "replace"] {
        let request = site.request(&format!("table = 't'\nmode = '{mode}'"), "big.csv");
        for delay in [0, 1, 2, 4, 6, 9, 13, 20] {
            session.execute("CREATE OR REPLACE TABLE t (id BIGINT)", &[]).await.unwrap();
            let (token, publishing) = (CancelToken::default(), AtomicUsize::new(0));
            let options = limited().cancel_with(&token).on_event(move |event| match event {
                Event::Planned { plan, .. } => {
                    publishing.store(plan.steps().position(|step| step.publishes()).unwrap(), SeqCst)
                }
                Event::StepStarted { number, .. } if number == publishing.load(SeqCst) + 1 => {
                    let token = token.clone();
                    std::thread::spawn(move || {
                        std::thread::sleep(Duration::from_millis(delay));
                        token.cancel();
                    });
                }
                _ => {}
            });
            let outcome = loader.load_with(&request, options).await;
            let found = session.execute("SELECT COUNT(*) FROM t", &[]).await.unwrap().rows[0][0].clone().unwrap();
            let expected = if found == "0" { Err(ErrorKind::Cancelled) } else { Ok(found) };
            let reported = outcome.as_ref().map(|report| report.inserted.to_string()).map_err(Error::kind);
            let is_true = reported == expected || reported == Err(ErrorKind::OutcomeUnknown);
            assert!(is_true, "{mode} after {delay} ms: {outcome:?}, not {expected:?}");
        }
    }
}
