//! Stage three: collects a decided load's steps, orders them, and makes the live rows change at one of them.

use snowplan_model::plan::{self, Effect, Phase, Plan, Step};

use super::outline;
use crate::decide::{Load, TableAction};
use crate::modes::LoadMode;
use crate::side_tables::{change_state, ledger, rejects, runs};
use crate::sql::pretty;
use crate::steps::alter::{evolve, retype};
use crate::steps::batch::{staging, truncates, winners};
use crate::steps::check::forecast::Forecast;
use crate::steps::check::{checks, exactness, sampling, text_rank};
use crate::steps::part::{Part, Sharing};
use crate::steps::publish::tombstones;
use crate::steps::verdicts::timeline;
use crate::steps::{joined, writing};

pub(crate) fn part(load: &Load, mode: &dyn LoadMode) -> Part {
    let mut part = Part::default();
    staging::fill(load, &mut part);
    truncates::stage(load, &mut part);
    exactness::prove(load, &mut part);
    text_rank::check(load, &mut part);
    winners::choose(load, &mut part);
    sampling::verify_layout(load, &mut part);
    retype::prove(load, &mut part);
    timeline::work_out(load, &mut part);
    tombstones::count_reasons(load, &mut part);
    let mut checked = Part::default();
    // A condition may fail on a value that is not proved yet, which costs a hopeful plan only its hope.
    checks::run(load, if load.facts.sampled { &mut checked } else { &mut part });
    part.extra_checks.extend(checked.steps.into_iter().map(|(step, _)| step));

    if Forecast::is_wanted(load) {
        let mut forecast = Forecast::default();
        if load.publishes() {
            mode.forecast(load, &mut forecast);
        }
        forecast.finish(load, &mut part);
    }

    let rehearsed = part.steps.len();
    evolve::table(load, &mut part);
    if load.publishes() {
        mode.publish(load, &mut part);
    }
    if load.fate != TableAction::StaysAbsent {
        rejects::set_aside(load, &mut part);
        ledger::record(load, &mut part);
        change_state::prepare(load, &mut part);
    }
    runs::record(load, &mut part);
    if load.spec.dry_run {
        part.only_check_from(rehearsed);
    }
    joined::finish(&mut part);
    tombstones::count_unchanged(load, &mut part);
    sampling::stake(load, &mut part);
    part
}

pub(crate) fn plan(load: &Load, mode: &dyn LoadMode) -> Plan {
    let part = part(load, mode);
    Plan {
        format_version: plan::FORMAT_VERSION,
        session_bound: true,
        dialect: load.spec.sql.dialect(),
        run_id: load.spec.run_id.clone(),
        table: load.table.to_string(),
        mode: load.spec.mode.name.into(),
        summary: summary(load, mode),
        outline: Some(outline::of(load, mode)),
        changes: part.changes,
        notes: load.notes.clone(),
        steps: in_order(load, part.steps),
    }
}

pub(crate) fn in_order(load: &Load, given: Vec<(Step, Sharing)>) -> Vec<Step> {
    let (mut steps, mut atomic, mut clean_ups) = (Vec::new(), Vec::new(), Vec::new());
    for (mut step, sharing) in given {
        pretty::finish(&mut step.statement.sql);
        for explanation in step.expectations.iter_mut().flat_map(|expectation| &mut expectation.explanation) {
            pretty::finish(&mut explanation.sql);
        }
        // DDL joins the transaction where it can, so that a failed load leaves the table as it was. But two
        // transactions that create the same schema would conflict for as long as one is open.
        let joins = step.phase == Phase::Evolve && sharing == Sharing::Own && !load.spec.abilities().ddl_commits;
        if step.phase == Phase::CleanUp {
            clean_ups.push(step);
        } else if step.phase == Phase::Publish || joins {
            atomic.push(step);
        } else {
            steps.push(step);
        }
    }
    // Stable, so that steps keep their order within a phase.
    steps.sort_by_key(|step| step.phase);
    atomic.sort_by_key(|step| step.phase);
    steps.extend(as_one(load, atomic));
    // Last done, first undone. A session of the load's own just ends, which drops everything.
    if load.spec.borrowed {
        steps.extend(clean_ups.into_iter().rev());
    }
    steps
}

/// A single statement needs no transaction.
fn as_one(load: &Load, mut steps: Vec<Step>) -> Vec<Step> {
    match &mut steps[..] {
        [] => {}
        [only] if only.phase == Phase::Publish => only.effect = Effect::Publishes,
        [first, ..] => {
            let begin = Step::new(first.phase, "Begin the transaction", "BEGIN".to_owned());
            steps.insert(0, begin.effect(Effect::Begins));
            steps.push(writing(load, "Commit", "COMMIT".into()).effect(Effect::Commits));
        }
    }
    steps
}

fn summary(load: &Load, mode: &dyn LoadMode) -> String {
    let spec = load.spec;
    let mut summary = mode.summary(&load.source.files.label(load.facts), &load.table);
    if !spec.keys.is_empty() {
        summary.push_str(&format!(", keyed by {}", spec.keys.join(", ")));
    }
    if let Some(plugin) = &spec.plugin {
        summary.push_str(&format!(", ranked by {}", plugin.path));
    } else if !spec.rank.is_empty() {
        summary.push_str(&format!(", ranked by {}", spec.rank.join(", ")));
    }
    summary
}
