//! Refuses a replication key that is about to be created as text though most of its values are numbers or dates. As
//! text, 9 beats 10, and 12/30/24 beats 1/2/25.

use snowplan_model::plan::{Expectation, Phase, Step};
use snowplan_model::protocol::text::NULL_WORDS;

use super::examples;
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::rule::ranks_as_text;
use crate::sql::pretty::{aliased, all, any, case, count_where, list};
use crate::steps::batch::faults::{Cause, Fault};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::part::Part;
use crate::values::forms::{CURRENCY, Hindrance};

const MONTH: &str = "(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*";

pub(crate) fn check(batch: &Batch, part: &mut Part) {
    let (mut measures, mut expectations) = (Vec::new(), Vec::new());
    for column in batch.supplied() {
        if column.state != State::New || !ranks_as_text(batch.spec, column) {
            continue;
        }
        let (name, label) = (column.name.as_str(), format!("misranked_{}", measures.len() + 1));
        measures.push(aliased(&is_misranked(batch, column), &label));
        let message = format!(
            "the replication key {name} would be text, and so rank \"9\" above \"10\", though it holds mostly numbers \
             or dates"
        );
        let explanation = Some(examples::of_faults(batch, &[fault(batch, column)]));
        expectations.push(Expectation { explanation, ..Expectation::equals(&label, 0, message, "declare its type") });
    }
    if measures.is_empty() {
        return;
    }
    let sql = staged_rows::accepted(batch, Position::Unneeded, &[]).select(&measures, "");
    let step = Step::new(Phase::Check, "Check that no rank is numbers or dates as text", batch.statement(sql));
    part.push(Step { expectations, ..step });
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

/// The rows whose values show which setting is lacking.
fn fault<'l>(batch: &Batch, column: &'l LoadColumn<'l>) -> Fault<'l> {
    let name = column.name.as_str();
    let (test, reason) = match batch.facts.hindrances.get(&column.key) {
        Some(Hindrance::NullWords) => (is_null_word(batch, column), format!("makes {name} text")),
        _ => (looks_typed(batch, column), format!("is read as text in {name}")),
    };
    Fault { column, test, reason, cause: Cause::TextRank }
}
