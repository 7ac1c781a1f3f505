//! Finds the files that a path names.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sha2::{Digest, Sha256};
use snowplan_model::protocol::paths::is_archive;
use snowplan_model::protocol::questions::{FileListing, FileSearch, FileVersion};

use super::stamps::{Stamp, Stamps};
use super::{unreadable, utf8};
use crate::error::Error;
use crate::policy::{AllowedPaths, Policy};

/// Deeper than any real layout, and so the sign of a link that loops.
const MAX_DEPTH: usize = 32;

/// Names come back spelled as `path` is: relative to `folder`, unless it is absolute.
pub(super) fn list(
    folder: &Path,
    path: &str,
    path_parts: &[String],
    policy: &Policy,
) -> Result<(FileListing, Stamps), Error> {
    let (tree, mut files) = (Tree { folder, allowed: policy.data_paths(folder)? }, Vec::new());
    tree.allowed.check(path)?;
    // A name that exists is taken as it is, brackets and all.
    let is_folder = match fs::metadata(folder.join(path)) {
        Ok(found) => {
            tree.walk(path.trim_end_matches('/'), 0, &mut files)?;
            Some(found.is_dir())
        }
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(unreadable(path, &error)),
        Err(_) => {
            tree.expand(path, &glob_of(path, path_parts))?
                .iter()
                .try_for_each(|name| tree.walk(name, 0, &mut files))?;
            None
        }
    };
    let stamps = Stamps::listed(&files);
    let files = files.into_iter().map(|(name, stamp)| (name, stamp.size())).collect();
    Ok((FileListing { files, is_folder: is_folder == Some(true) }, stamps))
}

/// Every second part is a variable's value, which matches only itself. Parts of a path that was since replaced are void.
fn glob_of(path: &str, parts: &[String]) -> String {
    if parts.concat() != path {
        return path.into();
    }
    let spelled = |(at, part): (usize, &String)| if at % 2 == 1 { glob::Pattern::escape(part) } else { part.clone() };
    parts.iter().enumerate().map(spelled).collect()
}

/// A link's own name counts, so only the folder is resolved. One that is gone stays as it is spelled.
pub(super) fn real_path(path: &Path) -> PathBuf {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(path.file_name()).map_or_else(|| path.into(), |(folder, name)| folder.join(name))
}

pub(super) fn version(path: &Path) -> io::Result<FileVersion> {
    let (mut file, mut digest) = (BufReader::with_capacity(1 << 18, fs::File::open(path)?), Sha256::new());
    while let length @ 1.. = file.fill_buf()?.len() {
        digest.update(file.buffer());
        file.consume(length);
    }
    Ok(FileVersion { sha256: hex::encode(digest.finalize()), modified_micros: modified_micros(path)? })
}

pub(super) fn modified_micros(path: &Path) -> io::Result<u64> {
    let modified = fs::metadata(path)?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(modified.as_micros().try_into().unwrap_or(u64::MAX))
}

/// Keeps the files that match, of a folder or a glob. Those of a glob of archives are for the planner to look into.
pub(super) fn keep_matching(listed: &mut FileListing, FileSearch { path, pattern }: &FileSearch) -> Result<(), Error> {
    let Some(pattern) = pattern else { return Ok(()) };
    let pattern = regex_lite::Regex::new(&format!("^(?:{pattern})$")).map_err(|error| {
        let message = format!("source.pattern is not a regular expression: {error}");
        Error::bad_request(message, "write it like \".*[.]csv\"").at_key(["source", "pattern"])
    })?;
    let is_whole = !listed.is_folder && is_archive(path);
    listed.files.retain(|(name, _)| is_whole || name == path || pattern.is_match(name));
    Ok(())
}

/// The files as a request sees them. Every name is checked against the policy before anything is asked about it.
struct Tree<'a> {
    folder: &'a Path,
    allowed: AllowedPaths,
}

