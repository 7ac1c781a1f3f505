//! A crate's source as text, and the rules that hold for the planner and the host alike.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;

use crate::support::site::repository;

/// Each file's path under the crate's `src`, and its code with no comments, no text in quotes and no unit tests.
pub(super) struct Code(BTreeMap<String, String>);

impl Code {
    pub(super) fn of(folder: &str) -> Self {
        let root = repository().join(folder);
        let not_code =
            Regex::new(r##"//[^\n]*|\bb?r#"(?s:.*?)"#|\bb?r"[^"]*"|"(?:[^"\\]|\\(?s:.))*"|'\\?"'"##).unwrap();
        let mut sources = BTreeMap::new();
        for file in glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()))).unwrap() {
            let file = file.unwrap();
            let name = file.strip_prefix(&root).unwrap().display().to_string();
            if !name.ends_with("/tests.rs") && !name.contains("/template/") {
                let text = std::fs::read_to_string(&file).unwrap();
                let code = not_code.replace_all(text.split("\nmod tests {").next().unwrap(), "");
                sources.insert(name, code.into_owned());
            }
        }
        Self(sources)
    }

    /// Each file that matches `pattern`, with what the pattern's first group captures there.
    pub(super) fn captures(&self, pattern: &str) -> BTreeSet<(String, String)> {
        let pattern = Regex::new(pattern).unwrap();
        let mut found = BTreeSet::new();
        for (file, code) in &self.0 {
            for capture in pattern.captures_iter(code) {
                found.insert((file.clone(), capture[1].to_owned()));
            }
        }
        assert!(!found.is_empty(), "nothing matches {pattern}");
        found
    }

    /// A module imports only those before it in `layers`, and never through the root. `above` may import any.
    pub(super) fn assert_imports_run_one_way(&self, layers: &[&str], above: &str) {
        for (file, imported) in self.captures(r"\bcrate::(\w+|\{)") {
            let module = file.split(['/', '.']).next().unwrap();
            if module != above {
                let own = layers.iter().position(|layer| *layer == module);
                let own = own.unwrap_or_else(|| panic!("{module} has no place among the layers"));
                assert!(layers[..=own].contains(&imported.as_str()), "{file} imports crate::{imported}");
            }
        }
        for (file, path) in self.captures(r"\b((?:super::)+)") {
            let depth = file.trim_end_matches("/mod.rs").split('/').count();
            assert!(path.matches("super").count() < depth, "{file} reaches the root by {path}");
        }
    }

    /// In every folder, no circle of imports passes through a subfolder. The folder's `mod.rs` stands apart: it holds
    /// what its members share, and calls them.
    pub(super) fn assert_no_circle_through_a_folder(&self) {
        let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
        for (file, path) in self.captures(r"\b((?:crate|super)::(?:\w+::)*(?:\{[^;]*\}|\w+))") {
            let own: Vec<&str> = file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect();
            for imported in modules(&own, &path) {
                // Where the two paths part, one member of a folder imports another.
                if let Some(at) = own.iter().zip(&imported).position(|(own, imported)| own != imported) {
                    imports.entry(own[..=at].join("/")).or_default().insert(imported[..=at].join("/"));
                }
            }
        }
        let is_folder = |module: &&String| self.0.keys().any(|file| file.starts_with(&format!("{module}/")));
        let mut circles = Vec::new();
        for folder in imports.keys().filter(is_folder) {
            let (mut trails, mut seen) = (vec![vec![folder]], BTreeSet::new());
            while let Some(trail) = trails.pop() {
                for next in imports.get(trail[trail.len() - 1]).into_iter().flatten().filter(|next| seen.insert(*next))
                {
                    if next == folder { &mut circles } else { &mut trails }.push([&trail[..], &[next]].concat());
                }
            }
        }
        assert!(circles.is_empty(), "each of these imports the next: {circles:#?}");
    }

    pub(super) fn types(&self) -> BTreeSet<(String, String)> {
        // An indented `type` is a trait's, and so has the trait's name for it.
        self.captures(r"(?m)^(?:\s*(?:pub\S* )?(?:struct|enum|trait)|(?:pub\S* )?type) (\w+)")
    }

    /// An engine is named only in files of its name, in the module beside them, and in `exceptions`.
    pub(super) fn assert_engines_keep_to_their_files(&self, exceptions: &[&str]) {
        for (file, engine) in self.captures(r"(?i)(duckdb|snowflake)") {
            let engine = engine.to_lowercase();
            let mut is_allowed = exceptions.contains(&file.as_str());
            is_allowed |= file.split(['/', '.']).any(|part| part == engine);
            if let Some(folder) = file.strip_suffix("mod.rs") {
                is_allowed |= self.0.keys().any(|other| {
                    other.starts_with(&format!("{folder}duckdb")) || other.starts_with(&format!("{folder}snowflake"))
                });
            }
            assert!(is_allowed, "{file} names {engine}");
        }
    }

    pub(super) fn assert_wildcards_on_model_enums_refuse(&self) {
        let of_model = Regex::new(&format!(r"\b(?:{})::[A-Z][a-z].*=>", model_enums().join("|"))).unwrap();
        let wildcard = Regex::new(r"^(?:Some\()?(?:_|other)\)? =>").unwrap();
        let refusal = Regex::new(r"=> (?:Err\(|return (?:Err\(|None))").unwrap();
        let mut wildcards = 0;
        for (file, code) in &self.0 {
            let lines: Vec<&str> = code.lines().filter(|line| !line.trim().is_empty()).collect();
            for (at, line) in lines.iter().enumerate() {
                if wildcard.is_match(line.trim_start())
                    && arms_before(&lines, at).iter().any(|arm| of_model.is_match(arm))
                {
                    assert!(refusal.is_match(line), "{file}: {line}");
                    wildcards += 1;
                }
            }
        }
        assert!(wildcards > 0);
    }
}

