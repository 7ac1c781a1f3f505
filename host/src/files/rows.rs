//! Hands inline rows to the engine in batches.

use snowplan_model::plan::RowRange;
use snowplan_model::protocol::questions::RowBatch;
use snowplan_model::request::Row;

use crate::error::Error;

/// Snowflake cannot retry a statement over 1 MB, and escaping can double a batch on the wire.
const BATCH_BYTES: usize = 400_000;

pub(crate) fn batches(rows: &[Row]) -> Vec<RowBatch> {
    let mut batches: Vec<RowBatch> = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        let size = row.as_json().len() + 2;
        match batches.last_mut() {
            Some(last) if last.size + size <= BATCH_BYTES => (last.rows.end, last.size) = (at + 1, last.size + size),
            _ => batches.push(RowBatch { rows: RowRange { start: at, end: at + 1 }, size }),
        }
    }
    batches
}

/// An array with one row to a line. A line break in JSON is only ever white space.
pub(crate) fn json(rows: &[Row], RowRange { start, end }: RowRange) -> Result<String, Error> {
    let batch =
        rows.get(start..end).ok_or_else(|| Error::internal(format!("the request has no rows {start} to {end}")))?;
    Ok(format!("[{}]", batch.iter().map(|row| row.as_json().replace('\n', " ")).collect::<Vec<_>>().join(",\n")))
}
