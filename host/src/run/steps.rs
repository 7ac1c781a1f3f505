//! Runs a plan's steps in order.

use std::collections::BTreeMap;
use std::time::Instant;

use snowplan_model::plan::{
    Count, Effect, FORMAT_VERSION, Note, Output, Parameter, Phase, Plan, StaleOn, Step, WarningCode,
};
use snowplan_model::protocol::text::{TextFile, TextFormat};
use tracing::Instrument;

use super::{Lookups, Runner, expect};
use crate::diff::Listed;
use crate::error::{Error, ErrorKind, Restart};
use crate::options::Event;
use crate::plan::Report;
use crate::session::Rows;

#[derive(Default)]
struct RunState {
    counts: BTreeMap<Count, i64>,
    warnings: Vec<Note>,
    is_staging: bool,
    /// The result of the first check, which later steps may bind.
    checked: Option<Rows>,
    listed: Vec<Listed>,
}

impl RunState {
    /// The values of those parameters that come from earlier steps.
    fn known(&self, parameters: &[Parameter], elapsed_ms: u64) -> Vec<(Parameter, String)> {
        let value = |parameter: &Parameter| match parameter {
            Parameter::Checked(column) => {
                let rows = self.checked.as_ref()?;
                expect::cell(rows, rows.rows.first()?, column).map(String::from)
            }
            Parameter::Count(count) => Some(self.counts.get(count).map_or(0, |sum| (*sum).max(0)).to_string()),
            Parameter::ElapsedMs => Some(elapsed_ms.to_string()),
            Parameter::Folder
            | Parameter::Rows(_)
            | Parameter::LocalPath(_)
            | Parameter::OpenFile(_)
            | Parameter::CleanCopy(_)
            | Parameter::JoinedCopy(_)
            | Parameter::AvroCopy(_)
            | Parameter::DeltaCopy(_)
            | Parameter::Given(_) => None,
        };
        parameters.iter().filter_map(|parameter| Some((parameter.clone(), value(parameter)?))).collect()
    }
}

fn has_stale_code(step: &Step, error: &Error) -> bool {
    error.code().is_some_and(|code| step.stale_on.contains(&StaleOn::Code(code.into())))
}

