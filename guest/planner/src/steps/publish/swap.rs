//! The quick merge, on an engine with row ids. Updating in place rewrites every block that holds one changed row, so
//! this deletes the rows that change and inserts them anew.

use std::collections::BTreeSet;

use snowplan_model::plan::{Count, Phase, Step};

use super::{merge, tombstones};
use crate::decide::Load;
use crate::decide::columns::{LoadColumn, names};
use crate::sql::names::quote;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{all, any, clause, filter, list, subquery};
use crate::sql::{ROW, Write};
use crate::steps::batch::winners;
use crate::steps::part::Part;
use crate::steps::verdicts::update::Update;
use crate::steps::{INCOMING, LIVE, writing, written};

const LIVE_ROW: &str = "_snowplan_live_row";
/// The rule's columns alone show that the row changes.
const DIFFERS: &str = "_snowplan_differs";

/// Rows are found by their id, which a column of that name would hide.
pub(crate) fn is_possible(load: &Load) -> bool {
    let live = load.facts.table.live_columns().iter().map(|column| column.name.as_str());
    let mut names = live.chain(load.columns.iter().map(|column| column.name.as_str()));
    load.facts.table.swappable
        && load.spec.abilities().has_row_ids
        && !names.any(|name| name.eq_ignore_ascii_case("rowid"))
}

pub(crate) fn apply(load: &Load, part: &mut Part) {
    let swap = Swap { load, table: load.table.sql(), changes: load.scratch.changes().sql(), kept: kept_columns(load) };
    let (decisive, others) = Update::of_row(load).split();
    part.push(swap.find_changes(&decisive));
    part.drop_later("the list of changes", &load.scratch.changes());
    part.push(swap.spare_unchanged(&others));
    part.push(swap.delete());
    if swap.kept.is_empty() {
        part.push(swap.insert("Put in their new versions, and the new keys", &[], ""));
    } else {
        part.push(swap.insert("Put in their new versions", &swap.kept, &format!("\nWHERE {LIVE_ROW} IS NOT NULL")));
        part.push(swap.insert("Insert the new keys", &[], &format!("\nWHERE {LIVE_ROW} IS NULL")));
    }
}

/// The stored columns that the batch does not supply, which an updated row takes along.
fn kept_columns(load: &Load) -> Vec<String> {
    let supplied: BTreeSet<&str> = load.supplied().map(|column| column.name.as_str()).collect();
    let mut kept = Vec::new();
    for live in load.facts.table.live_columns() {
        if !live.generated && !supplied.contains(live.name.as_str()) {
            kept.push(quote(&live.name));
        }
    }
    kept
}

struct Swap<'l> {
    load: &'l Load<'l>,
    table: String,
    changes: String,
    kept: Vec<String>,
}

impl Swap<'_> {
    fn find_changes(&self, update: &Update) -> Step {
        let (load, differences) = (self.load, update.differences());
        let differs = if differences.is_empty() { "FALSE".into() } else { any(&differences) };
        let mut items =
            vec![format!("{INCOMING}.{ROW}"), format!("{LIVE}.rowid AS {LIVE_ROW}"), format!("{differs} AS {DIFFERS}")];
        items.extend(self.kept.iter().map(|name| update.kept(name)));
        let mut conditions = Vec::new();
        if let Some(delete) = &load.rule.delete {
            conditions.push(format!("NOT {}", delete.of(INCOMING)));
        }
        if let Some(guard) = merge::guard(load) {
            conditions.push(any(&[format!("{LIVE}.rowid IS NULL"), guard]));
        }
        let rows = format!(
            "{}\nFROM {} AS {INCOMING}\nLEFT JOIN {} AS {LIVE} ON {}{}",
            clause("SELECT", &items),
            tombstones::unless_deleted(load, load.scratch.winners().sql()),
            self.table,
            all(&merge::same_key(load)),
            filter(&conditions),
        );
        let sql = NewTable::new(Creation::Temporary, &load.scratch.changes(), Vec::new()).filled(load.spec.sql, &rows);
        Step::new(Phase::Publish, "List the winners that are new, or rank at least as high as their live row", sql)
    }

    /// Only these few need their other columns compared.
    fn spare_unchanged(&self, update: &Update) -> Step {
        let differences = update.differences();
        let mut unchanged = format!("{LIVE_ROW} IS NOT NULL AND NOT {DIFFERS}");
        if !differences.is_empty() {
            // In the WHERE clause DuckDB would join on every column, and read the whole table even with nothing to compare.
            let same = format!(
                "SELECT CASE WHEN NOT {} THEN {LIVE}.rowid END\nFROM {} AS changes\nJOIN {} AS {INCOMING} USING ({ROW})\n\
                 JOIN {} AS {LIVE} ON {LIVE}.rowid = changes.{LIVE_ROW}\nWHERE {unchanged}",
                any(&differences),
                self.changes,
                subquery(&winners::identified_rows(self.load, &update.columns)),
                self.table,
            );
            unchanged = format!("{LIVE_ROW} IN {}", subquery(&same));
        }
        let sql = format!("DELETE FROM {}\nWHERE {unchanged}", self.changes);
        Step::new(Phase::Publish, "Strike off the rows that would not change", sql)
    }

    /// Each row that goes comes back, and is then counted as inserted.
    fn delete(&self) -> Step {
        let sql = format!("DELETE FROM {}\nWHERE rowid IN (SELECT {LIVE_ROW} FROM {})", self.table, self.changes);
        let count = self.load.spec.sql.count_column(Write::Delete);
        let step = writing(self.load, "Take out the rows that change", sql);
        step.adds(count, Count::Updated).subtracts(count, Count::Inserted)
    }

    fn insert(&self, purpose: &str, kept: &[String], condition: &str) -> Step {
        let columns: Vec<&LoadColumn> = self.load.supplied().collect();
        let names = names(&columns);
        let mut values: Vec<String> = names.iter().map(|name| format!("{INCOMING}.{name}")).collect();
        values.extend(kept.iter().map(|name| format!("changes.{name}")));
        let sql = format!(
            "INSERT INTO {} {}\n{}\nFROM {} AS {INCOMING}\nJOIN {} AS changes USING ({ROW}){condition}",
            self.table,
            list(&[&names, kept].concat()),
            clause("SELECT", &values),
            subquery(&winners::identified_rows(self.load, &columns)),
            self.changes,
        );
        written(writing(self.load, purpose, sql), self.load.spec.sql.count_column(Write::Insert), Count::Inserted)
    }
}
