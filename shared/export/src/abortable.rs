//! A `ZipWriter` that is dropped ends its file, and a part would then pass for the whole. This keeps that end back.

use std::cell::Cell;
use std::io::{self, Write};
use std::rc::Rc;

pub(crate) struct AbortableWriter<W> {
    out: W,
    is_aborted: Rc<Cell<bool>>,
}

/// Once this is dropped, its `AbortableWriter` discards all that is written.
pub(crate) struct AbortGuard(Rc<Cell<bool>>);

impl<W> AbortableWriter<W> {
    pub(crate) fn new(out: W) -> (Self, AbortGuard) {
        let is_aborted = Rc::new(Cell::new(false));
        (Self { out, is_aborted: is_aborted.clone() }, AbortGuard(is_aborted))
    }
}

impl Drop for AbortGuard {
    fn drop(&mut self) {
        self.0.set(true);
    }
}

impl<W: Write> Write for AbortableWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_aborted.get() { Ok(bytes.len()) } else { self.out.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.is_aborted.get() { Ok(()) } else { self.out.flush() }
    }
}
