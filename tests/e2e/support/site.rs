//! A fresh place to load into, on either engine, so that one test body serves both.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, Once};

use snowplan::{
    Dialect, DuckDb, Engine, Loader, LoaderBuilder, Request, Rows, Session, SessionOptions, Snowflake, SnowflakeConfig,
};
use tempfile::TempDir;

use super::standin::{Account, python};

const DATABASE_FILE: &str = "snowplan.duckdb";

/// Defines `NAME::duckdb` and `NAME::snowflake`, which run the async function `NAME` on a new [`Site`].
macro_rules! on_both_engines {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            $crate::support::site::on_site!($name, duckdb, DuckDb);
            $crate::support::site::on_site!($name, snowflake, Snowflake);
        }
    )+};
}

/// [`on_both_engines`], and `NAME::upload` for local files that go to Snowflake.
macro_rules! on_every_site {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            $crate::support::site::on_site!($name, duckdb, DuckDb);
            $crate::support::site::on_site!($name, snowflake, Snowflake);
            $crate::support::site::on_site!($name, upload, Snowflake.uploading());
        }
    )+};
}

macro_rules! on_site {
    ($name:ident, $test:ident, $dialect:ident $(.$kind:ident())?) => {
        #[tokio::test(flavor = "multi_thread")]
        async fn $test() {
            super::$name($crate::support::site::Site::new(snowplan::Dialect::$dialect)$(.$kind())?).await;
        }
    };
}
pub(crate) use on_both_engines;
pub(crate) use on_every_site;
pub(crate) use on_site;

pub(crate) struct Site {
    /// None once the program has a part, since it cannot open a DuckDB file that is open here.
    kept: Mutex<Option<Kept>>,
    folder: TempDir,
    backend: Backend,
    /// The files are local, though the engine is Snowflake.
    uploads: bool,
}

/// What takes longer to open than a small load takes to run.
struct Kept {
    duckdb: DuckDb,
    /// A loader with no engine, for the planner that it has ready.
    planner: Option<Loader>,
}

/// Those of sites that have ended. No two sites share one at a time, since they would share its locks.
static IDLE: Mutex<Vec<Loader>> = Mutex::new(Vec::new());

impl Drop for Kept {
    fn drop(&mut self) {
        IDLE.lock().unwrap().extend(self.planner.take());
    }
}

enum Backend {
    DuckDb,
    StandIn(Account),
    /// A throw-away schema in a real account.
    Live(String),
}

/// Shares compiled code between tests. The first caller compiles the planner, or all that start together would.
pub(crate) fn cache() -> PathBuf {
    static FILLED: Once = Once::new();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
    FILLED.call_once(|| {
        let mut plan = Command::new(env!("CARGO_BIN_EXE_snowplan"));
        plan.env("SNOWPLAN_CACHE", &folder).arg("plan").arg(repository().join("examples/orders/load.toml"));
        plan.output().unwrap();
    });
    folder
}

pub(crate) fn builder() -> LoaderBuilder {
    Loader::builder().cache(cache())
}

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The result of a DuckDB query, as the content of a Parquet file.
pub(crate) async fn parquet(query: &str) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("written");
    let sql = format!("COPY ({query}) TO '{}' (FORMAT parquet)", file.display());
    DuckDb::in_memory().connect(&SessionOptions::default()).await.unwrap().execute(&sql, &[]).await.unwrap();
    std::fs::read(file).unwrap()
}

/// The program, with nothing of this machine's settings.
pub(crate) fn program(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_snowplan"));
    command.current_dir(folder).env_clear().env("HOME", folder).env("SNOWPLAN_CACHE", cache());
    command.env("SSL_CERT_FILE", repository().join("tests/tools/root.pem"));
    command
}

