//! The shape of `host/src`, which docs/architecture.md describes.

use super::code::{Code, assert_distinct};

/// A module imports only those before it.
const LAYERS: [&str; 16] = [
    "session", "error", "util", "locks", "engines", "request", "policy", "sandbox", "planner", "rule", "files", "diff",
    "plan", "options", "run", "loader",
];

fn host() -> Code {
    Code::of("host/src")
}

#[test]
fn imports_run_one_way_and_not_through_the_root() {
    host().assert_imports_run_one_way(&LAYERS, "lib");
    host().assert_no_circle_through_a_folder();
}

#[test]
fn no_two_types_share_a_name() {
    assert_distinct(host().types());
}

#[test]
fn an_engine_is_named_only_in_its_own_files_and_the_module_beside_them() {
    host().assert_engines_keep_to_their_files(&["lib.rs"]);
}

#[test]
fn a_wildcard_arm_on_a_model_enum_is_a_refusal() {
    host().assert_wildcards_on_model_enums_refuse();
}

#[test]
fn local_files_know_no_plugin() {
    for (file, module) in host().captures(r"\bcrate::(rule|planner|sandbox)\b") {
        assert!(!file.starts_with("files/"), "{file} imports {module}");
    }
}

#[test]
fn one_list_says_which_keys_hold_sql() {
    for (file, key) in host().captures(r"\.(expression|condition|aggregate)\b") {
        assert_eq!(file, "request/sql.rs", "{file} looks at a request's {key}");
    }
    let readers: Vec<String> = host().captures(r"\b(sql::keys)\(").into_iter().map(|(file, _)| file).collect();
    assert_eq!(readers, ["plan/hazards.rs", "policy/mod.rs", "request/secrets.rs"]);
}
