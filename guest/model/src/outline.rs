//! What a plan does, for a reader who will not read its SQL.
//!
//! The comments on the types and their fields are the descriptions in `snowplan schema plan`.

use serde::{Deserialize, Serialize};

use crate::suggestion::Suggestion;

/// The effect of a load that has nothing to load.
pub const NO_EFFECT: &str = "no row changes";

/// What the load does, in plain words. Its only SQL is the request's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Outline {
    /// What becomes of the live rows, as a phrase such as `every live row is replaced`.
    pub effect: String,
    /// What happens to the rows, one sentence each.
    pub rows: Vec<String>,
    /// Where the rows come from, in one sentence.
    pub source: String,
    /// The paths of the first few files.
    pub files: Vec<String>,
    /// How many files there are besides.
    pub more_files: usize,
    /// The columns that the load reads, writes or creates, then the table's others.
    pub columns: Vec<OutlineColumn>,
    /// What the batch must satisfy before anything is published.
    pub checks: Vec<OutlineCheck>,
    /// The settings that the files call for, and the request lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<Suggestion>,
    /// Where the batch's columns and the table's differ.
    #[serde(default, skip_serializing_if = "ColumnDifferences::is_empty")]
    pub differences: ColumnDifferences,
}

/// The names of the columns in which a batch and its table differ.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ColumnDifferences {
    /// Added to a table that exists.
    pub added: Vec<String>,
    /// Live, and given another type.
    pub widened: Vec<String>,
    /// Live, and not filled by the batch.
    pub lacked: Vec<String>,
    /// In the files, and not loaded.
    pub left_out: Vec<String>,
}

impl ColumnDifferences {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// One column of the table, or of the batch alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct OutlineColumn {
    /// As the engine spells it.
    pub name: String,
    /// What fills it, such as `field` or `expression`; `none` if the batch does not supply it.
    pub source: String,
    /// The field's name, the path or the SQL that fills it, as it is written. May be empty.
    pub source_text: String,
    /// Its type after the load.
    #[serde(rename = "type")]
    pub data_type: String,
    /// Such as `new` or `widened from INTEGER`. Empty if it stays as it is.
    pub change: String,
    /// The tags that it is known to have after the load, each as `name = value`.
    pub tags: Vec<String>,
}

/// Something that the batch must satisfy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct OutlineCheck {
    /// In plain words.
    pub text: String,
    /// The request's own SQL for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
}
