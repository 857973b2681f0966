//! Reading a message back from the spool.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bytes::{Bytes, BytesMut};

use super::{Reference, path_of_pages};
use crate::MAX_MESSAGE_BYTES;

/// A batch is full with so many bytes from the spool.
const BATCH_BYTES: usize = 3 << 20;

/// It keeps the last file open, so it is for one batch.
pub(crate) struct SpoolReader {
    folder: Option<PathBuf>,
    last_file: Option<(u64, File)>,
    /// The batch's messages share it. For buffers of their own, the allocator would keep memory of every size in reserve.
    buffer: BytesMut,
    bytes_read: usize,
}

pub(crate) enum Unread {
    /// The message is gone for good.
    Lost,
    /// An operator or time may mend the cause.
    ForNow(io::Error),
}

impl SpoolReader {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, last_file: None, buffer: BytesMut::new(), bytes_read: 0 }
    }

    pub(crate) fn is_batch_full(&self) -> bool {
        self.bytes_read >= BATCH_BYTES
    }

    pub(crate) fn read(&mut self, reference: &Reference) -> Result<Bytes, Unread> {
        match self.read_unchecked(reference) {
            Ok(message) if crc32fast::hash(&message) == reference.checksum => Ok(message),
            Ok(_) => Err(Unread::Lost),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => Err(Unread::Lost),
            Err(error) => Err(Unread::ForNow(error)),
        }
    }

    fn read_unchecked(&mut self, reference: &Reference) -> io::Result<Bytes> {
        let open = match self.last_file.take().filter(|(id, _)| *id == reference.file) {
            Some(open) => open,
            None => (reference.file, self.open(reference.file)?),
        };
        let (_, file) = self.last_file.insert(open);
        if self.bytes_read == 0 {
            self.buffer.reserve(BATCH_BYTES + MAX_MESSAGE_BYTES);
        }
        self.bytes_read += reference.length;
        self.buffer.resize(reference.length, 0);
        let mut message = self.buffer.split();
        file.read_exact_at(&mut message, reference.offset.into())?;
        Ok(message.freeze())
    }

    /// A missing file is a loss only if the folder is there, which any fetcher that shares it has made.
    fn open(&self, id: u64) -> io::Result<File> {
        match &self.folder {
            Some(folder) if folder.is_dir() => File::open(path_of_pages(folder, id)),
            _ => Err(io::Error::other("nats.spool must name the folder that the fetcher writes to")),
        }
    }
}
