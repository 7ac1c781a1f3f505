//! Builds loaders and requests from arguments and the environment. The library reads neither by itself.

use std::env;
use std::path::{Path, PathBuf};

use snowplan::request::Source;
use snowplan::{DuckDb, Error, Loader, LoaderBuilder, Pipeline, Request, Snowflake, SnowflakeConfig};

use crate::args::{EngineArgs, SourceArgs};
use crate::{paths, stdin};

pub fn offline() -> LoaderBuilder {
    let home = || variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let builder = stdin::spooled().into_iter().fold(Loader::builder(), LoaderBuilder::input);
    match variable("SNOWPLAN_CACHE").map(PathBuf::from).or_else(|| Some(home()?.join("snowplan"))) {
        Some(folder) => builder.cache(folder),
        None => builder,
    }
}

pub(crate) fn connected(engine: &EngineArgs, memory_limit: Option<u64>) -> Result<Loader, Error> {
    let builder = match &engine.snowflake {
        Some(connection) => offline().engine(Snowflake::new(SnowflakeConfig::from_env(connection.as_deref())?)),
        None => {
            let database = DuckDb::file(engine.duckdb.as_deref().unwrap_or(Path::new("snowplan.duckdb")));
            offline().engine(memory_limit.into_iter().fold(database, DuckDb::memory_limit))
        }
    };
    Ok(builder.build())
}

pub(crate) fn request(path: &Path, source: &SourceArgs) -> Result<Request, Error> {
    Ok(completed(snowplan::request::read(path)?, source.path.as_deref()))
}

/// With what the environment and `--source` say.
fn completed(mut request: Request, local: Option<&str>) -> Request {
    let (database, schema) = (variable("GOVERNANCE_DATABASE"), variable("GOVERNANCE_SCHEMA"));
    if request.tag_schema.is_none() && (database.is_some() || schema.is_some()) {
        let (database, schema) = (database.as_deref().unwrap_or("governance"), schema.as_deref().unwrap_or("public"));
        request.tag_schema = Some(format!("{database}.{schema}"));
    }
    if let Some(local) = local {
        let source = &mut request.source;
        // Spelled as the request spells its own, since loaded files are recorded by name.
        let climbs = source.path.as_ref().is_some_and(|own| own.starts_with("../"));
        let path = match stdin::spooled() {
            Some(input) => input.path_for(source),
            None if climbs => paths::for_new_request(local, &request.folder),
            None => paths::for_request(local, &request.folder),
        };
        redirect(source, path);
    }
    request
}

/// Gives each of its requests what the environment, `--source` and `--force` say.
pub fn complete(mut pipeline: Pipeline, source: Option<&str>, force: bool) -> Pipeline {
    for request in pipeline.requests_mut() {
        *request = completed(std::mem::take(request), source);
        request.force |= force;
    }
    pipeline
}

pub fn redirect(source: &mut Source, path: String) {
    source.path = Some(path);
    // These pick the real files, and a sample has names of its own.
    (source.stage, source.url, source.storage_integration) = (None, None, None);
    (source.rows, source.files, source.pattern) = (None, None, None);
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
