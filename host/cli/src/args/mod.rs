//! The command line's grammar.

use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use snowplan::{Dialect, Hazard, PipelineOptions};

mod short_form;
mod tables;

pub(crate) use self::short_form::ShortArgs;
pub(crate) use self::tables::{DiffArgs, EraseArgs, TableArgs, UndoArgs, VerifyArgs, WhyArgs};
use crate::commands::rule::{CheckArgs, RuleCommand};
use crate::overrides::Overrides;

/// Loads files into Snowflake or DuckDB: deduplicated, atomically, and with no leftover staging table.
#[derive(Parser)]
#[command(name = "snowplan", version, after_help = EXIT_STATUS)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

const EXIT_STATUS: &str =
    "Exit status: 0 done; 1 failed or refused, live rows unchanged; 2 bad request or usage; 3 outcome unknown.";

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Load a data file into a table, or run requests and pipelines
    Load(LoadArgs),
    /// Show what a request or a saved plan would do, with no connection
    Plan(PlanArgs),
    /// Survey the table and the files, and print what `plan --facts` needs
    Facts(FactsArgs),
    /// Run a saved plan, unless what it was made from has changed
    Apply(ApplyArgs),
    /// Show the rows that a load would change, or that a journaled run changed
    Diff(DiffArgs),
    /// Take a journaled run back: its rows, what is remembered of them, and its files
    Undo(UndoArgs),
    /// Tell a key's story: each change, with its run, file and line
    Why(WhyArgs),
    /// Compare the table with what all of the request's files give; exit 1 if they differ
    Verify(VerifyArgs),
    /// Remove a key from the table, its memory and its journal, and keep it out of later loads
    Erase(EraseArgs),
    /// List the loads that `record_runs` recorded, newest first
    Runs(RunsArgs),
    /// Check a Snowflake account: the login, privileges, an upload, and what loads assume
    Doctor(DoctorArgs),
    /// Write a commented request for data files, or for tables that exist
    Init(InitArgs),
    /// Print the JSON Schema of a request or of a saved plan
    Schema {
        /// What the schema describes
        #[arg(default_value = "request")]
        of: Document,
    },
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Write and try out rule plugins
    #[command(subcommand)]
    Rule(RuleCommand),
}

impl Command {
    /// Whether the rows come from standard input.
    pub(crate) fn is_piped(&self) -> bool {
        let is_dash = |load: &LoadArgs| load.short.table.is_some() && load.requests == [PathBuf::from("-")];
        matches!(self, Self::Load(load) if is_dash(load)) || self.source().is_some_and(SourceArgs::is_piped)
    }

    fn source(&self) -> Option<&SourceArgs> {
        match self {
            Self::Load(LoadArgs { source, .. })
            | Self::Plan(PlanArgs { source, .. })
            | Self::Facts(FactsArgs { source, .. })
            | Self::Rule(RuleCommand::Check(CheckArgs { source, .. })) => Some(source),
            Self::Diff(DiffArgs { table, .. }) | Self::Verify(VerifyArgs { table, .. }) => Some(&table.source),
            _ => None,
        }
    }
}

#[derive(Args)]
pub(crate) struct LoadArgs {
    /// Requests or pipelines, in TOML or JSON; with --table, data: files, a folder, a URL, a stage, or - for standard input
    #[arg(required = true, value_name = "REQUEST|DATA")]
    pub(crate) requests: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) short: ShortArgs,
    #[command(flatten)]
    pub(crate) pipeline: PipelineArgs,
    #[command(flatten)]
    pub(crate) engine: EngineArgs,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
    #[command(flatten)]
    pub(crate) force: ForceArgs,
    /// Run up to this many loads at once; those into one table keep their order
    #[arg(long, short, value_name = "N", default_value = "1")]
    pub(crate) jobs: NonZeroU16,
    #[command(flatten)]
    pub(crate) run: RunArgs,
}

