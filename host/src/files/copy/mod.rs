//! The copies that an engine reads in place of a file.

#[cfg(feature = "avro")]
pub(super) mod avro;
pub(crate) mod clean;
#[cfg(feature = "delta")]
pub(super) mod delta;
#[cfg(any(feature = "avro", feature = "delta"))]
mod parquet;
pub(crate) mod upload;
