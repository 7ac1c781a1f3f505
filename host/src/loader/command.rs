//! `diff`, `verify`, `undo`, `why` and `erase`. Each lives as a load does, and gives rows in place of a report.

use std::mem::take;
use std::sync::{Arc, Mutex, PoisonError};

use snowplan_model::plan::Parameter;
use snowplan_model::protocol::commands::{EraseKey, TableCommand, UndoRuns, key_value};

use super::Loader;
use super::group::Order;
use super::pipeline::{naming, spread, with_caveats};
use super::sessions::SessionSource;
use crate::diff::Diff;
use crate::error::Error;
use crate::options::{Event, LoadOptions};
use crate::plan::{Plan, Report};
use crate::request::{Pipeline, Request};
use crate::run::Control;
use crate::session::Session;

/// What [`Loader::command`] does with the tables of a request or a pipeline.
///
/// A run is named by its id or the start of it, or as `last`. A key is its columns, each with its value as text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// Gives the rows that the load would change.
    Diff,
    /// Gives the rows that a journaled run changed.
    DiffRun(String),
    /// Gives the rows in which the table differs from what all of the request's files give.
    Verify {
        /// Passes the rows that no file explains.
        allow_extra: bool,
    },
    /// Puts the rows, the memory and the record of files back as they were before a journaled run, and gives the rows
    /// that this changes.
    Undo {
        /// The run to take back.
        run: String,
        /// Takes back the runs that came after it too. Otherwise there must be none.
        and_later: bool,
    },
    /// Gives each journaled change of a key, and then how it stands.
    Why(Vec<(String, String)>),
    /// Removes a key from the table, its memory and its journal, and keeps it out of later loads. It asks no one.
    Erase(Vec<(String, String)>),
}

impl Command {
    fn order(&self, pipeline: &Pipeline) -> Order {
        let named = |run: &String| (run != "last").then(|| run.clone());
        let columns = |key: &[(String, String)]| key.iter().map(|(column, _)| column.clone()).collect();
        let (command, key) = match self {
            Self::Diff => (TableCommand::DiffLoad, &[][..]),
            Self::DiffRun(run) => (TableCommand::DiffRun(named(run)), &[][..]),
            Self::Verify { allow_extra } => (TableCommand::Verify(*allow_extra), &[][..]),
            Self::Undo { run, and_later } => {
                (TableCommand::Undo(UndoRuns { run: named(run), and_later: *and_later }), &[][..])
            }
            Self::Why(key) => (TableCommand::Why(columns(key)), &key[..]),
            Self::Erase(key) => {
                (TableCommand::Erase(EraseKey { columns: columns(key), in_every_table: pipeline.is_picked }), &key[..])
            }
        };
        Order {
            command,
            given: key.iter().map(|(column, value)| (Parameter::Given(key_value(column)), value.clone())).collect(),
        }
    }

    fn reads_files(&self) -> bool {
        matches!(self, Self::Diff | Self::Verify { .. })
    }

    fn writes(&self) -> bool {
        matches!(self, Self::Undo { .. } | Self::Erase(_))
    }
}

impl Loader {
    /// Runs a command on a pipeline, or on a request that was made one with `into`, and gives a [`Diff`] for each table
    /// that it concerns. An undo or an erase changes all of them in one transaction, or none; with
    /// [`LoadOptions::dry_run`] it only says what it would do. The others change nothing.
    pub async fn command(
        &self,
        pipeline: &Pipeline,
        command: &Command,
        options: LoadOptions,
    ) -> Result<Vec<Diff>, Error> {
        self.run_command(SessionSource::Engine, pipeline, command, options).await
    }

    /// [`Loader::command`] on the caller's session, on the terms of [`Loader::load_on`].
    pub async fn command_on(
        &self,
        session: &mut dyn Session,
        pipeline: &Pipeline,
        command: &Command,
        options: LoadOptions,
    ) -> Result<Vec<Diff>, Error> {
        self.run_command(SessionSource::Lent(session), pipeline, command, options).await
    }

    /// The statements that [`Loader::command`] would send, on a session of its own or on this one. It surveys, and runs
    /// none of them. These plans are for reading, and cannot be applied.
    pub async fn plan_command(
        &self,
        session: Option<&mut dyn Session>,
        pipeline: &Pipeline,
        command: &Command,
        options: LoadOptions,
    ) -> Result<Vec<Plan>, Error> {
        let plans = Arc::new(Mutex::new(Vec::new()));
        let (seen, observer) = (Arc::clone(&plans), options.observer.clone());
        let options = LoadOptions { only_plans: true, ..options }.on_event(move |event| {
            if let Event::Planned { plan } = &event {
                seen.lock().unwrap_or_else(PoisonError::into_inner).push(plan.clone());
            }
            observer.iter().for_each(|observer| observer(event.clone()));
        });
        self.run_command(session.map_or(SessionSource::Engine, SessionSource::Lent), pipeline, command, options)
            .await?;
        Ok(take(&mut *plans.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    async fn run_command(
        &self,
        mut source: SessionSource<'_>,
        pipeline: &Pipeline,
        command: &Command,
        mut options: LoadOptions,
    ) -> Result<Vec<Diff>, Error> {
        let is_dry = options.dry_run && command.writes();
        options.dry_run |= !command.writes();
        let mut requests = pipeline.requests().to_vec();
        for Request { source, .. } in requests.iter_mut().filter(|_| !command.reads_files()) {
            // A request whose rows are handed over names no files, and none are read.
            if source.stage.is_none() && source.url.is_none() && source.rows.is_none() {
                source.path.get_or_insert_with(|| ".".into());
            }
        }
        let mut reports = Vec::new();
        for requests in requests.chunks(if command.reads_files() { 1 } else { requests.len().max(1) }) {
            let control = Control::start(options.clone());
            let run = async {
                let mut group = self.group(requests, &control).await?;
                group.order = Some(command.order(pipeline));
                self.run(source.again(), group, control).await
            };
            let outcomes = spread(requests, run.await).await;
            if let Some(error) =
                outcomes.iter().filter_map(|own| own.as_ref().err()).find(|error| !error.is_secondary())
            {
                return Err(naming(&requests[0], pipeline.is_lone() || !command.reads_files())(error.clone()));
            }
            reports.extend(outcomes);
        }
        let reports = if *command == Command::Diff { with_caveats(reports) } else { reports };
        let mut diffs: Vec<Diff> = Vec::new();
        for Report { listed, mode, run_id, mut warnings, mut warning_codes, mut notes, .. } in
            reports.into_iter().flatten()
        {
            // What the one plan of several tables says is said once.
            if let Some(first) = diffs.first().filter(|_| !command.reads_files()) {
                notes.retain(|note| !first.notes.contains(note));
                (warnings, warning_codes) =
                    warnings.into_iter().zip(warning_codes).filter(|(own, _)| !first.warnings.contains(own)).unzip();
            }
            let run_id = (command.writes() && !is_dry).then_some(run_id);
            for listed in listed {
                let (warnings, warning_codes, notes) =
                    (take(&mut warnings), take(&mut warning_codes), take(&mut notes));
                let diff = Diff::new(mode.clone(), listed, options.limit);
                diffs.push(Diff { run_id: run_id.clone(), dry_run: is_dry, warnings, warning_codes, notes, ..diff });
            }
        }
        Ok(diffs)
    }
}
