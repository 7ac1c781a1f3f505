//! Changes the types of live columns: proves that no value changes, and creates the table anew where it cannot be altered.

use std::collections::BTreeMap;

use snowplan_model::plan::{Expectation, Hazard, Phase, Step};

use super::copies::{self, Replaced};
use super::evolve;
use crate::ask::scratch::Scratch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::rule::MatchKey;
use crate::decide::target::Target;
use crate::sql::layers::Layers;
use crate::sql::names::{Ident, quote};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, clause, count_where, joined, list};
use crate::steps::part::Part;
use crate::stored::facts::{ColumnTraits, Rebuild};
use crate::stored::ledger;
use crate::values::derivation::{Role, Stems, add_layers};
use crate::values::retype::{Retype, only_grows};

/// None if the column keeps its type, or only gets room.
pub(crate) fn of<'l>(target: &'l Target, column: &'l LoadColumn) -> Option<Retype<'l>> {
    match &column.state {
        State::Widened { from } if !only_grows(from, &column.data_type) => {
            let (sql, mut live) = (target.spec.sql, column.name.sql());
            // The proofs need text with no collation.
            if target.live.live_columns().iter().any(|own| own.name == column.name.as_str() && own.collation.is_some())
            {
                live = sql.collate(&live, None);
            }
            Some(Retype { sql, column: live, from, to: &column.data_type })
        }
        _ => None,
    }
}

/// One pass over the live rows and what is remembered, before anything is altered.
pub(crate) fn prove(target: &Target, keys: &[MatchKey], state: Option<&ChangeState>, part: &mut Part) {
    let live: Vec<&str> = target.live.live_columns().iter().map(|live| live.name.as_str()).collect();
    let mut stems = Stems::avoiding(&live);
    let (mut named, mut measures, mut expectations) = (Vec::new(), Vec::new(), Vec::new());
    let mut defaults = BTreeMap::new();
    for column in target.columns.iter() {
        let Some(retype) = of(target, column) else { continue };
        let (name, mut derivation) = (column.name.as_str(), stems.derive(column.name.as_str()));
        let Some(changes) = retype.changes(&mut derivation) else { continue };
        let default = target.rebuild().and_then(|kept| kept.columns.get(name)?.default.as_ref());
        defaults.insert(column.name.sql(), default.map(|default| held(&retype, default)));
        let mut measure = count_where(&changes);
        if keys.iter().any(|key| key.name == column.name) {
            // Keys that differ only in their spelling would become one.
            let value = derivation.name(Role::Value);
            if derivation.named.len() > 1 {
                measure = format!("{measure} + COUNT(DISTINCT {}) - COUNT(DISTINCT {value})", retype.column);
            }
        }
        named.extend(derivation.named);
        let alias = format!("_snowplan_changed_{}", measures.len() + 1);
        measures.push(aliased(&measure, &alias));
        let (from, to) = (target.spec.sql.type_name(retype.from), column.type_label(target.spec.sql));
        let message =
            format!("{name} cannot change from {from} to {to}, as some of its live or remembered values would change");
        let mut advice =
            "declare a type that holds both them and the batch's values, or correct those rows of the table".to_owned();
        advice.extend(default.map(|_| "; the column's default counts as one, and ALTER COLUMN can drop it"));
        expectations.push(Expectation::equals(&alias, 0, message, advice));
    }
    if measures.is_empty() {
        return;
    }
    let select = |value: &dyn Fn(&String, &Option<String>) -> Option<String>| {
        let values: Vec<_> =
            defaults.iter().map(|(name, default)| value(name, default).unwrap_or("NULL".into())).collect();
        clause("SELECT", &values)
    };
    let mut rows = vec![format!("{}\nFROM {}", select(&|name, _| Some(name.clone())), target.name.sql())];
    // A default that moves to a new table must survive too, and so is proved as one more row.
    if defaults.values().any(Option::is_some) {
        rows.push(select(&|_, default| default.clone()));
    }
    if let Some((held, memory)) = state.and_then(|state| Some((state.held.as_ref()?, &state.held_in))) {
        let is_held = |name: &String| held.columns.iter().any(|own| quote(own) == *name);
        if defaults.keys().any(is_held) {
            rows.push(format!("{}\nFROM {}", select(&|name, _| is_held(name).then(|| name.clone())), memory.sql()));
        }
    }
    let rows = rows.join("\nUNION ALL\n");
    let mut query = Layers::starting_with("_snowplan_live", &rows);
    add_layers(&mut query, &named);
    let statement = target.statement(query.select(&measures, ""));
    part.push(Step {
        expectations,
        ..Step::new(Phase::Check, "Check that the new types keep every live value", statement)
    });
}

