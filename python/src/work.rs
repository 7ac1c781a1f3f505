//! Turns a call's arguments into calls of the library, and what those give into JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use snowplan::request::Source;
use snowplan::{
    CancelToken, Command, Dialect, Diff, DuckDb, Error, ErrorKind, Event, Facts, Hazard, Input, LoadOptions, Loader,
    Pipeline, PipelineOptions, PipelinePlan, Plan, PlanOptions, Report, Request, Session, Snowflake, SnowflakeConfig,
    Step,
};
use snowplan_cli::Overrides;
use tokio::sync::Notify;

use crate::failure::Failure;
use crate::lent::{LentDatabase, LentSession};
use crate::process;

/// As much as a main thread has, which is what the program and Python's drivers count on.
const STACK_BYTES: usize = 8 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    action: Action,
    request: Option<RequestInput>,
    engine: Option<EngineInput>,
    #[serde(default)]
    force: bool,
    #[serde(default)]
    mark_loaded: bool,
    #[serde(default)]
    deny: Vec<String>,
    #[serde(default)]
    variables: BTreeMap<String, String>,
    #[serde(default)]
    only: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Load { dry_run: bool, timeout: Option<f64> },
    Plan { dialect: Option<String>, facts: Option<String> },
    Facts {},
    Command { command: CommandInput, dry_run: bool, only_plans: bool, limit: Option<u64>, timeout: Option<f64> },
    Runs { table: Option<String>, limit: Option<u64> },
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum CommandInput {
    Diff { run: Option<String> },
    Verify { allow_extra: bool },
    Undo { run: String, and_later: bool },
    Why(Vec<(String, String)>),
    Erase(Vec<(String, String)>),
}

