//! Loads files into Snowflake or DuckDB so that readers never see a duplicate key, a half-finished load or a leftover
//! staging table.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), snowplan::Error> {
//! use snowplan::{DuckDb, Loader};
//!
//! let request = snowplan::request::parse(
//!     r#"
//!     table = "orders"
//!     primary_keys = ["id"]
//!     replication_keys = ["version"]
//!     source.rows = [{ id = 1, version = 2 }, { id = 1, version = 1 }]
//!     "#,
//! )?;
//! let report = Loader::new(DuckDb::in_memory()).load(&request).await?;
//! assert_eq!((report.inserted, report.duplicates), (1, 1));
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod diff;
mod engines;
mod error;
mod files;
mod loader;
mod locks;
mod options;
mod plan;
mod planner;
mod policy;
pub mod request;
pub mod rule;
mod run;
mod sandbox;
mod session;
mod util;

/// For reading [`Diff::to_arrow`].
pub use arrow_array;
/// For implementing [`Engine`] and [`Session`].
pub use async_trait::async_trait;
pub use snowplan_model::Dialect;
pub use snowplan_model::plan::{Hazard, Phase};
pub use snowplan_model::protocol::runs::Run;

pub use self::diff::Diff;
#[cfg(feature = "duckdb")]
pub use self::engines::duckdb::DuckDb;
#[cfg(feature = "snowflake")]
pub use self::engines::snowflake::{Snowflake, SnowflakeConfig, SnowflakeCredential, SnowflakeOAuthClient};
pub use self::error::{Error, ErrorKind};
pub use self::files::Input;
pub use self::loader::{Checkup, Command, DraftOptions, Loader, LoaderBuilder};
pub use self::options::{CancelToken, Event, LoadOptions, PlanOptions};
pub use self::plan::{Facts, PipelinePlan, Plan, PlanInput, Report, Step};
pub use self::policy::Policy;
pub use self::request::{Pipeline, PipelineOptions, Request};
pub use self::session::{Engine, Progress, Rows, Session, SessionError, SessionErrorKind, SessionOptions, Upload};
