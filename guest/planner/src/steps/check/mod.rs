//! What must hold before anything live is touched.

pub(crate) mod checks;
pub(crate) mod exactness;
mod examples;
pub(crate) mod forecast;
pub(crate) mod remedies;
pub(crate) mod sampling;
pub(crate) mod text_rank;
