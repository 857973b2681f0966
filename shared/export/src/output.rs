//! The output of an export.

use std::io::{self, Write};

/// Keeps the output's own error, such as a closed pipe, which each format's crate would wrap in its own way.
pub(crate) struct ErrorKeepingWriter<W> {
    out: W,
    pub first_error: Option<io::Error>,
}

impl<W> ErrorKeepingWriter<W> {
    pub(crate) fn new(out: W) -> Self {
        Self { out, first_error: None }
    }

    /// Gives a stand-in of the same kind, to be returned in the error's place.
    fn keep(&mut self, error: io::Error) -> io::Error {
        self.first_error.get_or_insert(error).kind().into()
    }
}

impl<W: Write> Write for ErrorKeepingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes).map_err(|error| self.keep(error))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(|error| self.keep(error))
    }
}
