//! Lists and unpacks zip archives. A member goes into a file with no name, so its own name never reaches the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::sync::{Mutex, MutexGuard, PoisonError};

use zip::ZipArchive;
use zip::result::ZipError;

use super::transfers::{self, Transfers};
use crate::error::Error;
use crate::util::one_line;

const MAX_MEMBERS: usize = 10_000;

/// Deflate reaches about 1,000, and text that people load about 20. It holds above the size that follows.
const MAX_RATIO: u64 = 200;
const SMALL_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Archives {
    /// The archive and the index of each member that was listed, by its path.
    members: Mutex<BTreeMap<String, (String, usize)>>,
    /// Its directory is read once for all of its members.
    latest: Mutex<Option<(String, ZipArchive<BufReader<File>>)>>,
}

impl Archives {
    /// The path and the size of each file, from the archive's directory alone.
    pub(super) fn list(&self, path: &str, mut archive: impl Read + Seek) -> Result<Vec<(String, u64)>, Error> {
        let packed = archive.seek(io::SeekFrom::End(0)).map_err(|error| faulty(path, error.into()))?;
        let archive = ZipArchive::new(archive).map_err(|error| faulty(path, error))?;
        if archive.len() > MAX_MEMBERS {
            return Err(Error::refused(format!("{path} has more than the limit of {MAX_MEMBERS} members"), UNPACK));
        }
        let (mut files, mut names, mut unpacked) = (Vec::new(), BTreeSet::new(), 0_u64);
        for at in 0..archive.len() {
            let member = archive.by_index_data(at).map_err(|error| faulty(path, error))?;
            // Windows' own tools once wrote backslashes.
            let name = member.name().map_err(|error| faulty(path, error))?.replace('\\', "/");
            let parts: Vec<&str> = name.split('/').filter(|part| !["", "."].contains(part)).collect();
            let refuse = |fault: &str| {
                Error::refused(
                    format!("{path} has the member \"{}\", {fault}", one_line(&name)),
                    "pack the files again",
                )
            };
            if name.starts_with('/') || parts.contains(&"..") || name.contains("://") || name.contains('\0') {
                return Err(refuse("whose name leads outside it"));
            }
            if name.ends_with('/') {
                continue;
            }
            if member.is_symlink() || !names.insert(parts.join("/")) {
                return Err(refuse("which is a link, or is there twice"));
            }
            let own = format!("{path}/{}", parts.join("/"));
            transfers::check_size(&own, member.size())?;
            unpacked = unpacked.saturating_add(member.size());
            self.members().insert(own.clone(), (path.into(), at));
            files.push((own, member.size()));
        }
        if unpacked > SMALL_BYTES && unpacked / packed.max(1) >= MAX_RATIO {
            return Err(Error::refused(
                format!("{path} unpacks to more than the limit of {MAX_RATIO} times its size"),
                UNPACK,
            ));
        }
        Ok(files)
    }

    /// None unless `path` is a member that was listed.
    pub(super) fn archive_of(&self, path: &str) -> Option<String> {
        self.members().get(path).map(|(archive, _)| archive.clone())
    }

    pub(super) fn unpack(
        &self,
        path: &str,
        transfers: &Transfers,
        open: impl FnOnce(&str) -> Result<File, Error>,
    ) -> Result<File, Error> {
        let (name, at) = self.members().get(path).cloned().ok_or_else(|| Error::internal("a member was not listed"))?;
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, archive) = match latest.take().filter(|(latest, _)| *latest == name) {
            Some(known) => latest.insert(known),
            None => latest.insert((
                name.clone(),
                ZipArchive::new(BufReader::new(open(&name)?)).map_err(|error| faulty(&name, error))?,
            )),
        };
        let (member, mut copy) = (archive.by_index(at).map_err(|error| faulty(path, error))?, transfers.copy_of(path)?);
        // Its size is only a claim. Reading to the end also tests its checksum.
        let claimed = member.size();
        let is_whole = io::copy(&mut member.take(claimed.saturating_add(1)), &mut copy).ok() == Some(claimed);
        copy.finish(if is_whole { Ok(()) } else { Err(faulty(path, ZipError::FileNotFound)) })
    }

    pub(super) fn clear(&self) {
        self.members().clear();
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn members(&self) -> MutexGuard<'_, BTreeMap<String, (String, usize)>> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const UNPACK: &str = "unpack it, and load the files";

fn faulty(path: &str, error: ZipError) -> Error {
    match error {
        ZipError::UnsupportedArchive(_) | ZipError::InvalidPassword | ZipError::CompressionMethodNotSupported(_) => {
            Error::refused(format!("{path} has a password, or is packed in a way that snowplan cannot read"), UNPACK)
        }
        ZipError::Io(error) if error.get_ref().is_some_and(|own| own.is::<Error>()) => {
            error.downcast().unwrap_or_else(Error::internal)
        }
        _ => Error::refused(
            format!("{path} is damaged, or is no whole zip archive"),
            "wait until it is completely written, or fetch it again",
        ),
    }
}
