//! Opens a bucket with the credentials that the cloud's own tools would find.
//!
//! A builder that is given none asks the metadata service. So unless the request allows that, it then signs nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3Key};
use object_store::azure::{AzureConfigKey as AzureKey, MicrosoftAzureBuilder};
use object_store::client::{HttpClient, HttpConnector};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as GcsKey};
use object_store::{BackoffConfig, ClientConfigKey, ClientOptions, ObjectStore, RetryConfig};
use reqwest::{Url, redirect};
use snowplan_model::request::{Credentials, Source};

use super::{FIRST_PAUSE, RETRIES, client, is_loopback};
use crate::error::Error;

const AZURE_HOSTS: [&str; 3] = ["blob.core.windows.net", "blob.core.usgovcloudapi.net", "blob.core.chinacloudapi.cn"];

pub(super) struct OpenedStore {
    /// What the URL of each object starts with, up to its key.
    pub(super) root: String,
    pub(super) store: Arc<dyn ObjectStore>,
    /// What to do when it refuses.
    pub(super) advice: String,
}

pub(super) async fn open(url: &str, source: &Source) -> Result<OpenedStore, Error> {
    let (place, query) = url.split_once('?').map_or((url, None), |(place, query)| (place, Some(query)));
    let (scheme, rest) = place.split_once("://").unwrap_or_default();
    let mut parts = rest.split('/');
    let host = parts.next().unwrap_or_default();
    if host.is_empty()
        || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        || (query.is_some() && scheme != "azure")
    {
        return Err(Error::bad_request(
            "source.url is no place in a bucket",
            "write it as s3://bucket/folder/, with no password and no ?",
        ));
    }
    let mut root = format!("{scheme}://{host}/");
    let (store, advice) = match scheme {
        "azure" => {
            let container = parts.next().unwrap_or_default();
            root = format!("{root}{container}/");
            azure(host, container, query, source)?
        }
        "gcs" | "gs" => gcs(host, source)?,
        _ => s3(host, source).await?,
    };
    Ok(OpenedStore { root, store, advice })
}

type StoreAndAdvice = (Arc<dyn ObjectStore>, String);

/// Whether to sign nothing, and the advice for a refusal.
fn signing(source: &Source, has_credentials: bool, variables: &str) -> Result<(bool, String), Error> {
    if has_credentials || source.credentials == Some(Credentials::Machine) {
        return Ok((false, format!("check that the credentials ({variables}) are current, and may list and read it")));
    }
    let advice =
        format!("set {variables}; or for those of this machine, set `credentials = \"machine\"` under [source]");
    // Such a bucket is not public.
    if source.storage_integration.is_some() {
        let message = "DuckDB cannot use a storage integration, and there are no credentials to fetch source.url with";
        return Err(Error::bad_request(
            message,
            format!("add --snowflake to load it there; to rehearse the load, {advice}"),
        ));
    }
    Ok((true, format!("no credentials were found, so {advice}")))
}

