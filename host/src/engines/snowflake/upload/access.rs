//! Keeps the way to a stage's storage open: repeats a request after a passing fault, and renews the credentials.

use std::sync::{Arc, OnceLock};

use reqwest::header::HeaderMap;
use reqwest::{Client, StatusCode};
use tokio::sync::Mutex;
use tokio::time::sleep;

use super::grant::{StageCloud, StageGrant};
use super::http::{StorageCourier, StorageFault};
use super::stores::{self, StageStore};
use super::unusable;
use crate::engines::snowflake::link::Link;
use crate::session::{SessionError, SessionErrorKind as Kind};

/// For one request. New credentials that are refused again and again will never work.
const MOST_RENEWALS: u32 = 2;

pub(super) struct StageAccess {
    link: Arc<Link>,
    pub(super) client: Client,
    sql: String,
    /// Locked throughout a renewal, so that requests which fail together send one PUT.
    grant: Mutex<Arc<StageGrant>>,
    /// The region to which S3 has redirected.
    region: OnceLock<String>,
}

impl StageAccess {
    pub(super) async fn open(link: Arc<Link>, sql: &str) -> Result<Arc<Self>, SessionError> {
        let client = link.config.proxies.storage_client(link.config.ca_bundle.as_deref())?;
        Self::with_client(link, client, sql.to_owned()).await
    }

    async fn with_client(link: Arc<Link>, client: Client, sql: String) -> Result<Arc<Self>, SessionError> {
        let grant = Mutex::new(Arc::new(StageGrant::read(&link.relay.put(&sql).await?)?));
        Ok(Arc::new(Self { link, client, sql, grant, region: OnceLock::new() }))
    }

    /// This same access, unless URLs are presigned: then each file needs a PUT that names it.
    pub(super) async fn for_file(self: &Arc<Self>, name: &str) -> Result<Arc<Self>, SessionError> {
        // Held to the end, so that the session has one statement at a time.
        let grant = self.grant.lock().await;
        if !matches!(grant.cloud, StageCloud::Presigned(_)) {
            return Ok(Arc::clone(self));
        }
        let sql = naming(&self.sql, name).ok_or_else(|| {
            SessionError::new(Kind::Rejected, "the statement does not start with PUT 'file://…'")
                .with_advice("put the file's URL in single quotes")
        })?;
        if sql == self.sql {
            return Ok(Arc::clone(self));
        }
        Self::with_client(Arc::clone(&self.link), self.client.clone(), sql).await
    }

    pub(super) async fn grant(&self) -> Arc<StageGrant> {
        Arc::clone(&*self.grant.lock().await)
    }

    async fn renew(&self, refused: &Arc<StageGrant>) -> Result<(), SessionError> {
        let mut grant = self.grant.lock().await;
        if Arc::ptr_eq(&grant, refused) {
            let renewed = StageGrant::read(&self.link.relay.put(&self.sql).await?)?;
            if !renewed.continues(refused) {
                return Err(unusable("the stage changed during the upload"));
            }
            *grant = Arc::new(renewed);
            tracing::debug!("renewed the credentials of a stage");
        }
        Ok(())
    }

    /// Makes one of object_store's calls, as [`Self::persist`] does.
    pub(super) async fn call<T, F>(
        &self,
        name: &str,
        extra_headers: HeaderMap,
        call: impl Fn(Box<dyn StageStore>) -> F,
    ) -> Result<T, SessionError>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let (call, extra_headers) = (&call, &extra_headers);
        self.persist(name, |grant| async move {
            let mut courier = StorageCourier::new(self.client.clone());
            courier.extra_headers = extra_headers.clone();
            let store = stores::open(&grant, self.region.get().map(String::as_str), courier.clone())?;
            call(store).await.map_err(|_| courier.fault())
        })
        .await
    }

    /// Repeats `attempt` until it succeeds or no retry is left. `name` is the file's, for messages.
    pub(super) async fn persist<T, F>(
        &self,
        name: &str,
        attempt: impl Fn(Arc<StageGrant>) -> F,
    ) -> Result<T, SessionError>
    where
        F: Future<Output = Result<T, StorageFault>>,
    {
        let retry = self.link.config.retry;
        let (mut retries, mut renewals) = (0, 0);
        loop {
            let (grant, was_redirected) = (self.grant().await, self.region.get().is_some());
            let fault = match attempt(Arc::clone(&grant)).await {
                Ok(value) => return Ok(value),
                Err(StorageFault::Local(error)) => return Err(error),
                Err(fault) => fault,
            };
            if let StorageFault::Refused { status, region: Some(region), .. } = &fault
                && status.is_redirection()
                && !was_redirected
            {
                self.region.get_or_init(|| region.clone());
            } else if is_passing(&fault) && retries < retry.retries {
                tracing::warn!("retrying the upload of {name}: {fault}");
                sleep(retry.pause(retries)).await;
                retries += 1;
                // Storage may hang up on expired credentials before its answer can be read.
                if retries == 2 && matches!(fault, StorageFault::Broken(_)) {
                    self.renew(&grant).await?;
                }
            } else if is_expiry(&fault, &grant.cloud) && renewals < MOST_RENEWALS {
                self.renew(&grant).await?;
                renewals += 1;
            } else {
                return Err(failure(&fault, &grant, name, retries + 1));
            }
        }
    }
}

fn is_passing(fault: &StorageFault) -> bool {
    let StorageFault::Refused { status, code, .. } = fault else { return true };
    status.is_server_error() || matches!(status.as_u16(), 408 | 429) || code.as_deref() == Some("RequestTimeout")
}

fn is_expiry(fault: &StorageFault, cloud: &StageCloud) -> bool {
    let StorageFault::Refused { status, code, .. } = fault else { return false };
    match cloud {
        StageCloud::S3 { .. } => matches!(code.as_deref(), Some("ExpiredToken" | "TokenRefreshRequired")),
        StageCloud::Azure { .. } => code.as_deref() == Some("AuthenticationFailed"),
        StageCloud::Gcs { .. } => *status == StatusCode::UNAUTHORIZED,
        StageCloud::Presigned(_) => *status == StatusCode::BAD_REQUEST,
    }
}

fn failure(fault: &StorageFault, grant: &StageGrant, name: &str, attempts: u32) -> SessionError {
    let host = grant.host();
    if is_passing(fault) {
        SessionError::new(Kind::Unavailable, format!("cannot upload {name} to {host} in {attempts} attempts: {fault}"))
            .with_advice(
                "let the firewall and any proxy reach the STAGE hosts of SELECT SYSTEM$ALLOWLIST(), then load again",
            )
    } else {
        SessionError::new(Kind::Rejected, format!("{host} refused the upload of {name}: {fault}"))
            .with_advice("check this machine's clock, any proxy, and the account's network rules for internal stages")
    }
}

/// The PUT statement `sql`, for the file `name`.
fn naming(sql: &str, name: &str) -> Option<String> {
    let source = regex_lite::Regex::new(r"(?is)^\s*PUT\s+'file://(?:[^'\\]|\\.|'')*'").ok()?.find(sql)?;
    Some(format!("PUT 'file://{}'{}", name.replace('\\', r"\\").replace('\'', "''"), &sql[source.end()..]))
}
