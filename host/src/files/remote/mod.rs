//! Lists and fetches what a URL names. No library's error is passed on, since those quote credentials and signed queries.

mod bucket;
mod credentials;
mod web;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{ClientBuilder, Url};
use sha2::{Digest, Sha256};
use snowplan_model::protocol::questions::{FileListing, FileVersion};
use snowplan_model::request::Source;

pub(super) use self::bucket::Bucket;
use self::web::WebFile;
use super::kept;
use super::transfers::{self, Transfers};
use crate::error::{Error, ErrorKind};
use crate::policy::Policy;

const FILES_AT_ONCE: usize = 8;

/// After a broken connection, or an answer that says to try later.
const RETRIES: usize = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(200);

/// What a listing says of an object.
#[derive(Clone)]
pub(super) struct ListedObject {
    size: u64,
    /// Changes when its content does.
    tag: String,
    modified_micros: u64,
}

enum Server {
    Bucket(Arc<Bucket>),
    Web(Box<WebFile>),
}

/// Every method blocks, and needs a runtime.
pub(super) struct Remote {
    /// With its secrets.
    source: Source,
    policy: Policy,
    server: OnceLock<Server>,
    listed: Mutex<BTreeMap<String, ListedObject>>,
}

impl Remote {
    pub(super) fn new(source: &Source, policy: &Policy) -> Self {
        Self { source: source.clone(), policy: policy.clone(), server: OnceLock::new(), listed: Mutex::default() }
    }

    /// A file of the web that had to be fetched, to tell what it holds, is given to `keep`.
    pub(super) fn list(
        &self,
        path: &str,
        transfers: &Transfers,
        keep: impl FnOnce(File) -> Result<(), Error>,
    ) -> Result<FileListing, Error> {
        let (objects, is_folder, file) = match self.server(transfers)? {
            Server::Bucket(bucket) => {
                wait(transfers, bucket.list(path)).map(|(objects, is_folder)| (objects, is_folder, None))?
            }
            Server::Web(web) => wait(transfers, web.look(path, transfers))
                .map(|(object, file)| ([(path.into(), object)].into(), false, file))?,
        };
        let files =
            objects.iter().map(|(path, object): (&String, &ListedObject)| (path.clone(), object.size)).collect();
        *self.listed() = objects;
        file.map(keep).transpose().map(|_| FileListing { files, is_folder })
    }

    /// Of `object`, or of a `path` within it. Two objects may have one tag, so the path is part of it. None if it was not listed.
    pub(super) fn version(&self, object: &str, path: &str) -> Option<FileVersion> {
        let ListedObject { size, tag, modified_micros } = self.listed().get(object)?.clone();
        Some(FileVersion { sha256: hex::encode(Sha256::digest(format!("{path}\0{size}\0{tag}"))), modified_micros })
    }

    pub(super) fn fetch(&self, path: &str, transfers: &Transfers) -> Result<File, Error> {
        let (server, object) = (self.server(transfers)?, self.object(path)?);
        transfers.progress.send_replace((0, Some(object.size)));
        wait(transfers, fetch(server, path, object, transfers))
    }

    /// Fetches the first of these that were listed, several at a time, as many as can be kept and at least one.
    pub(super) fn fetch_ahead(
        &self,
        paths: &[String],
        transfers: &Transfers,
        keep: impl Fn(&str, File) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (Server::Bucket(_), mut total, mut wanted) = (self.server(transfers)?, 0_u64, Vec::new()) else {
            return Ok(());
        };
        for (path, object) in paths.iter().filter_map(|path| Some((path, self.listed().get(path)?.clone()))) {
            transfers::check_size(path, object.size)?;
            if total == 0 || total + object.size <= kept::MAX_BYTES {
                total += object.size;
                wanted.push((path, object));
            }
        }
        let (server, keep) = (self.server(transfers)?, &keep);
        if !wanted.is_empty() {
            transfers.progress.send_replace((0, Some(total)));
        }
        let each = stream::iter(wanted)
            .map(|(path, object)| async move { keep(path, fetch(server, path, object, transfers).await?) });
        wait(transfers, each.buffer_unordered(FILES_AT_ONCE).try_collect())
    }

