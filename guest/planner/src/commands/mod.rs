//! What the planner does besides loading. Each asks the host as a survey does.

pub(crate) mod doctor;
pub(crate) mod names;
pub(crate) mod run_log;
pub(crate) mod table;
