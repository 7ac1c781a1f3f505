//! Loads, surveys, plans and applies pipelines.

use std::collections::BTreeSet;
use std::sync::Arc;

use snowplan_model::plan as model;
use snowplan_model::plan::{Note, WarningCode};
use snowplan_model::protocol::{Context, numbered};

use super::apply::check_joint;
use super::group::Group;
use super::sessions::SessionSource;
use super::{Loader, PLACEHOLDER_RUN_ID};
use crate::engines;
use crate::error::{Error, ErrorKind};
use crate::options::{LoadOptions, PlanOptions};
use crate::plan::{Facts, PipelinePlan, Plan, Report, hazards};
use crate::request::{Pipeline, Request, placed};
use crate::run::Control;
use crate::session::Session;
use crate::util::one_line;

impl Loader {
    /// Runs a pipeline, and gives one outcome for each of [`Pipeline::requests`].
    ///
    /// The loads run in turn, each as [`Loader::load_with`] would with these options, and one that fails does not stop
    /// the rest. Under `together` they share a session, a transaction and a timeout, so all succeed or all fail:
    /// [`Error::is_secondary`] then tells the others from the one that is at fault.
    pub async fn load_pipeline(&self, pipeline: &Pipeline, options: LoadOptions) -> Vec<Result<Report, Error>> {
        self.load_groups(SessionSource::Engine, pipeline, options).await
    }

    /// [`Loader::load_pipeline`] on the caller's session, on the terms of [`Loader::load_on`]. No load starts once the
    /// session's state is in doubt.
    pub async fn load_pipeline_on(
        &self,
        session: &mut dyn Session,
        pipeline: &Pipeline,
        options: LoadOptions,
    ) -> Vec<Result<Report, Error>> {
        self.load_groups(SessionSource::Lent(session), pipeline, options).await
    }

    /// [`Loader::facts`] of every load, as one document for [`Loader::plan_pipeline`].
    pub async fn pipeline_facts(&self, pipeline: &Pipeline) -> Result<Facts, Error> {
        self.survey_all(SessionSource::Engine, pipeline, LoadOptions::default()).await
    }

    /// [`Loader::pipeline_facts`] on the caller's session, on the terms of [`Loader::load_on`].
    pub async fn pipeline_facts_on(
        &self,
        session: &mut dyn Session,
        pipeline: &Pipeline,
        options: LoadOptions,
    ) -> Result<Facts, Error> {
        self.survey_all(SessionSource::Lent(session), pipeline, options).await
    }

    /// [`Loader::plan`] of every load, for one engine. Any facts are those of [`Loader::pipeline_facts`].
    pub async fn plan_pipeline(&self, pipeline: &Pipeline, mut options: PlanOptions) -> Result<PipelinePlan, Error> {
        let (requests, is_lone) = (pipeline.requests(), pipeline.is_lone());
        let sources = || requests.iter().map(|request| &request.source);
        let deciding = sources().find(|source| engines::is_staged(source)).or(sources().next());
        options.dialect =
            options.dialect.or(options.facts.as_ref().map(Facts::dialect)).or(deciding.map(engines::dialect_for));
        let mut facts = options.facts.take().map(|facts| facts.split(pipeline)).transpose()?.into_iter().flatten();
        let run_id = options.run_id.take().unwrap_or_else(|| PLACEHOLDER_RUN_ID.into());
        let mut plans = Vec::new();
        for (at, request) in requests.iter().enumerate() {
            let run_id = Some(if is_lone { run_id.clone() } else { numbered(&run_id, at) });
            let options = PlanOptions { facts: facts.next(), run_id, ..options.clone() };
            plans.push(self.plan(request, options).await.map_err(naming(request, is_lone))?);
        }
        let joint = if pipeline.is_together() { self.joint_plan(&plans, &run_id).await? } else { None };
        Ok(PipelinePlan { plans, is_lone, joint, supersedes: None })
    }

    /// [`Loader::review`] of every load.
    pub async fn review_pipeline(&self, saved: &PipelinePlan, options: PlanOptions) -> Result<PipelinePlan, Error> {
        let mut plans = Vec::new();
        for plan in &saved.plans {
            plans.push(self.review(plan, options.clone()).await.map_err(naming(&plan.1.request, saved.is_lone))?);
        }
        let (mut joint, mut supersedes) = (None, None);
        if let Some(saved) = &saved.joint {
            joint = self.joint_plan(&plans, &saved.run_id).await?;
            supersedes = joint.as_ref().and_then(|joint| check_joint(saved, joint).err());
        }
        Ok(PipelinePlan { plans, is_lone: saved.is_lone, joint, supersedes })
    }

    /// [`Loader::apply`] of every load, with outcomes as [`Loader::load_pipeline`] gives them. Under `together`, one
    /// load that is out of date stops all.
    pub async fn apply_pipeline(&self, plan: &PipelinePlan, options: LoadOptions) -> Vec<Result<Report, Error>> {
        let mut outcomes = Vec::new();
        for plans in plan.plans.chunks(if plan.joint.is_some() { plan.plans.len() } else { 1 }) {
            outcomes.extend(self.apply_group(plans, plan.joint.as_deref(), options.clone()).await);
        }
        with_caveats(outcomes)
    }

