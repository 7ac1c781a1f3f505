//! What a survey found of the live table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::spec::Spec;
use crate::sql::names::{Ident, ObjectName};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TableFacts {
    /// The table that was looked at, if any was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) surveyed: Option<String>,
    /// None if there is no such table.
    pub(crate) columns: Option<Vec<LiveColumn>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) schema_missing: bool,
    /// The DuckDB database that the table's name must spell out, where the schema alone would be ambiguous.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) database: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_temporary: bool,
    /// An append finds rows in it that no recorded file accounts for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_unrecorded_rows: bool,
    /// As it is declared, which Snowflake does not enforce.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) primary_key: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tags: Vec<LiveTag>,
    /// Every column has a tag that `tags` does not list: the schema's, the database's, or one that the role may not see.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) inherits_tags: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_row_policy: bool,
    /// As in `p ON (region)`. None if the role may not see its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) row_policy: Option<String>,
    /// Of projection, aggregation, joins or privacy.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_other_policies: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) policies: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) enable_schema_evolution: Option<bool>,
    /// DuckDB: no foreign key or trigger would tell a row that is deleted and inserted from one that is updated.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) swappable: bool,
    /// The columns that hold only NULL. Known if they may be widened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) vacant: Vec<String>,
    /// The columns whose type the engine will not change. Known if one would change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) pinned: Vec<String>,
    /// Known if a type changes, and that takes a new table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rebuild: Option<Rebuild>,
    /// All other facts have these columns under their new names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) renamings: Vec<Renaming>,
    /// It may hold the table's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) comment: Option<String>,
}

impl TableFacts {
    /// Empty if there is no such table.
    pub(crate) fn live_columns(&self) -> &[LiveColumn] {
        self.columns.as_deref().unwrap_or_default()
    }

    pub(crate) fn column_names(&self) -> Vec<&str> {
        self.live_columns().iter().map(|column| column.name.as_str()).collect()
    }

    /// The name that a column has until the load renames it.
    pub(crate) fn held_name<'n>(&'n self, name: &'n str) -> &'n str {
        self.renamings.iter().find(|own| own.is_live && own.to == name).map_or(name, |own| &own.from)
    }

    /// Whether any of its values has a tag or a masking policy, or is to have one.
    pub(crate) fn is_protected(&self, spec: &Spec) -> bool {
        let has_own = self.live_columns().iter().any(|live| live.policy.is_some() || live.has_unseen_tags);
        spec.declares_tags() || self.inherits_tags || !self.tags.is_empty() || has_own
    }

    /// Whether an engine's error, which may quote any value, is withheld.
    pub(crate) fn hides_values(&self, spec: &Spec) -> bool {
        !spec.shows_values && self.is_protected(spec)
    }

    /// The name by which statements reach the table.
    pub(crate) fn name(&self, spec: &Spec) -> ObjectName {
        if !spec.abilities().is_embedded {
            return spec.table.clone();
        }
        let database = self.database.as_ref().and_then(|name| Ident::new(name).ok());
        ObjectName::new(database, spec.table.schema().cloned(), spec.table.name.clone())
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LiveColumn {
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) data_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) collation: Option<String>,
    /// The engine computes it, so no statement may write it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) generated: bool,
    /// The engine fills it in a row that is inserted without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_default: bool,
    /// SQL for that, as the catalog prints it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) default: Option<String>,
    /// Its masking policy, as the catalog prints it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) policy: Option<String>,
    /// It has a tag that the role may not see.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_unseen_tags: bool,
}

/// A tag on the table or a column itself; inherited tags are not listed.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct LiveTag {
    pub(crate) column: Option<String>,
    /// Database, schema and name.
    pub(crate) tag: [String; 3],
    pub(crate) value: String,
    /// Set by a statement, not by propagation or classification.
    pub(crate) manual: bool,
}

/// What a table keeps when it is created anew, besides its rows, grants and tags.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rebuild {
    pub(crate) columns: BTreeMap<String, ColumnTraits>,
    pub(crate) primary_key: Vec<String>,
    pub(crate) is_transient: bool,
    /// SQL, as the catalog prints it.
    pub(crate) cluster_by: Option<String>,
    pub(crate) retention_days: Option<u32>,
    pub(crate) comment: Option<String>,
    /// The table's time of creation, if `_snowplan_files` knows it by that.
    pub(crate) ledger_id: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ColumnTraits {
    pub(crate) is_required: bool,
    /// SQL, as the catalog prints it.
    pub(crate) default: Option<String>,
    pub(crate) comment: Option<String>,
}

/// A column whose former name the table, or something that is stored beside it, still has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Renaming {
    pub(crate) from: String,
    pub(crate) to: String,
    /// The table itself has it.
    pub(crate) is_live: bool,
    /// The tables of snowplan's own that have such a column.
    pub(crate) side_tables: Vec<String>,
}
