//! A loopback server of files, which also lists them as S3 does, two to a page. Tests can watch it and spoil its answers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use reqwest::{StatusCode, Url};
use sha2::{Digest, Sha256};

pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// Is given a request, as in `GET /a.csv`, and may answer it.
type Meddler = Box<dyn FnMut(&str, &mut Files) -> Option<Response> + Send>;

#[derive(Default)]
pub(super) struct Served {
    /// By their paths, which start with a slash.
    pub(super) files: Files,
    pub(super) requests: Vec<String>,
    meddler: Option<Meddler>,
}

pub(crate) struct FileServer {
    pub(crate) origin: String,
    served: Arc<Mutex<Served>>,
}

impl FileServer {
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { origin: format!("http://{}", listener.local_addr().unwrap()), served: Arc::default() };
        let router = axum::Router::new().fallback(answer).with_state(Arc::clone(&server.served));
        tokio::spawn(axum::serve(listener, router).into_future());
        server
    }

    pub(super) fn served(&self) -> MutexGuard<'_, Served> {
        self.served.lock().unwrap()
    }

    pub(crate) fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.served().files.insert(path.into(), content.into());
    }

    pub(super) fn meddle(&self, meddler: impl FnMut(&str, &mut Files) -> Option<Response> + Send + 'static) {
        self.served().meddler = Some(Box::new(meddler));
    }

    /// The files that were fetched since the last call, sorted.
    pub(super) fn fetched(&self) -> Vec<String> {
        let requests = std::mem::take(&mut self.served().requests);
        let paths = requests.iter().filter(|own| !own.contains("list-type")).filter_map(|own| own.strip_prefix("GET "));
        let mut paths: Vec<String> = paths.map(String::from).collect();
        paths.sort();
        paths
    }
}

pub(super) fn status(code: u16) -> Response {
    StatusCode::from_u16(code).unwrap().into_response()
}

/// The start of `content`, and then either a broken connection or silence.
pub(super) fn cut_short(content: &[u8], stalls: bool) -> Response {
    let rest = async move {
        tokio::time::sleep(std::time::Duration::from_millis(if stalls { 3_600_000 } else { 20 })).await;
        Err(std::io::Error::other("cut"))
    };
    let body = stream::iter([Ok(content[..content.len() / 2].to_vec())]).chain(stream::once(rest));
    described(content).header("content-length", content.len()).body(Body::from_stream(body)).unwrap()
}

async fn answer(State(served): State<Arc<Mutex<Served>>>, request: Request) -> Response {
    let Served { files, requests, meddler } = &mut *served.lock().unwrap();
    let line = format!("{} {}", request.method(), request.uri());
    requests.push(line.clone());
    if let Some(response) = meddler.as_mut().and_then(|meddle| meddle(&line, files)) {
        return response;
    }
    let url = Url::parse(&format!("http://localhost{}", request.uri())).unwrap();
    let query: BTreeMap<String, String> = url.query_pairs().into_owned().collect();
    if query.contains_key("list-type") {
        return page(files, url.path().trim_end_matches('/'), &query).into_response();
    }
    let Some(content) = files.get(&url.path().replace("%2F", "/").replace("%2E", ".")) else { return status(404) };
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap());
    if header("if-match").is_some_and(|own| own != tag(content)) {
        return status(412);
    }
    let Some((first, last)) = header("range").and_then(|own| own.strip_prefix("bytes=")?.split_once('-')) else {
        return described(content).body(content.clone().into()).unwrap();
    };
    let range = format!("bytes {first}-{last}/{}", content.len());
    let part = content[first.parse().unwrap()..=last.parse().unwrap()].to_vec();
    described(content).status(206).header("content-range", range).body(part.into()).unwrap()
}

fn described(content: &[u8]) -> axum::http::response::Builder {
    Response::builder().header("etag", tag(content)).header("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT")
}

fn tag(content: &[u8]) -> String {
    format!("\"{}\"", hex::encode(Sha256::digest(content)))
}

fn page(files: &Files, bucket: &str, query: &BTreeMap<String, String>) -> String {
    let given = |name| query.get(name).map_or("", String::as_str);
    let keys =
        files.iter().filter_map(|(path, content)| Some((path.strip_prefix(bucket)?.strip_prefix('/')?, content)));
    let rest: Vec<_> =
        keys.filter(|(key, _)| key.starts_with(given("prefix")) && *key > given("continuation-token")).collect();
    let entry = |(key, content): &(&str, &Vec<u8>)| {
        let (size, tag) = (content.len(), tag(content));
        format!(
            "<Contents><Key>{key}</Key><Size>{size}</Size><ETag>{tag}</ETag><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
        )
    };
    let next =
        rest.get(2).map_or(String::new(), |_| format!("<NextContinuationToken>{}</NextContinuationToken>", rest[1].0));
    format!("<ListBucketResult>{}{next}</ListBucketResult>", rest.iter().take(2).map(entry).collect::<String>())
}
