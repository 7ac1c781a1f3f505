//! Builds loaders and requests from arguments and the environment. The library reads neither by itself.

use std::env;
use std::path::{Path, PathBuf};

use snowplan::{DuckDb, Error, Loader, LoaderBuilder, Snowflake, SnowflakeConfig};

use crate::args::EngineArgs;
use crate::stdin;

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

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
