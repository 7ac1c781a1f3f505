//! A loading service on loopback, with no authentication. Its arguments are the port, the data folder, and a DuckDB file
//! or `--snowflake`.
//!
//! ```sh
//! ./dev cargo run --no-default-features --features duckdb,snowflake --package snowplan --example service -- 8080 examples/orders orders.duckdb
//! curl -N -H 'Content-Type: application/toml' --data-binary @examples/orders/load.toml http://127.0.0.1:8080/loads
//! ```
//!
//! It answers in lines of JSON, whose `event` is `surveying`, `step` or `restarting`. The last is `loaded` with a `report`,
//! or `failed` with `kind`, `retryable` and `message`.

mod app;

use std::error::Error;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::ExitCode;

use snowplan::{DuckDb, Loader, Snowflake, SnowflakeConfig};
use tokio::net::TcpListener;

const USAGE: &str = "usage: service PORT DATA_FOLDER (DUCKDB_FILE | --snowflake)";

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = serve().await else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

async fn serve() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [port, data, engine] = &arguments[..] else { return Err(USAGE.into()) };
    let port: u16 = port.to_string_lossy().parse().map_err(|_| USAGE)?;
    let loader = if engine == "--snowflake" {
        Loader::builder().engine(Snowflake::new(SnowflakeConfig::from_env(None)?))
    } else {
        Loader::builder().engine(DuckDb::file(engine))
    };
    // Callers are not authenticated, so only this machine may reach it.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.map_err(|error| format!("cannot listen on port {port}: {error}; 0 picks a free one"))?;
    println!("http://{}/loads", listener.local_addr()?);
    Ok(axum::serve(listener, app::router(loader, Path::new(data))).await?)
}
