//! The snowplan planner: pure functions from load requests to the statements that carry them out.
//!
//! It has no clock, randomness or I/O. The product runs it as a WebAssembly component; it builds natively for tests.
//! `wit/planner/planner.wit` documents each function.

mod ask;
mod base;
mod commands;
mod decide;
mod plan;
mod side_tables;
mod sources;
mod spec;
mod sql;
mod steps;
mod stored;
mod survey;
mod values;

use std::collections::BTreeSet;

use snowplan_model::plan::Plan;
use snowplan_model::protocol::questions::{Pause, Resume};
use snowplan_model::protocol::{Context, Refusal, SessionNeeds, SurveyMode, SurveyedLoad};

pub use crate::commands::doctor::doctor;
pub use crate::commands::names::names;
pub use crate::commands::run_log::{list_runs, record_failure, was_published};
pub use crate::commands::table::command;
use crate::plan::group::{self, blame};
use crate::spec::Spec;

pub fn prepare(context: &Context, requests: &[String]) -> Result<SessionNeeds, Refusal> {
    let specs = group::specs(context, &requests.iter().map(String::as_str).collect::<Vec<_>>())?;
    let mut locks = BTreeSet::new();
    for (at, spec) in specs.iter().enumerate() {
        sources::check_reachable(spec).map_err(blame(at))?;
        // Without the schema, since two spellings of it may name the same one.
        locks.extend(spec.family().iter().map(|own| own.table.name.as_str().to_lowercase()));
    }
    let first = specs.into_iter().next().map_or_else(|| Spec::of_table(context, None), Ok)?;
    let tag = serde_json::json!({ "app": "snowplan", "table": first.table.to_string(), "run_id": context.run_id });
    let locks = locks.into_iter().collect();
    Ok(SessionNeeds { locks, role: first.role, warehouse: first.warehouse, query_tag: tag.to_string() })
}

pub fn survey(context: &Context, request: &str, mode: SurveyMode, resume: Option<Resume>) -> Result<String, Pause> {
    let spec = Spec::parse(context, request)?;
    match mode {
        SurveyMode::Thorough | SurveyMode::Sampled => {
            sources::check_reachable(&spec)?;
            survey::advance(spec, mode, resume)
        }
        SurveyMode::LocalFiles if spec.source.is_local() => survey::advance(spec, mode, resume),
        SurveyMode::LocalFiles if spec.source.is_inline() => {
            let embedded = Spec::parse(&Context { dialect: sql::EMBEDDED, ..context.clone() }, request)?;
            survey::advance(embedded, mode, resume)
        }
        SurveyMode::LocalFiles | SurveyMode::Nothing => survey::advance(spec, SurveyMode::Nothing, resume),
    }
}

pub fn compile(context: &Context, loads: &[SurveyedLoad]) -> Result<Plan, Refusal> {
    let mut specs = group::specs(context, &loads.iter().map(|load| load.request.as_str()).collect::<Vec<_>>())?;
    let mut facts = Vec::new();
    for (at, (spec, load)) in specs.iter_mut().zip(loads).enumerate() {
        facts.push(group::read_facts(spec, &load.facts).map_err(blame(at))?);
    }
    group::plan(specs, &facts, &context.run_id)
}
