//! MinIO and Azurite, which check signatures and were written by others.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::site::repository;
use super::standin::python;

pub(crate) struct ObjectServer {
    process: Child,
    pub(crate) greeting: Value,
}

impl ObjectServer {
    pub(crate) fn minio() -> Self {
        Self::start("minio", "minio-2025.01.20.14.49.07/bin/minio")
    }

    pub(crate) fn azurite() -> Self {
        Self::start("azurite", "azurite-3.35.0/node_modules/.bin/azurite-blob")
    }

    /// `program` is a path within the cache of `./dev`.
    fn start(kind: &str, program: &str) -> Self {
        let variable = |name| std::env::var_os(name).map(PathBuf::from);
        let caches = variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".cache"));
        let program = variable("SNOWPLAN_DEV_CACHE").unwrap_or(caches.join("snowplan-dev")).join(program);
        assert!(program.exists(), "{} is missing: install micromamba and npm, and run ./dev test", program.display());
        let mut command = Command::new(python());
        command.arg(repository().join("tests/tools/object_server.py")).arg(kind).arg(program);
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut server = Self { process, greeting: Value::Null };
        server.greeting = serde_json::from_str(&server.line()).expect("the server did not start");
        server
    }

    /// Copies a folder, under its own name, into the private bucket `lake`.
    pub(crate) fn store(&mut self, folder: &Path) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{}", folder.display()).unwrap();
        assert_eq!(self.line(), "\n");
    }

    /// Those that open that bucket.
    pub(crate) fn variables(&self) -> Vec<(String, String)> {
        let variables = self.greeting["variables"].as_object().unwrap();
        variables.iter().map(|(name, value)| (name.clone(), value.as_str().unwrap().into())).collect()
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        BufReader::new(self.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        line
    }
}

impl Drop for ObjectServer {
    fn drop(&mut self) {
        // Closes its standard input first, which stops it.
        let _ = self.process.wait();
    }
}
