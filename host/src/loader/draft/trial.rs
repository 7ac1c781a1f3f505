//! Tries drafts, all on one session.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use snowplan_model::protocol::NamesOf;

use super::grouping::FileGroup;
use super::{Draft, text};
use crate::engines::offline::Offline;
use crate::error::Error;
use crate::loader::Loader;
use crate::loader::sessions::SessionSource;
use crate::options::{Event, LoadOptions};
use crate::plan::{Plan, Report};
use crate::request::Request;
use crate::run::Control;
use crate::session::{Session, SessionOptions};

pub(super) struct Trials<'a> {
    loader: &'a Loader,
    folder: PathBuf,
    session: Box<dyn Session>,
}

/// A dry run. It has a plan unless the survey refused.
pub(super) struct Trial {
    pub(super) plan: Option<Plan>,
    pub(super) outcome: Result<Report, Error>,
}

impl<'a> Trials<'a> {
    pub(super) async fn start(loader: &'a Loader, folder: PathBuf, connects: bool) -> Result<Self, Error> {
        let options = SessionOptions { saves_nothing: true, ..SessionOptions::default() };
        let session = if connects { loader.engine()?.connect(&options).await? } else { Box::new(Offline::default()) };
        Ok(Self { loader, folder, session })
    }

    pub(super) async fn finish(mut self) {
        if let Err(error) = self.session.close().await {
            tracing::warn!(%error, "cannot end the session");
        }
    }

    pub(super) async fn run(&mut self, draft: &Draft) -> Trial {
        let planned = Arc::new(Mutex::new(None));
        let own = Arc::clone(&planned);
        let options = LoadOptions::default().dry_run(true).on_event(move |event| {
            if let Event::Planned { plan } = event {
                *own.lock().unwrap_or_else(PoisonError::into_inner) = Some(plan);
            }
        });
        let outcome = match self.request(draft) {
            Ok(request) => self.loader.load_on(self.session.as_mut(), &request, options).await,
            Err(error) => Err(error),
        };
        let plan = planned.lock().unwrap_or_else(PoisonError::into_inner).take();
        Trial { plan, outcome }
    }

    /// `table` only says where any temporary object belongs.
    pub(super) async fn list(&mut self, table: &str, source: &str) -> Result<FileGroup, Error> {
        let files = FileGroup { source: source.into(), ..FileGroup::default() };
        let request = self.request(&Draft { table: table.into(), files: files.clone(), ..Draft::default() })?;
        Ok(FileGroup { names: self.names(&request, NamesOf::Files).await?, ..files })
    }

    pub(super) async fn names(&mut self, request: &Request, of: NamesOf) -> Result<Vec<String>, Error> {
        let (source, control) = (SessionSource::Lent(self.session.as_mut()), Control::start(LoadOptions::default()));
        let (context, job) = (self.loader.context(&source)?, self.loader.job(request).await?);
        let mut runner = self.loader.open(source, &SessionOptions::default(), &control).await?;
        runner.turn_to(&job.lookups);
        let names = match runner.pin_parameters().await {
            Ok(()) => job.planner.names(&context, &job.request, of).finish(&mut runner).await,
            Err(error) => Err(error),
        };
        runner.finish().await;
        names
    }

    /// What has been loaded before is no concern of a trial's.
    fn request(&self, draft: &Draft) -> Result<Request, Error> {
        let mut request = crate::request::parse(&text::for_trial(draft))?;
        (request.folder, request.written) = (self.folder.clone(), Default::default());
        (request.track_files, request.journal_days) = (Some(false.into()), 0);
        request.source.files.clone_from(&draft.files.sample);
        if draft.files.sample.is_some() {
            request.source.pattern = None;
        }
        Ok(request)
    }
}
