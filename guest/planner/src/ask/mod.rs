//! What the planner needs to work on a session that it cannot see.

pub(crate) mod questions;
pub(crate) mod scratch;
