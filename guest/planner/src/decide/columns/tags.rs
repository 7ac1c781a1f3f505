//! Which tags must be set or unset. Only differences are sent.

use std::collections::BTreeMap;

use super::holders::Holders;
use super::{LoadColumn, State};
use crate::spec::columns::Tags;
use crate::spec::{Spec, TagSync};
use crate::sql::names::{Ident, ObjectName};
use crate::stored::facts::{Facts, LiveTag};

/// The tags of the table itself, or of one column.
#[derive(Default)]
pub(crate) struct TagChange {
    /// Declared, and not yet in force with this value. Setting replaces a value, so nothing is unset first.
    pub(crate) set: Tags,
    pub(crate) unset: Vec<ObjectName>,
    /// Everything that must be there afterwards, for a table or column that is being created.
    pub(crate) all: Tags,
}

/// By column; `None` is the table.
pub(crate) type TagChanges = BTreeMap<Option<Ident>, TagChange>;

pub(crate) fn decide(spec: &Spec, facts: &Facts, columns: &[LoadColumn], holders: &Holders) -> TagChanges {
    let mut changes = TagChanges::new();
    if !spec.abilities().has_tags {
        return changes;
    }
    let mut declared: BTreeMap<Option<Ident>, &Tags> = BTreeMap::new();
    if spec.tag_sync != TagSync::Off {
        declared.insert(None, &spec.tags);
        let live = facts.table.live_columns().iter().filter_map(|column| Ident::new(&column.name).ok());
        let new = columns.iter().filter(|column| column.state == State::New).map(|column| column.name.clone());
        let names: BTreeMap<String, Ident> = live.chain(new).map(|name| (spec.fold(name.as_str()), name)).collect();
        for column in &spec.columns {
            declared.extend(names.get(&spec.fold(&column.name)).map(|name| (Some(name.clone()), &column.tags)));
        }
    }
    for (owner, tags) in &declared {
        changes.insert(owner.clone(), TagChange { set: (*tags).clone(), unset: Vec::new(), all: (*tags).clone() });
    }
    if let Some(parent) = spec.parent.as_ref().filter(|own| !own.tags.is_empty() && spec.tag_sync != TagSync::Off) {
        let live = facts.table.live_columns().iter().filter_map(|column| Ident::new(&column.name).ok());
        for name in live
            .chain(columns.iter().map(|own| own.name.clone()))
            .filter(|name| !spec.works_out(&spec.fold(name.as_str())))
        {
            let change = changes.entry(Some(name)).or_default();
            for (tag, value) in &parent.tags {
                change.set.entry(tag.clone()).or_insert_with(|| value.clone());
                change.all.entry(tag.clone()).or_insert_with(|| value.clone());
            }
        }
    }
    for (owner, name, live) in facts.table.tags.iter().filter_map(parse) {
        let change = changes.entry(owner).or_default();
        match change.all.get(&name) {
            Some(value) if *value == live.value => drop(change.set.remove(&name)),
            Some(_) => {}
            None if spec.tag_sync == TagSync::Exact && live.manual => change.unset.push(name),
            None => drop(change.all.insert(name, live.value.clone())),
        }
    }
    let is_written = |name: &Ident| columns.iter().any(|column| column.name == *name);
    for (holder, source) in holders.0.iter().filter(|(holder, _)| spec.tag_sync != TagSync::Off && is_written(holder)) {
        let tags = changes.get(&Some(source.clone())).map(|change| change.all.clone()).unwrap_or_default();
        let change = changes.entry(Some(holder.clone())).or_default();
        for (name, value) in tags {
            let is_live = change.unset.extract_if(.., |own| *own == name).count() > 0;
            if !is_live && !change.all.contains_key(&name) {
                change.set.insert(name.clone(), value.clone());
            }
            change.all.entry(name).or_insert(value);
        }
    }
    changes
}

pub(crate) fn parse(live: &LiveTag) -> Option<(Option<Ident>, ObjectName, &LiveTag)> {
    let [database, schema, name] = live.tag.clone().map(|part| Ident::new(part).ok());
    let owner = live.column.as_ref().map(Ident::new).transpose().ok()?;
    Some((owner, ObjectName::new(database, schema, name?), live))
}
