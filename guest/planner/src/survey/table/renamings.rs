//! Finds the columns that `was` renames, and rewrites the facts as if that were done. Each table is looked at by itself, so a
//! load that was stopped between two of them is finished by the next.

use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions, no_rows, probe};
use crate::spec::Spec;
use crate::stored::facts::{Facts, Renaming};
use crate::stored::{change_state, journal};

pub(crate) fn of_table(spec: &Spec, facts: &mut Facts) -> Result<(), Refusal> {
    let table = &mut facts.table;
    for (column, was) in spec.columns.iter().filter_map(|column| Some((column, column.was.as_ref()?))) {
        let (names, to) = (table.column_names(), spec.spell(&column.name));
        let written = |name: &str| names.iter().find(|own| spec.fold_written(own) == spec.fold_written(name));
        let new = written(&to).map(|name| (*name).to_owned());
        let old = written(was).or_else(|| names.iter().find(|own| spec.fold(own) == spec.fold(was)));
        let renaming = match (old.map(|name| (*name).to_owned()).filter(|old| Some(old) != new.as_ref()), new) {
            (Some(from), None) => Renaming { from, to, is_live: true, side_tables: Vec::new() },
            (None, Some(to)) => Renaming { from: spec.sql.spell(was), to, is_live: false, side_tables: Vec::new() },
            (Some(from), Some(to)) if spec.declared(&spec.fold(&from)).is_none() => {
                let advice = format!("drop the one whose values may go; or remove was, to keep {from} as it is");
                let refusal =
                    Refusal::data(format!("{} has both {from} and {to}, which was {was:?}", spec.table), advice);
                return Err(refusal.at(&["columns", &column.name, "was"]));
            }
            _ => continue,
        };
        let columns = table.columns.iter_mut().flatten().map(|own| &mut own.name);
        let tagged = table.tags.iter_mut().filter_map(|tag| tag.column.as_mut());
        for name in columns.chain(tagged).chain(&mut table.primary_key).filter(|name| **name == renaming.from) {
            name.clone_from(&renaming.to);
        }
        table.renamings.push(renaming);
    }
    Ok(())
}

/// Once the memory and the erased keys are surveyed.
pub(crate) fn of_side_tables(spec: &Spec, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    let live = facts.table.name(spec);
    let owner = facts.remembered.former_name.as_ref().map_or(live.clone(), |name| live.named_sibling(name));
    let mut tables: Vec<_> = facts.change_state.iter().map(|_| change_state::table(spec, &owner)).collect();
    tables.extend(facts.journal.whole().into_iter().flat_map(|_| journal::tables(spec, &live)));
    let mut renamings = facts.table.renamings.clone();
    renamings.retain(|own| {
        let is_cell = facts.change_state.iter().any(|header| header.cells.contains(&spec.fold_written(&own.from)));
        own.from != own.to && (own.is_live || is_cell || stored_names(facts).any(|name| *name == own.from))
    });
    let ask =
        |table: &_| probe(spec.sql, &format!("columns of {table}"), "look for a column's former name", no_rows(table));
    let replies = questions.ask_all(tables.iter().filter(|_| !renamings.is_empty()).map(ask).collect())?;
    for renaming in &mut renamings {
        let holders = tables
            .iter()
            .zip(&replies)
            .filter(|(_, reply)| reply.has_column(&renaming.from) && !reply.has_column(&renaming.to));
        renaming.side_tables = holders.map(|(table, _)| table.name.as_str().into()).collect();
        stored_names(facts).filter(|name| **name == renaming.from).for_each(|name| name.clone_from(&renaming.to));
        if let Some(header) = &mut facts.change_state {
            let [from, to] = [&renaming.from, &renaming.to].map(|name| spec.fold_written(name));
            header.cells.iter_mut().filter(|cell| **cell == from).for_each(|cell| cell.clone_from(&to));
            if header.late.remove(&from) {
                header.late.insert(to.clone());
            }
            for terms in header.terms.iter_mut() {
                if terms.keys.remove(&from) {
                    terms.keys.insert(to.clone());
                }
                terms.ranks.iter_mut().filter(|rank| **rank == from).for_each(|rank| rank.clone_from(&to));
            }
        }
    }
    facts.table.renamings = renamings;
    Ok(())
}

/// The names of columns in the memory's header, the journal's headers and the record of erased keys.
fn stored_names(facts: &mut Facts) -> impl Iterator<Item = &mut String> {
    let remembered = facts.change_state.iter_mut().flat_map(|header| &mut header.columns);
    let journaled = facts.journal.rows.iter_mut().chain(&mut facts.journal.undo).flat_map(|header| &mut header.columns);
    remembered.chain(journaled.map(|(name, _)| name)).chain(facts.erased.iter_mut().flat_map(|own| &mut own.columns))
}
