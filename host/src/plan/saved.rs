//! A plan as JSON, with what it was compiled from.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use snowplan_model::plan::{self as model, FORMAT_VERSION};

use super::Plan;
use super::file::PlanFile;
use crate::error::Error;
use crate::request::secrets::{self, SecretUrl};
use crate::request::{self, Request, Row};

/// What a plan was compiled from.
#[derive(Clone, Debug)]
pub(crate) struct Basis {
    /// Inline rows are an empty list here.
    pub(crate) request: Request,
    pub(crate) request_file: Option<String>,
    /// Of the request as its file has it, before a flag or a caller changed anything.
    pub(crate) request_sha256: Option<String>,
    /// Never saved.
    pub(crate) rows: Option<Arc<[Row]>>,
    pub(crate) rows_sha256: Option<String>,
    /// Never saved either.
    pub(crate) secret_url: Option<SecretUrl>,
    pub(crate) facts: Arc<str>,
    pub(crate) planner: PlannerId,
    /// Where it was read from. This and the rest are never saved.
    pub(crate) plan_file: Option<PlanFile>,
    /// What was found on reading it.
    pub(crate) warnings: Vec<String>,
    /// It was read from JSON, and not compiled, so its words need not describe its steps.
    pub(crate) words_are_unchecked: bool,
    /// The refusal of the saved plan that this one was compiled again from, if they differ.
    pub(crate) supersedes: Option<Error>,
}

impl Basis {
    /// With no facts yet. This blocks.
    pub(crate) fn new(mut request: Request, planner: PlannerId) -> Self {
        let rows: Option<Arc<[Row]>> = request.source.rows.as_mut().map(|rows| std::mem::take(rows).into());
        // A row is a whole JSON object, so it needs no separator.
        let digest = |rows: &[Row]| rows.iter().fold(Sha256::new(), |digest, row| digest.chain_update(row.as_json()));
        let rows_sha256 = rows.as_deref().map(|rows| hex::encode(digest(rows).finalize()));
        Self {
            secret_url: secrets::take(&mut request),
            request,
            request_file: None,
            request_sha256: None,
            rows,
            rows_sha256,
            facts: Arc::default(),
            planner,
            plan_file: None,
            warnings: Vec::new(),
            words_are_unchecked: false,
            supersedes: None,
        }
    }

    /// Names the request's file, and notes what it said. This blocks.
    pub(crate) fn record_file(&mut self, path: String) {
        self.request_file = Some(path);
        // A request that was built in code has no text.
        if let Some(written) = request::as_written(&self.request) {
            self.request_sha256 = Some(request_digest(written));
        }
    }

    /// The request with its inline rows and its whole URL. This blocks.
    pub(crate) fn whole_request(&self) -> Result<Request, Error> {
        let mut request = self.request.clone();
        request.source.url = self.secret_url.clone().map(|own| own.0).or(request.source.url);
        if let Some(rows) = &mut request.source.rows {
            let message = "the plan loads inline rows, and a saved plan does not hold them";
            let missing = || Error::bad_request(message, "give the plan its request's rows, as with --request");
            *rows = self.rows.as_deref().ok_or_else(missing)?.to_vec();
        }
        Ok(request)
    }
}

/// Of what a request says, whatever its comments and layout. Inline rows have a digest of their own.
pub(super) fn request_digest(mut request: Request) -> String {
    secrets::take(&mut request);
    if let Some(rows) = &mut request.source.rows {
        rows.clear();
    }
    // Nothing in a request can fail to serialise.
    hex::encode(Sha256::digest(serde_json::to_string(&request).unwrap_or_default()))
}

/// The planner that compiled a plan.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Planner")]
pub(crate) struct PlannerId {
    /// The version of snowplan.
    version: String,
    /// The digest of the planner component.
    pub(crate) sha256: String,
}

impl PlannerId {
    pub(crate) fn new(sha256: &str) -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into(), sha256: sha256.into() }
    }
}

impl fmt::Display for PlannerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "snowplan {} (planner {:.12})", self.version, self.sha256)
    }
}

/// The ordered statements that carry out a load request, and what they were compiled from. Later versions of snowplan
/// may add keys without changing `format_version`.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Saved {
    #[serde(flatten)]
    plan: model::Plan,
    /// The planner that compiled the steps.
    planner: PlannerId,
    /// The request, with an empty list in place of any inline rows.
    request: Request,
    /// The request's file, relative to where the plan was made. `snowplan apply` finds local files and inline rows by it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    request_file: Option<String>,
    /// The digest of what that file said, by which `snowplan apply` warns that it has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    request_sha256: Option<String>,
    /// The digest of the request's inline rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rows_sha256: Option<String>,
    /// What was found or assumed about the table and the files, as `snowplan facts` prints it. It has a
    /// `format_version` of its own.
    facts: Map<String, Value>,
}

pub(super) fn json_schema() -> String {
    crate::util::json_schema::<Saved>("snowplan plan")
}

pub(super) fn write(plan: &Plan) -> String {
    format!("{:#}", to_value(plan))
}

pub(super) fn to_value(Plan(plan, basis): &Plan) -> Value {
    let saved = Saved {
        plan: model::Plan::clone(plan),
        planner: basis.planner.clone(),
        request: basis.request.clone(),
        request_file: basis.request_file.clone(),
        request_sha256: basis.request_sha256.clone(),
        rows_sha256: basis.rows_sha256.clone(),
        // The planner has read them, and laying them out anew makes a file's line ends no part of the plan.
        facts: serde_json::from_str(&basis.facts).unwrap_or_default(),
    };
    // Nothing in a plan can fail to serialise.
    serde_json::to_value(&saved).unwrap_or_default()
}

/// Whether it is a document of snowplan's own with this key.
pub(super) fn has_versioned(text: &str, key: &str) -> bool {
    let keys = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(text);
    keys.is_ok_and(|keys| keys.contains_key(key) && keys.contains_key("format_version"))
}

pub(super) fn read(json: &str) -> Result<Plan, Error> {
    #[derive(Deserialize)]
    struct PlanHeader {
        format_version: u32,
    }
    let json = json.trim_start_matches('\u{feff}');
    let malformed = |error: serde_json::Error| {
        Error::bad_request(format!("this is not a saved plan: {error}"), "save one with snowplan plan --format json")
    };
    let PlanHeader { format_version } = serde_json::from_str(json).map_err(malformed)?;
    if format_version != FORMAT_VERSION {
        return Err(Error::bad_request(
            format!("the plan has format version {format_version}, and this snowplan reads {FORMAT_VERSION}"),
            "apply it with the snowplan that made it, or plan again",
        ));
    }
    let Saved { plan, planner, request, request_file, request_sha256, rows_sha256, facts } =
        serde_json::from_str(json).map_err(malformed)?;
    let facts = Value::Object(facts).to_string().into();
    let basis = Basis {
        request_file,
        request_sha256,
        rows: None,
        rows_sha256,
        facts,
        words_are_unchecked: true,
        ..Basis::new(request, planner)
    };
    Ok(Plan(Arc::new(plan), Arc::new(basis)))
}
