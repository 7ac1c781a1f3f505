//! Applies every change of the batch's keys in rank order. One query works out what the table and its memory should
//! hold, before anything live is touched, and one `MERGE` for each writes the difference.
//!
//! - An *event* is a change of one key: from the batch, from the memory, or implied by a live row.
//! - A *moment* is a key's events of one rank, with the state that they leave.
//! - A remembered change has no values, and borrows them from the live row that was in force at its rank.

mod events;
mod latest;
mod moments;
mod names;
mod snapshots;
mod truncations;
mod versions;
mod write;

use snowplan_model::plan::{Count, Phase, Step};

use self::names::{ACTION, IS_DELETE, VERDICT};
pub(crate) use self::write::publish;
use crate::decide::Load;
use crate::sql::FILE;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, count_where};
use crate::steps::part::Part;
use crate::steps::touching_values;

/// What became of a change of the batch.
#[derive(Clone, Copy)]
enum Verdict {
    Inserted,
    Updated,
    Deleted,
    Older,
    Unchanged,
    DeletedBefore,
    /// A key that a snapshot lacks, and so no row of the batch.
    Missing,
}

impl Verdict {
    fn word(self) -> &'static str {
        match self {
            Self::Inserted => "inserted",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
            Self::Older => "older",
            Self::Unchanged => "unchanged",
            Self::DeletedBefore => "deleted_before",
            Self::Missing => "missing",
        }
    }

    fn sql(self) -> String {
        format!("'{}'", self.word())
    }

    fn count(self) -> String {
        count_where(&format!("{VERDICT} = {}", self.sql()))
    }
}

/// Each verdict, and the counts that it adds to.
const COUNTS: [(Verdict, &[Count]); 7] = [
    (Verdict::Inserted, &[Count::Inserted]),
    (Verdict::Updated, &[Count::Updated]),
    (Verdict::Deleted, &[Count::Deleted]),
    (Verdict::Missing, &[Count::Deleted]),
    (Verdict::Older, &[Count::Skipped, Count::SkippedOlder]),
    (Verdict::Unchanged, &[Count::Skipped, Count::SkippedUnchanged]),
    (Verdict::DeletedBefore, &[Count::Skipped, Count::SkippedDeletedBefore]),
];

pub(crate) fn work_out(load: &Load, part: &mut Part) {
    let Some(timeline) = &load.timeline else { return };
    let mut query = events::gather(load, timeline);
    moments::add(load, timeline, &mut query);
    let outcome = match &timeline.period {
        Some(period) => versions::outcome(load, timeline, period, query),
        None => latest::outcome(load, timeline, query),
    };
    let table = load.scratch.outcome();
    let sql = NewTable::new(Creation::Temporary, &table, Vec::new()).filled(load.spec.sql, &outcome);
    let purpose = "Line up the changes of the batch's keys by rank, and work out what differs";
    // Before a hopeful plan's one check, which can then count the outcome too.
    let phase = if load.facts.sampled { Phase::Stage } else { Phase::Check };
    part.push(Step::new(phase, purpose, touching_values(load, sql)));
    part.drop_later("the outcome", &table);
}

/// Aggregates over the outcome, for [`counted`].
pub(crate) fn field_stats() -> Vec<String> {
    let mut measures = vec![aliased(&changes(), "changes")];
    for (verdict, _) in COUNTS {
        measures.push(aliased(&verdict.count(), &format!("rows_{}", verdict.word())));
    }
    measures
}

pub(crate) fn counted(mut step: Step) -> Step {
    for (verdict, counts) in COUNTS {
        for count in counts {
            step = step.adds(&format!("rows_{}", verdict.word()), *count);
        }
    }
    step.subtracts("changes", Count::Duplicates)
}

/// How many of the batch's rows are no duplicates.
pub(crate) fn changes() -> String {
    count_where(&format!("{VERDICT} <> {}", Verdict::Missing.sql()))
}

/// How many keys of a merged batch end with a row.
pub(crate) fn surviving() -> String {
    count_where(&format!("{VERDICT} IS NOT NULL AND NOT {IS_DELETE}"))
}

/// How many more keys the batch ends than it begins.
pub(crate) fn loss() -> String {
    format!("{} + {} - {}", Verdict::Missing.count(), Verdict::Deleted.count(), Verdict::Inserted.count())
}

/// `FROM …`, with a row for each live one that is updated or deleted.
pub(crate) fn rewritten_rows(load: &Load) -> String {
    format!("FROM {}\nWHERE {ACTION} IN ('update', 'delete')", load.scratch.outcome().sql())
}

/// Over the outcome: the row is written, and the batch has a part in its values.
pub(crate) fn is_written_row() -> String {
    format!("({ACTION} IN ('insert', 'update') AND NOT {IS_DELETE} AND {FILE} IS NOT NULL)")
}
