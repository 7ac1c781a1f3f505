//! Notices a file that is changed or replaced between being listed and being staged.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::Error;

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
    /// Of the files whose values the host has proved.
    contents: BTreeMap<String, Content>,
}

struct Content {
    crc: u32,
    /// Any later write would show in `Stamp::touched`.
    was_settled: bool,
}

impl Stamps {
    pub(super) fn listed(files: &[(String, Stamp)]) -> Self {
        Self { listed: files.iter().map(|(name, stamp)| (name.into(), *stamp)).collect(), ..Self::default() }
    }

    pub(super) fn watch(&mut self, paths: &[String]) {
        self.watched = paths.into();
    }

    /// Must come before the file's values are read.
    pub(super) fn pin_content(&mut self, folder: &Path, path: &str) -> io::Result<()> {
        if let Some(listed) = self.listed.get(Path::new(path))
            && !self.contents.contains_key(path)
        {
            let was_settled = listed.touched.is_some_and(|at| at < chrono::Utc::now().timestamp() - COARSEST_CLOCK);
            self.contents.insert(path.into(), Content { crc: crc_of(&folder.join(path))?, was_settled });
        }
        Ok(())
    }

    pub(super) fn confirm(&self, folder: &Path) -> Result<(), Error> {
        for path in &self.watched {
            if let Some(listed) = self.listed.get(Path::new(path))
                && !is_unchanged(&folder.join(path), listed, self.contents.get(path)).unwrap_or(false)
            {
                return Err(Error::refused(
                    format!("the files changed during the load: {path} is not the one that was surveyed"),
                    "wait until they are completely written, and load again",
                ));
            }
        }
        Ok(())
    }
}

fn is_unchanged(file: &Path, listed: &Stamp, content: Option<&Content>) -> io::Result<bool> {
    let now = Stamp::of(&fs::metadata(file)?);
    match content {
        _ if (Stamp { touched: listed.touched, ..now }) != *listed => Ok(false),
        Some(content) if !content.was_settled || now != *listed => Ok(crc_of(file)? == content.crc),
        Some(_) | None => Ok(true),
    }
}

fn crc_of(file: &Path) -> io::Result<u32> {
    let mut sum = flate2::CrcWriter::new(io::sink());
    io::copy(&mut BufReader::with_capacity(1 << 17, File::open(file)?), &mut sum)?;
    Ok(sum.crc().sum())
}
