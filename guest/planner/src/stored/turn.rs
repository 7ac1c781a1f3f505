//! `_snowplan_turn_<table>`, whose one row makes the table's loads serial, and the copies that take a table's place:
//! their names and their format, which the survey and the plan share. `docs/reference/snowflake.md` describes them for users.

use serde::{Deserialize, Serialize};

use crate::base::checksum;
use crate::spec::Spec;
use crate::sql::names::ObjectName;

/// Users keep this table, so a change to its meaning needs a new version.
pub(crate) const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Turn {
    /// Goes up with every load that changes something.
    pub(crate) number: u64,
    /// The last load found that this very table has no memory, under any name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_plain: bool,
    /// Copies that another load has not dropped, since it is still at work or has died.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) copies: Vec<String>,
}

pub(crate) fn table(spec: &Spec) -> ObjectName {
    spec.table.side_table(&spec.sql.spell("_snowplan_turn_"))
}

/// Begins the name of every copy that a load of the table makes.
pub(crate) fn copy_prefix(spec: &Spec) -> String {
    spec.sql.spell(&format!("_snowplan_copy_{}_", checksum::of(spec.table.name.as_str())))
}

pub(crate) fn copy(spec: &Spec, role: &str) -> ObjectName {
    let own = spec.sql.spell(&format!("{}_{role}", spec.run_id.replace('-', "_")));
    spec.table.named_sibling(&format!("{}{own}", copy_prefix(spec)))
}
