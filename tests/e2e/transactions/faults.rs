//! Whatever fails, and whenever, the table has the old rows or all the new ones, and the report says which.

use serde_json::{Value, json};
use snowplan::SessionErrorKind::{Lost, Rejected, Unresolved};
use snowplan::{Dialect, Error, ErrorKind, LoadOptions, Report, Step};

use crate::support::scene::{OLD, Rehearsal, Scene, in_scenes};
use crate::support::site::{Site, on_both_engines};
use crate::support::standin::Account;
use crate::support::tap::{When, trapped};

const FOREVER: i32 = -1;

#[derive(Debug, PartialEq)]
enum End {
    Loaded,
    Failed,
    Unknown,
}

/// Which kinds of fault each step meets.
#[derive(Clone, Copy)]
enum Faults {
    /// One of three pairs of kinds, or on DuckDB one of three kinds. Each is a test, so that none is long.
    Third(usize),
    /// One kind after the other, and all at the step that publishes. The host treats a kind alike whatever the load.
    InTurn,
}

impl Faults {
    fn pick<T, const N: usize>(self, kinds: [T; N], at: usize, step: Step) -> Vec<T> {
        let is_met = |kind: usize| match self {
            Self::Third(third) => kind * 3 / N == third,
            Self::InTurn => step.publishes() || at % N == kind,
        };
        kinds.into_iter().zip(0..).filter(|(_, kind)| is_met(*kind)).map(|(fault, _)| fault).collect()
    }
}

/// Holds the outcome against the table, and puts the table back.
async fn judge(scene: &Scene, rehearsal: &Rehearsal, outcome: &Result<Report, Error>, fault: &str) -> End {
    let rows = scene.rows().await;
    scene.reset().await;
    let counts =
        |report: &Report| [report.rows_read, report.inserted, report.updated, report.duplicates, report.skipped];
    match outcome {
        Ok(report) => {
            assert_eq!(rows, scene.new, "{fault}");
            assert_eq!(counts(report), counts(&rehearsal.report), "{fault}");
            End::Loaded
        }
        Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
            assert!((rows == scene.old || rows == scene.new) && !error.is_retryable(), "{fault}: {rows:?}");
            End::Unknown
        }
        Err(error) => {
            assert_eq!(rows, scene.old, "{fault}: {error}");
            assert!(error.step().is_some(), "{fault}: {error}");
            End::Failed
        }
    }
}

async fn every_step_on_the_stand_in(scene: &Scene, account: &Account, which: Faults) {
    let (rehearsal, loader) = (scene.rehearse().await, scene.site.loader());
    for (at, step) in rehearsal.plan.steps().enumerate() {
        let in_doubt = |otherwise| if step.publishes() { End::Unknown } else { otherwise };
        let faults = [
            (json!({ "action": "error", "code": "003001" }), End::Failed),
            (json!({ "action": "error", "code": "000603", "when": "after" }), End::Loaded),
            (json!({ "action": "disconnect", "when": "after" }), End::Loaded),
            (json!({ "action": "disconnect", "when": "after", "times": FOREVER }), in_doubt(End::Failed)),
            (json!({ "action": "lose-session" }), in_doubt(End::Loaded)),
            (json!({ "action": "lose-session", "when": "after" }), in_doubt(End::Loaded)),
        ];
        for (mut fault, expected) in which.pick(faults, at, step) {
            fault["nth"] = json!(rehearsal.first_step() + at);
            account.faults(json!([fault]));
            let (outcome, fault) = (loader.load(&scene.request).await, format!("{}: {fault}", step.purpose()));
            assert_eq!(judge(scene, &rehearsal, &outcome, &fault).await, expected, "{fault}: {outcome:?}");
        }
    }
    assert_eq!(account.log()["open_sessions"], 0);
}

