//! A compiled load, for looking at, saving and applying.

pub(crate) mod drift;
mod facts;
mod file;
pub(crate) mod hazards;
mod markdown;
mod pipeline;
mod report;
mod saved;
mod script;
mod text;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use snowplan_model::Dialect;
use snowplan_model::plan::{self as model, Hazard, Parameter, Phase};

pub use self::facts::Facts;
pub use self::file::PlanInput;
pub use self::pipeline::PipelinePlan;
pub use self::report::Report;
pub(crate) use self::saved::{Basis, PlannerId};
use crate::error::Error;
use crate::request::Row;

/// The ordered statements that carry out a request on one session, with the request and facts that they came from.
/// It displays as text for people to read.
///
/// Two plans are equal if they say and do the same.
#[derive(Clone, Debug)]
pub struct Plan(pub(crate) Arc<model::Plan>, pub(crate) Arc<Basis>);

impl Plan {
    /// Reads a plan that was saved from [`Plan::to_json`], for [`Loader::apply`](crate::Loader::apply).
    ///
    /// The JSON holds neither the request's folder nor its inline rows: see [`Plan::with_folder`] and
    /// [`Plan::with_rows`].
    pub fn from_json(json: &str) -> Result<Self, Error> {
        saved::read(json)
    }

    /// Reads a saved plan's file, and takes its folder and any inline rows from its request's file.
    ///
    /// That is `request`, or else the [recorded one](crate::PlanOptions::request_file), which is looked for from the
    /// working directory and from the plan's folder. This blocks on the file system.
    pub fn read(path: impl AsRef<Path>, request: Option<&Path>) -> Result<Self, Error> {
        file::read(path.as_ref(), request)
    }

    /// The JSON Schema of [`Plan::to_json`].
    pub fn json_schema() -> String {
        saved::json_schema()
    }

    /// Sets the folder that the request's relative paths start from. After [`Plan::from_json`] it is the working
    /// directory.
    #[must_use]
    pub fn with_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        Arc::make_mut(&mut self.1).request.folder = folder.into();
        self
    }

    /// Gives a saved plan its request's inline rows back. It is only applied if they are the ones that were planned.
    #[must_use]
    pub fn with_rows(mut self, rows: impl IntoIterator<Item = Row>) -> Self {
        Arc::make_mut(&mut self.1).rows = Some(rows.into_iter().collect());
        self
    }

    /// Whether it loads an [`Input`](crate::Input), which the loader that applies it must be given.
    pub fn reads_input(&self) -> bool {
        self.1.request.source.path.as_deref().is_some_and(snowplan_model::protocol::paths::is_piped)
    }

    /// The table, as its request names it.
    pub fn table(&self) -> &str {
        &self.1.request.table
    }

    /// What the load does, in one sentence.
    pub fn summary(&self) -> &str {
        &self.0.summary
    }

    /// The SQL that it is written in.
    pub fn dialect(&self) -> Dialect {
        self.0.dialect
    }

    /// The id in the names of its temporary objects.
    pub fn run_id(&self) -> &str {
        &self.0.run_id
    }

    /// The steps, in the order that they run.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = Step<'_>> {
        self.0.steps.iter().map(Step)
    }

    /// The plan as versioned JSON, with its request, its facts and the planner's digest. It holds no inline row.
    pub fn to_json(&self) -> String {
        saved::write(self)
    }

    /// The plan as a SQL script, with what each result must be in comments.
    pub fn to_sql(&self) -> String {
        script::Script(&self.0).to_string()
    }

    /// The text that the plan displays as, coloured for a terminal.
    pub fn to_ansi(&self) -> String {
        text::Text { plan: &self.0, coloured: true }.to_string()
    }

    /// The plan as Markdown for a pull request, with no SQL but the request's own.
    ///
    /// Pass a saved plan through [`Loader::review`](crate::Loader::review) first. Otherwise this opens with a warning
    /// that nothing has checked its words.
    pub fn to_markdown(&self) -> String {
        let mut cautions = Vec::new();
        if self.1.words_are_unchecked {
            cautions.push("these words come from a saved plan, and have not been checked against its steps".into());
        }
        if let Some(refusal) = self.supersedes() {
            cautions.push(format!("{}. What follows is its request, planned again from its facts", refusal.message()));
        }
        cautions.extend_from_slice(self.warnings());
        markdown::write(&self.0, &cautions)
    }

    /// What [`Plan::read`] found amiss that does not stop the plan: that its request's file has changed.
    pub fn warnings(&self) -> &[String] {
        &self.1.warnings
    }

    /// Of a plan from [`Loader::review`](crate::Loader::review): the error with which the saved one would be refused,
    /// because it was edited or this planner does something else.
    pub fn supersedes(&self) -> Option<&Error> {
        self.1.supersedes.as_ref()
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::Text { plan: &self.0, coloured: false }.fmt(f)
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Plan {}

/// One statement of a [`Plan`].
#[derive(Clone, Copy, Debug)]
pub struct Step<'a>(&'a model::Step);

