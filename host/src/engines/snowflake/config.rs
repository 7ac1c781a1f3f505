//! What is needed to reach an account and log in.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;

use super::credential::SnowflakeCredential;
use super::errors::settings;
use super::network::{self, Proxies, Retry};
use super::secret::Secret;
use crate::session::SessionError;

/// The most that Snowflake accepts for `STATEMENT_TIMEOUT_IN_SECONDS`.
const LONGEST_STATEMENT: Duration = Duration::from_secs(604_800);
/// Under the two minutes after which the connector gives up.
pub(super) const LONGEST_LOGIN: Duration = Duration::from_secs(110);

/// The settings of a Snowflake connection. `Debug` shows no secret.
///
/// ```
/// use snowplan::{Snowflake, SnowflakeConfig, SnowflakeCredential};
///
/// let credential = SnowflakeCredential::access_token("…");
/// let engine = Snowflake::new(SnowflakeConfig::new("myorg-myaccount", "loader", credential).with_warehouse("load"));
/// ```
#[derive(Clone, Debug)]
pub struct SnowflakeConfig {
    pub(super) account: String,
    pub(super) user: String,
    pub(super) credential: SnowflakeCredential,
    pub(super) role: Option<String>,
    pub(super) secondary_roles: Option<String>,
    pub(super) warehouse: Option<String>,
    pub(super) database: Option<String>,
    pub(super) schema: Option<String>,
    /// Hidden because, until it is checked, it may hold a password.
    endpoint: Option<Secret>,
    pub(super) proxies: Proxies,
    pub(super) ca_bundle: Option<PathBuf>,
    pub(super) retry: Retry,
    pub(super) login_timeout: Duration,
    pub(super) heartbeat: Duration,
    pub(super) statement_timeout: Duration,
    pub(super) cancel_timeout: Duration,
}

impl SnowflakeConfig {
    /// Settings that owe nothing to the environment, not even a proxy. `account` is an identifier such as
    /// `myorg-myaccount` or `xy12345.eu-west-1`. `user` may be empty if the credential is a token or an OAuth client.
    pub fn new(account: impl Into<String>, user: impl Into<String>, credential: SnowflakeCredential) -> Self {
        Self {
            account: account.into(),
            user: user.into(),
            credential,
            role: None,
            secondary_roles: None,
            warehouse: None,
            database: None,
            schema: None,
            endpoint: None,
            proxies: Proxies::default(),
            ca_bundle: None,
            login_timeout: LONGEST_LOGIN,
            retry: Retry { retries: 7, first_pause: Duration::from_secs(1) },
            // A session policy can end a session after as little as five idle minutes.
            heartbeat: Duration::from_secs(4 * 60),
            statement_timeout: Duration::from_secs(12 * 3600),
            cancel_timeout: Duration::from_secs(30),
        }
    }

    /// The role, unless a request names its own.
    #[must_use]
    pub fn with_role(self, role: impl Into<String>) -> Self {
        Self { role: Some(role.into()), ..self }
    }

    /// `ALL` or `NONE`, in place of the user's default secondary roles.
    #[must_use]
    pub fn with_secondary_roles(self, roles: impl Into<String>) -> Self {
        Self { secondary_roles: Some(roles.into()), ..self }
    }

    /// The warehouse, unless a request names its own.
    #[must_use]
    pub fn with_warehouse(self, warehouse: impl Into<String>) -> Self {
        Self { warehouse: Some(warehouse.into()), ..self }
    }

    /// The database for names that give none.
    #[must_use]
    pub fn with_database(self, database: impl Into<String>) -> Self {
        Self { database: Some(database.into()), ..self }
    }

    /// The schema for names that give none.
    #[must_use]
    pub fn with_schema(self, schema: impl Into<String>) -> Self {
        Self { schema: Some(schema.into()), ..self }
    }

