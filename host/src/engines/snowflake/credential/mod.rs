//! The ways to prove who is logging in.

mod key_pair;
mod oauth_client;
mod token;

use std::path::PathBuf;

use snowflake_connector_rs::{AuthConfig, ExternalBrowserConfig, PasswordConfig};

use self::key_pair::PrivateKey;
pub use self::oauth_client::SnowflakeOAuthClient;
pub(super) use self::token::TokenSource;
use super::secret::Secret;
use crate::session::SessionError;

/// How a user logs in. `Debug` shows the kind and never the secret.
#[derive(Clone, Debug)]
pub struct SnowflakeCredential(pub(super) LoginMethod);

#[derive(Clone, Debug)]
pub(super) enum LoginMethod {
    KeyPair(PrivateKey),
    Password { password: Secret, passcode: Option<Secret> },
    OAuth(TokenSource),
    OAuthClient(SnowflakeOAuthClient),
    AccessToken(TokenSource),
    WorkloadIdentity(TokenSource),
    Browser,
}

impl SnowflakeCredential {
    /// An RSA or elliptic-curve private key as PKCS#8 PEM text, with its passphrase if it is encrypted.
    pub fn key_pair(pem: impl Into<String>, passphrase: Option<&str>) -> Self {
        let passphrase = passphrase.map(|text| Secret(text.into()));
        Self(LoginMethod::KeyPair(PrivateKey { pem: Secret(pem.into()), passphrase }))
    }

    /// A person's password, with the current passcode of their second factor. Service users have no password.
    pub fn password(password: impl Into<String>, passcode: Option<&str>) -> Self {
        let passcode = passcode.map(|text| Secret(text.into()));
        Self(LoginMethod::Password { password: Secret(password.into()), passcode })
    }

    /// An OAuth access token that was obtained elsewhere.
    pub fn oauth(token: impl Into<String>) -> Self {
        Self(LoginMethod::OAuth(TokenSource::Given(Secret(token.into()))))
    }

    /// An OAuth client, which asks its identity provider for a new token at each login.
    pub fn oauth_client(client: SnowflakeOAuthClient) -> Self {
        Self(LoginMethod::OAuthClient(client))
    }

    /// A programmatic access token.
    pub fn access_token(token: impl Into<String>) -> Self {
        Self(LoginMethod::AccessToken(TokenSource::Given(Secret(token.into()))))
    }

    /// A workload's OIDC token, such as GitHub Actions issues.
    pub fn workload_identity(token: impl Into<String>) -> Self {
        Self(LoginMethod::WorkloadIdentity(TokenSource::Given(Secret(token.into()))))
    }

    /// A file that holds a workload's OIDC token, such as Kubernetes keeps fresh. It is read at each login.
    pub fn workload_identity_file(path: impl Into<PathBuf>) -> Self {
        Self(LoginMethod::WorkloadIdentity(TokenSource::File(path.into())))
    }

    /// Single sign-on in the user's browser. If none opens, or a minute passes, the connector prompts on the terminal.
    pub fn browser() -> Self {
        Self(LoginMethod::Browser)
    }

    /// Whether a second login can work with nobody at the keyboard.
    pub(super) fn is_reusable(&self) -> bool {
        !matches!(self.0, LoginMethod::Browser | LoginMethod::Password { passcode: Some(_), .. })
    }

    /// A token says whose it is.
    pub(super) fn needs_user(&self) -> bool {
        matches!(self.0, LoginMethod::KeyPair(_) | LoginMethod::Password { .. } | LoginMethod::Browser)
    }

    /// Finds what can be found wrong without sending anything.
    pub(super) fn check(&self) -> Result<(), SessionError> {
        match &self.0 {
            LoginMethod::KeyPair(key) => key.check(),
            LoginMethod::OAuthClient(client) => client.url().map(drop),
            LoginMethod::OAuth(token) | LoginMethod::AccessToken(token) | LoginMethod::WorkloadIdentity(token) => {
                token.read().map(drop)
            }
            LoginMethod::Password { .. } | LoginMethod::Browser => Ok(()),
        }
    }

    /// The connector's part in the login. Every token is the relay's to fill in.
    pub(super) fn to_auth(&self) -> AuthConfig {
        match &self.0 {
            LoginMethod::Password { password, passcode: Some(passcode) } => {
                AuthConfig::password(PasswordConfig::new(&password.0).with_passcode(&passcode.0))
            }
            LoginMethod::Password { password, passcode: None } => AuthConfig::password(password.0.as_str()),
            LoginMethod::Browser => AuthConfig::external_browser(ExternalBrowserConfig::default()),
            _ => AuthConfig::oauth("filled-in-by-the-relay"),
        }
    }
}
