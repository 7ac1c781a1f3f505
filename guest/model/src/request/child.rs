use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Column, is_default};

/// A table with a row for each item of an array in its parent's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Child {
    /// Its name. It is in its parent's schema.
    pub table: String,
    /// The array: a column of the parent, or a path such as `$1:cart:items`, which fills the parent's column
    /// `cart_items`.
    pub from: String,
    /// How many levels of objects in an item become columns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flatten: u32,
    /// Settings for single columns, by name. In a `select`, `$1` is the item. There is no `expression`, `metadata` or
    /// `from_path`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub columns: IndexMap<String, Column>,
    /// Tags on the table, besides its parent's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// Tables for the arrays in its items.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Child>,
}

impl Child {
    /// The table for the items of the array `from`.
    pub fn new(table: impl Into<String>, from: impl Into<String>) -> Self {
        Self { table: table.into(), from: from.into(), ..Self::default() }
    }
}
