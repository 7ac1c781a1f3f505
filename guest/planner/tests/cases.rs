//! Compiles every load of every case from its stored facts. `tests/cases/README.md` describes a case and its snapshots.
#![allow(clippy::unwrap_used, clippy::panic)]

use std::path::{Path, PathBuf};
use std::{fs, panic};

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use snowplan_model::Dialect::{self, DuckDb, Snowflake};
use snowplan_model::protocol::{Context, SurveyedLoad};

/// The same for every load, so that a step which has not changed reads the same. It is as long as a real one.
const RUN_ID: &str = "00000000000000000000000000000000";

/// A case, and the number of one of its loads.
type Place = (&'static str, usize);

/// The plans that are held whole, on each engine.
const WHOLE: &[(&str, &[Place])] = &[
    ("nothing", &[("no-files-and-no-rows", 2)]),
    ("insert", &[("append", 2)]),
    ("only-missing", &[("snapshots", 3)]),
    ("replace-slice", &[("slices", 2)]),
    ("replace-rows", &[("replace", 6)]),
    ("recreate", &[("replace-with-new-types", 3)]),
    ("timeline-of-history", &[("history", 2)]),
    ("timeline-of-partial-rows", &[("partial-rows", 2)]),
    ("remembered-deletes", &[("deletes-remembered", 2)]),
    ("snapshot", &[("snapshots", 2)]),
    ("debezium", &[("debezium", 2)]),
    ("together", &[("late-older-row", 2), ("slices", 2)]),
    (DRY_RUN, &[("deletes-remembered", 2)]),
];
const ON_DUCKDB: &[(&str, &[Place])] = &[("merge", &[("insert-new", 2)]), ("swap", &[("deletes-soft", 4)])];
const ON_SNOWFLAKE: &[(&str, &[Place])] = &[("merge", &[("deletes-soft", 4)])];
const DRY_RUN: &str = "dry-run";

#[derive(Deserialize)]
struct Survey {
    load: usize,
    request: Value,
    #[serde(default)]
    borrowed: bool,
    facts: Option<Value>,
}

#[test]
fn every_case_has_its_steps() {
    let cases = fs::read_dir(tests("cases")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    // The end-to-end test of a case fails for an engine whose facts are missing.
    let stored = cases.flat_map(|case| [(case.clone(), DuckDb), (case, Snowflake)]);
    check_all(stored.filter(|(case, dialect)| facts_file(case, *dialect).exists()), |case, dialect| {
        let (mut steps, mut whole) = (String::new(), String::new());
        for survey in surveys(case, dialect) {
            let heading = format!("==== load {}: ", survey.load);
            if survey.facts.is_none() {
                steps += &format!("{heading}refused by the survey\n");
                continue;
            }
            let outcome = compile(&Context { borrowed: survey.borrowed, ..Context::new(dialect, RUN_ID) }, [survey]);
            steps += &format!("{heading}{}", in_brief(outcome.clone()));
            whole += &format!("{heading}\n{}", in_full(outcome));
        }
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plans");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{case}.{dialect}.txt")), whole).unwrap();
        assert_snapshot(&tests("cases").join(case), &format!("{dialect}-steps"), &steps);
    });
}

#[test]
fn each_kind_of_load_has_its_whole_plan() {
    let all = |dialect| [WHOLE, if dialect == DuckDb { ON_DUCKDB } else { ON_SNOWFLAKE }].concat();
    let names =
        [DuckDb, Snowflake].map(|dialect| all(dialect).into_iter().map(move |(name, _)| (name.into(), dialect)));
    check_all(names.into_iter().flatten(), |name, dialect| {
        let (_, places) = all(dialect).into_iter().find(|(own, _)| *own == name).unwrap();
        let loads = places.iter().map(|(case, load)| surveys(case, dialect).remove(load - 1));
        let plan = compile(&Context { dry_run: name == DRY_RUN, ..Context::new(dialect, RUN_ID) }, loads);
        assert!(plan.get("steps").is_some(), "{plan}");
        // Its statements are those of other plans, and what is its own is their order.
        let text = if name == "together" { in_brief(plan) } else { without_repeats(&in_full(plan)) };
        assert_snapshot(&tests("plans").join(dialect.name()), name, &text);
    });
}

