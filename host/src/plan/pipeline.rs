//! The plans of a pipeline's loads, and their facts, each as one document.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use snowplan_model::{Dialect, plan as model};

use super::{Facts, Plan, Step, file, markdown, saved, script, text};
use crate::error::Error;
use crate::request::{Pipeline, Request};
use crate::util::{one_line, read_saved};

/// Of both documents. Each load's plan and facts have versions of their own.
const FORMAT_VERSION: u32 = 1;

/// What a [`Pipeline`] would do. That of a lone request reads and prints just as its [`Plan`] does.
#[derive(Clone, Debug)]
pub struct PipelinePlan {
    pub(crate) plans: Vec<Plan>,
    pub(crate) is_lone: bool,
    /// The steps of all the loads, if several publish together.
    pub(crate) joint: Option<Arc<model::Plan>>,
    /// The refusal of the saved joint steps that these were compiled again from, if they differ.
    pub(crate) supersedes: Option<Error>,
}

#[derive(Serialize, Deserialize)]
struct SavedPipeline {
    format_version: u32,
    loads: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    together: Option<model::Plan>,
}

impl PipelinePlan {
    /// Reads a file that was saved from [`PipelinePlan::to_json`]. `request` is as for [`Plan::read`].
    pub fn read(path: impl AsRef<Path>, request: Option<&Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::from_text(&read_saved(path, "save it with snowplan plan --format json")?, path, request)
    }

    pub(super) fn from_text(json: &str, path: &Path, request: Option<&Path>) -> Result<Self, Error> {
        if !saved::has_versioned(json, "loads") {
            return file::from_text(json, path, request).map(Self::from);
        }
        let SavedPipeline { loads, together, .. } = versioned(json, "plan", "snowplan plan --format json")?;
        if loads.is_empty() {
            return Err(Error::bad_request("the plan has no load", "save it with snowplan plan --format json"));
        }
        let plans = loads.iter().map(|load| file::from_text(&load.to_string(), path, request));
        let plans = plans.collect::<Result<_, _>>()?;
        Ok(Self { plans, is_lone: false, joint: together.filter(|_| loads.len() > 1).map(Arc::new), supersedes: None })
    }

    /// Each load's plan, as it would run by itself. Under `together` their steps are interleaved, as this displays.
    pub fn plans(&self) -> &[Plan] {
        &self.plans
    }

    /// The steps of all the loads, in the order that they run.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        let apart = self.plans.iter().filter(|_| self.joint.is_none()).map(|plan| &*plan.0);
        self.joint.as_deref().into_iter().chain(apart).flat_map(|plan| &plan.steps).map(Step)
    }

    /// Whether it is of a request with no `[[loads]]`.
    pub fn is_lone(&self) -> bool {
        self.is_lone
    }

    /// As versioned JSON, for [`PipelinePlan::read`].
    pub fn to_json(&self) -> String {
        if let (true, [only]) = (self.is_lone, &self.plans[..]) {
            return only.to_json();
        }
        let loads = self.plans.iter().map(saved::to_value).collect();
        let saved = SavedPipeline { format_version: FORMAT_VERSION, loads, together: self.joint.as_deref().cloned() };
        // Nothing in a plan can fail to serialise.
        serde_json::to_string_pretty(&saved).unwrap_or_default()
    }

    /// As a SQL script.
    pub fn to_sql(&self) -> String {
        self.shown(|plan| script::Script(plan).to_string())
    }

    /// The text that it displays as, coloured for a terminal.
    pub fn to_ansi(&self) -> String {
        self.shown(|plan| text::Text { plan, coloured: true }.to_string())
    }

    /// As Markdown for a pull request: see [`Plan::to_markdown`].
    pub fn to_markdown(&self) -> String {
        let mut sections = Vec::new();
        if self.plans.len() > 1 {
            sections.push(markdown::overview(&self.plans.iter().map(|plan| &*plan.0).collect::<Vec<_>>()));
        }
        if self.joint.is_some() {
            sections.push("One transaction publishes all of these loads, or none.\n".to_owned());
        } else if self.plans.len() > 1 {
            sections.push("Each of these loads publishes by itself. One that fails does not stop the rest.\n".into());
        }
        if self.supersedes.is_some() {
            sections
                .push("> **Warning:** the saved steps are not those of these loads, and cannot be applied.\n".into());
        }
        sections.extend(self.plans.iter().map(Plan::to_markdown));
        sections.join("\n")
    }

    /// Those of [`Plan::warnings`], each once.
    pub fn warnings(&self) -> Vec<&str> {
        let mut warnings: Vec<&str> = self.plans.iter().flat_map(Plan::warnings).map(String::as_str).collect();
        warnings.dedup();
        warnings
    }

    /// The first of [`Plan::supersedes`].
    pub fn supersedes(&self) -> Option<&Error> {
        self.plans.iter().find_map(Plan::supersedes).or(self.supersedes.as_ref())
    }

    fn shown(&self, show: impl Fn(&model::Plan) -> String) -> String {
        match &self.joint {
            Some(joint) => show(joint),
            None => self.plans.iter().map(|plan| show(&plan.0)).collect::<Vec<_>>().join("\n"),
        }
    }
}

