//! A plan as a script for a worksheet or a code review.

use std::fmt;

use snowplan_model::plan::{Parameter, Phase, Plan};

use super::conditions;
use crate::util::one_line;

pub(super) struct Script<'a>(pub(super) &'a Plan);

impl fmt::Display for Script<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = self.0;
        writeln!(f, "-- {}", one_line(&plan.summary))?;
        writeln!(
            f,
            "-- For {}. Run it all on one session, in UTC, and stop where a requirement is not met.",
            plan.dialect
        )?;
        plan.notes.iter().try_for_each(|note| writeln!(f, "-- {}: {}", note.kind, one_line(&note.text)))?;
        for (at, step) in plan.steps.iter().enumerate() {
            writeln!(f, "\n-- {}. {} ({})", at + 1, one_line(&step.purpose), step.phase)?;
            if step.phase == Phase::Prepare && step.statement.parameters.contains(&Parameter::Folder) {
                writeln!(
                    f,
                    "-- as written, the script runs from that folder\n{};",
                    step.statement.sql.replace('?', "'./'")
                )?;
                continue;
            }
            let mut step = step.clone();
            let remark = match step.statement.parameters.first() {
                Some(Parameter::Checked(_)) => {
                    Some("the check's range of keys; an empty range, as here, only reads more")
                }
                Some(Parameter::Count(_) | Parameter::ElapsedMs) => {
                    Some("its counts and how long it took; left empty, as here, they are NULL")
                }
                Some(
                    Parameter::Folder
                    | Parameter::Rows(_)
                    | Parameter::LocalPath(_)
                    | Parameter::OpenFile(_)
                    | Parameter::CleanCopy(_)
                    | Parameter::JoinedCopy(_)
                    | Parameter::AvroCopy(_)
                    | Parameter::DeltaCopy(_)
                    | Parameter::Given(_),
                )
                | None => None,
            };
            if let Some(remark) = remark {
                writeln!(f, "-- a load binds {remark}")?;
                step.statement.sql = with_empty_marks(&step.statement.sql);
                step.statement.parameters.clear();
            }
            conditions(&step).iter().try_for_each(|condition| writeln!(f, "-- {}", one_line(condition)))?;
            step.hazards.iter().try_for_each(|hazard| writeln!(f, "-- hazard: {hazard}"))?;
            if step.effect.is_visible() {
                writeln!(f, "-- readers see the change here")?;
            }
            let sql = printable(&step.statement.sql);
            if sql != step.statement.sql {
                writeln!(
                    f,
                    "-- control characters are shown as escapes, so this is not the statement that a load sends"
                )?;
            }
            writeln!(f, "{sql};")?;
        }
        Ok(())
    }
}

/// Puts empty text for each `?` that is not in quotes.
fn with_empty_marks(sql: &str) -> String {
    let (mut text, mut quote) = (String::new(), None);
    for c in sql.chars() {
        match (quote, c) {
            (None, '?') => {
                text.push_str("''");
                continue;
            }
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
        text.push(c);
    }
    text
}

/// A name from a file's header must not be able to steer the terminal that shows the script.
fn printable(sql: &str) -> String {
    let mut text = String::new();
    for (at, c) in sql.char_indices() {
        if c == '\n' || c == '\t' || sql[at..].starts_with("\r\n") {
            text.push(c);
        } else {
            text.push_str(&one_line(c.encode_utf8(&mut [0; 4])));
        }
    }
    text
}
