//! A saved plan runs as it was reviewed, or not at all.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use snowplan::{Dialect, ErrorKind, Event, LoadOptions, Plan, PlanOptions, SessionError, SessionErrorKind};

use super::{assert_mentions, edit, fails, offline, save_plan, succeeds, values, write};
use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, on_both_engines, repository};
use crate::support::tap::{When, tapped};

const APPLY: &[&str] = &["apply", "plan.json"];

async fn planned(scene: &Scene) -> Plan {
    let loader = scene.site.loader();
    let facts = loader.facts(&scene.request).await.unwrap();
    loader.plan(&scene.request, PlanOptions::default().facts(facts).run_id("5aved")).await.unwrap()
}

async fn the_saved_steps_run_on_one_session_under_a_fresh_id(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let saved = Plan::from_json(&planned(&scene).await.to_json()).unwrap().with_folder(scene.site.folder());
    let logins = || scene.site.account().map(|account| account.log()["logins"].as_array().unwrap().len());
    let (before, sent) = (logins(), Arc::new(Mutex::new(Vec::new())));
    let record = Arc::clone(&sent);
    let loader = tapped(&scene.site, move |when, sql| {
        record.lock().unwrap().extend((when == When::Before).then_some(sql.to_lowercase()));
        async { Ok(()) }
    });
    let report = loader.apply(&saved, LoadOptions::default()).await.unwrap();
    assert_eq!(scene.rows().await, scene.new);
    assert_eq!(logins(), before.map(|logins| logins + 1));

    // No row has its live rank, so no `only_if` gives a row.
    let steps = saved.steps().map(|step| step.only_if().unwrap_or(step.sql()));
    let steps: Vec<_> = steps.map(|sql| sql.to_lowercase().replace("5aved", &report.run_id)).collect();
    let sent = sent.lock().unwrap();
    assert!(sent.ends_with(&steps) && !sent.iter().any(|sql| sql.contains("_temp_5aved")), "{sent:#?}");
}

async fn a_changed_table_or_batch_is_named(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let site = &scene.site;
    save_plan(site, "load.toml");
    site.sql("CREATE OR REPLACE TABLE t (id BIGINT, other BIGINT)").await;
    fails(&mut site.program(APPLY), 1, &["the table has changed", "column v is gone", "column other is new", "step "]);
    scene.reset().await;

    site.put("batch/b.csv", "id,v,email\n3,2,d@x\n4,1,e@x\n5,1,f@x\n");
    site.put("batch/c.csv", "id,v,email\n6,1,g@x\n");
    fails(&mut site.program(APPLY), 1, &["the files have changed", "b.csv has other content", "c.csv is new"]);
    assert_eq!(scene.rows().await, OLD);
}

async fn a_changed_plugin_is_named(site: Site) {
    let built = fs::read(repository().join("examples/rules/most-complete/most_complete.wasm")).unwrap();
    site.put("a.csv", "id,v\n1,1\n");
    write(site.folder(), "rule.wasm", &built);
    let toml = "table = 't'\nprimary_keys = ['id']\nqualify.plugin = 'rule.wasm'";
    write(site.folder(), "load.toml", site.request_text(toml, "a.csv"));
    let plan: Value = serde_json::from_str(&save_plan(&site, "load.toml")).unwrap();
    let digest = plan["facts"]["rule"]["sha256"].as_str().unwrap();
    assert_mentions(&succeeds(&mut offline(site.folder(), &["plan", "load.toml", "--facts", "facts.json"])), &[digest]);

    // An empty custom section: the same decision, from other bytes.
    write(site.folder(), "rule.wasm", [&built[..], &[0, 2, 1, b'x']].concat());
    fails(&mut site.program(APPLY), 1, &["the plugin has changed", digest]);
    write(site.folder(), "rule.wasm", built);
    succeeds(&mut site.program(APPLY));
}

