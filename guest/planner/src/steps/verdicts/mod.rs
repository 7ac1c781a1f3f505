//! What becomes of each row. Publishing, the counts, the reasons for skipping and dry runs all go by these verdicts.
//!
//! A winner's verdict follows from its live row and any remembered delete ([`upsert`]), from its slice ([`slice`]), or
//! from its key's timeline. A live row that no winner meets has one only if it goes: see [`missing`] and [`slice`].

pub(crate) mod bounds;
pub(crate) mod change_state;
pub(crate) mod keys;
pub(crate) mod live;
pub(crate) mod missing;
pub(crate) mod slice;
pub(crate) mod update;
pub(crate) mod upsert;

use snowplan_model::plan::{Count, Parameter, Phase, Statement, Step};

use self::upsert::{Compared, Upsert};
use super::batch::winners::{self, Which};
use super::counts;
use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;
use crate::spec::Spec;
use crate::sql::pretty::{aliased, clause, count_where, subquery};

/// The column of a relation of verdicts.
pub(crate) const VERDICT: &str = "_snowplan_verdict";
/// Of a listed verdict: the id of its live row.
pub(crate) const LIVE_ROW: &str = "_snowplan_live_row";
/// Of a timeline's outcome: `insert`, `update` or `delete`.
pub(crate) const ACTION: &str = "_snowplan_action";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Inserted,
    Updated,
    /// Removed or flagged, by a delete in the batch.
    Deleted,
    Older,
    DeletedBefore,
    Unchanged,
    /// A live row that a replace removes, or whose key a snapshot lacks.
    Missing,
    /// A live row that a timeline rewrites.
    Replaced,
}

impl Verdict {
    /// Those that a count is kept of. The other winners are unchanged.
    pub(crate) const COUNTED: [Self; 6] =
        [Self::Inserted, Self::Updated, Self::Deleted, Self::Missing, Self::Older, Self::DeletedBefore];

    fn word(self) -> &'static str {
        match self {
            Self::Inserted => "inserted",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
            Self::Older => "older",
            Self::DeletedBefore => "deleted_before",
            Self::Unchanged => "unchanged",
            Self::Missing => "missing",
            Self::Replaced => "replaced",
        }
    }

    pub(crate) fn sql(self) -> String {
        format!("'{}'", self.word())
    }

    /// Over a relation of verdicts.
    pub(crate) fn any_of(verdicts: &[Self]) -> String {
        match verdicts {
            [only] => format!("{VERDICT} = {}", only.sql()),
            _ => format!("{VERDICT} IN ({})", verdicts.iter().map(|own| own.sql()).collect::<Vec<_>>().join(", ")),
        }
    }

    /// An aggregate over such a relation.
    pub(crate) fn rows(self) -> String {
        count_where(&Self::any_of(&[self]))
    }

    /// Has the result's `column` counted as rows of this verdict.
    pub(crate) fn count(self, spec: &Spec, step: Step, column: &str) -> Step {
        match self {
            Self::Inserted => counts::written(spec, step, column, Count::Inserted),
            Self::Updated => counts::written(spec, step, column, Count::Updated),
            Self::Deleted => counts::written(spec, step, column, Count::Deleted),
            Self::Older => counts::skipped_as(spec, step, column, Count::SkippedOlder),
            Self::DeletedBefore => counts::skipped_as(spec, step, column, Count::SkippedDeletedBefore),
            Self::Missing => step.adds(column, Count::Deleted),
            Self::Unchanged | Self::Replaced => step,
        }
    }
}

/// The select items that count these verdicts, for [`counted`].
pub(crate) fn totals(verdicts: &[Verdict]) -> Vec<String> {
    verdicts.iter().map(|verdict| aliased(&verdict.rows(), &format!("rows_{}", verdict.word()))).collect()
}

pub(crate) fn counted(spec: &Spec, step: Step, verdicts: &[Verdict]) -> Step {
    verdicts.iter().fold(step, |step, verdict| verdict.count(spec, step, &format!("rows_{}", verdict.word())))
}

/// A step that counts these verdicts in the relation `from`.
pub(crate) fn counting(batch: &Batch, phase: Phase, purpose: &str, from: &str, verdicts: &[Verdict]) -> Step {
    let sql = format!("{}\nFROM {from} AS verdicts", clause("SELECT", &totals(verdicts)));
    counted(batch.spec, Step::new(phase, purpose, batch.statement(sql)), verdicts)
}

/// A query for the verdicts that publishing would give, which can run before anything is altered. None if it gives
/// none. Those of a timeline's batch are in its outcome, and are not repeated.
pub(crate) fn foreseen(
    batch: &Batch,
    target: &Target,
    strategy: &Strategy,
    state: Option<&ChangeState>,
) -> Option<Statement> {
    let (mut queries, mut parameters): (Vec<String>, Vec<Parameter>) = (Vec::new(), Vec::new());
    if strategy.publishes() {
        queries.extend(missing::verdicts(batch, target));
    }
    match strategy {
        Strategy::Merge | Strategy::Swap if target.is_kept() => {
            queries.push(Upsert::new(batch, target, state).foreseen(Compared::AllColumns));
            parameters = bounds::parameters(batch, target);
        }
        Strategy::ReplaceSlice(slice) if target.is_kept() => queries.extend(slice::verdicts(batch, target, slice)),
        Strategy::Timeline(_) => {
            let mut rewritten = format!("{}\nWHERE {ACTION} IN ('update', 'delete')", batch.scratch.outcome().sql());
            if batch.snapshot_column().is_some() && !batch.spec.mode.keeps_versions {
                rewritten.push_str(&format!(" AND {VERDICT} <> {}", Verdict::Unchanged.sql()));
            }
            queries.push(all(Verdict::Replaced, &rewritten));
        }
        // A check counts the rows of a table that is created anew.
        Strategy::Nothing | Strategy::OnlyMissing | Strategy::Recreate => {}
        Strategy::Insert | Strategy::Merge | Strategy::Swap | Strategy::ReplaceSlice(_) | Strategy::ReplaceRows => {
            queries.extend(every_row(batch));
        }
    }
    (!queries.is_empty()).then(|| Statement { parameters, ..queries.join("\nUNION ALL\n").into() })
}

/// Every winner that is no delete is inserted. None if the batch is empty.
fn every_row(batch: &Batch) -> Option<String> {
    if batch.facts.is_empty() {
        return None;
    }
    let rows = winners::select(batch, &batch.supplied().take(1).collect::<Vec<_>>(), Which::Rows);
    Some(all(Verdict::Inserted, &format!("{} AS {}", subquery(&rows), super::INCOMING)))
}

/// One verdict for each row of `from`.
fn all(verdict: Verdict, from: &str) -> String {
    format!("SELECT {} AS {VERDICT}\nFROM {from}", verdict.sql())
}

#[cfg(test)]
mod tests;
