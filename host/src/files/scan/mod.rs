//! Reads CSV and JSON files through, strictly.

pub(crate) mod csv;
pub(crate) mod file_report;
pub(crate) mod json;
pub(crate) mod meter;
pub(crate) mod plain_kinds;
pub(crate) mod text;
pub(crate) mod text_buffer;
