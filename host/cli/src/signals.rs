//! Ctrl-C and SIGTERM.

use snowplan::CancelToken;

use crate::output::{self, Status};

/// The first signal has the loads roll back and log out. A second one does not wait for that.
pub(crate) fn cancel_on_signal() -> CancelToken {
    let token = CancelToken::default();
    if let Ok(mut signals) = Signals::listen() {
        let token = token.clone();
        tokio::spawn(async move {
            signals.next().await;
            output::message("cancelling; interrupt again to quit at once");
            token.cancel();
            signals.next().await;
            std::process::exit(Status::OutcomeUnknown as i32);
        });
    }
    token
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
