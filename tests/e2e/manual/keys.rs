//! Writes the reference of keys from the request's JSON Schema. `INSTA_UPDATE=always` saves it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::read;
use crate::support::site::{exits, program, repository};

const PAGE: &str = "docs/reference/keys.md";
const OPENING: &str = "# The keys of a request

<!-- Generated from the JSON Schema. Edit the comments in guest/model/src/request/, and see CONTRIBUTING.md. -->

A request is TOML or JSON. Relative paths start at its file, and an unknown key is an error. A key that takes true or
false is false by default, unless its entry says otherwise. [What a load means](loads.md) has the rules behind the keys,
and [Pipelines](../guides/pipelines.md) the keys that a file of several requests adds.
";

struct Schema(Value);

impl Schema {
    /// Follows references and alternatives down to plain types and constants.
    fn leaves<'a>(&'a self, node: &'a Value) -> Vec<&'a Value> {
        if let Some(name) = node["$ref"].as_str() {
            return self.leaves(self.0.pointer(&name[1..]).unwrap());
        }
        match node["anyOf"].as_array().or(node["oneOf"].as_array()).filter(|_| node["type"].is_null()) {
            Some(cases) => cases.iter().flat_map(|case| self.leaves(case)).collect(),
            None => vec![node],
        }
    }

    /// The heading and the definition of a key that has keys of its own.
    fn section<'a>(&'a self, key: &str, node: &'a Value) -> Option<(String, &'a Value)> {
        let [leaf, ..] = self.leaves(node)[..] else { return None };
        let forms = [(leaf, format!("[{key}]")), (&leaf["items"], format!("[[{key}]]"))];
        let forms = forms.into_iter().chain([(&leaf["additionalProperties"], format!("[{key}.NAME]"))]);
        forms.map(|(own, heading)| (heading, self.leaves(own)[0])).find(|(_, own)| own["properties"].is_object())
    }

    fn row(&self, key: &str, node: &Value) -> String {
        let (mut takes, mut meaning) = (Vec::new(), vec![sentences(node)]);
        for leaf in self.leaves(node) {
            let Some(word) = leaf["const"].as_str() else {
                let types = leaf["type"].as_array().map_or(std::slice::from_ref(&leaf["type"]), Vec::as_slice);
                takes.extend(types.iter().filter_map(|own| in_words(own.as_str().unwrap())).map(String::from));
                continue;
            };
            takes.push(format!("`{word}`"));
            // One word would only repeat the value.
            meaning.extend(Some(sentences(leaf)).filter(|own| own.contains(' ')).map(|own| format!("`{word}`: {own}")));
        }
        if let Some((heading, _)) = self.section(key, node) {
            let anchor: String = heading.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect();
            takes = vec![format!("[Keys](#{anchor})")];
        }
        format!("| `{key}` | {} | {} |\n", takes.join(", "), meaning.join("<br>"))
    }

    fn table(&self, heading: &str, opening: &str, definition: &Value) -> String {
        let rows = keys(definition).into_iter().map(|key| self.row(key, &definition["properties"][key]));
        format!("\n## {heading}\n\n{opening}| Key | Takes | Meaning |\n|---|---|---|\n{}", rows.collect::<String>())
    }

    fn page(&self) -> String {
        let sections = keys(&self.0).into_iter().filter_map(|key| self.section(key, &self.0["properties"][key]));
        let tables =
            sections.map(|(heading, own)| self.table(&format!("`{heading}`"), &(sentences(own) + "\n\n"), own));
        [OPENING.into(), self.table("At the top", "", &self.0)].into_iter().chain(tables).collect()
    }
}

fn keys(definition: &Value) -> BTreeSet<&str> {
    definition["properties"].as_object().unwrap().keys().map(String::as_str).collect()
}

fn sentences(node: &Value) -> String {
    node["description"].as_str().unwrap().replace('\n', " ")
}

fn in_words(json_type: &str) -> Option<&'static str> {
    Some(match json_type {
        "null" => return None,
        "boolean" => "true, false",
        "integer" | "number" => "number",
        "string" => "text",
        "array" => "list",
        "object" => "table",
        other => panic!("no word for {other}"),
    })
}

#[test]
fn the_reference_is_what_the_schema_says() {
    let (schema, _) = exits(program(repository()).arg("schema"), 0);
    let page = Schema(serde_json::from_str(&schema).unwrap()).page();
    if std::env::var("INSTA_UPDATE").is_ok_and(|own| own == "always") {
        std::fs::write(repository().join(PAGE), &page).unwrap();
    }
    assert!(read(PAGE) == page, "{PAGE} is out of date: run INSTA_UPDATE=always ./dev test manual::keys");
}
