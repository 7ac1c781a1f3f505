//! The two engines that snowplan ships with, and what the rest of the host may ask about an engine.

pub(crate) mod codes;
#[cfg(feature = "duckdb")]
pub(crate) mod duckdb;
pub(crate) mod offline;
pub(crate) mod parameters;
#[cfg(feature = "snowflake")]
pub(crate) mod snowflake;

use snowplan_model::Dialect;
use snowplan_model::protocol::SurveyMode;
use snowplan_model::request::Source;

use crate::session::Engine;

/// Of the engine that runs inside this process.
const EMBEDDED_DIALECT: Dialect = Dialect::DuckDb;

/// What a survey can reach with no connection.
pub(crate) const OFFLINE_SURVEY: SurveyMode =
    if cfg!(feature = "duckdb") { SurveyMode::LocalFiles } else { SurveyMode::Nothing };

/// An empty database inside this process, if this build has one.
fn embedded() -> Option<Box<dyn Engine>> {
    #[cfg(feature = "duckdb")]
    return Some(Box::new(duckdb::DuckDb::in_memory()));
    #[cfg(not(feature = "duckdb"))]
    return None;
}

/// The dialect to plan in, where nothing but the source says.
pub(crate) fn dialect_for(source: &Source) -> Dialect {
    if is_staged(source) { Dialect::Snowflake } else { EMBEDDED_DIALECT }
}

pub(crate) fn is_staged(source: &Source) -> bool {
    source.stage.is_some() || source.storage_integration.is_some()
}

/// Whether a session has a role and a warehouse.
pub(crate) fn has_roles(dialect: Dialect) -> bool {
    dialect == Dialect::Snowflake
}
