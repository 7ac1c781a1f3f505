//! Counts what the publish would do, with queries alone. A dry run reports these counts, and `max_changed` is held to
//! them. They read the table and its memory as those will be once the load has altered them.

use snowplan_model::plan::{Count, Counter, Expectation, Explanation, Parameter, Phase, Step};

use super::checks;
use crate::decide::columns::State;
use crate::decide::{Load, TableAction};
use crate::spec::checks::{Test, WHOLE};
use crate::sql::names::quote;
use crate::sql::pretty::{aliased, all, any, case, clause, count_where, subquery};
use crate::sql::types::ColumnType;
use crate::steps::alter::retype;
use crate::steps::batch::faults::{self, Faulty};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::publish::{merge, snapshot, tombstones};
use crate::steps::verdicts::update::Update;
use crate::steps::verdicts::{bounds, timeline};
use crate::steps::{INCOMING, LIVE, touching_values};

/// True in every row of [`live_rows`], and so NULL where a join found none.
const IS_LIVE: &str = "_snowplan_is_live";

/// Queries that give one row each, and what their columns count.
#[derive(Default)]
pub(crate) struct Forecast {
    queries: Vec<String>,
    parameters: Vec<Parameter>,
    counters: Vec<Counter>,
    /// SQL over those columns, for live rows that would be updated or deleted.
    changed: Vec<String>,
}

impl Forecast {
    pub(crate) fn is_wanted(load: &Load) -> bool {
        load.spec.dry_run || load.spec.checks.iter().any(|check| matches!(check.test, Test::MaxChanged(_)))
    }

    /// Every winner that is no delete is inserted.
    pub(crate) fn every_row(&mut self, load: &Load) {
        self.inserted(&format!("FROM {} AS {INCOMING}", subquery(&any_columns(load))));
    }

    /// The winners whose key the table lacks are inserted.
    pub(crate) fn new_keys(&mut self, load: &Load) {
        if load.fate != TableAction::Kept {
            return self.every_row(load);
        }
        let from = self.joined(load, &winners::decisive(load, Which::Rows));
        self.inserted(&format!("{from}\nWHERE {IS_LIVE} IS NULL"));
    }

    /// A merge of the winners.
    pub(crate) fn winners(&mut self, load: &Load) {
        if load.fate != TableAction::Kept {
            return self.every_row(load);
        }
        let rows = subquery(&winners::select(load, &load.staged().collect::<Vec<_>>(), Which::All));
        let from = self.joined(load, &tombstones::unless_known_deleted(load, rows));
        let is_delete = load.rule.delete.as_ref().map_or("FALSE".into(), |delete| delete.of(INCOMING));
        let is_row = format!("NOT {is_delete}");
        let overrides = all(&[IS_LIVE.to_owned()].into_iter().chain(merge::guard(load)).collect::<Vec<_>>());
        let differs = |update: Update| match &update.differences()[..] {
            [] => "FALSE".to_owned(),
            differences => any(differences),
        };
        let mut deletion = vec![is_delete, overrides.clone()];
        if load.rule.delete.is_some() && !load.rule.deletes_hard() {
            deletion.push(differs(Update::of_soft_delete(load)));
        }
        let mut measures = Vec::new();
        for (column, count, conditions) in [
            ("would_insert", Count::Inserted, vec![is_row.clone(), format!("{IS_LIVE} IS NULL")]),
            ("would_update", Count::Updated, vec![is_row, overrides, differs(Update::of_row(load))]),
            ("would_delete", Count::Deleted, deletion),
        ] {
            measures.push(aliased(&count_where(&all(&conditions)), column));
            self.written(column, count);
        }
        self.queries.push(format!("{}\n{from}", clause("SELECT", &measures)));
        self.changed.push("would_update + would_delete".into());
    }

    /// The check of a timeline has its counts already. Several changes of a key may meet one live row, or none.
    pub(crate) fn timeline(&mut self, load: &Load) {
        if load.timeline.is_some() {
            self.changes("would_rewrite", &timeline::rewritten_rows(load), None);
        }
    }

    /// The rows that follow `from` are winners that would be inserted.
    pub(crate) fn inserted(&mut self, from: &str) {
        self.count("would_insert", from);
        self.written("would_insert", Count::Inserted);
    }

    /// The rows that follow `from` are live ones that would change.
    pub(crate) fn changes(&mut self, column: &str, from: &str, count: Option<Count>) {
        self.count(column, from);
        self.changed.push(column.into());
        self.counters.extend(count.map(|name| Counter { name, column: column.into(), factor: 1 }));
    }

