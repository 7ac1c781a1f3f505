//! `_snowplan_memory_<table>`, which holds what the table alone does not say about the changes so far: its names and
//! its format, which the survey and the plan share. `docs/reference/tables.md` describes it for users.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::spec::Spec;
use crate::sql::names::ObjectName;

/// Users keep this table, so a change to its meaning needs a new version.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// The `file_name` of the entry in `_snowplan_files` that holds the [`Header`], with the id of the table that it is for.
pub(crate) const HEADER_ENTRY: &str = "''";

/// One of the five below.
pub(crate) const KIND: &str = "_snowplan_kind";
pub(crate) const ROW_ENTRY: &str = "'row'";
pub(crate) const DELETE_ENTRY: &str = "'delete'";
pub(crate) const SNAPSHOT_ENTRY: &str = "'snapshot'";
/// A delete of every key, whenever it comes. It has no key itself.
pub(crate) const TRUNCATE_ENTRY: &str = "'truncate'";
/// A snapshot had the key in a row that was rejected, and so says nothing of it.
pub(crate) const REJECTED_ENTRY: &str = "'rejected'";
/// For each of the header's `cells`, 1 if the change set it and otherwise 0. NULL if it set them all.
pub(crate) const MASK: &str = "_snowplan_set";
pub(crate) const AS_OF: &str = "_snowplan_as_of";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Header {
    pub(crate) format_version: u32,
    /// None if only snapshots' moments are remembered.
    pub(crate) terms: Option<Terms>,
    /// The value columns that the feed has had, in the order of a mask. The list only grows.
    pub(crate) cells: Vec<String>,
    /// Those that came later than some rows, which so left them unchanged without saying it.
    pub(crate) late: BTreeSet<String>,
    /// The live columns that the memory has too.
    pub(crate) columns: Vec<String>,
    /// The type of the snapshots' moments.
    pub(crate) as_of: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_truncates: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_rejects: bool,
    /// The memory's types and tags. It is only ever compared, and never run. Empty if a replace has ended the memory.
    pub(crate) definition: String,
}

/// What entries mean. They cannot be read on other terms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Terms {
    pub(crate) mode: String,
    pub(crate) keys: BTreeSet<String>,
    pub(crate) ranks: Vec<String>,
    pub(crate) soft_deletes: bool,
    pub(crate) snapshots: bool,
}

impl Terms {
    /// What `mode` holds.
    pub(crate) fn mode(keeps_versions: bool) -> &'static str {
        if keeps_versions { "history" } else { "merge" }
    }

    pub(crate) fn keeps_versions(&self) -> bool {
        self.mode == Self::mode(true)
    }
}

/// What the survey found of the memory, besides its header.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Remembered {
    /// A table has the memory's name, whether or not it counts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_table: bool,
    /// That one is of an earlier table of this name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_lapsed: bool,
    /// The header is under another id or name, and is to be written under the table's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_adopted: bool,
    /// The name that the table had, under which its memory still is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) former_name: Option<String>,
    /// No table has that name now, so the memory there ends once it has moved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_renamed: bool,
    /// Some entry is of a key.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_keys: bool,
    /// Some entry says which cells its change set.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_masks: bool,
}

pub(crate) fn table(spec: &Spec, live: &ObjectName) -> ObjectName {
    live.side_table(&spec.sql.spell("_snowplan_memory_"))
}
