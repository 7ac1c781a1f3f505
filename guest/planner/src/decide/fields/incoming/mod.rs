//! Matches the fields of every file to columns. The survey needs this as well as the plan.

mod matcher;
mod partial_rows;

use std::collections::BTreeMap;

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::FieldStats;
use snowplan_model::request::SchemaEvolution;
use snowplan_model::suggest::nearest;

use self::matcher::{Matcher, Wanted};
use super::field_names;
use super::presets::{self, Fill};
use crate::base::words;
use crate::sources::file_set::FileSet;
use crate::sources::{Feed, Reader};
use crate::spec::Spec;
use crate::spec::columns::{Declared, Derived};
use crate::spec::tools::dms;
use crate::sql::date_format::DateFormat;
use crate::sql::types::Shape;
use crate::sql::types::{ColumnType, MAX_DIGITS};
use crate::stored::facts::{Facts, Layout, LiveColumn};
use crate::values::convert::Raw;
use crate::values::notation::{NotationGroup, Spelling};
use crate::values::unit::Unit;

/// A column that the batch supplies.
pub(crate) struct Incoming<'a> {
    /// The folded name.
    pub(crate) key: String,
    /// As the table has it, or will.
    pub(crate) name: String,
    /// As the first file that has it spells it.
    pub(crate) field: String,
    pub(crate) declared: Option<&'a Declared>,
    pub(crate) live: Option<&'a LiveColumn>,
    /// None if the table lacks the column, or is being created anew.
    pub(crate) live_type: Option<ColumnType>,
    /// Of a child: the type that the files store it in, though it comes as JSON.
    pub(crate) stored_type: Option<ColumnType>,
    pub(crate) slots: Vec<Slot>,
    /// It has a blank header, so it only counts if it has values.
    pub(crate) unnamed: bool,
    /// Some files lack it.
    pub(crate) partial: bool,
    /// It only marks hard deletes, and is not written to the table.
    pub(crate) transient: bool,
    /// By layout, SQL for whether a record leaves the cell unchanged. Empty if no record can.
    pub(crate) unchanged: BTreeMap<usize, String>,
}

/// A staging column. Files that hold a column in different forms fill different slots, so that staging loses nothing.
pub(crate) struct Slot {
    /// The column that every source fills, if it is one of those.
    pub(crate) held_in: Option<&'static str>,
    pub(crate) raw: Raw,
    pub(crate) spelling: Spelling,
    /// The SQL that fills it, by layout. Empty for the file and record columns, which every source fills.
    pub(crate) values: BTreeMap<usize, String>,
    /// What the host saw of those values, by layout.
    pub(crate) stats: BTreeMap<usize, FieldStats>,
    /// The number of the field that holds them, by layout.
    pub(crate) fields: BTreeMap<usize, usize>,
    /// The CSV reader gives the values this type, so that they are never text.
    pub(crate) read_as: Option<ColumnType>,
    /// Set if the planner knows the values, and no record holds them. Its `values` then only name the layouts.
    pub(crate) preset: Option<Fill>,
}

impl Slot {
    /// The SQL that fills it from this batch, if any does.
    pub(crate) fn value(&self, spec: &Spec, reader: &dyn Reader, file_set: &FileSet) -> Option<String> {
        let of_layout = self.values.get(&file_set.layout_index())?;
        Some(match &self.preset {
            None => of_layout.clone(),
            Some(Fill::Constant(value)) => value.clone(),
            Some(Fill::ByFile(values)) => values.sql(spec.sql, reader, file_set),
        })
    }
}