    /// Reads parts of an object without fetching all of it. None on the web, where a server need not allow that.
    pub(super) fn in_parts<'r>(
        &'r self,
        path: &'r str,
        transfers: &'r Transfers,
    ) -> Result<Option<impl Read + Seek + 'r>, Error> {
        let Some(bucket) = self.bucket(transfers)? else { return Ok(None) };
        Ok(Some(ObjectParts { bucket, path, object: self.object(path)?, transfers, at: 0, part: (0, Vec::new()) }))
    }

    pub(super) fn bucket(&self, transfers: &Transfers) -> Result<Option<Arc<Bucket>>, Error> {
        Ok(if let Server::Bucket(bucket) = self.server(transfers)? { Some(Arc::clone(bucket)) } else { None })
    }

    /// The name of one object in `folder` that holds `part`. A folder out of reach has none.
    pub(super) fn find(&self, folder: &str, part: &str, transfers: &Transfers) -> Option<String> {
        let bucket = self.policy.admit_url(folder).and_then(|()| self.bucket(transfers)).ok()??;
        wait(transfers, bucket.find(folder, part)).ok()?
    }

    fn server(&self, transfers: &Transfers) -> Result<&Server, Error> {
        if let Some(server) = self.server.get() {
            return Ok(server);
        }
        let url = self.source.url.as_deref().unwrap_or_default();
        let open = || {
            self.policy.admit_url(url)?;
            Ok(if url.starts_with("http") {
                Server::Web(Box::new(WebFile::new(url, &self.policy)?))
            } else {
                Server::Bucket(Arc::new(wait(transfers, Bucket::open(url, &self.source))?))
            })
        };
        let server = open().map_err(|error: Error| error.at_key(["source", "url"]))?;
        Ok(self.server.get_or_init(|| server))
    }

    fn object(&self, path: &str) -> Result<ListedObject, Error> {
        self.listed().get(path).cloned().ok_or_else(|| changed(path))
    }

    fn listed(&self) -> MutexGuard<'_, BTreeMap<String, ListedObject>> {
        self.listed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn fetch(server: &Server, path: &str, object: ListedObject, transfers: &Transfers) -> Result<File, Error> {
    transfers::check_size(path, object.size)?;
    match server {
        Server::Bucket(bucket) => {
            let mut copy = transfers.copy_of(path)?;
            let count = |bytes: u64| transfers.progress.send_modify(|(received, _)| *received += bytes);
            let outcome = bucket.read(path, &object, None, &mut copy, count).await;
            copy.finish(outcome)
        }
        Server::Web(web) => web.fetch(path, &object, transfers).await,
    }
}

fn wait<T>(transfers: &Transfers, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Handle::try_current().map_err(Error::internal)?;
    runtime.block_on(transfers.stop.run_until_cancelled(work)).unwrap_or_else(|| Err(transfers::stopped()))
}

struct ObjectParts<'r> {
    bucket: Arc<Bucket>,
    path: &'r str,
    object: ListedObject,
    transfers: &'r Transfers,
    at: u64,
    /// The latest, and where it starts.
    part: (u64, Vec<u8>),
}

impl Read for ObjectParts<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const PART_BYTES: u64 = 64 << 10;
        if self.at >= self.object.size {
            return Ok(0);
        }
        if !(self.part.0..self.part.0 + self.part.1.len() as u64).contains(&self.at) {
            let start = self.at.min(self.object.size.saturating_sub(PART_BYTES));
            self.part = (start, Vec::new());
            let range = start..self.object.size.min(start + PART_BYTES);
            wait(self.transfers, self.bucket.read(self.path, &self.object, Some(range), &mut self.part.1, drop))
                .map_err(io::Error::other)?;
        }
        let length = self.part.1.get((self.at - self.part.0) as usize..).unwrap_or_default().read(buffer)?;
        self.at += length as u64;
        Ok(length)
    }
}

impl Seek for ObjectParts<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => self.object.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

/// It may take as long as it needs, while bytes keep coming. What is sent to this machine takes no proxy.
fn client(is_local: bool) -> ClientBuilder {
    let builder =
        ClientBuilder::new().user_agent(concat!("snowplan/", env!("CARGO_PKG_VERSION"))).referer(false).no_gzip();
    let builder = builder.connect_timeout(Duration::from_secs(15)).read_timeout(Duration::from_secs(120));
    if is_local { builder.no_proxy() } else { builder }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn changed(path: &str) -> Error {
    Error::refused(
        format!("the files changed during the load: {path} is not the one that was listed"),
        "wait until they are completely written, and load again",
    )
}

/// With the system's own words for it, if it has any.
fn unreachable(path: &str, error: &(dyn std::error::Error + 'static)) -> Error {
    let cause = std::iter::successors(Some(error), |own| own.source()).filter(|own| own.is::<io::Error>()).last();
    unavailable(
        path,
        &cause.map_or("the connection broke or stalled, or its answer could not be read".into(), ToString::to_string),
    )
}

fn unavailable(path: &str, cause: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot fetch {path}: {cause}"))
        .advising("check the address and the network, and load again")
}
