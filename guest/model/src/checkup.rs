//! What `snowplan doctor` found.

use serde::{Deserialize, Serialize};

/// Changes when a reader of the earlier format would misread a checkup.
pub const FORMAT_VERSION: u32 = 1;

vocabulary! {
    /// How a check ended.
    Standing {
        Holds = "holds",
        NotChecked = "not-checked",
        /// It does not hold, and only some loads are refused or slower for that.
        Warning = "warning",
        /// It does not hold, and a load would fail.
        Fails = "fails",
        /// It does not hold, and a load could store wrong rows.
        Unsafe = "unsafe",
    }
}

/// One check. Only `message` may hold more than the names of objects, and values that snowplan made up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub id: String,
    pub outcome: Standing,
    /// What should hold.
    pub claim: String,
    /// What it means for a load if that is wrong.
    pub consequence: String,
    /// What was found instead, or why nothing was tried.
    pub details: Vec<String>,
    /// The statements that give the role what it lacks.
    pub grants: Vec<String>,
    /// The engine's code for a statement that failed.
    pub code: Option<String>,
    /// The engine's own words for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Checked {
    pub fn holding(id: &str, claim: &str, consequence: &str) -> Self {
        Self {
            id: id.into(),
            outcome: Standing::Holds,
            claim: claim.into(),
            consequence: consequence.into(),
            details: Vec::new(),
            grants: Vec::new(),
            code: None,
            message: None,
        }
    }

    /// The one check that is the host's, since without a session there is no one to ask.
    pub fn login() -> Self {
        Self::holding("login", "Snowflake accepts the login", "No load can run")
    }
}
