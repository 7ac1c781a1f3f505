//! `snowplan._native`, under the Python package in `../snowplan`. It holds the command too, so the wheel has one binary.
//!
//! Arguments, events and outcomes cross as JSON, and `snowplan/_native.pyi` has the signatures.

mod call;
mod failure;
mod frames;
mod lent;
mod process;
mod rows;
mod spool;
mod storable;
mod work;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::call::Call;
    #[pymodule_export]
    use crate::failure::Failed;
    #[pymodule_export]
    use crate::lent::Refused;
    #[pymodule_export]
    use crate::rows::Rows;

    /// Runs the program, and gives its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| snowplan_cli::run(arguments))
    }
}
