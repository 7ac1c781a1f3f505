//! Writes a table's journal, in the transaction that publishes its rows.

pub(crate) mod capture;
pub(crate) mod entries;
pub(crate) mod tables;
