//! Runs the manual's sessions as they are printed.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::read;
use crate::feeds::handed_over::xlsx;
use crate::support::site::{cache, exits, repository};

/// A `toml` or `csv` block is the file that the line before it ends by naming, and a `console` block is a session, in
/// which `…` stands for any text. Gives the number of commands.
fn follow(page: &str, folder: &Path) -> usize {
    let page = read(page);
    let path = format!("{}:/usr/bin:/bin", Path::new(env!("CARGO_BIN_EXE_snowplan")).parent().unwrap().display());
    let (pieces, mut commands) = (page.split("```").collect::<Vec<_>>(), 0);
    for [prose, block] in pieces.as_chunks::<2>().0 {
        let (language, body) = block.split_once('\n').unwrap();
        let named = prose.trim_end().strip_suffix("`:").and_then(|prose| prose.rsplit('`').next());
        if let ("toml" | "csv", Some(name)) = (language, named) {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), body).unwrap();
        }
        for example in format!("\n{body}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
            let mut shell = Command::new("/bin/sh");
            shell.current_dir(folder).env_clear().env("PATH", &path).env("SNOWPLAN_CACHE", cache());
            let status = i32::from(expected.contains("error: "));
            let (shown, _) = exits(shell.arg("-c").arg(format!("exec 2>&1; {line}")), status);
            let mut parts = expected.trim_end().split('…');
            let start = shown.strip_prefix(parts.next().unwrap());
            let rest = start.and_then(|start| parts.try_fold(start, |rest, part| Some(rest.split_once(part)?.1)));
            let is_open = expected.trim_end().ends_with('…');
            assert!(rest.is_some_and(|rest| is_open || rest.trim().is_empty()), "$ {line}\n{shown}");
            commands += 1;
        }
    }
    commands
}

fn with_examples() -> TempDir {
    let folder = TempDir::new().unwrap();
    exits(Command::new("cp").arg("-R").arg(repository().join("examples")).arg(folder.path()), 0);
    folder
}

#[test]
fn the_readme_prints_what_it_says() {
    assert!(follow("README.md", with_examples().path()) > 0);
}

#[test]
fn the_tutorial_prints_what_it_says() {
    assert!(follow("docs/tutorial.md", TempDir::new().unwrap().path()) > 8);
}

#[test]
fn the_plans_are_as_they_are_shown() {
    assert!(follow("docs/guides/plans.md", &with_examples().path().join("examples")) > 5);
}

#[test]
fn the_bad_night_goes_as_the_manual_says() {
    assert!(follow("docs/guides/undo.md", TempDir::new().unwrap().path()) > 6);
}

#[test]
fn a_pipeline_is_backfilled_and_reviewed_as_the_manual_says() {
    assert!(follow("docs/guides/pipelines.md", TempDir::new().unwrap().path()) > 6);
}

#[test]
fn a_snowflake_request_is_rehearsed_as_the_manual_says() {
    assert!(follow("docs/guides/testing.md", TempDir::new().unwrap().path()) > 2);
}

#[test]
fn a_workbook_replaces_its_month_as_the_manual_says() {
    let folder = TempDir::new().unwrap();
    let ledger = "Acme Ltd: general ledger\n\nEntry|Posted|Account|Amount (USD)\nn:1|d:46024|0410|n:1200.5\n\
                  n:2|d:46025|0620|e:#N/A\nn:3|d:46025|0620|n:-80\nTotal|||f:1120.5";
    fs::write(folder.path().join("ledger-2026-01.xlsx"), xlsx::ledger(ledger)).unwrap();
    assert!(follow("docs/guides/workbooks.md", folder.path()) > 0);
}
