//! Tries on the user's own account what loads rely on, with temporary objects only.

mod snowflake;

use snowplan_model::Dialect;
use snowplan_model::checkup::Checked;
use snowplan_model::protocol::questions::{Pause, Resume};
use snowplan_model::protocol::{Context, Refusal};

use crate::spec::Spec;

pub fn doctor(context: &Context, request: Option<&str>, resume: Option<Resume>) -> Result<Vec<Checked>, Pause> {
    let spec = request.map_or_else(|| Spec::of_table(context, None), |request| Spec::parse(context, request))?;
    match spec.sql.dialect() {
        Dialect::Snowflake => snowflake::advance(&spec, request.is_some(), resume),
        Dialect::DuckDb => Err(Pause::Refused(Refusal::request(
            "doctor checks a Snowflake account, and DuckDB has no login, privilege or setting to check",
            "connect to Snowflake",
        ))),
    }
}