async fn every_step_on_duckdb(scene: &Scene, which: Faults) {
    let rehearsal = scene.rehearse().await;
    let (loader, armed) = trapped(&scene.site, str::to_owned);
    for (at, step) in rehearsal.plan.steps().enumerate() {
        let faults = [(When::Before, Rejected), (When::After, Unresolved), (When::After, Lost)];
        let at_statement = |nth| which.pick(faults, at, step).into_iter().map(move |(when, kind)| (nth, when, kind));
        for (nth, when, kind) in rehearsal.sent_by(at).flat_map(at_statement) {
            *armed.lock().unwrap() = Some((nth, when, kind));
            let outcome = loader.load(&scene.request).await;
            let expected = match kind {
                Lost | Unresolved if step.publishes() => End::Unknown,
                Lost => End::Loaded,
                _ => End::Failed,
            };
            let fault = format!("{}: {kind:?} {when:?}", step.purpose());
            assert_eq!(judge(scene, &rehearsal, &outcome, &fault).await, expected, "{fault}: {outcome:?}");
            assert!(armed.lock().unwrap().is_none(), "{fault} was never met");
        }
    }
}

async fn every_step(scene: &Scene, which: Faults) {
    match scene.site.account() {
        Some(account) => every_step_on_the_stand_in(scene, account, which).await,
        None => every_step_on_duckdb(scene, which).await,
    }
}

async fn an_error_at_every_step(scene: Scene) {
    every_step(&scene, Faults::Third(0)).await;
}

async fn a_lost_answer_at_every_step(scene: Scene) {
    every_step(&scene, Faults::Third(1)).await;
}

async fn a_lost_session_at_every_step(scene: Scene) {
    every_step(&scene, Faults::Third(2)).await;
}

async fn at_every_step_of_changes(scene: Scene) {
    every_step(&scene, Faults::InTurn).await;
}

in_scenes!(an_error_at_every_step: merge, replace, append);
in_scenes!(a_lost_answer_at_every_step: merge, replace, append);
in_scenes!(a_lost_session_at_every_step: merge, replace, append);
in_scenes!(at_every_step_of_changes: history, remembered_deletes, partial_rows, snapshot, slice, debezium);

async fn a_dry_run_that_fails_at_any_step_changes_nothing(site: Site) {
    let scene = Scene::new(site, "remembered deletes", OLD).await;
    let (loader, armed) = trapped(&scene.site, str::to_owned);
    for at in 0.. {
        *armed.lock().unwrap() = Some((at, When::After, Unresolved));
        let outcome = loader.load_with(&scene.request, LoadOptions::default().dry_run(true)).await;
        assert_eq!(
            (scene.rows().await, scene.site.tables().await),
            (vec!["1|1".into(), "2|1".into()], vec!["t".into()])
        );
        if armed.lock().unwrap().is_some() {
            return assert!(at > 3 && outcome.unwrap().deleted == 1);
        }
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Unavailable, "statement {at}");
    }
}

on_both_engines!(a_dry_run_that_fails_at_any_step_changes_nothing);

/// What the program said of an untracked append on the stand-in, and what came of it.
struct Run {
    status: i32,
    json: Value,
    log: Value,
    is_loaded: bool,
}

impl Run {
    async fn with(faults: Value) -> Self {
        let scene = Scene::new(Site::new(Dialect::Snowflake), "append", OLD).await;
        let account = scene.site.account().unwrap();
        let request = scene.site.folder().join("load.toml");
        std::fs::write(&request, format!("track_files = false\n{}", std::fs::read_to_string(&request).unwrap()))
            .unwrap();
        account.faults(faults);
        let output = scene.site.program(&["load", "load.toml", "--json"]).output().unwrap();
        let (rows, json) = (scene.rows().await, serde_json::from_slice(&output.stdout).unwrap());
        assert!(rows == scene.old || rows == scene.new, "{rows:?}");
        Self { status: output.status.code().unwrap(), json, log: account.log(), is_loaded: rows == scene.new }
    }

    fn logins(&self) -> usize {
        self.log["logins"].as_array().unwrap().len()
    }

    fn sent(&self, start: &str) -> Vec<&Value> {
        let statements = self.log["statements"].as_array().unwrap();
        statements.iter().filter(|each| each["sql"].as_str().unwrap().starts_with(start)).collect()
    }
}

