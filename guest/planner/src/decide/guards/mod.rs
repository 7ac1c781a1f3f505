//! What refuses a load, or warns of it, before any column has its type.

pub(crate) mod journal;
pub(crate) mod log_columns;
pub(crate) mod preconditions;
pub(crate) mod shape;
pub(crate) mod unread;
