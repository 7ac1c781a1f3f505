//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use anstyle::AnsiColor;
use indicatif::MultiProgress;
use snowplan::{Error, ErrorKind};

use crate::short_form;

/// What is running. It is hidden unless standard error is a terminal.
pub(crate) static STATUS_LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Ordered by how much attention it needs, so that the worst of several loads decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Done = 0,
    Failed = 1,
    BadRequest = 2,
    OutcomeUnknown = 3,
}

pub(crate) fn result(text: impl Display) -> Status {
    // JSON and TOML read this spelling back as the character, which they would otherwise leave raw beyond ASCII.
    let text = text.to_string().replace("\r\n", "\n");
    write_result(io::stdout(), escaped(&text, |c| format!("\\u{:04x}", u32::from(c))))
}

/// Loses its colours where they are not wanted.
pub(crate) fn coloured_result(text: impl Display) -> Status {
    write_result(anstream::stdout(), text)
}

/// A reader that has gone away, as `head` does, is no fault.
fn write_result(mut stdout: impl Write, text: impl Display) -> Status {
    let written = STATUS_LINES.suspend(|| writeln!(stdout, "{}", text.to_string().trim_end()));
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            message(format!("error: cannot write the result: {error}"));
            Status::Failed
        }
        _ => Status::Done,
    }
}

pub(crate) fn message(text: impl Display) {
    let mut text = printable(&short_form::reworded(&text.to_string()));
    for (label, colour) in [("error:", AnsiColor::Red), ("warning:", AnsiColor::Yellow)] {
        if let Some(rest) = text.strip_prefix(label) {
            let style = colour.on_default().bold();
            text = format!("{style}{label}{style:#}{rest}");
        }
    }
    let _nowhere_to_report = STATUS_LINES.suspend(|| anstream::stderr().write_all((text + "\n").as_bytes()));
}

/// Messages quote names from files, which must not be able to steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    escaped(text, |c| c.escape_default().to_string())
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut safe = String::new();
    for c in text.chars() {
        if (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            safe.push_str(&escape(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

pub(crate) fn failure(error: &Error) -> Status {
    message(format!("error: {error}"));
    status(error)
}

pub(crate) fn status(error: &Error) -> Status {
    match error.kind() {
        ErrorKind::BadRequest => Status::BadRequest,
        ErrorKind::OutcomeUnknown => Status::OutcomeUnknown,
        _ => Status::Failed,
    }
}
