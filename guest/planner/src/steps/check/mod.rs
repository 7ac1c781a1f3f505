//! What must hold before anything live is touched.

pub(crate) mod absent_keys;
pub(crate) mod aggregates;
pub(crate) mod ambiguous;
pub(crate) mod checks;
pub(crate) mod exactness;
mod examples;
pub(crate) mod forecast;
pub(crate) mod live_rows;
pub(crate) mod policies;
pub(crate) mod remedies;
pub(crate) mod repeats;
pub(crate) mod sampling;
mod shrinking;
