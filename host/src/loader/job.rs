//! One request on its way through a loader.

use std::sync::Arc;

use snowplan_model::protocol::{Context, SessionNeeds, SurveyMode, SurveyedLoad};

use crate::error::Error;
use crate::files::Input;
use crate::plan::{Basis, Facts, Plan, PlannerId};
use crate::planner::Planner;
use crate::policy::Policy;
use crate::request::Request;
use crate::rule::Rules;
use crate::run::{Lookups, Runner};

pub(super) struct Job {
    pub(super) planner: Planner,
    /// As the planner sees it.
    pub(super) request: String,
    pub(super) lookups: Lookups,
    /// What its plans come from, but for the facts.
    pub(super) basis: Basis,
    /// The only plan that it may run, if it applies one, as this planner words it.
    pub(super) saved: Option<Plan>,
}

impl Job {
    /// This blocks.
    pub(super) fn new(
        planner: Planner,
        request: Request,
        policy: Policy,
        rules: Rules,
        input: Option<Input>,
    ) -> Result<Self, Error> {
        let basis = Basis::new(request.clone(), PlannerId::new(&planner.sha256));
        let (request, lookups) = Lookups::split(request, policy, rules, input)?;
        Ok(Self { planner, request, lookups, basis, saved: None })
    }

    pub(super) async fn prepare(&self, context: &Context) -> Result<SessionNeeds, Error> {
        self.planner.prepare(context, vec![self.request.clone()]).await
    }

    pub(super) async fn survey<'a>(
        &'a self,
        runner: &mut Runner<'a>,
        context: &Context,
        mode: SurveyMode,
    ) -> Result<Facts, Error> {
        runner.turn_to(&self.lookups);
        Facts::from_json(&self.planner.survey(context, &self.request, mode).finish(runner).await?)
    }

    /// The plan that it would run by itself.
    pub(super) async fn compile(&self, context: &Context, facts: &str) -> Result<Plan, Error> {
        let plan = self.planner.compile(context, vec![self.surveyed(facts)]).await?;
        Ok(Plan(Arc::new(plan), Arc::new(Basis { facts: facts.into(), ..self.basis.clone() })))
    }

    pub(super) fn surveyed(&self, facts: &str) -> SurveyedLoad {
        SurveyedLoad { request: self.request.clone(), facts: facts.into() }
    }

    pub(super) fn records_runs(&self, context: &Context) -> bool {
        self.basis.request.records_runs() && !context.dry_run
    }

    /// A saved plan is held to the kind of survey that it came of.
    pub(super) fn may_sample(&self) -> bool {
        self.saved.as_ref().is_none_or(|saved| saved.0.steps.iter().any(|step| step.verifies_sample()))
    }
}
