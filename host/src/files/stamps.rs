//! Notices a file that is changed or replaced between being listed and being staged.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, Restart};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// A file that is renamed over another may have its size and its time, but not this.
    inode: u64,
    /// When the inode last changed, in seconds. Unlike `modified` it cannot be set back, but `chmod` moves it too.
    touched: Option<i64>,
}

/// Some file systems keep times to two seconds, so within this many a write may leave a stamp as it was.
const COARSEST_CLOCK: i64 = 3;

impl Stamp {
    pub(super) fn of(found: &Metadata) -> Self {
        #[cfg(unix)]
        let (inode, touched) = (MetadataExt::ino(found), Some(MetadataExt::ctime(found)));
        #[cfg(not(unix))]
        let (inode, touched) = (0, None);
        Self { size: found.len(), modified: found.modified().ok(), inode, touched }
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }
}

#[derive(Default)]
pub(super) struct Stamps {
    listed: BTreeMap<PathBuf, Stamp>,
    /// The batch. What else was listed may change as it likes.
    watched: Vec<String>,
    /// The files whose values the host has proved. One has a checksum if a write might not show in its stamp.
    proved: BTreeMap<String, Option<u32>>,
}

impl Stamps {
    pub(super) fn listed(files: &[(String, Stamp)]) -> Self {
        Self { listed: files.iter().map(|(name, stamp)| (name.into(), *stamp)).collect(), ..Self::default() }
    }

    pub(super) fn watch(&mut self, paths: &[String]) {
        self.watched = paths.into();
    }

    /// 0 for what is not on disk.
    pub(super) fn size_of(&self, path: &str) -> u64 {
        self.listed.get(Path::new(path)).map_or(0, Stamp::size)
    }

    /// Must come before the file's values are read.
    pub(super) fn pin_content(&mut self, folder: &Path, path: &str) -> io::Result<()> {
        if let Some(listed) = self.listed.get(Path::new(path))
            && !self.proved.contains_key(path)
        {
            let is_settled = listed.touched.is_some_and(|at| at < chrono::Utc::now().timestamp() - COARSEST_CLOCK);
            self.proved.insert(path.into(), if is_settled { None } else { Some(crc_of(&folder.join(path))?) });
        }
        Ok(())
    }

    pub(super) fn confirm(&self, folder: &Path) -> Result<(), Error> {
        for path in &self.watched {
            let Some(listed) = self.listed.get(Path::new(path)) else { continue };
            let changed = || {
                Error::refused(
                    format!("the files changed during the load: {path} is not the one that was surveyed"),
                    "wait until they are completely written, and load again",
                )
            };
            let file = folder.join(path);
            let now = Stamp::of(&fs::metadata(&file).map_err(|_| changed())?);
            match self.proved.get(path) {
                _ if (Stamp { touched: listed.touched, ..now }) != *listed => return Err(changed()),
                Some(Some(crc)) if crc_of(&file).ok() != Some(*crc) => return Err(changed()),
                // It may have been only a `chmod`.
                Some(None) if now != *listed => return Err(changed().restarting(Restart::StaleFacts)),
                Some(_) | None => {}
            }
        }
        Ok(())
    }
}

fn crc_of(file: &Path) -> io::Result<u32> {
    let mut sum = flate2::CrcWriter::new(io::sink());
    io::copy(&mut BufReader::with_capacity(1 << 17, File::open(file)?), &mut sum)?;
    Ok(sum.crc().sum())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn an_old_file_that_is_touched_has_the_load_start_again() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.csv"), "1").unwrap();
        let old = Stamp { touched: Some(0), ..Stamp::of(&fs::metadata(folder.path().join("a.csv")).unwrap()) };
        let mut stamps = Stamps::listed(&[("a.csv".into(), old)]);
        stamps.watch(&["a.csv".into()]);
        stamps.pin_content(folder.path(), "a.csv").unwrap();
        assert_eq!(stamps.confirm(folder.path()).unwrap_err().restart(), Some(Restart::StaleFacts));
    }
}
