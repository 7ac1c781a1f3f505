//! Writes Arrow streams as one Parquet file, a few rows at a time.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{Schema, SchemaRef};
use arrow::ffi_stream::RecordBatchStreamReader;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};

use crate::failure::Failure;
use crate::storable;

const ROWS_AT_ONCE: usize = 8192;
/// A row group is held in memory until it has this many rows, which is DuckDB's own size, or bytes.
const GROUP_ROWS: usize = 122_880;
const GROUP_BYTES: usize = 32 << 20;

pub(crate) struct Frames {
    /// Gives a capsule for each frame.
    streams: Py<PyIterator>,
    stream: Option<RecordBatchStreamReader>,
    /// The rows of the stream's latest batch that are not yet written.
    rest: Option<RecordBatch>,
    /// From the first frame until the file is finished.
    file: Option<(ArrowWriter<Vec<u8>>, SchemaRef)>,
}

impl Frames {
    pub(crate) fn new(streams: Py<PyIterator>) -> Self {
        Self { streams, stream: None, rest: None, file: None }
    }

    /// The file's next bytes, which may be none yet. None at its end.
    pub(crate) fn next_piece(&mut self) -> PyResult<Option<Vec<u8>>> {
        // Arrow panics at some arrays that break its format.
        catch_unwind(AssertUnwindSafe(|| self.advance()))
            .unwrap_or_else(|_| Err(unreadable("it is not laid out as Arrow's format requires").into()))
    }

    fn advance(&mut self) -> PyResult<Option<Vec<u8>>> {
        if let (Some(batch), Some((writer, schema))) = (self.rest.take(), &mut self.file) {
            let count = batch.num_rows().min(ROWS_AT_ONCE);
            writer.write(&converted(&batch.slice(0, count), schema)?).map_err(unreadable)?;
            self.rest = Some(batch.slice(count, batch.num_rows() - count)).filter(|rest| rest.num_rows() > 0);
            return Ok(Some(std::mem::take(writer.inner_mut())));
        }
        if let Some(batch) = self.stream.as_mut().and_then(Iterator::next) {
            self.rest = Some(batch.map_err(unreadable)?);
            return Ok(Some(Vec::new()));
        }
        self.stream = None;
        self.stream = Python::attach(|py| self.streams.bind(py).clone().next().map(|next| import(&next?)).transpose())?;
        let Some(stream) = &self.stream else {
            return Ok(self.file.take().map(|(writer, _)| writer.into_inner()).transpose().map_err(unreadable)?);
        };
        let schema = storable::schema(&stream.schema())?;
        match &self.file {
            Some((_, first)) => refuse_another(first, &schema)?,
            None => self.file = Some((writer(&schema)?, schema)),
        }
        Ok(Some(Vec::new()))
    }
}

fn import(capsule: &Bound<'_, PyAny>) -> PyResult<RecordBatchStreamReader> {
    let stream = capsule.cast::<PyCapsule>()?.pointer_checked(Some(c"arrow_array_stream"))?;
    #[allow(unsafe_code)]
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`. It is moved out, and a released one is left behind.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) };
    Ok(reader.map_err(|error| {
        Failure::refused(
            format!("the data is not a table that Arrow can read: {error}"),
            "give a frame and not one column, and cast any column whose type Arrow does not have",
        )
    })?)
}

/// The file is read once, on this machine, so nothing is spent on making it small or searchable.
fn writer(schema: &SchemaRef) -> Result<ArrowWriter<Vec<u8>>, Failure> {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_max_row_group_bytes(Some(GROUP_BYTES));
    let options = ArrowWriterOptions::new()
        .with_properties(properties.build())
        .with_skip_arrow_metadata(true)
        .with_parquet_schema(storable::in_parquet(schema).map_err(unreadable)?);
    ArrowWriter::try_new_with_options(Vec::new(), Arc::clone(schema), options).map_err(unreadable)
}

fn converted(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, Failure> {
    // Otherwise a value that does not fit would become NULL.
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let mut columns = Vec::new();
    for (column, field) in batch.columns().iter().zip(schema.fields()) {
        let column = cast_with_options(column, field.data_type(), &strictly);
        // Arrow's own words would quote the value, which may be a hidden one.
        columns.push(
            column
                .map_err(|_| unreadable(format!("a value of {} does not fit {}", field.name(), field.data_type())))?,
        );
    }
    RecordBatch::try_new(Arc::clone(schema), columns).map_err(unreadable)
}

fn refuse_another(first: &Schema, later: &Schema) -> Result<(), Failure> {
    let column = |schema: &Schema, at: usize| {
        schema.fields().get(at).map_or("nothing".into(), |field| format!("{} ({})", field.name(), field.data_type()))
    };
    let width = first.fields().len().max(later.fields().len());
    match (0..width).find(|at| first.fields().get(*at) != later.fields().get(*at)) {
        None => Ok(()),
        Some(at) => Err(Failure::refused(
            format!("a later frame has {} where the first has {}", column(later, at), column(first, at)),
            "give every frame the same columns, in the same order and of the same types",
        )),
    }
}

fn unreadable(cause: impl Display) -> Failure {
    Failure::refused(format!("cannot read the data: {cause}"), "nothing was loaded; correct what produces the data")
}
