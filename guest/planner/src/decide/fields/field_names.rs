//! The names of the files' fields, and the settings that map one to a column or leave it out.

use std::collections::BTreeSet;

use snowplan_model::suggest::nearest;

use crate::base::advice;
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::spec::select::Segment;
use crate::sql::names::RESERVED_PREFIX;
use crate::stored::facts::{Facts, Field};

/// The name under which a field is loaded, unless the request gives it another.
pub(crate) fn name_of(field: &Field) -> &str {
    field.column.as_ref().unwrap_or(&field.name)
}

/// The folded JSON keys at which the request's paths start.
pub(crate) fn selected_keys(spec: &Spec) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for column in &spec.columns {
        let Some(Derived::Select(select)) = &column.derived else { continue };
        for own in select.alternatives() {
            if let Some(Segment::Key(key)) = own.path.first() {
                keys.insert(spec.fold(key));
            }
        }
    }
    keys
}

/// What `Order ID`, `orderId` and `order_id` have in common.
pub(crate) fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The advice for a live key that no file has, if a new field may be it.
pub(crate) fn as_renamed<'n>(
    spec: &Spec,
    facts: &Facts,
    key: &str,
    offered: impl Iterator<Item = &'n String>,
) -> Option<String> {
    let live: BTreeSet<String> = facts.table.live_columns().iter().map(|column| spec.fold(&column.name)).collect();
    if !live.contains(&spec.fold(key)) {
        return None;
    }
    let new: Vec<&str> = offered.filter(|name| !live.contains(&spec.fold(name))).map(String::as_str).collect();
    let near = new.iter().copied().find(|name| letters(name) == letters(key)).or_else(|| nearest(key, new))?;
    Some(format!("if {near:?} is that column, {}", advice::set(&["columns", spec.written_name(key)], "from", near)))
}

/// The advice that leaves out the fields which no load can write.
pub(crate) fn only_writable(spec: &Spec, facts: &Facts) -> String {
    let generated = facts.table.live_columns().iter().filter(|column| column.generated);
    let mut seen: BTreeSet<String> = generated.map(|column| spec.fold(&column.name)).collect();
    let fields = facts.layouts.iter().flat_map(|layout| &layout.fields).map(name_of);
    let offered: Vec<&str> = match &spec.target_columns {
        Some(targets) => targets.iter().map(String::as_str).collect(),
        None => fields
            .filter(|name| spec.takers(name).is_empty())
            .chain(spec.columns.iter().map(|column| column.name.as_str()))
            .collect(),
    };
    let mut names = Vec::new();
    for name in offered {
        let plain = name.trim().to_lowercase();
        if !plain.is_empty() && !plain.starts_with(RESERVED_PREFIX) && seen.insert(spec.fold(name)) {
            names.push(name);
        }
    }
    format!("to leave it out {}", advice::set(&[], "target_columns", names))
}
