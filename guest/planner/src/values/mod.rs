//! What raw values look like, and how they become a column's type exactly.

mod base64;
pub(crate) mod classify;
pub(crate) mod convert;
pub(crate) mod derivation;
pub(crate) mod field_stats;
pub(crate) mod fineness;
pub(crate) mod forms;
pub(crate) mod iso;
pub(crate) mod notation;
pub(crate) mod retype;
pub(crate) mod unit;
pub(crate) mod zones;
