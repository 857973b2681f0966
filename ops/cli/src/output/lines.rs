//! Taking a stream of bytes line by line.

use std::io::{self, Write};

/// Hands over each whole line that is written to it, with its line break.
pub struct EachLine<'a> {
    each: &'a mut dyn FnMut(&[u8]) -> anyhow::Result<()>,
    unfinished: Vec<u8>,
    /// `Write` could not pass it on as it is.
    pub error: Option<anyhow::Error>,
}

impl<'a> EachLine<'a> {
    pub fn new(each: &'a mut dyn FnMut(&[u8]) -> anyhow::Result<()>) -> Self {
        Self { each, unfinished: Vec::new(), error: None }
    }
}

impl Write for EachLine<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n")
                && let Err(error) = (self.each)(&std::mem::take(&mut self.unfinished))
            {
                self.error = Some(error);
                return Err(io::ErrorKind::Other.into());
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
