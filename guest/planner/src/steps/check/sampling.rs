//! Has the check verify what a hopeful survey assumed. If it or a copy fails, the load surveys thoroughly, and it is
//! that second plan which says what is wrong.

use snowplan_model::plan::{Expectation, HOPE, Phase, Step};

use crate::decide::Load;
use crate::sql::types::ColumnType;
use crate::steps::batch::faults::{Cause, Fault};
use crate::steps::part::Part;
use crate::values::convert::Raw;
use crate::values::notation::NotationGroup;

const MESSAGE: &str = "the files are not all like the start of the first";
const ADVICE: &str = "survey them thoroughly";

/// Values that fit their column, and of which a thorough survey might have more to say. Any other odd spelling is a
/// misfit.
pub(crate) fn doubtful_values<'l>(load: &'l Load) -> Vec<Fault<'l>> {
    let mut faults = Vec::new();
    let is_unread = load.facts.sampled && load.facts.rows.is_none();
    let Some(layout) = load.facts.layouts.first().filter(|layout| is_unread && layout.format.is_text()) else {
        return faults;
    };
    let sql = load.spec.sql;
    for column in load.staged() {
        let is_number = NotationGroup::of(&column.data_type) == Some(NotationGroup::Numbers);
        let is_whole = column.data_type.digits().is_some_and(|(_, scale)| scale == 0);
        for (slot, staged) in column.slots.iter().zip(&load.sql_of(column).staged) {
            let is_json = matches!(slot.raw, Raw::Json { .. });
            let test = match column.data_type {
                _ if slot.preset.is_some() || matches!(slot.raw, Raw::Native(_)) => continue,
                // The engine may respell it.
                ColumnType::Text { .. } if is_json => format!("TYPEOF({staged}) IN ('INTEGER', 'DECIMAL', 'DOUBLE')"),
                // Two keys may have become one.
                ColumnType::Float { .. } if is_json && load.spec.lists(&load.spec.keys, &column.key) => {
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

/// Has the reader's own doubts counted with the check.
pub(crate) fn verify_layout(load: &Load, part: &mut Part) {
    if let Some(sql) = load.source.reader.doubts(load.facts, &load.scratch.staging()) {
        let step = Step::new(Phase::Check, "verify every file's fields", sql);
        part.extra_checks.push(step.expecting(Expectation::equals("doubts", 0, MESSAGE, ADVICE)));
    }
}

/// Marks the steps whose failure only shows that the survey assumed too much.
pub(crate) fn stake(load: &Load, part: &mut Part) {
    if !load.facts.sampled {
        return;
    }
    if let Some((check, _)) = part.steps.iter_mut().find(|(step, _)| step.phase == Phase::Check) {
        let some = super::exactness::some_rows("rows_read", MESSAGE, ADVICE);
        check.expectations.push(some);
        if load.spec.max_rejects > 0 {
            check.expectations.push(Expectation::equals("rejected", 0, MESSAGE, ADVICE));
        }
    }
    for (step, _) in part.steps.iter_mut().filter(|(step, _)| [Phase::Stage, Phase::Check].contains(&step.phase)) {
        step.stale_on.push(HOPE.into());
        // A check's condition may name a column that only a later file has.
        step.stale_on.extend(load.spec.abilities().unknown_column_codes.iter().map(|code| (*code).to_owned()));
        for expectation in &mut step.expectations {
            expectation.explanation = None;
        }
    }
}