impl<'a> Runner<'a> {
    /// Runs a plan whose steps serve these loads, each of which has the plan that it would run by itself. Gives None if
    /// a sample that a survey went by proves wrong. Nothing live has then been touched.
    pub(crate) async fn run(
        &mut self,
        plan: &Plan,
        loads: &[(&Plan, &'a Lookups)],
    ) -> Result<Option<Vec<Report>>, Error> {
        if !plan.session_bound || plan.format_version != FORMAT_VERSION || plan.dialect != self.session.dialect() {
            return Err(Error::internal("the plan is not session-bound, or is for another engine or version"));
        }
        let dry_run = self.control.is_dry_run();
        if dry_run && plan.steps.iter().any(|step| [Phase::Evolve, Phase::Publish].contains(&step.phase)) {
            return Err(Error::internal("the plan of a dry run would change the table"));
        }
        if plan.steps.iter().any(|step| step.load.unwrap_or(0) >= loads.len()) {
            return Err(Error::internal("a step serves a load that is not there"));
        }
        let mut states: Vec<RunState> = loads.iter().map(|_| RunState::default()).collect();
        let (mut outcome, mut sample_failed, mut in_transaction) = (Ok(()), false, false);
        for (at, step) in plan.steps.iter().enumerate() {
            if self.broken || (outcome.is_err() && step.phase != Phase::CleanUp) {
                continue;
            }
            let load = step.load.unwrap_or(0);
            let state = &mut states[load];
            self.turn_to(loads[load].1);
            self.batch_rows = state.counts.get(&Count::RowsRead).and_then(|rows| u64::try_from(*rows).ok());
            let (number, of, started) = (at + 1, plan.steps.len(), Instant::now());
            self.control.emit(Event::StepStarted { number, of, phase: step.phase, purpose: step.purpose.clone() });
            let span = tracing::info_span!("step", number, phase = step.phase.name(), purpose = step.purpose);
            if step.phase == Phase::CleanUp {
                if let Some(warning) = self.tidy(&step.statement.sql).instrument(span).await {
                    state.warnings.push(Note::warning(WarningCode::CleanUpFailed, warning));
                    continue;
                }
            } else if let Err(error) = self.step(step, number, state).instrument(span).await {
                if in_transaction {
                    self.roll_back().await;
                }
                sample_failed =
                    step.verifies_sample() && (error.kind() == ErrorKind::DataRefused || has_stale_code(step, &error));
                outcome = Err(step.load.into_iter().fold(error, Error::in_load));
                continue;
            }
            match step.effect {
                Effect::Begins => in_transaction = true,
                Effect::Commits => in_transaction = false,
                Effect::None | Effect::Publishes => {}
            }
            self.control.emit(Event::StepFinished { number, elapsed: started.elapsed() });
        }
        let mut reports = Vec::new();
        for ((own, _), state) in loads.iter().zip(states) {
            reports.push(Report { dry_run, listed: state.listed, ..Report::new(own, &state.counts, state.warnings) });
        }
        match outcome {
            Ok(()) => Ok(Some(reports)),
            Err(_) if sample_failed => Ok(None),
            // With no query id, the query tag is the only way to find the statement.
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
                self.in_doubt = reports;
                Err(error.with_details(vec![format!("run id, as in Snowflake's query tag: {}", plan.run_id)]))
            }
            Err(error) => Err(error),
        }
    }

    /// Sends only the plan's clean-up steps.
    pub(crate) async fn clean_up(&mut self, plan: &Plan) {
        for step in plan.steps.iter().filter(|step| step.phase == Phase::CleanUp) {
            self.tidy(&step.statement.sql).await;
        }
    }

    async fn step(&mut self, step: &Step, number: usize, state: &mut RunState) -> Result<(), Error> {
        if std::mem::replace(&mut state.is_staging, step.phase == Phase::Stage) && step.phase != Phase::Stage {
            self.lookups()?.confirm_files().await?;
        }
        if let (Some(Output::Pages), Some(listed)) = (&step.output, state.listed.last()) {
            return self
                .fetch(&step.statement, listed)
                .await
                .map_err(|error| error.at_step(format!("{number}, {}", step.purpose)));
        }
        let rows = self.send_step(step, state).await.map_err(|error| {
            let is_stale = has_stale_code(step, &error);
            let error = error.at_step(format!("{number}, {}", step.purpose));
            if is_stale { error.restarting(Restart::StaleFacts) } else { error }
        })?;
        for expectation in &step.expectations {
            if let Some(actual) = expect::shortfall(expectation, &rows) {
                let error = Error::refused(expectation.message.replace("{actual}", &actual), &expectation.advice)
                    .quoting_nothing();
                if step.output == Some(Output::Warnings) {
                    state.warnings.push(Note::warning(
                        WarningCode::CheckFails,
                        format!("the load would be refused: {}", error.message()),
                    ));
                    continue;
                }
                if step.stale_on.contains(&StaleOn::Unmet) {
                    return Err(error.with_kind(ErrorKind::Unavailable).restarting(Restart::Overtaken));
                }
                let Some(explanation) = &expectation.explanation else { return Err(error) };
                let mut examples =
                    self.send(&explanation.sql.clone().into(), Effect::None).await.unwrap_or_else(|failure| {
                        tracing::warn!(%failure, "cannot list examples");
                        Rows::default()
                    });
                self.place(&mut examples).await;
                let error = match examples.rows.first().and_then(|row| expect::cell(&examples, row, "advice")) {
                    Some(advice) => error.advising(advice),
                    None => error,
                };
                return Err(error.with_details(expect::fill(&explanation.template, &examples)));
            }
        }
        if step.stale_on.contains(&StaleOn::Done) {
            let error = Error::new(ErrorKind::Unavailable, "the work of another load was finished first")
                .advising("load again");
            return Err(error.restarting(Restart::Overtaken));
        }
        for caution in &step.warnings {
            if expect::total(&rows, &caution.column) > Some(0) {
                state.warnings.push(Note::warning(caution.code, &caution.message));
            }
        }
        for counter in &step.counters {
            match expect::total(&rows, &counter.column) {
                Some(total) => *state.counts.entry(counter.name).or_default() += total * i64::from(counter.factor),
                // The rows may be published by now, so this must not fail the load.
                None => state.warnings.push(Note::warning(
                    WarningCode::CountMissing,
                    format!("the count {} is wrong: step {number} gave no {}", counter.name, counter.column),
                )),
            }
        }
        if let Some(Output::Counts(listing)) = &step.output {
            state.listed.push(Listed::counted(listing.clone(), &rows));
        }
        if step.phase == Phase::Check {
            state.checked.get_or_insert(rows);
        }
        Ok(())
    }

    async fn send_step(&mut self, step: &Step, state: &RunState) -> Result<Rows, Error> {
        let Step { statement, effect, expectations, counters, warnings, output, .. } = step;
        if let Some(query) = &step.only_if
            && self.send(&query.clone().into(), Effect::None).await?.rows.is_empty()
        {
            return Ok(Rows::default());
        }
        if !statement.uploads.is_empty() {
            return self.upload(statement).await;
        }
        let bound = self.bind(&statement.parameters, state.known(&statement.parameters, self.elapsed_ms())).await?;
        let is_judged = !(expectations.is_empty() && counters.is_empty() && warnings.is_empty() && output.is_none());
        let is_first_check = step.phase == Phase::Check && state.checked.is_none();
        self.send_bound(statement, &bound, *effect, is_judged || is_first_check).await
    }

    /// Says where each example is. The engine knows only its record, and people look for a line.
    async fn place(&mut self, examples: &mut Rows) {
        let mut places = Vec::new();
        for row in &examples.rows {
            let cell = |column| expect::cell(examples, row, column);
            let record = cell("record").unwrap_or("NULL");
            let place =
                match (self.lookups, cell("file"), cell("reading").and_then(TextFormat::from_json), record.parse()) {
                    (Some(lookups), Some(path), Some(format), Ok(record)) => {
                        let place = lookups.place_of(TextFile { path: path.into(), format }, record);
                        self.control.unless_stopped(place).await.ok().flatten()
                    }
                    _ => None,
                };
            places.push(place.unwrap_or_else(|| format!("record {record}")));
        }
        examples.columns.push("place".into());
        examples.rows.iter_mut().zip(places).for_each(|(row, place)| row.push(Some(place)));
    }
}