    async fn load_groups(
        &self,
        mut source: SessionSource<'_>,
        pipeline: &Pipeline,
        options: LoadOptions,
    ) -> Vec<Result<Report, Error>> {
        let (requests, mut outcomes) = (pipeline.requests(), Vec::new());
        for group in requests.chunks(if pipeline.is_together() { requests.len().max(1) } else { 1 }) {
            outcomes.extend(self.load_group(source.again(), group, options.clone()).await);
            let kind = outcomes.last().and_then(|last| Some(last.as_ref().err()?.kind()));
            if source.is_lent() && matches!(kind, Some(ErrorKind::OutcomeUnknown | ErrorKind::Unavailable)) {
                let message =
                    format!("not started, as the session failed in the load into {}", one_line(&group[0].table));
                let error = Error::new(ErrorKind::Unavailable, message).advising("run it on a new session");
                outcomes.resize(requests.len(), Err(error.secondary()));
                break;
            }
        }
        with_caveats(outcomes)
    }

    /// Publishes the requests in one transaction, and gives an outcome for each.
    pub(super) async fn load_group(
        &self,
        source: SessionSource<'_>,
        requests: &[Request],
        options: LoadOptions,
    ) -> Vec<Result<Report, Error>> {
        let control = Control::start(options);
        // Opening a database takes as long as loading the planner.
        let engine = self.engine().ok().filter(|_| !source.is_lent() && !self.0.planner.initialized());
        let load = async {
            let warm_up =
                futures_util::future::OptionFuture::from(engine.map(|own| control.unless_stopped(own.warm_up())));
            let (group, _warmed) = tokio::join!(self.group(requests, &control), warm_up);
            self.run(source, group?, control).await
        };
        spread(requests, load.await).await
    }

    async fn survey_all(
        &self,
        mut source: SessionSource<'_>,
        pipeline: &Pipeline,
        options: LoadOptions,
    ) -> Result<Facts, Error> {
        let (control, mut each) = (Control::start(options), Vec::new());
        for request in pipeline.requests() {
            each.push(
                self.survey(source.again(), request, &control).await.map_err(naming(request, pipeline.is_lone()))?,
            );
        }
        Facts::joined(pipeline, self.context(&source)?.dialect, each)
    }

    pub(super) async fn group(&self, requests: &[Request], control: &Control) -> Result<Group, Error> {
        let mut jobs = Vec::new();
        for (at, request) in requests.iter().enumerate() {
            hazards::check_request(request, control.denied()).map_err(|error| error.in_load(at))?;
            jobs.push(self.job(request).await.map_err(|error| error.in_load(at))?);
        }
        Group::new(jobs)
    }

    /// None unless there are several loads.
    async fn joint_plan(&self, plans: &[Plan], run_id: &str) -> Result<Option<Arc<model::Plan>>, Error> {
        let [first, _, ..] = plans else { return Ok(None) };
        let context = Context::new(first.dialect(), run_id);
        let (requests, control) = (requests_of(plans), Control::start(LoadOptions::default()));
        let compile = async { self.group(&requests, &control).await?.compile(&context, plans).await };
        match compile.await {
            Ok(joint) => Ok(Some(Arc::new(joint))),
            Err(error) => match error.load().and_then(|at| requests.get(at)) {
                Some(request) => placed(request, async { Err(error) }).await.map_err(naming(request, false)),
                None => Err(error),
            },
        }
    }
}

/// A dry run leaves nothing for the next load into its table to find.
pub(super) fn with_caveats(mut outcomes: Vec<Result<Report, Error>>) -> Vec<Result<Report, Error>> {
    let mut tried = BTreeSet::new();
    for report in outcomes.iter_mut().flatten().filter(|report| report.dry_run) {
        if !tried.insert(report.table.to_lowercase()) {
            report.note(Note::warning(
                WarningCode::DryRunOverlap,
                "counted against the table as it is now, without the earlier load into it",
            ));
        }
    }
    outcomes
}

pub(super) fn requests_of(plans: &[Plan]) -> Vec<Request> {
    plans.iter().map(|plan| plan.1.request.clone()).collect()
}

/// Says which load an error is of, where it is the only outcome of several loads.
pub(super) fn naming(request: &Request, is_lone: bool) -> impl Fn(Error) -> Error {
    move |error| if is_lone { error } else { error.about(&one_line(&request.table)) }
}

/// Gives each load its share of the outcome of all.
pub(super) async fn spread(requests: &[Request], outcome: Result<Vec<Report>, Error>) -> Vec<Result<Report, Error>> {
    let error = match outcome {
        Ok(reports) => return reports.into_iter().map(Ok).collect(),
        Err(error) => error,
    };
    // What is unknown of one is unknown of all.
    let culprit = error
        .load()
        .or((requests.len() == 1).then_some(0))
        .filter(|at| *at < requests.len() && error.kind() != ErrorKind::OutcomeUnknown);
    let Some(at) = culprit else { return vec![Err(error); requests.len()] };
    let message = format!("not published, as the load into {} failed", one_line(&requests[at].table));
    let others = Error::new(error.kind(), message).advising("put that right, and run the pipeline again");
    let mut outcomes = vec![Err(others.secondary()); requests.len()];
    outcomes[at] = placed(&requests[at], async { Err(error) }).await;
    outcomes
}