async fn an_edited_plan_is_refused_before_any_login(site: Site) {
    let scene = Scene::new(site, "replace", OLD).await;
    let plan = save_plan(&scene.site, "load.toml");
    let logins = || scene.site.account().map(|account| account.log()["logins"].clone());
    let before = logins();
    let edits: [fn(&mut Value); 5] = [
        |plan| plan["steps"][0]["sql"] = "DROP TABLE t".into(),
        |plan| drop(plan["steps"].as_array_mut().unwrap().pop()),
        |plan| plan["steps"].as_array_mut().unwrap().iter_mut().for_each(|step| step["hazards"] = json!([])),
        |plan| plan["summary"] = "Change nothing".into(),
        |plan| plan["request"]["table"] = "other".into(),
    ];
    for change in edits {
        edit(&scene.site, &plan, change);
        fails(&mut scene.site.program(APPLY), 1, &["it was edited"]);
    }
    assert_eq!((logins(), scene.rows().await), (before, OLD.iter().map(|row| row.to_string()).collect()));
}

async fn another_planner_matters_only_if_it_plans_otherwise(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let plan = save_plan(&scene.site, "load.toml");
    let earlier = |plan: &mut Value| plan["planner"] = json!({ "version": "0.0.1", "sha256": "ab".repeat(32) });
    edit(&scene.site, &plan, |plan| {
        earlier(plan);
        plan["steps"][0]["sql"] = "SELECT 1".into();
    });
    fails(&mut scene.site.program(APPLY), 1, &["the planner has changed", "snowplan 0.0.1", "step 1 "]);
    edit(&scene.site, &plan, earlier);
    succeeds(&mut scene.site.program(APPLY));
    assert_eq!(scene.rows().await, scene.new);
}

async fn a_restart_compares_again(site: Site) {
    let scene = Arc::new(Scene::new(site, "merge", OLD).await);
    let (plan, lost, seen) = (planned(&scene).await, AtomicBool::new(false), Arc::clone(&scene));
    let loader = tapped(&scene.site, move |_, sql| {
        let is_lost = sql.starts_with("CREATE TEMPORARY TABLE") && !lost.swap(true, Ordering::SeqCst);
        if is_lost {
            seen.site.put("batch/late.csv", "id,v,email\n9,1,z@x\n");
        }
        async move { if is_lost { Err(SessionError::new(SessionErrorKind::Lost, "gone")) } else { Ok(()) } }
    });
    let error = loader.apply(&plan, LoadOptions::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::StalePlan, "{error}");
    assert_mentions(&error.to_string(), &["late.csv is new"]);
    assert_eq!(scene.rows().await, OLD);
}

async fn inline_rows_come_from_the_request_and_assumptions_that_hold_are_no_difference(site: Site) {
    let request = |name: &str| format!("table = 'raw.t'\nsource.rows = [{{ id = 1, name = '{name}' }}]");
    site.sql("CREATE SCHEMA raw").await;
    write(site.folder(), "in/load.toml", request("private"));
    let args = ["plan", "in/load.toml", "--format", "json", "--dialect", site.dialect().name()];
    let plan = succeeds(&mut offline(site.folder(), &args));
    assert!(!plan.contains("private") && plan.contains("rows_sha256") && plan.contains("assumption"), "{plan}");
    write(site.folder(), "plan.json", plan);

    write(site.folder(), "in/load.toml", request("changed"));
    fails(&mut site.program(APPLY), 1, &["the inline rows have changed"]);
    fs::remove_file(site.folder().join("in/load.toml")).unwrap();
    fails(&mut site.program(APPLY), 2, &["inline rows", "--request"]);
    write(site.folder(), "moved.toml", request("private"));
    succeeds(&mut site.program(&["apply", "plan.json", "--request", "moved.toml"]));
    assert_eq!(values(&site, "SELECT name FROM raw.t").await, ["private"]);
    let again = &["apply", "plan.json", "--request", "moved.toml"];
    fails(&mut site.program(again), 1, &["the table exists", "assuming that the table does not exist"]);
}

