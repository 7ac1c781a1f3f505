//! The Snowflake stand-in: two servers for the whole test binary, and an account on one for each test.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use snowplan::{Rows, SnowflakeConfig, SnowflakeCredential};

use super::site::repository;

const ACCOUNT: &str = "standin";
const PASSWORD: &str = "stand-in-password";
const RETRIES: u32 = 3;
const RETRY_PAUSE_MS: u64 = 10;

struct Server {
    port: u16,
    root: PathBuf,
    /// Holds the server's standard input, whose closing at exit stops it.
    _process: Child,
}

/// A Python process keeps only one core busy.
static SERVERS: LazyLock<[Server; 2]> = LazyLock::new(|| [start(), start()]);
static ACCOUNTS: AtomicUsize = AtomicUsize::new(0);

fn start() -> Server {
    let root = tempfile::Builder::new().prefix("snowplan-standin-").tempdir().unwrap().keep();
    // A static is never dropped, so the shell removes the folder once the server has stopped.
    let mut process = Command::new("sh")
        .args(["-c", r#"trap 'rm -rf "$1"' EXIT INT TERM; "$0" -m standin --root "$1" --answers "$2""#, &python()])
        .args([&root, &Path::new(env!("CARGO_TARGET_TMPDIR")).join("answers")])
        .current_dir(repository().join("tests"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let greeting: Value = serde_json::from_str(&line).expect("the stand-in did not start");
    Server { port: greeting["port"].as_u64().unwrap().try_into().unwrap(), root, _process: process }
}

/// Runs a script that writes files.
pub(crate) fn run_python(folder: &std::path::Path, script: &str) {
    assert!(Command::new(python()).args(["-c", script]).current_dir(folder).status().unwrap().success());
}

pub(crate) fn python() -> String {
    std::env::var("SNOWPLAN_TEST_PYTHON").expect("SNOWPLAN_TEST_PYTHON is not set: run the tests with ./dev test")
}

/// Sends one request to the stand-in and gives the whole response.
fn exchange(port: u16, head: &str, body: &[u8]) -> Vec<u8> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let head = format!("{head}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut response = Vec::new();
    // A dropped connection is one of the stand-in's faults.
    let _ = stream.read_to_end(&mut response);
    response
}

fn control(port: u16, method: &str, target: &str, body: &Value) -> Value {
    let head = format!("{method} /control/{target} HTTP/1.0\r\nContent-Type: application/json\r\n");
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let response = String::from_utf8(exchange(port, &head, body.as_bytes())).unwrap();
    assert_eq!(response.split(' ').nth(1), Some("200"), "{target} {body}: {response}");
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
}

/// A user and an empty database that no other test shares. The log and the faults are that user's.
pub(crate) struct Account {
    server: &'static Server,
    user: String,
    database: String,
}

impl Account {
    pub(crate) fn new() -> Self {
        Self::on(&SERVERS[ACCOUNTS.fetch_add(1, Ordering::Relaxed) % SERVERS.len()])
    }

    /// Another user and database, which this user can reach.
    pub(crate) fn neighbour(&self) -> Self {
        Self::on(self.server)
    }

    fn on(server: &'static Server) -> Self {
        let id = uuid::Uuid::new_v4().simple().to_string()[..12].to_uppercase();
        let account = Self { server, user: format!("USER_{id}"), database: format!("DB_{id}") };
        let reply =
            control(server.port, "POST", "sql", &json!({ "sql": format!("CREATE DATABASE {}", account.database) }));
        assert_eq!(reply["success"], true, "{reply}");
        account
    }

    /// Settings for the library, with quick retries.
    pub(crate) fn config(&self) -> SnowflakeConfig {
        self.config_for(SnowflakeCredential::password(PASSWORD, None))
    }

    pub(crate) fn config_for(&self, credential: SnowflakeCredential) -> SnowflakeConfig {
        SnowflakeConfig::new(ACCOUNT, &self.user, credential)
            .with_endpoint(format!("http://127.0.0.1:{}", self.server.port))
            .with_database(&self.database)
            .with_schema("PUBLIC")
            .with_warehouse("LOAD")
            .with_retries(RETRIES, Duration::from_millis(RETRY_PAUSE_MS))
    }

    /// The same settings for the program. They also blank the developer's own connections and proxies.
    pub(crate) fn env(&self) -> Vec<(String, String)> {
        let inherited = std::env::vars().map(|(name, _)| name).filter(|name| {
            name.starts_with("SNOWFLAKE_") || name.to_uppercase().ends_with("_PROXY") || name.ends_with("_PASSPHRASE")
        });
        let own = [
            ("SNOWFLAKE_HOME", self.root().join("no-settings").display().to_string()),
            ("SNOWFLAKE_ACCOUNT", ACCOUNT.into()),
            ("SNOWFLAKE_USER", self.user.clone()),
            ("SNOWFLAKE_PASSWORD", PASSWORD.into()),
            ("SNOWFLAKE_PROTOCOL", "http".into()),
            ("SNOWFLAKE_HOST", "127.0.0.1".into()),
            ("SNOWFLAKE_PORT", self.server.port.to_string()),
            ("SNOWFLAKE_DATABASE", self.database.clone()),
            ("SNOWFLAKE_SCHEMA", "PUBLIC".into()),
            ("SNOWFLAKE_WAREHOUSE", "LOAD".into()),
            ("SNOWPLAN_RETRIES", RETRIES.to_string()),
            ("SNOWPLAN_RETRY_PAUSE_MS", RETRY_PAUSE_MS.to_string()),
        ];
        inherited.map(|name| (name, String::new())).chain(own.map(|(name, value)| (name.into(), value))).collect()
    }

    pub(crate) fn database(&self) -> &str {
        &self.database
    }

    /// The folder that holds the stand-in's stages and buckets, for all accounts.
    pub(crate) fn root(&self) -> &Path {
        &self.server.root
    }

    /// Runs one statement, which must succeed, in this database on a session that is not in the log.
    #[track_caller]
    pub(crate) fn sql(&self, sql: &str) -> Rows {
        self.try_sql(sql).unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    /// The same, with a failure as `code: message`.
    pub(crate) fn try_sql(&self, sql: &str) -> Result<Rows, String> {
        let reply = control(self.server.port, "POST", "sql", &json!({ "sql": sql, "database": self.database }));
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if reply["success"] != true {
            return Err(format!("{}: {}", text(&reply["code"]), text(&reply["message"])));
        }
        let columns = reply["data"]["rowtype"].as_array().unwrap().iter().map(|column| text(&column["name"]));
        Ok(Rows { columns: columns.collect(), rows: serde_json::from_value(reply["data"]["rowset"].clone()).unwrap() })
    }

    /// The lists `logins`, `statements` and `requests`, and the counts `logouts`, `renewals`, `heartbeats`, `aborts`
    /// and `open_sessions`.
    pub(crate) fn log(&self) -> Value {
        control(self.server.port, "GET", &format!("log?user={}", self.user), &Value::Null)
    }

    /// Replaces the pending faults with this list.
    pub(crate) fn faults(&self, faults: Value) {
        control(self.server.port, "POST", "faults", &json!({ "user": self.user, "faults": faults }));
    }

    /// Sets how PUT is answered: the `cloud`, and replacements for fields of the reply.
    pub(crate) fn storage(&self, mut settings: Value) {
        settings["user"] = self.user.clone().into();
        control(self.server.port, "POST", "storage", &settings);
    }

    /// How many requests a `hold` fault is keeping.
    pub(crate) fn held(&self) -> u64 {
        control(self.server.port, "GET", &format!("held?user={}", self.user), &Value::Null)["held"].as_u64().unwrap()
    }

    /// Stands for the minutes after which Snowflake aborts a transaction whose client has gone.
    pub(crate) fn idle(&self) {
        control(self.server.port, "POST", "idle", &json!({ "user": self.user }));
    }

    pub(crate) fn release(&self) {
        control(self.server.port, "POST", "release", &json!({ "user": self.user }));
    }
}

/// A request that reached a [`Proxy`].
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) url: String,
    pub(crate) body: Value,
    pub(crate) is_for_stand_in: bool,
    headers: Vec<(String, String)>,
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<String> {
        reqwest::Url::parse(&self.url).unwrap().query_pairs().find(|(key, _)| key == name).map(|(_, v)| v.into())
    }
}

type Answer = (&'static str, fn(&Seen) -> Value);

/// An HTTP proxy that records what is on the wire. It passes requests to the stand-in and to nowhere else.
#[derive(Clone)]
pub(crate) struct Proxy {
    port: u16,
    seen: Arc<Mutex<Vec<Seen>>>,
    answers: Arc<Mutex<Vec<Answer>>>,
}

impl Proxy {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default(), answers: Arc::default() };
        let server = proxy.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(&stream));
            }
        });
        proxy
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The requests so far whose URL contains `part`.
    pub(crate) fn seen(&self, part: &str) -> Vec<Seen> {
        self.seen.lock().unwrap().iter().filter(|seen| seen.url.contains(part)).cloned().collect()
    }

    /// From now on, answers requests whose URL contains `part` in the stand-in's place.
    pub(crate) fn answer(&self, part: &'static str, reply: fn(&Seen) -> Value) {
        self.answers.lock().unwrap().push((part, reply));
    }

    fn serve(&self, mut stream: &TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let (method, url) = first.strip_suffix(" HTTP/1.1")?.split_once(' ')?;
        let headers = lines.filter_map(|line| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.into())));
        let target = url.strip_prefix("http://127.0.0.1:").and_then(|rest| rest.split_once('/'));
        let target = target.and_then(|(port, path)| Some((port.parse().ok()?, path)));
        // Chunks come from a second port, as Snowflake's come from cloud storage.
        let target = target
            .filter(|&(port, path)| SERVERS.iter().any(|server| server.port == port) || path.starts_with("chunks/"));
        let is_for_stand_in = target.is_some();
        let mut seen = Seen { url: url.into(), body: Value::Null, is_for_stand_in, headers: headers.collect() };
        let mut body = vec![0; seen.header("content-length").map_or(Some(0), |length| length.parse().ok())?];
        reader.read_exact(&mut body).ok()?;
        seen.body = serde_json::from_slice(&body).unwrap_or_default();
        self.seen.lock().unwrap().push(seen.clone());

        let answer = self.answers.lock().unwrap().iter().find(|(part, _)| url.contains(part)).copied();
        let response = if let Some((_, reply)) = answer {
            format!("HTTP/1.0 200 OK\r\n\r\n{}", reply(&seen)).into_bytes()
        } else {
            let passed = seen.headers.iter().filter(|(name, _)| name != "content-length" && name != "connection");
            let passed: String = passed.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            let (port, path) = target?;
            exchange(port, &format!("{method} /{path} HTTP/1.0\r\n{passed}"), &body)
        };
        stream.write_all(&response).ok()
    }
}
