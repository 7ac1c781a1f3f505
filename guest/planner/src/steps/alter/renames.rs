//! Renames columns, in the table and in those beside it. The rest of the plan knows only the new names.

use snowplan_model::plan::{Action, Hazard, Phase};

use super::evolve;
use crate::decide::target::Target;
use crate::sql::names::{ObjectName, quote};
use crate::steps::part::Part;
use crate::stored::facts::Renaming;

/// The table itself comes last, so that the next load finds any work that is left.
pub(crate) fn columns(target: &Target, part: &mut Part) {
    for (table, renaming) in each(target) {
        let purpose = format!("Rename the column {} of {}", renaming.from, table.name.as_str());
        let step = evolve::ddl(target, purpose, statement(&table, renaming), target.spec.abilities().alter_advice);
        part.push(step.hazard(Hazard::AltersTable));
    }
    for renaming in target.live.renamings.iter().filter(|own| own.is_live) {
        part.change(Action::Change, format!("column {}", renaming.from), format!("renamed to {}", renaming.to));
    }
}

pub(crate) fn statement(table: &ObjectName, renaming: &Renaming) -> String {
    format!("ALTER TABLE {} RENAME COLUMN {} TO {}", table.sql(), quote(&renaming.from), quote(&renaming.to))
}

/// Has the steps that come before the renaming read each table under its new names.
pub(crate) fn read_ahead(target: &Target, part: &mut Part) {
    let all = each(target);
    for (at, (table, _)) in
        all.iter().enumerate().filter(|(at, (table, _))| all[..*at].iter().all(|(own, _)| own != table))
    {
        let own = all[at..].iter().filter(|(own, _)| own == table);
        let pairs: Vec<String> = own.map(|(_, own)| format!("{} AS {}", quote(&own.from), quote(&own.to))).collect();
        let (name, renamed) = (table.sql(), format!("(SELECT * RENAME ({}) FROM {})", pairs.join(", "), table.sql()));
        for (step, _) in part.steps.iter_mut().filter(|(step, _)| step.phase < Phase::Evolve) {
            let explanations =
                step.expectations.iter_mut().flat_map(|own| &mut own.explanation).map(|own| &mut own.sql);
            for sql in explanations.chain([&mut step.statement.sql]) {
                *sql = reading(sql, &name, &renamed);
            }
        }
    }
}

/// `sql`, with `relation` wherever it reads `table`.
fn reading(sql: &str, table: &str, relation: &str) -> String {
    let (mut changed, mut done) = (String::new(), 0);
    for (at, _) in sql.match_indices(table) {
        let (before, after) = (&sql[..at], &sql[at + table.len()..]);
        if (before.ends_with("FROM ") || before.ends_with("JOIN ")) && !after.starts_with(['.', '"']) {
            changed.extend([&sql[done..at], relation]);
            done = at + table.len();
        }
    }
    changed + &sql[done..]
}

fn each<'t>(target: &Target<'t>) -> Vec<(ObjectName, &'t Renaming)> {
    let beside = |own: &'t Renaming| own.side_tables.iter().map(move |name| (name, own));
    let beside =
        target.live.renamings.iter().flat_map(beside).map(|(name, own)| (target.name.named_sibling(name), own));
    beside.chain(target.live.renamings.iter().filter(|own| own.is_live).map(|own| (target.name.clone(), own))).collect()
}
