//! What a survey found in the record of loaded files.

use serde::{Deserialize, Serialize};

/// What `_snowplan_files` says of the table. There are no such facts if it does not exist, or was not needed.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    pub(crate) has_entries: bool,
    /// How many files were left out of the batch, as loaded before.
    pub(crate) skipped: usize,
    /// The entries that this batch's files take the place of.
    pub(crate) superseded: Vec<String>,
    /// Some entries are of an earlier table of this name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_lapsed: bool,
    /// Some have the name of a file of the batch.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_namesakes: bool,
    /// One says that the table has rows of files that are not recorded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_unrecorded: bool,
    /// The recorded files that are still where they were. If `lists_gone`, those that are not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) still_there: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) lists_gone: bool,
}

/// An entry that has no digest, or is of another table, may be of this file. Its rows are looked for in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Doubt {
    /// If they are there, it is skipped.
    Recorded,
    /// If they are there, the load is refused.
    Unproved,
}
