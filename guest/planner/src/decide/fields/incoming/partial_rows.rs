//! Tells a cell that means "keep what is there" from a value, while its record is still at hand.

use super::Incoming;
use crate::sources::RawValue;
use crate::spec::Spec;
use crate::spec::changes::PartialRows;
use crate::sql::pretty::case;
use crate::stored::facts::{Facts, Layout};
use crate::values::convert::Raw;

/// Gives SQL for whether the cell is unchanged, which is NULL if it is absent. A placeholder becomes NULL, so it has no say
/// in the type.
pub(crate) fn take_test(spec: &Spec, partial: &PartialRows, layout: &Layout, value: &mut RawValue) -> Option<String> {
    let sql = spec.sql;
    let mut test = value.raw.by_word(sql, &value.sql, &partial.values, "TRUE", "FALSE");
    // A null of JSON's own is a value. In other formats only a whole column can be absent.
    if layout.tells_absent_keys(spec) && matches!(value.raw, Raw::Json { .. } | Raw::JsonText) {
        test = Some(case(None, &[(format!("{} IS NOT NULL", value.sql), test.unwrap_or("FALSE".into()))], None));
    }
    value.sql = value.raw.unless_null_word(sql, std::mem::take(&mut value.sql), &partial.values);
    test
}

/// Where some layouts lack the column or have a test, each of the others must say that it has a value.
pub(crate) fn complete(spec: &Spec, facts: &Facts, column: &mut Incoming) {
    let Some(partial) = spec.partial_rows(&column.key) else { return };
    let fed: Vec<usize> = column.slots.iter().flat_map(|slot| slot.values.keys().copied()).collect();
    let is_lacked = partial.absent && !fed.is_empty() && fed.len() < facts.layouts.len();
    if is_lacked || !column.unchanged.is_empty() {
        for layout in fed {
            column.unchanged.entry(layout).or_insert("FALSE".into());
        }
    }
}
