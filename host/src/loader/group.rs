//! The life of a load: locks, a session, surveys, one plan, and what follows a failure. A lone load is a group of one.

use std::collections::BTreeSet;
use std::sync::Arc;

use snowplan_model::plan as model;
use snowplan_model::plan::{Note, WarningCode};
use snowplan_model::protocol::{Context, SurveyMode};
use tracing::Instrument;

use super::Loader;
use super::job::Job;
use super::restarts::Restarts;
use super::sessions::{SessionSource, session_options};
use crate::error::{Error, ErrorKind};
use crate::options::Event;
use crate::plan::{Facts, Plan, Report, hazards};
use crate::run::{Control, Runner};

/// Jobs that publish in one transaction. There is at least one.
pub(super) struct Group(Vec<Job>);

impl Loader {
    /// Gives a report for each job.
    pub(super) async fn run(
        &self,
        source: SessionSource<'_>,
        group: Group,
        control: Control,
    ) -> Result<Vec<Report>, Error> {
        let span = tracing::info_span!("load", table = group.tables());
        if source.is_lent() {
            return self.until_settled(source, &group, &control).instrument(span).await;
        }
        // On a task of its own, which outlives a dropped future for long enough to roll back and log out.
        let (_cancel_on_drop, loader) = (control.cancel.clone().drop_guard(), self.clone());
        let load = async move { loader.until_settled(SessionSource::Engine, &group, &control).await };
        tokio::spawn(load.instrument(span)).await.map_err(Error::internal)?
    }

