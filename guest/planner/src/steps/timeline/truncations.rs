//! Remembers a truncate, so that it also deletes the older rows of a key that comes in a later load.

use snowplan_model::plan::{Phase, Step};

use super::TimelineInputs;
use super::names::over;
use crate::decide::changes::timeline::{ColumnRole, Timeline};
use crate::spec::tools::debezium::OP;
use crate::sql::pretty::{aliased, all, clause, list, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::truncates;
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::{AS_OF, DELETE_ENTRY, KIND, MASK, TRUNCATE_ENTRY};

/// `entries`, and for each of the batch's keys a delete at each truncate among the memory's `rows`.
pub(crate) fn among(inputs: &TimelineInputs, timeline: &Timeline, rows: &str, entries: String) -> String {
    let is_needed = inputs.batch.facts.change_state.as_ref().is_some_and(|header| header.has_truncates);
    let Some(state) = inputs.state.filter(|_| is_needed) else { return entries };
    let mut items = vec![DELETE_ENTRY.to_owned(), format!("known.{MASK}")];
    items.extend(state.as_of.iter().map(|_| format!("known.{AS_OF}")));
    for column in &state.columns {
        let is_key = timeline.keys.iter().any(|key| key.name == column.name);
        items.push(format!("{}.{}", if is_key { "batch_keys" } else { "known" }, column.name.sql()));
    }
    let both = format!(
        "{entries} AND known.{KIND} <> {TRUNCATE_ENTRY}\nUNION ALL\n{}\nFROM {} AS known\nCROSS JOIN batch_keys\n\
         WHERE known.{KIND} = {TRUNCATE_ENTRY}",
        clause("SELECT", &items),
        subquery(rows)
    );
    // A key that the truncate found has such a delete already.
    let window = over(timeline, &timeline.rank.chronological(), "");
    let numbered = format!(
        "SELECT *, ROW_NUMBER() {window} AS _snowplan_number, RANK() {window} AS _snowplan_first\nFROM {} AS implied",
        subquery(&both)
    );
    format!("SELECT *\nFROM {} AS once\nWHERE _snowplan_number = _snowplan_first", subquery(&numbered))
}

pub(crate) fn remember(inputs: &TimelineInputs, timeline: &Timeline) -> Option<Step> {
    let state = inputs.state.filter(|_| inputs.batch.facts.applies_truncates())?;
    let (mut names, mut items) = (Vec::new(), Vec::new());
    for member in &timeline.members {
        if state.holds(&member.name) && !member.is_cell() && !matches!(member.role, ColumnRole::Key { .. }) {
            names.push(member.name.sql());
            let value = if member.key == timeline.spec.fold(OP) { "'d'" } else { &member.in_batch };
            items.push(aliased(value, &member.name.sql()));
        }
    }
    let mut query = staged_rows::numbered(inputs.batch, Position::Unneeded, &inputs.batch.staged().collect::<Vec<_>>());
    query.keep(truncates::is_truncate(inputs.batch));
    staged_rows::add_values(inputs.batch, &mut query, &inputs.batch.staged().collect::<Vec<_>>());
    let mut is_known = timeline.rank.equal(LIVE, INCOMING);
    is_known.push(format!("{LIVE}.{KIND} = {TRUNCATE_ENTRY}"));
    let values = names.iter().map(|name| format!("{INCOMING}.{name}"));
    let sql = format!(
        "INSERT INTO {0} {1}\n{2}\nFROM {3} AS {INCOMING}\nLEFT JOIN {0} AS {LIVE} ON {4}\nWHERE {LIVE}.{KIND} IS NULL",
        state.table.sql(),
        list(&[&[KIND.to_owned()], &names[..]].concat()),
        clause("SELECT DISTINCT", &[TRUNCATE_ENTRY.to_owned()].into_iter().chain(values).collect::<Vec<_>>()),
        subquery(&query.select(&items, "")),
        all(&is_known),
    );
    Some(Step::new(Phase::Publish, "Remember the truncates", inputs.batch.statement(sql)))
}
