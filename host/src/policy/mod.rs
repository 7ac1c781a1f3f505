//! What a loader allows a request to ask for.

mod allowed_paths;

use std::path::{Path, PathBuf};

pub(crate) use self::allowed_paths::AllowedPaths;
use crate::error::Error;
use crate::request::{Request, sql};

/// Limits for requests from less trusted callers. The default trusts every request.
///
/// A request that breaks a limit is an [`ErrorKind::BadRequest`](crate::ErrorKind::BadRequest). A policy does not limit
/// which table or stage a request names, nor its mode: grant the loader's role no more than its callers may use.
///
/// ```
/// let policy = snowplan::Policy::restricted().data_folder("/srv/uploads").plugin_folder("/srv/rules");
/// let loader = snowplan::Loader::builder().policy(policy).build();
/// ```
#[derive(Clone, Debug, Default)]
pub struct Policy {
    is_restricted: bool,
    data: Vec<PathBuf>,
    plugins: Vec<PathBuf>,
    urls: Vec<String>,
}

impl Policy {
    /// Refuses SQL written in a request, a choice of role or warehouse, every local file and plugin, and every URL
    /// that snowplan itself would fetch.
    pub fn restricted() -> Self {
        Self { is_restricted: true, ..Self::default() }
    }

    /// Lets `source.path` reach this folder and what is below it. This makes a default policy a restricted one.
    #[must_use]
    pub fn data_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.data.push(folder.into());
        Self { is_restricted: true, ..self }
    }

    /// Lets snowplan fetch this folder or file, such as `s3://landing/orders/`, and what is below it, with the process's
    /// own credentials. A redirect must lead to such a place too. This makes a default policy a restricted one.
    #[must_use]
    pub fn url_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.urls.push(prefix.into());
        Self { is_restricted: true, ..self }
    }

    /// Lets `qualify.plugin` reach this folder and what is below it. This makes a default policy a restricted one.
    #[must_use]
    pub fn plugin_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.plugins.push(folder.into());
        Self { is_restricted: true, ..self }
    }

    /// Blocks on the file system.
    pub(crate) fn admit(&self, request: &Request) -> Result<(), Error> {
        if !self.is_restricted {
            return Ok(());
        }
        if let Some(key) = sql::keys(request).into_iter().next() {
            return Err(forbidden(&format!("SQL in {}", key.name), key.alternative).at_key(key.path));
        }
        // Either would reach past what the service chose for its connection.
        for (key, value) in [("role", &request.role), ("warehouse", &request.warehouse)] {
            if value.is_some() {
                let what = format!("a request to choose its {key}");
                return Err(forbidden(&what, "remove it, to use the connection's").at_key([key]));
            }
        }
        if let Some(path) = &request.source.path {
            let allowed = self.data_paths(&request.folder)?;
            allowed.check(path).map_err(|error| error.at_key(["source", "path"]))?;
            for (at, file) in request.source.files.iter().flatten().enumerate() {
                let file = format!("{}/{}", path.trim_end_matches('/'), file.trim_start_matches('/'));
                allowed.check(&file).map_err(|error| error.at_key(["source", "files", &at.to_string()]))?;
            }
        }
        if let Some(url) = request.source.url.as_ref().filter(|_| request.source.storage_integration.is_none()) {
            self.admit_url(url).map_err(|error| error.at_key(["source", "url"]))?;
        }
        if let Some(qualify) = &request.qualify {
            let allowed = AllowedPaths::within(&self.plugins, &request.folder, "plugins")?;
            allowed.check(&qualify.plugin).map_err(|error| error.at_key(["qualify", "plugin"]))?;
        }
        Ok(())
    }

    /// The URL must spell the prefix out, and hold nothing that a client or a server might take for a way back up.
    pub(crate) fn admit_url(&self, url: &str) -> Result<(), Error> {
        let place = url.split('?').next().unwrap_or_default();
        let is_plain = |rest: &str| {
            let rest = rest.to_lowercase().replace("%2e", ".");
            !rest.contains(|c: char| c == '\\' || c.is_control())
                && !["%2f", "%5c", "%25"].iter().any(|escape| rest.contains(escape))
                && rest.split(['/', ';', '#']).all(|name| name.trim() != "..")
        };
        let is_below = |prefix: &String| {
            let rest = place.strip_prefix(prefix.trim_end_matches('/'));
            rest.is_some_and(|rest| (rest.is_empty() || rest.starts_with('/')) && is_plain(rest))
        };
        if !self.is_restricted || self.urls.iter().any(is_below) {
            return Ok(());
        }
        Err(forbidden(
            "this URL",
            if self.urls.is_empty() { "it allows none" } else { "keep it below one of the prefixes that it allows" },
        ))
    }

    /// For what a folder or a glob leads to, which [`Policy::admit`] does not see.
    pub(crate) fn data_paths(&self, start: &Path) -> Result<AllowedPaths, Error> {
        if self.is_restricted { AllowedPaths::within(&self.data, start, "data") } else { Ok(AllowedPaths::ALL) }
    }
}

fn forbidden(what: &str, advice: &str) -> Error {
    Error::bad_request(format!("the loader's policy does not allow {what}"), advice)
}
