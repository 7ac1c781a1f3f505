//! The copy of a file that is uploaded in its place. It has no name in any folder, so it cannot outlive the process.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::Error;
use crate::files::unnamed;
use crate::session::Upload;

pub(crate) struct UploadCopy {
    file: File,
    /// Where to write it, for as long as this lives.
    pub(crate) way: String,
}

impl UploadCopy {
    /// An empty one, for the file at `path`.
    pub(crate) fn new(path: &str) -> Result<Self, Error> {
        let file = tempfile::tempfile().map_err(|error| unnamed::no_room(path, &error))?;
        Ok(Self { way: unnamed::path_to(&file, path)?, file })
    }

    /// What has been written, and its length.
    pub(crate) fn finish(self, name: String) -> Result<(Upload, u64), Error> {
        let length = self.file.metadata().map_err(Error::internal)?.len();
        let file = Arc::new(Mutex::new(self.file));
        Ok((Upload::new(name, move || Ok(Box::new(CopyReader { file: Arc::clone(&file), at: 0 }))), length))
    }
}

/// Keeps its own place, since several may read one copy.
struct CopyReader {
    file: Arc<Mutex<File>>,
    at: u64,
}

impl Read for CopyReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.at))?;
        let length = file.read(buffer)?;
        self.at += length as u64;
        Ok(length)
    }
}
