//! Stage four: makes one plan of the steps of one or more loads.

pub(crate) mod assemble;
mod children;
pub(crate) mod group;
mod outline;
