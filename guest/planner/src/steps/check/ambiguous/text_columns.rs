//! Refuses a column that is about to be text only for want of a setting. It would stay text for good, and as a rank, 9
//! would beat 10, and 12/30/24 would beat 1/2/25.

use snowplan_model::plan::{Expectation, Phase, Step};
use snowplan_model::protocol::text::NULL_WORDS;

use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::rule::ranks_as_text;
use crate::sql::pretty::{aliased, all, any, case, count_where, list};
use crate::sql::types::ColumnType;
use crate::steps::batch::faults::{self, Cause, Fault};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::check::examples;
use crate::steps::part::Part;
use crate::values::forms::{CURRENCY, Hindrance};

const MONTH: &str = "(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*";

pub(crate) fn check(batch: &Batch, part: &mut Part) {
    let (mut measures, mut expectations, mut hindered, mut read) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for column in batch.supplied() {
        let is_new_text = column.is_inferred() && column.data_type == ColumnType::TEXT;
        let (name, hindrance) = (column.name.as_str(), batch.facts.hindrances.get(&column.key).filter(|_| is_new_text));
        let unread = |test| Fault { column, test, reason: format!("is read as text in {name}"), cause: Cause::Unread };
        if ranks_as_text(batch.spec, column) && hindrance != Some(&Hindrance::NullWords) {
            let (measure, fault) = match column.state {
                State::New => (is_misranked(batch, column), unread(looks_typed(batch, column))),
                _ => (count_where(&is_unsortable_date(batch, column)), unread(is_unsortable_date(batch, column))),
            };
            let label = format!("misranked_{}", measures.len() + 1);
            measures.push(aliased(&measure, &label));
            let message = format!(
                "the replication key {name} would be text, and so rank \"9\" above \"10\", though it holds mostly numbers or dates"
            );
            let explanation = Some(examples::of_faults(batch, &[fault]));
            expectations
                .push(Expectation { explanation, ..Expectation::equals(&label, 0, message, "declare its type") });
            continue;
        }
        // DMS's columns are text whatever they hold.
        match hindrance.filter(|_| batch.spec.tool.is_none() || ranks_as_text(batch.spec, column)) {
            Some(Hindrance::NullWords) => hindered.push(Fault {
                column,
                test: is_null_word(batch, column),
                reason: format!("makes {name} text"),
                cause: Cause::NullWord,
            }),
            Some(Hindrance::ShortYears) => hindered.push(unread(looks_typed(batch, column))),
            Some(Hindrance::Currency | Hindrance::Lists | Hindrance::NamedZones) | None => continue,
        }
        read.push(column);
    }
    if let Some(test) = faults::any_of(&hindered) {
        measures.push(aliased(&count_where(&test), "unread"));
        let message = "rows with a value that would make a column of numbers or dates text: {actual}";
        let explanation = Some(examples::of_faults(batch, &hindered));
        expectations.push(Expectation { explanation, ..Expectation::equals("unread", 0, message, "declare its type") });
    }
    if measures.is_empty() {
        return;
    }
    let sql = staged_rows::accepted(batch, Position::Unneeded, &read).select(&measures, "");
    let step = Step::new(Phase::Check, "Check that no numbers or dates are taken for text", batch.statement(sql));
    part.push(Step { expectations, ..step });
}

/// A date that does not start with its year, or has an offset that another's may differ from.
fn is_unsortable_date(batch: &Batch, column: &LoadColumn) -> String {
    let pattern = format!(
        "[0-9]{{1,2}}[-/. ]([0-9]{{1,2}}|{MONTH})[-/. ][0-9]{{4}}([ T].*)?|[0-9]{{1,2}}/[0-9]{{1,2}}/[0-9]{{2}}( .*)?|[0-9]{{4}}-.*:.*[-+].*[1-9].*"
    );
    batch.spec.sql.matches(&format!("UPPER(TRIM({}))", column.name.sql()), &pattern)
}

/// An aggregate that is 1 or 0.
fn is_misranked(batch: &Batch, column: &LoadColumn) -> String {
    let (sql, value) = (batch.spec.sql, column.name.sql());
    let is_other = format!("NOT {} AND NOT {}", looks_typed(batch, column), is_null_word(batch, column));
    let is_mostly_typed = format!("{} > {}", count_where(&looks_typed(batch, column)), count_where(&is_other));
    // Padded or very long digits of one width are a sequence number, which sorts rightly.
    let is_sequence = all(&[
        format!("MIN(LENGTH({value})) = MAX(LENGTH({value}))"),
        format!("{} > 0", count_where(&sql.matches(&value, "0[0-9]+|[0-9]{19,}"))),
    ]);
    case(None, &[(all(&[is_mostly_typed, format!("NOT ({is_sequence})")]), "1".into())], Some("0"))
}

fn looks_typed(batch: &Batch, column: &LoadColumn) -> String {
    let patterns = [
        format!("[-+(]?({CURRENCY})? ?[-+]?[0-9][0-9.,' ]*(E[-+]?[0-9]+)? ?({CURRENCY})?[-)]?"),
        format!("[0-9]{{1,4}}[-/. ]([0-9]{{1,2}}|{MONTH})[-/. ][0-9]{{1,4}}([ T].*)?"),
        format!("([A-Z]+,? )?([0-9]{{1,2}} )?{MONTH}[.]? [0-9].*"),
    ];
    let text = format!("UPPER(TRIM({}))", column.name.sql());
    format!("({})", any(&patterns.map(|pattern| batch.spec.sql.matches(&text, &pattern))))
}

fn is_null_word(batch: &Batch, column: &LoadColumn) -> String {
    format!("(TRIM({}) IN {})", column.name.sql(), list(&NULL_WORDS.map(|word| batch.spec.sql.literal(word))))
}