/// What the survey must learn from a column's values.
#[derive(Clone, Copy)]
pub(crate) enum Measure<'a> {
    Kinds,
    Outgrowth(&'a ColumnType),
    /// Outgrowth, and what the type lacks after the point.
    Drift(&'a ColumnType),
}

impl Incoming<'_> {
    pub(crate) fn declared_type(&self) -> Option<&ColumnType> {
        self.declared?.data_type.as_ref()
    }

    /// None if it must be inferred.
    pub(crate) fn known_type(&self) -> Option<&ColumnType> {
        self.live_type.as_ref().or(self.declared_type()).or(self.implied_type())
    }

    /// As `known_type`, but after any change that the request declares.
    pub(crate) fn intended_type(&self, spec: &Spec) -> Option<&ColumnType> {
        self.declared_type().filter(|_| spec.evolution == SchemaEvolution::Widen).or(self.known_type())
    }

    /// The type that its `epoch` or `currency` calls for, or a child.
    pub(crate) fn implied_type(&self) -> Option<&'static ColumnType> {
        const JSON: &ColumnType = &ColumnType::Json(Shape::Any);
        let declared = self.declared?;
        declared.unit.as_ref().map(Unit::usual_type).or(declared.items_at.as_ref().map(|_| JSON))
    }

    /// Whether the live column holds only NULL, and takes the batch's type.
    pub(crate) fn is_vacant(&self, spec: &Spec, facts: &Facts) -> bool {
        let is_free = self.declared_type().is_none() && self.implied_type().is_none() && self.live_type.is_some();
        spec.evolution == SchemaEvolution::Widen && is_free && facts.table.vacant.contains(&self.name)
    }

    pub(crate) fn measure(&self, spec: &Spec, facts: &Facts, slot: &Slot) -> Option<Measure<'_>> {
        let may_change = self.transient || facts.table.columns.is_none() || spec.evolution.alters_table();
        let native = if let Raw::Native(data_type) = &slot.raw { Some(data_type) } else { None };
        // A declared size is a limit, and a type declared without one has room to grow.
        let may_grow =
            self.declared_type().is_none_or(|declared| [ColumnType::TEXT, ColumnType::BIGINT].contains(declared));
        let current = match (&self.live_type, self.declared_type()) {
            (None, None) if self.implied_type().is_some() => return None,
            (Some(_), None) if self.is_vacant(spec, facts) => return native.is_none().then_some(Measure::Kinds),
            (None, None) => return ((may_change && native.is_none()) || self.unnamed).then_some(Measure::Kinds),
            (Some(live), _) => live,
            (None, Some(declared)) if *declared == spec.sql.adopt(declared.clone()) => declared,
            (None, Some(_)) => return None,
        };
        let may_refine = spec.evolution == SchemaEvolution::Widen
            && self.declared_type().is_none()
            && NotationGroup::of(current).is_some()
            && !matches!(current, ColumnType::Float { .. });
        if may_refine && native.is_none_or(|native| !native.always_fits(current)) {
            return Some(Measure::Drift(current));
        }
        let is_narrow = match current {
            ColumnType::Text { length } => length.is_some(),
            ColumnType::Integer { bits, .. } => *bits <= 64,
            ColumnType::Number { precision, .. } => *precision < MAX_DIGITS,
            _ => false,
        };
        let may_overflow = is_narrow && native.is_none_or(|native| !native.always_fits(current));
        (may_change && may_grow && may_overflow).then_some(Measure::Outgrowth(current))
    }
}

