//! TODO

pub(crate) mod insert;
pub(crate) mod merge;
pub(crate) mod slice;
pub(crate) mod snapshot;
pub(crate) mod swap;
pub(crate) mod tombstones;
