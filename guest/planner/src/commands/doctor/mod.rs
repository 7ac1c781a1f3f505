//! Tries on the user's own account what loads rely on, with temporary objects only.

mod snowflake;

use snowplan_model::checkup::NO_REQUEST;
use snowplan_model::protocol::{Answer, Context, Finding, Refusal};

use crate::spec::Spec;
use crate::sql::Engine;

/// Stands in where there is no request. Its table is never made, and only places the temporary objects.
const PLACEHOLDER: &str = r#"{"table": "snowplan_doctor", "source": {"rows": []}}"#;

/// The context, with a request in any case.
pub(crate) fn completed(context: &Context) -> Context {
    let request = if context.request == NO_REQUEST { PLACEHOLDER } else { &context.request };
    Context { request: request.into(), ..context.clone() }
}

pub(crate) fn advance(
    context: &Context,
    spec: &Spec,
    notes: Option<&str>,
    answers: Vec<Answer>,
) -> Result<Finding, Refusal> {
    match spec.sql.engine() {
        Engine::Snowflake => snowflake::advance(spec, context.request != NO_REQUEST, notes, answers),
        Engine::DuckDb => Err(Refusal::request(
            "doctor checks a Snowflake account, and DuckDB has no login, privilege or setting to check",
            "connect to Snowflake",
        )),
    }
}
