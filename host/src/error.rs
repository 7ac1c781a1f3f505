//! The one error of the library.

use std::fmt;

use snowplan_model::protocol::{Refusal, RefusalKind};
use snowplan_model::suggestion::Suggestion;

use crate::session::{SessionError, SessionErrorKind};

/// Why a load or a plan did not succeed. Unless the kind is [`ErrorKind::OutcomeUnknown`], no live row has changed.
///
/// It displays as one message: the place in the request, the cause, any examples, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Inner>);

/// What a caller needs to know about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request or the settings are wrong, whatever the files and the table hold.
    BadRequest,
    /// The files cannot be loaded faithfully into this table.
    DataRefused,
    /// A rule plugin broke a limit, or gave a decision that cannot be carried out.
    PluginFault,
    /// The plan has a hazard that the caller denied.
    Denied,
    /// A saved plan is no longer what its request would run, or it was edited.
    StalePlan,
    /// The engine refused the login or a statement.
    Engine,
    /// A passing fault: the same load may succeed later.
    Unavailable,
    /// The load was cancelled, or ran out of time.
    Cancelled,
    /// The load may or may not have been published. The table holds the old rows or all the new ones.
    OutcomeUnknown,
    /// A fault in snowplan itself.
    Internal,
}

impl ErrorKind {
    /// The name used in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::BadRequest => "bad-request",
            Self::DataRefused => "data-refused",
            Self::PluginFault => "plugin-fault",
            Self::Denied => "denied",
            Self::StalePlan => "stale-plan",
            Self::Engine => "engine",
            Self::Unavailable => "unavailable",
            Self::Cancelled => "cancelled",
            Self::OutcomeUnknown => "outcome-unknown",
            Self::Internal => "internal",
        }
    }
}

/// Why a load may start again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Restart {
    LostSession,
    /// A statement failed as it would if another load had just altered the table; or a file may have changed.
    StaleFacts,
    /// Another load has published first.
    Overtaken,
}

