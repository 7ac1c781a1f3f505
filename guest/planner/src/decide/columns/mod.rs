//! Settles each column's type, and what must change in the table for it.

pub(crate) mod conversions;
mod digits;
pub(crate) mod holders;
pub(crate) mod infer;
pub(crate) mod periods;
mod reading;
pub(crate) mod tags;
mod types;
mod widening;

use std::collections::BTreeMap;

use snowplan_model::plan::{Note, WarningCode};
use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Metadata, SchemaEvolution};
use snowplan_model::suggest::nearest;

use super::expression::Expr;
use super::fields::incoming::{Incoming, Slot};
use crate::base::limits::MAX_COLUMNS;
use crate::base::{advice, words};
use crate::spec::Spec;
use crate::spec::columns::{Declared, Derived};
use crate::sql::Sql;
use crate::sql::names::Ident;
use crate::sql::types::ColumnType;
use crate::stored::facts::Facts;
use crate::values::convert::Raw;

/// A column that the load writes or creates.
pub(crate) struct LoadColumn<'a> {
    pub(crate) name: Ident,
    /// The folded name.
    pub(crate) key: String,
    /// The field that fills it, as a file spells it. Empty if none does, or it has no name.
    pub(crate) field: String,
    pub(crate) data_type: ColumnType,
    pub(crate) collation: Option<&'a str>,
    pub(crate) state: State,
    pub(crate) declared: Option<&'a Declared>,

    /// Empty if the batch does not supply the column.
    pub(crate) slots: Vec<Slot>,
    /// Some files lack it.
    pub(crate) is_partial: bool,
    /// By layout, SQL for whether a record leaves the cell unchanged. It is NULL if the record lacks it.
    pub(crate) unchanged: BTreeMap<usize, String>,
}

pub(crate) fn names(columns: &[&LoadColumn]) -> Vec<String> {
    columns.iter().map(|column| column.name.sql()).collect()
}

/// The name and type of a column of the load, or else of the table.
pub(super) fn known_column(
    spec: &Spec,
    facts: &Facts,
    columns: &[LoadColumn],
    name: &str,
) -> Option<(Ident, ColumnType)> {
    let key = spec.fold(name);
    if let Some(column) = columns.iter().find(|column| column.key == key) {
        return Some((column.name.clone(), column.data_type.clone()));
    }
    let live = facts.table.live_columns().iter().find(|live| spec.fold(&live.name) == key)?;
    Some((Ident::new(&live.name).ok()?, spec.sql.parse_type(&live.data_type)))
}

impl LoadColumn<'_> {
    pub(super) fn unsupplied(name: Ident, key: String, data_type: ColumnType, state: State) -> Self {
        let (slots, unchanged) = (Vec::new(), BTreeMap::new());
        let (field, is_partial) = (String::new(), false);
        Self { name, key, field, data_type, collation: None, state, declared: None, slots, is_partial, unchanged }
    }

    pub(crate) fn expr(&self) -> Expr {
        Expr::named(&self.name, &self.data_type)
    }

    pub(crate) fn derived(&self) -> Option<&Derived> {
        self.declared?.derived.as_ref()
    }

    pub(crate) fn provenance(&self) -> Option<Metadata> {
        if let Some(Derived::Metadata(provenance)) = self.derived() { Some(*provenance) } else { None }
    }

    /// Whether nothing but this batch's values chose its type.
    pub(crate) fn is_inferred(&self) -> bool {
        self.state == State::New && self.declared.is_none_or(|declared| declared.data_type.is_none())
    }

    /// The type for a message, with any length that DuckDB would not show.
    pub(crate) fn type_label(&self, sql: &dyn Sql) -> String {
        match self.data_type {
            ColumnType::Text { .. } | ColumnType::Json(_) => self.data_type.to_string(),
            _ => sql.type_name(&self.data_type),
        }
    }
}

