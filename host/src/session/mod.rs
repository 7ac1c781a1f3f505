//! The seam between the runner and a database.

mod upload;

use std::fmt;

use async_trait::async_trait;
use snowplan_model::Dialect;

pub use self::upload::Upload;

/// Can be asked, while a statement runs, how much it has done and of how much, in any unit.
pub type Progress = Box<dyn Fn() -> Option<(u64, u64)> + Send + Sync>;

/// A database that can open sessions.
#[async_trait]
pub trait Engine: Send + Sync + 'static {
    /// The SQL that its sessions speak.
    fn dialect(&self) -> Dialect;

    /// Opens a session whose time zone is UTC.
    async fn connect(&self, options: &SessionOptions) -> Result<Box<dyn Session>, SessionError>;

    /// Called while a loader gets ready for its first load, which may yet be refused. It may do what makes
    /// [`connect`](Self::connect) quicker, and must create nothing.
    async fn warm_up(&self) {}
}

/// One connection. Temporary objects that a statement creates must be there for the next one, so an implementation
/// never reconnects: it reports [`SessionErrorKind::Lost`].
#[async_trait]
pub trait Session: Send {
    /// The SQL that it speaks.
    fn dialect(&self) -> Dialect;

    /// Runs one statement to its end, with `parameters` bound as text to its `?` marks.
    ///
    /// If the future is dropped, the next call on the session must first stop that statement.
    async fn execute(&mut self, sql: &str, parameters: &[String]) -> Result<Rows, SessionError>;

    /// [`Session::execute`], for a statement that has no parameters, neither begins nor ends a transaction, and whose
    /// rows no one reads. An engine may have a quicker way to run those.
    async fn execute_unread(&mut self, sql: &str) -> Result<(), SessionError> {
        self.execute(sql, &[]).await.map(drop)
    }

    /// Runs the `PUT` statement `sql`, and stores each of `files` under its own name below the statement's prefix.
    /// The path in the statement is never opened. The result has a row for each file, in order, with the columns
    /// `target` and `status`, which is `UPLOADED`.
    ///
    /// Dropping the future stops the upload. After that or a failure, some of the files may be there, each one whole.
    async fn upload(&mut self, _sql: &str, _files: Vec<Upload>) -> Result<Rows, SessionError> {
        Err(SessionError::new(SessionErrorKind::Rejected, "the session cannot upload files")
            .with_advice("put the files in a stage and set source.stage; or implement Session::upload"))
    }

    /// Stops the statement of a dropped [`Session::execute`] and says how it ended: with its rows if it finished
    /// first, and with [`SessionErrorKind::Unresolved`] if there is no way to tell.
    async fn cancel(&mut self) -> Result<Rows, SessionError> {
        Err(SessionError::new(SessionErrorKind::Unresolved, "the session cannot cancel a statement"))
    }

    /// None if the engine cannot say how far a running statement is.
    fn progress(&self) -> Option<Progress> {
        None
    }

    /// Waits until no other load holds `table`, and holds it until the result is dropped. An engine on which two
    /// transactions can insert the same key needs this.
    async fn lock(&mut self, _table: &str) -> Box<dyn Send> {
        Box::new(())
    }

    /// The account that it is logged in to, for [`Report::account`](crate::Report::account).
    fn account(&self) -> Option<String> {
        None
    }

    /// The database that holds a table, for [`Report::database`](crate::Report::database). `named` is the one in the
    /// table's name, if that has three parts.
    fn database(&self, named: Option<&str>) -> Option<String> {
        named.map(String::from)
    }

    /// Ends the session, which discards its temporary objects and any open transaction.
    async fn close(&mut self) -> Result<(), SessionError> {
        Ok(())
    }
}

/// What a request asks of its session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionOptions {
    /// Replaces the connection's role.
    pub role: Option<String>,
    /// Replaces the connection's warehouse.
    pub warehouse: Option<String>,
    /// Marks the session's statements in the query history.
    pub query_tag: Option<String>,
    /// It will make only temporary objects, so a database that is not there need not be created.
    pub saves_nothing: bool,
}

/// The result of a statement, as text. `None` is NULL.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    /// The column names, in order.
    pub columns: Vec<String>,
    /// One cell for each column, row by row.
    pub rows: Vec<Vec<Option<String>>>,
}

/// What a failure says about the statement and the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionErrorKind {
    /// The connection settings are incomplete or malformed. Nothing was sent.
    Settings,
    /// The engine refused the login or the statement, which took no effect.
    Rejected,
    /// A passing fault, such as a held lock or an outage. The statement took no effect.
    Unavailable,
    /// The session is gone, with its temporary objects. The statement took no effect; of the publishing statement
    /// that is only believed if there is a query id.
    Lost,
    /// The statement was stopped before it took effect.
    Cancelled,
    /// The statement may or may not have taken effect.
    Unresolved,
}

/// Why a session could not open, or a statement did not succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionError {
    /// What follows for the statement and the session.
    pub kind: SessionErrorKind,
    /// The cause, in the engine's words where it gave any.
    pub message: String,
    /// What to do about it.
    pub advice: Option<String>,
    /// Snowflake's six-digit code, or DuckDB's error class such as `Catalog`.
    pub code: Option<String>,
    /// The statement's id in Snowflake's query history.
    pub query_id: Option<String>,
}

impl SessionError {
    /// An error with no advice, code or query id.
    pub fn new(kind: SessionErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), advice: None, code: None, query_id: None }
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn with_advice(mut self, advice: impl Into<String>) -> Self {
        self.advice = Some(advice.into());
        self
    }

    /// Adds the engine's code, by which a survey tells a missing table from a failure.
    #[must_use]
    pub fn with_code(mut self, code: impl Into<String>) -> Self {
        self.code = Some(code.into());
        self
    }
}

impl fmt::Display for SessionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SessionError {}

/// Runs the guide's examples. The file is a link, so that it is in the crate's package too.
#[cfg(all(doctest, feature = "duckdb", feature = "snowflake"))]
#[doc = include_str!("../../embedding.md")]
struct EmbeddingGuide;
