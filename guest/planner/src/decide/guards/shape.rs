//! Refuses a batch that is not the table's kind of data. A CSV file's names may be a row of values, so they are shown
//! only where they spell a column of the table.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Format, MatchBy, SchemaEvolution};
use snowplan_model::suggest::nearest;

use crate::base::{advice, file_names, words};
use crate::decide::columns::infer;
use crate::decide::fields::field_names::{letters, name_of, selected_keys};
use crate::decide::fields::incoming::Incoming;
use crate::spec::Spec;
use crate::sql::types::ColumnType;
use crate::stored::facts::{Facts, Layout, LiveColumn};

pub(crate) fn check(spec: &Spec, facts: &Facts, incoming: &[Incoming]) -> Result<(), Refusal> {
    if facts.is_empty() {
        return Ok(());
    }
    let shape = BatchShape::new(spec, facts, incoming);
    for (at, layout) in facts.layouts.iter().enumerate() {
        shape.check_spelling(at, layout)?;
        if spec.parent.is_none() && !shape.belongs(at, layout) {
            return Err(shape.stranger(at, layout));
        }
        shape.check_renames(at)?;
    }
    shape.check_stranded()?;
    if spec.require_columns == Some(true) {
        shape.check_required()?;
    }
    Ok(())
}

struct BatchShape<'s> {
    spec: &'s Spec,
    facts: &'s Facts,
    incoming: BTreeMap<&'s str, &'s Incoming<'s>>,
    /// The live columns that a field should fill, by folded name.
    expected: BTreeMap<String, &'s LiveColumn>,
    /// The folded names that the table or the request knows.
    known: BTreeSet<String>,
    selected: BTreeSet<String>,
    main_layout: usize,
}