impl Tree<'_> {
    fn walk(&self, path: &str, depth: usize, files: &mut Vec<(String, Stamp)>) -> Result<(), Error> {
        self.allowed.check(path)?;
        let found = fs::metadata(self.folder.join(path)).map_err(|error| unreadable(path, &error))?;
        if found.is_file() {
            files.push((path.into(), Stamp::of(&found)));
        } else if !found.is_dir() {
            return Err(Error::refused(
                format!("{path} is not a regular file"),
                "a load reads twice, so save a pipe to a file, or send it to standard input with --source -",
            ));
        } else {
            for name in self.entries(path)? {
                self.walk(&format!("{path}/{}", utf8(&name)?), deeper(path, depth)?, files)?;
            }
        }
        Ok(())
    }

    /// The files that a glob matches. The glob crate's own search would follow a link to the outside.
    fn expand(&self, path: &str, glob: &str) -> Result<BTreeSet<String>, Error> {
        // The leading folders that exist are literal too, so that `data [1]/*.csv` means what it says.
        let exists = |start: &&str| self.folder.join(start).is_dir();
        let start = path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]).find(exists).unwrap_or_default();
        let parts: Vec<&str> =
            glob.split('/').skip(start.matches('/').count()).filter(|part| !part.is_empty()).collect();
        let bad = |cause| {
            Error::bad_request(
                format!("source.path = {path:?} is neither a file nor a glob: {cause}"),
                "correct the path",
            )
            .at_key(["source", "path"])
        };
        // Each `*/..` multiplies the spellings of one file, and so the work.
        if !self.allowed.is_open() && parts.contains(&"..") {
            return Err(bad("the loader's policy does not allow .. after a wildcard or a missing folder"));
        }
        let patterns = parts.iter().map(|part| glob::Pattern::new(part).map_err(|error| bad(error.msg)));
        let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
        // As in a shell, a wildcard passes over hidden files.
        let with_hidden = parts.iter().any(|part| part.starts_with('.'));
        self.allowed.check(start)?;

        // The name of a folder ends in a slash, or is empty.
        let is_folder = |name: &String| name.is_empty() || name.ends_with('/');
        let mut found = BTreeSet::from([start.to_owned()]);
        for pattern in &patterns {
            for parent in std::mem::take(&mut found).into_iter().filter(is_folder) {
                match pattern.as_str() {
                    "**" => self.add_folders(parent, with_hidden, 0, &mut found)?,
                    part if part.contains(['*', '?', '[']) => {
                        found.extend(self.matches(&parent, with_hidden, |name| pattern.matches(name))?);
                    }
                    part => found.extend(self.look_at(format!("{parent}{part}"))?),
                }
            }
        }
        found.retain(|name| !is_folder(name) && !path.ends_with('/'));
        Ok(found)
    }

    /// Adds `parent` and every folder below it.
    fn add_folders(
        &self,
        parent: String,
        with_hidden: bool,
        depth: usize,
        found: &mut BTreeSet<String>,
    ) -> Result<(), Error> {
        if found.insert(parent.clone()) {
            for child in self.matches(&parent, with_hidden, |_| true)?.into_iter().filter(|name| name.ends_with('/')) {
                self.add_folders(child, with_hidden, deeper(&parent, depth)?, found)?;
            }
        }
        Ok(())
    }

    fn matches(&self, parent: &str, with_hidden: bool, wanted: impl Fn(&str) -> bool) -> Result<Vec<String>, Error> {
        let mut found = Vec::new();
        for name in self.entries(parent)? {
            let text = name.to_string_lossy();
            if (with_hidden || !text.starts_with('.')) && wanted(&text) {
                found.extend(self.look_at(format!("{parent}{}", utf8(&name)?))?);
            }
        }
        Ok(found)
    }

    /// The path if something is there, with a slash added if that is a folder.
    fn look_at(&self, path: String) -> Result<Option<String>, Error> {
        self.allowed.check(&path)?;
        let full = self.folder.join(&path);
        Ok(if full.is_dir() { Some(path + "/") } else { full.symlink_metadata().is_ok().then_some(path) })
    }

    /// Sorted, so that the first fault found is the same on every machine.
    fn entries(&self, path: &str) -> Result<BTreeSet<PathBuf>, Error> {
        let names = |entries: fs::ReadDir| entries.map(|entry| Ok(entry?.file_name().into())).collect();
        fs::read_dir(self.folder.join(path))
            .and_then(names)
            .map_err(|error| unreadable(if path.is_empty() { "." } else { path }, &error))
    }
}

fn deeper(path: &str, depth: usize) -> Result<usize, Error> {
    let too_deep =
        || Error::refused(format!("{path} is nested too deeply"), "look for a link that points at its own folder");
    (depth < MAX_DEPTH).then_some(depth + 1).ok_or_else(too_deep)
}
