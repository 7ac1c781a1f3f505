//! What a caller may say about one load or one plan.

use std::sync::Arc;
use std::time::Duration;

use snowplan_model::Dialect;
use snowplan_model::plan::{Hazard, Phase};
use tokio_util::sync::CancellationToken;

use crate::plan::{Facts, Plan};

/// How to run one load. The default has no observer and no deadline.
#[derive(Clone, Default)]
pub struct LoadOptions {
    pub(crate) observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
    pub(crate) cancel: CancelToken,
    pub(crate) timeout: Option<Duration>,
    pub(crate) denied: Vec<Hazard>,
    pub(crate) dry_run: bool,
    pub(crate) limit: Option<u64>,
    /// A command ends once it has its plan.
    pub(crate) only_plans: bool,
}

impl LoadOptions {
    /// Stages and checks the batch, and reports what the load would do. Nothing is created, changed or recorded.
    #[must_use]
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Has a [`Command`](crate::Command) fetch only so many rows of each action. Its counts are still of all.
    #[must_use]
    pub fn limit(mut self, rows: u64) -> Self {
        self.limit = Some(rows);
        self
    }

    /// Calls `observer` as the load goes on. It runs on the load's task, so it should return quickly.
    #[must_use]
    pub fn on_event(mut self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Stops the load when the token is cancelled. Unlike dropping the future, this still tells how the load ended.
    #[must_use]
    pub fn cancel_with(mut self, token: &CancelToken) -> Self {
        self.cancel = token.clone();
        self
    }

    /// Stops the load if it takes longer than this, waiting and restarts included.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Fails with [`ErrorKind::Denied`](crate::ErrorKind::Denied), before the first step, if any step has one of these
    /// hazards. Calls add up.
    #[must_use]
    pub fn deny(mut self, hazards: impl IntoIterator<Item = Hazard>) -> Self {
        self.denied.extend(hazards);
        self
    }
}

impl std::fmt::Debug for LoadOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LoadOptions")
            .field("timeout", &self.timeout)
            .field("denied", &self.denied)
            .field("dry_run", &self.dry_run)
            .finish_non_exhaustive()
    }
}

/// Cancels the loads that were given it, or a clone of it.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(pub(crate) CancellationToken);

impl CancelToken {
    /// Stops the running statement, and has the load roll back and end its session.
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

/// Something that happened during a load.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The survey is finding something out.
    #[non_exhaustive]
    Surveying {
        /// What, in plain words.
        purpose: String,
    },
    /// The survey is fetching the files of a URL, and has come this far.
    #[non_exhaustive]
    Fetching {
        /// The bytes that have arrived.
        received: u64,
        /// Those that are being fetched, if the server says.
        total: Option<u64>,
    },
    /// The survey is reading local text files through, and has come this far.
    #[non_exhaustive]
    Reading {
        /// The bytes that it has read.
        read: u64,
        /// Those of the files that it is reading.
        total: u64,
    },
    /// A statement has run for a while, and the engine says how far it is.
    #[non_exhaustive]
    Working {
        /// By the engine's estimate.
        percent: u64,
        /// Those of the batch, once they have been counted.
        rows: Option<u64>,
    },
    /// The survey is over, and this plan is about to run.
    #[non_exhaustive]
    Planned {
        /// The plan.
        plan: Plan,
    },
    /// A step is about to be sent.
    #[non_exhaustive]
    StepStarted {
        /// Its number, from 1.
        number: usize,
        /// How many steps the plan has.
        of: usize,
        /// Its phase.
        phase: Phase,
        /// What it does, in plain words.
        purpose: String,
    },
    /// The step that has started is uploading files, and has come this far.
    #[non_exhaustive]
    Uploading {
        /// The compressed bytes that are stored.
        sent: u64,
        /// Those of the whole step. It is an estimate until the last file has been compressed.
        total: u64,
    },
    /// A step has succeeded.
    #[non_exhaustive]
    StepFinished {
        /// Its number, from 1.
        number: usize,
        /// How long it took.
        elapsed: Duration,
    },
    /// Nothing was published, and the load starts again from its survey.
    #[non_exhaustive]
    Restarting {
        /// What went wrong.
        cause: String,
    },
}

/// How to plan a request offline.
#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    pub(crate) dialect: Option<Dialect>,
    pub(crate) facts: Option<Facts>,
    pub(crate) run_id: Option<String>,
    pub(crate) denied: Vec<Hazard>,
    pub(crate) request_file: Option<String>,
}

impl PlanOptions {
    /// Defaults to the dialect of the facts, else to Snowflake for a stage or a storage integration and DuckDB for the rest.
    #[must_use]
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = Some(dialect);
        self
    }

    /// Gives exactly the plan that a load with these facts would run. Without them, the planner reads local files or
    /// goes by the declared columns, and lists what it assumed.
    #[must_use]
    pub fn facts(mut self, facts: Facts) -> Self {
        self.facts = Some(facts);
        self
    }

    /// Defaults to a fixed placeholder, so that plans can be compared.
    #[must_use]
    pub fn run_id(mut self, run_id: impl Into<String>) -> Self {
        self.run_id = Some(run_id.into());
        self
    }

    /// Fails with [`ErrorKind::Denied`](crate::ErrorKind::Denied) if any step has one of these hazards. Calls add up.
    #[must_use]
    pub fn deny(mut self, hazards: impl IntoIterator<Item = Hazard>) -> Self {
        self.denied.extend(hazards);
        self
    }

    /// Records the request's file, for [`Plan::read`]. A relative path keeps the plan the same on every machine.
    #[must_use]
    pub fn request_file(mut self, path: impl Into<String>) -> Self {
        self.request_file = Some(path.into());
        self
    }
}
