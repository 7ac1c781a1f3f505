//! Refuses facts that are not this request's, and a load that would empty or strip the table unasked.

use snowplan_model::protocol::Refusal;

use crate::base::{advice, words};
use crate::spec::{Spec, Tracking};
use crate::stored::facts::Facts;

pub(crate) fn check(spec: &Spec, facts: &Facts) -> Result<(), Refusal> {
    if facts.dialect != spec.sql.dialect() && facts.table.columns.is_some() {
        return Err(Refusal::request(
            format!("the facts describe a table on {}, and the plan is for {}", facts.dialect, spec.sql.dialect()),
            format!("use --dialect {}", facts.dialect),
        ));
    }
    let named = spec.table.to_string();
    if let Some(other) = facts.table.surveyed.as_ref().filter(|own| own.to_uppercase() != named.to_uppercase()) {
        return Err(Refusal::request(format!("the facts describe {other}, and not {named}"), "save them again"));
    }
    if spec.tracking != Tracking::Skip && facts.ledger.as_ref().is_some_and(|ledger| ledger.skipped > 0) {
        let message = "the facts leave out files that were loaded before, and this request would load them";
        return Err(Refusal::request(message, "save them again, with --force if you plan with it"));
    }
    if spec.mode.appends_by_default && !facts.table.primary_key.is_empty() && !spec.marks_loaded {
        let keys = &facts.table.primary_key;
        let message = format!("{named} declares the primary key {}, which an append would repeat", words::some(keys));
        let (merge, append) = (advice::set(&[], "primary_keys", keys), advice::set(&[], "mode", "append"));
        return Err(Refusal::data(message, format!("to merge {merge}; to add every row {append}")));
    }
    if let Some(column) = facts.table.live_columns().iter().find(|column| column.generated && spec.recreate) {
        let message =
            format!("creating {named} anew would drop the expression of the generated column {}", column.name);
        return Err(Refusal::data(message, format!("drop that column first, or {}", only_rows())).at(&["recreate"]));
    }
    if spec.refuses_empty() && facts.is_empty() && !facts.has_nothing_new() {
        return Err(Refusal::data(empty_batch(spec), EMPTY_REPLACE_ADVICE));
    }
    if spec.recreate && !facts.table.policies.is_empty() {
        return Err(Refusal::data(
            format!("creating {} anew would drop its policies: {}", spec.table, words::some(&facts.table.policies)),
            format!("attach the policies through tags, or {}", only_rows()),
        )
        .at(&["recreate"]));
    }
    Ok(())
}

/// The remedy for whatever stands in the way of `recreate`.
pub(crate) fn only_rows() -> String {
    format!("to replace only the rows {}", advice::set(&[], "recreate", false))
}

pub(crate) fn empty_batch(spec: &Spec) -> &'static str {
    match (&spec.slice, &spec.feed.snapshot) {
        (Some(_), _) => "the batch has no rows, and a replace would empty the slice",
        (None, Some(_)) => "the batch has no rows, and as a snapshot it would delete every key",
        (None, None) => "the batch has no rows, and a replace would empty the table",
    }
}

pub(crate) const EMPTY_REPLACE_ADVICE: &str =
    "check the source, or if that is intended set `allow_empty = true` at the top of the request";
