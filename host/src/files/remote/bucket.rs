//! The objects of a bucket, on any of the three clouds.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use regex_lite::Regex;
use snowplan_model::request::Source;

use super::credentials::{self, OpenedStore};
use super::{ListedObject, changed, unavailable, unreachable};
use crate::error::Error;

/// Their names are held in memory.
const MAX_OBJECTS: usize = 1_000_000;

pub(crate) struct Bucket {
    /// What the URL of each object starts with, up to its key.
    root: String,
    store: Arc<dyn ObjectStore>,
    /// What to do when it refuses.
    advice: String,
}

impl Bucket {
    pub(super) async fn open(url: &str, source: &Source) -> Result<Self, Error> {
        let OpenedStore { root, store, advice } = credentials::open(url, source).await?;
        Ok(Self { root, store, advice })
    }

    /// The objects that `path` names as a file, a folder or a glob, and whether it is a folder.
    pub(super) async fn list(&self, path: &str) -> Result<(BTreeMap<String, ListedObject>, bool), Error> {
        let wildcard = path.find('*');
        let folder = wildcard.map_or(path, |at| &path[..path[..at].rfind('/').map_or(0, |slash| slash + 1)]);
        let (key, mut objects) = (self.key(folder)?, BTreeMap::new());
        if !folder.ends_with('/') && key.parts().next().is_some() {
            match self.store.head(&key).await {
                Ok(object) if object.size > 0 || key.extension().is_some() => {
                    return Ok(([self.listed(object)].into(), false));
                }
                // A role that may list only this prefix is denied a key that is not there.
                Ok(_) | Err(object_store::Error::NotFound { .. } | object_store::Error::PermissionDenied { .. }) => {}
                Err(error) => return Err(self.explain(path, &error)),
            }
        }
        let bad = |error: glob::PatternError| {
            Error::bad_request(format!("source.url is no glob: {}", error.msg), "correct it")
        };
        let glob = wildcard.map(|_| glob::Pattern::new(&path[folder.len()..])).transpose().map_err(bad)?;
        let options = glob::MatchOptions {
            require_literal_separator: true,
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        let (mut pages, mut count) = (self.store.list(Some(&key)), 0);
        while let Some(object) = pages.try_next().await.map_err(|error| self.explain(path, &error))? {
            // Some tools mark a folder with an empty object.
            let is_marker = object.size == 0 && (object.location == key || object.location.extension().is_none());
            let (name, object) = self.listed(object);
            if !is_marker
                && glob
                    .as_ref()
                    .is_none_or(|glob| glob.matches_with(name.strip_prefix(folder).unwrap_or(&name), options))
            {
                objects.insert(name, object);
            }
            count += 1;
            if count > MAX_OBJECTS {
                return Err(Error::refused(
                    format!("{folder} has more than the limit of {MAX_OBJECTS} objects"),
                    "name a folder further down",
                ));
            }
        }
        Ok((objects, wildcard.is_none()))
    }

    /// The name of one object directly in `folder` that holds `part`.
    pub(super) async fn find(&self, folder: &str, part: &str) -> Result<Option<String>, Error> {
        let listed = self
            .store
            .list_with_delimiter(Some(&self.key(folder)?))
            .await
            .map_err(|error| self.explain(folder, &error))?;
        Ok(listed
            .objects
            .iter()
            .filter_map(|object| object.location.filename())
            .find(|name| name.contains(part))
            .map(String::from))
    }

    /// Refuses any version but the one that was listed. The library tries again and goes on where a connection broke.
    pub(super) async fn read(
        &self,
        path: &str,
        object: &ListedObject,
        range: Option<Range<u64>>,
        out: &mut impl Write,
        count: impl Fn(u64),
    ) -> Result<(), Error> {
        let failed = |error| match error {
            object_store::Error::NotFound { .. } | object_store::Error::Precondition { .. } => changed(path),
            error => self.explain(path, &error),
        };
        // A listing and an answer differ in whether they quote a tag.
        let options = GetOptions::new().with_if_match(Some(format!("\"{}\"", object.tag))).with_range(range);
        let answer = self.store.get_opts(&self.key(path)?, options).await.map_err(failed)?;
        let (_, found) = self.listed(answer.meta.clone());
        if (found.size, &found.tag) != (object.size, &object.tag) {
            return Err(changed(path));
        }
        let mut body = answer.into_stream();
        while let Some(bytes) = body.try_next().await.map_err(failed)? {
            out.write_all(&bytes).map_err(Error::internal)?;
            count(bytes.len() as u64);
        }
        Ok(())
    }

    /// A store that has only this folder.
    #[cfg(feature = "delta")]
    pub(crate) fn folder(&self, path: &str) -> Result<Arc<dyn ObjectStore>, Error> {
        Ok(Arc::new(object_store::prefix::PrefixStore::new(Arc::clone(&self.store), self.key(path)?)))
    }

    /// Keeps only the status and the cloud's code.
    pub(crate) fn explain(&self, path: &str, error: &object_store::Error) -> Error {
        let text = error.to_string();
        let find = |pattern: &str| Some(Regex::new(pattern).ok()?.captures(&text)?.get(1)?.as_str());
        let code = find("<Code>([A-Za-z]{1,64})</Code>").map_or(String::new(), |code| format!(" ({code})"));
        let refuse =
            |status: &str, advice: &str| Error::refused(format!("cannot read {path}: HTTP {status}{code}"), advice);
        match find("status code: ([0-9]{3})").or(text.contains("redirect").then_some("301")) {
            Some("412") => changed(path),
            Some(status @ "404") => refuse(status, "correct the URL; if a file has just been removed, load again"),
            Some(status @ ("301" | "307")) => {
                refuse(status, "it is somewhere else; on S3, set AWS_REGION to the bucket's region")
            }
            Some(status @ ("400" | "401" | "403")) => refuse(status, &self.advice),
            Some(status) => unavailable(path, &format!("HTTP {status}{code}")),
            None => unreachable(path, error),
        }
    }

    fn key(&self, path: &str) -> Result<Path, Error> {
        let key =
            format!("{path}/").strip_prefix(&self.root).and_then(|key| Path::parse(key.trim_end_matches('/')).ok());
        key.ok_or_else(|| {
            Error::bad_request(format!("{path} is no place in a bucket"), "write it with no empty part, and no . or ..")
        })
    }

    fn listed(&self, ObjectMeta { location, size, e_tag, last_modified, .. }: ObjectMeta) -> (String, ListedObject) {
        let modified_micros = last_modified.timestamp_micros().try_into().unwrap_or(0);
        (
            format!("{}{location}", self.root),
            ListedObject { size, tag: e_tag.unwrap_or_default().trim_matches('"').into(), modified_micros },
        )
    }
}