#[derive(PartialEq, Eq)]
pub(crate) enum State {
    Existing,
    New,
    Widened {
        from: ColumnType,
    },
    /// Staged, and never in the table.
    Transient,
}

pub(crate) fn decide<'a>(
    spec: &'a Spec,
    facts: &'a Facts,
    incoming: Vec<Incoming<'a>>,
    notes: &mut Vec<Note>,
) -> Result<Vec<LoadColumn<'a>>, Refusal> {
    let has_values = |column: &Incoming| facts.profiles.get(&column.key).is_some_and(|seen| !seen.kinds.is_empty());
    // A marker with nothing to tell its type by waits for its first value, since a guess would stick.
    let needs_values = |column: &Incoming| {
        let is_typed =
            column.declared_type().is_some() || column.slots.iter().any(|slot| matches!(slot.raw, Raw::Native(_)));
        let may_wait = column.unnamed || (!is_typed && types::marker_values(spec, column).is_some_and(<[_]>::is_empty));
        may_wait && !spec.lists(&spec.keys, &column.key)
    };
    let mut incoming: Vec<Incoming> = incoming
        .into_iter()
        .filter(|column| !needs_values(column) || column.live.is_some() || has_values(column))
        .collect();
    let offered: Vec<(String, String)> =
        incoming.iter().map(|column| (column.key.clone(), column.name.clone())).collect();
    apply_evolution(spec, facts, &mut incoming, notes)?;
    if incoming.is_empty() && !facts.is_empty() && spec.parent.is_none() {
        let message = "none of the files' columns can be loaded into the table";
        return Err(Refusal::data(message, "check the header against the table's columns and target_columns"));
    }
    let is_made_null = |column: &&Incoming| column.partial && !spec.mode.applies_changes;
    let partial: Vec<&str> = incoming.iter().filter(is_made_null).map(|column| column.name.as_str()).collect();
    if !partial.is_empty() {
        notes.push(Note::detail(format!("missing from some files, and NULL in their rows: {}", words::some(partial))));
    }

    let mut columns = Vec::new();
    for column in incoming {
        let (data_type, state) = types::settle(spec, facts, &column, notes)?;
        let mut column = LoadColumn {
            name: ident(&column.name)?,
            collation: column
                .live
                .and_then(|live| live.collation.as_deref())
                .filter(|_| matches!(data_type, ColumnType::Text { .. })),
            data_type,
            state: if column.transient { State::Transient } else { state },
            declared: column.declared,

            key: column.key,
            field: column.field,
            slots: column.slots,
            is_partial: column.partial,
            unchanged: column.unchanged,
        };
        digits::check(spec, facts, &column)?;
        digits::admit_numbers(spec, facts, &mut column);
        reading::report(spec, facts, &column, notes)?;
        reading::stage_typed(spec, facts, &mut column);
        columns.push(column);
    }
    for declared in
        spec.columns.iter().filter(|declared| !offered.iter().any(|(key, _)| *key == spec.fold(&declared.name)))
    {
        columns.extend(declared_only(spec, facts, declared, &offered, notes)?);
    }
    periods::add(spec, facts, &mut columns)?;
    let added = columns.iter().filter(|column| column.state == State::New && !spec.recreate).count();
    if added > 0 && facts.table.live_columns().len() + added > MAX_COLUMNS {
        let message = format!("with those that the request adds, the table would have more than {MAX_COLUMNS} columns");
        return Err(Refusal::data(message, "list the wanted columns in target_columns"));
    }
    Ok(columns)
}

fn ident(name: &str) -> Result<Ident, Refusal> {
    Ident::new(name)
        .map_err(|cause| Refusal::data(format!("a column cannot be created: {cause}"), "rename it in the file"))
}

