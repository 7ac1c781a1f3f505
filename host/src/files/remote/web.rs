//! One file over HTTP.

use std::fs::File;
use std::io::Write;

use reqwest::header::{CONTENT_LENGTH, DATE, ETAG, LAST_MODIFIED};
use reqwest::{Client, Method, Response, StatusCode, Url, redirect};
use sha2::{Digest, Sha256};

use super::{FIRST_PAUSE, ListedObject, RETRIES, changed, client, is_loopback, unavailable, unreachable};
use crate::error::{Error, ErrorKind};
use crate::files::transfers::{self, Transfers};
use crate::policy::Policy;

const MOST_REDIRECTS: usize = 10;

pub(super) struct WebFile {
    /// With its secrets.
    url: Url,
    client: Client,
}

impl WebFile {
    pub(super) fn new(url: &str, policy: &Policy) -> Result<Self, Error> {
        let url = Url::parse(url)
            .map_err(|error| Error::bad_request(format!("source.url is no URL: {error}"), "correct it"))?;
        let (policy, is_local) = (policy.clone(), is_loopback(&url));
        check_private(&url, is_local)?;
        let redirects = redirect::Policy::custom(move |attempt| {
            let allowed =
                check_private(attempt.url(), is_local).and_then(|()| policy.admit_url(attempt.url().as_str()));
            match allowed {
                Err(error) => attempt.error(error),
                Ok(()) if attempt.previous().len() > MOST_REDIRECTS => attempt.stop(),
                Ok(()) => attempt.follow(),
            }
        });
        let client = client(is_local).redirect(redirects).build().map_err(|error| unreachable("source.url", &error))?;
        Ok(Self { url, client })
    }

    /// Fetches the file only if the server will not say what tells its versions apart.
    pub(super) async fn look(&self, path: &str, transfers: &Transfers) -> Result<(ListedObject, Option<File>), Error> {
        match self.head(path).await? {
            Some(object) => Ok((object, None)),
            None => self.download(path, transfers).await.map(|(_, content, file)| (content, Some(file))),
        }
    }

    pub(super) async fn fetch(&self, path: &str, listed: &ListedObject, transfers: &Transfers) -> Result<File, Error> {
        let (said, content, file) = self.download(path, transfers).await?;
        let is_listed = |own: &ListedObject| own.tag == listed.tag && own.size == listed.size;
        // A server may go on sending a file that is being written over.
        let is_same = is_listed(&content)
            || (content.size == listed.size
                && said.is_none_or(|own| own.tag == listed.tag)
                && self.head(path).await?.is_some_and(|own| is_listed(&own)));
        if is_same { Ok(file) } else { Err(changed(path)) }
    }

    /// A signed URL, for one, allows no `HEAD`.
    async fn head(&self, path: &str) -> Result<Option<ListedObject>, Error> {
        let described = |response: Response| Ok(described(&response).filter(|_| response.status() == StatusCode::OK));
        retrying(async || self.send(Method::HEAD, path).await.and_then(described)).await
    }

    /// Gives what the server says of the file, what its content does, and that.
    async fn download(
        &self,
        path: &str,
        transfers: &Transfers,
    ) -> Result<(Option<ListedObject>, ListedObject, File), Error> {
        retrying(async || {
            let mut response = self.send(Method::GET, path).await?;
            refuse_status(path, response.status())?;
            transfers::check_size(path, response.content_length().unwrap_or(0))?;
            transfers.progress.send_replace((0, response.content_length()));
            let (mut copy, mut digest, mut size) = (transfers.copy_of(path)?, Sha256::new(), 0);
            while let Some(bytes) = response.chunk().await.map_err(|error| unreachable(path, &error))? {
                digest.update(&bytes);
                size += bytes.len() as u64;
                transfers.progress.send_modify(|(received, _)| *received = size);
                if copy.write_all(&bytes).is_err() {
                    break;
                }
            }
            let content =
                ListedObject { size, tag: hex::encode(digest.finalize()), modified_micros: modified_micros(&response) };
            Ok((described(&response), content, copy.finish(Ok(()))?))
        })
        .await
    }

    async fn send(&self, method: Method, path: &str) -> Result<Response, Error> {
        self.client.request(method, self.url.clone()).send().await.map_err(|error| {
            match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<Error>()) {
                Some(refusal) => refusal.clone().about(&format!("{path} redirects")),
                None => unreachable(path, &error),
            }
        })
    }
}

async fn retrying<T>(attempt: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
    for earlier in 0..RETRIES {
        match attempt().await {
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                tokio::time::sleep(FIRST_PAUSE * (1 << earlier)).await
            }
            outcome => return outcome,
        }
    }
    attempt().await
}

/// `is_local` says that the request's own URL is of this machine.
fn check_private(url: &Url, is_local: bool) -> Result<(), Error> {
    match (url.scheme(), is_loopback(url)) {
        ("https", false) => Ok(()),
        ("https" | "http", true) if is_local => Ok(()),
        _ => Err(Error::bad_request(
            "plain http is only for this machine, and only a URL of this machine leads to it",
            "use https",
        )),
    }
}

fn refuse_status(path: &str, status: StatusCode) -> Result<(), Error> {
    let advice = match status.as_u16() {
        200 => return Ok(()),
        408 | 429 | 500.. => return Err(unavailable(path, &format!("HTTP {status}"))),
        401 | 403 => {
            "check that the URL's signature or password is whole, and has not expired; a saved plan takes it from the request's file"
        }
        _ => "correct the URL",
    };
    Err(Error::refused(format!("cannot fetch {path}: HTTP {status}"), advice))
}

/// None unless the headers tell this content from any other: by a strong tag, or a time that has passed.
fn described(response: &Response) -> Option<ListedObject> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let (modified, now) = (modified_micros(response), micros(header(DATE)));
    let tag = header(ETAG)
        .filter(|tag| !tag.starts_with("W/"))
        .or(header(LAST_MODIFIED).filter(|_| modified > 0 && modified < now))?;
    Some(ListedObject { size: header(CONTENT_LENGTH)?.parse().ok()?, tag: tag.into(), modified_micros: modified })
}

fn modified_micros(response: &Response) -> u64 {
    micros(response.headers().get(LAST_MODIFIED).and_then(|value| value.to_str().ok()))
}

fn micros(date: Option<&str>) -> u64 {
    let parsed = date.and_then(|text| chrono::DateTime::parse_from_rfc2822(text).ok());
    parsed.and_then(|moment| moment.timestamp_micros().try_into().ok()).unwrap_or(0)
}
