//! Says how a saved plan differs from the one that would run now.

mod surveys;

use snowplan_model::plan::{Expectation, NoteKind, Plan, Statement, Step};

pub(crate) use self::surveys::Surveys;
use crate::error::{Error, ErrorKind};
use crate::util::one_line;

pub(crate) fn stale(cause: &str, details: Vec<String>) -> Error {
    Error::new(ErrorKind::StalePlan, format!("the plan cannot be applied: {cause}"))
        .with_details(details.iter().map(|detail| one_line(detail)).collect())
        .advising("nothing was changed; save the facts and the plan again, and review it")
}

/// The first difference in what two plans do, whatever their words. This is all that two planners must agree on.
pub(crate) fn in_effect(saved: &Plan, now: &Plan) -> Option<String> {
    for at in 0..saved.steps.len().max(now.steps.len()) {
        let number = at + 1;
        return Some(match (saved.steps.get(at), now.steps.get(at)) {
            (Some(saved), Some(now)) if without_words(saved) == without_words(now) => continue,
            (Some(saved), Some(now)) if saved.purpose == now.purpose => {
                format!("step {number} ({}) differs", now.purpose)
            }
            (Some(saved), Some(now)) => {
                format!("step {number} is {:?} in the plan, and would be {:?}", saved.purpose, now.purpose)
            }
            (Some(saved), None) => format!("step {number} ({}) would not run", saved.purpose),
            (None, now) => format!("step {number} ({}) is not in the plan", now?.purpose),
        });
    }
    if (&saved.table, &saved.mode, saved.session_bound) != (&now.table, &now.mode, now.session_bound) {
        return Some("its heading differs".into());
    }
    None
}

/// [`in_effect`], and then what one planner makes of two surveys: the changes, and the rule with its digest.
pub(crate) fn between_surveys(saved: &Plan, now: &Plan) -> Option<String> {
    if let Some(difference) = in_effect(saved, now) {
        Some(difference)
    } else if saved.changes != now.changes {
        Some("the list of changes differs".into())
    } else if rule(saved) != rule(now) {
        Some("the rule's digest or decision differs".into())
    } else {
        None
    }
}

/// [`in_effect`], and then what a plan only says. One planner always says the same, so any difference is an edit.
pub(crate) fn in_any_part(saved: &Plan, now: &Plan) -> Option<String> {
    if saved == now {
        return None;
    }
    Some(between_surveys(saved, now).unwrap_or_else(|| "what it says of its steps differs".into()))
}

/// Every field is named, so that a new one does not compile until it is classed as effect or as words.
///
/// An explanation counts as words: it only reads, once the load has failed, to fill a message. Words inside a step's
/// SQL, such as a rejected row's reason, are written to a table, and so count as effect.
fn without_words(step: &Step) -> Step {
    let Step {
        phase,
        purpose: _,
        statement,
        effect,
        only_if,
        expectations: worded,
        counters,
        warnings: _,
        hazards,
        stale_on,
        load,
        output: _,
    } = step.clone();
    let Statement { sql, parameters, uploads, advice: _, confidential } = statement;
    let statement = Statement { sql, parameters, uploads, advice: None, confidential };
    let mut expectations = Vec::new();
    for Expectation { column, comparison, value, message: _, advice: _, explanation: _ } in worded {
        let (message, advice) = (String::new(), String::new());
        expectations.push(Expectation { column, comparison, value, message, advice, explanation: None });
    }
    Step {
        phase,
        purpose: String::new(),
        statement,
        effect,
        only_if,
        expectations,
        counters,
        warnings: Vec::new(),
        hazards,
        stale_on,
        load,
        output: None,
    }
}

fn rule(plan: &Plan) -> Vec<&str> {
    super::notes(plan, NoteKind::Rule)
}
