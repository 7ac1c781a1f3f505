//! A child holds its parent's keys and the values of its arrays, and the arrays hold the child's. So each side needs the
//! other's tags and policies.

use snowplan_model::protocol::Refusal;

use super::Lineage;
use crate::base::advice;
use crate::decide::columns::tags;
use crate::decide::row_shape::TypedColumn;
use crate::decide::target::Target;
use crate::spec::columns::Tags;
use crate::spec::{Spec, TagSync};
use crate::stored::facts::{Facts, LiveColumn};

/// Declares on each side the tags that the other has been given by hand.
pub(crate) fn share_live_tags(spec: &mut Spec, facts: &Facts) {
    let (mut children, keeps_tags) = (std::mem::take(&mut spec.children), spec.tag_sync == TagSync::Declared);
    for (child, found) in children.iter_mut().zip(&facts.children).filter(|_| keeps_tags) {
        let is_item = |name: &&str| !child.spec.works_out(&child.spec.fold(name));
        let of_items: Vec<Tags> = found
            .table
            .column_names()
            .into_iter()
            .filter(is_item)
            .map(|name| live_tags(&child.spec, found, Some(name)))
            .collect();
        let mut of_array = live_tags(spec, facts, Some(&child.column));
        of_array.extend(spec.parent.iter().flat_map(|own| own.tags.clone()));
        // Those that some column has for itself have only been passed up.
        let family = child.spec.family();
        let is_declared =
            |tag| family.iter().any(|own| own.columns.iter().any(|column| column.tags.contains_key(&tag)));
        of_array.retain(|tag, _| {
            !is_declared(tag.clone())
                && of_items.windows(2).all(|pair| pair[0].contains_key(tag) == pair[1].contains_key(tag))
        });
        add(&mut child.spec.tags, live_tags(spec, facts, None));
        for link in child.spec.parent.clone().into_iter().flat_map(|own| own.links) {
            declare(&mut child.spec, &link.name, live_tags(spec, facts, Some(&link.of)));
        }
        child.spec.parent.iter_mut().for_each(|parent| add(&mut parent.tags, of_array.clone()));
        share_live_tags(&mut child.spec, found);
        let passed_up = child.spec.children.iter().filter_map(|own| child.spec.declared(&child.spec.fold(&own.column)));
        let passed_up: Vec<Tags> = passed_up.map(|own| own.tags.clone()).collect();
        for tags in of_items.into_iter().chain(passed_up).chain([live_tags(&child.spec, found, None)]) {
            let own = live_tags(spec, facts, None).into_keys().chain(spec.tags.keys().cloned()).collect::<Vec<_>>();
            declare(spec, &child.column, tags.into_iter().filter(|(tag, _)| !own.contains(tag)).collect());
        }
    }
    spec.children = children;
}

/// Of a column, or with none of the table.
fn live_tags(spec: &Spec, facts: &Facts, column: Option<&str>) -> Tags {
    let own = facts
        .table
        .tags
        .iter()
        .filter(|tag| tag.column.as_ref().map(|name| spec.fold(name)) == column.map(|name| spec.fold(name)));
    own.filter_map(tags::parse).map(|(_, name, live)| (name, live.value.clone())).collect()
}

fn declare(spec: &mut Spec, column: &str, tags: Tags) {
    if let Some(at) = spec.columns.iter().position(|own| spec.fold(&own.name) == spec.fold(column)) {
        add(&mut spec.columns[at].tags, tags);
    }
}

fn add(tags: &mut Tags, more: Tags) {
    for (tag, value) in more {
        tags.entry(tag).or_insert(value);
    }
}

/// Gives the links their keys' masks, and refuses any other protection that only one side would have.
pub(in crate::decide) fn check(parent: &Target, lineage: &Lineage, child: &mut Target) -> Result<(), Refusal> {
    for (key, link) in lineage.keys.iter().zip(&lineage.links) {
        if let Some(policy) = parent.policies.get(&key.name) {
            child.policies.entry(link.name.clone()).or_insert_with(|| policy.clone());
        }
    }
    let is_masked = |live: &LiveColumn| live.policy.is_some() || live.has_unseen_tags;
    let masks = |target: &Target, column: &TypedColumn| target.live_column(&column.name).is_some_and(is_masked);
    let is_item = |name: &str| !child.spec.works_out(&child.spec.fold(name));
    let written = child.columns.iter().map(|own| own.name.as_str()).filter(|name| is_item(name));
    let mut keys = lineage.keys.iter().zip(&lineage.links);
    let bare_link =
        keys.find(|(key, link)| masks(parent, key) && !masks(child, link) && !child.policies.contains_key(&link.name));
    let masked_item = child.live.live_columns().iter().find(|own| is_masked(own) && is_item(&own.name));
    // Where some of the child's columns are masked, someone has chosen to leave the others bare.
    let is_bare = |name: &&str| masked_item.is_none() || !child.live.column_names().contains(name);
    let (array, is_masked_array) =
        (format!("{}.{}", parent.name, lineage.array.name.as_str()), masks(parent, &lineage.array));
    let of_child = |name: &str| format!("{}.{name}", child.name);
    let (holder, source) = match (bare_link, written.into_iter().find(is_bare), masked_item) {
        _ if parent.spec.shows_values => return Ok(()),
        _ if (parent.live.has_row_policy && !child.live.has_row_policy)
            || (parent.live.has_other_policies && !child.live.has_other_policies) =>
        {
            (child.name.to_string(), parent.name.to_string())
        }
        (Some((key, link)), ..) => (of_child(link.name.as_str()), format!("{}.{}", parent.name, key.name.as_str())),
        (_, Some(name), _) if is_masked_array => (of_child(name), array),
        (.., Some(item)) if !is_masked_array => (array, of_child(&item.name)),
        _ => return Ok(()),
    };
    let shown = advice::set(&[], "show_values", true);
    Err(Refusal::data(
        format!("{holder} would hold the values of {source}, whose policy or tags it cannot be given"),
        format!("give it a protection of its own, creating it first if need be; to store them unprotected {shown}"),
    ))
}
