//! What a new user meets: a file on the command line, `init`, and what is printed.

mod init;
mod output;
mod short_form;

use crate::support::site::{Site, exits};

/// Runs `snowplan LINE` as a shell would, with the site's engine. Gives its results and its messages.
#[track_caller]
fn typed(site: &Site, line: &str, status: i32) -> (String, String) {
    let program = site.program(&[]);
    let mut shell = std::process::Command::new("/bin/sh");
    let variables = program.get_envs().filter_map(|(name, value)| Some((name, value?)));
    shell.current_dir(site.folder()).env_clear().envs(variables);
    exits(
        shell.arg("-c").arg(format!("\"$0\" {line} \"$@\"")).arg(program.get_program()).args(program.get_args()),
        status,
    )
}

/// A folder or a file of the site, as one would type it.
fn place(site: &Site, path: &str) -> String {
    if site.is_staged() { format!("@landing/{path}") } else { path.into() }
}
