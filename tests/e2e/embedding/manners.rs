//! What the library must never do, which only its source can show for every path through it.

use regex_lite::Regex;

use crate::support::site::repository;

/// Each file's path under `host/src`, and its code with no comment lines and no unit tests.
fn library() -> Vec<(String, String)> {
    let root = repository().join("host/src");
    let files = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()))).unwrap();
    let read = |file: std::path::PathBuf| {
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        (file.strip_prefix(&root).unwrap().display().to_string(), code.join("\n"))
    };
    files.map(|file| read(file.unwrap())).filter(|(name, _)| !name.starts_with("bin/")).collect()
}

fn files_with(pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    library().into_iter().filter(|(_, code)| pattern.is_match(code)).map(|(name, _)| name).collect()
}

#[test]
fn it_prints_nothing() {
    assert_eq!(files_with(r"\b(e?print(ln)?|dbg)!|\bstd(out|err)\(\)"), [""; 0]);
}

#[test]
fn it_reads_the_environment_only_for_from_env_and_a_buckets_credentials() {
    let readers = files_with(r"\benv::(vars?|home_dir)");
    assert!(!readers.is_empty());
    let may =
        |name: &String| name.starts_with("engines/snowflake/environment/") || name == "files/remote/credentials.rs";
    assert!(readers.iter().all(may), "{readers:?}");
}

#[test]
fn its_only_global_state_is_the_open_duckdb_files_and_the_certificate_authorities() {
    assert_eq!(
        files_with(r"(?m)^\s*(pub\S* )?static |thread_local!"),
        ["engines/duckdb/database.rs", "engines/snowflake/roots.rs"]
    );
}

/// The `unreachable_pub` lint leaves a bare `pub` only on what is exported.
#[test]
fn no_public_signature_names_a_wasmtime_type() {
    let imports = Regex::new(r"use wasmtime::[^;]+").unwrap();
    let signatures = Regex::new(r"\bpub (?:\w+:[^\n]+|[^{;]+)|impl From<[^{]+").unwrap();
    let words = |text: &str| text.split(|c: char| !c.is_alphanumeric()).map(String::from).collect::<Vec<_>>();
    let users: Vec<_> = library().into_iter().filter(|(_, code)| code.contains("wasmtime")).collect();
    assert!(!users.is_empty());
    for (name, code) in users {
        let imported = imports.find_iter(&code).flat_map(|import| words(import.as_str()));
        let types = imported.filter(|word| word.starts_with(char::is_uppercase));
        let foreign: Vec<String> = types.chain(["wasmtime".into()]).collect();
        for signature in signatures.find_iter(&code).map(|found| found.as_str()) {
            assert!(!words(signature).iter().any(|word| foreign.contains(word)), "{name}: {signature}");
        }
    }
}
