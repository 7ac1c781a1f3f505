//! `--source -`. Standard input can be read only once, so every request of a command shares one copy.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;

use snowplan::Input;

use crate::output::{self, Status};

static SPOOLED: OnceLock<Input> = OnceLock::new();

/// Reads it to its end, or says why not.
pub(crate) fn take() -> Result<(), Status> {
    if io::stdin().is_terminal() {
        output::message(
            "error: the rows are to come from standard input, which is a terminal\n  \
             help: pipe them in, or redirect a file with <",
        );
        return Err(Status::BadRequest);
    }
    let redirected = std::fs::metadata("/dev/stdin").ok().filter(|found| found.is_file());
    let input = Input::spool(io::stdin().lock(), redirected.map(|found| found.len()));
    let input = input.map_err(|error| output::failure(&error))?;
    SPOOLED.get_or_init(|| input);
    Ok(())
}

/// None unless it has been taken.
pub(crate) fn spooled() -> Option<Input> {
    SPOOLED.get().cloned()
}