    async fn until_settled(
        &self,
        mut source: SessionSource<'_>,
        group: &Group,
        control: &Control,
    ) -> Result<Vec<Report>, Error> {
        let mut restarts = Restarts::new(source.is_lent());
        loop {
            match self.attempt(source.again(), group, control, &restarts).await {
                Err(error) if restarts.allows(&error) => {
                    tracing::info!(%error, "starting the load again");
                    control.emit(Event::Restarting { cause: error.message().into() });
                    control.unless_stopped(tokio::time::sleep(restarts.note(&error))).await?;
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(
        &self,
        source: SessionSource<'_>,
        group: &Group,
        control: &Control,
        restarts: &Restarts,
    ) -> Result<Vec<Report>, Error> {
        let pins_files = group.0.iter().any(|job| job.saved.is_some());
        let context = Context { dry_run: control.is_dry_run(), pins_files, ..self.context(&source)? };
        let needs =
            group.0[0].planner.prepare(&context, group.0.iter().map(|job| job.request.clone()).collect()).await?;
        let options = session_options(&context, &needs)?;
        let mut turns = Vec::new();
        for name in &needs.locks {
            turns.push(control.unless_stopped(self.0.tables.lock(name)).await?);
        }
        control.check()?;

        let mut runner = self.open(source, &options, control).await?;
        let mut outcome = self.load_locked(group, &mut runner, &context, &needs.locks, control, restarts).await;
        let in_doubt = group.located(std::mem::take(&mut runner.in_doubt), &mut runner);
        let failed = runner.finish().await.into_iter();
        let mut warnings: Vec<Note> = failed.map(|text| Note::warning(WarningCode::CleanUpFailed, text)).collect();

        // One commit published all or none, so one load's record settles it.
        let witness = group.each(&context).find(|(job, context)| job.records_runs(context));
        if let Some((job, own)) = witness.filter(|_| !in_doubt.is_empty() && !context.borrowed) {
            match self.was_published(job, &own, &options, control).await {
                Some(true) => {
                    warnings.insert(
                        0,
                        Note::detail(
                            "contact was lost at the commit, and the record of runs shows that it went through",
                        ),
                    );
                    outcome = Ok(in_doubt);
                }
                Some(false) if warnings.is_empty() => {
                    let message =
                        "contact was lost at the commit, and the record of runs shows that nothing was published";
                    outcome = Err(Error::new(ErrorKind::Unavailable, message).advising("run the load again"));
                }
                _ => {}
            }
        }
        // What is amiss with the session is said once, with the last load.
        if let Some(last) = outcome.iter_mut().flatten().last() {
            warnings.into_iter().for_each(|note| last.note(note));
        }
        outcome
    }

    /// Holds the session's locks.
    async fn load_locked<'a>(
        &self,
        group: &'a Group,
        runner: &mut Runner<'a>,
        context: &Context,
        locks: &[String],
        control: &Control,
        restarts: &Restarts,
    ) -> Result<Vec<Report>, Error> {
        let mut held = Vec::new();
        for name in locks {
            held.push(control.unless_stopped(runner.session().lock(name)).await?);
        }
        runner.pin_parameters().await?;
        let mut found = vec![None; group.0.len()];
        let mut error = match group.survey_and_run(runner, context, control, &mut found).await {
            Err(error) if !restarts.allows(&error) => error,
            outcome => return outcome,
        };
        // Every load has failed, whichever was at fault.
        for (load, facts) in group.each(context).zip(found) {
            error = self.record_failure(runner, load, facts, control, error).await;
        }
        Err(error)
    }
}

impl Group {
    pub(super) fn new(jobs: Vec<Job>) -> Result<Self, Error> {
        let folders: BTreeSet<_> = jobs.iter().map(|job| &job.basis.request.folder).collect();
        // A session knows one folder at a time.
        if folders.len() != 1 {
            let message = "loads that publish together must have one folder";
            return Err(Error::bad_request(
                message,
                "set it with Pipeline::with_folder, and make other paths absolute",
            ));
        }
        Ok(Self(jobs))
    }

    /// The one plan of all, from the facts of each job's own.
    pub(super) async fn compile(&self, context: &Context, plans: &[Plan]) -> Result<model::Plan, Error> {
        let loads = self.0.iter().zip(plans).map(|(job, plan)| job.surveyed(&plan.1.facts)).collect();
        self.0[0].planner.compile(context, loads).await
    }

    fn tables(&self) -> String {
        self.0.iter().map(|job| job.basis.request.table.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// Each job, with the context that has its own run id.
    fn each(&self, context: &Context) -> impl Iterator<Item = (&Job, Context)> {
        let contexts: Vec<Context> = (0..self.0.len()).map(|at| context.of_load(at, self.0.len())).collect();
        self.0.iter().zip(contexts)
    }

    /// `found` keeps each job's last facts, for the record of a failure.
    pub(super) async fn survey_and_run<'a>(
        &'a self,
        runner: &mut Runner<'a>,
        context: &Context,
        control: &Control,
        found: &mut [Option<Facts>],
    ) -> Result<Vec<Report>, Error> {
        for may_sample in [true, false] {
            let mut plans = Vec::new();
            for (at, (job, context)) in self.each(context).enumerate() {
                let mode = if may_sample && job.may_sample() { SurveyMode::Sampled } else { SurveyMode::Thorough };
                let plan = async {
                    let facts = found[at].insert(job.survey(runner, &context, mode).await?);
                    // An attempt that starts again is held to the saved plan and the denied hazards too.
                    let plan = job.compile(&context, job.confirm(facts.clone()).await?.as_json()).await?;
                    hazards::check_plan(&plan.0, control.denied()).map(|()| plan)
                };
                plans.push(plan.await.map_err(|error| error.in_load(at))?);
            }
            let joint = match &plans[..] {
                [only] => Arc::clone(&only.0),
                several => Arc::new(self.compile(context, several).await?),
            };
            plans.iter().for_each(|plan| control.emit(Event::Planned { plan: plan.clone() }));
            let loads: Vec<_> = plans.iter().zip(&self.0).map(|(plan, job)| (&*plan.0, &job.lookups)).collect();
            if let Some(reports) = runner.run(&joint, &loads).await? {
                return Ok(self.located(reports, runner));
            }
            tracing::info!("the files are not all as a sample suggested, so they are surveyed thoroughly");
            if !context.borrowed {
                // This session goes on after all.
                runner.clean_up(&self.compile(&Context { borrowed: true, ..context.clone() }, &plans).await?).await;
            }
        }
        Err(Error::internal("a thorough survey gave a plan that verifies a sample"))
    }

    fn located(&self, reports: Vec<Report>, runner: &mut Runner) -> Vec<Report> {
        let session = runner.session();
        reports.into_iter().zip(&self.0).map(|(report, job)| report.on(session, &job.basis.request.table)).collect()
    }
}
