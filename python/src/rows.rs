//! The rows that a command has given, for Python to read as often as it likes.

use arrow::ffi_stream::FFI_ArrowArrayStream;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use snowplan::Diff;

use crate::failure::Failure;

#[pyclass(frozen, module = "snowplan._native")]
pub(crate) struct Rows(pub(crate) Diff);

#[pymethods]
impl Rows {
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let reader = py.detach(|| self.0.to_arrow()).map_err(Failure::from)?;
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(reader), c"arrow_array_stream")
    }

    #[pyo3(signature = (most = usize::MAX))]
    fn json_lines(&self, py: Python<'_>, most: usize) -> PyResult<Vec<String>> {
        Ok(py.detach(|| self.0.json_lines().take(most).collect::<Result<_, _>>()).map_err(Failure::from)?)
    }
}
