//! The request's `[[checks]]`, all in one pass over the deduplicated batch.

use snowplan_model::plan::{Comparison, Expectation, Explanation, Hazard, Phase, Step};

use super::exactness::some_rows;
use crate::decide::columns::LoadColumn;
use crate::decide::{EMPTY_REPLACE_ADVICE, Load};
use crate::spec::checks::{BatchCheck, Test, WHOLE};
use crate::sql::FILE;
use crate::sql::pretty::{aliased, all, case, clause, count_where, joined, subquery, verbatim};
use crate::steps::batch::faults;
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::publish::{slice, snapshot};
use crate::steps::touching_values;
use crate::steps::verdicts::timeline;

const ADVICE: &str = "correct the files or the check, and load again";

/// An aggregate over the batch, and what it must be.
struct Measured {
    measure: String,
    expectation: Expectation,
}

pub(crate) fn run(load: &Load, part: &mut Part) {
    let (mut measured, mut hazards) = (Vec::new(), Vec::new());
    if !load.has_nothing_new() {
        for (check, number) in load.spec.checks.iter().zip(1..) {
            let Some(found) = measure(load, check, &format!("check_{number}")) else { continue };
            measured.push(found);
            if let Test::Condition(_) = check.test {
                hazards = vec![Hazard::RunsRequestSql];
            }
        }
    }
    if load.refuses_empty() && load.rule.delete.is_some() && load.spec.feed.snapshot.is_none() {
        let message = "every row is a delete, and a replace would empty the table";
        let expectation = some_rows("surviving", message, EMPTY_REPLACE_ADVICE);
        measured.push(Measured { measure: aliased(&surviving(load), "surviving"), expectation });
    }
    if let Some(is_outside) = slice::is_outside(load) {
        let message = "rows outside replace_where, which a later load of their own slice would not find: {actual}";
        let none = Expectation::equals("outside", 0, message, "load only the slice's rows, or use replace_by");
        let expectation = Expectation { explanation: Some(explain(load, &is_outside)), ..none };
        measured.push(Measured { measure: aliased(&count_where(&is_outside), "outside"), expectation });
    }
    if measured.is_empty() && load.timeline.is_none() {
        return;
    }
    let (mut measures, expectations): (Vec<_>, _) =
        measured.into_iter().map(|own| (own.measure, own.expectation)).unzip();
    let rows = if load.timeline.is_some() {
        measures.extend(timeline::field_stats());
        outcome(load)
    } else if load.facts.is_empty() {
        staged_rows::raw(load, Position::Unneeded).select(&[FILE.into()], "")
    } else {
        winners::select(load, &load.staged().collect::<Vec<_>>(), Which::All)
    };
    let statement =
        touching_values(load, format!("{}\nFROM {} AS batch", clause("SELECT", &measures), subquery(&rows)))
            .advising("a check's condition is SQL for this engine, over the columns that the batch supplies");
    let step = match load.timeline {
        Some(_) => {
            timeline::counted(Step::new(Phase::Check, "Count the changes, and run any checks on them", statement))
        }
        None => Step::new(Phase::Check, "Run the checks on the deduplicated batch", statement),
    };
    part.push(Step { expectations, hazards, ..step });
}

pub(crate) fn failed(check: &BatchCheck) -> String {
    format!("the check \"{}\" failed", check.name.replace("{actual}", "{ actual }"))
}

/// None if there is nothing for the check to look at.
fn measure(load: &Load, check: &BatchCheck, column: &str) -> Option<Measured> {
    let failed = failed(check);
    let (measure, expectation) = match &check.test {
        Test::Condition(_) if load.facts.is_empty() => return None,
        Test::Condition(condition) => {
            let fails = format!("NOT {}", verbatim(condition));
            let none = Expectation::equals(column, 0, format!("{failed}; rows that break it: {{actual}}"), ADVICE);
            let conditions: Vec<String> = is_row(load).into_iter().chain([fails.clone()]).collect();
            (count_where(&all(&conditions)), Expectation { explanation: Some(explain(load, &fails)), ..none })
        }
        Test::MinRows(least) => {
            let message = format!("{failed}: the batch has {{actual}} rows, and needs {least}");
            let enough = Expectation::equals(column, least, message, ADVICE);
            let rows = if load.timeline.is_some() { timeline::changes() } else { "COUNT(*)".into() };
            (unless_outdated(load, rows, &least.to_string()), Expectation { comparison: Comparison::AtLeast, ..enough })
        }
        // The forecast holds it.
        Test::MaxChanged(_) => return None,
        Test::MaxShrink(_) if load.facts.table.columns.is_none() || !load.publishes() => return None,
        Test::MaxShrink(share) => {
            let rows = match &load.slice {
                Some(own) => slice::live_rows(load, own),
                None => format!("{}{}", load.table.sql(), snapshot::only_present(load)),
            };
            let count = format!("SELECT COUNT(*) AS live_rows FROM {rows}");
            let loss = if load.spec.mode.keeps_versions {
                timeline::loss()
            } else {
                format!("({count}) - {}", surviving(load))
            };
            let loss = unless_outdated(load, loss, "0");
            let is_too_much = format!("({loss}) * {WHOLE}\n  > ({count}) * {share}");
            let none =
                Expectation::equals(column, 0, format!("{failed}: rows that the table would lose: {{actual}}"), ADVICE);
            let explanation = Some(Explanation { sql: count, template: "it has {live_rows}".into() });
            (case(None, &[(is_too_much, loss)], Some("0")), Expectation { explanation, ..none })
        }
    };
    Some(Measured { measure: aliased(&measure, column), expectation })
}

/// A snapshot that changes nothing passes.
fn unless_outdated(load: &Load, measure: String, instead: &str) -> String {
    match snapshot::is_current(load) {
        Some(is_current) => case(None, &[(is_current, measure)], Some(instead)),
        None => measure,
    }
}

/// A timeline's rows are checked as they will be written, with their unchanged cells filled in.
fn outcome(load: &Load) -> String {
    format!("SELECT *\nFROM {}", load.scratch.outcome().sql())
}

fn is_row(load: &Load) -> Option<String> {
    if load.timeline.is_some() {
        return Some(timeline::is_written_row());
    }
    Which::Rows.condition(&load.rule.delete.as_ref()?.plain())
}

fn surviving(load: &Load) -> String {
    if load.timeline.is_some() {
        return timeline::surviving();
    }
    is_row(load).as_deref().map_or("COUNT(*)".into(), count_where)
}

/// The place and the key of the first rows for which a condition `fails`.
fn explain(load: &Load, fails: &str) -> Explanation {
    let sql = load.spec.sql;
    let columns: Vec<&LoadColumn> = load.staged().collect();
    let mut pairs = Vec::new();
    for key in &load.rule.keys {
        let Some(column) = columns.iter().find(|column| column.name == key.name) else { continue };
        let name = column.name.as_str();
        let label = sql.literal(&format!("{}{name} = ", if pairs.is_empty() { "" } else { ", " }));
        let value = sql.to_text(&column.name.sql(), &column.data_type);
        pairs.push(format!("{label} || {}", faults::shown(load, &sql.literal(name), &value)));
    }
    let what = if pairs.is_empty() { "'breaks the check'".into() } else { joined("||", &pairs) };
    let rows = subquery(&match load.timeline {
        Some(_) => format!("{}\nWHERE {}", outcome(load), timeline::is_written_row()),
        None => winners::placed(load, &columns, Which::Rows),
    });
    faults::examples(load, &what, None, &format!("FROM {rows} AS batch\nWHERE {fails}"))
}
