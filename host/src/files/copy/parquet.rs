//! Writes Arrow's rows as a Parquet file, which is then read as any other is.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::error::Error;
use crate::files::transfers::{self, Transfers};

/// A row group is held in memory until it has this many rows, which is DuckDB's own size, or bytes.
const GROUP_ROWS: usize = 122_880;
const GROUP_BYTES: usize = 32 << 20;

/// `read` opens what messages call `path`.
pub(super) fn copy<R: Iterator<Item = Result<RecordBatch, Error>>>(
    path: &str,
    transfers: &Transfers,
    read: impl FnOnce() -> Result<(SchemaRef, R), Error>,
) -> Result<File, Error> {
    let unstorable = |error| {
        Error::refused(
            format!("{path} has a type that a table cannot keep: {error}"),
            "write it again without that column",
        )
    };
    let mut file = transfers.copy_of(path)?;
    let write = || {
        let (schema, batches) = read()?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_max_row_group_row_count(Some(GROUP_ROWS))
            .set_max_row_group_bytes(Some(GROUP_BYTES));
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let mut writer = ArrowWriter::try_new_with_options(&mut file, schema, options).map_err(unstorable)?;
        for batch in batches {
            if transfers.stop.is_cancelled() {
                return Err(transfers::stopped());
            }
            writer.write(&batch?).map_err(unstorable)?;
        }
        writer.close().map(drop).map_err(unstorable)
    };
    // The readers panic at some damage.
    let outcome = catch_unwind(AssertUnwindSafe(write)).unwrap_or_else(|_| Err(damaged(path)));
    file.finish(outcome)
}

pub(super) fn damaged(path: &str) -> Error {
    Error::refused(
        format!("{path} is damaged, or is not whole"),
        "wait until it is completely written, or write it again",
    )
}
