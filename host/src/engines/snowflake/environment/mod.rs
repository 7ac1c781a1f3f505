//! Builds a configuration from variables and files, in the order of precedence of Snowflake's command line.

mod files;
mod logins;

use std::collections::HashMap;
use std::time::Duration;

use reqwest::Url;
use toml::Value;

use super::config::{LONGEST_LOGIN, SnowflakeConfig};
use super::errors::settings;
use super::network::Proxies;
use super::secret::Secret;
use crate::session::SessionError;

impl SnowflakeConfig {
    /// Reads the named connection, or else the default one, as Snowflake's command line does: from
    /// `connections.toml` or `config.toml`, the `SNOWFLAKE_*` variables and the proxy variables.
    ///
    /// # Errors
    ///
    /// Of kind `Settings`, if something is missing or malformed, or other users can read or change a settings file.
    pub fn from_env(connection: Option<&str>) -> Result<Self, SessionError> {
        let config = read(connection)?;
        config.check()?;
        Ok(config)
    }
}

fn read(connection: Option<&str>) -> Result<SnowflakeConfig, SessionError> {
    let keys = ConnectionKeys::new(files::connection(connection)?);
    let account = match (keys.require("account")?, keys.get("region")) {
        (account, Some(region)) if !account.contains('.') && region != "us-west-2" => format!("{account}.{region}"),
        (account, _) => account,
    };
    let credential = logins::credential(&keys)?;
    let user = if credential.needs_user() { keys.require("user")? } else { keys.get("user").unwrap_or_default() };
    let mut config = SnowflakeConfig::new(account, user, credential);
    config.role = keys.get("role");
    config.secondary_roles = keys.get("secondary_roles");
    config.warehouse = keys.get("warehouse");
    config.database = keys.first(&["database", "db"]).map(|(_, value)| value);
    config.schema = keys.get("schema");
    config.proxies = proxies(&keys)?;
    config.ca_bundle = variable("REQUESTS_CA_BUNDLE").or_else(|| variable("CURL_CA_BUNDLE")).map(Into::into);
    if let Some(seconds) = keys.get("login_timeout") {
        let malformed = |_| settings("login_timeout is not a whole number", "set it to one, in seconds, or unset it");
        config.login_timeout = match seconds.parse().map_err(malformed)? {
            0 => LONGEST_LOGIN,
            seconds => Duration::from_secs(seconds).min(LONGEST_LOGIN),
        };
    }
    if let Some(retries) = number("SNOWPLAN_RETRIES")? {
        config.retry.retries = retries;
    }
    if let Some(pause) = number("SNOWPLAN_RETRY_PAUSE_MS")? {
        config.retry.first_pause = Duration::from_millis(pause.into());
    }
    if let Some(seconds) = number("SNOWPLAN_STATEMENT_TIMEOUT_SECONDS")? {
        config = config.with_statement_timeout(Duration::from_secs(seconds.into()));
    }
    let protocol = keys.get("protocol").unwrap_or_else(|| "https".to_owned());
    let host = keys.get("host").unwrap_or_else(|| config.default_host());
    Ok(config.with_endpoint(format!("{protocol}://{}", authority(&host, keys.get("port")))))
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn number(name: &str) -> Result<Option<u32>, SessionError> {
    let malformed = |_| settings(format!("{name} is not a whole number"), "set it to one, or unset it");
    variable(name).map(|text| text.parse().map_err(malformed)).transpose()
}

fn authority(host: &str, port: Option<String>) -> String {
    let host = if host.parse::<std::net::Ipv6Addr>().is_ok() { format!("[{host}]") } else { host.to_owned() };
    port.map_or_else(|| host.clone(), |port| format!("{host}:{port}"))
}

/// The keys of one connection.
struct ConnectionKeys {
    name: Option<String>,
    saved: HashMap<String, String>,
}

impl ConnectionKeys {
    fn new(connection: Option<(String, toml::Table)>) -> Self {
        let (name, table) = connection.unzip();
        let saved = table.into_iter().flatten().filter_map(|(key, value)| match value {
            Value::String(text) if !text.is_empty() => Some((key, text)),
            Value::Integer(number) => Some((key, number.to_string())),
            Value::Boolean(flag) => Some((key, flag.to_string())),
            _ => None,
        });
        Self { name, saved: saved.collect() }
    }

    /// A setting that has several spellings. Where it is set counts for more than how it is spelt.
    fn first<'a>(&self, spellings: &[&'a str]) -> Option<(&'a str, String)> {
        let search = |look: &dyn Fn(&str) -> Option<String>| spellings.iter().find_map(|&key| Some((key, look(key)?)));
        search(&|key| variable(&format!("SNOWFLAKE_CONNECTIONS_{}_{key}", self.name.as_ref()?).to_uppercase()))
            .or_else(|| search(&|key| self.saved.get(key).cloned()))
            .or_else(|| search(&|key| variable(&format!("SNOWFLAKE_{key}").to_uppercase())))
    }

    fn get(&self, key: &str) -> Option<String> {
        self.first(&[key]).map(|(_, value)| value)
    }

    fn require(&self, key: &str) -> Result<String, SessionError> {
        self.get(key).ok_or_else(|| self.missing(key))
    }

    fn missing(&self, key: &str) -> SessionError {
        let variable = format!("SNOWFLAKE_{key}").to_uppercase();
        let advice = match &self.name {
            Some(name) => format!("set {key} in the connection {name:?}, or set {variable}"),
            None => format!("set {variable}, or name a connection from connections.toml"),
        };
        settings(format!("the Snowflake connection has no {key}"), advice)
    }
}

fn proxies(keys: &ConnectionKeys) -> Result<Proxies, SessionError> {
    let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    let own = keys.get("proxy_host").map(|host| own_proxy(keys, &host)).transpose()?;
    let proxy = |name| own.clone().or_else(|| either_case(name)).or_else(|| either_case("all_proxy")).map(Secret);
    let except = keys.get("no_proxy").or_else(|| either_case("no_proxy")).unwrap_or_default();
    Ok(Proxies { http: proxy("http_proxy"), https: proxy("https_proxy"), except })
}

fn own_proxy(keys: &ConnectionKeys, host: &str) -> Result<String, SessionError> {
    let malformed = || settings("proxy_host and proxy_port do not make an address", "give a host name and a number");
    let address = authority(host.trim_start_matches("http://"), keys.get("proxy_port"));
    let mut url =
        Url::parse(&format!("http://{address}")).ok().filter(|url| url.path() == "/").ok_or_else(malformed)?;
    // The setters escape everything but the escape character.
    let escaped = |key| keys.get(key).map(|text| text.replace('%', "%25"));
    if let Some(user) = escaped("proxy_user") {
        url.set_username(&user)
            .and(url.set_password(escaped("proxy_password").as_deref()))
            .map_err(|()| malformed())?;
    }
    Ok(url.into())
}
