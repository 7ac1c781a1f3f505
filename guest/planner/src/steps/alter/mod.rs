//! Gives the table the columns, types and tags that the batch needs.

pub(crate) mod copies;
pub(crate) mod evolve;
pub(crate) mod renames;
pub(crate) mod retype;
