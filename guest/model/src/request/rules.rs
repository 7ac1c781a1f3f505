//! The parts of a request that say which rows win, which are deletes, and what a batch must satisfy.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::is_default;

/// A rule plugin, in place of `replication_keys`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Qualify {
    /// The path of a WebAssembly component, or of a core module as cargo builds it.
    pub plugin: String,
    /// Text, whole numbers and booleans, which the rule gets as text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, Scalar>,
    /// Refuses a file with any other digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl Qualify {
    /// The rule in this file, with no options and no pin.
    pub fn new(plugin: impl Into<String>) -> Self {
        Self { plugin: plugin.into(), ..Self::default() }
    }
}

/// Which rows delete their key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Deletes {
    /// The column that marks a delete. Leave it out where a rule plugin says which rows are deletes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub column: String,
    /// The values that mean a delete. By default they are true in a boolean column, 1 in an integer, and any value in a
    /// date or timestamp.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Scalar>,
    /// Whether the row is removed or flagged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: DeleteMode,
    /// Remembers each delete with its rank, so that an older row that comes late cannot revive its key. It is true by
    /// default wherever there is a rank.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remember: Option<bool>,
}

impl Deletes {
    /// Hard deletes of the rows that have one of `values` in `column`.
    pub fn new(column: impl Into<String>, values: impl IntoIterator<Item = impl Into<Scalar>>) -> Self {
        Self { column: column.into(), values: values.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

vocabulary! {
    /// What a delete does to the live row.
    #[derive(Default)]
    DeleteMode {
        /// The row is removed. This is the default.
        #[default]
        Hard = "hard",
        /// The marker and the rank columns are set, and the other values stay.
        Soft = "soft",
    }
}

/// Something that the batch must satisfy. Exactly one of `condition`, `aggregate`, `min_rows`, `max_shrink` and
/// `max_changed` is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Check {
    /// What a failure calls it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// SQL that must not be false for any row of the deduplicated batch, deletes aside. NULL passes, as in a `CHECK`
    /// constraint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// SQL over all of the batch's rows before deduplication, such as `sum(amount) = 100`, that must be true. Rejected
    /// rows and those that a rule drops do not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aggregate: Option<String>,
    /// The fewest rows that the batch may have, deletes included. A tracked load with nothing new passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_rows: Option<u64>,
    /// The largest share of its rows, from 0 to 1, that a replace or a snapshot may take from the table or from any one
    /// slice. The default is 0.5, where that has 20 rows or more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_shrink: Option<f64>,
    /// The largest share of the live rows, from 0 to 1, that the load may update or delete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_changed: Option<f64>,
}

impl Check {
    /// A check of every row.
    pub fn condition(name: impl Into<String>, condition: impl Into<String>) -> Self {
        Self { name: Some(name.into()), condition: Some(condition.into()), ..Self::default() }
    }
}

/// Text, a whole number or a boolean.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "the value must be text in quotes, a whole number, true or false")]
pub enum Scalar {
    /// `true` or `false`.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// Text.
    Text(String),
}

impl From<&str> for Scalar {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(flag) => flag.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}
