//! What the calls of one process share, and what becomes of it in a `fork`.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use snowplan::{Loader, LoaderBuilder};

use crate::failure::Failure;

/// Holds the compiled planner and the tables' locks. It has no thread, so between calls it survives a `fork`.
static COMMON: OnceLock<Loader> = OnceLock::new();
static RUNNING: AtomicUsize = AtomicUsize::new(0);
/// The process whose calls [`RUNNING`] counts.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(crate) fn loader(builder: LoaderBuilder) -> Loader {
    builder.build_beside(COMMON.get_or_init(|| snowplan_cli::offline().build()))
}

/// Counts a call as running until it is dropped.
pub(crate) struct Running(());

impl Running {
    /// A process that was forked during a call has that call's locks and open database, and no thread to end them.
    pub(crate) fn start() -> Result<Self, Failure> {
        let own = std::process::id();
        if RUNNING.load(SeqCst) > 0 && OWNER.load(SeqCst) != own {
            return Err(Failure::bad_request(
                "this process was forked while snowplan was at work in its parent, so it cannot use snowplan",
                "fork between calls, or start the process with multiprocessing's spawn or forkserver method",
            ));
        }
        OWNER.store(own, SeqCst);
        RUNNING.fetch_add(1, SeqCst);
        Ok(Self(()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, SeqCst);
    }
}
