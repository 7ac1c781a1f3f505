//! Publishes the verdicts by `MERGE`, which is their join and so reads the table once.

use snowplan_model::plan::{Hazard, Step};

use crate::decide::columns::names;
use crate::sql::Write;
use crate::sql::pretty::{all, clause, indent, list, subquery};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::verdicts::upsert::{Branch, Compared, Upsert};
use crate::steps::verdicts::{bounds, keys};
use crate::steps::{INCOMING, LIVE, writing};

/// One statement takes as many branches as its result can count apart.
pub(super) fn publish(upsert: &Upsert, part: &mut Part) {
    bounds::note(upsert.batch, upsert.target, part);
    let mut together: Vec<Branch> = Vec::new();
    for branch in upsert.branches(Compared::AllColumns) {
        if together.iter().any(|other| count_column(upsert, other) == count_column(upsert, &branch)) {
            part.push(merge(upsert, &std::mem::take(&mut together)));
        }
        together.push(branch);
    }
    part.push(merge(upsert, &together));
}

fn count_column(upsert: &Upsert, branch: &Branch) -> &'static str {
    upsert.batch.spec.sql.count_column(match branch {
        Branch::Delete => Write::Delete,
        Branch::Flag(_) | Branch::Update(_) => Write::Update,
        Branch::Insert => Write::Insert,
    })
}

fn merge(upsert: &Upsert, branches: &[Branch]) -> Step {
    let Upsert { batch, target, .. } = *upsert;
    let (purpose, which, columns) = match branches {
        [Branch::Delete] => ("Remove the deleted rows", Which::Deletes, batch.decisive(&[])),
        [Branch::Flag(update)] => ("Flag the deleted rows", Which::Deletes, batch.decisive(&update.columns)),
        [Branch::Delete | Branch::Flag(_), ..] => {
            ("Insert new keys, update the rows that changed, and delete", Which::All, batch.staged().collect())
        }
        [Branch::Update(_)] => ("Update the rows that changed", Which::Rows, batch.supplied().collect()),
        [Branch::Insert] => ("Insert the keys that the table lacks", Which::Rows, batch.supplied().collect()),
        _ => ("Insert new keys, and update the rows that changed", Which::Rows, batch.supplied().collect()),
    };
    let whens: Vec<String> = branches.iter().map(|branch| when(upsert, branch, which)).collect();
    let sql = format!(
        "MERGE INTO {} AS {LIVE}\nUSING {} AS {INCOMING}\nON {}\n{}",
        target.name.sql(),
        upsert.unless_deleted(subquery(&winners::select(batch, &columns, which))),
        all(&[keys::same_key(batch), bounds::conditions(batch, target)].concat()),
        whens.join("\n"),
    );
    let mut step = Step { hazards: bounds::hazards(batch, target), ..writing(target, purpose, sql) };
    step.statement.parameters = bounds::parameters(batch, target);
    for branch in branches {
        step = branch.verdict().count(batch.spec, step, count_column(upsert, branch));
        if let Branch::Delete = branch {
            step.hazards.push(Hazard::DeletesRows);
        }
    }
    step
}

fn when(upsert: &Upsert, branch: &Branch, among: Which) -> String {
    let (matched, action) = match branch {
        Branch::Delete => ("MATCHED", "DELETE".into()),
        Branch::Flag(update) | Branch::Update(update) => ("MATCHED", clause("UPDATE SET", &update.assignments())),
        Branch::Insert => {
            let names = names(&upsert.batch.supplied().collect::<Vec<_>>());
            let values: Vec<String> = names.iter().map(|name| format!("{INCOMING}.{name}")).collect();
            ("NOT MATCHED", format!("INSERT {}\nVALUES {}", list(&names), list(&values)))
        }
    };
    let conditions = upsert.conditions(branch, among, keys::guard(upsert.batch));
    let also = if conditions.is_empty() { String::new() } else { format!(" AND {}", all(&conditions)) };
    format!("WHEN {matched}{also} THEN\n{}", indent(&action))
}
