//! Puts the steps of a load's children among its own.

use snowplan_model::plan::{Phase, Step};

use super::assemble;
use crate::decide::Load;
use crate::decide::children::Lineage;
use crate::decide::row_shape::RowShape;
use crate::decide::strategy::Strategy;
use crate::side_tables::journal::capture::{self, Capture};
use crate::sql::pretty::{clause, subquery};
use crate::steps::batch::winners::{self, Which};
use crate::steps::children::{ChildRows, ParentRows, arrays};
use crate::steps::part::Part;
use crate::steps::reach::{self, Arrivals};
use crate::steps::{LIVE, turn};

pub(super) fn stage_and_check(parent: &Load, part: &mut Part) {
    for (lineage, child) in &parent.children {
        let (mut listing, mut own) = (Part::default(), Part::default());
        arrays::list(&parent.batch, &parent.target, lineage, &child.batch, &mut listing);
        assemble::stage_and_check(child, &mut own);
        part.adopt(&child.target.name, listing);
        part.adopt(&child.target.name, assemble::finish(child, own));
    }
}

/// The rows that a load of files may change. None if it changes none, or no child needs to know.
pub(super) fn reach(Load { batch, target, strategy, children, .. }: &Load, part: &mut Part) -> Option<ParentRows> {
    if !strategy.publishes() || batch.spec.dry_run || children.iter().all(|(lineage, _)| lineage.starts_anew) {
        return None;
    }
    let shape = RowShape::of(target, &batch.rule.keys);
    if let Strategy::Insert = strategy {
        let columns: Vec<_> = batch.supplied().collect();
        let held =
            shape.held().into_iter().filter(|(name, _)| columns.iter().any(|own| own.name.as_str() == name)).collect();
        let rows = subquery(&winners::select(batch, &columns, Which::Rows));
        return Some(ParentRows {
            before: None,
            after: format!("{}\nFROM {rows} AS added", clause("SELECT", &shape.read(&held))),
        });
    }
    let arrivals = (!reach::is_everything(batch, strategy))
        .then(|| Arrivals::list(batch, target, strategy, &shape, part))
        .flatten();
    let rows = reach::rows(batch, strategy, arrivals.as_ref(), &["*".into()], &target.name.sql());
    Some(ParentRows { before: Some(rows.clone()), after: rows })
}

/// Gives the steps that come just before the parent's rows change, and those that follow.
pub(super) fn publish(parent: &Load, reached: Option<&ParentRows>) -> (Vec<Step>, Part) {
    let (mut ahead, mut after) = (Part::default(), Part::default());
    for (lineage, child) in &parent.children {
        let rows = match reached {
            _ if parent.batch.spec.dry_run => None,
            _ if lineage.starts_anew => {
                Some(ParentRows { before: None, after: format!("SELECT *\nFROM {}", parent.target.name.sql()) })
            }
            reached => reached.cloned(),
        };
        let (mut first, mut own) = (Part::default(), Part::default());
        first.extend(of_child(parent, lineage, child, rows, &mut own));
        ahead.adopt(&child.target.name, first);
        after.adopt(&child.target.name, assemble::finish(child, own));
    }
    (ahead.steps.into_iter().map(|(step, _)| step).collect(), after)
}

fn of_child(parent: &Load, lineage: &Lineage, child: &Load, rows: Option<ParentRows>, part: &mut Part) -> Option<Step> {
    let Load { batch, target, .. } = child;
    let journal = assemble::alter(child, part, &lineage.row_keys(batch.spec));
    let rows =
        rows.map(|rows| ChildRows { parent: &parent.target, lineage, rows, batch, target, phase: Phase::Publish });
    let (mut first, mut reached, mut capture) = (None, None, Capture::default());
    if let Some(rows) = &rows {
        first = rows.work_out(&target.name.sql(), part);
        let replaced = |condition: String| {
            format!(
                "{}\nFROM {} AS {LIVE}\nWHERE {condition}",
                clause("SELECT", &rows.shape().names()),
                target.name.sql()
            )
        };
        let before = rows.is_replaced().map(replaced);
        reached = Some(ParentRows { after: before.clone().unwrap_or_else(|| rows.coming()), before });
        if let Some(journal) = journal.as_ref().filter(|_| batch.spec.journal_days > 0) {
            capture = capture::child_rows(journal, batch, &replaced(rows.is_touched()), part);
        }
    }
    let (ahead, after) = publish(child, reached.as_ref());
    part.extend(std::mem::take(&mut capture.before).into_iter().chain(ahead));
    rows.iter().for_each(|rows| rows.write(part));
    part.extend(std::mem::take(&mut capture.after));
    assemble::keep_journal(child, journal.as_ref(), &capture, part);
    part.append(after);
    turn::before_publishing(target, true, part);
    first
}
