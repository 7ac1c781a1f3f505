//! Has sqlfluff parse Snowflake statements.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use super::loads::sent;
use super::site::{Site, repository};
use super::standin::python;

/// Parsers are slow to start, so tests hand them on. Each stops when its input closes at exit.
static IDLE: Mutex<Vec<Child>> = Mutex::new(Vec::new());

fn start() -> Child {
    let mut command = Command::new(python());
    command.arg(repository().join("tests/tools/parse_sql.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
    command.arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("parsed")).spawn().unwrap()
}

/// Whether all of them parse, and what was said.
pub(crate) fn sqlfluff(statements: &[String]) -> (bool, String) {
    let idle = IDLE.lock().unwrap().pop();
    let mut parser = idle.unwrap_or_else(start);
    writeln!(parser.stdin.as_mut().unwrap(), "{}", serde_json::to_string(statements).unwrap()).unwrap();
    let mut line = String::new();
    BufReader::new(parser.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let faults: Vec<String> = serde_json::from_str(&line).expect("sqlfluff did not answer");
    IDLE.lock().unwrap().push(parser);
    (faults.is_empty(), faults.join("\n"))
}

/// Whatever loads have sent to the site, if it is on the stand-in, must parse.
pub(crate) fn assert_sent_parses(site: &Site) {
    if site.account().is_some() {
        assert_parses(&sent(site));
    }
}

pub(crate) fn assert_parses(statements: &[String]) {
    let (parsed, report) = sqlfluff(statements);
    assert!(parsed, "{report}");
}
