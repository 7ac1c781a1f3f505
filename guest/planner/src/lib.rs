//! The snowplan planner: pure functions from a load request to the statements that carry it out.
//!
//! It has no clock, randomness or I/O. The product runs it as a WebAssembly component; it builds natively for tests.

mod ask;
mod base;
mod commands;
mod decide;
mod modes;
mod plan;
mod side_tables;
mod sources;
mod spec;
mod sql;
mod steps;
mod stored;
mod survey;
mod values;

use snowplan_model::plan::Plan;
use snowplan_model::protocol::{Answer, Context, Finding, JointLoad, Reach, Refusal, SessionNeeds};
use snowplan_model::request::Request;

use crate::commands::{doctor, run_log};
use crate::decide::Load;
use crate::modes::LoadMode;
use crate::plan::{assemble, group};
use crate::spec::Spec;
use crate::stored::facts::Facts;

/// Validates a request that is about to be loaded, and says what its session needs.
pub fn prepare(context: &Context) -> Result<SessionNeeds, Refusal> {
    let (spec, _) = match validate_together(context)?.and_then(|loads| loads.into_iter().next()) {
        Some(first) => first,
        None => validate(&doctor::completed(context))?,
    };
    sources::check_reachable(&spec)?;
    let table = spec.table.to_string();
    Ok(SessionNeeds {
        // Without the schema, since two spellings of it may name the same one.
        lock: spec.table.name.as_str().to_lowercase(),
        query_tag: serde_json::json!({ "app": "snowplan", "table": table, "run_id": context.run_id }).to_string(),
        table,
        role: spec.role,
        warehouse: spec.warehouse,
    })
}

/// Takes the survey one round further, given the `notes` of the last round and the answers to its questions.
pub fn survey(context: &Context, reach: Reach, notes: Option<&str>, answers: Vec<Answer>) -> Result<Finding, Refusal> {
    let (spec, _) = validate(&doctor::completed(context))?;
    match reach {
        Reach::Checkup => doctor::advance(context, &spec, notes, answers),
        Reach::Runs => run_log::advance(&spec, notes, answers),
        Reach::Session | Reach::Hopeful => {
            sources::check_reachable(&spec)?;
            survey::advance(spec, reach, notes, answers)
        }
        Reach::LocalFiles if spec.source.is_local() => survey::advance(spec, reach, notes, answers),
        Reach::LocalFiles if spec.source.is_inline() => {
            let (embedded, _) = validate(&Context { dialect: sql::EMBEDDED, ..context.clone() })?;
            survey::advance(embedded, reach, notes, answers)
        }
        Reach::LocalFiles | Reach::Nothing => survey::advance(spec, Reach::Nothing, notes, answers),
    }
}

/// Compiles a request into a plan. The same context and facts always give the same plan.
pub fn compile(context: &Context, facts: &str) -> Result<Plan, Refusal> {
    if let Some(mut loads) = validate_together(context)? {
        let each = serde_json::from_str::<Vec<String>>(facts).ok().filter(|each| each.len() == loads.len());
        let each = each.ok_or_else(|| Refusal::request("the facts do not match the loads", "give one for each"))?;
        let read = loads.iter_mut().zip(&each).enumerate();
        let facts = read.map(|(at, ((spec, _), json))| read_facts(spec, json).map_err(group::blame(at)));
        let facts = facts.collect::<Result<Vec<_>, _>>()?;
        return group::plan(loads, &facts, &context.run_id);
    }
    let (mut spec, mode) = validate(context)?;
    let facts = read_facts(&mut spec, facts)?;
    Ok(assemble::plan(&Load::decide(&spec, &facts)?, mode))
}

/// The columns of a feed of events are known only once it has been surveyed, so its facts complete the request.
fn read_facts(spec: &mut Spec, json: &str) -> Result<Facts, Refusal> {
    let facts = Facts::parse(json)?;
    match (&facts.events, spec.reads_events()) {
        (Some(shape), true) => spec.complete(shape)?,
        (None, false) => {}
        _ => return Err(Refusal::request("the facts were saved with another source.changes", "save them again")),
    }
    Ok(facts)
}

/// None if the context has one request.
fn validate_together(context: &Context) -> Result<Option<Vec<group::Validated>>, Refusal> {
    let Ok(each) = serde_json::from_str::<Vec<JointLoad>>(&context.request) else { return Ok(None) };
    let shared = Context { request: String::new(), ..context.clone() };
    let mut loads = Vec::new();
    for (at, JointLoad { request, run_id }) in each.into_iter().enumerate() {
        loads.push(validate(&Context { request, run_id, ..shared.clone() }).map_err(group::blame(at))?);
    }
    group::check(&loads).map(|()| Some(loads))
}

fn validate(context: &Context) -> Result<(Spec, &'static dyn LoadMode), Refusal> {
    let mut request: Request = serde_json::from_str(&context.request).map_err(|error| {
        Refusal::request(format!("the request is malformed: {error}"), "docs/request.md lists the keys")
    })?;
    spec::variables::bind(&mut request, sql::of(context.dialect)?)?;
    let mode = modes::of(&request)?;
    spec::tools::expand(&mut request, mode.rules())?;
    Ok((Spec::new(context, &request, mode.rules())?, mode))
}