impl<'s> BatchShape<'s> {
    fn new(spec: &'s Spec, facts: &'s Facts, columns: &'s [Incoming<'s>]) -> Self {
        let incoming: BTreeMap<_, _> = columns.iter().map(|column| (column.key.as_str(), column)).collect();
        let mut known: BTreeSet<String> = spec.columns.iter().map(|column| spec.fold(&column.name)).collect();
        known.extend(
            spec.columns.iter().flat_map(|column| column.from.iter().chain(&column.was)).map(|name| spec.fold(name)),
        );
        known.extend(spec.deletes.iter().map(|deletes| spec.fold(&deletes.column)));
        let mut expected = BTreeMap::new();
        for live in facts.table.live_columns() {
            let key = spec.fold(&live.name);
            let is_wanted = match incoming.get(key.as_str()) {
                Some(column) => is_from_field(column),
                None => spec.target_columns.as_ref().is_none_or(|targets| spec.lists(targets, &key)),
            };
            if is_wanted && !live.generated && !spec.works_out(&key) {
                expected.insert(key.clone(), live);
            }
            known.insert(key);
        }
        let mut rows = vec![0_u64; facts.layouts.len()];
        facts.files.iter().for_each(|file| file.layout.into_iter().for_each(|at| rows[at] += file.rows.unwrap_or(1)));
        // A manifest is one JSON record, and an error page has one column.
        let weight = |at: &usize| {
            let layout = &facts.layouts[*at];
            (layout.fields.len() > 1, rows[*at], layout.format != Format::Json, std::cmp::Reverse(*at))
        };
        let main_layout = (0..rows.len()).max_by_key(weight).unwrap_or_default();
        Self { spec, facts, incoming, expected, known, selected: selected_keys(spec), main_layout }
    }

    fn files(&self, at: usize) -> String {
        let own = self.facts.files.iter().filter(|file| file.layout == Some(at));
        words::some(own.map(|file| self.facts.path(file)))
    }

    fn belongs(&self, at: usize, layout: &Layout) -> bool {
        let is_new = self.facts.table.columns.is_none();
        // With no table to go by, the files that hold the most say what belongs.
        if is_new && self.main_layout == at {
            return true;
        }
        if layout.fields.iter().any(|field| self.selected.contains(&self.spec.fold(&field.name))) {
            return true;
        }
        for column in self.incoming.values() {
            let is_known = column.live.is_some() || column.declared.is_some();
            if is_from_field(column) && holds(at, column) && (is_known || (is_new && feeders(column) > 1)) {
                return true;
            }
        }
        // SQL, or a field's number, does not say which names a file should have.
        let is_by_name =
            self.spec.source.match_by != MatchBy::None && self.expected.values().any(|live| !live.has_default);
        let is_by_key = !self.selected.is_empty() && layout.format == Format::Json && !layout.fields.is_empty();
        self.spec.reads_derived_columns() && !is_by_name && !is_by_key
    }

    fn stranger(&self, at: usize, layout: &Layout) -> Refusal {
        let live = self.facts.table.live_columns();
        let mut message = match live {
            [] => format!("{} shares no column with the other files", self.files(at)),
            _ => {
                let names = words::some(live.iter().map(|column| &column.name));
                format!("{} shares no column with {}, which has {names}", self.files(at), self.spec.table)
            }
        };
        let mut remedies = vec!["check what wrote the file, and mend or remove it".to_owned()];
        let (own, others): (Vec<_>, Vec<_>) = self.facts.files.iter().partition(|file| file.layout == Some(at));
        let [own, others] = [own, others].map(|files| files.iter().map(|file| file.name.as_str()).collect::<Vec<_>>());
        if let Some(pattern) = file_names::pattern(&others, &own) {
            remedies.push(format!("to leave it out {}", advice::set(&["source"], "pattern", pattern)));
        }
        if layout.format != Format::Csv && !layout.fields.is_empty() {
            message.push_str(&format!("; it has {}", words::some(layout.fields.iter().map(name_of))));
        }
        let offered = self.incoming.values().find(|column| is_from_field(column) && holds(at, column));
        match offered {
            None => remedies.push("if the file is right, correct the request's select or target_columns".into()),
            Some(column) if layout.format != Format::Csv => {
                remedies.push(format!("if it belongs in the table, {}", self.as_new(&column.field)));
            }
            Some(_) if layout.fields.len() == live.len() && live.len() > 1 => {
                let by_position = advice::set(&["source"], "match_by", "position");
                let skip = advice::set(&["source"], "skip_lines", layout.skip_records as u64);
                remedies
                    .push(format!("if it has a header of other names in the table's order, {by_position}, and {skip}"));
            }
            Some(Incoming { .. }) => {
                remedies.push("if it belongs in the table, declare one of its columns under [columns]".into())
            }
        }
        Refusal::data(message, remedies.join("; "))
    }

    /// Refuses a new field that is a live column in another spelling, where the file lacks that column.
    fn check_spelling(&self, at: usize, layout: &Layout) -> Result<(), Refusal> {
        let mut strangers = BTreeMap::new();
        for name in layout.fields.iter().filter(|field| !field.is_flattened).map(name_of) {
            let key = self.spec.fold(name);
            if !self.known.contains(&key) && !self.selected.contains(&key) && !letters(name).is_empty() {
                strangers.insert(letters(name), name);
            }
        }
        if strangers.is_empty() || self.spec.source.match_by == MatchBy::None {
            return Ok(());
        }
        let (mut pairs, mut renames, mut additions) = (Vec::new(), Vec::new(), Vec::new());

        for (key, live) in &self.expected {
            if self.incoming.get(key.as_str()).is_some_and(|column| fills(at, column)) {
                continue;
            }
            let Some(field) = strangers.remove(&letters(&live.name)) else { continue };

            pairs.push(format!("{field:?} in place of {}", live.name));
            renames.push(advice::set(&["columns", self.spec.written_name(&live.name)], "from", field));
            additions.push(self.as_new(field));
        }
        if pairs.is_empty() {
            return Ok(());
        }

        Err(Refusal::data(
            format!("{} has {}", self.files(at), words::some(pairs)),
            format!("{}; for a column that really is new, {}", renames.join(", and "), additions.join(", and ")),
        ))
    }

    /// Refuses a new field where the file lacks a column that is protected, or that the request takes from a named field.
    /// If the one is the other renamed, its values would be bare, or go stale.
    fn check_renames(&self, at: usize) -> Result<(), Refusal> {
        let (spec, table) = (self.spec, &self.facts.table);
        let is_new = |column: &&&Incoming| {
            let is_added = column.live.is_none() && (table.columns.is_none() || spec.evolution.alters_table());
            is_added
                && !column.unnamed
                && !self.known.contains(&column.key)
                && is_from_field(column)
                && holds(at, column)
        };
        let is_decisive =
            |column: &&&Incoming| spec.lists(&spec.keys, &column.key) || spec.lists(&spec.rank, &column.key);
        let new: Vec<&str> = self
            .incoming
            .values()
            .filter(is_new)
            .filter(|own| !is_decisive(own))
            .map(|own| own.field.as_str())
            .collect();
        let mut watched: Vec<(&str, &str)> = Vec::new();
        for column in spec.columns.iter().filter(|own| own.takes_a_field() && !spec.works_out(&spec.fold(&own.name))) {
            match (&column.from, column.tags.is_empty()) {
                (_, false) => watched.push((&column.name, "is tagged")),
                (Some(_), _) if self.expected.contains_key(&spec.fold(&column.name)) => {
                    watched.push((&column.name, "has a from"))
                }
                _ => {}
            }
        }
        for live in self.expected.values() {
            if live.policy.is_some()
                || live.has_unseen_tags
                || table.tags.iter().any(|tag| tag.column.as_ref() == Some(&live.name))
            {
                watched.push((&live.name, "is tagged or masked"));
            }
        }
        let is_lacked = |(name, _): &(&str, &str)| {
            let key = spec.fold(name);
            let is_wanted = spec.target_columns.as_ref().is_none_or(|names| spec.lists(names, &key));
            is_wanted && !self.incoming.get(key.as_str()).is_some_and(|column| fills(at, column))
        };
        let (Some((name, why)), Some(first)) = (watched.into_iter().find(is_lacked), new.first()) else {
            return Ok(());
        };
        let field = nearest(name, new.iter().copied()).unwrap_or(first);
        let renamed = advice::set(&["columns", spec.written_name(name)], "from", field);
        let added: Vec<String> = new.iter().map(|field| self.as_new(field)).collect();
        Err(Refusal::data(
            format!("{} lacks {name}, which {why}, and brings the new {}", self.files(at), words::some(&new)),
            format!("if {field} is that column, {renamed}; if not, {}", added.join(", and ")),
        ))
    }

    /// Refuses a `from` that takes a live column's field for a new column, and so leaves its values behind.
    fn check_stranded(&self) -> Result<(), Refusal> {
        for column in self.incoming.values().filter(|column| column.live.is_none() && !column.transient) {
            let Some((declared, from)) = column.declared.and_then(|own| Some((own, own.from.as_ref()?))) else {
                continue;
            };
            let key = self.spec.fold(from);
            if let Some(live) = self.expected.get(&key).filter(|_| !self.incoming.contains_key(key.as_str())) {
                let message = format!(
                    "{from:?} would fill the new column {}, and leave its values so far in {}",
                    column.name, live.name
                );
                let (rename, both) = (
                    advice::set(&["columns", &declared.name], "was", &live.name),
                    advice::set(&["columns", &live.name], "from", from),
                );
                let advice = format!("to rename that column {rename}; to fill both {both}");
                return Err(Refusal::data(message, advice).at(&["columns", &declared.name, "from"]));
            }
        }
        Ok(())
    }

    /// The settings that vouch for a field as a column of its own.
    fn as_new(&self, field: &str) -> String {
        let key = self.spec.fold(field);
        let mut data_type = None;
        if let Some(column) = self.incoming.get(key.as_str()) {
            data_type = infer::infer(self.spec, column, self.facts.profiles.get(&key));
        }
        let written = match data_type {
            Some(ColumnType::Other(_)) => "variant".into(),
            Some(ColumnType::Integer { .. }) => "integer".into(),
            Some(known) if known != ColumnType::TEXT => known.to_string().to_lowercase(),
            _ => "text".into(),
        };
        let declaration = advice::set(&["columns", field], "type", written);
        if self.spec.evolution != SchemaEvolution::Freeze {
            return declaration;
        }
        format!("{declaration}, and {}", advice::set(&[], "schema_evolution", "add"))
    }

    fn check_required(&self) -> Result<(), Refusal> {
        let mut lacked = Vec::new();
        for (key, live) in &self.expected {
            // A batch with no deletes needs no marker.
            let is_marker = self.spec.deletes.iter().any(|deletes| self.spec.fold(&deletes.column) == *key);
            match self.incoming.get(key.as_str()) {
                _ if is_marker || (self.spec.feed.absent == Some(true) && self.spec.partial_rows(key).is_some()) => {}
                None if !live.has_default => lacked.push(live.name.clone()),
                // Those files' rows would get NULL, and not the default.
                Some(column) if column.partial => lacked.push(format!("{} (in some files)", live.name)),
                _ => {}
            }
        }
        if lacked.is_empty() {
            return Ok(());
        }
        let message = format!("the batch lacks columns of {}, and require_columns is set", self.spec.table);
        let allow = advice::set(&[], "require_columns", false);
        let advice = format!("add them to the files, or to load without them {allow}");
        Err(Refusal::data(format!("{message}: {}", words::some(lacked)), advice).at(&["require_columns"]))
    }
}

fn is_from_field(column: &Incoming) -> bool {
    column.declared.is_none_or(|declared| declared.derived.is_none())
        && !column.slots.iter().all(|slot| slot.preset.is_some())
}

fn fills(layout: usize, column: &Incoming) -> bool {
    column.slots.iter().any(|slot| slot.values.contains_key(&layout))
}

/// Whether the files themselves have the column. A stray file has its folder's values like any other.
fn holds(layout: usize, column: &Incoming) -> bool {
    column.slots.iter().any(|slot| slot.preset.is_none() && slot.values.contains_key(&layout))
}

/// How many layouts have the column.
fn feeders(column: &Incoming) -> usize {
    column.slots.iter().filter(|slot| slot.preset.is_none()).map(|slot| slot.values.len()).sum()
}
