//! One call of a function of the package, from its arguments to its outcome.
//!
//! It works on threads of its own, which all end with it. The caller's thread only waits for events, so it is free to
//! run signal handlers and the progress callback.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyIterator;
use serde_json::{Value, json};
use snowplan::Diff;

use crate::failure::Failure;
use crate::frames::Frames;
use crate::process::Running;
use crate::rows::Rows;
use crate::spool::{next_bytes, spool};
use crate::work::{self, Stop, Work};

/// How often the waiting thread lets Python handle signals.
const TICK: Duration = Duration::from_millis(25);

#[pyclass(frozen, module = "snowplan._native")]
pub(crate) struct Call {
    /// Until it starts.
    work: Mutex<Option<Work>>,
    /// Closes when the call has ended.
    events: Mutex<Option<Receiver<Value>>>,
    stop: Stop,
    outcome: Arc<OnceLock<Value>>,
    diffs: Arc<OnceLock<Vec<Diff>>>,
}

#[pymethods]
impl Call {
    /// Reads the request.
    #[new]
    fn new(py: Python<'_>, arguments: &str) -> PyResult<Self> {
        let work = py.detach(|| Work::read(arguments))?;
        let (diffs, work) = (Arc::clone(&work.diffs), Mutex::new(Some(work)));
        Ok(Self { work, events: Mutex::default(), stop: Stop::default(), outcome: Arc::default(), diffs })
    }

    fn spool_frames(&self, py: Python<'_>, streams: Py<PyIterator>) -> PyResult<()> {
        let mut frames = Frames::new(streams);
        self.give_data(py, "data.parquet", move || frames.next_piece())
    }

    fn spool_lines(&self, py: Python<'_>, pieces: Py<PyIterator>) -> PyResult<()> {
        self.give_data(py, "data.jsonl", move || next_bytes(&pieces))
    }

    fn start(&self, connection: Option<Py<PyAny>>) -> PyResult<()> {
        let (running, work) = (Running::start()?, self.take_work()?);
        let (sender, receiver) = mpsc::channel();
        let (stop, outcome) = (self.stop.clone(), Arc::clone(&self.outcome));
        let run = move || {
            let ended = work.run(connection, &stop, sender.clone());
            outcome.get_or_init(|| ended.unwrap_or_else(|failure| json!({ "error": failure.0 })));
            drop(running);
            drop(sender);
        };
        work::thread().spawn(run).map_err(|error| Failure::internal(format!("cannot start a thread: {error}")))?;
        *self.events.lock().unwrap_or_else(PoisonError::into_inner) = Some(receiver);
        Ok(())
    }

    /// None once the call has ended, and let go of its database.
    fn next_event(&self, py: Python<'_>) -> PyResult<Option<String>> {
        loop {
            let wait = || Some(self.events.lock().unwrap_or_else(PoisonError::into_inner).as_ref()?.recv_timeout(TICK));
            match py.detach(wait) {
                Some(Ok(event)) => return Ok(Some(event.to_string())),
                Some(Err(RecvTimeoutError::Timeout)) => py.check_signals()?,
                Some(Err(RecvTimeoutError::Disconnected)) | None => return Ok(None),
            }
        }
    }

    fn cancel(&self) {
        self.stop.now();
    }

    /// One for each diff in a command's outcome.
    fn rows(&self) -> Vec<Rows> {
        self.diffs.get().into_iter().flatten().cloned().map(Rows).collect()
    }

    /// None if it never started, or crashed.
    fn outcome(&self) -> Option<String> {
        self.outcome.get().map(Value::to_string)
    }
}

impl Call {
    fn take_work(&self) -> Result<Work, Failure> {
        let work = self.work.lock().unwrap_or_else(PoisonError::into_inner).take();
        work.ok_or_else(|| Failure::internal("a call was started twice"))
    }

    /// `name` only says what format the pieces are in.
    fn give_data(
        &self,
        py: Python<'_>,
        name: &str,
        next: impl FnMut() -> PyResult<Option<Vec<u8>>> + Send,
    ) -> PyResult<()> {
        let mut work = self.take_work()?;
        work.read_from(name, || spool(py, next))?;
        *self.work.lock().unwrap_or_else(PoisonError::into_inner) = Some(work);
        Ok(())
    }
}
