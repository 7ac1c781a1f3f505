//! Applies every change of the batch's keys in rank order. One query works out what the table and its change state
//! should hold, before anything live is touched, and one `MERGE` for each writes the difference.
//!
//! - An *event* is a change of one key: from the batch, from the change state, or implied by a live row.
//! - A *moment* is a key's events of one rank, with the state that they leave.
//! - A remembered change has no values, and borrows them from the live row that was in force at its rank.
//!
//! For example, a key has had `a = x` at the ranks 1 and 3. History holds one version, from 1, and the change at 3 is
//! only remembered. Now a batch brings `a = y` at 2:
//!
//! | Rank | Event                             | Opens a version | Action                 | Entry  | Verdict   |
//! |------|-----------------------------------|-----------------|------------------------|--------|-----------|
//! | 1    | The live row, x                   | Yes             | `update`: it ends at 2 |        |           |
//! | 2    | The batch's row, y                | Yes: y is not x | `insert`, from 2 to 3  |        | `updated` |
//! | 3    | Remembered, with the live row's x | Yes: x is not y | `insert`, from 3       | Forget |           |
//!
//! `events` gathers the second column, `moments` carries unchanged cells forward, `versions` (in a merge, `latest`)
//! works out the rest, and `write` carries it out. `successors` takes the plainest keys past all that.

mod cells;
mod events;
pub(crate) mod first_transaction;
mod latest;
mod moments;
mod names;
mod snapshots;
mod successors;
mod truncations;
mod versions;
mod write;

use snowplan_model::plan::{Phase, Step};

use self::names::IS_DELETE;
pub(crate) use self::write::{publish, remember};
use super::counts;
use super::part::Part;
use super::verdicts::{self, ACTION, VERDICT, Verdict};
use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::changes::timeline::Timeline;
use crate::decide::target::Target;
use crate::spec::Spec;
use crate::sql::FILE;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, clause, count_where, subquery};

/// Where events come from.
pub(crate) struct TimelineInputs<'l> {
    pub(crate) batch: &'l Batch<'l>,
    pub(crate) target: &'l Target<'l>,
    pub(crate) state: Option<&'l ChangeState>,
}

/// Makes the outcome, which is the timeline's relation of verdicts.
pub(crate) fn work_out(inputs: &TimelineInputs, timeline: &Timeline, part: &mut Part) {
    let mut query = events::gather(inputs, timeline);
    moments::add(inputs, timeline, &mut query);
    let outcome = match &timeline.period {
        Some(period) => versions::outcome(inputs, timeline, period, query),
        None => latest::outcome(inputs, timeline, query),
    };
    let table = inputs.batch.scratch.outcome();
    let sql = NewTable::new(Creation::Temporary, &table, Vec::new()).filled(timeline.spec.sql, &outcome);
    let purpose = "Line up the changes of the batch's keys by rank, and work out what differs";
    // Before a sampled plan's one check, which can then count the outcome too.
    let phase = if inputs.batch.facts.sampled { Phase::Stage } else { Phase::Check };
    part.push(Step::new(phase, purpose, inputs.batch.statement(sql)));
    part.drop_later("the outcome", &table);
}

/// The outcome's rows that change the table or the memory, each with its key, its version's start, its file and its
/// record. A version that is only closed takes the place of the change that closes it.
pub(crate) fn arrivals(batch: &Batch, timeline: &Timeline) -> String {
    let mut items: Vec<String> = timeline.keys.iter().map(|key| key.name.sql()).collect();
    items.extend(timeline.period.iter().map(|period| aliased(names::start(period), &period.from)));
    let window = names::over(timeline, &timeline.rank.chronological(), "");
    for name in names::place(batch.spec) {
        items.push(aliased(&format!("COALESCE({name}, LEAD({name}) {window})"), name));
    }
    items.push(format!("COALESCE({ACTION}, {}) IS NOT NULL AS _snowplan_is_written", names::MEMO));
    let placed = format!("{}\nFROM {}", clause("SELECT", &items), batch.scratch.outcome().sql());
    format!("SELECT *\nFROM {} AS placed\nWHERE _snowplan_is_written", subquery(&placed))
}

/// Aggregates over the outcome, for [`counted`].
pub(crate) fn totals() -> Vec<String> {
    [vec![aliased(&changes(), "changes")], verdicts::totals(&Verdict::COUNTED)].concat()
}

pub(crate) fn counted(spec: &Spec, step: Step) -> Step {
    verdicts::counted(spec, counts::won(spec, step, "changes"), &Verdict::COUNTED)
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
    format!("{} + {} - {}", Verdict::Missing.rows(), Verdict::Deleted.rows(), Verdict::Inserted.rows())
}

/// Over the outcome: the row is written, and the batch has a part in its values.
pub(crate) fn is_written_row() -> String {
    format!("({ACTION} IN ('insert', 'update') AND NOT {IS_DELETE} AND {FILE} IS NOT NULL)")
}

#[cfg(test)]
mod tests;
