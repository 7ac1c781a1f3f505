//! Tries on the user's own account what loads rely on, with temporary objects only.

mod snowflake;

use snowplan_model::Dialect;
use snowplan_model::checkup::Checked;
use snowplan_model::protocol::questions::{Pause, Resume};
use snowplan_model::protocol::{Context, Refusal};

use crate::spec::Spec;

pub fn doctor(context: &Context, requests: &[String], resume: Option<Resume>) -> Result<Vec<Checked>, Pause> {
    let specs = requests.iter().map(|request| Spec::parse(context, request)).collect::<Result<Vec<_>, _>>()?;
    let bare = Spec::of_table(context, None)?;
    match context.dialect {
        Dialect::Snowflake => snowflake::advance(specs.first().unwrap_or(&bare), &specs, resume),
        Dialect::DuckDb => Err(Pause::Refused(Refusal::request(
            "doctor checks a Snowflake account, and DuckDB has no login, privilege or setting to check",
            "connect to Snowflake",
        ))),
    }
}
