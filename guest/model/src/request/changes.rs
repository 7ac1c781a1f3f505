//! The parts of a request that describe a feed of changes or snapshots.

use serde::{Deserialize, Serialize};

use super::{Scalar, is_default};

/// Which cells of a row mean "keep what is there".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Unchanged {
    /// True makes a JSON key that the record lacks, and a column that its file lacks, unchanged. False makes them NULL.
    /// By default such a column is unchanged, and such a key refuses the load where NULL would erase a value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absent: Option<bool>,
    /// Makes NULL, and so what is absent too, mean unchanged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub null: bool,
    /// Makes these texts mean unchanged. They are trimmed, as `source.null_values` are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    /// The columns that this applies to. The default is all but the keys, the ranks and the delete marker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns: Option<Vec<String>>,
}

/// The settings of `mode = "history"`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct History {
    /// The column that says when a version began. The default is `valid_from`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The column that says when it ended, and is NULL until then. The default is `valid_to`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// What a current version ends in, in place of NULL, such as 9999-12-31.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_end: Option<Scalar>,
    /// Columns in which a difference opens no version.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<String>,
}

/// The batch is all of the source at one moment, so a key that it lacks is deleted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Snapshot {
    /// That moment: a date, a timestamp or a whole number. With `{ column = "day" }` each row says which snapshot it is
    /// of. History needs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_of: Option<AsOf>,
}

/// The moment of a snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "as_of must be a date, a timestamp, a whole number or { column = \"…\" }"
)]
pub enum AsOf {
    /// A date or a timestamp in ISO 8601, or a whole number.
    Moment(Scalar),
    /// Each row says which snapshot it belongs to, so a batch may hold several.
    Column {
        /// The column that says so.
        column: String,
    },
}

/// The values of one column that a slice has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, deny_unknown_fields, expecting = "a slice takes a value, or { from = …, before = … }")]
pub enum Bounds {
    /// Exactly this one.
    Equal(Scalar),
    /// Those of a half-open range.
    Range {
        /// The lowest value inside it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<Scalar>,
        /// The lowest value above it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        before: Option<Scalar>,
    },
}
