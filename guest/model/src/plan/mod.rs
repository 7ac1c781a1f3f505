//! A plan is data: ordered steps with no branch and no loop.
//!
//! The comments on the types and their fields are the descriptions in `snowplan schema plan`.

mod notes;
mod output;
mod saved;
mod statement;

use serde::{Deserialize, Serialize};

pub use self::notes::{Note, NoteKind, WarningCode};
pub use self::output::{ListedColumn, ListedTable, ListedType, Output};
pub use self::statement::{FileCopies, Parameter, RowRange, Statement};
use crate::Dialect;
use crate::outline::Outline;

pub const FORMAT_VERSION: u32 = 1;

/// The ordered statements that carry out a load request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Plan {
    /// Changes when a reader of the earlier format would misread the plan.
    #[cfg_attr(feature = "schema", schemars(extend("const" = FORMAT_VERSION)))]
    pub format_version: u32,
    /// Every step must run on one session, since staging is temporary. Always true.
    pub session_bound: bool,
    /// The SQL that the steps are written in.
    pub dialect: Dialect,
    /// The id in the names of temporary objects.
    pub run_id: String,
    /// The live table, as the engine spells it.
    pub table: String,
    /// The load's mode, as in a request.
    pub mode: String,
    /// What the load does, in one sentence.
    pub summary: String,
    /// The same at more length. A plan of several loads has none, and a saved plan may lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outline: Option<Outline>,
    /// What becomes of the schema, the table, its columns and its tags.
    pub changes: Vec<Change>,
    /// Warnings, assumptions, what is skipped, and a rule plugin's decision.
    pub notes: Vec<Note>,
    /// In the order that they run. Messages number them from 1.
    pub steps: Vec<Step>,
}

vocabulary! {
    /// The part of a load that a step belongs to, in the order that they run.
    #[non_exhaustive]
    Phase {
        /// Creates session-scoped objects.
        Prepare = "prepare",
        /// Copies raw values into the staging table.
        Stage = "stage",
        /// Proves that the batch can be loaded faithfully.
        Check = "check",
        /// Creates, alters and tags the live table.
        Evolve = "evolve",
        /// Changes the live rows.
        Publish = "publish",
        /// Drops what the load made for itself and the end of its session would not, after a failure too.
        CleanUp = "clean-up",
    }
}

vocabulary! {
    /// Something that a reviewer of a plan should know it does.
    #[non_exhaustive]
    Hazard {
        /// The batch takes the place of every live row.
        ReplacesRows = "replaces-rows",
        /// Live rows are deleted.
        DeletesRows = "deletes-rows",
        /// An existing table's columns, tags or options change.
        AltersTable = "alters-table",
        /// The table is created anew, so its history ends. `recreate` also drops its defaults, constraints and comments.
        RecreatesTable = "recreates-table",
        /// SQL written in the request runs with the loader's privileges.
        RunsRequestSql = "runs-request-sql",
        /// The request says that some columns never change for a key. If one does, that key is duplicated.
        TrustsStableColumns = "trusts-stable-columns",
        /// A live column gets another scale or another kind of type.
        ChangesTypes = "changes-types",
        /// Live rows are deleted, or flagged as deleted, because a snapshot lacks their key.
        DeletesMissingRows = "deletes-missing-rows",
        /// Versions are closed. A late change or a correction may also move, rewrite or merge earlier ones.
        RewritesHistory = "rewrites-history",
        /// The batch takes the place of the live rows of a slice.
        ReplacesSlice = "replaces-slice",
        /// The rows that a run wrote are removed, and those that it removed come back.
        UndoesRun = "undoes-run",
        /// A key's rows and their earlier values are removed for good.
        ErasesKey = "erases-key",
    }
}

vocabulary! {
    /// What a step does to the transaction.
    Effect {
        /// Nothing.
        None = "none",
        /// It opens the transaction.
        Begins = "begins",
        /// It commits the transaction: readers see the load.
        Commits = "commits",
        /// It changes the live rows by itself: readers see the load.
        Publishes = "publishes",
    }
}

impl Effect {
    /// Whether readers see the load once this step has run.
    pub fn is_visible(self) -> bool {
        matches!(self, Self::Commits | Self::Publishes)
    }
}

/// One statement, and what its result must be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Step {
    /// The part of the load that it belongs to.
    pub phase: Phase,
    /// What it does, in plain words.
    pub purpose: String,
    #[serde(flatten)]
    pub statement: Statement,
    /// What it does to the transaction, and so to readers.
    pub effect: Effect,
    /// A quick query. If it gives no row, the statement would change nothing, and need not be sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_if: Option<String>,
    /// What its result must be. The load fails at the first that is not met.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expectations: Vec<Expectation>,
    /// How its result adds to the load's counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counters: Vec<Counter>,
    /// What its result may have to tell, though the load goes on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Caution>,
    /// What a reviewer should know that it does.
    #[serde(default)]
    pub hazards: Vec<Hazard>,
    /// Error codes which mean that the table changed after the survey, so that the load starts again. `unmet` stands
    /// for an expectation that is not met, and `done` for success. `hope` marks a step that verifies a sample: these codes and any fault in the
    /// data then make the load survey thoroughly.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<String>"))]
    pub stale_on: Vec<StaleOn>,
    /// Among loads that publish together, the one that it serves, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load: Option<usize>,
    /// Only a command's plan has this, and that is never saved.
    #[serde(skip)]
    pub output: Option<Output>,
}