fn apply_evolution(
    spec: &Spec,
    facts: &Facts,
    incoming: &mut Vec<Incoming>,
    notes: &mut Vec<Note>,
) -> Result<(), Refusal> {
    let new: Vec<&Incoming> = incoming.iter().filter(|column| column.live.is_none() && !column.transient).collect();
    if facts.table.columns.is_none() || spec.evolution.alters_table() || new.is_empty() {
        return Ok(());
    }
    let names = words::some(new.iter().map(|column| &column.name));
    let needed = || {
        spec.keys
            .iter()
            .chain(&spec.rank)
            .chain(spec.deletes.iter().map(|deletes| &deletes.column))
            .chain(spec.placing_columns().map(|(_, name)| name))
    };
    let is_needed = |column: &&Incoming| needed().any(|name| spec.fold(name) == column.key);
    let has_needed = new.iter().any(is_needed);
    if spec.evolution == SchemaEvolution::Freeze || has_needed {
        let mut remedies = format!("to add them {}", advice::set(&[], "schema_evolution", "add"));
        if !has_needed {
            remedies.push_str(&format!("; to leave them out {}", advice::set(&[], "schema_evolution", "ignore")));
        }
        return Err(Refusal::data(
            format!(
                "the files have columns that {} lacks, and schema_evolution is {}: {names}",
                spec.table, spec.evolution
            ),
            remedies,
        ));
    }
    notes.push(Note::detail(format!("left out, as the table lacks them and schema_evolution is ignore: {names}")));
    incoming.retain(|column| column.live.is_some() || column.transient);
    Ok(())
}

/// A declared column that the batch does not supply is still created, so that its type and tags are there first.
fn declared_only<'a>(
    spec: &Spec,
    facts: &Facts,
    declared: &'a Declared,
    offered: &[(String, String)],
    notes: &mut Vec<Note>,
) -> Result<Option<LoadColumn<'a>>, Refusal> {
    let key = spec.fold(&declared.name);
    let is_excluded = spec.target_columns.as_ref().is_some_and(|names| !spec.lists(names, &key));
    let may_add = facts.table.columns.is_none() || spec.evolution.alters_table();
    if facts.table.live_columns().iter().any(|live| spec.fold(&live.name) == key) {
        return Ok(None);
    }
    if !facts.is_empty() && !is_excluded && !spec.works_out(&key) {
        if declared.items_at.is_some() && declared.data_type.is_none() {
            let names = || offered.iter().map(|(_, name)| name.as_str());
            let message = format!("a child is from {:?}, and the rows have {}", declared.name, words::some(names()));
            let later = advice::set(&["columns", &declared.name], "type", "variant");
            let near = nearest(&declared.name, names())
                .map_or("correct its from".into(), |near| format!("did you mean {near:?}"));
            return Err(
                Refusal::data(message, format!("{near}; if only later files have it, {later}")).at(&["children"])
            );
        }
        let absent =
            format!("the request declares the column {:?}, which neither the files nor the table have", declared.name);
        // If the name is a slip, the column that was meant would be loaded without its tags.
        if declared.data_type.is_none() && !declared.tags.is_empty() {
            let near = nearest(&declared.name, offered.iter().map(|(_, name)| name.as_str()));
            let advice = match near {
                Some(near) => format!("did you mean {near:?}?"),
                None => format!(
                    "correct its name, or to create it {}",
                    advice::set(&["columns", &declared.name], "type", "text")
                ),
            };
            return Err(Refusal::data(absent, advice).at(&["columns", &declared.name]));
        }
        // A feed's first batches may have no delete, and no item.
        if spec.deletes.as_ref().is_none_or(|deletes| spec.fold(&deletes.column) != key)
            && declared.items_at.is_none()
            && spec.parent.is_none()
        {
            notes.push(Note::warning(WarningCode::MissingColumn, absent));
        }
    }
    let Some(data_type) = declared.data_type.clone().filter(|_| may_add) else { return Ok(None) };
    let column =
        LoadColumn::unsupplied(ident(&spec.spell(&declared.name))?, key, spec.sql.adopt(data_type), State::New);
    Ok(Some(LoadColumn { declared: Some(declared), ..column }))
}
