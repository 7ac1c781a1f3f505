//! What the values look like: their spelling, and the types and sizes that hold them.

pub(crate) mod json_numbers;
pub(crate) mod notation;
pub(crate) mod probes;
pub(crate) mod profile;
pub(crate) mod scanned_forms;
pub(crate) mod wide;
pub(crate) mod written_numbers;
