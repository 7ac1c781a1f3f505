//! Snowflake, through `snowflake-connector-rs`.

mod config;
mod credential;
mod environment;
mod errors;
mod link;
mod network;
mod relay;
mod roots;
mod secret;
mod session;
mod statement;
mod upload;

use std::sync::Arc;

use async_trait::async_trait;
pub use config::SnowflakeConfig;
pub use credential::{SnowflakeCredential, SnowflakeOAuthClient};
use snowplan_model::Dialect;

use crate::session::{Engine, Session, SessionError, SessionOptions};

/// A Snowflake account.
///
/// Its sessions renew their tokens, send heartbeats and retry passing faults, so they last as long as a load needs.
/// They need a Tokio runtime with I/O and time enabled.
#[derive(Clone, Debug)]
pub struct Snowflake {
    config: Arc<SnowflakeConfig>,
}

impl Snowflake {
    /// Nothing is checked or sent until a session is opened.
    pub fn new(config: SnowflakeConfig) -> Self {
        Self { config: Arc::new(config) }
    }

    /// For a [`Session`] of your own: what Snowflake's refusal with this six-digit code means, and what to do about it.
    pub fn session_error(code: &str, message: &str) -> SessionError {
        errors::refusal(Some(code), Some(message))
    }
}

#[async_trait]
impl Engine for Snowflake {
    fn dialect(&self) -> Dialect {
        Dialect::Snowflake
    }

    async fn connect(&self, options: &SessionOptions) -> Result<Box<dyn Session>, SessionError> {
        let link = link::Link::open(&self.config, options).await?;
        Ok(Box::new(session::SnowflakeSession::new(link)))
    }
}
