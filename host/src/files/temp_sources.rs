//! The temporary files that are read in place of a stream, a URL, a member of an archive, a sheet, an Avro file or a Delta table.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use snowplan_model::protocol::paths::{is_piped, is_url};
use snowplan_model::protocol::questions::{FileListing, FileVersion};
use snowplan_model::request::Source;

use super::archives::Archives;
use super::input::Input;
use super::kept::{CopyOf, KeptCopies};
#[cfg(feature = "url")]
use super::remote::Remote;
use super::transfers::Transfers;
use super::typed::TypedSources;
use super::{listing, unnamed, unreadable, workbook};
use crate::error::Error;
use crate::policy::Policy;

pub(super) struct TempSources {
    pub(super) folder: PathBuf,
    input: Option<Input>,
    #[cfg(feature = "url")]
    pub(super) remote: Remote,
    archives: Archives,
    pub(super) typed: TypedSources,
    pub(super) kept: KeptCopies,
    pub(super) transfers: Transfers,
}

impl TempSources {
    pub(super) fn new(folder: PathBuf, input: Option<Input>, source: &Source, policy: &Policy) -> Self {
        let (archives, typed, kept, transfers) = Default::default();
        Self {
            folder,
            input,
            #[cfg(feature = "url")]
            remote: Remote::new(source, policy),
            archives,
            typed,
            kept,
            transfers,
        }
    }

    /// Gives `work` the path at which `path`, or this sheet of it, can be read.
    pub(super) fn read<T>(
        &self,
        path: &str,
        sheet: Option<&str>,
        work: impl FnOnce(&str) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let file = match sheet {
            Some(sheet) => self.kept.get(path, CopyOf::Sheet(sheet.into()), || {
                self.read_whole(path, |file| workbook::text(&self.folder.join(file), path, sheet))
            })?,
            None => return self.read_whole(path, work),
        };
        at_path(&file, path, work)
    }

    fn read_whole<T>(&self, path: &str, work: impl FnOnce(&str) -> Result<T, Error>) -> Result<T, Error> {
        match self.stand_in(path)? {
            Some(file) => at_path(&file, path, work),
            None => work(path),
        }
    }

    pub(super) fn open(&self, path: &str) -> Result<File, Error> {
        self.read_whole(path, |file| File::open(self.folder.join(file)).map_err(|error| unreadable(path, &error)))
    }

    /// None for a file on disk.
    fn stand_in(&self, path: &str) -> Result<Option<Arc<File>>, Error> {
        let missing = || {
            let message = format!("{path} stands for standard input, and this load was given none");
            Error::bad_request(message, "give the load its input, as with --source -")
        };
        Ok(Some(if is_piped(path) {
            self.input.as_ref().map(|input| Arc::clone(&input.file)).ok_or_else(missing)?
        } else if self.archives.archive_of(path).is_some() {
            self.kept.get(path, CopyOf::Bytes, || {
                self.archives.unpack(path, &self.transfers, |archive| self.open(archive))
            })?
        } else if is_url(path) {
            self.kept.get(path, CopyOf::Bytes, || {
                #[cfg(feature = "url")]
                return self.remote.fetch(path, &self.transfers);
                #[cfg(not(feature = "url"))]
                Err(super::lacks("url", path))
            })?
        } else {
            return Ok(None);
        }))
    }

    /// For a load that starts again, and may find other files of the same names.
    pub(super) fn forget(&self) {
        self.kept.clear();
        self.archives.clear();
        self.typed.clear();
    }

    pub(super) fn list_url(&self, url: &str) -> Result<FileListing, Error> {
        #[cfg(feature = "url")]
        return self.remote.list(url, &self.transfers, |file| self.keep(url, file));
        #[cfg(not(feature = "url"))]
        Err(super::lacks("url", url))
    }

    pub(super) fn members(&self, archive: &str) -> Result<Vec<(String, u64)>, Error> {
        if !cfg!(feature = "zip") {
            return Err(super::lacks("zip", archive));
        }
        #[cfg(feature = "url")]
        if is_url(archive)
            && let Some(parts) = self.remote.in_parts(archive, &self.transfers)?
        {
            return self.archives.list(archive, parts);
        }
        self.archives.list(archive, std::io::BufReader::new(self.open(archive)?))
    }

    /// The file or the object that holds `path`, which may be itself.
    pub(super) fn holder(&self, path: &str) -> String {
        self.archives.archive_of(path).unwrap_or_else(|| path.into())
    }

    /// Nothing is fetched for it.
    pub(super) fn version(&self, path: &str) -> Result<FileVersion, Error> {
        let holder = self.holder(path);
        #[cfg(feature = "url")]
        if let Some(version) = self.remote.version(&holder, path) {
            return Ok(version);
        }
        if is_url(path) || self.folder.join(path).is_dir() {
            return self.delta_version(path);
        }
        let of = |file: &str| listing::version(&self.folder.join(file)).map_err(|error| unreadable(path, &error));
        let mut version = self.read_whole(path, of)?;
        if holder != path {
            version.modified_micros =
                listing::modified_micros(&self.folder.join(holder)).map_err(|error| unreadable(path, &error))?;
        }
        Ok(version)
    }

    pub(super) fn fetch_ahead(&self, holders: &[String]) -> Result<(), Error> {
        #[cfg(feature = "url")]
        if holders.first().is_some_and(|path| is_url(path)) {
            self.remote.fetch_ahead(holders, &self.transfers, |path, file| self.keep(path, file))?;
        }
        Ok(())
    }

    fn keep(&self, path: &str, file: File) -> Result<(), Error> {
        self.kept.get(path, CopyOf::Bytes, || Ok(file)).map(drop)
    }
}

fn at_path<T>(file: &File, path: &str, work: impl FnOnce(&str) -> Result<T, Error>) -> Result<T, Error> {
    let way = unnamed::path_to(file, path)?;
    work(&way).map_err(|error| error.renaming(&way, path))
}
