//! Exports the planner as the `planner-component` world. It only converts types.

mod bindings {
    #![allow(unsafe_code, unreachable_pub)]
    wit_bindgen::generate!({ path: "../../wit/planner", world: "planner-component" });

    // Export names hold characters that a native linker rejects.
    #[cfg(target_arch = "wasm32")]
    use super::Planner;
    #[cfg(target_arch = "wasm32")]
    export!(Planner);
}

use self::bindings::exports::snowplan::planner::planner as wit;
use self::conversions::Convert;
use self::wit::{
    Checked, Context, FailedRun, NamesOf, Pause, Plan, Refusal, Resume, Run, SessionNeeds, SurveyMode, SurveyedLoad,
    TableCommand,
};

snowplan_model::wit_conversions!(wit);

/// The component's exports.
pub struct Planner;

impl wit::Guest for Planner {
    fn prepare(context: Context, requests: Vec<String>) -> Result<SessionNeeds, Refusal> {
        snowplan_planner::prepare(&context.convert(), &requests).convert()
    }

    fn survey(context: Context, request: String, mode: SurveyMode, resume: Option<Resume>) -> Result<String, Pause> {
        snowplan_planner::survey(&context.convert(), &request, mode.convert(), resume.convert()).convert()
    }

    fn compile(context: Context, loads: Vec<SurveyedLoad>) -> Result<Plan, Refusal> {
        let loads: Vec<_> = loads.convert();
        snowplan_planner::compile(&context.convert(), &loads).convert()
    }

    fn command(
        context: Context,
        requests: Vec<String>,
        command: TableCommand,
        resume: Option<Resume>,
    ) -> Result<Plan, Pause> {
        snowplan_planner::command(&context.convert(), &requests, &command.convert(), resume.convert()).convert()
    }

    fn doctor(context: Context, requests: Vec<String>, resume: Option<Resume>) -> Result<Vec<Checked>, Pause> {
        snowplan_planner::doctor(&context.convert(), &requests, resume.convert()).convert()
    }

    fn list_runs(
        context: Context,
        table: Option<String>,
        limit: Option<u64>,
        resume: Option<Resume>,
    ) -> Result<Vec<Run>, Pause> {
        snowplan_planner::list_runs(&context.convert(), table.as_deref(), limit, resume.convert()).convert()
    }

    fn names(context: Context, request: String, of: NamesOf, resume: Option<Resume>) -> Result<Vec<String>, Pause> {
        snowplan_planner::names(&context.convert(), &request, of.convert(), resume.convert()).convert()
    }

    fn record_failure(
        context: Context,
        request: String,
        failure: FailedRun,
        resume: Option<Resume>,
    ) -> Result<(), Pause> {
        snowplan_planner::record_failure(&context.convert(), &request, &failure.convert(), resume.convert()).convert()
    }

    fn was_published(context: Context, request: String, resume: Option<Resume>) -> Result<Option<bool>, Pause> {
        snowplan_planner::was_published(&context.convert(), &request, resume.convert()).convert()
    }
}
