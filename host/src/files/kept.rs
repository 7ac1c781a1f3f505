//! Keeps the copies that were dear to make, since a load reads each file several times.
//!
//! The latest is a file of its own. Earlier ones lie end to end in one more file, so that any number of them takes two
//! descriptors. When that is full, further copies are made again each time: a load reads its files in turn, so
//! dropping the oldest would drop each just before it is needed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::unnamed;
use crate::error::Error;

pub(super) const MAX_BYTES: u64 = 2 << 30;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CopyOf {
    /// What a URL or a member holds.
    Bytes,
    Sheet(String),
    /// As Parquet.
    Rows,
}

type CopyName = (String, CopyOf);

#[derive(Default)]
pub(super) struct KeptCopies(Mutex<KeptFiles>);

#[derive(Default)]
struct KeptFiles {
    latest: Option<(CopyName, Arc<File>)>,
    earlier: Option<File>,
    /// The start and the length of each in `earlier`.
    places: BTreeMap<CopyName, (u64, u64)>,
    bytes: u64,
}

impl KeptCopies {
    /// `make` may ask for other copies.
    pub(super) fn get(
        &self,
        path: &str,
        of: CopyOf,
        make: impl FnOnce() -> Result<File, Error>,
    ) -> Result<Arc<File>, Error> {
        let name = (path.to_owned(), of);
        let found = self.lock().find(&name).map_err(|error| unnamed::no_room(path, &error))?;
        let file = match found {
            Some(file) => file,
            None => Arc::new(make()?),
        };
        self.lock().put(name, Arc::clone(&file)).map_err(|error| unnamed::no_room(path, &error))?;
        Ok(file)
    }

    pub(super) fn clear(&self) {
        *self.lock() = KeptFiles::default();
    }

    fn lock(&self) -> MutexGuard<'_, KeptFiles> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl KeptFiles {
    fn find(&mut self, name: &CopyName) -> io::Result<Option<Arc<File>>> {
        if let Some((_, file)) = self.latest.as_ref().filter(|(latest, _)| latest == name) {
            return Ok(Some(Arc::clone(file)));
        }
        let (Some((start, length)), Some(earlier)) = (self.places.get(name), &mut self.earlier) else {
            return Ok(None);
        };
        let mut file = tempfile::tempfile()?;
        earlier.seek(SeekFrom::Start(*start))?;
        io::copy(&mut earlier.take(*length), &mut file)?;
        Ok(Some(Arc::new(file)))
    }

    fn put(&mut self, name: CopyName, file: Arc<File>) -> io::Result<()> {
        let before = self.latest.replace((name.clone(), file));
        let Some((name, file)) = before.filter(|(before, _)| *before != name && !self.places.contains_key(before))
        else {
            return Ok(());
        };
        if self.bytes + file.metadata()?.len() <= MAX_BYTES {
            let earlier = match &mut self.earlier {
                Some(earlier) => earlier,
                none => none.insert(tempfile::tempfile()?),
            };
            (&*file).rewind()?;
            earlier.seek(SeekFrom::Start(self.bytes))?;
            let length = io::copy(&mut &*file, earlier)?;
            self.places.insert(name, (self.bytes, length));
            self.bytes += length;
        }
        Ok(())
    }
}
