//! Settles which JSON numbers may be read in their column's type or pass through a double, which is much quicker than keeping their text.

use std::collections::BTreeMap;

use snowplan_model::protocol::text::{FieldStats, PlainKind};

use crate::decide::columns::infer::infer;
use crate::decide::fields::incoming::Incoming;
use crate::spec::Spec;
use crate::sql::types::{ColumnType, DOUBLE_DIGITS};
use crate::stored::facts::Layout;
use crate::values::classify::Profile;
use crate::values::notation::NotationGroup;

/// A double with more decimals may be printed with an exponent.
const PLAIN_SCALE: u32 = 6;
/// Not every number with so many fits.
const BIGINT_DIGITS: u32 = 19;

/// What a column of numbers needs of them.
pub(crate) enum Need {
    NearestDouble,
    /// Their value, in a column that has this exact type.
    ValueOf(ColumnType),
    /// Their value, however they are written.
    ExactValue,
}

/// By the column's folded name. Any other column needs a number's text.
pub(crate) fn needs(spec: &Spec, columns: &[Incoming], profiles: &BTreeMap<String, Profile>) -> BTreeMap<String, Need> {
    let mut needs = BTreeMap::new();
    for column in columns {
        let is_key = spec.lists(&spec.keys, &column.key);
        let inferred = infer(spec, column, profiles.get(&column.key));
        let types: Vec<&ColumnType> =
            [column.known_type(), column.declared_type(), inferred.as_ref()].into_iter().flatten().collect();
        let is_number = |own: &&ColumnType| NotationGroup::of(own) == Some(NotationGroup::Numbers);
        let settled = column.known_type().filter(|known| types.iter().all(|own| own == known));
        if settled == Some(&ColumnType::DOUBLE) && !is_key {
            needs.insert(column.key.clone(), Need::NearestDouble);
        } else if let Some(exact) = settled.filter(|own| own.digits().is_some()) {
            needs.insert(column.key.clone(), Need::ValueOf(exact.clone()));
        } else if !types.is_empty() && types.iter().all(is_number) {
            needs.insert(column.key.clone(), Need::ExactValue);
        }
    }
    needs
}

pub(crate) fn read_typed(spec: &Spec, layout: &mut Layout, needs: &BTreeMap<String, Need>) {
    use PlainKind::{Decimal, Float, Integer, Thousandths};
    if !layout.objects_only || spec.reads_derived_columns() || spec.renames_fields() {
        return;
    }
    let within = |stats: &FieldStats, kinds: &[PlainKind]| stats.kinds.iter().all(|kind| kinds.contains(&kind));
    let is_short = |stats: &FieldStats| {
        let is_plain = within(stats, &[Integer, Decimal, Thousandths]) && stats.scale <= PLAIN_SCALE;
        is_plain && stats.digits.saturating_add(stats.scale) <= DOUBLE_DIGITS
    };
    // The reader multiplies a double by a power of ten, and rounds. That is exact while the product has few enough digits.
    let fits = |stats: &FieldStats, exact: &ColumnType| match *exact {
        ColumnType::Number { precision, scale } => {
            let digits = stats.digits.saturating_add(scale.into());
            is_short(stats) && stats.scale <= scale.into() && digits <= DOUBLE_DIGITS.min(precision.into())
        }
        _ => *exact == ColumnType::BIGINT && stats.digits < BIGINT_DIGITS && within(stats, &[Integer]),
    };
    let mut has_long_numbers = false;
    for field in &mut layout.fields {
        match (&field.stats, needs.get(&spec.fold(&field.name))) {
            (Some(stats), Some(Need::NearestDouble))
                if stats.digits <= DOUBLE_DIGITS && within(stats, &[Integer, Decimal, Thousandths, Float]) =>
            {
                field.data_type = Some("DOUBLE".into());
            }
            (Some(stats), Some(Need::ValueOf(exact))) if fits(stats, exact) => {
                field.data_type = Some(spec.sql.type_name(exact));
            }
            (Some(stats), Some(_)) if is_short(stats) => {}
            (stats, _) => has_long_numbers |= stats.as_ref().is_none_or(|stats| stats.long_numbers),
        }
    }
    layout.long_numbers &= has_long_numbers;
}
