//! Writing a file of row parts, which is gzipped JSON Lines.

use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use seine_model::job::JobId;
use seine_model::row::Part;

use crate::upload::Object;
use crate::{FinishedFile, paths};

pub struct PartsFile {
    path: String,
    lines: Vec<u8>,
}

impl PartsFile {
    pub fn new(job: &JobId) -> Self {
        Self::at(paths::parts(job, paths::ROWS, &paths::new_stem()))
    }

    pub(crate) fn at(path: String) -> Self {
        Self { path, lines: Vec::new() }
    }

    pub fn append(&mut self, part: &Part) -> Result<()> {
        serde_json::to_writer(&mut self.lines, part)?;
        self.lines.push(b'\n');
        Ok(())
    }

    pub fn finish(self) -> Result<FinishedFile> {
        Ok(FinishedFile { warc: None, parts: self.compress()? })
    }

    pub(crate) fn compress(self) -> Result<Object> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::new(2));
        gzip.write_all(&self.lines)?;
        Ok(Object { path: self.path, bytes: gzip.finish()?.into() })
    }
}
