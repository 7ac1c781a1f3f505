//! Refuses a rank of text if two of a key's values are in one order by their characters, and in the other by their
//! numbers, as `1.9.0` and `1.10.0` are.

use snowplan_model::plan::{Expectation, Phase, Step};

use crate::base::advice;
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::rule::ranks_as_text;
use crate::decide::target::Target;
use crate::sql::pretty::{all, any, clause, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::check::examples;
use crate::steps::part::Part;
use crate::steps::verdicts::keys;
use crate::steps::{INCOMING, LIVE};
use crate::values::iso::DATE;

pub(crate) fn check(batch: &Batch, target: &Target, part: &mut Part) {
    let ranks = batch.supplied().filter(|column| ranks_as_text(batch.spec, column) && !batch.rule.keys.is_empty());
    for (column, number) in ranks.zip(1..) {
        let (name, label) = (column.name.as_str(), format!("misordered_{number}"));
        let from = format!("FROM {} AS pairs\nWHERE {}", subquery(&pairs(batch, target, column)), disagree(batch));
        let [one, other] = ["one", "other"].map(|value| examples::shown(batch, &batch.spec.sql.literal(name), value));
        let explanation = Some(examples::lines(&format!("DISTINCT {one} || ' and ' || {other}"), &from));
        let message = format!(
            "the replication key {name} is text, so \"9\" ranks above \"10\"; pairs of values that this puts in the wrong order: {{actual}}"
        );
        let as_text = advice::set(&["columns", batch.spec.written_name(name)], "type", "text");
        let advice = format!(
            "rank by columns of numbers, or write the numbers with leading zeros; if the order of text is right, {as_text}"
        );
        let none = Expectation { explanation, ..Expectation::equals(&label, 0, message, advice) };
        let sql = format!("SELECT COUNT(*) AS {label}\n{from}");
        part.push(
            Step::new(Phase::Check, "Check that a rank of text is in its numbers' order", batch.statement(sql))
                .expecting(none),
        );
    }
}

/// Each value with the one before it in its key, and with those of the key's live rows.
fn pairs(batch: &Batch, target: &Target, column: &LoadColumn) -> String {
    let (name, rows) = (column.name.sql(), || staged_rows::accepted(batch, Position::Unneeded, &[]));
    let keys: Vec<String> = batch.rule.keys.iter().map(|key| key.value.plain()).collect();
    let before = format!("LAG({name}) OVER ({} ORDER BY {name}) AS other", clause("PARTITION BY", &keys));
    let own = rows().select(&[format!("{name} AS one"), before], "");
    let read = batch.decisive(&[]);
    let is_compared =
        |own: &&&LoadColumn| own.key == column.key || batch.rule.keys.iter().any(|key| key.name == own.name);
    if !batch.spec.mode.applies_changes
        || !target.is_kept()
        || read.iter().filter(is_compared).any(|own| own.state != State::Existing)
    {
        return own;
    }
    let incoming = rows().select(&read.iter().map(|own| own.name.sql()).collect::<Vec<_>>(), "");
    format!(
        "SELECT * FROM {} AS own\nUNION ALL\nSELECT {INCOMING}.{name}, {LIVE}.{name}\nFROM {} AS {INCOMING}\nJOIN {} AS {LIVE} ON {}",
        subquery(&own),
        subquery(&incoming),
        target.name.sql(),
        all(&keys::same_key(batch))
    )
}

/// Values of one width are codes, such as hexadecimal ones, unless they are versions. ISO 8601 sorts as text.
fn disagree(batch: &Batch) -> String {
    let sql = batch.spec.sql;
    let [one, other] = ["one", "other"].map(|value| sql.collate(value, None));
    let [padded, other_padded] = [&one, &other].map(|value| staged_rows::with_padded_numbers(sql, value));
    all(&[
        any(&["LENGTH(one) <> LENGTH(other)".into(), sql.matches(&one, "v?[0-9]+([.][0-9]+)+")]),
        format!("NOT {}", sql.matches(&one, &format!("{DATE}[T ].*"))),
        format!("({one} > {other}) <> ({padded}\n  > {other_padded})"),
    ])
}
