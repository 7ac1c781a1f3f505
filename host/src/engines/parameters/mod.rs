//! The session parameters that change what a load does. They matter on an embedder's own session too, so no feature
//! leaves them out.

pub(crate) mod snowflake;

use snowplan_model::Dialect;

use crate::error::Error;
use crate::session::Rows;

/// How to give a borrowed session the parameters of one of our own, for the length of a load.
pub(crate) struct Pinning {
    /// Lists the session's parameters.
    pub(crate) question: &'static str,
    /// From that list. `None` if nothing differs.
    pub(crate) change: fn(&Rows) -> Result<Option<ParameterChange>, Error>,
}

pub(crate) struct ParameterChange {
    pub(crate) set: String,
    pub(crate) restore: String,
}

/// `None` if the plan's own check covers the engine's settings.
pub(crate) fn pinning(dialect: Dialect) -> Option<Pinning> {
    match dialect {
        Dialect::DuckDb => None,
        Dialect::Snowflake => Some(Pinning { question: "SHOW PARAMETERS IN SESSION", change: snowflake::change }),
    }
}
