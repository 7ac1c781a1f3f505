//! Runs a survey and a plan. It sends statements and compares results, and knows nothing about loading.

mod control;
mod expect;
mod held;
mod lookups;
mod pages;
mod questions;
mod steps;
mod upload;

use std::time::{Duration, Instant};

use snowplan_model::Dialect;
use snowplan_model::plan::{Effect, Parameter, Statement};

pub(crate) use self::control::Control;
pub(crate) use self::held::HeldSession;
use self::lookups::Bound;
pub(crate) use self::lookups::Lookups;
pub(crate) use self::questions::tolerate;
use crate::engines::codes::{self, Cause, Quotes};
use crate::engines::offline::Offline;
use crate::error::{Error, ErrorKind};
use crate::options::Event;
use crate::plan::Report;
use crate::session::{Rows, Session, SessionError, SessionErrorKind};

/// How long a clean-up may take once the load has been stopped.
const GRACE: Duration = Duration::from_secs(3);

/// Has one session for its whole life, and has no way to open another.
pub(crate) struct Runner<'a> {
    session: HeldSession<'a>,
    /// Reads the local files of a load on another engine.
    embedded: Offline,
    /// Those of the load that it is serving, if any.
    lookups: Option<&'a Lookups>,
    control: &'a Control,
    /// Statements that remove what the survey left in the session.
    undo: Vec<String>,
    /// Set once the session can take no more statements.
    broken: bool,
    /// Set once a rollback has failed. Any later DDL might commit what it should have undone.
    may_be_in_transaction: bool,
    started: Instant,
    /// Of the load that it is serving, once a step has counted them.
    batch_rows: Option<u64>,
    /// The values that a command was given.
    pub(crate) given: Vec<(Parameter, String)>,
    /// What each load did, if a commit whose outcome is unknown went through.
    pub(crate) in_doubt: Vec<Report>,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(session: HeldSession<'a>, control: &'a Control) -> Self {
        Self {
            session,
            embedded: Offline::default(),
            lookups: None,
            control,
            undo: Vec::new(),
            broken: false,
            may_be_in_transaction: false,
            started: Instant::now(),
            batch_rows: None,
            given: Vec::new(),
            in_doubt: Vec::new(),
        }
    }

    /// Serves one of the loads that share its session.
    pub(crate) fn turn_to(&mut self, lookups: &'a Lookups) {
        (self.lookups, self.batch_rows) = (Some(lookups), None);
    }

    pub(crate) fn session(&mut self) -> &mut dyn Session {
        &mut *self.session
    }

    /// The session, if it can take statements and is known to be outside a transaction.
    pub(crate) fn idle_session(&mut self) -> Option<&mut dyn Session> {
        if self.broken || self.may_be_in_transaction { None } else { Some(&mut *self.session) }
    }

    pub(crate) fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
    }

    fn on_embedded(&mut self) -> Runner<'_> {
        Runner { lookups: self.lookups, ..Runner::new(HeldSession::Lent(&mut self.embedded), self.control) }
    }

    fn lookups(&self) -> Result<&'a Lookups, Error> {
        self.lookups.ok_or_else(|| Error::internal("the planner asked for a load's data, and there is no load"))
    }

    /// Sends a statement, unless the load is stopped first. Only one that readers see can have the load's outcome.
    async fn send(&mut self, statement: &Statement, effect: Effect) -> Result<Rows, Error> {
        let bound = self.bind(&statement.parameters, Vec::new()).await?;
        self.send_bound(statement, &bound, effect, true).await
    }

    /// `known` has the values that come from earlier steps.
    async fn bind(&mut self, parameters: &[Parameter], known: Vec<(Parameter, String)>) -> Result<Bound, Error> {
        if parameters.is_empty() {
            return Ok(Bound::default());
        }
        self.control.unless_stopped(self.lookups()?.bind(parameters, [known, self.given.clone()].concat())).await?
    }

    async fn send_bound(
        &mut self,
        statement: &Statement,
        bound: &Bound,
        effect: Effect,
        is_read: bool,
    ) -> Result<Rows, Error> {
        self.control.check()?;
        let (gauge, session) = (self.session.progress(), &mut *self.session);
        let execute = async {
            if is_read || effect != Effect::None || !bound.values.is_empty() {
                return session.execute(&statement.sql, &bound.values).await;
            }
            session.execute_unread(&statement.sql).await.map(|()| Rows::default())
        };
        let rows = self.batch_rows;
        let working = |done: u64, total: u64| Event::Working { percent: done.saturating_mul(100) / total.max(1), rows };
        let execute = self.control.reporting(execute, || gauge.as_ref()?(), working);
        let (outcome, stop) = match self.control.unless_stopped(execute).await {
            Ok(outcome) => (outcome, None),
            Err(stop) => (self.session.cancel().await, Some(stop)),
        };
        let failure = match outcome {
            Ok(rows) => return Ok(rows),
            Err(failure) => failure,
        };
        self.broken = matches!(failure.kind, SessionErrorKind::Lost | SessionErrorKind::Unresolved);
        // Snowflake does not promise that "the session is gone" means that the statement never ran. Only one with a
        // query id has been asked about, and a restart on a guess could append twice.
        let is_unconfirmed = failure.kind == SessionErrorKind::Lost && failure.query_id.is_none();
        if effect.is_visible() && (is_unconfirmed || failure.kind == SessionErrorKind::Unresolved) {
            let message = format!("the load may or may not have been published: {}", failure.message);
            return Err(Error::from(SessionError { message, ..failure }).with_kind(ErrorKind::OutcomeUnknown).advising(
                "the table has the old rows or all the new ones; the load is safe to repeat, unless it is an append \
                 that does not track its files: then look the statement up first",
            ));
        }
        Err(stop.unwrap_or_else(|| describe(failure, self.session.dialect(), statement, &bound.names)))
    }

    /// Is never cut short, since a borrowed session must not be left inside the transaction.
    async fn roll_back(&mut self) {
        if !self.broken
            && let Err(failure) = self.session.execute("ROLLBACK", &[]).await
        {
            self.may_be_in_transaction = true;
            self.broken = failure.kind != SessionErrorKind::Rejected;
        }
    }

    /// Sends a statement that must be tried even after a failure or a cancellation, and gives a warning if it fails.
    async fn tidy(&mut self, sql: &str) -> Option<String> {
        if self.broken {
            return None;
        }
        let failure = tokio::select! {
            outcome = self.session.execute(sql, &[]) => outcome.err()?,
            () = self.control.stopped_for(GRACE) => SessionError::new(SessionErrorKind::Unresolved, "it took too long"),
        };
        self.broken = failure.kind != SessionErrorKind::Rejected;
        Some(format!("a clean-up failed, and is left to the end of the session: {failure}"))
    }
}

fn describe(mut failure: SessionError, dialect: Dialect, statement: &Statement, names: &[(String, String)]) -> Error {
    if failure.kind != SessionErrorKind::Rejected {
        return failure.into();
    }
    let code = failure.code.as_deref().unwrap_or_default();
    let (kind, quotes) = match codes::cause(dialect, code) {
        Cause::Resources => return failure.into(),
        Cause::Data(quotes) => (ErrorKind::DataRefused, quotes),
        Cause::Statement(quotes) => (ErrorKind::Engine, quotes),
    };
    if statement.confidential && quotes == Quotes::PerhapsValues {
        failure.message =
            format!("the engine reported an error ({code}), withheld because it may quote a hidden value");
        failure.advice = Some("to see it, set `show_values = true` at the top of the request".into());
    }
    for (copy, original) in names {
        failure.message = failure.message.replace(copy, original);
    }
    failure.advice =
        [failure.advice, statement.advice.clone()].into_iter().flatten().reduce(|a, b| format!("{a}; {b}"));
    Error::from(failure).with_kind(kind)
}