#[derive(Clone, Debug)]
struct Inner {
    kind: ErrorKind,
    message: String,
    /// The name of the request, a line and a column.
    place: Option<(String, usize, usize)>,
    /// The path of the request's key that is at fault. Empty if no key is.
    key: Vec<String>,
    suggestions: Vec<Suggestion>,
    details: Vec<String>,
    advice: Option<String>,
    step: Option<String>,
    code: Option<String>,
    query_id: Option<String>,
    restart: Option<Restart>,
    /// Among loads that publish together, the one that is at fault.
    load: Option<usize>,
    is_secondary: bool,
    /// The message is known to quote no cell.
    is_plain: bool,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Inner {
            kind,
            message,
            place: None,
            key: Vec::new(),
            suggestions: Vec::new(),
            details: Vec::new(),
            advice: None,
            step: None,
            code: None,
            query_id: None,
            restart: None,
            load: None,
            is_secondary: false,
            is_plain: false,
        }))
    }

    pub(crate) fn bad_request(message: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadRequest, message).advising(advice)
    }

    pub(crate) fn refused(message: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(ErrorKind::DataRefused, message).advising(advice)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, message.to_string()).advising("this is a fault in snowplan; please report it")
    }

    pub(crate) fn advising(mut self, advice: impl Into<String>) -> Self {
        self.0.advice = Some(advice.into());
        self
    }

    /// Calls a temporary file by the name of what it stands for.
    pub(crate) fn renaming(mut self, temporary: &str, name: &str) -> Self {
        self.0.message = self.0.message.replace(temporary, name);
        self
    }

    pub(crate) fn with_details(mut self, details: Vec<String>) -> Self {
        self.0.details = details;
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn at_step(mut self, step: impl Into<String>) -> Self {
        self.0.step = Some(step.into());
        self
    }

    pub(crate) fn at_key(mut self, key: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.key = key.into_iter().map(Into::into).collect();
        self
    }

    pub(crate) fn key(&self) -> &[String] {
        &self.0.key
    }

    pub(crate) fn suggestions(&self) -> &[Suggestion] {
        &self.0.suggestions
    }

    pub(crate) fn at_place(mut self, request: &str, (line, column): (usize, usize)) -> Self {
        self.0.place = Some((request.into(), line, column));
        self
    }

    /// Marks a failure after which the whole load should start again.
    pub(crate) fn restarting(mut self, why: Restart) -> Self {
        self.0.restart = Some(why);
        self
    }

    /// None while the load may have been published.
    pub(crate) fn restart(&self) -> Option<Restart> {
        self.0.restart.filter(|_| self.0.kind != ErrorKind::OutcomeUnknown)
    }

    pub(crate) fn in_load(mut self, at: usize) -> Self {
        self.0.load = Some(at);
        self
    }

    /// Of the planner's refusal of several loads, whose key starts with the one that is at fault.
    pub(crate) fn load(&self) -> Option<usize> {
        self.0.load
    }

    pub(crate) fn about(mut self, subject: &str) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    pub(crate) fn quoting_nothing(mut self) -> Self {
        self.0.is_plain = true;
        self
    }

    /// What a record of it may keep. An engine's words may quote a cell anywhere, and ours do only after a quote, a colon
    /// or a semicolon.
    pub(crate) fn reason(&self) -> String {
        let Inner { message, step, code, is_plain, .. } = &*self.0;
        match (code, step) {
            _ if *is_plain => message.clone(),
            (Some(_), Some(step)) => format!("the engine refused the step {step}"),
            (Some(_), None) => "the engine refused it".into(),
            (None, _) => {
                let end = [": ", ";", "\"", " '"].iter().filter_map(|mark| message.find(mark)).min();
                message[..end.unwrap_or(message.len())].trim_end().into()
            }
        }
    }

    pub(crate) fn secondary(mut self) -> Self {
        self.0.is_secondary = true;
        self
    }

    /// Whether this load of a pipeline failed only because another did, whose error has the cause.
    pub fn is_secondary(&self) -> bool {
        self.0.is_secondary
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether nothing was changed and the same load, sent again, may succeed.
    pub fn is_retryable(&self) -> bool {
        matches!(self.0.kind, ErrorKind::Unavailable | ErrorKind::Cancelled)
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line and column of the fault, both from 1, in a request that was read from text.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.0.place.as_ref().map(|(_, line, column)| (*line, *column))
    }

    /// Examples of the fault, such as the first rows that do not fit.
    pub fn details(&self) -> &[String] {
        &self.0.details
    }

    /// What to do about it.
    pub fn advice(&self) -> Option<&str> {
        self.0.advice.as_deref()
    }

    /// What was being done when the engine failed.
    pub fn step(&self) -> Option<&str> {
        self.0.step.as_deref()
    }

    /// Snowflake's six-digit code, or DuckDB's error class.
    pub fn code(&self) -> Option<&str> {
        self.0.code.as_deref()
    }

    /// The statement's id in Snowflake's query history.
    pub fn query_id(&self) -> Option<&str> {
        self.0.query_id.as_deref()
    }
}

impl fmt::Display for Inner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|(request, line, column)| write!(f, "{request}:{line}:{column}: "))?;
        f.write_str(&self.message)?;
        self.details.iter().try_for_each(|detail| write!(f, "\n  {detail}"))?;
        // DuckDB's message starts with its class already.
        let code = self.code.clone().filter(|code| code.starts_with(|c: char| c.is_ascii_digit()));
        [("step", &self.step), ("code", &code), ("query id", &self.query_id), ("help", &self.advice)]
            .into_iter()
            .try_for_each(|(label, value)| value.iter().try_for_each(|value| write!(f, "\n  {label}: {value}")))
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal.kind {
            RefusalKind::BadRequest => ErrorKind::BadRequest,
            RefusalKind::DataRefused => ErrorKind::DataRefused,
            RefusalKind::PluginFault => ErrorKind::PluginFault,
        };
        let mut error = Self::new(kind, refusal.message).at_key(refusal.key);
        (error.0.advice, error.0.load) = (refusal.advice, refusal.load);
        error.0.suggestions = refusal.suggestions;
        error
    }
}

/// For anything but the publishing statement, whose unresolved outcome is the load's.
impl From<SessionError> for Error {
    fn from(error: SessionError) -> Self {
        let kind = match error.kind {
            SessionErrorKind::Settings => ErrorKind::BadRequest,
            SessionErrorKind::Rejected => ErrorKind::Engine,
            SessionErrorKind::Cancelled => ErrorKind::Cancelled,
            SessionErrorKind::Unavailable | SessionErrorKind::Lost | SessionErrorKind::Unresolved => {
                ErrorKind::Unavailable
            }
        };
        let mut converted = Self::new(kind, error.message);
        let inner = &mut converted.0;
        (inner.advice, inner.code, inner.query_id) = (error.advice, error.code, error.query_id);
        inner.restart = (error.kind == SessionErrorKind::Lost).then_some(Restart::LostSession);
        converted
    }
}
