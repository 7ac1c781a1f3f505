//! TODO

pub(crate) mod assemble;
pub(crate) mod group;
pub(crate) mod outline;