/// Goes on after a failure, so that one run shows every plan that differs.
fn check_all(names: impl Iterator<Item = (String, Dialect)>, check: impl Fn(&str, Dialect) + panic::RefUnwindSafe) {
    let (same, different): (Vec<_>, Vec<_>) =
        names.partition(|(name, dialect)| panic::catch_unwind(|| check(name, *dialect)).is_ok());
    assert!(!same.is_empty() && different.is_empty(), "these differ: {different:?}");
}

fn tests(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(folder)
}

fn facts_file(case: &str, dialect: Dialect) -> PathBuf {
    tests("cases").join(case).join(format!("{dialect}-facts.snap"))
}

fn surveys(case: &str, dialect: Dialect) -> Vec<Survey> {
    let stored = fs::read_to_string(facts_file(case, dialect)).unwrap();
    serde_json::from_str(stored.split_once("\n---\n").unwrap().1).unwrap()
}

/// The plan, or the refusal.
fn compile(context: &Context, surveys: impl IntoIterator<Item = Survey>) -> Value {
    let load = |own: Survey| SurveyedLoad { request: own.request.to_string(), facts: own.facts.unwrap().to_string() };
    match snowplan_planner::compile(context, &surveys.into_iter().map(load).collect::<Vec<_>>()) {
        Ok(plan) => serde_json::to_value(plan).unwrap(),
        Err(refusal) => json!({
            "refused": refusal.kind.to_string(),
            "message": refusal.message,
            "advice": refusal.advice,
            "key": refusal.key,
        }),
    }
}

fn assert_snapshot(folder: &Path, name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// A line for each step, and one for the rest of the plan. Each has a digest of all that it leaves out.
fn in_brief(mut outcome: Value) -> String {
    let Some(steps) = take_steps(&mut outcome) else { return in_full(outcome) };
    let digest = |value: &Value| hex::encode(&Sha256::digest(value.to_string())[..4]);
    let mut text = format!("{} {}\n", digest(&outcome), outcome["summary"].as_str().unwrap());
    for step in steps {
        let [phase, purpose] = ["phase", "purpose"].map(|key| step[key].as_str().unwrap());
        text += &format!("{} {phase:8} {}\n", digest(&step), purpose.replace(char::is_control, " "));
    }
    text
}

/// It knows no field but `steps` and `sql`, so a new one shows by itself.
fn in_full(mut outcome: Value) -> String {
    let (steps, mut text) = (take_steps(&mut outcome), String::new());
    write_fields(&outcome, "", &mut text);
    for (step, number) in steps.iter().flatten().zip(1..) {
        text += &format!("---- step {number}\n");
        write_fields(step, "", &mut text);
    }
    text
}

/// Queries over the batch repeat its layers. Of a long run of SQL that the plan has had before, only the start stays.
fn without_repeats(plan: &str) -> String {
    const LONG: usize = 6;
    let lines: Vec<&str> = plan.lines().collect();
    let sql: Vec<Option<&str>> = lines.iter().map(|line| Some(line.trim().strip_prefix('|')?.trim())).collect();
    let (mut text, mut at) = (String::new(), 0);
    while at < lines.len() {
        let run =
            |from| sql[from..at].iter().zip(&sql[at..]).take_while(|(one, own)| own.is_some() && one == own).count();
        let longest = (0..at).map(run).max().filter(|length| *length >= LONG);
        text += &format!("{}\n", lines[at]);
        text.extend(longest.map(|length| format!("  ⋮ and {} more lines, as above\n", length - 1)));
        at += longest.unwrap_or(1);
    }
    text
}

fn take_steps(outcome: &mut Value) -> Option<Vec<Value>> {
    outcome.as_object_mut().unwrap().shift_remove("steps").map(|steps| serde_json::from_value(steps).unwrap())
}

fn write_fields(object: &Value, indent: &str, text: &mut String) {
    object.as_object().unwrap().iter().for_each(|(key, value)| write(key, value, indent, text));
}

fn write(key: &str, value: &Value, indent: &str, text: &mut String) {
    let (compact, inner) = (value.to_string(), format!("{indent}  "));
    if key != "sql" && (compact.len() <= 120 || value.is_string()) {
        return *text += &format!("{indent}{key}: {compact}\n");
    }
    *text += &format!("{indent}{key}:\n");
    match value {
        Value::String(sql) => {
            sql.split('\n').for_each(|line| *text += &format!("{inner}| {}\n", line.replace('\r', "␍")))
        }
        Value::Array(items) => items.iter().zip(1..).for_each(|(item, at)| write(&at.to_string(), item, &inner, text)),
        _ => write_fields(value, &inner, text),
    }
}
