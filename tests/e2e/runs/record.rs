//! `_snowplan_runs`, and the metadata that joins rows to it.

use serde_json::json;
use snowplan::SessionErrorKind::{Rejected, Unresolved};
use snowplan::{CancelToken, Dialect, ErrorKind, Event, LoadOptions, Phase, SessionError};

use super::{RANKED, RECORDED, everything, feed, runs};
use crate::support::grammar::assert_sent_parses;
use crate::support::loads::{account, dry_run, lines, load, snowflake};
use crate::support::site::{Site, on_both_engines, on_every_site};
use crate::support::tap::{When, tapped};

async fn a_run_has_its_files_counts_columns_and_variables(site: Site) {
    let toml = format!("{RECORDED}columns.run.metadata = 'run_id'");
    let first = feed(&site, &toml, "id,v\n1,1\n2,1\n").await.unwrap();
    site.put("in/a.csv", "id,v,note\n1,1,\n2,2,secret\n");
    site.put("in/b?'.csv", "id,v,note\n3,1,\n3,2,\n");
    let mut request = site.request(&format!("table = 't'\n{toml}"), "in/");
    request.variables.insert("ds".into(), "it's ? \\ \"x\"\n".into());
    let second = site.loader().load(&request).await.unwrap();

    let [new, old] = &runs(&site).await[..] else { panic!("there should be two runs") };
    assert_eq!([&old.run_id, &new.run_id], [&first.run_id, &second.run_id]);
    assert_eq!((&new.table, &*new.mode, &*new.outcome), (&second.table, "merge", "loaded"));
    let counts = [new.rows_read, new.inserted, new.updated, new.deleted, new.duplicates, new.skipped, new.rejected];
    assert_eq!(counts, [4, 1, 1, 0, 1, 1, 0].map(Some));
    assert_eq!((new.file_count, &new.files[..]), (Some(2), &["in/a.csv".into(), "in/b?'.csv".into()][..]));
    assert_eq!((&new.added_columns, &new.variables), (&second.added_columns, &request.variables));
    assert!(new.elapsed_ms.is_some() && new.recorded_at > old.recorded_at && new.error_kind.is_none());
    assert!(new.recorded_at.parse::<toml::value::Datetime>().unwrap().offset.is_some());
    let by = |id, report: &snowplan::Report| format!("{id}|{}", report.run_id);
    assert_eq!(lines(&site, &["id", "run"]).await, [by(1, &first), by(2, &second), by(3, &second)]);
    assert_eq!(site.loader().runs(None, Some(1)).await.unwrap(), std::slice::from_ref(new));
}

async fn a_failure_is_recorded_without_its_message(site: Site) {
    feed(&site, RECORDED, "id,v\n1,1\n").await.unwrap();
    let error = feed(&site, RECORDED, "id,v\n2,secret\n").await.unwrap_err();
    assert!(error.to_string().contains("secret") || site.dialect() == Dialect::Snowflake, "{error}");
    let missing = site.request(&format!("table = 't'\n{RECORDED}"), "missing.csv");
    site.loader().load(&missing).await.unwrap_err();

    let [unfound, refused, _] = &runs(&site).await[..] else { panic!("there should be three runs") };
    assert_eq!((&*refused.outcome, refused.error_kind.as_deref()), ("failed", Some("data-refused")));
    assert_eq!((refused.inserted, &refused.files[..]), (None, &["batch.csv".into()][..]));
    assert!(unfound.file_count.is_none() && unfound.source.as_ref().unwrap().contains("missing.csv"));
    assert!(!format!("{:?}", everything(&site).await).contains("secret"));
}

async fn each_schema_has_its_record_from_the_first_failure_on(site: Site) {
    site.put("a.csv", "id,v\n,1\n");
    site.put("empty.csv", "id,v\n");
    let (loader, mut session) = (site.loader(), site.session().await);
    let mut load = async |table: &str, path| {
        let request = site.request(&format!("table = '{table}'\n{RECORDED}"), path);
        loader.load_on(session.as_mut(), &request, LoadOptions::default()).await
    };
    load("one.t", "a.csv").await.unwrap_err();
    load("two.t", "empty.csv").await.unwrap();
    load("t", "empty.csv").await.unwrap();
    for (table, expected) in [(None, 3), (Some("ONE.T"), 1), (Some("t"), 1), (Some("one.u"), 0), (Some("none.t"), 0)] {
        assert_eq!(loader.runs_on(session.as_mut(), table, None).await.unwrap().len(), expected, "{table:?}");
    }
    assert_eq!(loader.runs(Some("a..b"), None).await.unwrap_err().kind(), ErrorKind::BadRequest);
}

async fn a_run_that_cannot_be_recorded_publishes_nothing(site: Site) {
    feed(&site, RANKED, "id,v\n1,1\n").await.unwrap();
    site.sql("CREATE TABLE _snowplan_runs (mine INT)").await;
    let error = feed(&site, RECORDED, "id,v\n2,1\n").await.unwrap_err();
    assert!(error.step().unwrap().contains("Record the run") && error.details()[0].contains("missing from"), "{error}");
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
}

