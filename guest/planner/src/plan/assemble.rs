//! Collects a decided load's steps, orders them, and makes the live rows change at one of them.

use snowplan_model::plan::{Effect, Phase, Step};

use super::children;
use crate::decide::Load;
use crate::decide::differences;
use crate::decide::row_shape::RowShape;
use crate::decide::rule::MatchKey;
use crate::decide::target::{TableAction, Target};
use crate::side_tables::journal::capture::{self, Capture};
use crate::side_tables::journal::tables::{self, Journal};
use crate::side_tables::{change_state, column_names, erased, ledger, rejects, runs};
use crate::sql::pretty;
use crate::steps::alter::{copies, evolve, renames, retype};
use crate::steps::batch::{staging, truncates, winners};
use crate::steps::check::ambiguous::{events, order, text_columns, text_rank, totals};
use crate::steps::check::{
    absent_keys, aggregates, checks, exactness, forecast, live_rows, policies, repeats, sampling,
};
use crate::steps::part::{Part, Sharing};
use crate::steps::timeline::{self, TimelineInputs, first_transaction};
use crate::steps::verdicts::upsert::Upsert;
use crate::steps::{publish, turn, writing};

pub(super) fn part(load: &Load) -> Part {
    if let Some(settling) = load.family().into_iter().find_map(|own| copies::settle(&own.target)) {
        return settling;
    }
    let mut part = Part::default();
    let Load { batch, target, strategy, change_state: state, .. } = load;
    stage_and_check(load, &mut part);
    forecast::count_reasons(&Upsert::new(batch, target, state.as_ref()), strategy, &mut part);
    checks::run(batch, target, strategy, &mut part);
    aggregates::run(batch, target, &mut part);
    forecast::run(batch, target, strategy, state.as_ref(), &mut part);
    let checked = part.steps.len();
    change(load, &mut part);
    if load.batch.spec.dry_run {
        part.only_check_from(checked);
    }
    finish(load, part)
}

pub(crate) fn finish(load: &Load, mut part: Part) -> Part {
    part.combine_checks(load.batch.spec.abilities().advised_bytes);
    part.report_first(totals::FOUND);
    renames::read_ahead(&load.target, &mut part);
    if load.target.live.hides_values(load.batch.spec) {
        let reading = part.steps.iter_mut().filter(|(step, _)| [Phase::Stage, Phase::Check].contains(&step.phase));
        reading.for_each(|(step, _)| step.statement.confidential = true);
    }
    sampling::mark_for_resurvey(&load.batch, &mut part);
    part
}

/// Nothing here touches the table. Each step relies on what those before it have proved.
pub(crate) fn stage_and_check(load: &Load, part: &mut Part) {
    let Load { batch, target, strategy, change_state, .. } = load;
    let state = change_state.as_ref();
    staging::fill(batch, part);
    first_transaction::place(&TimelineInputs { batch, target, state }, part);
    truncates::stage(batch, part);
    repeats::find(batch, target, part);
    if strategy.publishes() && batch.spec.abilities().has_tags {
        policies::check_live(Some(batch), target, batch.scratch, part);
    }
    copies::note_rows(target, batch.scratch, part);
    exactness::prove(batch, part);
    totals::check(batch, part);
    text_columns::check(batch, part);
    text_rank::check(batch, target, part);
    events::check(batch, target, strategy.timeline(), part);
    winners::choose(batch, part);
    sampling::verify_layout(batch, part);
    if !batch.spec.starts_over {
        retype::prove(target, &batch.rule.keys, state, part);
        order::check(batch, part);
        live_rows::check(batch, target, strategy, part);
        absent_keys::check(batch, target, strategy, part);
    }
    if let Some(timeline) = strategy.timeline() {
        timeline::work_out(&TimelineInputs { batch, target, state }, timeline, part);
    }
    children::stage_and_check(load, part);
}

