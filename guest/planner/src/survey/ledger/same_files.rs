//! Finds the files that are recorded as loaded under another spelling of their path.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::protocol::questions::{Answer, Ask};

use crate::ask::questions::{Asked, Questions, ReplyRow, misanswered};
use crate::stored::facts::Facts;
use crate::stored::ledger::{content_id, file_name};

/// Gives their names in the batch. The host is asked only where an entry has a file's content and its last name.
pub(crate) fn find(
    questions: &mut Questions,
    facts: &Facts,
    recorded: &BTreeMap<&str, Vec<ReplyRow>>,
) -> Asked<BTreeSet<String>> {
    let mut unrecorded: BTreeMap<(String, String), Vec<String>> = BTreeMap::new();
    for file in &facts.files {
        let (name, content) = (file_name(facts, file), content_id(file));
        if !recorded.get(name.as_str()).into_iter().flatten().any(|row| row.text("content_id") == content) {
            unrecorded.entry((last_name(&name), content)).or_default().push(name);
        }
    }
    let mut pairs = Vec::new();
    for (entry, rows) in recorded {
        for row in rows {
            for name in unrecorded.get(&(last_name(entry), row.text("content_id").into())).into_iter().flatten() {
                pairs.push([name.clone(), format!("{}{entry}", unescaped(row.text("origin")))]);
            }
        }
    }
    let paths: BTreeSet<&String> = pairs.iter().flatten().collect();
    if paths.is_empty() {
        return Ok(BTreeSet::new());
    }
    let arguments = paths.iter().map(|path| (*path).clone()).collect();
    let Answer::Paths(resolved) = questions.look_up("see where the recorded files are", Ask::RealPaths(arguments))?
    else {
        return Err(misanswered().into());
    };
    let real: BTreeMap<&String, String> = paths.into_iter().zip(resolved).collect();
    let same = pairs.iter().filter(|[name, entry]| real.get(name) == real.get(entry));
    Ok(same.map(|[name, _]| name.clone()).collect())
}

fn last_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).into()
}

/// An origin is stored as a glob that matches only itself.
fn unescaped(origin: &str) -> String {
    origin.replace("[*]", "*").replace("[?]", "?").replace("[[]", "[")
}
