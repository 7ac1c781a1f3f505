//! `plan` shows a saved plan as `apply` would run it, and a saved plan outlives rewording.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use snowplan::{Dialect, ErrorKind, LoadOptions, Plan, PlanOptions};

use super::{assert_mentions, edit, fails, offline, save_plan, succeeds, succeeds_saying, values, write};
use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, on_both_engines, repository};

const APPLY: &[&str] = &["apply", "plan.json"];
const FORMATS: [&str; 4] = ["text", "summary", "sql", "json"];

fn from_another_planner(plan: &mut Value) {
    plan["planner"] = json!({ "version": "0.0.1", "sha256": "ab".repeat(32) });
}

/// Replaces everything that a plan only says.
fn reword(plan: &mut Value) {
    const WORDS: &str = "Reworded";
    plan["summary"] = WORDS.into();
    plan["notes"] = json!([{ "kind": "warning", "text": WORDS }, { "kind": "rule", "text": WORDS }]);
    plan["changes"] = json!([{ "action": "add", "subject": WORDS, "detail": WORDS }]);
    plan["outline"] = json!({
        "effect": WORDS, "rows": [WORDS], "source": WORDS, "files": [], "more_files": 0, "columns": [], "checks": [],
    });
    for step in plan["steps"].as_array_mut().unwrap() {
        step["purpose"] = WORDS.into();
        step["advice"] = WORDS.into();
        for expectation in step.get_mut("expectations").into_iter().flat_map(|list| list.as_array_mut().unwrap()) {
            expectation["message"] = WORDS.into();
            expectation["advice"] = WORDS.into();
            expectation["explanation"] = json!({ "sql": format!("SELECT '{WORDS}'"), "template": WORDS });
        }
    }
}

/// The first step that has `key`.
fn step_with<'a>(plan: &'a mut Value, key: &str) -> &'a mut Value {
    plan["steps"].as_array_mut().unwrap().iter_mut().find(|step| step.get(key).is_some()).unwrap()
}

/// Runs the command that ends the refusal of `plan`, as a shell would.
fn plan_again_as_told(site: &Site, plan: &str) {
    let refusal = site.program(&["apply", plan]).output().unwrap();
    let said = String::from_utf8(refusal.stderr).unwrap();
    assert_eq!(refusal.status.code(), Some(1), "{said}");
    assert_mentions(&said, &["the planner has changed"]);
    let program = offline(site.folder(), &[]);
    let mut shell = Command::new("/bin/sh");
    shell.current_dir(site.folder()).env_clear().env("PATH", Path::new(program.get_program()).parent().unwrap());
    shell.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    succeeds(shell.arg("-c").arg(said.rsplit_once("the new plan: ").unwrap().1));
}

async fn a_saved_plan_is_shown_in_every_format_as_its_request_was(site: Site) {
    let scene = Scene::new(site, "replace", OLD).await;
    let folder = scene.site.folder();
    save_plan(&scene.site, "load.toml");
    for format in FORMATS {
        let fresh = succeeds(&mut offline(folder, &["plan", "load.toml", "--facts", "facts.json", "--format", format]));
        let shown = succeeds_saying(&mut offline(folder, &["plan", "plan.json", "--format", format]));
        assert_eq!(shown, (fresh, String::new()));
    }
    fails(&mut offline(folder, &["plan", "plan.json", "--deny", "replaces-rows"]), 1, &["denied hazard replaces-rows"]);
}

async fn other_words_are_neither_shown_nor_an_obstacle(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let plan = save_plan(&scene.site, "load.toml");
    edit(&scene.site, &plan, |plan| {
        from_another_planner(plan);
        reword(plan);
    });
    let shown = succeeds_saying(&mut offline(scene.site.folder(), &["plan", "plan.json", "--format", "json"]));
    assert_eq!(shown, (plan, String::new()));
    let (_, said) = succeeds_saying(&mut scene.site.program(&["apply", "plan.json", "--verbose"]));
    assert!(!said.contains("Reworded"), "{said}");
    assert_eq!(scene.rows().await, scene.new);
}

