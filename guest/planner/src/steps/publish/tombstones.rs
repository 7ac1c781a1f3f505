//! Remembered hard deletes of whole rows. Only a key's highest change then counts, so the plain merge does the work, and
//! the memory only keeps it from inserting a key that was deleted since.

use snowplan_model::plan::{Count, Counter, Phase, Step};

use super::merge;
use crate::decide::columns::names;
use crate::decide::{Load, TableAction};
use crate::sql::pretty::{aliased, all, any, clause, count_where, indent, list, subquery};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::verdicts::change_state;
use crate::steps::{INCOMING, LIVE, touching_values};
use crate::stored::change_state::{DELETE_ENTRY, KIND};

const DELETED: &str = "deleted";

fn apply(load: &Load) -> bool {
    load.memory.is_some() && load.timeline.is_none() && load.spec.feed.remembers_deletes && !load.facts.is_empty()
}

fn is_delete(load: &Load) -> String {
    load.rule.delete.as_ref().map_or("FALSE".into(), |delete| delete.of(INCOMING))
}

/// Joins the delete that is remembered of the incoming row's key, if that ranks at least as high.
fn outranking(load: &Load, memory: &str) -> String {
    let mut conditions = merge::keys_match(load, &load.rule.keys, DELETED, INCOMING);
    conditions.push(format!("{DELETED}.{KIND} = {DELETE_ENTRY}"));
    conditions.extend(load.rule.rank.at_least(DELETED, INCOMING));
    format!("LEFT JOIN {memory} AS {DELETED} ON {}", all(&conditions))
}

/// The relation `rows`, without those that were deleted since.
pub(crate) fn unless_deleted(load: &Load, rows: String) -> String {
    let memory = load.memory.as_ref().filter(|_| load.facts.memory.is_some());
    unless_in(load, memory.map(|memory| memory.table.sql()), rows)
}

/// [`unless_deleted`], before the memory is migrated.
pub(crate) fn unless_known_deleted(load: &Load, rows: String) -> String {
    unless_in(load, change_state::rows(load).as_deref().map(subquery), rows)
}

fn unless_in(load: &Load, memory: Option<String>, rows: String) -> String {
    let Some(memory) = memory.filter(|_| apply(load)) else { return rows };
    subquery(&format!(
        "SELECT {INCOMING}.*\nFROM {rows} AS {INCOMING}\n{}\nWHERE {DELETED}.{KIND} IS NULL",
        outranking(load, &memory),
    ))
}

/// Counts the winners that will be skipped for their rank. The other skipped ones are unchanged.
pub(crate) fn count_reasons(load: &Load, part: &mut Part) {
    if !apply(load) {
        return;
    }
    let decisive = load.decisive(&[]);
    let mut from = format!("FROM {} AS {INCOMING}", winners::decisive(load, Which::All));
    let (mut is_older, mut is_deleted) = (vec!["FALSE".to_owned()], "FALSE".to_owned());
    if load.fate == TableAction::Kept {
        let mut items = vec!["TRUE AS _snowplan_is_live".to_owned()];
        items.extend(decisive.iter().map(|column| aliased(&load.live_value(column), &column.name.sql())));
        let live = subquery(&format!("{}\nFROM {}", clause("SELECT", &items), load.table.sql()));
        from.push_str(&format!("\nLEFT JOIN {live} AS {LIVE} ON {}", all(&merge::same_key(load))));
        is_older = vec![format!(
            "(_snowplan_is_live AND NOT COALESCE({}, FALSE))",
            merge::guard(load).unwrap_or("TRUE".into())
        )];
    }
    if let Some(rows) = change_state::rows(load) {
        from.push_str(&format!("\n{}", outranking(load, &subquery(&rows))));
        let is_outranked = format!("_snowplan_is_live IS NULL AND {DELETED}.{KIND} IS NOT NULL");
        let ties = all(&load.rule.rank.equal(DELETED, INCOMING));
        is_older.push(format!("({is_outranked} AND {} AND NOT {ties})", is_delete(load)));
        is_deleted = format!("{is_outranked} AND NOT {}", is_delete(load));
    }
    let measures = [
        aliased(&count_where(&any(&is_older)), "rows_older"),
        aliased(&count_where(&is_deleted), "rows_deleted_before"),
    ];
    let statement = touching_values(load, format!("{}\n{from}", clause("SELECT", &measures)));
    let mut step = Step::new(Phase::Check, "Count the rows that come too late", statement);
    for (column, count) in [("rows_older", Count::SkippedOlder), ("rows_deleted_before", Count::SkippedDeletedBefore)] {
        step = step.adds(column, count).subtracts(column, Count::SkippedUnchanged);
    }
    if load.facts.sampled { part.extra_checks.push(step) } else { part.push(step) }
}

/// Has every winner that is counted as skipped start out as unchanged.
pub(crate) fn count_unchanged(load: &Load, part: &mut Part) {
    if !apply(load) {
        return;
    }
    for (step, _) in &mut part.steps {
        let skips = step.counters.iter().filter(|own| own.name == Count::Skipped && own.column != "filtered");
        let alike: Vec<Counter> = skips.map(|own| Counter { name: Count::SkippedUnchanged, ..own.clone() }).collect();
        step.counters.extend(alike);
    }
}

/// After the rows are written, a delete whose key is still there was older than its row, and says nothing.
pub(crate) fn remember(load: &Load, part: &mut Part) {
    let Some(memory) = load.memory.as_ref().filter(|_| apply(load) && load.rule.delete.is_some()) else { return };
    let mut columns = load.decisive(&[]);
    columns.retain(|column| memory.holds(&column.name));
    let names = names(&columns);
    let is_live = format!("SELECT 1\nFROM {} AS {LIVE}\nWHERE {}", load.table.sql(), all(&merge::same_key(load)));
    let deletes = format!(
        "SELECT *\nFROM {} AS {INCOMING}\nWHERE NOT EXISTS {}",
        winners::decisive(load, Which::Deletes),
        subquery(&is_live)
    );
    let mut matches = merge::keys_match(load, &load.rule.keys, DELETED, INCOMING);
    matches.push(format!("{DELETED}.{KIND} = {DELETE_ENTRY}"));
    let is_known = load.rule.rank.at_least(DELETED, INCOMING).unwrap_or("TRUE".into());
    let values: Vec<String> = names.iter().map(|name| format!("{INCOMING}.{name}")).collect();
    let assignments: Vec<String> = names.iter().zip(&values).map(|(name, value)| format!("{name} = {value}")).collect();
    let sql = format!(
        "MERGE INTO {} AS {DELETED}\nUSING {} AS {INCOMING}\nON {}\nWHEN MATCHED AND NOT COALESCE({is_known}, FALSE) THEN\n{}\n\
         WHEN NOT MATCHED THEN\n  INSERT {}\n  VALUES {}",
        memory.table.sql(),
        subquery(&deletes),
        all(&matches),
        indent(&clause("UPDATE SET", &assignments)),
        list(&[vec![KIND.to_owned()], names].concat()),
        list(&[vec![DELETE_ENTRY.to_owned()], values].concat()),
    );
    let statement =
        touching_values(load, sql).advising(format!("the role must be able to read and write {}", memory.table));
    part.push(Step::new(Phase::Publish, "Remember the deletes", statement));
}
