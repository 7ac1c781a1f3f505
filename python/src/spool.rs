//! Copies `data=` into an [`Input`], a piece at a time, as the program copies standard input.

use std::io::{self, Cursor, Read};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};
use snowplan::Input;

use crate::failure::Failure;

/// Reads what `next` gives, until that is None.
struct Pieces<F> {
    next: F,
    piece: Cursor<Vec<u8>>,
    /// Why reading failed, which an `io::Error` would only wrap.
    stop: Option<PyErr>,
}

impl<F: FnMut() -> PyResult<Option<Vec<u8>>>> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.position() == self.piece.get_ref().len() as u64 {
            match Python::attach(|py| py.check_signals()).and_then(|()| (self.next)()) {
                Ok(Some(piece)) => self.piece = Cursor::new(piece),
                Ok(None) => return Ok(0),
                Err(stop) => {
                    self.stop = Some(stop);
                    return Err(io::ErrorKind::Other.into());
                }
            }
        }
        self.piece.read(buffer)
    }
}

/// `next` is called without the GIL, and may be called again after it has given None.
pub(crate) fn spool(py: Python<'_>, next: impl FnMut() -> PyResult<Option<Vec<u8>>> + Send) -> PyResult<Input> {
    let mut pieces = Pieces { next, piece: Cursor::default(), stop: None };
    let input = py.detach(|| Input::spool(&mut pieces, None));
    pieces.stop.map_or_else(|| Ok(input.map_err(Failure::from)?), Err)
}

/// The next item of an iterator of `bytes`.
pub(crate) fn next_bytes(pieces: &Py<PyIterator>) -> PyResult<Option<Vec<u8>>> {
    Python::attach(|py| {
        let piece = pieces.bind(py).clone().next().transpose()?;
        piece.map(|piece| Ok(piece.cast::<PyBytes>()?.as_bytes().to_vec())).transpose()
    })
}
