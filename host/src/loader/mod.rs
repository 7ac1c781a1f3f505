//! The library's entry point.

mod apply;
mod check_rule;
mod command;
mod doctor;
mod draft;
mod group;
mod job;
mod pipeline;
mod restarts;
mod runs;
mod sessions;

use std::path::PathBuf;
use std::sync::Arc;

use snowplan_model::protocol::{Context, SurveyMode};
use snowplan_model::request::Request;
use tokio::sync::OnceCell;

pub use self::command::Command;
pub use self::doctor::Checkup;
pub use self::draft::DraftOptions;
use self::job::Job;
use self::sessions::{SessionSource, session_options};
use crate::engines::offline::Offline;
use crate::engines::{self, OFFLINE_SURVEY};
use crate::error::Error;
use crate::files::Input;
use crate::locks::TableLocks;
use crate::options::{LoadOptions, PlanOptions};
use crate::plan::{Facts, Plan, Report, hazards};
use crate::planner::Planner;
use crate::policy::Policy;
use crate::request::placed;
use crate::rule::Rules;
use crate::run::{Control, HeldSession, Runner};
use crate::sandbox::Sandbox;
use crate::session::{Engine, Session};
use crate::util::blocking;

const PLACEHOLDER_RUN_ID: &str = "00000000000000000000000000000000";

/// Plans and runs loads. Build one and clone it: clones share the compiled planner, and their loads into one table
/// wait for each other.
///
/// Its futures need a Tokio runtime with the time and I/O drivers on.
#[derive(Clone)]
pub struct Loader(Arc<Shared>);

struct Shared {
    settings: LoaderBuilder,
    planner: Arc<OnceCell<Planner>>,
    rules: Rules,
    tables: Arc<TableLocks>,
}

/// The settings of a [`Loader`].
#[derive(Default)]
pub struct LoaderBuilder {
    engine: Option<Box<dyn Engine>>,
    cache: Option<PathBuf>,
    policy: Policy,
    input: Option<Input>,
}

impl LoaderBuilder {
    /// Where loads go. A loader without an engine can still plan, and load on a session that it is lent.
    #[must_use]
    pub fn engine(mut self, engine: impl Engine) -> Self {
        self.engine = Some(Box::new(engine));
        self
    }

    /// Keeps compiled WebAssembly in this folder, which saves compiling it in every process. Its content is run as
    /// machine code, so only this user may be able to write to it.
    #[must_use]
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Refuses the requests that this policy does not allow. By default every request is trusted.
    #[must_use]
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = policy;
        self
    }

    /// The stream that a request reads if its `source.path` came from [`Input::path_for`].
    #[must_use]
    pub fn input(mut self, input: Input) -> Self {
        self.input = Some(input);
        self
    }

    /// Nothing is compiled or connected until it is needed.
    pub fn build(self) -> Loader {
        let rules = Rules::new(self.cache.clone());
        Loader(Arc::new(Shared { settings: self, rules, planner: Arc::default(), tables: Arc::default() }))
    }

    /// [`LoaderBuilder::build`], for a loader that shares the compiled planner and plugins of `other`. Their loads into
    /// one table wait for each other, as those of clones do.
    pub fn build_beside(self, other: &Loader) -> Loader {
        let Shared { planner, rules, tables, .. } = &*other.0;
        let (planner, rules, tables) = (Arc::clone(planner), rules.clone(), Arc::clone(tables));
        Loader(Arc::new(Shared { settings: self, planner, rules, tables }))
    }
}

impl Loader {
    /// A loader for this engine, with default settings.
    pub fn new(engine: impl Engine) -> Self {
        Self::builder().engine(engine).build()
    }

    /// Starts a loader with other settings.
    pub fn builder() -> LoaderBuilder {
        LoaderBuilder::default()
    }

    /// Loads a request on a session of its own.
    ///
    /// Dropping the future cancels the load: a task stays behind to stop the statement, roll back and log out.
    pub async fn load(&self, request: &Request) -> Result<Report, Error> {
        self.load_with(request, LoadOptions::default()).await
    }

    /// [`Loader::load`], with progress events, cancellation or a timeout.
    pub async fn load_with(&self, request: &Request, options: LoadOptions) -> Result<Report, Error> {
        only(self.load_group(SessionSource::Engine, std::slice::from_ref(request), options).await)
    }

