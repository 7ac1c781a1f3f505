//! Counts the bytes that a scan has read, for a load's progress.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Its clones count together.
#[derive(Clone, Default)]
pub(crate) struct ByteMeter(Arc<[AtomicU64; 2]>);

impl ByteMeter {
    /// Counts from none again, towards `total`.
    pub(crate) fn start(&self, total: u64) {
        self.0[0].store(0, Ordering::Relaxed);
        self.0[1].store(total, Ordering::Relaxed);
    }

    /// The bytes so far, and the total.
    pub(crate) fn get(&self) -> (u64, u64) {
        self.0.each_ref().map(|count| count.load(Ordering::Relaxed)).into()
    }

    pub(crate) fn on<R: Read>(&self, reader: R) -> Metered<R> {
        Metered(reader, self.clone())
    }
}

pub(crate) struct Metered<R>(R, ByteMeter);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|length| _ = self.1.0[0].fetch_add(*length as u64, Ordering::Relaxed))
    }
}
