//! TODO

pub(crate) mod bounds;
pub(crate) mod change_state;
pub(crate) mod timeline;
pub(crate) mod update;
