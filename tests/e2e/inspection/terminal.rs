//! What a terminal gets, and a pipe does not.

use std::io::Read;
use std::process::{Command, Stdio};

use serde_json::json;
use snowplan::Dialect;

use super::{offline, succeeds};
use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, repository};
use crate::support::standin::python;

pub(crate) fn on_terminal(program: &Command) -> Command {
    let mut command = Command::new(python());
    command.arg(repository().join("tests/tools/on_terminal.py")).arg(program.get_program()).args(program.get_args());
    let variables = program.get_envs().filter_map(|(name, value)| Some((name, value?)));
    command.current_dir(program.get_current_dir().unwrap()).env_clear().envs(variables).env("TERM", "xterm");
    command
}

#[test]
fn a_plan_is_coloured_on_a_terminal_unless_that_is_unwanted() {
    let site = Site::new(Dialect::DuckDb);
    site.put("load.toml", "table = 't'\nsource.rows = [{ \"a\\u001b[2J\" = 1 }]");
    let mut plan = offline(site.folder(), &["plan", "load.toml"]);
    let shown = |command: &mut Command| succeeds(command).replace("\r\n", "\n");
    let (plain, coloured) = (shown(&mut plan), shown(&mut on_terminal(&plan)));
    assert!(!plain.contains('\x1b') && coloured.contains("\x1b[32m+\x1b[0m table t"), "{coloured}");
    let mut pieces = coloured.split('\x1b');
    let first = pieces.next().unwrap().to_owned();
    assert_eq!(pieces.fold(first, |text, piece| text + piece.split_once('m').unwrap().1), plain);
    assert_eq!(shown(on_terminal(&plan).env("NO_COLOR", "1")), plain);
    assert_eq!(shown(plan.env("CLICOLOR_FORCE", "1")), coloured);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_terminal_shows_the_running_step_and_its_time() {
    let scene = Scene::new(Site::new(Dialect::Snowflake), "merge", OLD).await;
    let account = scene.site.account().unwrap();
    account.faults(json!([{ "sql": "COPY INTO", "action": "hold" }]));
    let mut child = on_terminal(&scene.site.program(&["load", "load.toml"])).stdout(Stdio::piped()).spawn().unwrap();
    let (mut screen, mut shown) = (child.stdout.take().unwrap(), String::new());
    let has_ticked = |line: &str| line.contains("] Copy") && !line.contains(" 0s ");
    while !shown.split('\r').any(has_ticked) {
        let mut buffer = [0; 4096];
        let length = screen.read(&mut buffer).unwrap();
        assert!(length > 0, "{shown}");
        shown.push_str(&String::from_utf8_lossy(&buffer[..length]));
    }
    account.release();
    screen.read_to_string(&mut shown).unwrap();
    assert!(child.wait().unwrap().success(), "{shown}");
    // The line is redrawn in place, and erased before the result.
    let lines: Vec<&str> = shown.strip_suffix("\r\n").unwrap().split("\r\x1b[2K").collect();
    assert!(matches!(lines[..], [_, .., result] if result.starts_with("T (merge)")), "{shown}");
    assert!(!lines.concat().contains('\n') && lines[..lines.len() - 1].iter().all(|line| line.len() <= 80), "{shown}");
}

#[tokio::test]
async fn a_pipe_gets_plain_lines() {
    let scene = Scene::new(Site::new(Dialect::DuckDb), "merge", OLD).await;
    let said = String::from_utf8(scene.site.program(&["load", "load.toml", "-v"]).output().unwrap().stderr).unwrap();
    assert!(said.starts_with("[1/") && said.contains("] Commit\n") && !said.contains(['\r', '\x1b']), "{said}");
}
