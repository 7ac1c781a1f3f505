//! `snowplan diff`, `undo`, `why`, `verify` and `erase`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use snowplan::{Command, Diff, Error, LoadOptions, Loader, Pipeline};

use crate::args::{DiffArgs, EraseArgs, TableArgs, UndoArgs, VerifyArgs, WhyArgs};
use crate::output::{self, Status};
use crate::overrides::Overrides;
use crate::{progress, setup, signals};

/// Of each action, in text.
pub(crate) const SAMPLE_ROWS: u64 = 10;
/// Written at once.
const LINES: usize = 1000;

pub(crate) async fn diff(args: DiffArgs) -> Result<Status, Error> {
    Call::new(&args.table, args.run.map_or(Command::Diff, Command::DiffRun), args.force)?.finish(false).await
}

pub(crate) async fn undo(UndoArgs { table, run, and_later, dry_run }: UndoArgs) -> Result<Status, Error> {
    Call::new(&table, Command::Undo { run, and_later }, false)?.finish(dry_run).await
}

pub(crate) async fn why(args: WhyArgs) -> Result<Status, Error> {
    Call::new(&args.table, Command::Why(args.key), false)?.finish(false).await
}

pub(crate) async fn verify(VerifyArgs { table, allow_extra }: VerifyArgs) -> Result<Status, Error> {
    Call::new(&table, Command::Verify { allow_extra }, false)?.finish(false).await
}

pub(crate) async fn erase(EraseArgs { of, dry_run, yes }: EraseArgs) -> Result<Status, Error> {
    let call = Call::new(&of.table, Command::Erase(of.key), false)?;
    if io::stdin().is_terminal() && !(yes || dry_run || of.table.plan) {
        // With no handler of signals yet, so that Ctrl-C at the question ends the program.
        for diff in call.loader.command(&call.pipeline, &call.command, LoadOptions::default().dry_run(true)).await? {
            output::message(diff);
        }
        output::message("No undo can bring the key back, and later loads will skip it. Erase it? [y/N]");
        let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
            output::message("nothing was erased");
            return Ok(Status::Failed);
        }
    }
    call.finish(dry_run).await
}

struct Call<'a> {
    args: &'a TableArgs,
    loader: Loader,
    pipeline: Pipeline,
    command: Command,
}

impl<'a> Call<'a> {
    fn new(args: &'a TableArgs, command: Command, force: bool) -> Result<Self, Error> {
        let (source, is_default_engine) = (args.source.path.as_deref(), !args.engine.is_named());
        let overrides = Overrides { source, force, is_default_engine, ..Overrides::default() };
        let pipeline = overrides.complete(args.short.read(&args.request, &args.pipeline.options())?)?;
        Ok(Self { args, loader: setup::connected(&args.engine, args.memory_limit)?, pipeline, command })
    }

    async fn finish(self, dry_run: bool) -> Result<Status, Error> {
        let Self { args, loader, pipeline, command } = &self;
        let mut options =
            LoadOptions::default().cancel_with(&signals::cancel_on_signal()).deny(args.deny.hazards.clone());
        options =
            args.timeout.map(Duration::from_secs).into_iter().fold(options.dry_run(dry_run), LoadOptions::timeout);
        let is_whole = args.json || matches!(command, Command::Why(_));
        options = args.limit.or((!is_whole).then_some(SAMPLE_ROWS)).into_iter().fold(options, LoadOptions::limit);
        let options = progress::following(options, String::new(), args.verbose);
        if args.plan {
            let plans = loader.plan_command(None, pipeline, command, options).await?;
            return Ok(output::coloured_result(plans.iter().map(|plan| plan.to_ansi()).collect::<Vec<_>>().join("\n")));
        }
        let mut worst = Status::Done;
        for (at, diff) in loader.command(pipeline, command, options).await?.iter().enumerate() {
            let shown = self.show(diff, if at > 0 { "\n" } else { "" })?;
            // The status of an undo or an erase tells what happened to the table, whether or not this can be printed.
            if diff.run_id.is_none() {
                worst = worst.max(shown);
            }
            if diff.warning_codes.contains(&"check-fails")
                || (matches!(command, Command::Verify { .. }) && !diff.is_empty())
            {
                worst = worst.max(Status::Failed);
            }
        }
        Ok(worst)
    }

    fn show(&self, diff: &Diff, gap: &str) -> Result<Status, Error> {
        let (json, mut status) = (self.args.json, Status::Done);
        match &self.command {
            _ if !json => status = output::result(format!("{gap}{diff}")),
            Command::Undo { .. } | Command::Erase(_) => status = output::result(serde_json::json!(diff)),
            _ => {
                let mut lines = diff.json_lines().peekable();
                while lines.peek().is_some() && status == Status::Done {
                    status = output::result(lines.by_ref().take(LINES).collect::<Result<Vec<_>, _>>()?.join("\n"));
                }
            }
        }
        // A story's notes say what it cannot tell.
        let says_notes = self.args.verbose || matches!(self.command, Command::Why(_));
        diff.notes.iter().filter(|_| says_notes).for_each(|note| output::message(format!("note: {note}")));
        diff.warnings.iter().for_each(|warning| output::message(format!("warning: {}: {warning}", diff.table)));
        Ok(status)
    }
}