/// The command's results and its messages.
#[track_caller]
pub(crate) fn exits(command: &mut Command, status: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [results, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{results}{messages}");
    (results, messages)
}

impl Site {
    /// A DuckDB file that snowplan creates is of a format too old for VARIANT and for triggers.
    pub(crate) async fn of_newest_format() -> Self {
        let [site, maker] = [Dialect::DuckDb; 2].map(Self::new);
        let file = site.folder().join("snowplan.duckdb");
        maker.sql(&format!("ATTACH '{}' AS made (STORAGE_VERSION 'v2.0.0')", file.display())).await;
        maker.sql("DETACH made").await;
        site
    }

    pub(crate) fn new(dialect: Dialect) -> Self {
        let backend = if dialect == Dialect::DuckDb {
            Backend::DuckDb
        } else {
            let account = Account::new();
            account.sql("CREATE STAGE landing");
            Backend::StandIn(account)
        };
        Self::on(backend)
    }

    fn on(backend: Backend) -> Self {
        let folder = TempDir::new().unwrap();
        let kept = Kept { duckdb: DuckDb::file(folder.path().join(DATABASE_FILE)), planner: None };
        Self { kept: Mutex::new(Some(kept)), folder, backend, uploads: false }
    }

    /// A Snowflake site whose files are local, so that loads upload them.
    pub(crate) fn uploading(self) -> Self {
        Self { uploads: true, ..self }
    }

    /// Whether its files are in a stage, and so are read by Snowflake.
    pub(crate) fn is_staged(&self) -> bool {
        self.dialect() == Dialect::Snowflake && !self.uploads
    }

    /// A new schema in the default connection's database. [`Site::remove`] drops it.
    pub(crate) async fn live() -> Self {
        let schema = format!("SNOWPLAN_TEST_{}", uuid::Uuid::new_v4().simple()).to_uppercase();
        let config = SnowflakeConfig::from_env(None).expect("--live needs a Snowflake connection");
        let mut session = Snowflake::new(config).connect(&SessionOptions::default()).await.unwrap();
        for sql in [format!("CREATE SCHEMA {schema}"), format!("CREATE STAGE {schema}.landing")] {
            session.execute(&sql, &[]).await.unwrap();
        }
        session.close().await.unwrap();
        Self::on(Backend::Live(schema))
    }

    pub(crate) async fn remove(&self) {
        if let Backend::Live(schema) = &self.backend {
            self.sql(&format!("DROP SCHEMA {schema}")).await;
        }
    }

    pub(crate) fn dialect(&self) -> Dialect {
        if matches!(self.backend, Backend::DuckDb) { Dialect::DuckDb } else { Dialect::Snowflake }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn account(&self) -> Option<&Account> {
        if let Backend::StandIn(account) = &self.backend { Some(account) } else { None }
    }

    /// The stand-in's database, or a name that stands for it where tags are skipped.
    pub(crate) fn database(&self) -> &str {
        self.account().map_or("governance", Account::database)
    }

    /// The Snowflake schema that loads go to.
    pub(crate) fn schema(&self) -> &str {
        if let Backend::Live(schema) = &self.backend { schema } else { "PUBLIC" }
    }

    /// From now on the DuckDB file is only open while a loader or a session lives, so that another process can take
    /// its turn. [`Site::program`] calls this.
    pub(crate) fn take_turns(&self) {
        self.kept.lock().unwrap().take();
    }

    fn duckdb(&self) -> DuckDb {
        match &*self.kept.lock().unwrap() {
            Some(kept) => kept.duckdb.clone(),
            None => DuckDb::file(self.folder().join(DATABASE_FILE)),
        }
    }

    fn snowflake(&self) -> Option<Snowflake> {
        match &self.backend {
            Backend::DuckDb => None,
            Backend::StandIn(account) => Some(Snowflake::new(account.config())),
            Backend::Live(schema) => Some(Snowflake::new(SnowflakeConfig::from_env(None).unwrap().with_schema(schema))),
        }
    }

    pub(crate) fn engine(&self) -> Box<dyn Engine> {
        self.snowflake().map_or_else(|| Box::new(self.duckdb()) as Box<dyn Engine>, |engine| Box::new(engine))
    }

    fn builder(&self) -> LoaderBuilder {
        self.snowflake().map_or_else(|| builder().engine(self.duckdb()), |engine| builder().engine(engine))
    }

    pub(crate) fn loader(&self) -> Loader {
        self.builder().build()
    }

    /// For loads that follow each other, and so need not be kept apart.
    pub(crate) fn shared_loader(&self) -> Loader {
        let (own, idle) = (self.builder(), || IDLE.lock().unwrap().pop().unwrap_or_else(|| builder().build()));
        match &mut *self.kept.lock().unwrap() {
            Some(kept) => own.build_beside(kept.planner.get_or_insert_with(idle)),
            None => own.build(),
        }
    }

    pub(crate) async fn session(&self) -> Box<dyn Session> {
        self.engine().connect(&SessionOptions::default()).await.unwrap()
    }

    /// `snowplan ARGS`, pointed at this site.
    pub(crate) fn program(&self, args: &[&str]) -> Command {
        self.take_turns();
        let mut command = program(self.folder());
        command.args(args);
        if let Some(account) = self.account() {
            command.envs(account.env()).arg("--snowflake");
        }
        command
    }

    fn location(&self, path: &str) -> PathBuf {
        match self.account().filter(|_| self.is_staged()) {
            Some(account) => account.root().join("internal").join(account.database()).join("PUBLIC/LANDING").join(path),
            None => self.folder().join(path),
        }
    }

    pub(crate) fn remove_file(&self, path: &str) {
        std::fs::remove_file(self.location(path)).unwrap();
    }

    /// Puts a file where [`Site::request`] looks for it: in the site's folder, or in its stage.
    pub(crate) fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.location(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
        if let Backend::Live(schema) = &self.backend
            && self.is_staged()
        {
            let target = format!("@{schema}.landing/{}", path.rsplit_once('/').map_or("", |(folder, _)| folder));
            let mut upload = Command::new(python());
            assert!(
                upload
                    .arg(repository().join("tests/tools/upload.py"))
                    .arg(file)
                    .arg(target)
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }

    /// Completes a request in TOML with a source that reads `path`, and gives its text.
    pub(crate) fn request_text(&self, toml: &str, path: &str) -> String {
        let mut request: toml::Table = toml.parse().unwrap();
        let source = request.entry("source").or_insert(toml::Table::new().into()).as_table_mut().unwrap();
        if source.contains_key("rows") || source.contains_key("url") {
            return toml.into();
        }
        if self.is_staged() {
            source.insert("stage".into(), format!("@landing/{path}").into());
        } else {
            source.insert("path".into(), path.into());
        }
        request.to_string()
    }

    pub(crate) fn request(&self, toml: &str, path: &str) -> Request {
        let mut request = snowplan::request::parse(&self.request_text(toml, path)).unwrap();
        request.folder = self.folder().into();
        request
    }

    /// Runs a statement on a connection of its own, which the stand-in does not log.
    pub(crate) async fn try_sql(&self, sql: &str) -> Result<Rows, String> {
        if let Some(account) = self.account() {
            return account.try_sql(sql);
        }
        let mut session = self.session().await;
        let rows = session.execute(sql, &[]).await.map_err(|error| error.message);
        session.close().await.unwrap();
        rows
    }

    pub(crate) async fn sql(&self, sql: &str) -> Rows {
        self.try_sql(sql).await.unwrap_or_else(|error| panic!("{error}\nin {sql}"))
    }

    /// The tables that another connection can see, in lower case, less the one of turns that each has on Snowflake.
    pub(crate) async fn tables(&self) -> Vec<String> {
        table_names(&self.sql("SHOW TABLES").await)
    }
}

/// As [`Site::tables`], with the session's temporary ones.
pub(crate) async fn tables_seen_by(session: &mut dyn Session) -> Vec<String> {
    table_names(&session.execute("SHOW TABLES", &[]).await.unwrap())
}

fn table_names(shown: &Rows) -> Vec<String> {
    let name = shown.columns.iter().position(|column| column == "name").unwrap();
    let names = shown.rows.iter().map(|row| row[name].as_deref().unwrap().to_lowercase());
    names.filter(|name| !name.starts_with("_snowplan_turn_")).collect()
}
