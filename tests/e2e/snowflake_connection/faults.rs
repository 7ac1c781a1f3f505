//! The session under faults: what it repeats, and whether what it reports is true.

use std::time::Duration;

use serde_json::json;
use snowplan::SessionErrorKind::{Cancelled, Lost, Rejected, Unavailable, Unresolved};
use snowplan::{Engine, SessionOptions, Snowflake, SnowflakeCredential};

use super::fixture::{FOREVER, Fixture, INSERT, polled, slow};
use crate::support::standin::Account;
use crate::support::tap::until;

#[tokio::test]
async fn a_normal_run_is_one_login_its_own_statements_and_a_logout() {
    let account = Account::new();
    let mut options = SessionOptions::default();
    (options.role, options.warehouse) = (Some("LOADER".into()), Some("BIG".into()));
    options.query_tag = Some("é".repeat(2001));
    let mut session = Snowflake::new(account.config().with_role("OTHER")).connect(&options).await.unwrap();
    let rows = session
        .execute(r#"SELECT ? AS "a b", NULL AS n, 1.5::NUMBER(3, 2) AS d"#, &["it's \\ é".into()])
        .await
        .unwrap();
    assert_eq!(rows.columns, ["a b", "N", "D"]);
    assert_eq!(rows.rows, [[Some("it's \\ é".into()), None, Some("1.50".into())]]);
    session.close().await.unwrap();
    session.close().await.unwrap();
    assert_eq!(session.execute("SELECT 1", &[]).await.unwrap_err().kind, Lost);

    let log = account.log();
    let routes: Vec<_> = log["requests"].as_array().unwrap().iter().map(|request| &request["route"]).collect();
    assert_eq!(routes, ["login", "query", "logout"]);
    let login = &log["logins"][0];
    assert_eq!([&login["role"], &login["warehouse"]], ["LOADER", "BIG"]);
    let pinned = json!({
        "TIMEZONE": "UTC", "AUTOCOMMIT": true, "ERROR_ON_NONDETERMINISTIC_MERGE": true, "LOCK_TIMEOUT": 3600,
        "QUOTED_IDENTIFIERS_IGNORE_CASE": false, "STATEMENT_TIMEOUT_IN_SECONDS": 43200, "ABORT_DETACHED_QUERY": true,
        "OPT_OUT_ERROR_LOGGING": true, "QUERY_TAG": "é".repeat(2000),
    });
    for (name, value) in pinned.as_object().unwrap() {
        assert_eq!(&login["parameters"][name], value, "{name}");
    }
    let engine = Snowflake::new(account.config().with_database("ABSENT"));
    assert_eq!(engine.connect(&options).await.err().unwrap().kind, Rejected);
}

#[tokio::test]
async fn errors_carry_the_code_the_query_id_and_advice() {
    let mut f = Fixture::with(|config| config.with_statement_timeout(Duration::from_secs(1)), json!([])).await;
    let error = f.run("SELECT * FROM absent").await.unwrap_err();
    assert_eq!((error.kind, error.code.as_deref()), (Rejected, Some("002003")));
    assert_eq!(error.query_id.unwrap(), f.logged("statements")[0]["query_id"]);
    assert!(error.advice.unwrap().contains("not authorised"));
    for (fault, kind, code) in [
        (json!({ "action": "error", "code": "000625" }), Unavailable, "000625"),
        (json!({ "action": "error", "code": "000626" }), Unavailable, "000626"),
        (json!({ "action": "error", "code": "000627" }), Unavailable, "000627"),
        (json!({ "action": "error", "code": "000603" }), Rejected, "000603"),
        (slow(60.0), Cancelled, "000630"),
    ] {
        f.account.faults(json!([fault]));
        let error = f.run(INSERT).await.unwrap_err();
        assert_eq!((error.kind, error.code.as_deref(), f.inserted()), (kind, Some(code), 0));
    }
}

#[tokio::test]
async fn an_expired_token_is_renewed_in_submit_and_in_poll_on_the_same_session() {
    let mut f = Fixture::new(json!([])).await;
    f.run("CREATE TEMPORARY TABLE staging (n INT)").await.unwrap();
    for faults in [
        json!([{ "action": "expire-token" }, { "route": "renew", "action": "http" }]),
        json!([polled(), { "route": "poll", "action": "expire-token" }]),
        json!([{ "action": "expire-token", "when": "after" }]),
    ] {
        f.account.faults(faults);
        f.run("INSERT INTO staging VALUES (1)").await.unwrap();
    }
    assert_eq!(f.run("SELECT * FROM staging").await.unwrap().rows.len(), 3);
    f.account.faults(json!([{ "route": "logout", "action": "expire-token" }]));
    f.session.close().await.unwrap();
    assert_eq!([&f.account.log()["renewals"], &f.account.log()["logouts"]], [4, 1]);
    assert_eq!(f.logged("logins").len(), 1);
}

#[tokio::test]
async fn passing_faults_are_retried_under_one_request_id_and_the_statement_runs_once() {
    for (action, when) in [("http", "before"), ("http", "after"), ("disconnect", "before"), ("disconnect", "after")] {
        let fault = |route| json!({ "route": route, "action": action, "when": when, "times": 2 });
        let mut f = Fixture::new(json!([fault("login"), fault("query")])).await;
        f.run(INSERT).await.unwrap();
        let submits: Vec<_> = f.logged("requests").into_iter().filter(|request| request["route"] == "query").collect();
        assert_eq!(submits.iter().map(|request| &request["retry_count"]).collect::<Vec<_>>(), [0, 1, 2]);
        assert!(submits.iter().all(|request| request["request_id"] == submits[0]["request_id"]));
        f.account.faults(json!([polled(), fault("poll")]));
        f.run(INSERT).await.unwrap();
        f.account.faults(json!([{ "action": "chunk" }, fault("chunk")]));
        assert_eq!(f.run("SELECT n FROM t").await.unwrap().rows.len(), 2);
    }
}

#[tokio::test]
async fn heartbeats_renew_the_token_and_send_no_sql() {
    let faults = json!([{ "route": "heartbeat", "action": "expire-token" }]);
    let f = Fixture::with(|config| config.with_heartbeat(Duration::from_millis(20)), faults).await;
    until(|| f.account.log()["heartbeats"].as_u64() >= Some(2)).await;
    assert_eq!(f.account.log()["renewals"], 1);
    assert!(f.logged("statements").is_empty());
}

#[tokio::test]
async fn a_failure_claims_no_effect_only_when_that_is_sure() {
    let always = |route, status| json!({ "route": route, "action": "http", "status": status, "times": FOREVER });
    let lose_in_poll = json!({ "route": "poll", "action": "lose-session" });
    let lose_reply = json!({ "action": "disconnect", "when": "after" });
    for (faults, kind, inserted, has_id) in [
        (json!([{ "action": "lose-session" }]), Lost, 0, false),
        (json!([{ "action": "expire-master" }]), Lost, 0, false),
        (json!([{ "action": "expire-token" }, { "route": "renew", "action": "expire-master" }]), Lost, 0, false),
        (json!([{ "action": "expire-token" }, always("renew", 503)]), Unavailable, 0, false),
        (json!([always("query", 429)]), Unavailable, 0, false),
        (json!([always("query", 403)]), Rejected, 0, false),
        (json!([always("query", 503)]), Unresolved, 0, false),
        (json!([{ "action": "disconnect", "when": "after", "times": FOREVER }]), Unresolved, 1, false),
        (json!([lose_reply, always("query", 429)]), Unresolved, 1, false),
        (json!([lose_reply, { "action": "lose-session", "times": 2 }]), Unresolved, 1, false),
        (json!([slow(60.0), lose_in_poll]), Lost, 0, true),
        (json!([slow(60.0), always("poll", 503)]), Unavailable, 0, true),
        (json!([slow(60.0), always("poll", 503), always("abort", 503)]), Unresolved, 0, true),
        (json!([slow(60.0), lose_in_poll, always("monitor", 503)]), Unresolved, 0, true),
    ] {
        let mut f = Fixture::new(faults.clone()).await;
        let error = f.run(INSERT).await.unwrap_err();
        assert_eq!((error.kind, f.inserted(), error.query_id.is_some()), (kind, inserted, has_id), "{faults}: {error}");
        assert!(error.advice.is_some() && f.logged("statements").len() <= 1, "{faults}");
    }
}

#[tokio::test]
async fn a_statement_that_succeeded_unseen_is_resolved_by_asking() {
    for (faults, logins) in [
        (json!([polled(), { "route": "poll", "action": "http", "when": "after", "times": 13 }]), 1),
        (json!([{ "action": "error", "code": "000603", "when": "after" }]), 1),
        (json!([polled(), { "route": "poll", "action": "lose-session", "when": "after" }]), 2),
    ] {
        let mut f = Fixture::new(faults.clone()).await;
        assert_eq!(f.run(INSERT).await.unwrap().rows, [[Some("1".into())]], "{faults}");
        assert_eq!((f.inserted(), f.logged("statements").len(), f.logged("logins").len()), (1, 1, logins));
        // The login that asked never takes over from the session that was lost.
        assert_eq!(f.run("SELECT 1").await.err().map(|error| error.kind), (logins == 2).then_some(Lost));
        f.session.close().await.unwrap();
        assert_eq!(f.account.log()["open_sessions"], 0);
    }
}

#[tokio::test]
async fn a_lost_session_that_names_the_statement_is_asked_about_unless_a_login_needs_a_person() {
    let faults = json!([{ "action": "error", "code": "390111", "when": "after" }]);
    let mut f = Fixture::new(faults.clone()).await;
    assert_eq!(f.run(INSERT).await.unwrap().rows, [[Some("1".into())]]);

    f.account.faults(faults);
    let engine = Snowflake::new(f.account.config_for(SnowflakeCredential::password("password", Some("123456"))));
    f.session = engine.connect(&SessionOptions::default()).await.unwrap();
    let error = f.run(INSERT).await.unwrap_err();
    assert_eq!((error.kind, error.query_id.is_some(), f.logged("logins").len()), (Unresolved, true, 3));
}

#[tokio::test]
async fn an_outage_at_login_is_unavailable_and_a_failed_logout_is_reported() {
    let outage = |route| json!([{ "route": route, "action": "disconnect", "times": FOREVER }]);
    let mut f = Fixture::new(outage("logout")).await;
    assert!(f.session.close().await.unwrap_err().message.contains("cannot log out"));
    f.account.faults(outage("login"));
    let error = Snowflake::new(f.account.config()).connect(&SessionOptions::default()).await.err().unwrap();
    assert!(error.kind == Unavailable && error.message.contains("4 attempts"), "{error:?}");
}

#[tokio::test]
async fn a_running_statement_outlives_refused_polls_and_a_long_outage() {
    let mut f = Fixture::new(json!([])).await;
    let refused = |status| json!({ "route": "poll", "action": "http", "status": status });
    let outage = json!({ "route": "poll", "action": "disconnect", "times": 6 });
    f.account.faults(json!([slow(0.2), refused(400), refused(403), refused(405), outage]));
    f.run(INSERT).await.unwrap();
    assert_eq!((f.inserted(), &f.account.log()["aborts"]), (1, &json!(0)));
}