impl From<Plan> for PipelinePlan {
    fn from(plan: Plan) -> Self {
        Self { plans: vec![plan], is_lone: true, joint: None, supersedes: None }
    }
}

impl fmt::Display for PipelinePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown(|plan| text::Text { plan, coloured: false }.to_string()))
    }
}

#[derive(Serialize, Deserialize)]
struct PipelineFacts {
    format_version: u32,
    dialect: Dialect,
    loads: Vec<LoadFacts>,
}

#[derive(Serialize, Deserialize)]
struct LoadFacts {
    /// As the request writes it.
    table: String,
    facts: Value,
}

impl Facts {
    /// `each` has one item for each of the pipeline's loads.
    pub(crate) fn joined(pipeline: &Pipeline, dialect: Dialect, mut each: Vec<Self>) -> Result<Self, Error> {
        if pipeline.is_lone() && each.len() == 1 {
            return Ok(each.remove(0));
        }
        let mut loads = Vec::new();
        for (request, facts) in pipeline.requests().iter().zip(each) {
            let facts = serde_json::from_str(facts.as_json()).map_err(Error::internal)?;
            loads.push(LoadFacts { table: request.table.clone(), facts });
        }
        let facts = PipelineFacts { format_version: FORMAT_VERSION, dialect, loads };
        Self::from_json(&serde_json::to_string_pretty(&facts).map_err(Error::internal)?)
    }

    /// One for each of the pipeline's loads. There may be facts of more, which `--only` has left out.
    pub(crate) fn split(self, pipeline: &Pipeline) -> Result<Vec<Self>, Error> {
        if pipeline.is_lone() {
            return Ok(vec![self]);
        }
        let PipelineFacts { loads, .. } = versioned(self.as_json(), "facts", "snowplan facts")?;
        let mut loads = loads.into_iter();
        let own = |request: &Request| match loads.find(|load| load.table == request.table) {
            Some(load) => Self::from_json(&load.facts.to_string()),
            None => Err(Error::bad_request(
                format!("the facts lack the load into {}", one_line(&request.table)),
                "save them again with snowplan facts, and the same --var and --only",
            )),
        };
        pipeline.requests().iter().map(own).collect()
    }
}

fn versioned<T: serde::de::DeserializeOwned>(json: &str, what: &str, command: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct PipelineHeader {
        format_version: u32,
    }
    let advice = format!("save the {what} again with {command}");
    let malformed = |error| Error::bad_request(format!("this is not a pipeline's {what}: {error}"), &advice);
    let PipelineHeader { format_version } = serde_json::from_str(json).map_err(malformed)?;
    if format_version != FORMAT_VERSION {
        let message = format!("the format version is {format_version}, and this snowplan reads {FORMAT_VERSION}");
        return Err(Error::bad_request(message, &advice));
    }
    serde_json::from_str(json).map_err(malformed)
}