impl From<CommandInput> for Command {
    fn from(input: CommandInput) -> Self {
        match input {
            CommandInput::Diff { run } => run.map_or(Self::Diff, Self::DiffRun),
            CommandInput::Verify { allow_extra } => Self::Verify { allow_extra },
            CommandInput::Undo { run, and_later } => Self::Undo { run, and_later },
            CommandInput::Why(key) => Self::Why(key),
            CommandInput::Erase(key) => Self::Erase(key),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum RequestInput {
    File(PathBuf),
    Text(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum EngineInput {
    DuckdbFile { path: PathBuf, memory_limit: Option<u64>, is_default: bool },
    SnowflakeSettings { name: Option<String> },
    DuckdbConnection {},
    SnowflakeConnection {},
}

/// Ends a call early.
#[derive(Clone, Default)]
pub(crate) struct Stop {
    token: CancelToken,
    notice: Arc<Notify>,
}

impl Stop {
    pub(crate) fn now(&self) {
        self.token.cancel();
        self.notice.notify_one();
    }

    /// For work that takes no token. It changes nothing, so it is just dropped.
    async fn or<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Failure> {
        tokio::select! {
            outcome = work => Ok(outcome?),
            () = self.notice.notified() => Err(Failure::new(ErrorKind::Cancelled, "the call was cancelled", "call again")),
        }
    }
}

pub(crate) fn thread() -> std::thread::Builder {
    std::thread::Builder::new().name("snowplan".into()).stack_size(STACK_BYTES)
}

pub(crate) struct Work {
    arguments: Arguments,
    denied: Vec<Hazard>,
    pipeline: Pipeline,
    input: Option<Input>,
    /// What a command has given, whose rows do not cross as JSON.
    pub(crate) diffs: Arc<OnceLock<Vec<Diff>>>,
}

impl Work {
    /// This blocks.
    pub(crate) fn read(arguments: &str) -> Result<Self, Failure> {
        let arguments: Arguments = serde_json::from_str(arguments).map_err(Failure::internal)?;
        let hazard = |name: &String| named("hazard", name, Hazard::ALL, |hazard| hazard.name());
        let denied = arguments.deny.iter().map(hazard).collect::<Result<_, _>>()?;
        let options = arguments.only.iter().fold(PipelineOptions::default(), PipelineOptions::only);
        let options = arguments.variables.iter().fold(options, |options, (name, value)| options.variable(name, value));
        let pipeline = match &arguments.request {
            Some(RequestInput::File(path)) => Pipeline::read(path, &options)?,
            Some(RequestInput::Text(text)) => Pipeline::parse(text, &options)?,
            None => Request::default().into(),
        };
        let is_default_engine = matches!(arguments.engine, Some(EngineInput::DuckdbFile { is_default: true, .. }));
        let overrides =
            Overrides { source: None, force: arguments.force, mark_loaded: arguments.mark_loaded, is_default_engine };
        let pipeline = overrides.complete(pipeline)?;
        Ok(Self { arguments, denied, pipeline, input: None, diffs: Arc::default() })
    }

    /// Has the request read what `spool` gives in place of its source. `name` says what format that is in.
    pub(crate) fn read_from(&mut self, name: &str, spool: impl FnOnce() -> PyResult<Input>) -> PyResult<()> {
        let [Request { source, track_files, .. }] = self.pipeline.requests_mut() else {
            let message = "data is the rows of one load, and the pipeline has several";
            return Err(Failure::bad_request(message, "pick its table with only=, or leave data out").into());
        };
        snowplan_cli::redirect(source, self.input.insert(spool()?).path_for(&Source::path(name)), true);
        // It is no file: the same rows, given twice, are meant twice.
        *track_files = Some(false.into());
        (source.format, source.file_format) = (None, None);
        Ok(())
    }

    /// Returns when every thread of the call has ended, and its database is closed.
    pub(crate) fn run(
        self,
        connection: Option<Py<PyAny>>,
        stop: &Stop,
        events: Sender<Value>,
    ) -> Result<Value, Failure> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let options = LoadOptions::default().cancel_with(&stop.token).deny(self.denied.clone());
        let options = options.on_event(move |event| drop(event_json(event).map(|event| events.send(event))));
        runtime.map_err(Failure::internal)?.block_on(async {
            let (loader, session) = self.loader(connection)?;
            self.act(&loader, session, options, stop).await
        })
    }

    /// With the session to borrow, if it has no engine that opens them.
    fn loader(&self, connection: Option<Py<PyAny>>) -> Result<(Loader, Option<LentSession>), Failure> {
        let mut builder = self.input.iter().cloned().fold(snowplan_cli::offline(), snowplan::LoaderBuilder::input);
        let mut session = None;
        match (&self.arguments.engine, connection) {
            (Some(EngineInput::DuckdbFile { path, memory_limit, .. }), None) => {
                builder = builder.engine(memory_limit.iter().copied().fold(DuckDb::file(path), DuckDb::memory_limit));
            }
            (Some(EngineInput::SnowflakeSettings { name }), None) => {
                builder =
                    builder.engine(Snowflake::new(SnowflakeConfig::from_env(name.as_deref()).map_err(Error::from)?));
            }
            (Some(EngineInput::DuckdbConnection {}), Some(connection)) => {
                builder = builder.engine(LentDatabase(Arc::new(connection)));
            }
            (Some(EngineInput::SnowflakeConnection {}), Some(connection)) => {
                session = Some(LentSession::new(Dialect::Snowflake, connection));
            }
            (None, None) => {}
            _ => return Err(Failure::internal("the engine and the connection do not match")),
        }
        Ok((process::loader(builder), session))
    }

    async fn act(
        &self,
        loader: &Loader,
        session: Option<LentSession>,
        options: LoadOptions,
        stop: &Stop,
    ) -> Result<Value, Failure> {
        let pipeline = &self.pipeline;
        match &self.arguments.action {
            Action::Load { dry_run, timeout } => {
                let options = timed(options.dry_run(*dry_run), *timeout);
                let outcomes = match session {
                    Some(mut session) => loader.load_pipeline_on(&mut session, pipeline, options).await,
                    None => loader.load_pipeline(pipeline, options).await,
                };
                let loads: Vec<Value> = pipeline.requests().iter().zip(outcomes).map(outcome_json).collect();
                Ok(json!({ "is_lone": pipeline.is_lone(), "loads": loads }))
            }
            Action::Plan { dialect, facts } => {
                let options = self.plan_options(dialect.as_deref(), facts.as_deref())?;
                Ok(plan_json(&stop.or(loader.plan_pipeline(pipeline, options)).await?))
            }
            Action::Command { command, dry_run, only_plans, limit, timeout } => {
                let options =
                    limit.iter().copied().fold(timed(options.dry_run(*dry_run), *timeout), LoadOptions::limit);
                let (command, mut session) = (command.clone().into(), session);
                let session = session.as_mut().map(|own| own as &mut dyn Session);
                if *only_plans {
                    return Ok(command_plan_json(&loader.plan_command(session, pipeline, &command, options).await?));
                }
                let diffs = match session {
                    Some(session) => loader.command_on(session, pipeline, &command, options).await?,
                    None => loader.command(pipeline, &command, options).await?,
                };
                let texts: Vec<_> = diffs
                    .iter()
                    .map(|diff| json!({ "text": diff.to_string(), "markdown": diff.to_markdown() }))
                    .collect();
                Ok(json!({ "diffs": self.diffs.get_or_init(|| diffs), "texts": texts }))
            }
            Action::Facts {} => {
                let facts = match session {
                    Some(mut session) => loader.pipeline_facts_on(&mut session, pipeline, options).await?,
                    None => stop.or(loader.pipeline_facts(pipeline)).await?,
                };
                Ok(json!({ "json": facts.as_json() }))
            }
            Action::Runs { table, limit } => {
                let runs = match session {
                    Some(mut session) => loader.runs_on(&mut session, table.as_deref(), *limit).await?,
                    None => stop.or(loader.runs(table.as_deref(), *limit)).await?,
                };
                Ok(json!({ "runs": runs }))
            }
        }
    }

    fn plan_options(&self, dialect: Option<&str>, facts: Option<&str>) -> Result<PlanOptions, Failure> {
        let mut options = PlanOptions::default().deny(self.denied.clone());
        if let Some(RequestInput::File(path)) = &self.arguments.request {
            options = options.request_file(snowplan_cli::path_for_plan(path));
        }
        if let Some(name) = dialect {
            options = options.dialect(named("dialect", name, Dialect::ALL, |dialect| dialect.name())?);
        }
        if let Some(facts) = facts {
            options = options.facts(Facts::from_json(facts)?);
        }
        Ok(options)
    }
}

fn named<T: Copy>(what: &str, name: &str, all: &[T], name_of: fn(&T) -> &'static str) -> Result<T, Failure> {
    all.iter().find(|each| name_of(each) == name).copied().ok_or_else(|| {
        let names: Vec<&str> = all.iter().map(name_of).collect();
        Failure::bad_request(format!("unknown {what} {name:?}"), &format!("use one of {}", names.join(", ")))
    })
}

fn outcome_json((request, outcome): (&Request, Result<Report, Error>)) -> Value {
    match outcome {
        Ok(report) => json!({ "report": report }),
        Err(error) => {
            json!({ "table": request.table, "is_secondary": error.is_secondary(), "error": Failure::from(error).0 })
        }
    }
}

fn timed(options: LoadOptions, seconds: Option<f64>) -> LoadOptions {
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .into_iter()
        .fold(options, LoadOptions::timeout)
}

fn step_json(step: Step) -> Value {
    json!({
        "phase": step.phase().name(),
        "purpose": step.purpose(),
        "sql": step.sql(),
        "only_if": step.only_if(),
        "hazards": step.hazards().iter().map(|hazard| hazard.name()).collect::<Vec<_>>(),
        "publishes": step.publishes(),
    })
}

fn command_plan_json(plans: &[Plan]) -> Value {
    let joined = |text: fn(&Plan) -> String| plans.iter().map(text).collect::<Vec<_>>().join("\n");
    json!({
        "summary": joined(|plan| plan.summary().into()),
        "dialect": plans.first().map(|own| own.dialect().name()),
        "steps": plans.iter().flat_map(Plan::steps).map(step_json).collect::<Vec<_>>(),
        "text": joined(Plan::to_string),
        "sql": joined(Plan::to_sql),
        "markdown": joined(Plan::to_markdown),
        "json": "",
    })
}

fn plan_json(plan: &PipelinePlan) -> Value {
    json!({
        "summary": plan.plans().iter().map(|own| own.summary()).collect::<Vec<_>>().join("\n"),
        "dialect": plan.plans().first().map(|own| own.dialect().name()),
        "steps": plan.steps().map(step_json).collect::<Vec<_>>(),
        "text": plan.to_string(),
        "sql": plan.to_sql(),
        "markdown": plan.to_markdown(),
        "json": plan.to_json(),
    })
}

fn event_json(event: Event) -> Option<Value> {
    Some(match event {
        Event::Surveying { purpose, .. } => json!({ "kind": "surveying", "message": purpose }),
        Event::Planned { plan, .. } => json!({ "kind": "planned", "message": plan.summary() }),
        Event::StepStarted { number, of, purpose, .. } => {
            json!({ "kind": "step", "message": purpose, "done": number - 1, "total": of })
        }
        Event::Uploading { sent, total, .. } => {
            json!({ "kind": "uploading", "message": format!("{sent} of {total} bytes"), "done": sent, "total": total })
        }
        Event::Fetching { received, total, .. } => {
            json!({ "kind": "fetching", "message": format!("{received} bytes"), "done": received, "total": total })
        }
        Event::Reading { read, total, .. } => {
            json!({ "kind": "reading", "message": format!("{read} of {total} bytes"), "done": read, "total": total })
        }
        Event::Working { percent, rows, .. } => {
            let message = format!("{percent}%{}", rows.map_or(String::new(), |rows| format!(" of {rows} rows")));
            json!({ "kind": "working", "message": message, "done": percent, "total": 100 })
        }
        Event::Restarting { cause, .. } => json!({ "kind": "restarting", "message": cause }),
        _ => return None,
    })
}