    /// `https://host[:port]`, in place of the account's own address. Plain `http` is for loopback only.
    #[must_use]
    pub fn with_endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: Some(Secret(url.into())), ..self }
    }

    /// A proxy, as `http://[user:password@]host:port`, for every host but those in `no_proxy`, a list in the form of
    /// the `NO_PROXY` variable.
    #[must_use]
    pub fn with_proxy(self, url: impl Into<String>, no_proxy: &str) -> Self {
        let url = Some(Secret(url.into()));
        Self { proxies: Proxies { http: url.clone(), https: url, except: no_proxy.into() }, ..self }
    }

    /// A PEM file of certificate authorities to trust beside the system's.
    #[must_use]
    pub fn with_ca_bundle(self, path: impl Into<PathBuf>) -> Self {
        Self { ca_bundle: Some(path.into()), ..self }
    }

    /// How often a request is repeated after a passing fault (7 times), and the first pause (1 s), which doubles up
    /// to 16 times its length.
    #[must_use]
    pub fn with_retries(self, retries: u32, first_pause: Duration) -> Self {
        Self { retry: Retry { retries, first_pause }, ..self }
    }

    /// The time between heartbeats (4 minutes). Zero sends none.
    #[must_use]
    pub fn with_heartbeat(self, interval: Duration) -> Self {
        Self { heartbeat: interval, ..self }
    }

    /// How long Snowflake lets one statement queue and run (12 hours). Zero means the most it allows, 7 days.
    #[must_use]
    pub fn with_statement_timeout(self, timeout: Duration) -> Self {
        let timeout = if timeout.is_zero() { LONGEST_STATEMENT } else { timeout };
        Self { statement_timeout: timeout.clamp(Duration::from_secs(1), LONGEST_STATEMENT), ..self }
    }

    /// How long to wait for a cancelled statement to end before its outcome counts as unknown (30 s).
    #[must_use]
    pub fn with_cancel_timeout(self, timeout: Duration) -> Self {
        Self { cancel_timeout: timeout, ..self }
    }

    /// Finds what can be found wrong without sending anything.
    pub(super) fn check(&self) -> Result<(), SessionError> {
        let is_label =
            |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
        if !self.account.split('.').all(is_label) || self.account.to_lowercase().contains(".snowflakecomputing.") {
            return Err(settings(
                "the Snowflake account is not an account identifier",
                "write it like myorg-myaccount, without https:// or .snowflakecomputing.com",
            ));
        }
        if self.user.is_empty() && self.credential.needs_user() {
            return Err(settings("the Snowflake user is empty", "give the user's login name"));
        }
        self.url()?;
        self.proxies.routes()?;
        self.credential.check()
    }

    /// The account without its region, as a login names it.
    pub(super) fn account_name(&self) -> &str {
        let mut parts = self.account.split('.');
        let name = parts.next().unwrap_or_default();
        match (parts.next(), name.rsplit_once('-')) {
            (Some("global"), Some((name, _external_id))) => name,
            _ => name,
        }
    }

    pub(super) fn default_host(&self) -> String {
        let in_china = self.account.split('.').nth(1).is_some_and(|region| region.to_lowercase().starts_with("cn-"));
        // An underscore is not valid in a host name, so Snowflake serves each account under hyphens too.
        format!("{}.snowflakecomputing.{}", self.account.replace('_', "-"), if in_china { "cn" } else { "com" })
    }

    pub(super) fn url(&self) -> Result<Url, SessionError> {
        let text = self.endpoint.as_ref().map_or_else(|| format!("https://{}", self.default_host()), |e| e.0.clone());
        let url = Url::parse(&text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .filter(|url| url.as_str() == format!("{}/", url.origin().ascii_serialization()))
            .ok_or_else(|| {
                settings(
                    "the Snowflake protocol, host and port do not make an address",
                    "the address must read https://host or https://host:port, with no user or path",
                )
            })?;
        if !network::is_private(&url) {
            return Err(settings(
                format!("plain http to {} would expose the credential", url.host_str().unwrap_or_default()),
                "use https; http is for loopback only",
            ));
        }
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(account: &str) -> SnowflakeConfig {
        SnowflakeConfig::new(account, "user", SnowflakeCredential::browser())
    }

    #[test]
    fn an_account_gives_the_login_name_and_the_address() {
        for (account, name, url) in [
            ("org-acct", "org-acct", "https://org-acct.snowflakecomputing.com/"),
            ("org-my_acct", "org-my_acct", "https://org-my-acct.snowflakecomputing.com/"),
            ("xy1.eu-west-1", "xy1", "https://xy1.eu-west-1.snowflakecomputing.com/"),
            ("xy1.cn-north-1.aws", "xy1", "https://xy1.cn-north-1.aws.snowflakecomputing.cn/"),
            ("xy1-ext.global", "xy1", "https://xy1-ext.global.snowflakecomputing.com/"),
        ] {
            assert_eq!(config(account).account_name(), name);
            assert_eq!(config(account).url().unwrap().as_str(), url);
        }
        for account in ["", "a/b", "a..b", "https://a", "a.snowflakecomputing.com"] {
            assert!(config(account).check().is_err(), "{account}");
        }
    }

    #[test]
    fn plain_http_is_for_loopback_only() {
        for url in ["http://127.0.0.1:1", "http://localhost:1", "http://[::1]:1", "https://host.invalid:443"] {
            assert!(config("a").with_endpoint(url).check().is_ok(), "{url}");
        }
        for url in ["http://host.invalid", "http://127.0.0.1.invalid", "https://u:p@h.invalid", "https://h.invalid/x"] {
            assert!(config("a").with_endpoint(url).check().is_err(), "{url}");
        }
    }
}
