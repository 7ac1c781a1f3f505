//! Refuses a journal that would show what its table hides.

use snowplan_model::protocol::Refusal;

use crate::base::advice;
use crate::decide::target::Target;
use crate::stored::facts::{Facts, LiveColumn};
use crate::stored::journal;

pub(crate) fn check(target: &Target, facts: &Facts) -> Result<(), Refusal> {
    let (spec, live, is_held) = (target.spec, target.live, facts.journal.whole().is_some());
    if spec.shows_values || spec.dry_run || spec.recreate || !(is_held || spec.journal_days > 0) {
        return Ok(());
    }
    let is_bare =
        |own: &&LiveColumn| own.has_unseen_tags || own.policy.as_ref().is_some_and(|name| name.starts_with('#'));
    let (lacked, remedy) = match live.live_columns().iter().find(is_bare) {
        _ if live.has_other_policies => ("a policy of the table, which is neither a mask nor on rows".into(), ""),
        Some(column) => {
            (format!("the masking policy or tags of {}", column.name), "load with a role that may apply them; ")
        }
        None if live.has_row_policy && live.row_policy.is_none() => {
            ("the row access policy".into(), "load with a role that may apply it; ")
        }
        None => return Ok(()),
    };
    let mut without = format!("to do without a journal {}", advice::set(&[], "journal_days", 0));
    if is_held {
        without = format!("{without}, and {}", journal::giving_up(spec, &target.name));
    }
    let shown = advice::set(&[], "show_values", true);
    Err(Refusal::data(
        format!("the journal of {} would hold its values, and cannot be given {lacked}", target.name),
        format!("{remedy}{without}; to store those values unprotected {shown}"),
    ))
}
