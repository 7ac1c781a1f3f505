//! The cache's files. They are run as machine code, so the folder and each file must be this user's alone.
//!
//! Every check is of an open handle, and every file is reached through the folder's, so nothing can be swapped in
//! between a check and a use.

use std::ffi::CStr;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Dir, Mode, OFlags, openat, renameat, unlinkat};

const SUFFIX: &str = ".cwasm";
const LONGEST_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);
const MOST_BYTES: u64 = 512 << 20;

pub(super) struct PrivateFolder {
    handle: File,
    user: u32,
}

impl PrivateFolder {
    /// Creates the folder if it is missing.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Self::open_as(path, rustix::process::geteuid().as_raw())
    }

    fn open_as(path: &Path, user: u32) -> io::Result<Self> {
        DirBuilder::new().mode(0o700).recursive(true).create(path)?;
        let handle = rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?.into();
        check_private(&handle, user)?;
        Ok(Self { handle, user })
    }

    pub(super) fn read(&self, key: &str) -> io::Result<File> {
        let file = self.file(&format!("{key}{SUFFIX}"))?;
        check_private(&file, self.user)?;
        // Eviction goes by this time. A cache that is mounted read-only still serves.
        let _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    /// Writes under another name first, so that a process beside this one never reads half an entry.
    pub(super) fn write(&self, key: &str, entry: &[u8]) -> io::Result<()> {
        // Named as an entry is, so that one left by a killed process is evicted in its turn.
        let draft = format!("{}{SUFFIX}", uuid::Uuid::new_v4().simple());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(&self.handle, &draft, flags, Mode::RUSR | Mode::WUSR)?);
        let publish = |()| Ok(renameat(&self.handle, &draft, &self.handle, format!("{key}{SUFFIX}"))?);
        file.write_all(entry).and_then(publish).inspect_err(|_| self.remove(&draft))
    }

    /// Removes the entries that have long been unused, and the least recently used of those that do not fit.
    pub(super) fn evict(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for found in Dir::read_from(&self.handle)? {
            let found = found?;
            if let Some(name) = entry_name(found.file_name())
                && let Ok(metadata) = self.file(name).and_then(|file| file.metadata())
            {
                entries.push((metadata.modified()?.elapsed().unwrap_or_default(), metadata.len(), name.to_owned()));
            }
        }
        entries.sort();
        let mut total = 0_u64;
        for (unused, bytes, name) in entries {
            total = total.saturating_add(bytes);
            if unused > LONGEST_UNUSED || total > MOST_BYTES {
                self.remove(&name);
            }
        }
        Ok(())
    }

    /// Follows no link, and does not wait for a pipe.
    fn file(&self, name: &str) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(openat(&self.handle, name, flags, Mode::empty())?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a file")) }
    }

    /// Another process may have been quicker.
    fn remove(&self, name: &str) {
        let _ = unlinkat(&self.handle, name, AtFlags::empty());
    }
}

fn check_private(handle: &File, user: u32) -> io::Result<()> {
    let metadata = handle.metadata()?;
    if metadata.uid() != user {
        return Err(io::Error::other("another user owns it"));
    }
    if metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}

/// The folder may hold other files, which are not the cache's to remove.
fn entry_name(name: &CStr) -> Option<&str> {
    let name = name.to_str().ok()?;
    let key = name.strip_suffix(SUFFIX)?;
    if key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit()) { Some(name) } else { None }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn cache() -> (tempfile::TempDir, std::path::PathBuf, PrivateFolder) {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().join("cache");
        let folder = PrivateFolder::open(&path).unwrap();
        folder.write("a", b"code").unwrap();
        (parent, path, folder)
    }

    #[test]
    fn what_another_user_owns_is_not_trusted() {
        let (_parent, path, folder) = cache();
        assert_eq!(io::read_to_string(folder.read("a").unwrap()).unwrap(), "code");
        let user = folder.user + 1;
        assert!(PrivateFolder::open_as(&path, user).is_err());
        assert!(PrivateFolder { user, ..folder }.read("a").is_err());
    }

    #[test]
    fn what_others_can_write_to_and_links_are_not_trusted() {
        let (_parent, path, folder) = cache();
        symlink("a.cwasm", path.join("b.cwasm")).unwrap();
        assert!(folder.read("b").is_err());
        for mode in [0o720, 0o702] {
            fs::set_permissions(path.join("a.cwasm"), Permissions::from_mode(mode)).unwrap();
            assert!(folder.read("a").is_err());
            fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
            assert!(PrivateFolder::open(&path).is_err());
        }
        folder.write("a", b"new").unwrap();
        assert_eq!(io::read_to_string(folder.read("a").unwrap()).unwrap(), "new");
    }

    #[test]
    fn a_folder_swapped_in_after_the_check_is_not_read() {
        let (parent, path, folder) = cache();
        fs::rename(&path, parent.path().join("moved")).unwrap();
        PrivateFolder::open(&path).unwrap().write("a", b"other").unwrap();
        assert_eq!(io::read_to_string(folder.read("a").unwrap()).unwrap(), "code");
    }

    #[test]
    fn entries_are_evicted_by_age_and_then_by_size_and_nothing_else_is() {
        let (_parent, path, folder) = cache();
        let put = |name: String, days: u64, bytes: u64| {
            let file = File::create(path.join(&name)).unwrap();
            file.set_permissions(Permissions::from_mode(0o600)).unwrap();
            file.set_len(bytes).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 3600)).unwrap();
            path.join(name)
        };
        let entry = |digit: &str, days, bytes| put(format!("{}{SUFFIX}", digit.repeat(32)), days, bytes);
        let (old, used, foreign) = (entry("0", 31, 1), entry("1", 31, 1), put("mine.cwasm".into(), 99, 1));
        folder.read(&"1".repeat(32)).unwrap();
        folder.evict().unwrap();
        assert_eq!([old.exists(), used.exists(), foreign.exists()], [false, true, true]);
        let (newer, older) = (entry("2", 1, MOST_BYTES / 2), entry("3", 2, MOST_BYTES / 2));
        folder.evict().unwrap();
        assert_eq!([used.exists(), newer.exists(), older.exists()], [true, true, false]);
    }
}