impl<'a> Step<'a> {
    /// The part of the load that it belongs to.
    pub fn phase(self) -> Phase {
        self.0.phase
    }

    /// What it does, in plain words.
    pub fn purpose(self) -> &'a str {
        &self.0.purpose
    }

    /// The statement, exactly as it is sent.
    pub fn sql(self) -> &'a str {
        &self.0.statement.sql
    }

    /// A quick query that is sent first. If it gives no row, the statement would change nothing, and is not sent.
    pub fn only_if(self) -> Option<&'a str> {
        self.0.only_if.as_deref()
    }

    /// What a reviewer should know that it does.
    pub fn hazards(self) -> &'a [Hazard] {
        &self.0.hazards
    }

    /// Whether this is the step at which readers see the load.
    pub fn publishes(self) -> bool {
        self.0.effect.is_visible()
    }
}

fn notes(plan: &model::Plan, kind: model::NoteKind) -> Vec<&str> {
    let mut texts = Vec::new();
    for note in &plan.notes {
        if note.kind == kind {
            texts.push(note.text.as_str());
        }
    }
    texts
}

/// What a step needs and must give, one line each.
fn conditions(step: &model::Step) -> Vec<String> {
    let only_if = step.only_if.iter().map(|query| format!("is sent only if this gives a row: {query}"));
    let uploaded = step.statement.uploads.iter().flat_map(|copies| &copies.files).filter_map(Parameter::path);
    let uploads = uploaded.map(|file| format!("sends the values of {file}, as gzipped CSV that snowplan writes"));
    let parameters = step.statement.parameters.iter().map(|parameter| match parameter {
        Parameter::Folder => "? is the request's folder, ending in /".into(),
        Parameter::Rows(_) => "? is a batch of the request's rows, as a JSON array".into(),
        Parameter::Checked(column) => format!("? is {column} from the check"),
        Parameter::Count(count) => format!("? is the load's {count}"),
        Parameter::Given(name) => format!("? is the {name}"),
        Parameter::ElapsedMs => "? is the load's elapsed_ms".into(),
        Parameter::OpenFile(file) | Parameter::LocalPath(file) => format!("? is a path that leads to {file}"),
        Parameter::CleanCopy(file) => format!("? is the path of a UTF-8 copy of {}", file.path),
        Parameter::AvroCopy(source) | Parameter::DeltaCopy(source) => {
            format!("? is the path of a Parquet copy of {source}")
        }
        Parameter::JoinedCopy(files) => {
            let files = files.paths.len();
            format!("? is the path of one UTF-8 copy of {files} files, whose rows end with their file's number")
        }
    });
    let expectations = step.expectations.iter().map(|expectation| {
        let comparison = match expectation.comparison {
            model::Comparison::Equals => "=",
            model::Comparison::AtLeast => ">=",
            model::Comparison::AtMost => "<=",
        };
        format!(
            "requires {} {comparison} {}",
            expectation.column.as_deref().unwrap_or("result rows"),
            expectation.value
        )
    });
    only_if.chain(uploads).chain(parameters).chain(expectations).collect()
}
