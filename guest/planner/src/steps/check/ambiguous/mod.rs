//! Batches whose values all fit, and that can still be read as two different tables.

pub(crate) mod events;
pub(crate) mod order;
pub(crate) mod text_columns;
pub(crate) mod text_rank;
pub(crate) mod totals;
