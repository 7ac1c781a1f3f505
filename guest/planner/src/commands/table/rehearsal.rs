//! `diff` and `verify`. Both run the load's own publishing steps on a temporary table, and compare the result with the live
//! rows. For a diff that table starts with the rows that the load may change, and for `verify` empty.

use snowplan_model::plan::{Hazard, Note, Output, Phase, Plan, Step};
use snowplan_model::protocol::Refusal;

use crate::base::words;
use crate::decide::Load;
use crate::decide::columns::names;
use crate::decide::live_table::{is_current, is_flagged};
use crate::decide::row_shape::{self, RowShape};
use crate::decide::strategy::Strategy;
use crate::plan::{assemble, group};
use crate::side_tables::journal::capture;
use crate::spec::Spec;
use crate::spec::changes::SnapshotTime;
use crate::spec::checks::Test;
use crate::spec::mode::KeyUse;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{clause, exists, filter, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::check::{aggregates, checks, forecast};
use crate::steps::children::{ChildRows, ParentRows};
use crate::steps::part::Part;
use crate::steps::reach::{self, Arrivals};
use crate::steps::signed::listing::Listed;
use crate::steps::{INCOMING, LIVE, publish, signed};
use crate::stored::facts::Facts;
use crate::stored::journal::SIGN;
use crate::stored::secrets;

/// What `verify` calls a row that only the files give, that differs, and that only the table has.
const DIFFERENCES: [&str; 3] = ["missing", "different", "extra"];

pub(super) fn plan(spec: &Spec, facts: &Facts, verifies: Option<bool>) -> Result<Plan, Refusal> {
    let load = Load::decide(spec, facts).map_err(|refusal| secrets::in_refusal(spec, facts, refusal))?;
    let Load { batch, target, .. } = &load;
    let mut notes: Vec<Note> =
        load.notes.iter().map(|note| Note { text: secrets::in_text(spec, facts, &note.text), ..*note }).collect();
    let (shape, table) = (RowShape::of(target, &batch.rule.keys), batch.scratch.work_table("rehearsal"));
    let run = capture::notes(batch, target);
    let mut listed =
        Listed { holders: run.holders.into_iter().collect(), ..Listed::changes(target, batch.scratch, shape.clone()) };

    let mut part = Part::default();
    if !shape.columns.is_empty() {
        let sql = NewTable::new(Creation::Temporary, &table, shape.definitions()).empty(spec.sql);
        part.push(Step::new(Phase::Prepare, "Create a temporary table to load into", sql));
        part.drop_later("that table", &table);
    }
    assemble::stage_and_check(&load, &mut part);
    let live = match facts.table.columns {
        Some(_) => format!(
            "{}\nFROM {}",
            clause("SELECT", &shape.read(&row_shape::live_columns(spec, &facts.table))),
            target.name.sql()
        ),
        None => format!("SELECT *\nFROM {}\nWHERE FALSE", table.sql()),
    };
    let (name, summary, sides) = match verifies {
        None => {
            listed.shape = shape.only(|column| run.unforeseen.iter().all(|name| name != column.name.as_str()));
            (
                "diff",
                format!("Show what the load into {} would change", target.name),
                diff(&load, &shape, &live, &table, &mut part),
            )
        }
        Some(allows_extra) => {
            rehearse(&load, &table, &mut part);
            let sides = verify(&load, allows_extra, &live, &table, &mut listed);
            let passed: Vec<&str> = shape
                .columns
                .iter()
                .map(|own| own.name.as_str())
                .filter(|name| listed.shape.find(name).is_none())
                .collect();
            notes.extend((!passed.is_empty()).then(|| {
                Note::detail(format!("the files do not settle {}, which is not compared", words::some(passed)))
            }));
            ("verify", format!("Compare {} with what all of its files give", target.name), sides)
        }
    };
    if shape.columns.is_empty() {
        listed.give_none(&mut part);
    } else {
        let [before, after] = sides
            .clone()
            .map(|rows| format!("{}\nFROM {} AS side", clause("SELECT", &listed.shape.names()), subquery(&rows)));
        listed.give(&signed::between(&before, &after), |step| step, &mut part);
        let ([before, after], is_added) =
            (sides, matches!(load.strategy, Strategy::Insert) || !load.strategy.publishes());
        let rows = match verifies {
            Some(_) => Rehearsed { changed: None, all: live },
            None => {
                let changed = ParentRows { before: (!is_added).then_some(before), after };
                Rehearsed { all: all_rows(&shape, &live, &changed), changed: Some(changed) }
            }
        };
        children(&load, &rows, &mut part);
    }
    let steps = group::join(vec![(None, target, assemble::finish(&load, part))]);
    Ok(super::finished(spec, name, summary, steps, notes))
}

/// A table's rows as its children go by them.
struct Rehearsed {
    /// None for `verify`, which holds a child to its parent's live rows.
    changed: Option<ParentRows>,
    all: String,
}

/// Those of `live` that stay, and those that come.
fn all_rows(shape: &RowShape, live: &str, ParentRows { before, after }: &ParentRows) -> String {
    let goes = before.iter().map(|rows| {
        format!("NOT {}", exists(&format!("{} AS {INCOMING}", subquery(rows)), &shape.same(LIVE, INCOMING)))
    });
    format!("SELECT *\nFROM {} AS {LIVE}{}\nUNION ALL\n{after}", subquery(live), filter(&goes.collect::<Vec<_>>()))
}

fn children(parent: &Load, rehearsed: &Rehearsed, part: &mut Part) {
    for (lineage, child) in &parent.children {
        let (Load { batch, target, .. }, mut own) = (child, Part::default());
        let rows = rehearsed.changed.clone().filter(|_| !lineage.starts_anew);
        let rows = rows.unwrap_or_else(|| ParentRows { before: None, after: rehearsed.all.clone() });
        let rows = ChildRows { parent: &parent.target, lineage, rows, batch, target, phase: Phase::Check };
        let (shape, mut steps) = (rows.shape(), Part::default());
        let held = clause("SELECT", &shape.read(&row_shape::live_columns(batch.spec, target.live)));
        let live = if target.live.columns.is_some() {
            format!("{held}\nFROM {}", target.name.sql())
        } else {
            format!("{held}\nWHERE FALSE")
        };
        own.extend(rows.work_out(&subquery(&live), &mut steps));
        own.append(steps);
        let replaced = |condition: &str| format!("SELECT *\nFROM {} AS {LIVE}\nWHERE {condition}", subquery(&live));
        let changed = ParentRows { before: rows.is_replaced().as_deref().map(replaced), after: rows.coming() };
        let unforeseen = capture::notes(batch, target).unforeseen;
        let mut listed = Listed::changes(
            target,
            batch.scratch,
            shape.only(|own| unforeseen.iter().all(|name| name != own.name.as_str())),
        );
        listed.actions = if rehearsed.changed.is_some() { listed.actions } else { DIFFERENCES };
        let [before, after] = [changed.before.clone().unwrap_or_else(|| replaced("FALSE")), changed.after.clone()]
            .map(|rows| format!("{}\nFROM {} AS side", clause("SELECT", &listed.shape.names()), subquery(&rows)));
        listed.give(&signed::between(&before, &after), |step| step, &mut own);
        let below = match rehearsed.changed {
            Some(_) => Rehearsed { all: all_rows(&shape, &live, &changed), changed: Some(changed) },
            None => Rehearsed { changed: None, all: live },
        };
        children(child, &below, &mut own);
        part.adopt(&target.name, assemble::finish(child, own));
    }
}

/// Gives the rows within the load's reach, before and after.
fn diff(load: &Load, shape: &RowShape, live: &str, table: &ObjectName, part: &mut Part) -> [String; 2] {
    let Load { batch, target, strategy, change_state, .. } = load;
    // A load that a check refuses is the one that people most want to see.
    let checked = part.steps.len();
    checks::run(batch, target, strategy, part);
    aggregates::run(batch, target, part);
    if batch.spec.checks.iter().any(|check| matches!(check.test, Test::MaxChanged(_))) {
        forecast::run(batch, target, strategy, change_state.as_ref(), part);
    }
    part.steps[checked..].iter_mut().for_each(|(step, _)| step.output = Some(Output::Warnings));

    let after = format!("SELECT *\nFROM {}", table.sql());
    let mut before = format!("{after}\nWHERE FALSE");
    if strategy.publishes() && !matches!(strategy, Strategy::Insert) && batch.facts.table.columns.is_some() {
        let arrivals = (!reach::is_everything(batch, strategy))
            .then(|| Arrivals::list(batch, target, strategy, shape, part))
            .flatten();
        // Read once, since another program may be writing.
        let copy = batch.scratch.work_table("before");
        let rows = reach::rows(batch, strategy, arrivals.as_ref(), &shape.names(), &subquery(live));
        let sql = NewTable::new(Creation::Temporary, &copy, Vec::new()).filled(batch.spec.sql, &rows);
        part.push(Step::new(Phase::Check, "Keep a copy of the rows that may change", sql));
        part.drop_later("that copy", &copy);
        before = format!("SELECT *\nFROM {}", copy.sql());
        part.push(Step::new(
            Phase::Check,
            "Put them into the temporary table",
            format!("INSERT INTO {}\n{before}", table.sql()),
        ));
    }
    rehearse(load, table, part);
    [before, after]
}

fn rehearse(Load { batch, target, strategy, change_state, .. }: &Load, table: &ObjectName, part: &mut Part) {
    let strategy = if let Strategy::Recreate = strategy { &Strategy::ReplaceRows } else { strategy };
    let start = part.steps.len();
    publish::rows(batch, &target.standing_in(table.clone()), strategy, change_state.as_ref(), Vec::new(), part);
    for (step, _) in part.steps[start..].iter_mut().filter(|(step, _)| step.phase == Phase::Publish) {
        (step.phase, step.purpose) = (Phase::Check, format!("{}, in the temporary table", step.purpose));
        step.hazards.retain(|hazard| *hazard == Hazard::RunsRequestSql);
    }
}

/// Gives the live rows and those of the files, and has `listed` compare what the files settle.
fn verify(
    Load { batch, target, .. }: &Load,
    allows_extra: bool,
    live: &str,
    table: &ObjectName,
    listed: &mut Listed,
) -> [String; 2] {
    let (spec, whole) = (batch.spec, listed.shape.clone());
    let mut sides = [live.to_owned(), format!("SELECT *\nFROM {}", table.sql())];
    // One snapshot says what holds now, and nothing of earlier versions.
    let is_undated = spec.mode.keeps_versions && matches!(spec.feed.snapshot, Some(SnapshotTime::Constant(_)));
    if is_undated {
        listed.shape.start = None;
        sides = sides.map(|rows| {
            format!("SELECT *\nFROM {} AS versions{}", subquery(&rows), filter(is_current(&whole).as_slice()))
        });
    }
    let ignored = spec.feed.periods.as_ref().map_or(&[][..], |periods| &periods.ignored);
    let is_settled = |name: &_| {
        let Some(own) = target.columns.iter().find(|own| own.name == *name) else { return batch.facts.is_empty() };
        let is_given = !own.slots.is_empty() && own.provenance().is_none() && !spec.lists(ignored, &own.key);
        is_given || (spec.is_period(&own.key) && !is_undated)
    };
    let flagged = is_flagged(&whole);
    listed.shape = listed.shape.only(|column| {
        is_settled(&column.name) || flagged.iter().any(|own| own.columns().any(|name| name == column.name.sql()))
    });
    listed.actions = DIFFERENCES;
    // A flagged row stays as some earlier file left it.
    let is_extra = format!("{INCOMING}.{SIGN} IS NULL");
    listed.passed =
        if allows_extra { Some(is_extra) } else { flagged.map(|own| format!("({is_extra} AND {})", own.of(LIVE))) };

    if spec.mode.keys == KeyUse::Required && !spec.mode.applies_changes && !batch.facts.is_empty() {
        // The first row of a key stays, and no file says which came first.
        let columns: Vec<_> = batch.supplied().collect();
        let rows = subquery(&staged_rows::accepted(batch, Position::Unneeded, &columns).select(&names(&columns), ""));
        let is_given = exists(
            &format!("{rows} AS {INCOMING}"),
            &RowShape::keyless(spec, listed.shape.columns.clone()).same(LIVE, INCOMING),
        );
        let given = format!("SELECT *\nFROM {} AS {LIVE}\nWHERE {is_given}", subquery(live));
        let is_there = exists(&format!("{} AS kept", subquery(&given)), &whole.same("kept", "loaded"));
        sides[1] = format!("{given}\nUNION ALL\nSELECT *\nFROM {} AS loaded\nWHERE NOT {is_there}", table.sql());
    }
    sides
}