/// What a path such as `super::a::{b, c::D}` names, from the crate's root.
fn modules<'a>(own: &[&'a str], path: &'a str) -> Vec<Vec<&'a str>> {
    let (start, list) = path.split_once('{').unwrap_or((path, ""));
    let mut module = own.to_vec();
    for part in start.split("::").filter(|part| !part.is_empty()) {
        match part {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            _ => module.push(part),
        }
    }
    let member = |item: &'a str| module.iter().copied().chain(item.trim().split("::")).collect();
    list.trim_end_matches('}').split(',').map(member).collect()
}

pub(super) fn assert_distinct(types: impl IntoIterator<Item = (String, String)>) {
    let (mut homes, mut shared) = (BTreeMap::new(), Vec::new());
    for (file, name) in types {
        shared.extend(homes.insert(name.clone(), file.clone()).map(|other| format!("{name}: {other}, {file}")));
    }
    assert!(shared.is_empty(), "types share a name: {shared:#?}");
}

/// The first lines of the arms above the one at `at`, going by rustfmt's indentation.
fn arms_before<'a>(lines: &[&'a str], at: usize) -> Vec<&'a str> {
    let mut arms = Vec::new();
    for line in lines[..at].iter().rev() {
        if indentation(line) < indentation(lines[at]) {
            break;
        } else if indentation(line) == indentation(lines[at]) {
            arms.push(*line);
        }
    }
    arms
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub(super) fn model_enums() -> Vec<String> {
    let defined = Code::of("guest/model/src").captures(r"(?m)^(?:pub enum |    )([A-Z]\w+) \{$");
    defined.into_iter().map(|(_, name)| name).filter(|name| name != "Self").collect()
}

#[test]
#[should_panic(expected = "each of these imports the next")]
fn a_circle_between_subfolders_is_caught() {
    let files = [("steps/a/x.rs", "use crate::steps::b::y::Y;"), ("steps/b/y.rs", "use super::super::{a::x, c};")];
    Code(files.map(|(file, code)| (file.into(), code.into())).into()).assert_no_circle_through_a_folder();
}