impl Step {
    pub fn new(phase: Phase, purpose: impl Into<String>, statement: impl Into<Statement>) -> Self {
        Self {
            phase,
            purpose: purpose.into(),
            statement: statement.into(),
            effect: Effect::None,
            only_if: None,
            expectations: Vec::new(),
            counters: Vec::new(),
            warnings: Vec::new(),
            hazards: Vec::new(),
            stale_on: Vec::new(),
            load: None,
            output: None,
        }
    }

    pub fn verifies_sample(&self) -> bool {
        self.stale_on.contains(&StaleOn::SampleFailed)
    }

    #[must_use]
    pub fn effect(mut self, effect: Effect) -> Self {
        self.effect = effect;
        self
    }

    #[must_use]
    pub fn hazard(mut self, hazard: Hazard) -> Self {
        self.hazards.push(hazard);
        self
    }

    #[must_use]
    pub fn expecting(mut self, expectation: Expectation) -> Self {
        self.expectations.push(expectation);
        self
    }

    #[must_use]
    pub fn adds(mut self, column: &str, name: Count) -> Self {
        self.counters.push(Counter { name, column: column.into(), factor: 1 });
        self
    }

    #[must_use]
    pub fn subtracts(mut self, column: &str, name: Count) -> Self {
        self.counters.push(Counter { name, column: column.into(), factor: -1 });
        self
    }
}

/// An outcome of a step after which the load surveys again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StaleOn {
    /// An expectation is not met.
    #[serde(rename = "unmet")]
    Unmet,
    /// The step verifies what a sampled survey assumed. If it refuses the data, or fails with a listed code, the load
    /// surveys thoroughly on the same session.
    #[serde(rename = "hope")]
    SampleFailed,
    /// The step succeeds: it has changed what the survey saw.
    #[serde(rename = "done")]
    Done,
    /// The engine's error code.
    #[serde(untagged)]
    Code(String),
}

vocabulary! {
    /// How a result must compare with a constant.
    Comparison {
        /// The same text.
        Equals = "equals",
        /// A whole number that is no smaller.
        AtLeast = "at-least",
        /// A whole number that is no larger.
        AtMost = "at-most",
    }
}

/// A comparison of a step's result with a constant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Expectation {
    /// The column to test in every row of the result, or null to test the number of rows.
    pub column: Option<String>,
    /// How the result compares with `value`.
    pub comparison: Comparison,
    /// The constant, as text.
    pub value: String,
    /// The error if it is not met. `{actual}` stands for the value found.
    pub message: String,
    /// What to do then.
    pub advice: String,
    /// Finds examples of the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

impl Expectation {
    pub fn equals(column: &str, value: impl ToString, message: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            column: Some(column.into()),
            comparison: Comparison::Equals,
            value: value.to_string(),
            message: message.into(),
            advice: advice.into(),
            explanation: None,
        }
    }
}

/// A warning that depends on a step's result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Caution {
    /// The warning is given if this column sums to more than 0.
    pub column: String,
    /// In plain words.
    pub message: String,
    /// Plans that were saved without one know only this warning.
    #[serde(default = "WarningCode::outdated_snapshot")]
    pub code: WarningCode,
}

/// A query that runs only after an expectation has failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Explanation {
    /// Gives one row for each example.
    pub sql: String,
    /// A line of the error, in which `{column}` stands for a row's value.
    pub template: String,
}

vocabulary! {
    /// A count in the result of a load.
    Count {
        /// The rows in the files.
        RowsRead = "rows_read",
        /// The rows added.
        Inserted = "inserted",
        /// The live rows rewritten.
        Updated = "updated",
        /// The live rows removed or flagged: by a delete, a snapshot or a replace.
        Deleted = "deleted",
        /// The rows that lost to another of their key in the batch.
        Duplicates = "duplicates",
        /// The rows that changed nothing.
        Skipped = "skipped",
        /// The rows set aside as bad.
        Rejected = "rejected",
        /// The skipped rows that rank below what the table has.
        SkippedOlder = "skipped_older",
        /// The skipped rows that say what the table has already.
        SkippedUnchanged = "skipped_unchanged",
        /// The skipped rows whose key was deleted at a rank at least as high.
        SkippedDeletedBefore = "skipped_deleted_before",
        /// Records that hold no value, and so are no rows.
        EmptyRows = "empty_rows",
        /// The skipped rows whose key was erased.
        Erased = "erased",
        /// The rows added to child tables.
        ChildrenInserted = "children_inserted",
        /// The rows removed from them.
        ChildrenDeleted = "children_deleted",
    }
}

/// Adds a column of a step's result to one of the load's counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Counter {
    /// The count.
    pub name: Count,
    /// The column, summed over the rows.
    pub column: String,
    /// 1 to add it, -1 to subtract it.
    pub factor: i32,
}

vocabulary! {
    /// What happens to the subject of a change.
    Action {
        /// It is created, or set.
        Add = "add",
        /// It is altered.
        Change = "change",
        /// It is unset.
        Remove = "remove",
    }
}

/// One change to the table's definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Change {
    /// What happens to the subject.
    pub action: Action,
    /// Such as `table orders` or `column email`.
    pub subject: String,
    /// Such as a type or the value of a tag. May be empty.
    pub detail: String,
}
