//! Which values must not be shown: those of a column with a tag, an inherited tag or a masking policy.

use std::collections::BTreeMap;

use snowplan_model::protocol::Refusal;

use super::facts::{Facts, TableFacts};
use crate::base::checksum;
use crate::spec::Spec;
use crate::spec::columns::Preset;

/// Of the column with this folded name, by what it has itself or inherits.
pub(crate) fn is_hidden(spec: &Spec, live: &TableFacts, key: &str) -> bool {
    let is_own = |name: &String| spec.fold(name) == key;
    let mut own = live.live_columns().iter().filter(|column| column.policy.is_some() || column.has_unseen_tags);
    live.hides_values(spec)
        && (live.inherits_tags
            || !spec.tags.is_empty()
            || spec.parent.as_ref().is_some_and(|own| !own.tags.is_empty() && !spec.works_out(key))
            || spec.declared(key).is_some_and(|declared| !declared.tags.is_empty())
            || live.tags.iter().any(|tag| tag.column.as_ref().is_none_or(is_own))
            || own.any(|column| is_own(&column.name)))
}

/// A path, with a checksum in place of each piece that fills a hidden column.
pub(crate) fn shown_path(spec: &Spec, live: &TableFacts, path: &str) -> String {
    if !live.hides_values(spec) {
        return path.into();
    }
    let mut pieces = BTreeMap::new();
    for column in spec.columns.iter().filter(|column| is_hidden(spec, live, &spec.fold(&column.name))) {
        if let Some(Preset::FromPath(regex)) = &column.preset {
            pieces.extend(regex.captures(path).and_then(|groups| groups.get(1)).map(|own| (own.start(), own.end())));
        }
    }
    let mut start = 0;
    for folder in path.split_inclusive('/').filter(|folder| !spec.source.ignores_folders && folder.ends_with('/')) {
        if let Some((name, _)) = folder.split_once('=')
            && is_hidden(spec, live, &spec.key_of_field(name))
        {
            pieces.insert(start + name.len() + 1, start + folder.len() - 1);
        }
        start += folder.len();
    }
    let (mut shown, mut done) = (String::new(), 0);
    for (start, end) in pieces {
        if end > done {
            let start = start.max(done);
            shown.push_str(&format!("{}#{}", &path[done..start], checksum::of(&path[start..end])));
            done = end;
        }
    }
    shown + &path[done..]
}

/// A sentence, with every path of the batch as [`shown_path`] has it.
pub(crate) fn in_text(spec: &Spec, facts: &Facts, text: &str) -> String {
    let mut text = text.to_owned();
    if !facts.table.hides_values(spec) {
        return text;
    }
    for file in &facts.files {
        let shown = shown_path(spec, &facts.table, &facts.path(file));
        if shown != facts.path(file) {
            // A sentence may name a file from its folder.
            text = text.replace(&facts.path(file), &shown);
            let own: Vec<&str> = shown.rsplit('/').take(file.name.split('/').count()).collect();
            text = text.replace(&file.name, &own.into_iter().rev().collect::<Vec<_>>().join("/"));
        }
    }
    text.replace(&facts.folder, &shown_path(spec, &facts.table, &facts.folder))
}

pub(crate) fn in_refusal(spec: &Spec, facts: &Facts, refusal: Refusal) -> Refusal {
    let advice = refusal.advice.as_ref().map(|advice| in_text(spec, facts, advice));
    Refusal { message: in_text(spec, facts, &refusal.message), advice, ..refusal }
}
