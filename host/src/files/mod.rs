//! The data that only the host can reach: files on disk, in archives and at URLs, and inline rows.

// What a source needs is left unused by a build without it.
#![cfg_attr(not(all(feature = "avro", feature = "delta", feature = "url")), allow(unused))]

mod archives;
mod copy;
mod input;
mod kept;
mod listing;
#[cfg(feature = "url")]
mod remote;
pub(crate) mod rows;
mod scan;
mod stamps;
mod temp_sources;
mod transfers;
mod typed;
mod unnamed;
mod workbook;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use snowplan_model::protocol::paths::{is_piped, is_url};
use snowplan_model::protocol::questions::{
    FileHead, FileListing, FileSearch, FileVersion, FolderSearch, Sheet, SheetName,
};
use snowplan_model::protocol::text::{FileReport, TextFile, TextFiles};
use snowplan_model::request::Source;

use self::copy::clean;
pub(crate) use self::copy::clean::JOINED;
pub(crate) use self::copy::upload::UploadCopy;
pub use self::input::Input;
use self::scan::{file_report, text};
use self::stamps::Stamps;
use self::temp_sources::TempSources;
use self::transfers::Transfers;
use crate::error::Error;
use crate::policy::Policy;

/// The files that a request can reach from its folder. Every method blocks.
#[derive(Clone)]
pub(crate) struct LocalFiles {
    folder: PathBuf,
    policy: Policy,
    temp_sources: Arc<TempSources>,
    stamps: Arc<Mutex<Stamps>>,
    /// The request's path as its own text and a variable's value in turn.
    path_parts: Vec<String>,
}

impl LocalFiles {
    pub(crate) fn new(folder: &Path, policy: Policy, input: Option<Input>, source: &Source) -> Result<Self, Error> {
        let folder = std::path::absolute(folder.join(".")).map_err(|error| {
            Error::bad_request(format!("cannot resolve the request's folder: {error}"), "run from a folder that exists")
        })?;
        let temp_sources = Arc::new(TempSources::new(folder.clone(), input, source, &policy));
        Ok(Self { folder, policy, temp_sources, stamps: Arc::default(), path_parts: source.path_parts.clone() })
    }

