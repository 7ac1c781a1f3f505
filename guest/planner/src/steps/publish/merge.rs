//! A `MERGE` that sets the winners against the live rows.

use snowplan_model::plan::{Count, Hazard, Step};

use super::tombstones;
use crate::decide::Load;
use crate::decide::columns::{LoadColumn, names};
use crate::decide::rule::MatchKey;
use crate::spec::choices::KeyNulls;
use crate::sql::Write;
use crate::sql::pretty::{all, any, clause, indent, list, subquery};
use crate::steps::batch::winners::{self, Which};
use crate::steps::verdicts::bounds;
use crate::steps::verdicts::update::Update;
use crate::steps::{INCOMING, LIVE, writing, written};

pub(crate) struct Join<'l> {
    load: &'l Load<'l>,
    columns: Vec<&'l LoadColumn<'l>>,
    which: Which,
    branches: Vec<String>,
    /// Result columns, and what they count.
    counts: Vec<(&'static str, Count)>,
    hazards: Vec<Hazard>,
}

impl<'l> Join<'l> {
    /// The branches may read these `columns` of a winner.
    pub(crate) fn new(load: &'l Load, columns: Vec<&'l LoadColumn<'l>>, which: Which) -> Self {
        Self { load, columns, which, branches: Vec::new(), counts: Vec::new(), hazards: bounds::hazards(load) }
    }

    pub(crate) fn delete(&mut self) {
        let mut conditions = self.only(Which::Deletes);
        conditions.extend(guard(self.load));
        self.branch("MATCHED", &conditions, "DELETE");
        self.count(Write::Delete, Count::Deleted);
        self.hazards.push(Hazard::DeletesRows);
    }

    /// Adds nothing if no row could ever change.
    pub(crate) fn update(&mut self, update: &Update, count: Count) {
        let differences = update.differences();
        if differences.is_empty() {
            return;
        }
        let mut conditions = self.only(Which::Rows);
        conditions.extend(guard(self.load));
        conditions.push(any(&differences));
        self.branch("MATCHED", &conditions, &clause("UPDATE SET", &update.assignments()));
        self.count(Write::Update, count);
    }

    pub(crate) fn insert(&mut self, count: Count) {
        let names = names(&self.load.supplied().collect::<Vec<_>>());
        let values: Vec<String> = names.iter().map(|name| format!("{INCOMING}.{name}")).collect();
        let action = format!("INSERT {}\nVALUES {}", list(&names), list(&values));
        self.branch("NOT MATCHED", &self.only(Which::Rows), &action);
        self.count(Write::Insert, count);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.branches.is_empty()
    }

    pub(crate) fn step(self, purpose: &str) -> Step {
        let load = self.load;
        let sql = format!(
            "MERGE INTO {} AS {LIVE}\nUSING {} AS {INCOMING}\nON {}\n{}",
            load.table.sql(),
            tombstones::unless_deleted(load, subquery(&winners::select(load, &self.columns, self.which))),
            all(&[same_key(load), bounds::conditions(load)].concat()),
            self.branches.join("\n"),
        );
        let mut step = Step { hazards: self.hazards, ..writing(load, purpose, sql) };
        step.statement.parameters = bounds::parameters(load);
        for (column, count) in self.counts {
            step = written(step, column, count);
        }
        step
    }

    /// What keeps a branch to the `wanted` winners, if the join has others.
    fn only(&self, wanted: Which) -> Vec<String> {
        match &self.load.rule.delete {
            Some(delete) if self.which == Which::All => wanted.condition(&delete.of(INCOMING)).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn branch(&mut self, when: &str, conditions: &[String], action: &str) {
        let also = if conditions.is_empty() { String::new() } else { format!(" AND {}", all(conditions)) };
        self.branches.push(format!("WHEN {when}{also} THEN\n{}", indent(action)));
    }

    /// An engine that gives one total names the same column for each branch.
    fn count(&mut self, write: Write, count: Count) {
        let counter = (self.load.spec.sql.count_column(write), count);
        if !self.counts.contains(&counter) {
            self.counts.push(counter);
        }
    }
}

pub(crate) fn same_key(load: &Load) -> Vec<String> {
    keys_match(load, &load.rule.keys, LIVE, INCOMING)
}

pub(crate) fn keys_match(load: &Load, keys: &[MatchKey], one: &str, other: &str) -> Vec<String> {
    let equals = match load.spec.null_keys {
        KeyNulls::Match => "IS NOT DISTINCT FROM",
        KeyNulls::Refuse => "=",
    };
    keys.iter().map(|key| format!("({} {equals} {})", key.value.of(one), key.value.of(other))).collect()
}

/// Whether the incoming row may take the live one's place.
pub(crate) fn guard(load: &Load) -> Option<String> {
    load.rule.rank.at_least(INCOMING, LIVE)
}