/// A query for how many values of the relation `from` would not survive being read in these types, as `unfit`. None if all
/// must.
pub(crate) fn count_unfit(retypes: &[Retype], names: &[&str], from: &str) -> Option<String> {
    let (mut stems, mut named, mut measures) = (Stems::avoiding(names), Vec::new(), Vec::new());
    for (retype, number) in retypes.iter().zip(1..) {
        let mut derivation = stems.derive(&format!("value_{number}"));
        measures.extend(retype.changes(&mut derivation).as_deref().map(count_where));
        named.extend(derivation.named);
    }
    let mut query = Layers::starting_with("_snowplan_held", &format!("SELECT *\nFROM {from}"));
    add_layers(&mut query, &named);
    (!measures.is_empty()).then(|| query.select(&[aliased(&joined("+", &measures), "unfit")], ""))
}

/// One statement swaps in the table with its new types, columns and tags, so that a fault leaves the old or the new.
pub(crate) fn rebuild(target: &Target, scratch: Scratch, kept: &Rebuild, part: &mut Part) {
    let (mut columns, mut values) = (Vec::new(), Vec::new());
    for live in target.live.live_columns() {
        let written = target.columns.iter().find(|column| column.name.as_str() == live.name);
        let mut clauses = vec![quote(&live.name)];
        match written {
            Some(column) if column.state != State::Existing => clauses.push(evolve::full_type(target, column)),
            _ => {
                clauses.push(live.data_type.clone());
                clauses
                    .extend(live.collation.iter().map(|name| format!("COLLATE {}", target.spec.sql.collation(name))));
            }
        }
        let traits = kept.columns.get(&live.name);
        let retype = written.and_then(|column| of(target, column));
        clauses.extend(traits.into_iter().flat_map(|traits| constraints(traits, retype.as_ref())));
        if let Ok(name) = Ident::new(&live.name) {
            clauses.extend(evolve::with_tags(target, Some(&name)));
        }
        if let Some(comment) = traits.and_then(|traits| traits.comment.as_ref()) {
            clauses.push(format!("COMMENT {}", target.spec.sql.literal(comment)));
        }
        columns.push(clauses.join(" "));
        values.push(aliased(&retype.map_or(quote(&live.name), |retype| retype.value()), &quote(&live.name)));
    }
    for column in target.columns.iter().filter(|column| column.state == State::New) {
        columns.push(evolve::column_definition(target, column));
        values.push(format!("CAST(NULL AS {}) AS {}", target.spec.sql.type_name(&column.data_type), column.name.sql()));
    }
    if !kept.primary_key.is_empty() {
        columns.push(format!(
            "PRIMARY KEY {}",
            list(&kept.primary_key.iter().map(|name| quote(name)).collect::<Vec<_>>())
        ));
    }

    let creation = if kept.is_transient { Creation::ReplacingAsTransient } else { Creation::Replacing };
    let mut table = NewTable::new(creation, &target.name, columns);
    (table.options, table.governance) = (options(target, kept), governance(target, kept));
    let rows = format!("{}\nFROM {}", clause("SELECT", &values), target.name.sql());
    let advice = "the role must own the table, and be able to create tables here and to apply its tags";
    let mut step = evolve::ddl(target, "Create the table anew, with its rows in the new types", String::new(), advice);
    step.statement.confidential = target.live.hides_values(target.spec);
    let step = step.hazard(Hazard::AltersTable).hazard(Hazard::ChangesTypes).hazard(Hazard::RecreatesTable);
    copies::replace(target, scratch, Replaced::Types, table, &rows, step, part);
}

fn constraints(traits: &ColumnTraits, retype: Option<&Retype>) -> Vec<String> {
    let mut clauses = Vec::new();
    if traits.is_required {
        clauses.push("NOT NULL".into());
    }
    if let Some(default) = &traits.default {
        // A default must be of its column's family. A sequence may not be cast, and suits any number.
        let crosses = retype.filter(|retype| retype.from.digits().is_none() || retype.to.digits().is_none());
        let default = crosses.map_or(default.clone(), |own| Retype { column: held(own, default), ..*own }.value());
        clauses.push(format!("DEFAULT {default}"));
    }
    clauses
}

/// A default, as the column holds it so far.
fn held(retype: &Retype, default: &str) -> String {
    format!("CAST({default} AS {})", retype.sql.type_name(retype.from))
}

fn options(target: &Target, kept: &Rebuild) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(keys) = &kept.cluster_by {
        lines.push(format!("CLUSTER BY {keys}"));
    }
    if target.spec.enable_schema_evolution.or(target.live.enable_schema_evolution) == Some(true) {
        lines.push("ENABLE_SCHEMA_EVOLUTION = TRUE".into());
    }
    if let Some(days) = kept.retention_days {
        lines.push(format!("DATA_RETENTION_TIME_IN_DAYS = {days}"));
    }
    lines
}

fn governance(target: &Target, kept: &Rebuild) -> Vec<String> {
    let mut lines = vec!["COPY GRANTS".to_owned()];
    if let Some(comment) = ledger::handing_over(kept) {
        lines.push(format!("COMMENT = {}", target.spec.sql.literal(&comment)));
    }
    lines.extend(evolve::with_tags(target, None));
    lines
}