pub(crate) fn resolve<'a>(spec: &'a Spec, facts: &'a Facts, reader: &dyn Reader) -> Result<Vec<Incoming<'a>>, Refusal> {
    if facts.is_empty() {
        return Ok(Vec::new());
    }
    let mut matcher = Matcher::new(spec, facts);
    let mut offered = BTreeMap::new();
    let presets = presets::all(spec, facts)?;
    for (at, layout) in facts.layouts.iter().enumerate() {
        let mut wanted = matcher.fields_of(at, layout)?;
        offered.extend(wanted.iter().map(|wanted| (spec.fold(&wanted.name), wanted.name.clone())));
        let mut filling = Vec::new();
        for preset in &presets {
            let is_its_field = |wanted: &Wanted| spec.fold(&wanted.name) == spec.fold(&preset.name);
            if !(preset.yields && wanted.iter().any(is_its_field)) {
                wanted.retain(|wanted| !is_its_field(wanted));
                offered.insert(spec.fold(&preset.name), preset.name.clone());
                filling.push(preset);
            }
        }
        wanted.retain(|wanted| matcher.is_target(&wanted.name) || matcher.is_transient(&wanted.name));
        // A path that no record has is a column that the files lack.
        wanted.retain(|wanted| !facts.unmatched.contains(&spec.fold(&wanted.name)));
        let values = reader.values(layout, &wanted.iter().map(|wanted| wanted.feed).collect::<Vec<_>>());
        let dates = date_formats(spec, layout);
        for (wanted, value) in wanted.into_iter().zip(values) {
            let notation = layout.notations.get(&spec.fold(&wanted.name)).copied().unwrap_or_default();
            let unit = matcher.declared.get(&spec.fold(&wanted.name)).and_then(|declared| declared.unit.clone());
            let are_cells =
                layout.sheet.is_some() && matches!(wanted.feed, Feed::Field(_) | Feed::Derived(Derived::Select(_)));
            let zoning = spec.source.zoning(unit.as_ref());
            let spelling = Spelling { dates: dates.clone(), notation, unit, zoning, are_cells, ..Spelling::default() };
            let (mut value, mut unchanged) = (value, None);
            if let Feed::Field(_) | Feed::Derived(Derived::Select(_)) = wanted.feed {
                if let Some(partial) = spec.partial_rows(&spec.fold(&wanted.name)) {
                    unchanged = partial_rows::take_test(spec, partial, layout, &mut value);
                }
                value.sql = as_meant(spec, &value.raw, value.sql);
            }
            let column = matcher.feed(at, &wanted, value.raw, &spelling, value.sql)?;
            column.unchanged.extend(unchanged.map(|test| (at, test)));
        }
        for preset in filling {
            if matcher.is_target(&preset.name) || matcher.is_transient(&preset.name) {
                matcher.preset(at, preset)?;
            }
        }
    }
    for (key, role, names) in
        [("primary_keys", "primary key", &spec.keys), ("replication_keys", "replication key", &spec.rank)]
    {
        if let Some(at) = names.iter().position(|name| !offered.contains_key(&spec.fold(name))) {
            let refusal = not_in_files(role, &names[at], &offered).at(&[key, &at.to_string()]);
            let advice = field_names::as_renamed(spec, facts, &names[at], offered.values()).or(refusal.advice);
            return Err(Refusal { advice, ..refusal });
        }
    }
    for (key, name) in spec.placing_columns() {
        if !offered.contains_key(&spec.fold(name)) {
            return Err(not_in_files(&format!("column of {key}"), name, &offered).at(&[key]));
        }
    }
    let targets = spec.target_columns.as_deref().unwrap_or_default();
    for (key, role, names) in
        [("target_columns", "target column", targets), ("stable_columns", "stable column", &spec.stable_columns)]
    {
        for (at, name) in names.iter().enumerate() {
            let folded = spec.fold(name);
            if !offered.contains_key(&folded)
                && !matcher.live.contains_key(&folded)
                && !matcher.declared.contains_key(&folded)
            {
                return Err(not_in_files(role, name, &offered).at(&[key, &at.to_string()]));
            }
        }
    }

    let mut columns = matcher.columns;
    for column in &mut columns {
        let fed: usize = column.slots.iter().map(|slot| slot.values.len()).sum();
        column.partial |= fed > 0 && fed < facts.layouts.len();
        column.partial &= !spec.is_dms_op(&column.key);
        partial_rows::complete(spec, facts, column);
    }
    Ok(columns)
}

/// A field's value, with the words for NULL and any escapes read.
fn as_meant(spec: &Spec, raw: &Raw, value: String) -> String {
    let (sql, words) = (spec.sql, &spec.source.null_values);
    if *raw == Raw::Text && spec.source.escapes {
        // No writer has the escape `\s`, so it can stand for a backslash until the others are read.
        let pairs = [
            (r"\\", r"\s"),
            (r"\n", "\n"),
            (r"\r", "\r"),
            (r"\t", "\t"),
            (r"\b", "\u{8}"),
            (r"\f", "\u{c}"),
            (r"\v", "\u{b}"),
            (r"\s", r"\"),
        ];
        let text = pairs
            .iter()
            .fold(format!("CASE WHEN {value} IS NULL THEN '' ELSE {value} END"), |text, (escape, meant)| {
                format!("REPLACE({text},\n  {}, {})", sql.literal(escape), sql.literal(meant))
            });
        return raw.by_word(sql, &value, words, "NULL", &text).unwrap_or(text);
    }
    if *raw == Raw::Text && spec.reads_dms() && words.is_empty() {
        return raw.unless_null_word(sql, value, &[dms::NULL_WORD.into()]);
    }
    raw.unless_null_word(sql, value, words)
}

fn not_in_files(role: &str, name: &str, offered: &BTreeMap<String, String>) -> Refusal {
    let advice = match nearest(name, offered.values().map(String::as_str)) {
        Some(near) => format!("did you mean {near:?}?"),
        None => "correct the name in the request, or add the column to the files".into(),
    };
    Refusal::data(
        format!("the files have no column {name:?}, which is a {role}; they have {}", words::some(offered.values())),
        advice,
    )
}

/// Those that the request gives.
pub(crate) fn date_formats(spec: &Spec, layout: &Layout) -> Vec<DateFormat> {
    let of_format = layout.options.date_formats().unwrap_or_default();
    spec.source.date_format.iter().cloned().chain(of_format).collect()
}
