//! Typed requests, events and errors.

use std::future::ready;
use std::sync::{Arc, Mutex};

use serde_json::json;
use snowplan::request::{Check, Column, Deletes, Mode, Qualify, Row, Source};
use snowplan::{
    CancelToken, Dialect, ErrorKind, Event, LoadOptions, PlanOptions, Request, SessionError, SessionErrorKind,
};

use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, builder, on_both_engines};
use crate::support::table::Table;
use crate::support::tap::Tap;

async fn a_typed_request_is_the_one_that_toml_gives(site: Site) {
    let rows = [(1, 1, "u"), (1, 2, "u"), (2, 1, "d")];
    let rows = rows.map(|(id, v, op)| Row::new(&json!({ "id": id, "v": v, "op": op })).unwrap());
    let mut column = Column::default();
    column.data_type = Some("number(5,0)".into());
    let mut request = Request::new("t", Source::rows(rows));
    request.mode = Some(Mode::Merge);
    (request.primary_keys, request.replication_keys) = (vec!["id".into()], vec!["v".into()]);
    request.columns.insert("v".into(), column);
    request.deletes = Some(Deletes::new("op", ["d"]));
    request.checks.push(Check::condition("positive", "v > 0"));
    let toml = "table = 't'\nmode = 'merge'\nprimary_keys = ['id']\nreplication_keys = ['v']
        source.rows = [{ id = 1, v = 1, op = 'u' }, { id = 1, v = 2, op = 'u' }, { id = 2, v = 1, op = 'd' }]
        columns.v.type = 'number(5,0)'
        deletes = { column = 'op', values = ['d'] }
        checks = [{ name = 'positive', condition = 'v > 0' }]";
    assert_eq!(request, snowplan::request::parse(toml).unwrap());

    let report = site.loader().load(&request).await.unwrap();
    assert_eq!((report.rows_read, report.inserted, report.duplicates, report.skipped), (3, 1, 1, 1));
    assert_eq!(Table::read(&site, "t").await.unwrap().lines(&["id", "v"]), ["1|2"]);
}

async fn events_tell_the_survey_then_the_plan_then_each_step(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let events = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&events);
    let options = LoadOptions::default().on_event(move |event| record.lock().unwrap().push(event));
    let report = scene.site.loader().load_with(&scene.request, options).await.unwrap();

    let events = events.lock().unwrap();
    let surveying = events.iter().take_while(|event| matches!(event, Event::Surveying { .. })).count();
    let [Event::Planned { plan, .. }, steps @ ..] = &events[surveying..] else { panic!("{events:?}") };
    assert!(surveying > 0);
    assert_eq!((plan.run_id(), steps.len()), (report.run_id.as_str(), 2 * plan.steps().len()));
    for ((pair, step), at) in steps.chunks(2).zip(plan.steps()).zip(1..) {
        let [Event::StepStarted { number, of, phase, purpose, .. }, Event::StepFinished { number: ended, .. }] = pair
        else {
            panic!("{pair:?}")
        };
        assert_eq!((*number, *ended, *of), (at, at, plan.steps().len()));
        assert_eq!((*phase, purpose.as_str()), (step.phase(), step.purpose()));
    }
}

async fn an_error_says_whose_fault_it_is_and_whether_to_try_again(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let (site, loader) = (&scene.site, scene.site.loader());
    let verdict = |error: snowplan::Error| (error.kind(), error.is_retryable());

    let keyless = site.request("table = 't'\nmode = 'merge'", "batch/");
    assert_eq!(verdict(loader.load(&keyless).await.unwrap_err()), (ErrorKind::BadRequest, false));
    site.put("bad.csv", "id,v\n1,1.5\n");
    let inexact = site.request("table = 't'\nprimary_keys = ['id']", "bad.csv");
    assert_eq!(verdict(loader.load(&inexact).await.unwrap_err()), (ErrorKind::DataRefused, false));
    let token = CancelToken::default();
    token.cancel();
    let cancelled = loader.load_with(&scene.request, LoadOptions::default().cancel_with(&token)).await;
    assert_eq!(verdict(cancelled.unwrap_err()), (ErrorKind::Cancelled, true));

    let publishing = "COMMIT";
    for (statement, fault, expected) in [
        (publishing, SessionErrorKind::Rejected, (ErrorKind::Engine, false)),
        (publishing, SessionErrorKind::Unavailable, (ErrorKind::Unavailable, true)),
        (publishing, SessionErrorKind::Unresolved, (ErrorKind::OutcomeUnknown, false)),
        ("CREATE TEMPORARY TABLE", SessionErrorKind::Unresolved, (ErrorKind::Unavailable, true)),
    ] {
        let fail = move |sql: String| {
            ready(if sql.starts_with(statement) { Err(SessionError::new(fault, "injected")) } else { Ok(()) })
        };
        let loader = builder().engine(Tap::before(site.engine(), fail)).build();
        assert_eq!(verdict(loader.load(&scene.request).await.unwrap_err()), expected, "{fault:?} at {statement}");
    }
    assert_eq!(scene.rows().await, OLD);
}

on_both_engines!(
    a_typed_request_is_the_one_that_toml_gives,
    events_tell_the_survey_then_the_plan_then_each_step,
    an_error_says_whose_fault_it_is_and_whether_to_try_again,
);

#[tokio::test]
async fn a_broken_plugin_is_a_plugin_fault() {
    let site = Site::new(Dialect::DuckDb);
    site.put("rule.wasm", "not WebAssembly");
    let mut request = site.request("table = 't'\nprimary_keys = ['id']\nsource.rows = [{ id = 1 }]", "");
    request.qualify = Some(Qualify::new("rule.wasm"));
    let error = site.loader().load(&request).await.unwrap_err();
    assert_eq!((error.kind(), error.is_retryable()), (ErrorKind::PluginFault, false), "{error}");
}

#[tokio::test]
async fn a_loader_with_no_engine_plans_and_says_why_it_cannot_load() {
    let (loader, request) = (builder().build(), Request::new("t", Source::stage("@landing/a.csv")));
    assert_eq!(loader.plan(&request, PlanOptions::default()).await.unwrap().dialect(), Dialect::Snowflake);
    let error = loader.load(&request).await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::BadRequest, "this loader has no engine"));
}
