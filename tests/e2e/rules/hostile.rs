//! Plugins that misbehave end quickly, in a clear error, with the host alive and the table as it was.

use std::process::Command;

use serde_json::json;
use snowplan::{Dialect, ErrorKind};
use snowplan_model::rule::{Decision, FunctionCall, Node, Term};

use super::fixture::{deciding, refusing, running, saying, text};
use super::{REQUEST, done, install, load};
use crate::support::loads::lines_of;
use crate::support::site::{Site, on_both_engines};

on_both_engines!(each_is_refused_and_changes_nothing);

/// What is wrong, the plugin, and what the error must say.
type Fixture = (&'static str, Vec<u8>, &'static str);

fn wasm(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

fn for_ever(body: &str) -> String {
    format!("(loop $again {body} (br $again)) unreachable")
}

/// The plugin with the empty decision, after an edit to its text.
fn edited(from: &str, to: &str) -> Vec<u8> {
    wasm(&text("(i32.const 0)", "", &[]).replacen(from, to, 1))
}

fn files() -> Vec<Fixture> {
    let wasi = r#"(module (import "wasi_snapshot_preview1" "random_get" (func (param i32 i32) (result i32))))"#;
    let clock = r#"(component (import "wasi:clocks/wall-clock@0.2.0" (instance (export "now" (func (result u64)))))"#;
    let twice = |n| format!("(component $c{n} (instance (instantiate $c{0})) (instance (instantiate $c{0})))", n - 1);
    let doubling = format!(
        "(component (component $c0) {} (instance (instantiate $c40)))",
        (1..=40).map(twice).collect::<String>()
    );
    let tangled =
        format!("(local {}) {} unreachable", "i32 ".repeat(1000), "(loop (br_if 0 (local.get 0)))".repeat(5000));
    let good = saying(json!({}));
    vec![
        ("text", b"SELECT 1".to_vec(), "is not WebAssembly"),
        ("empty", Vec::new(), "is not WebAssembly"),
        ("cut short", good[..good.len() / 2].to_vec(), "is cut short"),
        ("ill-typed", running("(i64.const 0)", ""), "is not a valid plugin"),
        ("too large", [&good[..], &[0; 600_000]].concat(), "is larger than 256 KiB"),
        ("a WASI module", wasm(wasi), "imports wasi_snapshot_preview1"),
        ("a WASI component", edited("(component", clock), "imports wasi:clocks/wall-clock@0.2.0"),
        ("a later version", edited("@1.0.0", "@2.0.0"), "exports snowplan:rule/rule@2.0.0"),
        ("an earlier version", edited("@1.0.0", "@0.9.0"), "exports snowplan:rule/rule@0.9.0"),
        ("other types", edited("highest-wins", "descending"), "is not a valid plugin"),
        ("no rule", wasm("(module)"), "does not export snowplan:rule/rule"),
        ("a huge function", running(&"unreachable ".repeat(70_000), ""), "bytes in one function"),
        ("many locals and loops", running(&tangled, ""), "times variables"),
        ("many segments", running("unreachable", &r#"(data (i32.const 0) "a")"#.repeat(1000)), "1000 definitions"),
        ("many functions", running("unreachable", &"(func)".repeat(2000)), "more than 2000 functions"),
        (
            "many instances",
            edited("(type $column", &format!("{} (type $column", "(core instance (instantiate $module))".repeat(20))),
            "more than 16 instances",
        ),
        ("doubling components", wasm(&doubling), "inside a nested component"),
    ]
}

fn behaviours() -> Vec<Fixture> {
    let fill = "(memory.fill (i32.const 0) (i32.const 0) (i32.const 1000000))";
    let grow = |pages| for_ever(&format!("(drop (memory.grow (i32.const {pages})))"));
    let store = |at, word| format!("(i32.store (i32.const {at}) (i32.const {word}))");
    let long_error = format!("(drop (memory.grow (i32.const 99))) {} {} (i32.const 0)", store(0, 1), store(8, 2 << 20));
    // A thousand text nodes that are all the same 60 kB of memory.
    let aliased = format!(
        r#"(data (i32.const 0) "\00\00\00\00\00\00\02\00\e8\03") (data (i32.const 0x20000) "{}")"#,
        r"\01\00\00\00\00\00\04\00\60\ea\00\00\00\00\00\00\00\00\00\00".repeat(1000)
    );
    vec![
        ("loops", running(&for_ever(""), ""), "used up its fuel"),
        ("loops at its start", running("unreachable", &format!("(func $f {}) (start $f)", for_ever(""))), "its fuel"),
        ("loops over bulk memory", running(&for_ever(fill), ""), "used up its fuel"),
        ("loops over a host call", running(&grow(0), ""), "used up its fuel"),
        ("grows its memory", running(&grow(1), ""), "more memory"),
        ("starts with much memory", edited("\"memory\") 16", "\"memory\") 60000"), "more memory"),
        ("has a huge table", running("unreachable", "(table 1000000 funcref)"), "more table elements"),
        ("recurses", running("(call $f) unreachable", "(func $f (call $f))"), "overflowed its stack"),
        ("traps", running("unreachable", ""), "crashed: wasm trap"),
        ("answers with a wild pointer", running("(i32.const -16)", ""), "crashed"),
        ("answers at length", running(&long_error, ""), "answered with more than 1 MiB"),
        ("answers with aliased text", running("(i32.const 0)", &aliased), "answered with more than 1 MiB"),
    ]
}

fn decisions() -> Vec<Fixture> {
    let ranking = |nodes: Vec<Node>| {
        deciding(&Decision { nodes, rank: vec![Term { value: 0, highest_wins: true }], ..Decision::default() })
    };
    let call = |arguments| Node::Call(FunctionCall { function: "add".into(), arguments });
    let chain = |depth, width| {
        ranking((1..=depth).map(|next| call(vec![next; width])).chain([Node::Column("v".into())]).collect())
    };
    let keep = |condition| saying(json!({ "keep": condition }));
    vec![
        ("an unknown column", saying(json!({ "rank": ["$secret"] })), "names the unknown column \"secret\""),
        ("an unknown function", keep(json!(["read_text", "x"])), "calls the unknown function \"read_text\""),
        ("SQL as a column", saying(json!({ "rank": ["$v\"; DELETE FROM t; --"] })), "names the unknown column"),
        ("SQL as a function", keep(json!(["1); DELETE FROM t; --\u{1b}[2J"])), "calls the unknown function"),
        ("SQL as a number", ranking(vec![Node::Number("1; DELETE FROM t".into())]), "gives a malformed number"),
        ("SQL to compare a number with", keep(json!(["equals", "$v", "1 OR TRUE"])), "is no integer value"),
        ("a date that is none", keep(json!(["equals", "$day", "2025-02-29"])), "is no date value"),
        ("a cycle", ranking(vec![call(vec![1]), call(vec![0])]), "contains itself"),
        ("a missing node", ranking(vec![call(vec![7])]), "refers to a missing node"),
        ("an exponentially shared tree", chain(30, 2), "bytes of SQL"),
        ("a deep tree", chain(5000, 1), "levels deep"),
        ("many terms", saying(json!({ "rank": vec!["$v"; 33] })), "more than 32 terms"),
        ("too few arguments", keep(json!(["not"])), "calls not with 0 arguments, and it takes 1"),
        ("a wrong type", keep(json!(["lower", "$v"])), "it takes text, and was given integer"),
        ("a number for a condition", saying(json!({ "delete": "$v" })), "where a condition is needed"),
        ("one key for all rows", saying(json!({ "keys": { "id": 1 } })), "not of that column alone"),
        ("a key that is none", saying(json!({ "keys": { "v": "$v" } })), "not a primary key"),
    ]
}

fn fixtures() -> Vec<Fixture> {
    [files(), behaviours(), decisions()].concat()
}

async fn each_is_refused_and_changes_nothing(site: Site) {
    install(&site, saying(json!({})));
    done(load(&site, "", "id,v,day\n1,1,2025-03-01\n").await);
    site.put("batch/a.csv", "id,v,day\n1,2,2025-03-01\n");
    let (loader, request) = (site.loader(), site.request(REQUEST, "batch/"));
    // What the sandbox stops never gets as far as a dialect, and a survey of the stand-in is slow.
    let some = |all: Vec<Fixture>| all.into_iter().step_by(if site.dialect() == Dialect::DuckDb { 1 } else { 4 });
    for (name, plugin, cause) in some(files()).chain(some(behaviours())).chain(decisions()) {
        install(&site, plugin);
        let Err(error) = loader.load(&request).await else { panic!("{name}: it loaded") };
        assert_eq!(error.kind(), ErrorKind::PluginFault, "{name}: {error}");
        let message = error.message();
        assert!(message.starts_with("the rule rule.wasm ") && message.contains(cause), "{name}: {error}");
        assert!(error.advice().is_some() && !message.contains(char::is_control), "{name}: {error}");
    }
    assert_eq!(lines_of(&site, "t", &["id", "v"]).await, ["1|1"]);
    assert_eq!(site.tables().await, ["t"]);
    install(&site, saying(json!({})));
    assert_eq!(done(loader.load(&request).await).updated, 1);
}

#[tokio::test]
async fn a_rules_own_error_is_one_short_line() {
    let site = Site::new(Dialect::DuckDb);
    install(&site, refusing(&format!("no\n\u{1b}[2J{}", "é".repeat(50_000))));
    let error = load(&site, "", "id\n1\n").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRequest);
    assert!(error.message().starts_with(r"the rule rule.wasm refuses the request: no\n\u{1b}[2Jé"), "{error}");
    assert!(error.message().chars().count() < 600);
}

#[test]
fn recursion_does_not_depend_on_the_callers_stack() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(384 << 10).build();
    let site = Site::new(Dialect::DuckDb);
    install(&site, running("(call $f) unreachable", "(func $f (call $f))"));
    let error = runtime.unwrap().block_on(load(&site, "", "id\n1\n")).unwrap_err();
    assert!(error.message().contains("overflowed its stack"), "{error}");
}

/// Processor time, which a busy machine does not stretch, beyond that of checking a harmless plugin.
#[cfg(unix)]
#[test]
fn each_ends_within_a_second() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id,v,day\n1,2,2025-03-01\n");
    site.put("load.toml", site.request_text(REQUEST, "a.csv"));
    let check = |plugin: Vec<u8>| {
        install(&site, plugin);
        let program = site.program(&[]);
        let mut shell = Command::new("/bin/sh");
        shell.current_dir(site.folder()).env_clear().envs(program.get_envs().filter_map(|(k, v)| Some((k, v?))));
        let script = r#""$0" rule check rule.wasm load.toml >/dev/null; status=$?; times; exit $status"#;
        let output = shell.args(["-c", script]).arg(program.get_program()).output().unwrap();
        let seconds = |time: &str| {
            let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
            60.0 * minutes.parse::<f64>().unwrap() + seconds.parse::<f64>().unwrap()
        };
        (output.status.code(), String::from_utf8(output.stdout).unwrap().split_whitespace().map(seconds).sum::<f64>())
    };
    // The first run may have to compile the planner.
    let [_, (status, harmless)] = [(); 2].map(|()| check(saying(json!({}))));
    assert_eq!(status, Some(0));
    for (name, plugin, _) in fixtures() {
        let (status, seconds) = check(plugin);
        assert_eq!(status, Some(1), "{name}");
        assert!(seconds - harmless < 1.0, "{name} took {seconds} s, and a harmless plugin {harmless} s");
    }
}
