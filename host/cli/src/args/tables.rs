//! The arguments of the commands that look into a table, or take something out of it.

use std::path::PathBuf;

use clap::Args;

use super::{DenyArgs, EngineArgs, PipelineArgs, ShortArgs, SourceArgs, size};

#[derive(Args)]
pub(crate) struct TableArgs {
    /// A TOML or JSON request or pipeline
    pub(crate) request: PathBuf,
    #[command(flatten)]
    pub(crate) short: ShortArgs,
    #[command(flatten)]
    pub(crate) pipeline: PipelineArgs,
    #[command(flatten)]
    pub(crate) engine: EngineArgs,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
    #[command(flatten)]
    pub(crate) deny: DenyArgs,
    /// Print the statements, and run none of them
    #[arg(long, conflicts_with = "json")]
    pub(crate) plan: bool,
    /// Print JSON, one object to a line
    #[arg(long)]
    pub(crate) json: bool,
    /// Show up to N rows of each action [default: 10; with --json, all]
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<u64>,
    /// Keep DuckDB within this much memory, such as 1GB or 512MiB, and spill the rest to disk
    #[arg(long, value_name = "SIZE", value_parser = size, conflicts_with = "snowflake")]
    pub(crate) memory_limit: Option<u64>,
    /// Cancel it if it takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    pub(crate) timeout: Option<u64>,
    /// Print a line for each step as it starts
    #[arg(long, short)]
    pub(crate) verbose: bool,
}

#[derive(Args)]
pub(crate) struct DiffArgs {
    #[command(flatten)]
    pub(crate) table: TableArgs,
    /// Show what this run changed: its id, the start of it, or last
    #[arg(long, value_name = "RUN")]
    pub(crate) run: Option<String>,
    /// Count files even if they are recorded as loaded
    #[arg(long, conflicts_with = "run")]
    pub(crate) force: bool,
}

#[derive(Args)]
pub(crate) struct UndoArgs {
    #[command(flatten)]
    pub(crate) table: TableArgs,
    /// The run to take back: its id, the start of it, or last
    #[arg(long, value_name = "RUN", default_value = "last")]
    pub(crate) run: String,
    /// Take back the runs that came after it too
    #[arg(long)]
    pub(crate) and_later: bool,
    /// Show what it would change, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
pub(crate) struct VerifyArgs {
    #[command(flatten)]
    pub(crate) table: TableArgs,
    /// Pass the rows that no file explains
    #[arg(long)]
    pub(crate) allow_extra: bool,
}

#[derive(Args)]
pub(crate) struct WhyArgs {
    #[command(flatten)]
    pub(crate) table: TableArgs,
    /// The key's columns, with their values; in a table with no key, any columns
    #[arg(required = true, value_name = "KEY=VALUE", value_parser = key)]
    pub(crate) key: Vec<(String, String)>,
}

#[derive(Args)]
pub(crate) struct EraseArgs {
    #[command(flatten)]
    pub(crate) of: WhyArgs,
    /// Count what it would remove, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Do not ask on a terminal
    #[arg(long, short)]
    pub(crate) yes: bool,
}

fn key(text: &str) -> Result<(String, String), &'static str> {
    super::variable(text).map_err(|_| "write KEY=VALUE, such as id=7")
}
