//! Holds a job to a saved plan. The saved steps are never sent: they are compared with steps that are compiled anew.

use std::sync::Arc;

use snowplan_model::Dialect;
use snowplan_model::plan::{self as model, Note, Phase, WarningCode};
use snowplan_model::protocol::Context;

use super::group::Group;
use super::job::Job;
use super::pipeline::{requests_of, spread};
use super::sessions::SessionSource;
use super::{Loader, only};
use crate::error::{Error, ErrorKind};
use crate::options::{LoadOptions, PlanOptions};
use crate::plan::{Basis, Facts, Plan, Report, drift, hazards};
use crate::run::Control;
use crate::util::blocking;

impl Loader {
    /// Runs a plan on a session of its own, provided that it is still what its request would run.
    ///
    /// The table and the files are surveyed again. If they, the rule plugin or the planner have changed in a way that
    /// alters what the plan does, or if it was edited, this fails with [`ErrorKind::StalePlan`] and names the
    /// difference. So does a file with other content. Otherwise the plan runs under a fresh run id.
    pub async fn apply(&self, plan: &Plan, options: LoadOptions) -> Result<Report, Error> {
        only(self.apply_group(std::slice::from_ref(plan), None, options).await)
    }

    /// `joint` has the saved steps of all, if there are several.
    pub(super) async fn apply_group(
        &self,
        plans: &[Plan],
        joint: Option<&model::Plan>,
        options: LoadOptions,
    ) -> Vec<Result<Report, Error>> {
        let control = Control::start(options);
        let apply = async {
            let mut jobs = Vec::new();
            for (at, plan) in plans.iter().enumerate() {
                jobs.push(self.job_held_to(plan, &control).await.map_err(|error| error.in_load(at))?);
            }
            let group = Group::new(jobs)?;
            if let Some(saved) = joint {
                check_joint(saved, &group.compile(&Context::new(saved.dialect, &saved.run_id), plans).await?)?;
            }
            let mut reports = self.run(SessionSource::Engine, group, control).await?;
            for (report, plan) in reports.iter_mut().zip(plans) {
                plan.warnings().iter().for_each(|text| report.note(Note::warning(WarningCode::RequestChanged, text)));
            }
            Ok(reports)
        };
        spread(&requests_of(plans), apply.await).await
    }

    async fn job_held_to(&self, plan: &Plan, control: &Control) -> Result<Job, Error> {
        check_dialect(plan, self.engine()?.dialect())?;
        let saved = plan.clone();
        let request = blocking(move || saved.1.whole_request()).await??;
        let mut job = self.job(&request).await?;
        if plan.1.rows_sha256 != job.basis.rows_sha256 {
            return Err(drift::stale("the inline rows have changed", Vec::new()));
        }
        let again = job.compile_again(plan).await?;
        if let Some(refusal) = again.supersedes() {
            return Err(refusal.clone());
        }
        hazards::check_plan(&again.0, control.denied())?;
        job.saved = Some(again);
        Ok(job)
    }

    /// Compiles a saved plan's own request and facts again, with no connection.
    ///
    /// None of the result's words come from the saved ones, so they describe its steps. Those are the steps that
    /// [`Loader::apply`] would run for `saved`, unless [`Plan::supersedes`] says that it would refuse. Of `options`,
    /// only [`PlanOptions::deny`] may be set.
    pub async fn review(&self, saved: &Plan, options: PlanOptions) -> Result<Plan, Error> {
        let PlanOptions { dialect: None, facts: None, run_id: None, request_file: None, denied } = options else {
            let message = "a saved plan has its own dialect, facts, run id and request";
            return Err(Error::bad_request(message, "leave them out, or plan from the request"));
        };
        let again = self.job(&saved.1.request).await?.compile_again(saved).await?;
        hazards::check_plan(&again.0, &denied)?;
        Ok(again)
    }
}

