//! Chooses a connection's login, and reads its keys.

use super::{ConnectionKeys, files, variable};
use crate::engines::snowflake::credential::{LoginMethod, SnowflakeCredential, SnowflakeOAuthClient, TokenSource};
use crate::engines::snowflake::errors::settings;
use crate::engines::snowflake::secret::Secret;
use crate::session::SessionError;

const PRIVATE_KEY: &[&str] = &["private_key_file", "private_key_path", "private_key_raw"];
const PASSPHRASE: &[&str] = &["private_key_file_pwd", "private_key_passphrase", "private_key_password"];

pub(super) fn credential(keys: &ConnectionKeys) -> Result<SnowflakeCredential, SessionError> {
    match keys.get("authenticator").unwrap_or_default().to_lowercase().as_str() {
        "snowflake_jwt" => key_pair(keys),
        "" | "snowflake" if keys.first(PRIVATE_KEY).is_some() => key_pair(keys),
        "" if keys.get("password").is_none() => Err(settings(
            "the Snowflake connection has no private key, and names no authenticator",
            "set SNOWFLAKE_PRIVATE_KEY_FILE; for a token, set SNOWFLAKE_TOKEN and set SNOWFLAKE_AUTHENTICATOR to \
             programmatic_access_token, workload_identity or oauth; to log in as a person, set it to externalbrowser",
        )),
        "" | "snowflake" | "username_password_mfa" => {
            Ok(SnowflakeCredential::password(keys.require("password")?, keys.get("passcode").as_deref()))
        }
        "oauth" => Ok(SnowflakeCredential(LoginMethod::OAuth(token(keys)?))),
        "oauth_client_credentials" => oauth_client(keys),
        "programmatic_access_token" => Ok(SnowflakeCredential(LoginMethod::AccessToken(token(keys)?))),
        "workload_identity" => workload_identity(keys),
        "externalbrowser" => Ok(SnowflakeCredential::browser()),
        _ => Err(settings(
            "the Snowflake connection's authenticator is not one that snowplan supports",
            "use snowflake_jwt, workload_identity, oauth_client_credentials, programmatic_access_token, oauth, \
             username_password_mfa or externalbrowser (which also serves Okta)",
        )),
    }
}

fn key_pair(keys: &ConnectionKeys) -> Result<SnowflakeCredential, SessionError> {
    let pem = match keys.first(PRIVATE_KEY).ok_or_else(|| keys.missing("private_key_file"))? {
        ("private_key_raw", pem) => pem,
        // The path is left out of the message because people put the key itself there.
        (key, path) => std::fs::read_to_string(files::expand(&path)).map_err(|error| {
            settings(
                format!("cannot read the file that {key} names: {error}"),
                "give the path of a readable text file, or put its content in private_key_raw",
            )
        })?,
    };
    let passphrase = variable("PRIVATE_KEY_PASSPHRASE").or_else(|| keys.first(PASSPHRASE).map(|(_, value)| value));
    Ok(SnowflakeCredential::key_pair(pem, passphrase.as_deref()))
}

fn token(keys: &ConnectionKeys) -> Result<TokenSource, SessionError> {
    match keys.first(&["token_file_path", "token"]).ok_or_else(|| keys.missing("token"))? {
        ("token", token) => Ok(TokenSource::Given(Secret(token))),
        (_, path) => Ok(TokenSource::File(files::expand(&path))),
    }
}

/// The other providers' tokens come from a cloud's metadata service, which snowplan never asks.
fn workload_identity(keys: &ConnectionKeys) -> Result<SnowflakeCredential, SessionError> {
    if !keys.get("workload_identity_provider").is_some_and(|provider| provider.eq_ignore_ascii_case("oidc")) {
        return Err(settings(
            "the connection's workload_identity_provider is not OIDC, the only one that snowplan supports",
            "set workload_identity_provider = \"OIDC\", and give the workload's token in token_file_path or token; \
             or log in with a key pair, in private_key_file",
        ));
    }
    Ok(SnowflakeCredential(LoginMethod::WorkloadIdentity(token(keys)?)))
}

fn oauth_client(keys: &ConnectionKeys) -> Result<SnowflakeCredential, SessionError> {
    let mut client = SnowflakeOAuthClient::new(
        keys.require("oauth_token_request_url")?,
        keys.require("oauth_client_id")?,
        keys.require("oauth_client_secret")?,
    );
    if let Some(scope) = keys.get("oauth_scope") {
        client = client.with_scope(scope);
    }
    match keys.get("oauth_credentials_in_body").unwrap_or_default().to_lowercase().as_str() {
        "true" => client = client.with_credentials_in_body(),
        "false" | "" => {}
        _ => return Err(settings("oauth_credentials_in_body is neither true nor false", "set it to one, or unset it")),
    }
    Ok(SnowflakeCredential::oauth_client(client))
}