#[derive(Args)]
pub(crate) struct ApplyArgs {
    /// A plan saved with `plan --format json`
    #[arg(value_name = "PLAN.json")]
    pub(crate) plan: PathBuf,
    /// Where the plan's request is now; only its folder and its inline rows are used
    #[arg(long, value_name = "FILE")]
    pub(crate) request: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) engine: EngineArgs,
    #[command(flatten)]
    pub(crate) run: RunArgs,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) deny: DenyArgs,
    /// Stage and check, report what the load would do, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Keep DuckDB within this much memory, such as 1GB or 512MiB, and spill the rest to disk
    #[arg(long, value_name = "SIZE", value_parser = size, conflicts_with = "snowflake")]
    pub(crate) memory_limit: Option<u64>,
    /// Print one JSON object for each load
    #[arg(long)]
    pub(crate) json: bool,
    /// Cancel a load that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    pub(crate) timeout: Option<u64>,
    /// Print a line for each step as it starts
    #[arg(long, short)]
    pub(crate) verbose: bool,
}

#[derive(Args)]
pub(crate) struct PlanArgs {
    /// A TOML or JSON request or pipeline, or a plan saved with `--format json`
    #[arg(value_name = "REQUEST|PLAN.json")]
    pub(crate) file: PathBuf,
    #[command(flatten)]
    pub(crate) short: ShortArgs,
    /// Where a saved plan's request is now
    #[arg(long, value_name = "FILE")]
    pub(crate) request: Option<PathBuf>,
    /// [default: that of the facts; else snowflake for a stage or URL, and duckdb for the rest]
    #[arg(long, value_parser = PossibleValuesParser::new(Dialect::ALL.iter().map(|dialect| dialect.name()))
        .try_map(|name| Dialect::from_name(&name).ok_or("unknown dialect")))]
    pub(crate) dialect: Option<Dialect>,
    /// Plan from these saved facts, with nothing assumed
    #[arg(long, value_name = "FILE")]
    pub(crate) facts: Option<PathBuf>,
    /// The id in the names of temporary objects [default: zeros]
    #[arg(long, value_name = "ID")]
    pub(crate) run_id: Option<String>,
    /// With --format summary: connect, and add the rows that the load would change
    #[arg(long)]
    pub(crate) diff: bool,
    #[command(flatten)]
    pub(crate) engine: EngineArgs,
    /// How to print the plan
    #[arg(long, default_value = "text")]
    pub(crate) format: PlanFormat,
    #[command(flatten)]
    pub(crate) pipeline: PipelineArgs,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
    #[command(flatten)]
    pub(crate) force: ForceArgs,
    #[command(flatten)]
    pub(crate) deny: DenyArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum PlanFormat {
    /// Every step, for people
    Text,
    /// Markdown for a pull request, with no SQL but the request's own
    Summary,
    /// A script
    Sql,
    /// For programs, and for `apply`
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Document {
    Request,
    Plan,
}

#[derive(Args)]
pub(crate) struct InitArgs {
    /// A data file, a folder or glob of them, a URL, or with --snowflake a stage
    #[arg(required_unless_present = "live_tables")]
    pub(crate) file: Option<String>,
    /// The one table to load into [default: named after the files; a folder may hold several]
    #[arg(long, value_name = "NAME")]
    pub(crate) table: Option<String>,
    /// Write a load for this table, which exists; 'SCHEMA.*' is all of a schema's. Repeat it for several
    #[arg(long = "from-table", value_name = "TABLE", conflicts_with = "table")]
    pub(crate) live_tables: Vec<String>,
    /// The request file to create, or - for standard output [default: the table's name, with .toml]
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) engine: EngineArgs,
}

#[derive(Args)]
pub(crate) struct FactsArgs {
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
    pub(crate) force: ForceArgs,
}

#[derive(Args)]
pub(crate) struct RunsArgs {
    /// The table, as a request names it [default: every table of the database]
    pub(crate) table: Option<String>,
    #[command(flatten)]
    pub(crate) engine: EngineArgs,
    /// List only the newest N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub(crate) limit: Option<u64>,
    /// Print one JSON object for each run
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct DoctorArgs {
    /// A TOML or JSON request or pipeline, whose privileges are checked too
    pub(crate) request: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) pipeline: PipelineArgs,
    /// The account to check: this connection, or else the default one or the SNOWFLAKE_* variables
    #[arg(long, value_name = "CONNECTION", num_args = 0..=1, value_parser = connection)]
    snowflake: Option<Option<String>>,
    /// Print the checks as JSON, with no secret or data
    #[arg(long)]
    pub(crate) json: bool,
}