    /// Loads a request on the caller's session, and leaves that as it was: open, and with no temporary object added.
    ///
    /// The session must be outside a transaction. On Snowflake, the parameters that would change a load are set for
    /// its length and then restored; on DuckDB the session must be in UTC. The request cannot choose its role or
    /// warehouse, and a lost session is not replaced. To stop the load use a [`CancelToken`](crate::CancelToken): a
    /// dropped future cannot clean up a session that it only borrows.
    pub async fn load_on(
        &self,
        session: &mut dyn Session,
        request: &Request,
        options: LoadOptions,
    ) -> Result<Report, Error> {
        only(self.load_group(SessionSource::Lent(session), std::slice::from_ref(request), options).await)
    }

    /// Surveys the table and the files on the engine, and changes nothing.
    pub async fn facts(&self, request: &Request) -> Result<Facts, Error> {
        self.survey(SessionSource::Engine, request, &Control::start(LoadOptions::default())).await
    }

    /// Compiles a request with no connection and no credentials.
    pub async fn plan(&self, request: &Request, options: PlanOptions) -> Result<Plan, Error> {
        self.plan_with(request, options, self.rules().clone()).await
    }

    /// Validates a request, and names the lock that its load takes. Loads with the same name wait for each other, so a
    /// caller that wants them in a certain order starts each when the one before has ended.
    pub async fn lock_name(&self, request: &Request) -> Result<String, Error> {
        placed(request, async {
            let context = self.context(&SessionSource::Engine)?;
            Ok(self.job(request).await?.prepare(&context).await?.locks.concat())
        })
        .await
    }

    fn rules(&self) -> &Rules {
        &self.0.rules
    }

    async fn plan_with(&self, request: &Request, options: PlanOptions, rules: Rules) -> Result<Plan, Error> {
        let PlanOptions { dialect, facts, run_id, denied, request_file } = options;
        let dialect = dialect.or(facts.as_ref().map(Facts::dialect)).unwrap_or(engines::dialect_for(&request.source));
        placed(request, async {
            let mut job = self.job_with(request, rules).await?;
            if let Some(path) = request_file {
                job = blocking(move || {
                    job.basis.record_file(path);
                    job
                })
                .await?;
            }
            let context = Context {
                pins_files: true,
                ..Context::new(dialect, run_id.unwrap_or_else(|| PLACEHOLDER_RUN_ID.into()))
            };
            let facts = match facts {
                Some(facts) => facts,
                None => {
                    hazards::check_request(request, &denied)?;
                    let control = Control::start(LoadOptions::default());
                    let mut runner = Runner::new(HeldSession::Own(Box::new(Offline::default())), &control);
                    job.survey(&mut runner, &context, OFFLINE_SURVEY).await?
                }
            };
            let plan = job.compile(&context, facts.as_json()).await?;
            hazards::check_plan(&plan.0, &denied).map(|()| plan)
        })
        .await
    }

    async fn survey(&self, source: SessionSource<'_>, request: &Request, control: &Control) -> Result<Facts, Error> {
        placed(request, async {
            let (context, job) = (Context { pins_files: true, ..self.context(&source)? }, self.job(request).await?);
            let mut runner =
                self.open(source, &session_options(&context, &job.prepare(&context).await?)?, control).await?;
            let facts = match runner.pin_parameters().await {
                Ok(()) => job.survey(&mut runner, &context, SurveyMode::Thorough).await,
                Err(error) => Err(error),
            };
            runner.finish().await.iter().for_each(|warning| tracing::warn!(warning));
            facts
        })
        .await
    }

    fn engine(&self) -> Result<&dyn Engine, Error> {
        let missing = || Error::bad_request("this loader has no engine", "give it one with LoaderBuilder::engine");
        self.0.settings.engine.as_deref().ok_or_else(missing)
    }

    async fn planner(&self) -> Result<Planner, Error> {
        let compile = || async {
            let cache = self.0.settings.cache.clone();
            let planner = blocking(move || Planner::new(&Sandbox::new(cache)?)).await?;
            planner.map_err(|error| Error::internal(format!("cannot compile the planner: {error:#}")))
        };
        Ok(self.0.planner.get_or_try_init(compile).await?.clone())
    }

    async fn job(&self, request: &Request) -> Result<Job, Error> {
        self.job_with(request, self.rules().clone()).await
    }

    async fn job_with(&self, request: &Request, rules: Rules) -> Result<Job, Error> {
        let planner = self.planner().await?;
        let (request, policy) = (request.clone(), self.0.settings.policy.clone());
        let input = self.0.settings.input.clone();
        blocking(move || Job::new(planner, request, policy, rules, input)).await?
    }
}

impl std::fmt::Debug for Loader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Loader").finish_non_exhaustive()
    }
}

/// The outcome of a group of one.
fn only(mut outcomes: Vec<Result<Report, Error>>) -> Result<Report, Error> {
    outcomes.pop().unwrap_or_else(|| Err(Error::internal("a load gave no outcome")))
}
