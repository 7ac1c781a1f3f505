//! The life of a load: locks, a session, surveys, one plan, and what follows a failure. A lone load is a group of one.

use std::collections::BTreeSet;
use std::sync::Arc;

use snowplan_model::plan as model;
use snowplan_model::plan::{Note, Parameter, WarningCode};
use snowplan_model::protocol::commands::{TableCommand, UndoRuns};
use snowplan_model::protocol::{Context, SessionNeeds, SurveyMode};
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
pub(super) struct Group {
    jobs: Vec<Job>,
    /// What is done in place of loading them.
    pub(super) order: Option<Order>,
}

/// A command, as the planner takes it.
pub(super) struct Order {
    pub(super) command: TableCommand,
    pub(super) given: Vec<(Parameter, String)>,
}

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
        let mut restarts = Restarts::new(source.is_lent(), !group.undoes_the_last());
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
        let pins_files = group.jobs.iter().any(|job| job.saved.is_some());
        let context = Context { dry_run: control.is_dry_run(), pins_files, ..self.context(&source)? };
        let needs = group.prepare(&context).await?;
        let mut options = session_options(&context, &needs)?;
        options.saves_nothing |= group.order.is_some();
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
        let is_recorded = |((job, context), report): &((&Job, Context), &Report)| match &group.order {
            Some(Order { command: TableCommand::Undo(_), .. }) => !report.listed.is_empty(),
            order => job.records_runs(context) && order.is_none() == report.listed.is_empty(),
        };
        let witness = group.each(&context).zip(&in_doubt).find(is_recorded).map(|(load, _)| load);
        if let Some((job, own)) = witness.filter(|_| !context.borrowed) {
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
                    outcome = Err(Error::new(ErrorKind::Unavailable, message).advising(if group.order.is_some() {
                        "run it again"
                    } else {
                        "run the load again"
                    }));
                }
                _ => {}
            }
        }
        // What is amiss with the session is said once, with the last load.
        if let Some(last) =
            outcome.iter_mut().flatten().filter(|own| own.listed.is_empty() == group.order.is_none()).last()
        {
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
        if let Some(order) = &group.order {
            return group.carry_out(order, runner, context, control).await;
        }
        let mut found = vec![None; group.jobs.len()];
        let mut error = match group.survey_and_run(runner, context, control, &mut found).await {
            Err(error) if !restarts.allows(&error) => error,
            outcome => return outcome,
        };
        // Every load has failed, whichever was at fault.
        let culprit = error.load().or((group.jobs.len() == 1).then_some(0)).and_then(|at| group.jobs.get(at));
        for (load, facts) in group.each(context).zip(found) {
            error = self.record_failure(runner, load, (facts, culprit), control, error).await;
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
        Ok(Self { jobs, order: None })
    }

    /// The one plan of all, from the facts of each job's own.
    pub(super) async fn compile(&self, context: &Context, plans: &[Plan]) -> Result<model::Plan, Error> {
        let loads = self.jobs.iter().zip(plans).map(|(job, plan)| job.surveyed(&plan.1.facts)).collect();
        self.jobs[0].planner.compile(context, loads).await
    }

    /// A command may be of several loads into one table, which could not publish together.
    async fn prepare(&self, context: &Context) -> Result<SessionNeeds, Error> {
        if self.order.is_none() {
            return self.jobs[0].planner.prepare(context, self.requests()).await;
        }
        let mut needs = self.jobs[0].prepare(context).await.map_err(|error| error.in_load(0))?;
        for (at, job) in self.jobs.iter().enumerate().skip(1) {
            let own = job.prepare(context).await.map_err(|error| error.in_load(at))?;
            if own.role != needs.role {
                return Err(Error::bad_request(
                    "the loads differ in their role, and one session has one",
                    "take them one at a time, with --only",
                ));
            }
            needs.locks.extend(own.locks);
        }
        needs.locks.sort();
        needs.locks.dedup();
        Ok(needs)
    }

    /// Were it to start again, another load might have become the last.
    fn undoes_the_last(&self) -> bool {
        matches!(self.order, Some(Order { command: TableCommand::Undo(UndoRuns { run: None, .. }), .. }))
    }

    async fn carry_out<'a>(
        &'a self,
        order: &Order,
        runner: &mut Runner<'a>,
        context: &Context,
        control: &Control,
    ) -> Result<Vec<Report>, Error> {
        let first = &self.jobs[0];
        runner.turn_to(&first.lookups);
        let plan =
            Arc::new(first.planner.command(context, self.requests(), order.command.clone()).finish(runner).await?);
        hazards::check_plan(&plan, control.denied())?;
        control.emit(Event::Planned { plan: Plan(Arc::clone(&plan), Arc::new(first.basis.clone())) });
        if control.only_plans() {
            return Ok(Vec::new());
        }
        runner.given.clone_from(&order.given);
        let loads: Vec<_> = self.jobs.iter().map(|job| (&*plan, &job.lookups)).collect();
        let reports = runner.run(&plan, &loads).await.map_err(|error| match error.kind() {
            ErrorKind::OutcomeUnknown if plan.mode == "undo" => error.advising(format!(
                "all of it was undone, or none; `snowplan runs` lists the run {} if it was. Repeat it only with --run, or it may undo one more",
                context.run_id
            )),
            ErrorKind::OutcomeUnknown => error.advising("it is safe to repeat"),
            ErrorKind::Unavailable if self.undoes_the_last() => error.advising("nothing was undone; see which run is the last now, and undo again"),
            _ => error,
        })?;
        reports.ok_or_else(|| Error::internal("the plan of a command verifies a sample"))
    }

    fn requests(&self) -> Vec<String> {
        self.jobs.iter().map(|job| job.request.clone()).collect()
    }

    fn tables(&self) -> String {
        self.jobs.iter().map(|job| job.basis.request.table.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// Each job, with the context that has its own run id.
    fn each(&self, context: &Context) -> impl Iterator<Item = (&Job, Context)> {
        let contexts: Vec<Context> = (0..self.jobs.len()).map(|at| context.of_load(at, self.jobs.len())).collect();
        self.jobs.iter().zip(contexts)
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
            let loads: Vec<_> = plans.iter().zip(&self.jobs).map(|(plan, job)| (&*plan.0, &job.lookups)).collect();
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
        reports.into_iter().zip(&self.jobs).map(|(report, job)| report.on(session, &job.basis.request)).collect()
    }
}
