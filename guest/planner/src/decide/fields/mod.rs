//! Which field, path or constant fills each column.

pub(crate) mod field_names;
pub(crate) mod incoming;
pub(crate) mod presets;
