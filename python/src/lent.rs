//! Sessions on the caller's own connection. `snowplan/_connections/` is the Python side.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use pyo3::create_exception;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use snowplan::{
    Dialect, DuckDb, Engine, Rows, Session, SessionError, SessionErrorKind, SessionOptions, Snowflake, Upload,
    async_trait,
};
use tokio::sync::oneshot;
use tokio::time::timeout;

create_exception!(_native, Refused, PyException, "The engine's own answer: a message, a code and a query id.");

/// How long a statement is given to stop.
const PATIENCE: Duration = Duration::from_secs(30);
/// An interrupt that comes before its statement has begun is lost, so it is repeated.
const INTERRUPT_EVERY: Duration = Duration::from_millis(500);

type Outcome<T> = Result<T, SessionError>;

/// A `duckdb` connection, each of whose cursors is a session.
pub(crate) struct LentDatabase(pub(crate) Arc<Py<PyAny>>);

#[async_trait]
impl Engine for LentDatabase {
    fn dialect(&self) -> Dialect {
        Dialect::DuckDb
    }

    async fn connect(&self, _options: &SessionOptions) -> Outcome<Box<dyn Session>> {
        let cursor = in_python(&self.0, |database| Ok(database.call_method0("connect")?.unbind()));
        Ok(Box::new(LentSession::new(Dialect::DuckDb, received(cursor.await)?)))
    }
}

pub(crate) struct LentSession {
    dialect: Dialect,
    adapter: Arc<Py<PyAny>>,
    /// The statement whose end nobody has seen yet.
    running: Option<oneshot::Receiver<Outcome<Rows>>>,
}

impl LentSession {
    pub(crate) fn new(dialect: Dialect, adapter: Py<PyAny>) -> Self {
        Self { dialect, adapter: Arc::new(adapter), running: None }
    }

    async fn make_way(&mut self) -> Outcome<()> {
        match self.cancel().await {
            Err(unstoppable) if self.running.is_some() => Err(unstoppable),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Session for LentSession {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    async fn execute(&mut self, sql: &str, parameters: &[String]) -> Outcome<Rows> {
        self.make_way().await?;
        let arguments = (sql.to_owned(), parameters.to_vec());
        let statement = in_python(&self.adapter, |adapter| rows(&adapter.call_method1("execute", arguments)?));
        let outcome = self.running.insert(statement).await;
        self.running = None;
        received(outcome)
    }

    /// The driver cannot stop a transfer, so this blocks until it is over, and the clean-up finds the session idle.
    async fn upload(&mut self, sql: &str, files: Vec<Upload>) -> Outcome<Rows> {
        self.make_way().await?;
        tokio::task::block_in_place(|| {
            let (folder, lengths) = written_out(&files).map_err(|error| {
                SessionError::new(SessionErrorKind::Rejected, format!("cannot write the files to upload: {error}"))
                    .with_advice("check that TMPDIR names a folder with room for them")
            })?;
            let names: Vec<&str> = files.iter().map(Upload::name).collect();
            let stored = Python::attach(|py| {
                let result = self.adapter.bind(py).call_method1("upload", (sql, folder.path(), names));
                result.and_then(|result| rows(&result)).map_err(|error| session_error(py, &error))
            })?;
            files.iter().zip(lengths).for_each(|(file, length)| file.report_sent(length));
            Ok(stored)
        })
    }

    async fn cancel(&mut self) -> Outcome<Rows> {
        let Some(running) = &mut self.running else {
            return Err(SessionError::new(SessionErrorKind::Cancelled, "the statement was not started"));
        };
        let stop = async {
            loop {
                // Only the statement's own answer says how it ended. Waiting keeps this from meeting the next one.
                let _ = in_python(&self.adapter, |adapter| adapter.call_method0("interrupt").map(drop)).await;
                if let Ok(outcome) = timeout(INTERRUPT_EVERY, &mut *running).await {
                    return outcome;
                }
            }
        };
        let outcome = timeout(PATIENCE, stop).await.map_err(|_| unresolved("it did not stop when it was cancelled"))?;
        self.running = None;
        received(outcome)
    }

    fn account(&self) -> Option<String> {
        Python::attach(|py| self.adapter.getattr(py, "account").ok()?.extract(py).ok())
    }

    fn database(&self, named: Option<&str>) -> Option<String> {
        Python::attach(|py| self.adapter.call_method1(py, "database", (named,)).ok()?.extract(py).ok())
    }

    async fn close(&mut self) -> Outcome<()> {
        self.make_way().await?;
        received(in_python(&self.adapter, |adapter| adapter.call_method0("close").map(drop)).await)
    }
}

/// On a thread that nothing waits for, since a driver may never return.
fn in_python<T: Send + 'static>(
    object: &Arc<Py<PyAny>>,
    work: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T> + Send + 'static,
) -> oneshot::Receiver<Outcome<T>> {
    let (object, (sender, receiver)) = (Arc::clone(object), oneshot::channel());
    // If it cannot start, the receiver hears that the sender is gone.
    let _ = super::work::thread().spawn(move || {
        let outcome = Python::attach(move |py| work(object.bind(py)).map_err(|error| session_error(py, &error)));
        let _unless_given_up = sender.send(outcome);
    });
    receiver
}

fn received<T>(message: Result<Outcome<T>, oneshot::error::RecvError>) -> Outcome<T> {
    message.unwrap_or_else(|_| Err(unresolved("its thread ended")))
}

fn rows(result: &Bound<'_, PyAny>) -> PyResult<Rows> {
    let (columns, rows) = result.extract()?;
    Ok(Rows { columns, rows })
}

/// Only the engine's own refusal shows that a statement took no effect.
fn session_error(py: Python<'_>, error: &PyErr) -> SessionError {
    let answer = error.value(py).getattr("args").ok().filter(|_| error.is_instance_of::<Refused>(py));
    match answer.and_then(|answer| answer.extract::<(String, Option<String>, Option<String>)>().ok()) {
        Some((message, Some(code), _)) if code.is_empty() => SessionError::new(SessionErrorKind::Rejected, message),
        Some((message, Some(code), query_id)) => {
            let mut refusal = Snowflake::session_error(&code, &message);
            refusal.query_id = query_id;
            refusal
        }
        Some((message, None, _)) => DuckDb::session_error(&message),
        None => unresolved(&error.to_string()),
    }
}

fn unresolved(cause: &str) -> SessionError {
    SessionError::new(SessionErrorKind::Unresolved, format!("the statement may or may not have taken effect: {cause}"))
        .with_advice("close the connection, which the load could not clean up, and open another")
}

/// The driver holds a stream in memory, and reads a file in parts. Only this user can enter the folder.
fn written_out(files: &[Upload]) -> io::Result<(tempfile::TempDir, Vec<u64>)> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("snowplan-").permissions(private).tempdir()?;
    let write =
        |file: &Upload| io::copy(&mut file.open()?, &mut std::fs::File::create(folder.path().join(file.name()))?);
    let lengths = files.iter().map(write).collect::<io::Result<_>>()?;
    Ok((folder, lengths))
}
