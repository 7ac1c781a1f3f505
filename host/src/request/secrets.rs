//! Keeps a URL's query and password, either of which may grant access, out of all that is shown or saved.

use snowplan_model::request::Request;

use super::sql;

const HIDDEN: &str = "hidden";

/// The whole of a `source.url` that has such parts.
#[derive(Clone)]
pub(crate) struct SecretUrl(pub(crate) String);

impl std::fmt::Debug for SecretUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        public(&self.0).fmt(f)
    }
}

/// Takes them out of the URL, and out of the variables that went into it.
pub(crate) fn take(request: &mut Request) -> Option<SecretUrl> {
    let url = request.source.url.as_mut().filter(|url| public(url) != **url)?;
    let shown = public(url);
    let whole = std::mem::replace(url, shown.clone());
    let keys = sql::keys(request);
    for (name, value) in &mut request.variables {
        // The planner needs one that SQL uses.
        let is_needed = keys.iter().any(|key| key.sql.contains(&format!("${{{name}}}")));
        if whole.contains(value.as_str()) && !shown.contains(value.as_str()) && !is_needed {
            *value = if value.contains("://") { public(value) } else { HIDDEN.into() };
        }
    }
    Some(SecretUrl(whole))
}

fn public(url: &str) -> String {
    let (scheme, rest) = url
        .split_inclusive("://")
        .next()
        .filter(|own| own.ends_with("://"))
        .map_or(("", url), |own| url.split_at(own.len()));
    let rest = rest.split('?').next().unwrap_or_default();
    let host_end = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}{}", &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..])
}
