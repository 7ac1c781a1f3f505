//! Finds the columns that hold another's protected values, and so must be protected as that one is: the object that a
//! tagged `select` reaches into, a second copy of a field, a period that copies its rank, a file's name.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Format, Metadata};

use super::{LoadColumn, State, periods};
use crate::base::advice;
use crate::decide::fields::presets::Fill;
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::spec::select::Segment;
use crate::sql::names::Ident;
use crate::stored::facts::{Facts, Layout, TableFacts};
use crate::stored::secrets;

/// Pairs of a column that holds values, and the protected column whose values they are.
#[derive(Default)]
pub(crate) struct Holders(pub(crate) Vec<(Ident, Ident)>);

/// A layout, and the way to a value in its records.
type ValuePath = (usize, Vec<Segment>);

impl Holders {
    pub(crate) fn find(spec: &Spec, facts: &Facts, columns: &[LoadColumn]) -> Self {
        let live = &facts.table;
        let is_protected = |column: &&LoadColumn| {
            let own = live.live_columns().iter().find(|own| own.name == column.name.as_str());
            column.declared.is_some_and(|declared| !declared.tags.is_empty())
                || live.tags.iter().any(|tag| tag.column.as_deref() == Some(column.name.as_str()))
                || own.is_some_and(|own| own.policy.is_some() || own.has_unseen_tags)
        };
        if !live.is_protected(spec) {
            return Self::default();
        }
        let places: Vec<Vec<ValuePath>> = columns.iter().map(|column| places(facts, column)).collect();
        let (rank, mut pairs) = (periods::first_rank(spec, facts).ok().flatten(), Vec::new());
        for (source, own) in columns.iter().zip(&places).filter(|(column, _)| is_protected(column)) {
            let is_in_path = source.slots.iter().any(|slot| matches!(slot.preset, Some(Fill::ByFile(_))));
            for (holder, others) in columns.iter().zip(&places).filter(|(holder, _)| holder.key != source.key) {
                if own.iter().any(|one| others.iter().any(|other| overlap(one, other)))
                    || (spec.is_period(&holder.key) && rank.as_ref() == Some(&source.key))
                    || (is_in_path && holder.provenance() == Some(Metadata::FileName))
                {
                    pairs.push((holder.name.clone(), source.name.clone()));
                }
            }
        }
        Self(pairs)
    }

    /// The folded names of the columns whose values no message and no reject shows.
    pub(crate) fn hidden(&self, spec: &Spec, live: &TableFacts, columns: &[LoadColumn]) -> BTreeSet<String> {
        let holds = |column: &LoadColumn| !spec.shows_values && self.0.iter().any(|(holder, _)| *holder == column.name);
        let hidden = columns.iter().filter(|column| holds(column) || secrets::is_hidden(spec, live, &column.key));
        hidden.map(|column| column.key.clone()).collect()
    }

    /// Each column's masking policy: its own, or that of the values it holds.
    pub(crate) fn policies(
        &self,
        spec: &Spec,
        live: &TableFacts,
        columns: &[LoadColumn],
    ) -> Result<BTreeMap<Ident, String>, Refusal> {
        let mut policies = BTreeMap::new();
        for column in live.live_columns() {
            // One that takes other columns as arguments suits no other column.
            let policy = column.policy.clone().filter(|policy| !policy.starts_with('#') && !policy.ends_with(')'));
            policies.extend(Ident::new(&column.name).ok().zip(policy));
        }
        let find =
            |name: &Ident| columns.iter().find(|column| column.name == *name && column.state != State::Transient);
        let as_live = |name: &Ident| live.live_columns().iter().find(|own| own.name == name.as_str());
        for (holder, source) in self.0.iter().filter_map(|(holder, source)| Some((find(holder)?, find(source)?))) {
            let (Some(theirs), own) = (as_live(&source.name), as_live(&holder.name)) else { continue };
            let lacks_policy = theirs.policy.is_some() && own.is_none_or(|own| own.policy.is_none());
            let lacks_tags = theirs.has_unseen_tags && own.is_none_or(|own| !own.has_unseen_tags);
            match policies.get(&source.name).cloned().filter(|_| holder.data_type.same_family(&source.data_type)) {
                Some(policy) if lacks_policy && !lacks_tags => drop(policies.insert(holder.name.clone(), policy)),
                _ if spec.shows_values || !(lacks_policy || lacks_tags) => {}
                _ => return Err(unprotected(spec, holder, source, columns)),
            }
        }
        Ok(policies)
    }
}

fn unprotected(spec: &Spec, holder: &LoadColumn, source: &LoadColumn, columns: &[LoadColumn]) -> Refusal {
    let (name, source) = (holder.name.as_str(), source.name.as_str());
    let message = format!("{name} would hold the values of {source}, whose masking policy or tags it cannot be given");
    let others = columns.iter().filter(|column| column.key != holder.key && !spec.is_period(&column.key));
    let others: Vec<&str> = others.map(|column| column.name.as_str()).collect();
    let mut remedies = vec![format!("add {name} to the table with a protection of its own")];
    if !spec.is_period(&holder.key) {
        remedies.push(format!("to leave it out {}", advice::set(&[], "target_columns", others)));
    }
    remedies.push(format!("to store them unprotected {}", advice::set(&[], "show_values", true)));
    Refusal::data(message, remedies.join("; "))
}

fn overlap((layout, one): &ValuePath, (other_layout, other): &ValuePath) -> bool {
    layout == other_layout && (one.starts_with(other) || other.starts_with(one))
}

fn places(facts: &Facts, column: &LoadColumn) -> Vec<ValuePath> {
    let mut places = Vec::new();
    for (at, field) in column.slots.iter().flat_map(|slot| &slot.fields) {
        places.extend(facts.layouts.get(*at).map(|layout| (*at, path(layout, *field))));
    }
    for (at, layout) in facts.layouts.iter().enumerate() {
        match column.derived() {
            Some(Derived::Select(select)) => places.extend(select.alternatives().map(|own| {
                let field = (layout.format == Format::Csv).then(|| path(layout, own.field - 1));
                (at, field.into_iter().flatten().chain(own.path.iter().cloned()).collect())
            })),
            Some(Derived::Expression(sql)) => match layout.fields_read_by(sql) {
                Some(fields) => places.extend(fields.into_iter().map(|field| (at, path(layout, field)))),
                None => places.push((at, Vec::new())),
            },
            Some(Derived::Metadata(_)) | None => {}
        }
    }
    places
}

fn path(layout: &Layout, field: usize) -> Vec<Segment> {
    let named = layout.fields.get(field).filter(|_| layout.format != Format::Csv);
    named.map_or(vec![Segment::Index(field.try_into().unwrap_or(u32::MAX))], |own| own.segments())
}