async fn s3(bucket: &str, source: &Source) -> Result<StoreAndAdvice, Error> {
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
    let has = |builder: &AmazonS3Builder, key| builder.get_config_value(&key).is_some_and(|value| !value.is_empty());
    let has_own = |builder: &AmazonS3Builder| {
        has(builder, S3Key::AccessKeyId) || (has(builder, S3Key::WebIdentityTokenFile) && has(builder, S3Key::RoleArn))
    };
    let mut settings = vec![("region", S3Key::Region), ("endpoint_url", S3Key::Endpoint)];
    let profile = aws_profile(has_own(&builder))?;
    if !has_own(&builder) {
        settings.extend([
            ("aws_access_key_id", S3Key::AccessKeyId),
            ("aws_secret_access_key", S3Key::SecretAccessKey),
            ("aws_session_token", S3Key::Token),
        ]);
    }
    for (name, key) in settings {
        if let Some(value) = profile.get(name).filter(|_| !has(&builder, key)) {
            builder = builder.with_config(key, value);
        }
    }
    let (is_unsigned, advice) =
        signing(source, has_own(&builder), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")?;
    let endpoint = builder.get_config_value(&S3Key::S3Endpoint).or(builder.get_config_value(&S3Key::Endpoint));
    if endpoint.is_none()
        && !has(&builder, S3Key::Region)
        && let Ok(region) = object_store::aws::resolve_bucket_region(bucket, &ClientOptions::new()).await
    {
        builder = builder.with_region(region);
    }
    let connector = Connector::to(endpoint, builder.get_config_value(&S3Key::Client(ClientConfigKey::AllowHttp)))?;
    let builder = if is_unsigned { builder.with_skip_signature(true) } else { builder };
    Ok((Arc::new(builder.with_retry(retries()).with_http_connector(connector).build().map_err(malformed)?), advice))
}

/// Its settings, from both of its files.
fn aws_profile(has_credentials: bool) -> Result<BTreeMap<String, String>, Error> {
    let (named, mut settings) = (variable("AWS_PROFILE"), BTreeMap::new());
    let name = named.as_deref().unwrap_or("default");
    let files = [
        ("AWS_CONFIG_FILE", ".aws/config", format!("profile {name}")),
        ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials", name.into()),
    ];
    for (setting, usual, section) in files {
        let Some(path) = variable(setting).map(PathBuf::from).or_else(|| in_home(usual)).filter(|path| path.is_file())
        else {
            continue;
        };
        let file = ini::Ini::load_from_file_noescape(&path)
            .map_err(|_| Error::bad_request(format!("cannot read {}", path.display()), "correct the file"))?;
        let own = file.section(Some(section)).or_else(|| file.section(Some(name)));
        settings.extend(own.into_iter().flatten().map(|(key, value)| (key.to_owned(), value.to_owned())));
    }
    let is_indirect = ["role_arn", "sso_session", "sso_start_url", "credential_process"]
        .iter()
        .any(|key| settings.contains_key(*key));
    if !has_credentials && (is_indirect || (named.is_some() && !settings.contains_key("aws_access_key_id"))) {
        let advice = "correct AWS_PROFILE; for a role or single sign-on, first run eval \"$(aws configure export-credentials --format env)\"";
        return Err(Error::bad_request(format!("the AWS profile {name} holds no keys of its own"), advice));
    }
    Ok(settings)
}

fn azure(host: &str, container: &str, signature: Option<&str>, source: &Source) -> Result<StoreAndAdvice, Error> {
    // Any other host would be sent the credentials.
    let Some((account, _)) =
        host.split_once('.').filter(|(_, rest)| AZURE_HOSTS.contains(rest) && !container.is_empty())
    else {
        return Err(Error::bad_request(
            "source.url is no place in Azure",
            "write it as azure://account.blob.core.windows.net/container/folder/",
        ));
    };
    let mut builder = MicrosoftAzureBuilder::from_env();
    let string = variable("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
    let settings: BTreeMap<&str, &str> = string.split(';').filter_map(|pair| pair.trim().split_once('=')).collect();
    let given = [
        ("AccountKey", AzureKey::AccessKey),
        ("SharedAccessSignature", AzureKey::SasKey),
        ("BlobEndpoint", AzureKey::Endpoint),
        ("UseDevelopmentStorage", AzureKey::UseEmulator),
    ];
    for (name, key) in given.into_iter().filter(|_| settings.get("AccountName").is_none_or(|own| *own == account)) {
        builder = settings.get(name).into_iter().fold(builder, |builder, value| builder.with_config(key, *value));
    }
    builder = variable("AZURE_STORAGE_KEY").into_iter().fold(builder, MicrosoftAzureBuilder::with_access_key);
    let endpoint = builder.get_config_value(&AzureKey::Endpoint).unwrap_or(format!("https://{host}"));
    let is_set = |key| builder.get_config_value(&key).is_some_and(|value| !["", "false"].contains(&value.as_str()));
    let is_emulated = is_set(AzureKey::UseEmulator);
    let is_application = is_set(AzureKey::ClientId)
        && is_set(AzureKey::AuthorityId)
        && (is_set(AzureKey::ClientSecret) || is_set(AzureKey::FederatedTokenFile));
    let has_own =
        [AzureKey::AccessKey, AzureKey::SasKey, AzureKey::Token, AzureKey::UseAzureCli].into_iter().any(is_set);
    let has_own = has_own || is_emulated || is_application || signature.is_some();
    let (is_unsigned, advice) = signing(
        source,
        has_own,
        "AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN",
    )?;
    let allows_http = builder.get_config_value(&AzureKey::Client(ClientConfigKey::AllowHttp));
    let connector =
        Connector::to(Some(if is_emulated { "http://localhost".into() } else { endpoint.clone() }), allows_http)?;
    if let Some(signature) = signature {
        builder = MicrosoftAzureBuilder::new().with_use_emulator(is_emulated).with_config(AzureKey::SasKey, signature);
    }
    let builder = builder.with_account(account).with_container_name(container).with_endpoint(endpoint);
    let builder = if is_unsigned { builder.with_skip_signature(true) } else { builder };
    Ok((Arc::new(builder.with_retry(retries()).with_http_connector(connector).build().map_err(malformed)?), advice))
}

fn gcs(bucket: &str, source: &Source) -> Result<StoreAndAdvice, Error> {
    let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
    let keys = [GcsKey::ServiceAccount, GcsKey::ServiceAccountKey, GcsKey::ApplicationCredentials];
    let has_own = keys.iter().any(|key| builder.get_config_value(key).is_some())
        || in_home(".config/gcloud/application_default_credentials.json").is_some_and(|path| path.is_file());
    let (is_unsigned, advice) = signing(source, has_own, "GOOGLE_APPLICATION_CREDENTIALS")?;
    builder = variable("STORAGE_EMULATOR_HOST").iter().fold(builder, |builder, address| builder.with_base_url(address));
    let connector = Connector::to(
        builder.get_config_value(&GcsKey::BaseUrl),
        builder.get_config_value(&GcsKey::Client(ClientConfigKey::AllowHttp)),
    )?;
    let builder = if is_unsigned { builder.with_skip_signature(true) } else { builder };
    Ok((Arc::new(builder.with_retry(retries()).with_http_connector(connector).build().map_err(malformed)?), advice))
}

/// Follows no redirect, which could lead past a policy.
#[derive(Debug)]
struct Connector {
    is_local: bool,
}

impl Connector {
    fn to(endpoint: Option<String>, allows_http: Option<String>) -> Result<Self, Error> {
        let bad = || {
            Error::bad_request(
                "the storage's endpoint is no https URL",
                "correct its variable; plain http is for this machine, unless AWS_ALLOW_HTTP or its like is true",
            )
        };
        let Some(endpoint) = endpoint.map(|text| Url::parse(&text)).transpose().map_err(|_| bad())? else {
            return Ok(Self { is_local: false });
        };
        let is_allowed = endpoint.scheme() == "https"
            || is_loopback(&endpoint)
            || allows_http.is_some_and(|value| ["true", "1"].contains(&&*value.to_lowercase()));
        if is_allowed { Ok(Self { is_local: is_loopback(&endpoint) }) } else { Err(bad()) }
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = client(self.is_local).redirect(redirect::Policy::none()).build();
        client
            .map(HttpClient::new)
            .map_err(|error| object_store::Error::Generic { store: "client", source: error.into() })
    }
}

fn retries() -> RetryConfig {
    let backoff = BackoffConfig { init_backoff: FIRST_PAUSE, ..BackoffConfig::default() };
    // A long download may break at any time.
    RetryConfig { backoff, max_retries: RETRIES, retry_timeout: std::time::Duration::from_secs(86_400) }
}

fn malformed(_: object_store::Error) -> Error {
    Error::bad_request(
        "the credentials or the settings for the bucket are incomplete or malformed",
        "check the cloud's variables, and any file that they name",
    )
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path))
}