async fn a_plan_with_other_sql_is_planned_again_by_the_command_given(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let site = &scene.site;
    edit(site, &save_plan(site, "load.toml"), |plan| {
        from_another_planner(plan);
        plan["steps"][0]["sql"] = "SELECT 1".into();
    });
    std::fs::rename(site.folder().join("plan.json"), site.folder().join("Jo's $plan.json")).unwrap();
    for file in ["load.toml", "facts.json"] {
        std::fs::remove_file(site.folder().join(file)).unwrap();
    }
    plan_again_as_told(site, "Jo's $plan.json");
    assert_eq!(scene.rows().await, OLD);
    succeeds(&mut site.program(&["apply", "Jo's $plan.new.json"]));
    assert_eq!(scene.rows().await, scene.new);
}

async fn a_changed_request_is_a_warning_and_the_plan_runs_as_saved(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let site = &scene.site;
    save_plan(site, "load.toml");
    let request = std::fs::read_to_string(site.folder().join("load.toml")).unwrap();
    let warning = "load.toml has changed since the plan was made";
    let mut show = offline(site.folder(), &["plan", "plan.json", "--format", "summary"]);
    write(site.folder(), "load.toml", format!("# a comment\n{request}").replace('\n', "\r\n"));
    assert_eq!(succeeds_saying(&mut show).1, "");
    write(site.folder(), "load.toml", "no longer TOML");
    assert_mentions(&succeeds_saying(&mut show).1, &[warning]);

    write(site.folder(), "load.toml", request.replace("merge", "replace"));
    assert_mentions(&succeeds(&mut show), &["> **Warning:** `load.toml` has changed"]);
    let (result, said) = succeeds_saying(&mut site.program(&["apply", "plan.json", "--json"]));
    assert!(said.matches(warning).count() == 1 && result.contains(warning), "{said}{result}");
    assert_eq!(scene.rows().await, scene.new);
    fails(&mut site.program(APPLY), 1, &[warning, "the table has changed"]);
}

on_both_engines!(
    a_saved_plan_is_shown_in_every_format_as_its_request_was,
    other_words_are_neither_shown_nor_an_obstacle,
    a_plan_with_other_sql_is_planned_again_by_the_command_given,
    a_changed_request_is_a_warning_and_the_plan_runs_as_saved,
);

#[tokio::test]
async fn each_thing_that_a_step_does_counts_between_planners() {
    let scene = Scene::new(Site::new(Dialect::DuckDb), "merge", OLD).await;
    let (plan, loader) = (save_plan(&scene.site, "load.toml"), scene.site.loader());
    let edits: [fn(&mut Value); 13] = [
        |plan| plan["steps"][0]["sql"] = "SELECT 1".into(),
        |plan| plan["steps"][0]["phase"] = "publish".into(),
        |plan| plan["steps"][0]["effect"] = "publishes".into(),
        |plan| plan["steps"][0]["hazards"] = json!(["deletes-rows"]),
        |plan| plan["steps"][0]["stale_on"] = json!(["Other"]),
        |plan| plan["steps"][0]["only_if"] = "SELECT 1 WHERE false".into(),
        |plan| plan["steps"][0]["confidential"] = true.into(),
        |plan| step_with(plan, "parameters")["parameters"] = json!([]),
        |plan| step_with(plan, "counters")["counters"][0]["factor"] = 2.into(),
        |plan| step_with(plan, "expectations")["expectations"][0]["column"] = "other".into(),
        |plan| step_with(plan, "expectations")["expectations"][0]["comparison"] = "at-most".into(),
        |plan| step_with(plan, "expectations")["expectations"][0]["value"] = "77".into(),
        |plan| plan["table"] = "other".into(),
    ];
    for (at, change) in edits.iter().enumerate() {
        let mut edited: Value = serde_json::from_str(&plan).unwrap();
        from_another_planner(&mut edited);
        change(&mut edited);
        let saved = Plan::from_json(&edited.to_string()).unwrap().with_folder(scene.site.folder());
        let refusal = loader.apply(&saved, LoadOptions::default()).await.expect_err(&format!("edit {at}"));
        assert_eq!(refusal.kind(), ErrorKind::StalePlan, "edit {at}: {refusal}");
        assert_mentions(&refusal.to_string(), &["the planner has changed", "Loader::review"]);
        let again = loader.review(&saved, PlanOptions::default()).await.unwrap();
        assert_eq!(again.supersedes().map(ToString::to_string), Some(refusal.to_string()));
        assert_eq!(again.to_json(), plan.trim_end());
    }
}