impl DoctorArgs {
    /// None if no account is named.
    pub(crate) fn engine(&self) -> Option<EngineArgs> {
        Some(EngineArgs { duckdb: None, snowflake: Some(self.snowflake.clone()?) })
    }
}

#[derive(Args)]
#[group(multiple = false)]
pub(crate) struct EngineArgs {
    /// Use this DuckDB file [default: snowplan.duckdb]
    #[arg(long, value_name = "FILE")]
    pub(crate) duckdb: Option<PathBuf>,
    /// Use Snowflake: this connection, or else the default one or the SNOWFLAKE_* variables
    #[arg(long, value_name = "CONNECTION", num_args = 0..=1, value_parser = connection)]
    pub(crate) snowflake: Option<Option<String>>,
}

impl EngineArgs {
    /// As it was given, after a space.
    pub(crate) fn flag(&self) -> String {
        match (&self.duckdb, &self.snowflake) {
            (Some(file), _) => format!(" --duckdb {}", file.display()),
            (_, Some(name)) => name.iter().fold(" --snowflake".into(), |flag, name| format!("{flag} {name}")),
            (None, None) => String::new(),
        }
    }

    pub(crate) fn is_named(&self) -> bool {
        self.duckdb.is_some() || self.snowflake.is_some()
    }
}

#[derive(Args)]
pub(crate) struct SourceArgs {
    /// Read this local file, folder or glob in place of the request's source; - is standard input
    #[arg(long = "source", value_name = "PATH")]
    pub(crate) path: Option<String>,
}

impl SourceArgs {
    pub(crate) fn is_piped(&self) -> bool {
        self.path.as_deref() == Some("-")
    }
}

#[derive(Args)]
pub(crate) struct PipelineArgs {
    /// The value of a variable, in place of its default; repeat it for several
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub(crate) variables: Vec<(String, String)>,
    /// Take only the loads into this table; repeat it for several
    #[arg(long, value_name = "TABLE")]
    pub(crate) only: Vec<String>,
}

impl PipelineArgs {
    pub(crate) fn options(&self) -> PipelineOptions {
        let options = self.only.iter().fold(PipelineOptions::default(), PipelineOptions::only);
        self.variables.iter().fold(options, |options, (name, value)| options.variable(name, value))
    }
}

#[derive(Args)]
pub(crate) struct ForceArgs {
    /// Load files even if they are recorded as loaded
    #[arg(long = "force")]
    pub(crate) is_set: bool,
    /// Record the files as loaded, and load no row: for a table that another loader has filled
    #[arg(long, conflicts_with = "is_set")]
    pub(crate) mark_loaded: bool,
}

impl ForceArgs {
    pub(crate) fn with<'a>(&self, source: &'a SourceArgs) -> Overrides<'a> {
        Overrides {
            source: source.path.as_deref(),
            force: self.is_set,
            mark_loaded: self.mark_loaded,
            ..Overrides::default()
        }
    }
}

#[derive(Args)]
pub(crate) struct DenyArgs {
    /// Fail, with nothing changed, if a step has this hazard; repeat it, or separate several with commas
    #[arg(long = "deny", value_name = "HAZARD", value_delimiter = ',',
        value_parser = PossibleValuesParser::new(Hazard::ALL.iter().map(|hazard| hazard.name()))
            .try_map(|name| Hazard::from_name(&name).ok_or("unknown hazard")))]
    pub(crate) hazards: Vec<Hazard>,
}

/// The name is optional, so a request that follows the flag would be taken for it.
fn connection(text: &str) -> Result<String, String> {
    if text.ends_with(".toml") || text.ends_with(".json") {
        return Err(format!("that is a file, and no connection's name; put the flag after it: {text} --snowflake"));
    }
    Ok(text.into())
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE, such as ds=2026-01-02")
}

/// In bytes. A number with no unit is refused, since it could be meant as any.
fn size(text: &str) -> Result<u64, &'static str> {
    let size = text.parse::<bytesize::ByteSize>().ok().filter(|_| text.ends_with(char::is_alphabetic));
    let bytes = size.map(|size| size.as_u64()).filter(|bytes| (1_000_000..10_u64.pow(18)).contains(bytes));
    bytes.ok_or("write at least 1MB, in MB, GB, TB, MiB, GiB or TiB, such as 1.5GB")
}
