//! The shape of `guest/planner/src`, which docs/architecture.md describes.

use super::code::{Code, assert_distinct, model_enums};
use crate::support::site::repository;

/// A module imports only those before it.
const LAYERS: &[&str] = &[
    "base",
    "sql",
    "values",
    "spec",
    "stored",
    "ask",
    "sources",
    "decide",
    "survey",
    "steps",
    "side_tables",
    "plan",
    "commands",
];

fn planner() -> Code {
    Code::of("guest/planner/src")
}

#[test]
fn imports_run_one_way_and_not_through_the_root() {
    planner().assert_imports_run_one_way(LAYERS, "lib");
    planner().assert_no_circle_through_a_folder();
}

#[test]
fn no_two_types_of_the_planner_and_the_model_share_a_name() {
    let mut types = planner().types();
    types.extend(Code::of("guest/model/src").types().into_iter().map(|(file, name)| (format!("model/{file}"), name)));
    for name in model_enums() {
        if !types.iter().any(|(file, own)| file.starts_with("model/") && *own == name) {
            types.insert(("the model's vocabulary".into(), name));
        }
    }
    assert_distinct(types);
}

#[test]
fn an_engine_is_named_only_in_its_own_files_and_the_module_beside_them() {
    planner().assert_engines_keep_to_their_files(&[]);
}

#[test]
fn a_wildcard_arm_on_a_model_enum_is_a_refusal() {
    planner().assert_wildcards_on_model_enums_refuse();
}

#[test]
fn only_its_rules_the_strategy_and_the_outline_name_a_mode() {
    for (file, _) in planner().captures(r"\b(Mode::|request\.mode\b)") {
        assert!(["spec/mode.rs", "decide/strategy.rs", "plan/outline/modes.rs"].contains(&file.as_str()), "{file}");
    }
}

#[test]
fn only_sources_know_where_files_come_from() {
    for (file, _) in planner().captures(r"\b(Origin)\b") {
        assert!(file == "spec/source.rs" || file.starts_with("sources/"), "{file}");
    }
}

#[test]
fn steps_take_the_parts_of_a_load_that_they_need() {
    for (file, _) in planner().captures(r"\b(Load)\b") {
        assert!(!file.starts_with("steps/") && !file.starts_with("side_tables/"), "{file}");
    }
}

#[test]
fn one_file_chooses_the_strategy() {
    let choosers: Vec<String> = planner().captures(r"\b(Strategy::choose)").into_iter().map(|(file, _)| file).collect();
    assert_eq!(choosers, ["decide/mod.rs"]);
}

#[test]
fn each_strategy_has_a_whole_plan() {
    let variants =
        planner().captures(r"(?m)^    ([A-Z]\w+)[,(]").into_iter().filter(|(file, _)| file == "decide/strategy.rs");
    let plans = std::fs::read_dir(repository().join("tests/plans/duckdb")).unwrap();
    let plans: Vec<String> = plans.map(|plan| plan.unwrap().file_name().to_str().unwrap().replace('-', "")).collect();
    let (pinned, unpinned): (Vec<_>, Vec<_>) =
        variants.partition(|(_, name)| plans.iter().any(|plan| plan.starts_with(&name.to_lowercase())));
    assert!(!pinned.is_empty() && unpinned.is_empty(), "list {unpinned:?} in guest/planner/tests/cases.rs");
}
