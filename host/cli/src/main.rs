//! The `snowplan` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(snowplan_cli::run(std::env::args_os()))
}
