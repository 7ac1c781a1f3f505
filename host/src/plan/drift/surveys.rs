//! Compares the facts of a saved plan with those of a new survey.
//!
//! Only compiled plans decide whether one may run. Facts are read loosely, so a key that is unknown here costs no more
//! than a vaguer message.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::stale;
use crate::error::Error;
use crate::plan::Facts;

const MOST_DETAILS: usize = 10;

pub(crate) struct Surveys {
    saved: Value,
    now: Value,
}

impl Surveys {
    pub(crate) fn new(saved: &str, now: &str) -> Result<Self, Error> {
        let parse = |json| serde_json::from_str(json).map_err(Error::internal);
        Ok(Self { saved: parse(saved)?, now: parse(now)? })
    }

    /// The new facts, less the schema or record of loaded files that the plan creates "unless it exists". Loads into
    /// other tables create those too, and the plan is none the worse for finding them there.
    ///
    /// The first is to be compared, and has the saved turn: any load counts that up. The second is to be run.
    pub(crate) fn reconciled(&self) -> Result<[Facts; 2], Error> {
        let mut facts = self.now.clone();
        let is_absent = self.now["table"]["columns"].is_null();
        if is_absent
            && self.saved["table"]["schema_missing"] == true
            && let Some(table) = facts.get_mut("table").and_then(Value::as_object_mut)
        {
            table.insert("schema_missing".into(), true.into());
        }
        if (is_absent || self.now["ledger"]["has_entries"] == false)
            && self.saved["ledger"].is_null()
            && let Some(facts) = facts.as_object_mut()
        {
            facts.shift_remove("ledger");
        }
        let to_run = Facts::from_json(&facts.to_string())?;
        if let Some(facts) = facts.as_object_mut() {
            facts.shift_remove("turn");
            facts.extend(self.saved.get("turn").map(|turn| ("turn".into(), turn.clone())));
        }
        Ok([Facts::from_json(&facts.to_string())?, to_run])
    }

    /// A difference, if a file whose checksum was saved has another.
    pub(crate) fn other_content(&self) -> Option<String> {
        let now = by_name("", &self.now["files"]);
        let differs =
            |saved: &Value| now.get(text(&saved["name"])).is_none_or(|now| now["version"] != saved["version"]);
        let mut pinned = items(&self.saved["files"]).filter(|saved| !saved["version"].is_null());
        pinned.any(differs).then(|| "the plan is only for the content that was surveyed".into())
    }

    /// The refusal of a plan that now compiles with this `difference`.
    pub(crate) fn explain(&self, difference: String) -> Error {
        let mut causes = vec![("the table", self.table()), ("the files", self.files()), ("the plugin", self.plugin())];
        causes.retain(|(_, details)| !details.is_empty());
        if causes.is_empty() {
            // What is read from the files depends on the table, so it only counts if nothing else has changed.
            causes.push(("the files", vec!["their rows or columns are not the ones that were surveyed".into()]));
        }
        let subjects: Vec<&str> = causes.iter().map(|(subject, _)| *subject).collect();
        let verb = if matches!(subjects[..], ["the table" | "the plugin"]) { "has" } else { "have" };
        let assumed = items(&self.saved["notes"]).filter(|note| note["kind"] == "assumption");
        let assumed = assumed.map(|note| format!("it was made without facts, assuming that {}", text(&note["text"])));
        let details = causes.into_iter().flat_map(|(_, details)| shortened(details)).chain(assumed).chain([difference]);
        stale(&format!("{} {verb} changed", subjects.join(" and ")), details.collect())
    }

    fn table(&self) -> Vec<String> {
        let (saved, now) = (&self.saved["table"], &self.now["table"]);
        match (saved["columns"].is_null(), now["columns"].is_null()) {
            (true, false) => return vec!["the table exists, and the plan would create it".into()],
            (false, true) => return vec!["the table no longer exists".into()],
            _ => {}
        }
        let mut details = compare(by_name("", &saved["columns"]), by_name("", &now["columns"]), |name, saved, now| {
            match (saved.map(|column| text(&column["type"])), now.map(|column| text(&column["type"]))) {
                (None, _) => format!("column {name} is new"),
                (_, None) => format!("column {name} is gone"),
                (Some(saved), Some(now)) if saved != now => format!("column {name} was {saved}, and is {now}"),
                _ => format!("column {name} is defined differently"),
            }
        });
        if details.is_empty() && saved["columns"] != now["columns"] {
            details.push("the columns are in another order".into());
        }
        if saved["schema_missing"] != true && now["schema_missing"] == true {
            details.push("the table's schema does not exist".into());
        }
        let keys = [saved, now].into_iter().filter_map(Value::as_object).flat_map(|table| table.keys());
        let others: BTreeSet<&String> = keys
            .filter(|key| !["columns", "schema_missing", "surveyed"].contains(&key.as_str()) && saved[key] != now[key])
            .collect();
        details.extend(others.into_iter().map(|key| format!("the table differs in: {key}")));
        details
    }