/// Gives the table and any journal their definitions. `keys` are those of its rows.
pub(super) fn alter<'l>(load: &'l Load, part: &mut Part, keys: &[MatchKey]) -> Option<Journal<'l>> {
    let Load { batch, target, strategy, change_state: state, .. } = load;
    column_names::rename(target, batch.facts, part);
    renames::columns(target, part);
    if !batch.spec.marks_loaded {
        evolve::table(target, batch.scratch, part);
    }
    if strategy.publishes() && batch.spec.abilities().has_tags {
        policies::check_altered(batch, target, part);
    }
    let journal = Journal::is_kept(target, batch.facts)
        .then(|| Journal::new(target, batch.facts, RowShape::of(target, keys), state.as_ref()))?;
    journal.prove(part);
    journal.prepare(part);
    Some(journal)
}

/// Once the part has all of the table's writes.
pub(super) fn keep_journal(load: &Load, journal: Option<&Journal>, capture: &Capture, part: &mut Part) {
    let Load { batch, target, strategy, change_state: state, .. } = load;
    match journal {
        Some(journal) if !batch.spec.dry_run => capture::run(journal, batch, strategy, state.as_ref(), capture, part),
        None if target.action != TableAction::StaysAbsent => tables::end(target, batch.facts, part),
        Some(_) | None => {}
    }
}

fn change(load: &Load, part: &mut Part) {
    let Load { batch, target, strategy, change_state: state, .. } = load;
    let (journal, mut capture) = (alter(load, part, &batch.rule.keys), Capture::default());
    if let Some(journal) = journal.as_ref().filter(|_| batch.spec.journal_days > 0 && !batch.spec.dry_run) {
        capture = capture::rows(journal, batch, strategy, part);
    }
    let (ahead, of_children) = children::publish(load, children::reach(load, part).as_ref());
    part.extend(ahead);
    publish::rows(batch, target, strategy, state.as_ref(), std::mem::take(&mut capture.before), part);
    part.extend(std::mem::take(&mut capture.after));
    publish::memory(batch, target, strategy, state.as_ref(), part);
    if target.action != TableAction::StaysAbsent {
        rejects::set_aside(batch, target, part);
        ledger::record(batch, target, part);
        match state {
            Some(state) => change_state::prepare(batch, target, state, part),
            None => change_state::end(batch, target, strategy, part),
        }
    }
    part.append(of_children);
    keep_journal(load, journal.as_ref(), &capture, part);
    erased::inherit(target, batch.facts, part);
    // The record of runs alone needs no turn.
    turn::before_publishing(target, state.is_none() && batch.facts.change_state.is_none(), part);
    runs::record(batch, target, &differences::of(load), part);
}

pub(super) fn in_order(target: &Target, given: Vec<(Step, Sharing)>) -> Vec<Step> {
    let (mut steps, mut atomic, mut clean_ups) = (Vec::new(), Vec::new(), Vec::new());
    for (mut step, sharing) in given {
        pretty::finish(&mut step.statement.sql);
        for explanation in step.expectations.iter_mut().flat_map(|expectation| &mut expectation.explanation) {
            pretty::finish(&mut explanation.sql);
        }
        // DDL joins the transaction where it can, so that a failed load leaves the table as it was. But two
        // transactions that create the same schema would conflict for as long as one is open.
        let joins = step.phase == Phase::Evolve && sharing == Sharing::Own && !target.spec.abilities().ddl_commits;
        if step.phase == Phase::CleanUp {
            // A session of the load's own just ends, which drops everything that only it can see.
            clean_ups.extend((target.spec.borrowed || sharing == Sharing::Shared).then_some(step));
        } else if step.phase == Phase::Publish || joins {
            atomic.push(step);
        } else {
            steps.push(step);
        }
    }
    // Stable, so that steps keep their order within a phase.
    steps.sort_by_key(|step| step.phase);
    atomic.sort_by_key(|step| step.phase);
    steps.extend(as_one(target, atomic));
    // Last done, first undone.
    steps.extend(clean_ups.into_iter().rev());
    steps
}

/// A single statement needs no transaction.
fn as_one(target: &Target, mut steps: Vec<Step>) -> Vec<Step> {
    match &mut steps[..] {
        [] => {}
        [only] if only.phase == Phase::Publish => only.effect = Effect::Publishes,
        [first, ..] => {
            let begin = Step::new(first.phase, "Begin the transaction", "BEGIN".to_owned());
            steps.insert(0, begin.effect(Effect::Begins));
            steps.push(writing(target, "Commit", "COMMIT".into()).effect(Effect::Commits));
        }
    }
    steps
}
