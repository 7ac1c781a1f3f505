//! The copies that an engine reads in place of a file.

pub(crate) mod clean;
pub(crate) mod upload;
