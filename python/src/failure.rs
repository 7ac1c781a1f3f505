//! An error on its way to Python, in the shape of the program's JSON output.

use std::fmt::Display;

use pyo3::exceptions::PyException;
use pyo3::{PyErr, create_exception};
use serde_json::{Value, json};
use snowplan::{Error, ErrorKind};

create_exception!(_native, Failed, PyException, "Its argument is the error as JSON.");

pub(crate) struct Failure(pub(crate) Value);

impl Failure {
    pub(crate) fn new(kind: ErrorKind, message: impl Display, advice: &str) -> Self {
        let retryable = kind == ErrorKind::Cancelled;
        Self(json!({ "kind": kind.name(), "message": message.to_string(), "advice": advice, "retryable": retryable }))
    }

    pub(crate) fn bad_request(message: impl Display, advice: &str) -> Self {
        Self::new(ErrorKind::BadRequest, message, advice)
    }

    pub(crate) fn refused(message: impl Display, advice: &str) -> Self {
        Self::new(ErrorKind::DataRefused, message, advice)
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, message, "this is a fault in snowplan; please report it")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(snowplan_cli::error_json(&error))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Failed::new_err(failure.0.to_string())
    }
}
