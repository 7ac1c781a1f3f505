//! What a plan tells its reader, and every warning that a load can give.

use serde::{Deserialize, Serialize};

vocabulary! {
    /// What a note is about.
    NoteKind {
        /// A person should act.
        Warning = "warning",
        /// What the files showed, or what was left out, where nothing is to be done.
        Detail = "detail",
        /// The plan was made without facts, and takes this for granted.
        Assumption = "assumption",
        /// Files that were loaded before, or a part of the request that this engine lacks.
        Skipped = "skipped",
        /// A rule plugin's path and digest, or one part of its decision.
        Rule = "rule",
    }
}

vocabulary! {
    /// Why a person should act. A healthy run has none. Schedulers match on these names, so they never change.
    WarningCode {
        /// The request declares, renames or selects something that no file has.
        MissingColumn = "missing-column",
        /// A field is left out, since another one fills the column of its name.
        ShadowedField = "shadowed-field",
        /// A live column keeps another type than the request declares.
        TypeKept = "type-kept",
        /// The files are read without a file format, or one of its options, that the request gives.
        IgnoredFileFormat = "ignored-file-format",
        /// A newer snapshot has been loaded, so this one changes no row.
        OutdatedSnapshot = "outdated-snapshot",
        /// A table is created from changes that do not say their columns' types.
        NoSchema = "no-schema",
        /// The source has gained a column, and its older rows have had no change since.
        NewSourceColumn = "new-source-column",
        /// A statement is longer than the engine advises.
        LongStatement = "long-statement",
        /// A saved plan's request has changed, or cannot be read.
        RequestChanged = "request-changed",
        /// A dry run does not see an earlier load into the same table.
        DryRunOverlap = "dry-run-overlap",
        /// The load that a diff shows would be refused by one of its checks.
        CheckFails = "check-fails",
        /// An erase leaves a table of the pipeline alone, since the columns are not of its key.
        NotErased = "not-erased",
        /// The engine did not give a count, so the report is wrong.
        CountMissing = "count-missing",
        /// Something temporary, or the session, is left until the engine ends it.
        CleanUpFailed = "clean-up-failed",
    }
}

impl WarningCode {
    pub(super) fn outdated_snapshot() -> Self {
        Self::OutdatedSnapshot
    }
}

/// Something that the reader of a plan should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// In plain words.
    pub text: String,
    /// Of a warning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<WarningCode>,
}

impl Note {
    pub fn new(kind: NoteKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), code: None }
    }

    pub fn warning(code: WarningCode, text: impl Into<String>) -> Self {
        Self { code: Some(code), ..Self::new(NoteKind::Warning, text) }
    }

    pub fn detail(text: impl Into<String>) -> Self {
        Self::new(NoteKind::Detail, text)
    }

    pub fn assumption(text: impl Into<String>) -> Self {
        Self::new(NoteKind::Assumption, text)
    }

    pub fn skipped(text: impl Into<String>) -> Self {
        Self::new(NoteKind::Skipped, text)
    }
}