    fn count(&mut self, column: &str, from: &str) {
        self.queries.push(format!("SELECT COUNT(*) AS {column}\n{from}"));
    }

    fn written(&mut self, column: &str, count: Count) {
        for (name, factor) in [(count, 1), (Count::Skipped, -1)] {
            self.counters.push(Counter { name, column: column.into(), factor });
        }
    }

    /// `FROM …`, for `winners` with their live rows. It is bounded as the `MERGE` is, and so finds the same ones.
    fn joined(&mut self, load: &Load, winners: &str) -> String {
        self.parameters.extend(bounds::parameters(load));
        let matches = all(&[merge::same_key(load), bounds::conditions(load)].concat());
        format!("FROM {winners} AS {INCOMING}\nLEFT JOIN {} AS {LIVE} ON {matches}", live_rows(load))
    }

    /// Adds its one statement, if the load has a use for it.
    pub(crate) fn finish(mut self, load: &Load, part: &mut Part) {
        let (limits, expectations) = self.limits(load);
        if !load.spec.dry_run {
            if limits.is_empty() {
                return;
            }
            self.counters.clear();
        } else if let faults @ [_, ..] = &faults::rejected(load)[..]
            && load.fate != TableAction::StaysAbsent
        {
            self.count("would_reject", &Faulty::new(load, faults).from);
            self.counters.push(Counter { name: Count::Rejected, column: "would_reject".into(), factor: 1 });
        }
        if self.queries.is_empty() {
            return;
        }
        let Self { queries, parameters, counters, .. } = self;
        let tables: Vec<String> =
            queries.iter().zip(1..).map(|(query, number)| format!("{} AS count_{number}", subquery(query))).collect();
        let sql = format!("{}\nFROM {}", clause("SELECT", &[vec!["*".into()], limits].concat()), tables.join(", "));
        let mut statement = touching_values(load, sql).advising("the role must be able to read the table");
        statement.parameters = parameters;
        part.push(Step { expectations, counters, ..Step::new(Phase::Check, "Count what would change", statement) });
    }

    /// A select item and an expectation for each `max_changed`.
    fn limits(&mut self, load: &Load) -> (Vec<String>, Vec<Expectation>) {
        let (mut items, mut expectations) = (Vec::new(), Vec::new());
        if self.changed.is_empty() || load.fate != TableAction::Kept {
            return (items, expectations);
        }
        let changed = self.changed.join(" + ");
        let count = format!("SELECT COUNT(*) AS live_rows FROM {}{}", load.table.sql(), snapshot::only_present(load));
        for (check, number) in load.spec.checks.iter().zip(1..) {
            let Test::MaxChanged(share) = check.test else { continue };
            let (column, is_too_many) =
                (format!("check_{number}"), format!("({changed}) * {WHOLE} > live_rows * {share}"));
            items.push(aliased(&case(None, &[(is_too_many, changed.clone())], Some("0")), &column));
            let message = format!("{}: {{actual}} live rows would be updated or deleted", checks::failed(check));
            let advice = "check the files; if so many rows did change, raise max_changed for this load";
            let explanation = Some(Explanation { sql: count.clone(), template: "the table has {live_rows}".into() });
            expectations.push(Expectation { explanation, ..Expectation::equals(&column, 0, message, advice) });
        }
        if !items.is_empty() {
            self.queries.push(count);
        }
        (items, expectations)
    }
}

/// The winners that are no deletes, for counting.
fn any_columns(load: &Load) -> String {
    winners::select(load, &load.supplied().take(1).collect::<Vec<_>>(), Which::Rows)
}

/// A relation of the live rows, with the columns and types that the load gives the table.
pub(crate) fn live_rows(load: &Load) -> String {
    let mut items = vec![format!("TRUE AS {IS_LIVE}")];
    for column in &load.columns {
        let value = match (&column.state, retype::of(load, column)) {
            (_, Some(retype)) => retype.value(),
            // A cast could lose its collation.
            (State::Widened { from: ColumnType::Text { .. } }, None) => column.name.sql(),
            (_, None) => load.live_value(column),
        };
        items.push(aliased(&value, &column.name.sql()));
    }
    let written: std::collections::BTreeSet<&str> = load.columns.iter().map(|column| column.name.as_str()).collect();
    let others = load.facts.table.live_columns().iter().filter(|live| !written.contains(live.name.as_str()));
    items.extend(others.map(|live| quote(&live.name)));
    subquery(&format!("{}\nFROM {}", clause("SELECT", &items), load.table.sql()))
}
