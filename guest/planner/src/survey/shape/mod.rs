//! What the records hold, where the request reshapes them.

pub(crate) mod envelopes;
pub(crate) mod events;
pub(crate) mod members;
pub(crate) mod partitions;
pub(crate) mod selects;
