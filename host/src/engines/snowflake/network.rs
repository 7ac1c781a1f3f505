//! How requests leave this process: proxies, timeouts and back-off.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use reqwest::{Client, NoProxy, Proxy, Url, redirect};

use super::errors::settings;
use super::roots;
use super::secret::Secret;
use crate::session::SessionError;

/// Snowflake holds a request for about 45 s before it says "still running".
const READ_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Short, because a request on a connection that has silently died leaves its statement in doubt.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_REDIRECTS: usize = 5;

#[derive(Clone, Copy, Debug)]
pub(super) struct Retry {
    pub(super) retries: u32,
    pub(super) first_pause: Duration,
}

impl Retry {
    /// The pause after `earlier` retries, cut by up to a quarter so that workers do not come back together.
    pub(super) fn pause(self, earlier: u32) -> Duration {
        let full = self.first_pause.saturating_mul(1 << earlier.min(4));
        full - full / 1024 * u32::from(uuid::Uuid::new_v4().as_bytes()[0])
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Proxies {
    pub(super) http: Option<Secret>,
    pub(super) https: Option<Secret>,
    pub(super) except: String,
}

impl Proxies {
    pub(super) fn routes(&self) -> Result<Vec<Proxy>, SessionError> {
        if self.except.trim() == "*" {
            return Ok(Vec::new());
        }
        let mut routes = Vec::new();
        if let Some(url) = &self.https {
            routes.push(proxy_url(url).and_then(|url| Proxy::https(url).ok()).ok_or_else(bad_proxy)?);
        }
        // Plain http carries tokens in the clear, so it never goes to a proxy on another machine.
        if let Some(url) = self.http.as_ref().and_then(proxy_url).filter(is_loopback) {
            routes.push(Proxy::http(url).map_err(|_| bad_proxy())?);
        }
        Ok(routes.into_iter().map(|route| route.no_proxy(NoProxy::from_string(&self.except))).collect())
    }

    /// A client that uses these proxies and none from the environment.
    pub(super) fn client(&self, ca_bundle: Option<&Path>) -> Result<Client, SessionError> {
        // A redirect to another host would be sent the login's body.
        let same_origin = redirect::Policy::custom(|attempt| {
            let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
            if stays && attempt.previous().len() <= MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
        });
        self.build(Client::builder().redirect(same_origin).read_timeout(READ_TIMEOUT), ca_bundle)
    }

    /// The same for uploads, which are signed for one address and watch their own progress.
    pub(super) fn storage_client(&self, ca_bundle: Option<&Path>) -> Result<Client, SessionError> {
        self.build(Client::builder().redirect(redirect::Policy::none()), ca_bundle)
    }

    fn build(&self, builder: reqwest::ClientBuilder, ca_bundle: Option<&Path>) -> Result<Client, SessionError> {
        let builder = builder
            .no_proxy()
            .user_agent(concat!("snowplan/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        let builder = self.routes()?.into_iter().fold(builder, reqwest::ClientBuilder::proxy);
        roots::trust(builder, ca_bundle)?.build().map_err(|error| roots::cannot_set_up(&error))
    }
}

fn proxy_url(Secret(text): &Secret) -> Option<Url> {
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    url.ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn bad_proxy() -> SessionError {
    settings(
        "the proxy is not an http or https address",
        "write it as http://[user:password@]host:port, in HTTPS_PROXY or the connection",
    )
}

/// Whether what is sent to `url` is hidden from the network.
pub(super) fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_sixteen_times_the_first() {
        let retry = Retry { retries: 7, first_pause: Duration::from_secs(1) };
        for (earlier, seconds) in [(0, 1.0), (1, 2.0), (4, 16.0), (40, 16.0)] {
            assert!((seconds * 0.75..=seconds).contains(&retry.pause(earlier).as_secs_f64()));
        }
    }

    #[test]
    fn plain_http_never_goes_to_a_remote_proxy() {
        let routes = |url: &str| Proxies { http: Some(Secret(url.into())), ..Proxies::default() }.routes().unwrap();
        assert!(routes("http://proxy.invalid:3128").is_empty());
        assert_eq!(routes("127.0.0.1:3128").len(), 1);
    }
}
