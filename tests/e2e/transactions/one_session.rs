//! A load is one login, its survey, exactly its plan, and one logout.

use serde_json::{Value, json};
use snowplan::{Dialect, LoadOptions};

use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, on_both_engines, tables_seen_by};

async fn what_runs_after_the_survey_is_the_plan(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let rehearsal = scene.rehearse().await;
    // No row has its live rank, so no `only_if` gives a row.
    let planned: Vec<&str> = rehearsal.plan.steps().map(|step| step.only_if().unwrap_or(step.sql())).collect();
    assert_eq!(rehearsal.statements[rehearsal.first_step()..], planned);

    let Some(account) = scene.site.account() else { return };
    let log = account.log();
    let (logins, statements) = (log["logins"].as_array().unwrap(), log["statements"].as_array().unwrap());
    assert_eq!(statements.iter().map(|each| each["sql"].as_str().unwrap()).collect::<Vec<_>>(), rehearsal.statements);
    assert!(statements.iter().all(|each| each["session"] == statements[0]["session"]));
    assert_eq!((logins.len(), &log["logouts"], &log["open_sessions"]), (1, &json!(1), &json!(0)));
    let parameters = &logins[0]["parameters"];
    let pinned = json!({
        "TIMEZONE": "UTC", "AUTOCOMMIT": true, "ERROR_ON_NONDETERMINISTIC_MERGE": true,
        "QUOTED_IDENTIFIERS_IGNORE_CASE": false, "ABORT_DETACHED_QUERY": true,
    });
    pinned.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&parameters[name], value, "{name}"));
    let tag: Value = serde_json::from_str(parameters["QUERY_TAG"].as_str().unwrap()).unwrap();
    assert_eq!(tag["table"].as_str().unwrap().to_lowercase(), "t");
    assert_eq!(tag["run_id"], rehearsal.report.run_id);
}

async fn a_borrowed_session_stays_open_and_keeps_no_staging(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let mut session = scene.site.session().await;
    scene.site.loader().load_on(session.as_mut(), &scene.request, LoadOptions::default()).await.unwrap();
    assert_eq!(tables_seen_by(session.as_mut()).await, ["t"]);
    assert_eq!(scene.rows().await, scene.new);
    session.close().await.unwrap();
}

on_both_engines!(what_runs_after_the_survey_is_the_plan, a_borrowed_session_stays_open_and_keeps_no_staging);

#[tokio::test(flavor = "multi_thread")]
async fn a_load_that_fails_logs_in_once_and_out_once() {
    let scene = Scene::new(Site::new(Dialect::Snowflake), "merge", OLD).await;
    let (account, loader) = (scene.site.account().unwrap(), scene.site.loader());
    for (earlier, sql) in ["^LIST", "^COPY", "^MERGE"].into_iter().enumerate() {
        account.faults(json!([{ "action": "error", "code": "003001", "sql": sql }]));
        loader.load(&scene.request).await.unwrap_err();
        let log = account.log();
        assert_eq!((log["logins"].as_array().unwrap().len(), &log["logouts"]), (earlier + 1, &json!(earlier + 1)));
    }
}
