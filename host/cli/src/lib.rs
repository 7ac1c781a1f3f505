//! The `snowplan` command: a thin layer over the library. The Python wheel holds it too, and shares what is public here,
//! so that both read the environment alike. None of that is stable.

mod args;
mod commands;
mod outcome;
mod output;
mod overrides;
mod paths;
mod progress;
mod setup;
mod short_form;
mod signals;
mod stdin;

use clap::Parser;

use self::args::{Cli, Command};
use self::commands::{apply, doctor, init, inspect, load, rule, runs};
pub use self::outcome::error_json;
pub use self::overrides::{Overrides, redirect};
pub use self::paths::for_plan as path_for_plan;
pub use self::setup::offline;
use crate::commands::tables;

/// Gives the exit status.
// The work is done on blocking threads. One worker for each core would only use up a capped address space.
#[tokio::main(worker_threads = 2)]
pub async fn run(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> u8 {
    let command = Cli::parse_from(arguments).command;
    // Before anything else, while Ctrl-C still ends the program.
    if command.is_piped()
        && let Err(status) = stdin::take()
    {
        return status as u8;
    }
    let outcome = match command {
        Command::Load(args) => Ok(load::run(args).await),
        Command::Plan(args) => inspect::plan(args).await,
        Command::Facts(args) => inspect::facts(args).await,
        Command::Apply(args) => Ok(apply::run(args).await),
        Command::Diff(args) => tables::diff(args).await,
        Command::Undo(args) => tables::undo(args).await,
        Command::Why(args) => tables::why(args).await,
        Command::Verify(args) => tables::verify(args).await,
        Command::Erase(args) => tables::erase(args).await,
        Command::Runs(args) => runs::run(args).await,
        Command::Doctor(args) => doctor::run(args).await,
        Command::Init(args) => init::run(args).await,
        Command::Schema { of } => Ok(inspect::schema(of)),
        Command::Completions { shell } => Ok(inspect::completions(shell)),
        Command::Rule(command) => rule::run(command).await,
    };
    outcome.unwrap_or_else(|error| output::failure(&error)) as u8
}
