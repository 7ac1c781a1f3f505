//! Refuses a file whose last row holds the totals of the others, and so would double every sum.
//!
//! | The last row          | After                | It is                                                    |
//! |-----------------------|----------------------|----------------------------------------------------------|
//! | `Total,30`, or `,30`  | `nut,10`, `bolt,20`  | Totals: a sum, with a label or a gap before it           |
//! | `pin,30`              | The same             | A row: among so few, a sum may be chance                 |
//! | `Yhteensä,150`        | Five rows of 30      | Totals, if every number is one                            |

use snowplan_model::plan::{Expectation, Phase, Step};
use snowplan_model::request::Format;

use crate::base::advice;
use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::sql::pretty::{aliased, all, any, count_where, subquery};
use crate::sql::types::ColumnType;
use crate::sql::{FILE, RECORD, ROW};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::check::examples;
use crate::steps::part::Part;
use crate::values::notation::NotationGroup;

pub(crate) const FOUND: &str = "totals_rows";

/// A row of totals has several, so the last few columns of numbers will show it.
const SUMMED_COLUMNS: usize = 3;
const TELLING_ROWS: usize = 5;
const LABEL: &str = "(GRAND |SUB)?(TOTA[LU][A-Z]?|SUM(ME|M?A)?|SOMME|GESAMT[A-Z]*|TOTAAL|ИТОГО|合计|合計)([^A-Z].*)?";

pub(crate) fn check(batch: &Batch, part: &mut Part) {
    let (spec, layouts) = (batch.spec, &batch.facts.layouts);
    if spec.source.states_footer || spec.tool.is_some() || !layouts.iter().all(|own| own.format == Format::Csv) {
        return;
    }
    let fields: Vec<&LoadColumn> =
        batch.supplied().filter(|own| own.slots.iter().any(|slot| !slot.fields.is_empty())).collect();
    let is_summed = |at: &usize| {
        let column = fields[*at];
        NotationGroup::of(&column.data_type) == Some(NotationGroup::Numbers)
            && !batch.rule.columns().contains(column.name.sql().as_str())
    };
    let summed: Vec<usize> = (1..fields.len()).rev().filter(is_summed).take(SUMMED_COLUMNS).collect();
    if summed.is_empty() {
        return;
    }
    let (skip, keep) = (advice::set(&["source"], "skip_footer", 1), advice::set(&["source"], "skip_footer", 0));
    let advice = format!("if every file ends in its totals, {skip}; to load that row {keep}");
    let none = Expectation::equals(FOUND, 0, "files that end in a row of totals: {actual}", advice);
    let explanation = Some(examples::of_rows(
        batch,
        "'has the sums of the rows above it'",
        None,
        &last_rows(batch, &fields, &summed, Position::Record),
    ));
    let sql = format!("SELECT COUNT(*) AS {FOUND}\n{}", last_rows(batch, &fields, &summed, Position::Order));
    part.push_extra_check(
        Step::new(Phase::Check, "Check that no file ends in its totals", sql)
            .expecting(Expectation { explanation, ..none }),
    );
}

/// `FROM …`, for each file that ends so. A label or a gap counts in the first two columns.
fn last_rows(batch: &Batch, fields: &[&LoadColumn], summed: &[usize], position: Position) -> String {
    let (sql, is_by_id) = (batch.spec.sql, batch.spec.abilities().has_row_ids && position == Position::Order);
    let place = if is_by_id { ROW } else { RECORD };
    let mut items = vec![FILE.to_owned(), format!("MAX({place}) AS {RECORD}")];
    let leading = 2.min(summed[0]);
    for (at, column) in fields.iter().enumerate().take(leading) {
        let name = column.name.sql();
        let mut signs = vec![format!(
            "(COUNT(*) > 2 AND COUNT({name}) = COUNT(*) - 1\n  AND MAX(CASE WHEN {name} IS NULL THEN {place} END) = MAX({place}))"
        )];
        if let ColumnType::Text { .. } = column.data_type {
            let last = format!("UPPER(TRIM({}))", sql.collate(&format!("MAX_BY(COALESCE({name}, ''), {place})"), None));
            signs.push(sql.matches(&last, LABEL));
        }
        items.push(aliased(&any(&signs), &format!("is_marked_{at}")));
    }
    let (mut tests, mut all_agree) = (Vec::new(), Vec::new());
    for at in summed {
        let value = format!("CAST({} AS DOUBLE)", fields[*at].name.sql());
        let last = format!("MAX_BY(COALESCE({value}, 0), {place})");
        items.push(format!("NULLIF({last}, 0) AS last_{at}, SUM({value}) AS sum_{at}"));
        let is_sum = format!("ABS(sum_{at} / last_{at} - 2) < 1e-9");
        all_agree.push(format!("COALESCE({is_sum}, TRUE)"));
        tests.push(is_sum);
    }
    let counted = count_where(&format!("{} <> 0", fields[summed[0]].name.sql()));
    items.push(aliased(&format!("{counted} > {TELLING_ROWS}"), "are_many"));
    all_agree.push("are_many".into());
    let signs: Vec<String> = (0..leading).map(|at| format!("is_marked_{at}")).chain([all(&all_agree)]).collect();
    let mut read: Vec<&LoadColumn> = fields[..leading].to_vec();
    read.extend(summed.iter().filter(|at| **at >= leading).map(|at| fields[*at]));
    let mut query = staged_rows::unmarked(batch, position, &read);
    staged_rows::add_values(batch, &mut query, &read);
    format!(
        "FROM {} AS files\nWHERE {}",
        subquery(&query.select(&items, &format!("GROUP BY {FILE}"))),
        all(&[any(&tests), any(&signs)])
    )
}
