//! `snowplan rule`.

mod scaffold;

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use snowplan::request::Qualify;
use snowplan::{Dialect, Error, PlanOptions};

use crate::args::SourceArgs;
use crate::output::{self, Status};
use crate::overrides::Overrides;
use crate::setup;

#[derive(clap::Subcommand)]
pub(crate) enum RuleCommand {
    /// Write a Rust project for a new rule, with a unit test and a sample load
    New {
        /// The folder to create, which also names the rule
        name: PathBuf,
    },
    /// Show a rule's decision for a request, its SQL and what it cost, with no connection
    Check(CheckArgs),
}

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    /// A .wasm file, tried in place of the request's own
    plugin: PathBuf,
    /// A TOML or JSON request file, for the columns, keys and options
    request: PathBuf,
    /// [default: snowflake for a stage or URL, and duckdb for the rest]
    #[arg(long, value_parser = PossibleValuesParser::new(Dialect::ALL.iter().map(|dialect| dialect.name()))
        .try_map(|name| Dialect::from_name(&name).ok_or("unknown dialect")))]
    dialect: Option<Dialect>,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
}

pub(crate) async fn run(command: RuleCommand) -> Result<Status, Error> {
    match command {
        RuleCommand::New { name } => Ok(scaffold::create(&name)),
        RuleCommand::Check(args) => check(args).await,
    }
}

async fn check(args: CheckArgs) -> Result<Status, Error> {
    let mut request = snowplan::request::read(&args.request)?;
    Overrides { source: args.source.path.as_deref(), ..Overrides::default() }.complete_one(&mut request)?;
    let qualify = request.qualify.get_or_insert_with(Qualify::default);
    qualify.plugin = from_working_directory(&args.plugin);
    // A check is how a new build gets its pin, so the old one must not stop it.
    let pin = qualify.sha256.take();
    let options = args.dialect.into_iter().fold(PlanOptions::default(), PlanOptions::dialect);
    let checked = setup::offline().build().check_rule(&request, options).await?;
    if pin.is_some_and(|pin| !pin.eq_ignore_ascii_case(checked.sha256())) {
        output::message("warning: the request pins another sha256, so a load would refuse this file");
    }
    Ok(output::result(checked))
}

/// It was typed at the shell, so it does not start at the request's folder.
fn from_working_directory(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into()
}
