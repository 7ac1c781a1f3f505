//! `snowplan rule new` and `snowplan rule check`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use snowplan::{Dialect, ErrorKind, PlanOptions};

use super::{REQUEST, done};
use crate::support::loads::lines_of;
use crate::support::site::{Site, builder, program, repository};

/// Standard output and standard error, of a command that must end with this status.
#[track_caller]
fn run(command: &mut Command, status: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}\n{err}");
    (out, err)
}

#[tokio::test]
async fn a_new_project_passes_its_test_builds_and_loads_rows() {
    let site = Site::new(Dialect::DuckDb);
    run(&mut site.program(&["rule", "new", "order-stage"]), 0);
    let project = site.folder().join("order-stage");
    // These versions are on this machine already, so the build needs no network.
    fs::copy(repository().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("new-rule");
    let cargo = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(&project).args(args).arg("--offline").env("CARGO_TARGET_DIR", &target);
        command
    };
    let (tested, warnings) = run(&mut cargo(&["test"]), 0);
    assert!(tested.contains("1 passed") && !warnings.contains("warning"), "{tested}\n{warnings}");
    // `./dev test` names a compiler that has the target.
    let compiler = env::var_os("SNOWPLAN_TEST_WASM_RUSTC").map(|compiler| ("RUSTC", compiler));
    let (_, warnings) = run(cargo(&["build", "--release", "--target", "wasm32-unknown-unknown"]).envs(compiler), 0);
    assert!(!warnings.contains("warning"), "{warnings}");

    let built = "wasm32-unknown-unknown/release/order_stage.wasm";
    let plugin = project.join("target").join(built);
    fs::create_dir_all(plugin.parent().unwrap()).unwrap();
    fs::copy(target.join(built), &plugin).unwrap();
    run(program(&project).args(["rule", "check", &format!("target/{built}"), "load.toml"]), 0);
    run(&mut site.program(&["load", "order-stage/load.toml"]), 0);
    assert_eq!(lines_of(&site, "orders", &["id", "status"]).await, ["1|shipped", "2|placed"]);
}

#[test]
fn new_overwrites_nothing_and_refuses_a_name_that_would_not_build() {
    let site = Site::new(Dialect::DuckDb);
    site.put("mine/Cargo.toml", "precious");
    assert!(run(&mut site.program(&["rule", "new", "mine"]), 2).1.contains("mine already exists"));
    assert_eq!(fs::read_to_string(site.folder().join("mine/Cargo.toml")).unwrap(), "precious");
    for name in ["9lives", "a b", "a\"b", "test", "snowplan-rule", ".."] {
        assert!(run(&mut site.program(&["rule", "new", name]), 2).1.contains("cannot name a rule"), "{name}");
    }
    assert_eq!(fs::read_dir(site.folder()).unwrap().count(), 1);
}

#[test]
fn check_prints_what_the_manual_shows() {
    let command = "rule check source_priority.wasm load.toml";
    let mut check = program(&repository().join("examples/rules/source-priority"));
    let (shown, _) = run(check.args(command.split(' ')), 0);
    // The figures and the digest vary with the compiler.
    let (stable, figures) = shown.split_once("Budgets\n").unwrap();
    let manual = fs::read_to_string(repository().join("docs/guides/rules.md")).unwrap();
    assert!(manual.contains(&format!("$ snowplan {command}\n{stable}Budgets\n")), "{shown}");
    assert!(figures.contains(" of 50000000 units") && figures.contains(" of 16384 KiB"), "{shown}");
    let (shown, _) = run(check.args(["--dialect", "snowflake"]), 0);
    assert!(shown.contains("SQL for snowflake") && shown.contains("\"UPDATED_AT\" DESC NULLS LAST"), "{shown}");
}

#[test]
fn check_gives_the_pin_that_a_load_accepts() {
    let site = Site::new(Dialect::DuckDb);
    site.put("in/rule.wasm", fs::read(repository().join("examples/rules/most-complete/most_complete.wasm")).unwrap());
    site.put("in/a.csv", "id,v\n1,1\n");
    let pin = |line: &str| site.put("in/load.toml", format!("source.path = 'a.csv'\n{REQUEST}qualify.{line}"));
    pin(&format!("sha256 = '{}'", "0".repeat(64)));
    run(&mut site.program(&["load", "in/load.toml"]), 1);
    let (shown, warning) = run(&mut site.program(&["rule", "check", "in/rule.wasm", "in/load.toml"]), 0);
    assert!(warning.contains("pins another sha256"), "{warning}");
    pin(shown.lines().last().unwrap());
    run(&mut site.program(&["load", "in/load.toml"]), 0);
    assert!(run(&mut site.program(&["rule", "check", "in", "in/load.toml"]), 2).1.contains("it is not a file"));
}

#[tokio::test]
async fn a_check_costs_the_same_every_time_and_needs_no_connection() {
    let loader = builder().build();
    let columns = (0..1000).map(|n| format!("columns.c{n}.type = 'text'\n")).collect::<String>();
    let request =
        format!("table = 't'\nprimary_keys = ['c0']\nsource.stage = '@landing'\nsource.format = 'json'\n{columns}");
    let mut request = done(snowplan::request::parse(&request));
    let error = loader.check_rule(&request, PlanOptions::default()).await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::BadRequest, "the request names no rule"));

    request.folder = repository().join("examples/rules/most-complete");
    request.qualify = Some(snowplan::request::Qualify::new("most_complete.wasm"));
    let first = done(loader.check_rule(&request, PlanOptions::default()).await);
    let second = done(loader.check_rule(&request, PlanOptions::default()).await);
    assert_eq!((first.fuel(), first.memory()), (second.fuel(), second.memory()));
    assert!((1..first.fuel().limit / 2).contains(&first.fuel().used), "{:?}", first.fuel());
    assert!(first.sql()[0].contains("\"C999\""));
}