    pub(crate) fn transfers(&self) -> &Transfers {
        &self.temp_sources.transfers
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder as a glob that matches only itself, ending in `/`.
    pub(crate) fn folder_glob(&self) -> Result<String, Error> {
        Ok(as_glob(utf8(&self.folder)?.trim_end_matches('/')) + "/")
    }

    /// A file as an absolute glob that matches only itself.
    pub(crate) fn file_glob(&self, path: &str) -> Result<String, Error> {
        Ok(as_glob(utf8(&self.folder.join(path))?))
    }

    pub(crate) fn list(&self, search: &FileSearch) -> Result<FileListing, Error> {
        let path = &search.path;
        self.temp_sources.forget();
        if is_piped(path) {
            let size = self.open(path)?.0.metadata().map_err(|error| unreadable(path, &error))?.len();
            return Ok(FileListing { files: vec![(path.into(), size)], is_folder: false });
        }
        let mut listed;
        if is_url(path) {
            listed = self.temp_sources.list_url(path)?;
        } else {
            (listed, *self.stamps()) = listing::list(&self.folder, path, &self.path_parts, &self.policy)?;
        }
        listing::keep_matching(&mut listed, search)?;
        Ok(listed)
    }

    pub(crate) fn members(&self, archives: &[String]) -> Result<FileListing, Error> {
        let each = archives.iter().map(|archive| self.temp_sources.members(archive));
        Ok(FileListing { files: each.collect::<Result<Vec<_>, _>>()?.concat(), is_folder: true })
    }

    pub(crate) fn folder_holds(&self, FolderSearch { folder, part }: &FolderSearch) -> Vec<String> {
        #[cfg(feature = "url")]
        if is_url(folder) {
            return self.temp_sources.remote.find(folder, part, self.transfers()).into_iter().collect();
        }
        let is_allowed = self.policy.data_paths(&self.folder).and_then(|allowed| allowed.check(folder)).is_ok();
        let entries =
            is_allowed.then(|| std::fs::read_dir(self.folder.join(folder))).into_iter().flatten().flatten().flatten();
        entries
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .filter(|name| name.contains(part))
            .take(1)
            .collect()
    }

    pub(crate) fn watch(&self, paths: &[String]) -> Result<(), Error> {
        let mut holders: Vec<String> = paths.iter().map(|path| self.temp_sources.holder(path)).collect();
        holders.dedup();
        self.stamps().watch(&holders);
        self.temp_sources.fetch_ahead(&holders)
    }

    pub(crate) fn confirm(&self) -> Result<(), Error> {
        self.stamps().confirm(&self.folder)
    }

    pub(crate) fn real_paths(&self, paths: &[String]) -> Vec<String> {
        let real = |path: &String| {
            let holder = self.temp_sources.holder(path);
            let found = Some(listing::real_path(&self.folder.join(&holder))).filter(|path| path.is_file())?;
            Some(format!("{}{}", found.to_string_lossy(), &path[holder.len()..]))
        };
        paths.iter().map(|path| real(path).unwrap_or_default()).collect()
    }

    pub(crate) fn heads(&self, paths: &[String]) -> Result<Vec<FileHead>, Error> {
        paths.iter().map(|path| self.read(path, None, text::head)).collect()
    }

    pub(crate) fn sheets(&self, path: &str) -> Result<Vec<Sheet>, Error> {
        self.temp_sources.read(path, None, |file| workbook::sheets(&self.folder.join(file), path))
    }

    pub(crate) fn sheet_head(&self, SheetName { path, sheet }: &SheetName) -> Result<FileHead, Error> {
        let (text, complete) = self.read(path, Some(sheet), workbook::head)?;
        Ok(FileHead { text, complete })
    }

    /// Files after a flawed one are not read.
    pub(crate) fn reports(&self, groups: &[TextFiles], sums: bool) -> Result<Vec<FileReport>, Error> {
        let (mut reports, meter): (Vec<FileReport>, _) = (Vec::new(), &self.transfers().meter);
        meter.start(groups.iter().flat_map(|group| &group.paths).map(|path| self.stamps().size_of(path)).sum());
        for TextFiles { paths, format } in groups {
            let mut sum = reports.len();
            for path in paths {
                let holder = self.temp_sources.holder(path);
                self.stamps().pin_content(&self.folder, &holder).map_err(|error| unreadable(path, &error))?;
                let read = |file: &str| file_report::of_file(&self.folder, file, format, meter);
                let mut report = self.temp_sources.read(path, format.sheet.as_deref(), read)?;
                if sums
                    && format.csv.is_some()
                    && !reports.get_mut(sum).is_some_and(|own| own.absorb_if_alike(&mut report))
                {
                    sum = reports.len();
                }
                let is_flawed = report.flaw.is_some();
                reports.push(report);
                if is_flawed {
                    return Ok(reports);
                }
            }
        }
        Ok(reports)
    }

    pub(crate) fn versions(&self, paths: &[String]) -> Result<Vec<FileVersion>, Error> {
        paths.iter().map(|path| self.temp_sources.version(path)).collect()
    }

    /// A UTF-8 copy, and a path that leads to it for as long as it is open.
    pub(crate) fn clean_copy(&self, TextFile { path, format }: &TextFile) -> Result<(File, String), Error> {
        self.temp_sources.read(path, format.sheet.as_deref(), |file| clean::clean_copy(&self.folder, file, format))
    }

    /// One such copy of several files.
    pub(crate) fn joined_copy(&self, TextFiles { paths, format }: &TextFiles) -> Result<(File, String), Error> {
        clean::joined_copy(&self.folder, paths, format)
    }

    /// The file itself, and such a path.
    pub(crate) fn open(&self, path: &str) -> Result<(File, String), Error> {
        with_path(&self.temp_sources.open(path)?, path)
    }

    /// A Parquet copy, and such a path.
    pub(crate) fn avro_copy(&self, path: &str) -> Result<(File, String), Error> {
        with_path(&*self.temp_sources.avro_copy(path)?, path)
    }

    pub(crate) fn delta_copy(&self, path: &str) -> Result<(File, String), Error> {
        with_path(&*self.temp_sources.delta_copy(path)?, path)
    }

    /// Where a file's record starts, as in "line 3", if the file can still be read.
    pub(crate) fn place_of(&self, TextFile { path, format }: &TextFile, record: u64) -> Option<String> {
        let find = |file: &str| {
            let mut buffer = file_report::open(&self.folder, file, format)?;
            Ok(file_report::line_of(&mut buffer, format.csv.as_ref(), &format.records, record))
        };
        let line = self.temp_sources.read(path, format.sheet.as_deref(), find).ok()??;
        Some(
            format
                .sheet
                .as_ref()
                .map_or_else(|| format!("line {line}"), |sheet| format!("sheet {sheet:?}, row {line}")),
        )
    }

    /// Gives `work` the file at which `path`, or this sheet of it, can be read.
    fn read<T>(
        &self,
        path: &str,
        sheet: Option<&str>,
        work: impl FnOnce(&Path) -> std::io::Result<T>,
    ) -> Result<T, Error> {
        self.temp_sources
            .read(path, sheet, |file| work(&self.folder.join(file)).map_err(|error| unreadable(path, &error)))
    }

    fn stamps(&self) -> MutexGuard<'_, Stamps> {
        self.stamps.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn with_path(file: &File, path: &str) -> Result<(File, String), Error> {
    let file = file.try_clone().map_err(|error| unreadable(path, &error))?;
    unnamed::path_to(&file, path).map(|way| (file, way))
}

fn lacks(feature: &str, path: &str) -> Error {
    Error::bad_request(
        format!("this build of snowplan cannot read {path}"),
        format!("build it with the cargo feature {feature}"),
    )
}

fn as_glob(path: &str) -> String {
    let mut glob = String::new();
    for c in path.chars() {
        if "*?[".contains(c) {
            glob.extend(['[', c, ']']);
        } else {
            glob.push(c);
        }
    }
    glob
}

fn utf8(path: &Path) -> Result<&str, Error> {
    path.to_str().ok_or_else(|| Error::refused(format!("the path {} is not valid UTF-8", path.display()), "rename it"))
}

fn unreadable(path: &str, error: &std::io::Error) -> Error {
    Error::refused(
        format!("cannot read {path}: {error}"),
        "check that it is there, is whole, and that this user may read it",
    )
}