pub(super) fn check_joint(saved: &model::Plan, now: &model::Plan) -> Result<(), Error> {
    match drift::in_effect(saved, now) {
        Some(difference) => Err(drift::stale("its steps are not those of its loads", vec![difference])),
        None => Ok(()),
    }
}

fn check_dialect(plan: &Plan, engine: Dialect) -> Result<(), Error> {
    if plan.dialect() == engine {
        return Ok(());
    }
    Err(Error::bad_request(
        format!("the plan is for {}, and the engine is {engine}", plan.dialect()),
        format!("apply it with --{}, or plan again with --dialect {engine}", plan.dialect()),
    ))
}

impl Job {
    /// What this planner makes of a plan's own request and facts, and whether that supersedes the plan.
    async fn compile_again(&self, saved: &Plan) -> Result<Plan, Error> {
        let again = match self.compile_like(saved, &saved.1.facts).await {
            Ok(again) => again,
            Err(error) if error.kind() == ErrorKind::Internal => return Err(error),
            Err(error) => {
                return Err(self.refusal(saved, format!("its request and facts are refused: {}", error.message())));
            }
        };
        let mut supersedes = None;
        if self.made(saved) {
            if let Some(difference) = drift::in_any_part(&saved.0, &again) {
                supersedes = Some(self.refusal(saved, difference));
            }
        } else if let Some(difference) = drift::in_effect(&saved.0, &again) {
            supersedes = Some(self.refusal(saved, difference).advising(advice_to_plan_again(saved)));
        }
        let planner = self.basis.planner.clone();
        let basis = Basis { planner, supersedes, words_are_unchecked: false, ..Basis::clone(&saved.1) };
        Ok(Plan(Arc::new(again), Arc::new(basis)))
    }

    /// Gives the facts to run by, if they still compile to any saved plan.
    ///
    /// They were surveyed under the fresh run id, which the survey's temporary objects must carry and which facts do
    /// not depend on. Only the comparison takes the saved one.
    pub(super) async fn confirm(&self, found: Facts) -> Result<Facts, Error> {
        let Some(saved) = &self.saved else { return Ok(found) };
        let basis = saved.1.clone();
        let (surveys, [compared, facts]) = blocking(move || {
            let surveys = drift::Surveys::new(&basis.facts, found.as_json())?;
            surveys.reconciled().map(|facts| (surveys, facts))
        })
        .await??;
        let now = self.compile_like(saved, compared.as_json()).await?;
        match drift::between_surveys(&saved.0, &now).or_else(|| surveys.other_content()) {
            None => Ok(facts),
            Some(difference) => Err(surveys.explain(difference)),
        }
    }

    async fn compile_like(&self, saved: &Plan, facts: &str) -> Result<model::Plan, Error> {
        // Only a plan that was made on a borrowed session cleans up what is temporary.
        let borrowed = saved.steps().any(|step| step.phase() == Phase::CleanUp && step.hazards().is_empty());
        let context = Context { borrowed, ..Context::new(saved.dialect(), saved.run_id()) };
        self.planner.compile(&context, vec![self.surveyed(facts)]).await
    }

    fn made(&self, saved: &Plan) -> bool {
        saved.1.planner.sha256 == self.basis.planner.sha256
    }

    /// Of a plan that is not what its own request and facts compile to.
    fn refusal(&self, saved: &Plan, difference: String) -> Error {
        if self.made(saved) {
            return drift::stale("it was edited", vec![difference]);
        }
        let planners = format!("planned by {}, and this is {}", saved.1.planner, self.basis.planner);
        drift::stale("the planner has changed", vec![planners, difference])
    }
}

fn advice_to_plan_again(saved: &Plan) -> String {
    let command = saved.1.plan_file.as_ref().and_then(|file| file.command_to_plan_again());
    format!(
        "nothing was changed; plan again from its own request and facts, then review and apply the new plan: {}",
        command.as_deref().unwrap_or("Loader::review gives it")
    )
}
