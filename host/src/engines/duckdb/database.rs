//! One DuckDB instance for each file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use duckdb::{Config, Connection};

use super::errors;
use crate::locks::TableLocks;
use crate::session::{SessionError, SessionErrorKind};
use crate::util::address_space;

/// DuckDB gets a thread for each so many bytes of a capped address space.
const ROOM_FOR_THREAD: u64 = 1 << 30;

/// DuckDB's file lock belongs to the process, so it would let a second instance here open the file and corrupt it.
/// That is why this one piece of state is process-wide.
static OPEN: Mutex<BTreeMap<PathBuf, Weak<Database>>> = Mutex::new(BTreeMap::new());
static CLOSED: Condvar = Condvar::new();

/// The oldest DuckDB that can open the files that loads create.
const STORAGE_VERSION: &str = "v1.4.0";

pub(super) struct Database {
    _first_listing: FirstListing,
    root: Mutex<Connection>,
    pub(super) tables: TableLocks,
    /// The file that it stands in for, if it is in memory because that does not exist.
    absent: Option<PathBuf>,

    /// These are last, so that the file is closed before anyone may open it again.
    _claim: Option<Box<dyn Send + Sync>>,
    entry: Option<Entry>,
}

struct Entry(PathBuf);

impl Drop for Entry {
    fn drop(&mut self) {
        OPEN.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
        CLOSED.notify_all();
    }
}

/// The first list of tables creates DuckDB's own views, which is a tenth of a small load. It is made beside the load's start.
struct FirstListing(Option<JoinHandle<duckdb::Result<()>>>);

impl FirstListing {
    fn start(root: &Connection) -> Self {
        let list = |own: Connection| move || own.execute_batch("SELECT count(*) FROM duckdb_tables()");
        Self(root.try_clone().ok().and_then(|own| thread::Builder::new().spawn(list(own)).ok()))
    }
}

impl Drop for FirstListing {
    /// Its connection would keep the file open.
    fn drop(&mut self) {
        let _only_saved_time = self.0.take().map(JoinHandle::join);
    }
}

impl Database {
    pub(super) fn open(path: Option<&Path>) -> Result<Arc<Self>, SessionError> {
        let Some(path) = path else { return Self::in_memory(None) };
        let file = canonical(path)?;
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(known) = open.get(&file) {
            match known.upgrade() {
                Some(database) => return Ok(database),
                None => open = CLOSED.wait(open).unwrap_or_else(PoisonError::into_inner),
            }
        }
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        super::claim::refuse_if_open(&file)?;
        if !has_content(&file) {
            create(&file).map_err(|error| errors::of_opening(path, &error))?;
        }
        let opened = SystemTime::now();
        let root = config().and_then(|config| Connection::open_with_flags(&file, config)).and_then(within_cap);
        let root = root.map_err(|error| errors::of_opening(path, &error))?;
        let _first_listing = FirstListing::start(&root);
        // Given a data file, DuckDB quietly opens a view of it in memory, and a load into that would be lost.
        let is_saved = "SELECT path IS NOT NULL FROM duckdb_databases() WHERE database_name = current_database()";
        if root.query_row(is_saved, [], |row| row.get(0)) != Ok(true) {
            return Err(errors::not_a_database(path));
        }
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        let claim = Some(Box::new(super::claim::Claim::take(&file)?) as _);
        #[cfg(not(any(target_os = "linux", target_os = "macos")))]
        let claim = None;
        remove_old_spill(&file, opened);
        let (root, tables, entry) = (Mutex::new(root), TableLocks::default(), Some(Entry(file.clone())));
        let database = Arc::new(Self { _first_listing, root, tables, absent: None, _claim: claim, entry });
        open.insert(file, Arc::downgrade(&database));
        Ok(database)
    }

    /// An empty database in memory, in place of a file that would have to be created. None if the file exists.
    pub(super) fn unless_present(path: &Path) -> Result<Option<Arc<Self>>, SessionError> {
        let file = canonical(path)?;
        (!has_content(&file)).then(|| Self::in_memory(Some(file))).transpose()
    }

    fn in_memory(absent: Option<PathBuf>) -> Result<Arc<Self>, SessionError> {
        let root = config().and_then(Connection::open_in_memory_with_flags).and_then(within_cap);
        let root = Mutex::new(root.map_err(|error| errors::of_statement(&error))?);
        let (_first_listing, tables) = (FirstListing(None), TableLocks::default());
        Ok(Arc::new(Self { _first_listing, root, tables, absent, _claim: None, entry: None }))
    }

