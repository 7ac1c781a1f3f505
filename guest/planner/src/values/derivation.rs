//! Names each stage on a value's way from raw to typed, so that a statement writes it once.

use std::collections::{BTreeMap, BTreeSet};

use crate::sql::layers::Layers;
use crate::sql::pretty::aliased;

const MAX_STEM_CHARS: usize = 20;
/// With more columns than this, stems are numbers: names would make up a third of the SQL.
const MAX_NAMED_COLUMNS: usize = 24;

/// In the order that they are computed. Each may read the names of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Layer {
    Texts,
    Respelled(usize),
    Typed,
    /// A column that is staged in several forms.
    Combined,
    Proofs,
}

impl Layer {
    fn name(self) -> String {
        match self {
            Self::Texts => "texts".into(),
            Self::Respelled(round) => format!("respelled{round}"),
            Self::Typed => "typed".into(),
            Self::Combined => "combined".into(),
            Self::Proofs => "proofs".into(),
        }
    }
}

/// The last word of a name.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Raw,
    Text,
    Respelled,
    Value,
    Misfit,
    Ambiguous,
}

impl Role {
    const ALL: [Self; 6] = [Self::Raw, Self::Text, Self::Respelled, Self::Value, Self::Misfit, Self::Ambiguous];

    fn word(self) -> &'static str {
        match self {
            Self::Raw => "raw",
            Self::Text => "text",
            Self::Respelled => "respelled",
            Self::Value => "value",
            Self::Misfit => "misfit",
            Self::Ambiguous => "ambiguous",
        }
    }
}

/// An item of a layer's select list.
pub(crate) struct Named {
    pub(crate) layer: Layer,
    item: String,
}

impl Named {
    pub(crate) fn new(layer: Layer, value: &str, name: &str) -> Self {
        Self { layer, item: aliased(value, name) }
    }
}

pub(crate) fn add_layers<'n>(query: &mut Layers, named: impl IntoIterator<Item = &'n Named>) {
    let mut layers: BTreeMap<Layer, Vec<String>> = BTreeMap::new();
    for Named { layer, item } in named {
        layers.entry(*layer).or_default().push(item.clone());
    }
    for (layer, items) in layers {
        query.add(&layer.name(), &items);
    }
}

/// The stages of one raw value. Their names share a stem.
pub(crate) struct Derivation {
    stem: String,
    rounds: usize,
    pub(crate) named: Vec<Named>,
}

impl Derivation {
    pub(crate) fn name(&self, role: Role) -> String {
        format!("{}_{}", self.stem, role.word())
    }

    /// Each of these gives the name by which later layers read `value`.
    pub(crate) fn add(&mut self, layer: Layer, role: Role, value: &str) -> String {
        let name = self.name(role);
        self.named.push(Named::new(layer, value, &name));
        name
    }

    pub(crate) fn text(&mut self, value: &str) -> String {
        self.add(Layer::Texts, Role::Text, value)
    }

    /// A value may have several of these.
    pub(crate) fn ambiguous(&mut self, test: &str) -> String {
        let number = self.named.iter().filter(|named| named.layer == Layer::Proofs).count();
        let name =
            format!("{}{}", self.name(Role::Ambiguous), if number > 0 { number.to_string() } else { String::new() });
        self.named.push(Named::new(Layer::Proofs, test, &name));
        name
    }

    pub(crate) fn respelled(&mut self, value: &str) -> String {
        self.rounds += 1;
        let name = format!("{}{}", self.name(Role::Respelled), self.rounds);
        self.named.push(Named::new(Layer::Respelled(self.rounds), value, &name));
        name
    }
}

/// Hands out stems that need no quotes, and whose names are neither a column's nor each other's.
pub(crate) struct Stems {
    taken: BTreeSet<String>,
    /// The last number that was tried for each stem that was wanted.
    numbers: BTreeMap<String, usize>,
    is_wide: bool,
}

impl Stems {
    pub(crate) fn avoiding(columns: &[&str]) -> Self {
        let mut taken = BTreeSet::new();
        for column in columns {
            if let Some((stem, last)) = column.to_lowercase().rsplit_once('_')
                && Role::ALL.iter().any(|role| last.starts_with(role.word()))
            {
                taken.insert(stem.to_owned());
            }
        }
        Self { taken, numbers: BTreeMap::new(), is_wide: columns.len() > MAX_NAMED_COLUMNS }
    }

    pub(crate) fn derive(&mut self, column: &str) -> Derivation {
        let wanted = if self.is_wide { String::new() } else { simplified(column) };
        let number = self.numbers.entry(wanted.clone()).or_insert(0);
        loop {
            *number += 1;
            let stem = match *number {
                _ if self.is_wide => format!("c{number}"),
                1 => wanted.clone(),
                _ => format!("{wanted}_{number}"),
            };
            if self.taken.insert(stem.clone()) {
                return Derivation { stem, rounds: 0, named: Vec::new() };
            }
        }
    }
}

fn simplified(column: &str) -> String {
    let words: Vec<&str> = column.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut stem = words.join("_").to_ascii_lowercase();
    if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        stem.insert_str(0, "column");
    }
    stem.truncate(MAX_STEM_CHARS);
    stem
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_name_is_a_columns_or_is_given_twice(
            columns in prop::collection::btree_set("(a|2|é| |_raw|_text|_2|_respelled1|column|c1){1,4}", 1..40),
        ) {
            let mut stems = Stems::avoiding(&columns.iter().map(String::as_str).collect::<Vec<_>>());
            let mut names = columns.clone();
            for column in &columns {
                let mut derivation = stems.derive(column);
                for name in [derivation.name(Role::Raw), derivation.text("x"), derivation.respelled("x")] {
                    prop_assert!(name.starts_with(|c: char| c.is_ascii_lowercase()) && name.is_ascii());
                    prop_assert!(names.insert(name));
                }
            }
        }
    }
}
