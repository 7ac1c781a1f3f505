//! Reads the record of runs, adds failures to it, and settles an unknown outcome by it. The planner writes the SQL.

use snowplan_model::protocol::Context;
use snowplan_model::protocol::runs::{FailedRun, Run};

use super::Loader;
use super::job::Job;
use super::sessions::SessionSource;
use crate::error::{Error, ErrorKind};
use crate::options::LoadOptions;
use crate::plan::Facts;
use crate::planner::Conversation;
use crate::run::{Control, Runner};
use crate::session::{Session, SessionOptions};

impl Loader {
    /// The loads that `record_runs` recorded, newest first: those into `table`, which is written as in a request, or
    /// else all in the current database. It changes nothing, and gives at most `limit`.
    pub async fn runs(&self, table: Option<&str>, limit: Option<u64>) -> Result<Vec<Run>, Error> {
        self.list_runs(SessionSource::Engine, table, limit).await
    }

    /// [`Loader::runs`] on the caller's session.
    pub async fn runs_on(
        &self,
        session: &mut dyn Session,
        table: Option<&str>,
        limit: Option<u64>,
    ) -> Result<Vec<Run>, Error> {
        self.list_runs(SessionSource::Lent(session), table, limit).await
    }

    async fn list_runs(
        &self,
        source: SessionSource<'_>,
        table: Option<&str>,
        limit: Option<u64>,
    ) -> Result<Vec<Run>, Error> {
        let context = self.context(&source)?;
        let listing = self.planner().await?.list_runs(&context, table, limit);
        // Before any connection, since it may refuse the table's name.
        let _first = listing.advance(None).await?;
        self.converse(source, &SessionOptions { saves_nothing: true, ..SessionOptions::default() }, listing).await
    }

    /// Asks a new session whether the commit of a run went through, once the run's own has been closed. None if that
    /// cannot be told.
    pub(super) async fn was_published(
        &self,
        job: &Job,
        context: &Context,
        options: &SessionOptions,
        control: &Control,
    ) -> Option<bool> {
        let ask = self.converse(SessionSource::Engine, options, job.planner.was_published(context, &job.request));
        control.with_grace(ask).await.and_then(|found| found).unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot read the record of runs");
            None
        })
    }

    /// Leaves the load's error as it is, but for a line that says so if it could not be recorded.
    pub(super) async fn record_failure(
        &self,
        runner: &mut Runner<'_>,
        (job, context): (&Job, Context),
        (facts, culprit): (Option<Facts>, Option<&Job>),
        control: &Control,
        error: Error,
    ) -> Error {
        if !job.records_runs(&context) {
            return error;
        }
        if error.kind() == ErrorKind::OutcomeUnknown {
            return error.advising(format!(
                "the table has the old rows or all the new ones; once the commit is no longer running, `snowplan runs` lists \
                 the run {} if and only if it was published",
                context.run_id
            ));
        }
        let failure = FailedRun {
            kind: error.kind().name().into(),
            table: culprit.map(|job| job.basis.request.table.clone()),
            reason: error.reason(),
            code: error.code().map(String::from),
            query_id: error.query_id().map(String::from),
            elapsed_ms: runner.elapsed_ms(),
            facts: facts.map(|facts| facts.as_json().into()),
        };
        let (options, recording) =
            (SessionOptions::default(), job.planner.record_failure(&context, &job.request, failure));
        let cause = match runner.idle_session() {
            None => "its session can take no more".to_owned(),
            Some(session) => {
                match control.with_grace(self.converse(SessionSource::Lent(session), &options, recording)).await {
                    Ok(Ok(())) => return error,
                    Ok(Err(failure)) | Err(failure) => failure.message().into(),
                }
            }
        };
        let mut details = error.details().to_vec();
        let line = format!("this failure may be missing from the record of runs: {cause}");
        if !details.contains(&line) {
            details.push(line);
        }
        error.with_details(details)
    }

    /// Under a control of its own, since a load that was stopped is recorded too.
    async fn converse<T: Send + 'static>(
        &self,
        source: SessionSource<'_>,
        options: &SessionOptions,
        conversation: Conversation<T>,
    ) -> Result<T, Error> {
        let control = Control::start(LoadOptions::default());
        let mut runner = self.open(source, options, &control).await?;
        let outcome = conversation.finish(&mut runner).await;
        runner.finish().await;
        outcome
    }
}