    /// Its canonical path. None if it is in memory.
    pub(super) fn file(&self) -> Option<&Path> {
        self.entry.as_ref().map(|entry| entry.0.as_path()).or(self.absent.as_deref())
    }

    pub(super) fn connect(&self, memory_limit: Option<u64>) -> Result<Connection, SessionError> {
        let connection = self.root.lock().unwrap_or_else(PoisonError::into_inner).try_clone();
        let limit = memory_limit.map_or(String::new(), |bytes| format!("; SET memory_limit = '{bytes} bytes'"));
        let progress = "SET enable_progress_bar = true; SET enable_progress_bar_print = false";
        let settings = format!("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; {progress}{limit}");
        connection
            .and_then(|connection| connection.execute_batch(&settings).map(|()| connection))
            .map_err(|error| errors::of_statement(&error))
    }
}

/// Everything a load needs is built in, and nothing may be downloaded.
fn config() -> duckdb::Result<Config> {
    let config =
        Config::default().with("autoinstall_known_extensions", "false")?.with("autoload_known_extensions", "false")?;

    // Their time grows with the square of the number of columns, and they gain a load nothing.
    let config = config.with("disabled_optimizers", "projection_placement,projection_pullup")?;
    let Some(cap) = address_space() else { return Ok(config) };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    config.with("threads", (cap / ROOM_FOR_THREAD).clamp(1, cores as u64).to_string())
}

/// DuckDB goes by the machine's memory. Under a cap on the address space it must spill sooner, and leave room for what
/// it does not count: code, stacks, and what the allocators hold in reserve.
fn within_cap(root: Connection) -> duckdb::Result<Connection> {
    if let Some(bytes) = address_space().map(|cap| cap / 3) {
        let default = "parse_formatted_bytes(current_setting('memory_limit'))";
        root.execute_batch(&format!("SET memory_limit = least({default}, {bytes}) || ' bytes'"))?;
    }
    Ok(root)
}

pub(super) fn has_content(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|found| found.len() > 0 || !found.is_file())
}

/// Puts a whole database in the place of an empty file. DuckDB creates one in several writes, so a full disk, or another
/// process that opens it meanwhile, would find a file that is no database.
fn create(file: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let empty = fs::File::options().append(true).create(true).open(file)?;
    // DuckDB's own kind of lock, which another DuckDB holds while it creates the file.
    #[cfg(unix)]
    rustix::fs::fcntl_lock(&empty, rustix::fs::FlockOperation::NonBlockingLockExclusive).map_err(|_| errors::LOCKED)?;
    if !has_content(file) {
        let folder = tempfile::Builder::new().prefix(".snowplan").tempdir_in(file.parent().unwrap_or(file))?;
        let new = folder.path().join("new.duckdb");
        drop(Connection::open_with_flags(&new, config()?.with("storage_compatibility_version", STORAGE_VERSION)?)?);
        fs::set_permissions(&new, empty.metadata()?.permissions())?;
        fs::rename(new, file)?;
    }
    Ok(())
}

/// A killed process leaves its spill files, staged values and all. This one holds the database's lock, so no other
/// process is using them.
fn remove_old_spill(database: &Path, opened: SystemTime) {
    let folder = database.with_added_extension("tmp");
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        // Replaying the log may have spilled already.
        if entry.file_name().to_string_lossy().starts_with("duckdb_temp_")
            && entry.metadata().and_then(|found| found.modified()).is_ok_and(|modified| modified < opened)
            && let Err(error) = fs::remove_file(entry.path())
        {
            tracing::warn!(%error, "cannot remove an old spill file");
        }
    }
    let _unless_in_use = fs::remove_dir(folder);
}

fn canonical(path: &Path) -> Result<PathBuf, SessionError> {
    let in_folder = || {
        let absolute = std::path::absolute(path)?;
        Ok(absolute.parent().unwrap_or(&absolute).canonicalize()?.join(absolute.file_name().unwrap_or_default()))
    };
    path.canonicalize().or_else(|_| in_folder()).map_err(|error: std::io::Error| {
        SessionError::new(SessionErrorKind::Rejected, format!("cannot open the database {}: {error}", path.display()))
            .with_advice("create its folder, or name another file")
    })
}