#[tokio::test]
async fn an_expired_token_is_renewed_on_the_same_session() {
    let run = Run::with(json!([{ "action": "expire-token", "sql": "^INSERT" }])).await;
    assert_eq!((run.status, run.is_loaded, run.logins(), &run.log["renewals"]), (0, true, 1, &json!(1)));
}

#[tokio::test]
async fn a_lost_session_restarts_the_whole_load_three_times_at_most() {
    let run = Run::with(json!([{ "action": "lose-session", "sql": "^COPY", "times": FOREVER }])).await;
    assert_eq!((run.status, run.is_loaded, run.logins()), (1, false, 3));
    assert_eq!((&run.json["error"]["code"], &run.json["error"]["retryable"]), (&json!("390111"), &json!(true)));
    let staging = run.sent("CREATE TEMPORARY TABLE");
    assert!(staging.len() == 3 && staging.windows(2).all(|pair| pair[0]["sql"] != pair[1]["sql"]));
}

#[tokio::test]
async fn a_publish_known_to_have_failed_with_its_session_is_restarted() {
    let slow = json!({ "action": "slow", "sql": "^COMMIT", "seconds": 60 });
    let run = Run::with(json!([slow, { "route": "poll", "action": "lose-session" }])).await;
    assert_eq!((run.status, run.is_loaded, run.sent("COMMIT").len()), (0, true, 2), "{}", run.json);
}

#[tokio::test]
async fn an_unresolved_publish_exits_3_with_its_query_id_and_is_not_sent_again() {
    let run = Run::with(json!([
        { "action": "error", "code": "000603", "sql": "^COMMIT", "when": "after" },
        { "route": "monitor", "action": "http", "times": FOREVER },
    ]))
    .await;
    assert_eq!((run.status, run.is_loaded, run.logins(), run.sent("COMMIT").len()), (3, true, 1, 1));
    assert_eq!(run.json["status"], "unknown");
    assert_eq!(run.json["error"]["query_id"], run.sent("COMMIT")[0]["query_id"]);
    assert_eq!(run.log["logouts"], 1);
}

#[tokio::test]
async fn a_session_lost_at_the_publish_with_no_query_id_exits_3_and_names_the_run() {
    for action in ["lose-session", "expire-master"] {
        let run = Run::with(json!([{ "action": action, "sql": "^COMMIT", "when": "after" }])).await;
        assert_eq!((run.status, run.is_loaded, run.logins()), (3, true, 1), "{}", run.json);
        let tag: Value =
            serde_json::from_str(run.log["logins"][0]["parameters"]["QUERY_TAG"].as_str().unwrap()).unwrap();
        assert!(run.json["error"]["details"].to_string().contains(tag["run_id"].as_str().unwrap()), "{}", run.json);
    }
}

#[tokio::test]
async fn an_error_carries_its_step_code_query_id_and_advice() {
    let run = Run::with(json!([{ "action": "error", "code": "002003", "sql": "^INSERT INTO \"T\"" }])).await;
    let error = &run.json["error"];
    assert_eq!((run.status, run.is_loaded, &error["code"]), (1, false, &json!("002003")));
    assert_eq!(error["query_id"], run.sent("INSERT INTO \"T\"")[0]["query_id"]);
    assert!(error["step"].to_string().contains("Add the rows"), "{error}");
    assert!(error["advice"].to_string().contains("authorised"), "{error}");
    assert!(
        run.sent("CREATE TABLE").iter().all(|each| each["sql"].to_string().contains("_SNOWPLAN_TURN_"))
            && run.sent("CREATE OR REPLACE TABLE").is_empty()
    );
}

#[tokio::test]
async fn a_failed_logout_after_the_commit_is_a_warning() {
    let run = Run::with(json!([{ "route": "logout", "action": "http", "times": FOREVER }])).await;
    assert_eq!((run.status, run.is_loaded), (0, true));
    assert!(run.json["warnings"].to_string().contains("cannot log out"), "{}", run.json);
}