#[tokio::test]
async fn an_edit_cannot_hide_what_a_plan_does() {
    let scene = Scene::new(Site::new(Dialect::DuckDb), "replace", OLD).await;
    let folder = scene.site.folder();
    edit(&scene.site, &save_plan(&scene.site, "load.toml"), |plan| {
        reword(plan);
        for step in plan["steps"].as_array_mut().unwrap() {
            step["hazards"] = json!([]);
        }
    });
    for format in FORMATS {
        let (shown, said) = succeeds_saying(&mut offline(folder, &["plan", "plan.json", "--format", format]));
        assert!(shown.contains("replaces-rows") && !shown.contains("Reworded"), "{shown}");
        assert_mentions(&said, &["warning: plan.json: the plan cannot be applied: it was edited"]);
        assert_eq!(shown.contains("> **Warning:** the plan cannot be applied: it was edited"), format == "summary");
    }
    fails(&mut offline(folder, &["plan", "plan.json", "--deny", "replaces-rows"]), 1, &["denied hazard"]);
    let unchecked = Plan::read(folder.join("plan.json"), None).unwrap().to_markdown();
    assert_mentions(&unchecked, &["have not been checked against its steps"]);
}

#[test]
fn flags_that_do_not_fit_the_file_are_a_usage_error() {
    let site = Site::new(Dialect::DuckDb);
    site.put("load.toml", "table = 't'\nsource.rows = [{ id = 1 }]");
    save_plan(&site, "load.toml");
    for flag in ["--dialect=duckdb", "--facts=facts.json", "--run-id=1", "--source=a.csv", "--force"] {
        let complaint = format!("{} cannot be used with plan.json", flag.split('=').next().unwrap());
        fails(&mut site.program(&["plan", "plan.json", flag]), 2, &[&complaint]);
    }
    fails(&mut site.program(&["plan", "load.toml", "--request", "load.toml"]), 2, &["which is a request"]);
}

#[test]
fn a_request_or_a_saved_plan_may_come_through_a_pipe() {
    let site = Site::new(Dialect::DuckDb);
    let request = r#"{"table": "t", "source": {"rows": [{"id": 1}]}}"#;
    site.put("load.json", request);
    for text in [request, &save_plan(&site, "load.json")] {
        let mut program = site.program(&["plan", "/dev/stdin"]);
        let mut child = program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert_mentions(&String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), &["+ table t"]);
    }
}

#[tokio::test]
async fn flags_are_no_change_to_the_requests_file() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id\n1\n");
    site.put("load.toml", "table = 't'\nsource.stage = '@s'");
    let mut plan = site.program(&["plan", "load.toml", "--source", "a.csv", "--force", "--format", "json"]);
    site.put("plan.json", succeeds(plan.env("GOVERNANCE_SCHEMA", "tags")));
    let (_, said) = succeeds_saying(&mut site.program(APPLY));
    assert!(!said.contains("has changed"), "{said}");
    assert_eq!(values(&site, "SELECT id FROM t").await, ["1"]);
}

#[test]
fn a_plan_of_the_first_release_is_shown_and_its_request_is_watched() {
    let site = Site::new(Dialect::DuckDb);
    for file in ["plan.json", "load.toml"] {
        site.put(file, std::fs::read(repository().join("tests/stored/v1").join(file)).unwrap());
    }
    let mut show = site.program(&["plan", "plan.json", "--format", "summary"]);
    let (shown, said) = succeeds_saying(&mut show);
    assert_mentions(&shown, &["## Append 1 file to t", "| `id` | field `id` |"]);
    assert!(!said.contains("load.toml has changed"), "{said}");
    site.put("load.toml", "table = 'u'\nsource.path = 'a.csv'");
    assert_mentions(&succeeds_saying(&mut show).1, &["load.toml has changed"]);
}
