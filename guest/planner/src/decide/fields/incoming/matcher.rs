//! Finds the column of each field, and the slot that stages it.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{DeleteMode, MatchBy, Metadata};

use super::{Incoming, Slot};
use crate::base::advice;
use crate::decide::fields::field_names;
use crate::decide::fields::presets::{self, PresetColumn};
use crate::sources::Feed;
use crate::spec::Spec;
use crate::spec::columns::{Declared, Derived};
use crate::sql::EMBEDDED;
use crate::sql::names::RESERVED_PREFIX;
use crate::sql::snake_case::snake_case;
use crate::sql::types::ColumnType;
use crate::sql::{FILE, RECORD};
use crate::stored::facts::{Facts, Field, Layout, LiveColumn, Storage};
use crate::values::convert::Raw;
use crate::values::notation::Spelling;

pub(crate) struct Wanted<'a> {
    pub(crate) name: String,
    field: String,
    pub(crate) feed: Feed<'a>,
    unnamed: bool,
    partial: bool,
}

pub(crate) struct Matcher<'a> {
    spec: &'a Spec,
    facts: &'a Facts,
    pub(crate) declared: BTreeMap<String, &'a Declared>,
    pub(crate) live: BTreeMap<String, Vec<&'a LiveColumn>>,
    targets: Option<BTreeSet<String>>,
    pub(crate) columns: Vec<Incoming<'a>>,
    positions: BTreeMap<String, usize>,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(spec: &'a Spec, facts: &'a Facts) -> Self {
        let mut live: BTreeMap<String, Vec<&LiveColumn>> = BTreeMap::new();
        for column in facts.table.live_columns().iter() {
            live.entry(spec.fold(&column.name)).or_default().push(column);
        }
        let metadata = spec.columns.iter().filter(|column| matches!(column.derived, Some(Derived::Metadata(_))));
        let flag = spec.deletes.iter().filter(|deletes| deletes.deletion == DeleteMode::Soft).map(|own| &own.column);
        let always = spec
            .keys
            .iter()
            .chain(&spec.rank)
            .chain(flag)
            .chain(spec.placing_columns().map(|(_, name)| name))
            .chain(metadata.map(|column| &column.name));
        let targets = spec.target_columns.as_ref().map(|names| {
            let of_plugin = spec.plugin.iter().flat_map(|plugin| plugin.mentions());
            names.iter().chain(always).map(String::as_str).chain(of_plugin).map(|name| spec.fold(name)).collect()
        });
        Self {
            spec,
            facts,
            declared: spec.columns.iter().map(|column| (spec.fold(&column.name), column)).collect(),
            live,
            targets,
            columns: Vec::new(),
            positions: BTreeMap::new(),
        }
    }

    pub(crate) fn is_target(&self, name: &str) -> bool {
        self.targets.as_ref().is_none_or(|targets| targets.contains(&self.spec.fold(name)))
    }

    pub(crate) fn is_transient(&self, name: &str) -> bool {
        let (spec, key) = (self.spec, self.spec.fold(name));
        let is_marker =
            spec.deletes.iter().any(|own| own.deletion == DeleteMode::Hard && spec.fold(&own.column) == key);
        let may_add = self.facts.table.columns.is_none() || spec.evolution.alters_table();
        let is_needed = spec.keys.iter().chain(&spec.rank).any(|name| spec.fold(name) == key);
        is_marker && !is_needed && !(self.is_target(name) && (may_add || self.live.contains_key(&key)))
    }

    /// A file that lacks a column's `from` may still have the column under its own name.
    fn is_filled_otherwise(&self, key: &str, layout: &Layout) -> bool {
        let Some(declared) = self.declared.get(key) else { return false };
        !declared.takes_a_field() || declared.from.as_ref().is_some_and(|from| layout.has(self.spec, from))
    }

    /// The field's name. pandas saves an index that has none under one of its own: as whole numbers it only labels the
    /// rows, and otherwise it is the column `index`. A table or a request that has pandas' name keeps it.
    fn unless_row_labels(&self, layout: &Layout, field: &Field, name: &str) -> Option<String> {
        let level = name.strip_prefix("__index_level_").and_then(|rest| rest.strip_suffix("__"));
        let Some(level) = level.filter(|_| !presets::is_known(self.spec, self.facts, name)) else {
            return Some(name.into());
        };
        let data_type = field.data_type.as_ref().map(|own| self.spec.for_reading().sql.parse_type(own));
        if data_type.and_then(|own| own.digits()).is_some_and(|(_, scale)| scale == 0) {
            return None;
        }
        let short = if level == "0" { "index".into() } else { format!("index_{level}") };
        Some(if layout.has(self.spec, &short) { name.into() } else { short })
    }

    fn refuse_count(&self, field: &Field, name: &str) -> Result<(), Refusal> {
        let is_declared = self.declared.get(&self.spec.fold(name)).is_some_and(|own| own.data_type.is_some());
        if field.storage != Some(Storage::Count) || is_declared || !self.is_target(name) {
            return Ok(());
        }
        let bare = advice::set(&["columns", name], "type", "integer");
        Err(Refusal::data(
            format!("the column {name} holds a duration or a period, which is stored as a count with no unit"),
            format!(
                "convert it before it is written, such as a duration to its seconds; to load the bare count {bare}"
            ),
        ))
    }

    fn collision(&self, layout: usize, one: &Field, other: &Field, column: &str) -> Refusal {
        let file = self.facts.files.iter().find(|file| file.layout == Some(layout)).map_or("", |file| &file.name);
        let [first, second] = [one, other].map(|field| field.keys().join("."));
        let message = format!("{}{file} has two columns that collide: {first:?} and {second:?}", self.facts.folder);
        let advice = match [other, one].into_iter().find(|field| field.is_member()) {
            Some(member) => {
                let object = member.path[..member.path.len() - 1].join("_");
                format!("to keep {object} whole {}", advice::set(&["columns", &object], "type", "variant"))
            }
            None if self.spec.fold_written(&one.name) != self.spec.fold_written(&other.name) => {
                let name = format!("{}_2", snake_case(column).trim_end_matches('_'));
                format!(
                    "to give the second a column of its own, {}",
                    advice::set(&["columns", &name], "from", &other.name)
                )
            }
            None => "names match ignoring letter case and surrounding spaces; rename one of them".into(),
        };
        Refusal::data(message, advice)
    }

    /// The layout's fields, then the derived columns, which take the place of a field of the same name.
    pub(crate) fn fields_of(&self, at: usize, layout: &Layout) -> Result<Vec<Wanted<'a>>, Refusal> {
        let mut seen = BTreeMap::new();
        let mut wanted = Vec::new();
        for (index, field) in layout.fields.iter().enumerate().filter(|_| self.spec.source.match_by != MatchBy::None) {
            if field.is_flattened {
                continue;
            }
            let name = field.column.as_ref().unwrap_or(&field.name);
            let Some(name) = &self.unless_row_labels(layout, field, name) else { continue };
            let unnamed = name.trim().is_empty();
            let name = if unnamed { format!("column_{}", index + 1) } else { name.clone() };
            let key = self.spec.fold(&name);
            let takers = self.spec.takers(&name);
            let mut names: Vec<String> = takers.iter().map(|column| column.name.clone()).collect();
            if takers.is_empty() && !self.is_filled_otherwise(&key, layout) {
                names.push(name.clone());
            }
            for column in names.iter().filter(|name| self.is_target(name) || self.is_transient(name)) {
                if let Some(other) = seen.insert(self.spec.fold(column), field) {
                    return Err(self.collision(at, other, field, column));
                }
            }
            for name in names {
                self.refuse_count(field, &name)?;
                let (unnamed, feed) = (unnamed && takers.is_empty(), Feed::Field(index));
                wanted.push(Wanted { name, field: field.name.clone(), feed, unnamed, partial: field.partial });
            }
        }
        let mut derived = BTreeMap::new();
        for column in self.spec.columns.iter().filter(|column| column.derived.is_some()) {
            if let Some(other) = derived.insert(self.spec.fold(&column.name), &column.name) {
                let message = format!("the events have two columns that collide: {other:?} and {:?}", column.name);
                return Err(Refusal::data(message, advice::set(&[], "column_names", "as_written")));
            }
        }
        wanted.extend(self.spec.columns.iter().filter_map(|column| {
            let feed = Feed::Derived(column.derived.as_ref()?);
            Some(Wanted { name: column.name.clone(), field: String::new(), feed, unnamed: false, partial: false })
        }));
        Ok(wanted)
    }

    pub(crate) fn feed(
        &mut self,
        layout: usize,
        wanted: &Wanted,
        raw: Raw,
        spelling: &Spelling,
        value: String,
    ) -> Result<&mut Incoming<'a>, Refusal> {
        let at = self.column(&wanted.name, &wanted.field, wanted.unnamed)?;
        let column = &mut self.columns[at];
        column.partial |= wanted.partial;
        let own_column = |name, data_type| Slot {
            held_in: Some(name),
            raw: Raw::Native(self.spec.sql.adopt(data_type)),
            spelling: Spelling::default(),
            values: BTreeMap::new(),
            stats: BTreeMap::new(),
            fields: BTreeMap::new(),
            read_as: None,
            preset: None,
        };
        let field = if let Feed::Field(field) = wanted.feed { Some((layout, field)) } else { None };
        let stats =
            field.and_then(|(_, field)| Some((layout, self.facts.layouts[layout].fields[field].stats.clone()?)));
        match wanted.feed {
            Feed::Derived(Derived::Metadata(Metadata::FileName)) => {
                column.slots = vec![own_column(FILE, ColumnType::TEXT)]
            }
            Feed::Derived(Derived::Metadata(Metadata::RowNumber)) => {
                column.slots = vec![own_column(RECORD, ColumnType::BIGINT)]
            }
            Feed::Field(_)
            | Feed::Derived(
                Derived::Select(_)
                | Derived::Expression(_)
                | Derived::Metadata(Metadata::ModifiedTime | Metadata::ScanTime | Metadata::ContentKey | Metadata::RunId),
            ) => match column
                .slots
                .iter_mut()
                .find(|slot| slot.preset.is_none() && slot.raw == raw && slot.spelling == *spelling)
            {
                Some(slot) => {
                    slot.values.insert(layout, value);
                    slot.stats.extend(stats);
                    slot.fields.extend(field);
                }
                None => column.slots.push(Slot {
                    held_in: None,
                    raw,
                    spelling: spelling.clone(),
                    values: [(layout, value)].into(),
                    stats: stats.into_iter().collect(),
                    fields: field.into_iter().collect(),
                    read_as: None,
                    preset: None,
                }),
            },
        }
        Ok(column)
    }

    pub(crate) fn preset(&mut self, layout: usize, preset: &PresetColumn) -> Result<(), Refusal> {
        let at = self.column(&preset.name, &preset.folder, false)?;
        let column = &mut self.columns[at];
        column.partial |= preset.partial;
        if let Some(slot) = column.slots.iter_mut().find(|slot| slot.preset.is_some()) {
            slot.values.insert(layout, String::new());
            return Ok(());
        }
        let dates = self.spec.source.date_format.iter().cloned().collect();
        let unit = column.declared.and_then(|declared| declared.unit.clone());
        column.slots.push(Slot {
            held_in: None,
            raw: preset.raw.clone(),
            spelling: Spelling { dates, zoning: self.spec.source.zoning(unit.as_ref()), unit, ..Spelling::default() },
            values: [(layout, String::new())].into(),
            stats: BTreeMap::new(),
            fields: BTreeMap::new(),
            read_as: None,
            preset: Some(preset.fill.clone()),
        });
        Ok(())
    }

    fn column(&mut self, name: &str, field: &str, unnamed: bool) -> Result<usize, Refusal> {
        let key = self.spec.fold(name);
        if let Some(at) = self.positions.get(&key) {
            return Ok(*at);
        }
        if name.trim().to_lowercase().starts_with(RESERVED_PREFIX) {
            let message = format!("the column name {name:?} starts with {RESERVED_PREFIX}, which is reserved");
            return Err(Refusal::data(
                message,
                format!("rename it, or {}", field_names::only_writable(self.spec, self.facts)),
            ));
        }
        if self.spec.lists(&self.spec.own_columns(), &key) {
            let message = format!("the items have the field {field:?}, and the load fills a column of that name");
            let own = advice::set(&["columns", &format!("item_{}", snake_case(name))], "from", field);
            return Err(Refusal::data(message, format!("to give it a column of its own, {own}")));
        }
        let transient = self.is_transient(name);
        let live = match self.live.get(&key).filter(|_| !transient).map(Vec::as_slice) {
            Some([one, other, ..]) => {
                return Err(Refusal::data(
                    format!("the table has two columns that {:?} matches: {:?} and {:?}", name, one.name, other.name),
                    format!("rename one of them, or {}", advice::set(&["source"], "match_by", "exact-name")),
                ));
            }
            matches => matches.and_then(|matches| matches.first().copied()),
        };
        if let Some(live) = live.filter(|live| live.generated) {
            let message = format!("the files have the column {}, which the table computes itself", live.name);
            return Err(Refusal::data(message, field_names::only_writable(self.spec, self.facts)));
        }
        // The embedded engine may be reading the files for another, which has the table.
        let catalog = crate::sql::of(self.facts.dialect);
        self.positions.insert(key.clone(), self.columns.len());
        self.columns.push(Incoming {
            name: live.map_or_else(|| self.spec.spell(name), |live| live.name.clone()),
            field: field.into(),
            declared: self.declared.get(&key).copied(),
            stored_type: self.facts.stored_types.get(&key).map(|own| crate::sql::of(EMBEDDED).parse_type(own)),
            live,
            live_type: live.filter(|_| !self.spec.recreate).map(|live| catalog.parse_type(&live.data_type)),
            key,
            slots: Vec::new(),
            unnamed,
            partial: false,
            transient,
            unchanged: BTreeMap::new(),
        });
        Ok(self.columns.len() - 1)
    }
}
