//! Gives the table the columns, types and tags that the batch needs.

pub(crate) mod evolve;
pub(crate) mod retype;
