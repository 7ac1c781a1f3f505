//! The schemas and the completions, against what the program does.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{assert_mentions, offline, save_plan, succeeds, write};
use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, on_both_engines, repository};
use crate::support::standin::python;

fn schema(of: &[&str]) -> Value {
    serde_json::from_str(&succeeds(offline(repository(), &["schema"]).args(of))).unwrap()
}

/// The faults of each document.
fn validate(schema: &Value, documents: &[Value]) -> Vec<Vec<String>> {
    let mut command = Command::new(python());
    command.arg(repository().join("tests/tools/validate_json.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let input = json!({ "schema": schema, "documents": documents }).to_string();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn the_request_schema_takes_real_requests_and_no_others() {
    let site = Site::new(snowplan::Dialect::DuckDb);
    let cases = fs::read_dir(repository().join("tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    let texts = cases.filter_map(|case| fs::read_to_string(case.join("request.toml")).ok());
    let mut good: Vec<Value> = texts.map(|text| toml::from_str(&site.request_text(&text, "a/")).unwrap()).collect();
    assert!(good.len() > 20);
    let named = json!({ "$schema": "request.schema.json", "table": "t", "source": { "stage": "@s", "path": null } });
    snowplan::request::parse(&named.to_string()).unwrap();
    good.push(named);
    assert_eq!(validate(&schema(&[]), &good).concat(), [""; 0]);

    let bad = [
        json!({ "table": "t" }),
        json!({ "table": "t", "source": {} }),
        json!({ "table": "t", "source": { "path": "a", "stage": "@s" } }),
        json!({ "table": "t", "source": { "path": "a" }, "primary_key": ["id"] }),
        json!({ "table": "t", "source": { "path": "a" }, "mode": "upsert" }),
    ];
    let faults = validate(&schema(&["request"]), &bad);
    assert!(faults.len() == bad.len() && faults.iter().all(|faults| !faults.is_empty()), "{faults:?}");
}

async fn the_plan_schema_takes_real_plans_and_no_others(site: Site) {
    let scene = Scene::new(site, "append", OLD).await;
    let inline = "table = 'u'\nmode = 'replace'\nsource.rows = [{ a = 1 }]\nchecks = [{ condition = 'a > 0' }]";
    write(scene.site.folder(), "rows.toml", inline);
    let saved = |request| serde_json::from_str::<Value>(&save_plan(&scene.site, request)).unwrap();
    let mut plans = vec![saved("load.toml"), saved("rows.toml")];
    for (pointer, value) in
        [("/format_version", json!(2)), ("/steps/0/phase", json!("x")), ("/request/table", json!(1))]
    {
        plans.push(plans[0].clone());
        *plans.last_mut().unwrap().pointer_mut(pointer).unwrap() = value;
    }
    let faults = validate(&schema(&["plan"]), &plans);
    assert_eq!(faults.iter().map(Vec::len).collect::<Vec<_>>(), [0, 0, 1, 1, 1], "{faults:?}");
}

on_both_engines!(the_plan_schema_takes_real_plans_and_no_others);

#[test]
fn the_schemas_describe_every_key() {
    let schema = schema(&["plan"]);
    for object in schema["$defs"].as_object().unwrap().values().chain([&schema]) {
        assert!(object["description"].is_string(), "{object}");
        for (key, property) in object["properties"].as_object().into_iter().flatten() {
            assert!(property["description"].is_string(), "{key}");
        }
    }
}

#[test]
fn completions_know_the_commands_and_the_hazards() {
    for shell in ["bash", "fish", "zsh"] {
        let script = succeeds(&mut offline(repository(), &["completions", shell]));
        assert_mentions(&script, &["apply", "memory-limit", "replaces-rows"]);
    }
}
