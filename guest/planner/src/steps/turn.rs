//! Makes a table's loads serial, where the engine does not. A load counts the table's turn up from the number that its
//! survey read, first thing in its transaction. That write waits for any load which is publishing, and changes no row if
//! one has published since: this load then plans again.
//!
//! | A                          | B                                                | The turn |
//! |----------------------------|--------------------------------------------------|----------|
//! | Surveys, and stages        | Surveys, and stages                              | 7        |
//! | `SET turn = 8 WHERE` 7     | The same, which waits                            | 7        |
//! | Writes its rows, commits   | Finds no 7, and rolls back                       | 8        |
//! |                            | Surveys what A left, stages, `SET turn = 9` …    | 9        |

use snowplan_model::plan::{Expectation, Phase, StaleOn, Statement, Step};

use super::part::{Part, Sharing};
use crate::decide::target::{TableAction, Target};
use crate::sql::Write;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{clause, filter};
use crate::stored::turn::{self, FORMAT_VERSION};

const ADVICE: &str = "the role must be able to create the table of turns once, and to read and update it; if no two loads \
                      of this table ever run at once, set `take_turns = false` at the top of the request";

/// Puts the turn before the part's first write, if it has any. `is_plain` says that the table has no memory.
pub(crate) fn before_publishing(target: &Target, is_plain: bool, part: &mut Part) {
    let Some(first) = part.steps.iter().position(|(step, _)| step.phase == Phase::Publish) else { return };
    // A table that is created anew has taken its turn before the swap.
    if !target.takes_turns() || target.action == TableAction::Recreated {
        return;
    }
    let mut also = Vec::new();
    if is_plain != (target.turn.is_some_and(|turn| turn.is_plain) && part.turns_taken == 0) {
        let id = target.spec.sql.creation_time(&target.name).filter(|_| is_plain);
        also.push(format!("plain_table = {}", id.as_deref().unwrap_or("NULL")));
    }
    let step = take(target, part, Phase::Publish, also, None);
    part.steps.insert(first, (step, Sharing::Own));
}

/// The step that takes the next turn, with `also` assigned and if `condition` holds.
pub(crate) fn take(
    target: &Target,
    part: &mut Part,
    phase: Phase,
    also: Vec<String>,
    condition: Option<String>,
) -> Step {
    let (sql, table) = (target.spec.sql, turn::table(target.spec));
    if target.turn.is_none() && part.turns_taken == 0 {
        let columns =
            ["turn NUMBER(38,0)", "plain_table VARCHAR", "replaced_table VARCHAR", "format_version NUMBER(38,0)"];
        let new = NewTable::new(Creation::IfAbsent, &table, columns.map(String::from).into());
        let create =
            Statement::from(new.filled(sql, &format!("SELECT 0, NULL, NULL, {FORMAT_VERSION}"))).advising(ADVICE);
        part.push(Step::new(Phase::Evolve, "Create the table of turns, unless it exists", create));
    }
    let number = target.turn.map_or(0, |turn| turn.number).saturating_add(part.turns_taken);
    part.turns_taken += 1;
    let assignments = [vec!["turn = turn + 1".to_owned()], also].concat();
    let conditions: Vec<String> = [format!("turn = {number}")].into_iter().chain(condition).collect();
    let update = format!("UPDATE {}\n{}{}", table.sql(), clause("SET", &assignments), filter(&conditions));
    let message = format!("{} has changed since this load looked at it", target.name);
    let taken =
        Expectation::equals(sql.count_column(Write::Update), 1, message, "load again, when fewer others write to it");
    let step = Step::new(phase, "Take the table's turn", Statement::from(update).advising(ADVICE));
    Step { stale_on: vec![StaleOn::Unmet], ..step.expecting(taken) }
}
