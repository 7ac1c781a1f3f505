//! What ends a load early, and who is told how it goes.

use std::future::Future;
use std::time::Duration;

use snowplan_model::plan::Hazard;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, ErrorKind};
use crate::options::{Event, LoadOptions};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct Control {
    options: LoadOptions,
    /// A child of the caller's token, so that stopping this load stops no other.
    pub(crate) cancel: CancellationToken,
    deadline: Option<Instant>,
}

impl Control {
    pub(crate) fn start(options: LoadOptions) -> Self {
        let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Self { cancel: options.cancel.0.child_token(), deadline, options }
    }

    pub(crate) fn emit(&self, event: Event) {
        if let Some(observer) = &self.options.observer {
            observer(event);
        }
    }

    /// Emits what `progress` gives, whenever that has changed, for as long as `work` takes.
    pub(crate) async fn reporting<T>(
        &self,
        work: impl Future<Output = T>,
        progress: impl Fn() -> Option<(u64, u64)>,
        event: impl Fn(u64, u64) -> Event,
    ) -> T {
        let (mut work, mut last) = (std::pin::pin!(work), None);
        loop {
            match tokio::time::timeout(PROGRESS_INTERVAL, &mut work).await {
                Ok(done) => return done,
                Err(_) => {
                    let now = progress().filter(|now| Some(*now) != last);
                    now.into_iter().for_each(|(done, total)| self.emit(event(done, total.max(done))));
                    last = now.or(last);
                }
            }
        }
    }

    pub(crate) fn denied(&self) -> &[Hazard] {
        &self.options.denied
    }

    pub(crate) fn limit(&self) -> Option<u64> {
        self.options.limit
    }

    pub(crate) fn only_plans(&self) -> bool {
        self.options.only_plans
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.options.dry_run
    }

    /// For what must be tried even once the load is stopped: drops `work` if it is not done soon after.
    pub(crate) async fn with_grace<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            done = work => Ok(done),
            () = self.stopped_for(super::GRACE) => Err(self.stop()),
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.cancel.is_cancelled() || self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(self.stop());
        }
        Ok(())
    }

    /// Drops `work` if the load is stopped before it is done.
    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let expired = async {
            match self.deadline {
                Some(deadline) => tokio::time::sleep_until(deadline).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = self.cancel.cancelled() => Err(self.stop()),
            () = expired => Err(self.stop()),
        }
    }

    /// Ends `grace` after the load is stopped, or after now if it already is.
    pub(crate) async fn stopped_for(&self, grace: Duration) {
        let _stop = self.unless_stopped(std::future::pending::<()>()).await;
        tokio::time::sleep(grace).await;
    }

    fn stop(&self) -> Error {
        let cause = if self.cancel.is_cancelled() { "was cancelled" } else { "ran out of time" };
        Error::new(ErrorKind::Cancelled, format!("the load {cause}"))
            .advising("nothing was published; it can be run again")
    }
}
