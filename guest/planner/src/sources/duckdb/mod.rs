//! How DuckDB reads local files and inline rows.

mod arrow_schema;
mod copies;
mod files;
mod joined;
mod parquet;
mod records;
mod rows;

pub(super) use self::files::FileReader;
pub(super) use self::rows::UnnestedRows;
