//! Dealing lines of parts into shards by their capture, so that a few shards at a time can be joined in memory.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use xxhash_rust::xxh3::xxh3_64;

/// With so many, one shard fits in a join until a job has 200 GB of parts.
pub(super) const SHARDS: usize = 2048;
/// What one shard keeps in memory before it writes to the temporary file.
pub(super) const SHARD_BUFFER_BYTES: usize = 32 << 10;
/// While the file is small, so are the buffers. They grow only once the list of written pieces would take much memory.
const SMALL_FILE_BYTES: u64 = 256 << 20;
const SMALL_BUFFER_BYTES: usize = 4 << 10;

/// All shards write to one temporary file, so that no job meets the limit on open files.
pub(super) struct Shards {
    shards: Vec<Shard>,
    file: Option<File>,
    file_bytes: u64,
}

#[derive(Clone, Default)]
struct Shard {
    /// The offset and the length of each piece that it has in the file.
    written: Vec<(u64, usize)>,
    buffer: Vec<u8>,
}

impl Shards {
    pub(super) fn new() -> Self {
        Self { shards: vec![Shard::default(); SHARDS], file: None, file_bytes: 0 }
    }

    pub(super) fn add(&mut self, capture: &str, line: &str) -> io::Result<()> {
        let shard = &mut self.shards[xxh3_64(capture.as_bytes()) as usize % SHARDS];
        let length = shard.buffer.len() + line.len();
        let room = if self.file_bytes < SMALL_FILE_BYTES { SMALL_BUFFER_BYTES } else { SHARD_BUFFER_BYTES };
        if length <= room {
            // Growing by doubling, it could take twice its room.
            shard.buffer.reserve_exact(room - shard.buffer.len());
            shard.buffer.extend(line.as_bytes());
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        file.write_all(&[&shard.buffer, line.as_bytes()].concat())?;
        shard.written.push((self.file_bytes, length));
        shard.buffer.clear();
        self.file_bytes += length as u64;
        Ok(())
    }

    /// A shard's lines in the order in which they came, without their line breaks.
    pub(super) fn take(&mut self, number: usize) -> io::Result<Vec<u8>> {
        let shard = std::mem::take(&mut self.shards[number]);
        let mut lines = Vec::new();
        if let Some(file) = &self.file {
            for (offset, length) in shard.written {
                let start = lines.len();
                lines.resize(start + length, 0);
                file.read_exact_at(&mut lines[start..], offset)?;
            }
        }
        lines.extend(shard.buffer);
        Ok(lines)
    }
}
