//! Warns of a `from` that finds no field, or hides one.

use snowplan_model::plan::{Note, WarningCode};

use crate::decide::fields::incoming::Incoming;
use crate::spec::Spec;
use crate::stored::facts::Facts;

pub(crate) fn warn(spec: &Spec, facts: &Facts, incoming: &[Incoming], notes: &mut Vec<Note>) {
    if facts.is_empty() {
        return;
    }
    for column in &spec.columns {
        let Some(from) = &column.from else { continue };
        let key = spec.fold(&column.name);
        let is_wanted = spec.target_columns.as_ref().is_none_or(|names| spec.lists(names, &key));
        if is_wanted && !incoming.iter().any(|own| own.key == key) {
            notes.push(Note::warning(
                WarningCode::MissingColumn,
                format!("no file has the field {from:?}, which fills {}", column.name),
            ));
        }
        let is_hidden = spec.takers(&column.name).is_empty()
            && facts.layouts.iter().any(|layout| layout.has(spec, from) && layout.has(spec, &column.name));
        if is_wanted && is_hidden {
            notes.push(Note::warning(
                WarningCode::ShadowedField,
                format!(
                    "the field {0:?} is left out, as {from:?} fills the column {0}; another column's from can name it",
                    column.name
                ),
            ));
        }
    }
}
