//! The settings that suit the files' names, objects and arrays. Only a load that flattens has looked into the last two.

use std::collections::BTreeSet;

use snowplan_model::suggestion::{SuggestedValue, Suggestion};

use crate::base::advice;
use crate::decide::Load;
use crate::sql::snake_case::snake_case;
use crate::sql::types::ColumnType;

/// Not where two names would become one.
pub(super) fn names(load: &Load) -> Option<Suggestion> {
    let (mut is_wanted, mut collides) = (false, false);
    for own in load.family() {
        let names: Vec<&str> =
            own.batch.supplied().map(|column| column.field.as_str()).filter(|name| !name.is_empty()).collect();
        is_wanted |= names.iter().any(|name| snake_case(name) != name.to_lowercase());
        collides |= names.iter().map(|name| snake_case(name)).collect::<BTreeSet<_>>().len() < names.len();
    }
    let suggestion = advice::settled("column_names", "snake_case", "so that no name needs quotes in SQL");
    (is_wanted && !collides).then(|| Suggestion { key: vec!["column_names".into()], ..suggestion })
}

/// A key is `flatten`, or `children` and an array's column, and then perhaps a key of that child.
pub(super) fn of(load: &Load) -> Vec<Suggestion> {
    let (batch, mut found) = (&load.batch, Vec::new());
    let settled = |key: Vec<String>, value: String, reason: &str| Suggestion {
        key,
        value: SuggestedValue::Settled(value),
        reason: reason.into(),
        columns: Vec::new(),
    };
    let (levels, fields) =
        (batch.spec.source.flatten as usize, || batch.facts.layouts.iter().flat_map(|layout| &layout.fields));
    if let Some(deepest) = fields().filter(|field| field.has_objects).map(|field| field.keys().len()).max() {
        found.push(settled(vec!["flatten".into()], deepest.to_string(), "objects become columns, to this depth"));
    }
    for column in batch.supplied().filter(|own| matches!(own.data_type, ColumnType::Json(_))) {
        let mut own = fields().filter(|field| batch.spec.key_of_field(&field.name) == column.key);
        if own.all(|field| !field.has_objects && field.keys().len() <= levels) {
            found.push(settled(
                vec!["children".into(), column.name.as_str().into()],
                "{}".into(),
                "a row for each item",
            ));
        }
    }
    for (lineage, child) in &load.children {
        let within = |own: Suggestion| Suggestion {
            key: [vec!["children".into(), lineage.array.name.as_str().into()], own.key].concat(),
            ..own
        };
        found.extend(of(child).into_iter().map(within));
    }
    found
}
