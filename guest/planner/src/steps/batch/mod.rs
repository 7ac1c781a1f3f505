//! Stages the batch, and reads its rows back: typed, proved and deduplicated.

pub(crate) mod digests;
mod doubtful;
pub(crate) mod faults;
mod implausible;
pub(crate) mod snapshots;
pub(crate) mod staged_rows;
pub(crate) mod staging;
pub(crate) mod truncates;
pub(crate) mod winners;
