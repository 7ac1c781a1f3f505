//! Embedded DuckDB.

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod claim;
mod database;
mod errors;
mod statement;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use duckdb::InterruptHandle;
use snowplan_model::Dialect;
use tokio::sync::OnceCell;
use tokio::task::{JoinError, JoinHandle, spawn_blocking};

use self::database::Database;
use self::statement::{Brake, Connected};
use crate::session::{Engine, Progress, Rows, Session, SessionError, SessionErrorKind, SessionOptions};

/// A DuckDB database in this process. Clones share it.
///
/// The file is opened, and created if need be, by the first session. It stays locked against other processes until
/// the last clone and session are dropped. A file that something else in this process has open is refused. A new one
/// has the storage format of DuckDB 1.4.
#[derive(Clone)]
pub struct DuckDb {
    path: Option<PathBuf>,
    memory_limit: Option<u64>,
    database: Arc<OnceCell<Arc<Database>>>,
}

impl DuckDb {
    /// The database in this file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), memory_limit: None, database: Arc::default() }
    }

    /// A new, empty database that is never saved.
    pub fn in_memory() -> Self {
        Self { path: None, memory_limit: None, database: Arc::default() }
    }

    /// Keeps DuckDB's buffers, staging tables included, within this many bytes; by default, 80% of the machine's
    /// memory, and at most a third of any cap on the address space. The limit is the database's, so all its sessions
    /// share it.
    ///
    /// The rest spills into `<file>.tmp`, or `.tmp` in the working directory if there is no file.
    #[must_use]
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// For a [`Session`] of your own: what this message of DuckDB's means, cleared of the rows that it quotes.
    pub fn session_error(message: &str) -> SessionError {
        errors::of_statement(&message)
    }

    async fn open(&self) -> Result<Arc<Database>, SessionError> {
        let path = self.path.clone();
        let open = || async { spawn_blocking(move || Database::open(path.as_deref())).await.map_err(crashed)? };
        self.database.get_or_try_init(open).await.cloned()
    }
}

impl std::fmt::Debug for DuckDb {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DuckDb").field("path", &self.path).finish_non_exhaustive()
    }
}

#[async_trait]
impl Engine for DuckDb {
    fn dialect(&self) -> Dialect {
        Dialect::DuckDb
    }

    async fn connect(&self, options: &SessionOptions) -> Result<Box<dyn Session>, SessionError> {
        let memory_limit = self.memory_limit;
        let absent = self.path.clone().filter(|_| options.saves_nothing && !self.database.initialized());
        let stand_in = move || absent.map_or(Ok(None), |path| Database::unless_present(&path));
        let database = match spawn_blocking(stand_in).await.map_err(crashed)?? {
            Some(empty) => empty,
            None => self.open().await?,
        };
        let connect = move || {
            let connection = database.connect(memory_limit)?;
            let (interrupt, progress) = (connection.interrupt_handle(), connection.progress_handle());
            let open = Arc::new(Open { connection: Mutex::new(Connected::new(connection)), database });
            Ok(Box::new(DuckDbSession { open: Some(open), interrupt, progress, running: None }) as Box<dyn Session>)
        };
        spawn_blocking(connect).await.map_err(crashed)?
    }

    async fn warm_up(&self) {
        if self.path.as_deref().is_none_or(database::has_content) {
            // Connecting says what is wrong.
            let _opened = self.open().await;
        }
    }
}

/// The connection closes before the database does, also when a statement outlives its session.
struct Open {
    connection: Mutex<Connected>,
    database: Arc<Database>,
}

struct DuckDbSession {
    open: Option<Arc<Open>>,
    interrupt: Arc<InterruptHandle>,
    progress: duckdb::ProgressHandle,
    running: Option<StatementTask>,
}

struct StatementTask {
    task: JoinHandle<Result<Rows, SessionError>>,
    brake: Arc<Brake>,
}

impl DuckDbSession {
    async fn run(
        &mut self,
        work: impl FnOnce(&mut Connected, &Brake) -> statement::QueryResult + Send + 'static,
    ) -> Result<Rows, SessionError> {
        let _abandoned = self.cancel().await;
        let open =
            self.open.clone().ok_or_else(|| SessionError::new(SessionErrorKind::Lost, "the session is closed"))?;
        let brake = Arc::new(Brake::new(Arc::clone(&self.interrupt)));
        let own = Arc::clone(&brake);
        let task = spawn_blocking(move || {
            let mut connection = open.connection.lock().unwrap_or_else(PoisonError::into_inner);
            work(&mut connection, &own).map_err(|error| errors::of_statement(&error))
        });
        let outcome = (&mut self.running.insert(StatementTask { task, brake }).task).await;
        self.running = None;
        outcome.map_err(crashed)?
    }
}

#[async_trait]
impl Session for DuckDbSession {
    fn dialect(&self) -> Dialect {
        Dialect::DuckDb
    }

    async fn execute(&mut self, sql: &str, parameters: &[String]) -> Result<Rows, SessionError> {
        let (sql, parameters) = (sql.to_owned(), parameters.to_vec());
        self.run(move |connection, brake| connection.run(&sql, &parameters, brake)).await
    }

    async fn execute_unread(&mut self, sql: &str) -> Result<(), SessionError> {
        let sql = sql.to_owned();
        self.run(move |connection, brake| connection.run_unprepared(&sql, brake)).await.map(drop)
    }

    async fn cancel(&mut self) -> Result<Rows, SessionError> {
        let Some(running) = &mut self.running else {
            return Err(SessionError::new(SessionErrorKind::Cancelled, "the statement was not started"));
        };
        // An interrupt that comes before the statement has begun is lost, so it is repeated.
        let outcome = loop {
            running.brake.pull();
            if let Ok(outcome) = tokio::time::timeout(Duration::from_millis(20), &mut running.task).await {
                break outcome;
            }
        };
        self.running = None;
        outcome.map_err(crashed)?
    }

    fn progress(&self) -> Option<Progress> {
        let handle = self.progress.clone();
        Some(Box::new(move || {
            let now = handle.query_progress();
            now.is_available().then(|| (now.rows_processed(), now.total_rows_to_process()))
        }))
    }

    async fn lock(&mut self, table: &str) -> Box<dyn Send> {
        match &self.open {
            Some(open) => Box::new(open.database.tables.lock(table).await),
            None => Box::new(()),
        }
    }

    fn database(&self, named: Option<&str>) -> Option<String> {
        let file = self.open.as_ref()?.database.file();
        // DuckDB calls a database by its file's name, up to the first dot. Any other name is of an attached one.
        let own = file.and_then(Path::file_prefix).unwrap_or("memory".as_ref());
        match (named, file) {
            (Some(attached), _) if !own.eq_ignore_ascii_case(attached) => Some(attached.into()),
            (_, Some(file)) => Some(file.to_string_lossy().into()),
            (_, None) => Some(":memory:".into()),
        }
    }

    async fn close(&mut self) -> Result<(), SessionError> {
        let _abandoned = self.cancel().await;
        let open = self.open.take();
        spawn_blocking(move || drop(open)).await.map_err(crashed)
    }
}

impl Drop for DuckDbSession {
    fn drop(&mut self) {
        if let Some(running) = &self.running {
            running.brake.pull();
        }
    }
}

fn crashed(error: JoinError) -> SessionError {
    SessionError::new(SessionErrorKind::Unresolved, format!("DuckDB stopped: {error}"))
}