async fn plans_for_two_new_tables_apply_in_turn_but_not_twice(site: Site) {
    site.put("a.csv", "id\n1\n");
    for table in ["one", "two"] {
        write(site.folder(), "load.toml", site.request_text(&format!("table = 'fresh.{table}'"), "a.csv"));
        write(site.folder(), &format!("{table}.json"), save_plan(&site, "load.toml"));
    }
    for plan in ["one.json", "two.json"] {
        succeeds(&mut site.program(&["apply", plan]));
    }
    fails(&mut site.program(&["apply", "two.json"]), 1, &["a.csv is loaded already"]);
    assert_eq!(values(&site, "SELECT id FROM fresh.one UNION ALL SELECT id FROM fresh.two").await, ["1", "1"]);
}

async fn the_plan_of_a_borrowed_session_can_be_applied(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let (kept, mut session) = (Arc::new(Mutex::new(None)), scene.site.session().await);
    let keep = Arc::clone(&kept);
    let options = LoadOptions::default().on_event(move |event| {
        if let Event::Planned { plan, .. } = event {
            *keep.lock().unwrap() = Some(plan);
        }
    });
    scene.site.loader().load_on(session.as_mut(), &scene.request, options).await.unwrap();
    scene.reset().await;
    let plan = kept.lock().unwrap().take().unwrap();
    scene.site.loader().apply(&plan, LoadOptions::default()).await.unwrap();
    assert_eq!(scene.rows().await, scene.new);
}

on_both_engines!(
    the_saved_steps_run_on_one_session_under_a_fresh_id,
    a_changed_table_or_batch_is_named,
    a_changed_plugin_is_named,
    an_edited_plan_is_refused_before_any_login,
    another_planner_matters_only_if_it_plans_otherwise,
    a_restart_compares_again,
    inline_rows_come_from_the_request_and_assumptions_that_hold_are_no_difference,
    plans_for_two_new_tables_apply_in_turn_but_not_twice,
    the_plan_of_a_borrowed_session_can_be_applied,
);

fn project(site: &Site, folder: &str, id: u8) {
    site.put(&format!("{folder}/in/load.toml"), "table = 't'\nprimary_keys = ['id']\nsource.path = 'a.csv'");
    site.put(&format!("{folder}/in/a.csv"), format!("id\n{id}\n"));
}

#[tokio::test]
async fn a_plan_is_the_same_in_any_folder_and_finds_its_files_from_any() {
    let site = Site::new(Dialect::DuckDb);
    let (here, there) = (site.folder().join("here"), site.folder().join("there"));
    project(&site, "here", 1);
    project(&site, "there", 1);
    let plan = succeeds(&mut offline(&here, &["plan", "./in/load.toml", "--format", "json"]));
    let absolute = there.canonicalize().unwrap().join("in/load.toml");
    assert_eq!(succeeds(offline(&there, &["plan", "--format", "json"]).arg(&absolute)), plan);
    let outside = succeeds(offline(&here, &["plan", "--format", "json"]).arg(&absolute));
    assert_eq!(outside, plan.replace("in/load.toml", "load.toml"));

    project(&site, "there", 2);
    // As PowerShell saves it.
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(plan.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    site.put("here/plan.json", utf16);
    fails(&mut offline(&there, &["apply", "../here/plan.json"]), 2, &["could be in/load.toml or", "--request"]);
    succeeds(&mut site.program(&["apply", "here/plan.json"]));
    assert_eq!(values(&site, "SELECT id FROM t").await, ["1"]);
}

#[test]
fn what_is_no_plan_for_this_engine_opens_no_database() {
    let site = Site::new(Dialect::DuckDb);
    site.put("load.toml", "table = 't'\nsource.stage = '@s/a.csv'");
    let plan = succeeds(&mut site.program(&["plan", "load.toml", "--format", "json"]));
    fails(&mut site.program(APPLY), 2, &["cannot read plan.json"]);
    fails(&mut site.program(&["apply", "load.toml"]), 2, &["not a saved plan", "--format json"]);
    edit(&site, &plan, |_| {});
    fails(&mut site.program(APPLY), 2, &["the plan is for snowflake", "--snowflake"]);
    edit(&site, &plan, |plan| plan["format_version"] = 2.into());
    fails(&mut site.program(APPLY), 2, &["format version 2"]);
    assert!(!site.folder().join("snowplan.duckdb").exists());
}
