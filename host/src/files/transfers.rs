//! What every fetch and every unpacking has: a limit, a way to be stopped, and someone to tell how far it is.

use std::fs::File;
use std::io::{self, Write};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::scan::meter::ByteMeter;
use super::unnamed;
use crate::error::{Error, ErrorKind};

/// Of one temporary file: an object, a member, or the rows of an Avro file or a Delta table.
pub(super) const MAX_COPY_BYTES: u64 = 16 << 30;

#[derive(Default)]
pub(crate) struct Transfers {
    pub(crate) stop: CancellationToken,
    /// The bytes that have arrived, and of how many.
    pub(crate) progress: watch::Sender<(u64, Option<u64>)>,
    pub(crate) meter: ByteMeter,
}

impl Transfers {
    /// An empty temporary file for a copy of `path`.
    pub(super) fn copy_of(&self, path: &str) -> Result<LimitedCopy, Error> {
        let file = tempfile::tempfile().map_err(|error| unnamed::no_room(path, &error))?;
        Ok(LimitedCopy { file, path: path.into(), bytes: 0, stop: self.stop.clone(), failure: None })
    }
}

pub(super) struct LimitedCopy {
    file: File,
    path: String,
    bytes: u64,
    stop: CancellationToken,
    /// Why a write failed, which the library that made it would only blur.
    failure: Option<Error>,
}

impl LimitedCopy {
    /// `outcome` is that of the work that wrote to it.
    pub(super) fn finish(self, outcome: Result<(), Error>) -> Result<File, Error> {
        self.failure.map_or(outcome, Err).map(|()| self.file)
    }
}

impl Write for LimitedCopy {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len() as u64;
        let allowed = if self.stop.is_cancelled() { Err(stopped()) } else { check_size(&self.path, self.bytes) };
        self.failure = allowed
            .and_then(|()| self.file.write_all(bytes).map_err(|error| unnamed::no_room(&self.path, &error)))
            .err();
        if self.failure.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn check_size(path: &str, bytes: u64) -> Result<(), Error> {
    if bytes > MAX_COPY_BYTES {
        let message = format!("a copy of {path} would be larger than the limit of {} GiB", MAX_COPY_BYTES >> 30);
        return Err(Error::refused(
            message,
            "split it; or save it as plain files, on disk or in a stage, and load those",
        ));
    }
    Ok(())
}

pub(super) fn stopped() -> Error {
    Error::new(ErrorKind::Cancelled, "the load was stopped")
}
