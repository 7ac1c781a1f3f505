//! The request's `aggregate` checks. A control total is of what was sent, so they see duplicates too, and the rows that
//! were loaded before or erased.

use snowplan_model::plan::{Expectation, Explanation, Hazard, Phase, Step};

use super::checks::ADVICE;
use crate::decide::batch::Batch;
use crate::decide::columns::names;
use crate::decide::row_shape::RowShape;
use crate::decide::target::Target;
use crate::spec::checks::Test;
use crate::sql::pretty::{aliased, clause, subquery, verbatim};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::part::Part;

pub(crate) fn run(batch: &Batch, target: &Target, part: &mut Part) {
    let (mut measures, mut expectations) = (Vec::new(), Vec::new());
    for (check, number) in batch.spec.checks.iter().zip(1..).filter(|_| !batch.facts.has_nothing_new()) {
        let Test::Aggregate(sql) = &check.test else { continue };
        let column = format!("check_{number}");
        measures.push(aliased(&format!("CASE WHEN {} THEN 0 ELSE 1 END", verbatim(sql)), &column));
        let shown = first_operand(sql).filter(|_| !batch.facts.table.hides_values(batch.spec));
        let explanation = shown.map(|operand| Explanation {
            sql: format!("SELECT {} AS \"found\"\n{}", verbatim(operand), from(batch, target)),
            template: format!("{} is {{found}}", operand.replace(['{', '}'], "")),
        });
        expectations.push(Expectation { explanation, ..Expectation::equals(&column, 0, check.failed(), ADVICE) });
    }
    if measures.is_empty() {
        return;
    }
    // Beside it the engine refuses a check that is of single rows.
    measures.push("COUNT(*) AS aggregated_rows".into());
    let statement = batch.statement(format!("{}\n{}", clause("SELECT", &measures), from(batch, target)));
    let advice = "an aggregate is SQL for this engine, with each of the batch's columns inside a function such as sum";
    let step = Step::new(Phase::Check, "Run the checks on all of the batch's rows", statement.advising(advice));
    part.push_check(Step { expectations, ..step }.hazard(Hazard::RunsRequestSql), batch.facts.sampled);
}

fn from(batch: &Batch, target: &Target) -> String {
    let rows = if batch.facts.is_empty() {
        let nulls = [vec!["1 AS _snowplan_none".to_owned()], RowShape::of(target, &[]).read(&Vec::new())].concat();
        format!("{}\nFROM {}\nWHERE FALSE", clause("SELECT", &nulls), batch.scratch.staging().sql())
    } else {
        let columns: Vec<_> = batch.staged().collect();
        let mut query = staged_rows::sound(batch, Position::Unneeded, &columns, &[]);
        batch.rule.keep.iter().for_each(|keep| query.keep(keep.plain()));
        query.select(&names(&columns), "")
    };
    format!("FROM {} AS batch", subquery(&rows))
}

/// What stands before the first comparison that is outside brackets and quotes.
fn first_operand(sql: &str) -> Option<&str> {
    let (mut depth, mut quote) = (0, None);
    for (at, c) in sql.char_indices() {
        match (quote, c) {
            (Some(open), _) => quote = (open != c).then_some(open),
            (None, '\'' | '"') => quote = Some(c),
            (None, '(' | ')') => depth += if c == '(' { 1 } else { -1 },
            (None, '=' | '<' | '>' | '!') if depth == 0 => return Some(sql[..at].trim()),
            (None, _) => {}
        }
    }
    None
}