    fn files(&self) -> Vec<String> {
        let is_pinned = items(&self.saved["files"]).any(|file| !file["version"].is_null());
        // A layout's number depends on the other files.
        let files = |facts: &Value| -> BTreeMap<String, (Value, Value)> {
            let version = |file: &Value| if is_pinned { file["version"].clone() } else { Value::Null };
            let content = |(name, file): (String, &Value)| (name, (file["size"].clone(), version(file)));
            by_name(text(&facts["folder"]), &facts["files"]).into_iter().map(content).collect()
        };
        let skipped = |facts: &Value| facts["ledger"]["skipped"].as_u64().unwrap_or(0);
        let gone = if skipped(&self.now) > 0 { "is loaded already, or gone" } else { "is gone" };
        let mut details = compare(files(&self.saved), files(&self.now), |name, saved, now| match (saved, now) {
            (None, _) => format!("{name} is new"),
            (_, None) => format!("{name} {gone}"),
            _ => format!("{name} has other content"),
        });
        let superseded = |facts: &Value| items(&facts["ledger"]["superseded"]).cloned().collect::<Vec<_>>();
        if details.is_empty() && superseded(&self.saved) != superseded(&self.now) {
            details.push("some of them have been recorded as loaded since".into());
        }
        details
    }

    fn plugin(&self) -> Vec<String> {
        let (saved, now) = (&self.saved["rule"], &self.now["rule"]);
        let name = text(&now["plugin"]);
        // A plugin is not asked about an empty batch, and may answer differently about other columns.
        if saved.is_null() || now.is_null() {
            Vec::new()
        } else if saved["sha256"] != now["sha256"] {
            vec![format!("{name} had the digest {}, and has {}", text(&saved["sha256"]), text(&now["sha256"]))]
        } else if saved["input"] == now["input"] && saved["decision"] != now["decision"] {
            vec![format!("{name} decides otherwise")]
        } else {
            Vec::new()
        }
    }
}

/// Describes each name whose value is not the same on both sides.
fn compare<T: PartialEq>(
    saved: BTreeMap<String, T>,
    now: BTreeMap<String, T>,
    describe: impl Fn(&str, Option<&T>, Option<&T>) -> String,
) -> Vec<String> {
    let names: BTreeSet<&String> = saved.keys().chain(now.keys()).collect();
    let differing = names.into_iter().filter(|name| saved.get(*name) != now.get(*name));
    differing.map(|name| describe(name, saved.get(name), now.get(name))).collect()
}

fn shortened(mut details: Vec<String>) -> Vec<String> {
    if let more @ 1.. = details.len().saturating_sub(MOST_DETAILS) {
        details.truncate(MOST_DETAILS);
        details.push(format!("and {more} more"));
    }
    details
}

fn by_name<'a>(prefix: &str, list: &'a Value) -> BTreeMap<String, &'a Value> {
    items(list).map(|item| (format!("{prefix}{}", text(&item["name"])), item)).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn explained(saved: Value, now: Value) -> Error {
        Surveys { saved, now }.explain("step 1 differs".into())
    }

    #[test]
    fn a_plugin_is_named_with_both_digests() {
        let facts = |digest| json!({ "rule": { "plugin": "rules/a.wasm", "sha256": digest } });
        let error = explained(facts("aa"), facts("bb"));
        assert_eq!(error.message(), "the plan cannot be applied: the plugin has changed");
        assert_eq!(error.details(), ["rules/a.wasm had the digest aa, and has bb", "step 1 differs"]);
    }

    #[test]
    fn a_plugin_is_not_blamed_for_answering_about_other_columns() {
        let facts = |kind| {
            let rule = json!({ "sha256": "aa", "input": kind, "decision": kind });
            json!({ "table": { "columns": [{ "name": "a", "type": kind }] }, "rule": rule })
        };
        let error = explained(facts("DATE"), facts("TEXT"));
        assert_eq!(error.message(), "the plan cannot be applied: the table has changed");
        assert_eq!(error.details()[0], "column a was DATE, and is TEXT");
    }

    #[test]
    fn a_long_list_of_files_is_cut_short() {
        let files: Value = (10..40).map(|n| json!({ "name": format!("{n}.csv") })).collect();
        let error = explained(json!({}), json!({ "folder": "in/", "files": files }));
        assert_eq!(error.details()[9..], ["in/19.csv is new", "and 20 more", "step 1 differs"]);
    }
}
