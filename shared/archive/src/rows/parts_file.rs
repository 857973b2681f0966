//! Writing a file of row parts, which is gzipped JSON Lines.

use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use seine_model::job::JobId;
use seine_model::row::Part;

use crate::upload::Object;
use crate::{FinishedFile, paths};

/// Lines are compressed once there are so many bytes of them. A compressor takes more memory than fewer would.
const COMPRESS_FROM_BYTES: usize = 256 << 10;

pub struct PartsFile {
    path: String,
    compressed: Option<GzEncoder<Vec<u8>>>,
    /// Those that are not compressed yet.
    lines: Vec<u8>,
}

impl PartsFile {
    pub fn new(job: &JobId) -> Self {
        Self::at(paths::parts(job, paths::ROWS, &paths::new_stem()))
    }

    pub(crate) fn at(path: String) -> Self {
        Self { path, compressed: None, lines: Vec::new() }
    }

    pub fn append(&mut self, part: &Part) -> Result<()> {
        serde_json::to_writer(&mut self.lines, part)?;
        self.lines.push(b'\n');
        if self.lines.len() >= COMPRESS_FROM_BYTES {
            self.compressed.get_or_insert_with(new_compressor).write_all(&self.lines)?;
            self.lines.clear();
        }
        Ok(())
    }

    pub fn finish(self) -> Result<FinishedFile> {
        Ok(FinishedFile { warc: None, parts: self.compress()? })
    }

    pub(crate) fn compress(self) -> Result<Object> {
        let mut gzip = self.compressed.unwrap_or_else(new_compressor);
        gzip.write_all(&self.lines)?;
        Ok(Object { path: self.path, bytes: gzip.finish()?.into() })
    }
}

fn new_compressor() -> GzEncoder<Vec<u8>> {
    GzEncoder::new(Vec::new(), Compression::new(2))
}
