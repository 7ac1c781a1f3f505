//! How DuckDB reads local files and inline rows.

mod arrow_schema;
mod copies;
mod files;
mod items;
mod joined;
mod json_paths;
mod parquet;
mod records;
mod rows;

pub(super) use self::files::FileReader;
pub(super) use self::items::{UnnestedItems, keys_of};
pub(super) use self::rows::UnnestedRows;