async fn a_cancelled_load_is_recorded_as_failed_alone(site: Site) {
    feed(&site, RANKED, "id,v\n1,1\n").await.unwrap();
    site.put("batch.csv", "id,v\n2,1\n");
    let token = CancelToken::default();
    let options = LoadOptions::default().cancel_with(&token).on_event(move |event| {
        if matches!(event, Event::StepStarted { phase: Phase::Publish, purpose, .. } if purpose == "Commit") {
            token.cancel();
        }
    });
    let request = site.request(&format!("table = 't'\n{RECORDED}"), "batch.csv");
    assert_eq!(site.loader().load_with(&request, options).await.unwrap_err().kind(), ErrorKind::Cancelled);
    let kinds: Vec<_> = runs(&site).await.into_iter().map(|run| run.error_kind).collect();
    assert_eq!((kinds, lines(&site, &["id"]).await), (vec![Some("cancelled".into())], vec!["1".into()]));
}

/// On Snowflake, creating the record would commit the transaction that is still open.
async fn nothing_is_recorded_after_a_failed_rollback(site: Site) {
    feed(&site, RECORDED, "id,v\n1,1\n").await.unwrap();
    site.put("batch.csv", "id,v\n2,1\n");
    let loader = tapped(&site, |_, sql| async move {
        if ["COMMIT", "ROLLBACK"].contains(&&*sql) { Err(SessionError::new(Rejected, "injected")) } else { Ok(()) }
    });
    loader.load(&site.request(&format!("table = 't'\n{RECORDED}"), "batch.csv")).await.unwrap_err();
    assert_eq!((runs(&site).await.len(), lines(&site, &["id"]).await), (1, vec!["1".into()]));
}

async fn it_settles_an_unknown_outcome(site: Site) {
    site.put("a.csv", "a\n1\n");
    let request = site.request("table = 't'\nrecord_runs = true\ntrack_files = false", "a.csv");
    let losing = |moment| {
        tapped(&site, move |when, sql| async move {
            if when == moment && sql == "COMMIT" { Err(SessionError::new(Unresolved, "injected")) } else { Ok(()) }
        })
    };
    let report = losing(When::After).load(&request).await.unwrap();
    assert!(report.inserted == 1 && report.notes.concat().contains("went through"), "{report:?}");
    let error = losing(When::Before).load(&request).await.unwrap_err();
    match site.dialect() {
        Dialect::DuckDb => assert!(error.is_retryable(), "{error}"),
        _ => assert!(error.kind() == ErrorKind::OutcomeUnknown && error.advice().unwrap().contains("snowplan runs")),
    }
    assert_eq!((runs(&site).await.len(), lines(&site, &["a"]).await.len()), (1, 1));
}

async fn the_run_id_is_metadata_in_every_kind_of_source(site: Site) {
    let column = "columns.run.metadata = 'run_id'\n";
    site.put("a.json", r#"{"data": [{"id": 1}]}"#);
    let mut expected = Vec::new();
    for source in ["source.records = '$1:data'", "source.rows = [{ id = 2 }]"] {
        expected.push(load(&site, &format!("{column}{source}"), "a.json").await.run_id);
    }
    expected.sort();
    assert_eq!(lines(&site, &["run"]).await, expected);
    site.sql("DROP TABLE t").await;
    let history = format!("{RANKED}{column}mode = 'history'");
    let first = feed(&site, &history, "id,v,a\n1,1,x\n").await.unwrap();
    feed(&site, &history, "id,v,a\n1,2,x\n").await.unwrap();
    assert_eq!(lines(&site, &["run"]).await, [first.run_id]);
}

on_every_site!(
    a_run_has_its_files_counts_columns_and_variables,
    a_failure_is_recorded_without_its_message,
    the_run_id_is_metadata_in_every_kind_of_source,
);
on_both_engines!(
    each_schema_has_its_record_from_the_first_failure_on,
    a_run_that_cannot_be_recorded_publishes_nothing,
    a_cancelled_load_is_recorded_as_failed_alone,
    nothing_is_recorded_after_a_failed_rollback,
    it_settles_an_unknown_outcome,
);

#[tokio::test(flavor = "multi_thread")]
async fn a_session_that_is_lost_after_its_commit_is_a_load_and_all_its_sql_parses() {
    let site = snowflake();
    account(&site).faults(json!([{ "action": "lose-session", "sql": "^COMMIT", "when": "after" }]));
    let report = feed(&site, RECORDED, "id,v\n1,1\n").await.unwrap();
    assert!(report.notes.concat().contains("went through"));
    let limited = format!("table = 't'\n{RECORDED}checks = [{{ max_changed = 0.1 }}]");
    dry_run(&site, &site.request(&limited, "batch.csv")).await.unwrap();
    assert_eq!(site.loader().runs(None, None).await.unwrap()[0].run_id, report.run_id);
    assert_sent_parses(&site);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_record_of_a_later_format_is_refused() {
    let site = Site::new(Dialect::DuckDb);
    feed(&site, "record_runs = true", "id\n1\n").await.unwrap();
    site.sql("UPDATE _snowplan_runs SET format_version = 2").await;
    assert_eq!(site.loader().runs(None, None).await.unwrap_err().advice(), Some("upgrade snowplan"));
}
