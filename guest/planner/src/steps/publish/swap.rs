//! The quick merge, on an engine with row ids. It lists the verdicts, deletes the rows that change, and inserts them anew.

use std::collections::BTreeSet;

use snowplan_model::plan::{Hazard, Phase, Step};

use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, names};
use crate::decide::target::Target;
use crate::sql::ROW;
use crate::sql::names::quote;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{any, clause, list, subquery};
use crate::steps::batch::winners;
use crate::steps::check::live_rows;
use crate::steps::part::Part;
use crate::steps::verdicts::update::Update;
use crate::steps::verdicts::upsert::{Branch, Compared, Upsert};
use crate::steps::verdicts::{self, LIVE_ROW, VERDICT, Verdict};
use crate::steps::{INCOMING, LIVE, writing};

pub(super) fn publish(upsert: &Upsert, ahead: Vec<Step>, part: &mut Part) {
    let Upsert { batch, target, .. } = *upsert;
    let (table, kept) = (batch.scratch.verdicts(), kept_columns(batch, target));
    let swap = Swap { batch, target, table: target.name.sql(), verdicts: table.sql() };
    let (decisive, others) = Update::of_row(batch).split();

    // In the transaction, since a row's id holds no longer than that.
    let mut items = vec![format!("{INCOMING}.{ROW}"), format!("{LIVE}.rowid AS {LIVE_ROW}")];
    items.extend(kept.iter().map(|name| decisive.kept(name)));
    let sql = NewTable::new(Creation::Temporary, &table, Vec::new()).filled(batch.spec.sql, &upsert.listed(items));
    part.push(Step::new(Phase::Publish, "Give each winner its verdict, by its key and its rank", sql));
    part.drop_later("the verdicts", &table);
    part.extend(swap.compare(&others));
    let mut totals = verdicts::totals(&Verdict::COUNTED);
    totals.push(format!("COUNT(*) - (SELECT COUNT(*) FROM {}) AS doubled", batch.scratch.winners().sql()));
    let count = Step::new(
        Phase::Publish,
        "Count the verdicts",
        format!("{}\nFROM {}", clause("SELECT", &totals), swap.verdicts),
    );
    part.push(
        verdicts::counted(batch.spec, count, &Verdict::COUNTED)
            .expecting(live_rows::one_row_for_each_key(batch, target)),
    );

    part.extend(ahead);
    if let Some(Branch::Flag(update)) = upsert.branches(Compared::RuleColumns).first() {
        part.push(swap.flag(update));
    }
    part.push(match batch.rule.deletes_hard() {
        true => swap.delete(&[Verdict::Updated, Verdict::Deleted]).hazard(Hazard::DeletesRows),
        false => swap.delete(&[Verdict::Updated]),
    });
    if kept.is_empty() {
        part.push(swap.insert(
            "Put in their new versions, and the new keys",
            &[],
            &[Verdict::Updated, Verdict::Inserted],
        ));
    } else {
        part.push(swap.insert("Put in their new versions", &kept, &[Verdict::Updated]));
        part.push(swap.insert("Insert the new keys", &[], &[Verdict::Inserted]));
    }
}

/// The stored columns that the batch does not supply, which an updated row takes along.
fn kept_columns(batch: &Batch, target: &Target) -> Vec<String> {
    let supplied: BTreeSet<&str> = batch.supplied().map(|column| column.name.as_str()).collect();
    let kept =
        target.live.live_columns().iter().filter(|live| !live.generated && !supplied.contains(live.name.as_str()));
    kept.map(|live| quote(&live.name)).collect()
}

struct Swap<'l> {
    batch: &'l Batch<'l>,
    target: &'l Target<'l>,
    table: String,
    verdicts: String,
}

impl Swap<'_> {
    /// Only the few rows that look unchanged so far need their other columns compared.
    fn compare(&self, update: &Update) -> Option<Step> {
        let differences = update.differences();
        if differences.is_empty() {
            return None;
        }
        // A delete that changes nothing has no values to compare.
        let mut winners = String::new();
        if let Some(delete) = &self.batch.rule.delete {
            winners = format!(
                " AND {ROW} IN (SELECT {ROW} FROM {} WHERE NOT {})",
                self.batch.scratch.winners().sql(),
                delete.plain()
            );
        }
        let unchanged = Verdict::any_of(&[Verdict::Unchanged]);
        // In the WHERE clause DuckDB would join on every column, and read the whole table even with nothing to compare.
        let differing = format!(
            "SELECT CASE WHEN {} THEN {LIVE}.rowid END\nFROM {}\nJOIN {} AS {LIVE} ON {LIVE}.rowid = verdicts.{LIVE_ROW}\n\
             WHERE {LIVE_ROW} IS NOT NULL AND {unchanged}{winners}",
            any(&differences),
            self.incoming(&update.columns),
            self.table,
        );
        let (verdicts, updated) = (&self.verdicts, Verdict::Updated.sql());
        let sql = format!("UPDATE {verdicts}\nSET {VERDICT} = {updated}\nWHERE {LIVE_ROW} IN {}", subquery(&differing));
        // Most batches have none, and planning the comparison is then a twentieth of a small load.
        let only_if = Some(format!("SELECT 1 FROM {verdicts} WHERE {unchanged} LIMIT 1"));
        Some(Step {
            only_if,
            ..Step::new(Phase::Publish, "Compare the other columns of those that look unchanged", sql)
        })
    }

    fn flag(&self, update: &Update) -> Step {
        let sql = format!(
            "UPDATE {} AS {LIVE}\n{}\nFROM {}\nWHERE {LIVE}.rowid = verdicts.{LIVE_ROW} AND {}",
            self.table,
            clause("SET", &update.assignments()),
            self.incoming(&update.columns),
            Verdict::any_of(&[Verdict::Deleted]),
        );
        writing(self.target, "Flag the deleted rows", sql)
    }

    fn delete(&self, wanted: &[Verdict]) -> Step {
        let rows = format!("SELECT {LIVE_ROW}\nFROM {}\nWHERE {}", self.verdicts, Verdict::any_of(wanted));
        let sql = format!("DELETE FROM {}\nWHERE rowid IN {}", self.table, subquery(&rows));
        writing(self.target, "Take out the rows that change", sql)
    }

    fn insert(&self, purpose: &str, kept: &[String], wanted: &[Verdict]) -> Step {
        let columns: Vec<&LoadColumn> = self.batch.supplied().collect();
        let names = names(&columns);
        let mut values: Vec<String> = names.iter().map(|name| format!("{INCOMING}.{name}")).collect();
        values.extend(kept.iter().map(|name| format!("verdicts.{name}")));
        let sql = format!(
            "INSERT INTO {} {}\n{}\nFROM {}\nWHERE {}",
            self.table,
            list(&[&names, kept].concat()),
            clause("SELECT", &values),
            self.incoming(&columns),
            Verdict::any_of(wanted),
        );
        writing(self.target, purpose, sql)
    }

    /// The winners with these columns, and their verdicts.
    fn incoming(&self, columns: &[&LoadColumn]) -> String {
        let rows = subquery(&winners::identified_rows(self.batch, columns));
        format!("{rows} AS {INCOMING}\nJOIN {} AS verdicts USING ({ROW})", self.verdicts)
    }
}
