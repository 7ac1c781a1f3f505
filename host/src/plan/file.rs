//! Reads a saved plan's file, and finds what its JSON leaves out: the request's folder and its inline rows.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::saved::{self, Basis};
use super::{PipelinePlan, Plan};
use crate::error::Error;
use crate::request::{self, Pipeline, PipelineOptions, Request};
use crate::util::{one_line, read_saved};

/// What a file that can be shown as a plan holds: a lone load, or from [`PlanInput::read_pipeline`] any number.
#[derive(Clone, Debug)]
pub enum PlanInput<R = Box<Request>, S = Plan> {
    /// For [`Loader::plan`](crate::Loader::plan) or [`Loader::plan_pipeline`](crate::Loader::plan_pipeline).
    Request(R),
    /// For [`Loader::review`](crate::Loader::review) or [`Loader::review_pipeline`](crate::Loader::review_pipeline).
    Saved(S),
}

impl PlanInput {
    /// [`request::read`] or [`Plan::read`], by the file's content. It is read once, so it may be a pipe.
    pub fn read(path: impl AsRef<Path>, request: Option<&Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::of(path, |text| request::from_text(text, path).map(Box::new), |json| from_text(json, path, request))
    }
}

impl PlanInput<Pipeline, PipelinePlan> {
    /// Likewise [`Pipeline::read`] or [`PipelinePlan::read`].
    pub fn read_pipeline(
        path: impl AsRef<Path>,
        request: Option<&Path>,
        options: &PipelineOptions,
    ) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::of(
            path,
            |text| Pipeline::from_text(text, path, options),
            |json| PipelinePlan::from_text(json, path, request),
        )
    }
}

impl<R, S> PlanInput<R, S> {
    fn of(
        path: &Path,
        request: impl FnOnce(&str) -> Result<R, Error>,
        saved: impl FnOnce(&str) -> Result<S, Error>,
    ) -> Result<Self, Error> {
        let text = request::read_file(path)?;
        // A request has no format_version.
        let is_saved = saved::has_versioned(&text, "steps") || saved::has_versioned(&text, "loads");
        if is_saved { saved(&text).map(Self::Saved) } else { request(&text).map(Self::Request) }
    }
}

/// How a plan's file was named, for a command that reads it again.
#[derive(Clone, Debug)]
pub(crate) struct PlanFile {
    plan: PathBuf,
    request: Option<PathBuf>,
}

impl PlanFile {
    /// Saves beside the plan, from where the request is found in the same way. None if no shell could take the names.
    pub(crate) fn command_to_plan_again(&self) -> Option<String> {
        let mut words = vec!["snowplan", "plan", self.plan.to_str()?];
        if let Some(request) = &self.request {
            words.extend(["--request", request.to_str()?]);
        }
        words.extend(["--format", "json"]);
        let target = self.plan.with_extension("new.json");
        Some(format!("{} > {}", shlex::try_join(words).ok()?, shlex::try_quote(target.to_str()?).ok()?))
    }
}

pub(super) fn read(path: &Path, named: Option<&Path>) -> Result<Plan, Error> {
    from_text(&read_saved(path, "save it with snowplan plan --format json")?, path, named)
}

pub(super) fn from_text(json: &str, path: &Path, named: Option<&Path>) -> Result<Plan, Error> {
    let mut plan = Plan::from_json(json)?;
    let basis = Arc::make_mut(&mut plan.1);
    basis.plan_file = Some(PlanFile { plan: path.into(), request: named.map(PathBuf::from) });
    let has_rows = basis.request.source.rows.is_some();
    let is_needed = has_rows || basis.request.source.path.is_some() || basis.request.qualify.is_some();
    let file = match (named, &basis.request_file) {
        (Some(named), _) => named.into(),
        (None, Some(recorded)) => match find(Path::new(recorded), path) {
            Ok(file) => file,
            Err(ambiguous) if is_needed => return Err(ambiguous),
            Err(_) => return Ok(plan),
        },
        (None, None) => return Ok(plan),
    };
    basis.request.folder = file.parent().unwrap_or(&file).into();
    // Local files need only the folder, and applying a plan without its rows says what to do.
    if named.is_none() && !file.is_file() {
        return Ok(plan);
    }
    let mut is_unchanged = false;
    match request::read_again(&file, &basis.request).map(|loads| own_load(loads, basis)) {
        Ok(None) => {}
        Ok(Some(current)) => {
            let current = Basis::new(current, basis.planner.clone());
            basis.rows = Some(current.rows.unwrap_or_default());
            basis.secret_url = current.secret_url.filter(|_| current.request.source.url == basis.request.source.url);
            is_unchanged =
                says_the_same(current.request, basis) && (!has_rows || current.rows_sha256 == basis.rows_sha256);
        }
        Err(error) if named.is_some() || has_rows => return Err(error),
        Err(_) => {}
    }
    if !is_unchanged {
        let file = one_line(&file.to_string_lossy());
        basis
            .warnings
            .push(format!("{file} has changed since the plan was made, and the plan keeps the request as it was"));
    }
    Ok(plan)
}

/// The one of a file's loads that is most like the plan's.
fn own_load(loads: Vec<Request>, basis: &Basis) -> Option<Request> {
    let is_only = loads.len() == 1;
    let likeness = |load: &Request| {
        let rows_sha256 = Basis::new(load.clone(), basis.planner.clone()).rows_sha256;
        (rows_sha256 == basis.rows_sha256, says_the_same(load.clone(), basis))
    };
    let mut loads: Vec<Request> =
        loads.into_iter().filter(|load| is_only || load.table == basis.request.table).collect();
    if loads.len() > 1 {
        loads.sort_by_cached_key(likeness);
    }
    loads.pop()
}

fn says_the_same(mut current: Request, basis: &Basis) -> bool {
    if let Some(digest) = &basis.request_sha256 {
        return saved::request_digest(current) == *digest;
    }
    // Without a digest there is only the saved request, to which a flag or the environment may have added these.
    current.force |= basis.request.force;
    if current.tag_schema.is_none() {
        current.tag_schema.clone_from(&basis.request.tag_schema);
    }
    saved::request_digest(current) == saved::request_digest(basis.request.clone())
}

/// `recorded` is relative to where the plan was made, which is taken to be here or where the plan was saved.
fn find(recorded: &Path, plan: &Path) -> Result<PathBuf, Error> {
    let from_plan = plan.with_file_name(recorded);
    let beside_plan = plan.with_file_name(recorded.file_name().unwrap_or_default());
    match (recorded.canonicalize(), from_plan.canonicalize()) {
        // A guess could load another folder's files of the same names.
        (Ok(one), Ok(other)) if one != other => Err(Error::bad_request(
            format!("the plan's request could be {} or {}", recorded.display(), from_plan.display()),
            "name it with --request",
        )),
        (Err(_), Ok(_)) => Ok(from_plan),
        (Err(_), Err(_)) if beside_plan.is_file() => Ok(beside_plan),
        _ => Ok(recorded.into()),
    }
}
