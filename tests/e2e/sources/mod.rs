//! Buckets, URLs, Delta tables, zip archives and Avro files, which the host reads for either engine.

mod archives;
mod avro;
mod buckets;
mod delta;
pub(crate) mod server;
mod web;

/// Defines `NAME::duckdb` and `NAME::upload`.
macro_rules! read_by_the_host {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            $crate::support::site::on_site!($name, duckdb, DuckDb);
            $crate::support::site::on_site!($name, upload, Snowflake.uploading());
        }
    )+};
}
use read_by_the_host;
