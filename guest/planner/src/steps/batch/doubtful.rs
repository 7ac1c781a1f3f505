//! The values that a sampled survey must not let through unseen.

use super::faults::{Cause, Fault};
use crate::decide::batch::Batch;
use crate::sql::types::ColumnType;
use crate::values::convert::Raw;
use crate::values::notation::NotationGroup;

/// Values that fit their column, and of which a thorough survey might have more to say. Any other odd spelling is a
/// misfit.
pub(super) fn values<'l>(batch: &'l Batch) -> Vec<Fault<'l>> {
    let mut faults = Vec::new();
    let is_unread = batch.facts.sampled && batch.facts.rows.is_none();
    let Some(layout) = batch.facts.layouts.first().filter(|layout| is_unread && layout.format.is_text()) else {
        return faults;
    };
    let sql = batch.spec.sql;
    for column in batch.staged() {
        let is_number = NotationGroup::of(&column.data_type) == Some(NotationGroup::Numbers);
        let is_whole = column.data_type.digits().is_some_and(|(_, scale)| scale == 0);
        for (slot, staged) in column.slots.iter().zip(&batch.sql_of(column).staged) {
            let is_json = matches!(slot.raw, Raw::Json { .. });
            let test = match column.data_type {
                _ if slot.preset.is_some() || matches!(slot.raw, Raw::Native(_)) => continue,
                // The engine may respell it.
                ColumnType::Text { .. } if is_json => format!("TYPEOF({staged}) IN ('INTEGER', 'DECIMAL', 'DOUBLE')"),
                // Two keys may have become one.
                ColumnType::Float { .. } if is_json && batch.spec.lists(&batch.spec.keys, &column.key) => {
                    format!("TYPEOF({staged}) = 'DOUBLE'")
                }
                // In both, the point may stand between thousands.
                _ if is_number && layout.options.text("FIELD_DELIMITER") == Some(";") => {
                    sql.matches(staged, ".*[.][0-9]{3}([^0-9].*)?")
                }
                _ if is_whole => format!("CONTAINS({staged}{}, '.000')", if is_json { "::VARCHAR" } else { "" }),
                _ => continue,
            };
            faults.push(Fault { column, test, reason: "is doubtful".into(), cause: Cause::Misfit });
        }
    }
    faults
}
