//! How each column is staged, typed and proved, as named items that any statement can take up.

use std::collections::BTreeMap;

use super::LoadColumn;
use crate::decide::fields::incoming::Slot;
use crate::spec::Spec;
use crate::sql::pretty::{any, coalesce};
use crate::values::convert::{Ambiguity, Cast, Raw, convert};
use crate::values::derivation::{Layer, Named, Role, Stems};

/// Its items give the typed value the column's own name.
#[derive(Default)]
pub(crate) struct ColumnSql {
    /// The staging column of each slot.
    pub(crate) staged: Vec<String>,
    pub(crate) named: Vec<Named>,
    /// True for a value that does not fit, and otherwise false or NULL. None if every value fits.
    pub(crate) misfit: Option<String>,
    /// Likewise, for a value that has no one reading.
    pub(crate) ambiguities: Vec<(String, Ambiguity)>,
    /// The staging column that says whether a row leaves the cell unchanged. It is NULL for a file that lacks it.
    pub(crate) unchanged: Option<String>,
}

pub(crate) static UNSTAGED: ColumnSql =
    ColumnSql { staged: Vec::new(), named: Vec::new(), misfit: None, ambiguities: Vec::new(), unchanged: None };

/// By the column's folded name.
pub(crate) fn all(spec: &Spec, columns: &[&LoadColumn]) -> BTreeMap<String, ColumnSql> {
    let mut stems = Stems::avoiding(&columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>());
    let mut found = BTreeMap::new();
    for (column, number) in columns.iter().zip(1..) {
        let mut own = of(spec, column, &mut stems);
        if !column.unchanged.is_empty() {
            own.unchanged = Some(format!("_snowplan_unchanged_{number}"));
        }
        found.insert(column.key.clone(), own);
    }
    found
}

fn of(spec: &Spec, column: &LoadColumn, stems: &mut Stems) -> ColumnSql {
    let (sql, name) = (spec.sql, column.name.sql());
    let is_key = spec.lists(&spec.keys, &column.key);
    let declared = column.declared.and_then(|declared| declared.data_type.as_ref());
    let is_declared = declared.is_some_and(|own| own.same_family(&column.data_type));
    let is_simple = column.slots.len() == 1 && column.collation.is_none();
    let (mut found, mut results, mut misfits) = (ColumnSql::default(), Vec::new(), Vec::new());
    for slot in &column.slots {
        let mut derivation = stems.derive(column.name.as_str());
        let staged = match slot.held_in {
            Some(own) => own.into(),
            None if is_simple && keeps_its_name(column, slot) => name.clone(),
            None => derivation.name(Role::Raw),
        };
        let result = if is_simple { name.clone() } else { derivation.name(Role::Value) };
        let (raw, spelling, to) = (&slot.raw, &slot.spelling, &column.data_type);
        // Rounding would make one key of two, or change an exact number that nobody asked to be a float.
        let may_round = !(is_key || (column.is_inferred() && matches!(raw, Raw::Native(_))));
        let cast = Cast { sql, staged: &staged, raw, spelling, to, is_declared, may_round, result: &result };
        let conversion = convert(&cast, &mut derivation);
        if staged != result {
            derivation.named.push(Named::new(Layer::Typed, &conversion.value, &result));
        }
        for (test, ambiguity) in conversion.ambiguities {
            found.ambiguities.push((derivation.ambiguous(&test), ambiguity));
        }
        if let Some(test) = conversion.proof.misfit() {
            misfits.push(derivation.add(Layer::Proofs, Role::Misfit, &test));
        }
        found.staged.push(staged);
        found.named.extend(derivation.named);
        results.push(result);
    }
    if !is_simple {
        // Keys must be told apart in the batch just as the table tells them apart.
        let value = match column.collation {
            Some(collation) => sql.collate(&coalesce(&results), Some(collation)),
            None => coalesce(&results),
        };
        found.named.push(Named::new(Layer::Combined, &value, &name));
    }
    if !misfits.is_empty() {
        found.misfit = Some(any(&misfits));
    }
    found
}

/// A staging column called `rowid` would hide the id that orders the staged records.
fn keeps_its_name(column: &LoadColumn, slot: &Slot) -> bool {
    slot.raw.is_already(&slot.spelling, &column.data_type) && !column.name.as_str().eq_ignore_ascii_case("rowid")
}
