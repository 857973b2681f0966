//! Files of row parts: gzipped JSON Lines.

use std::io::{BufRead, BufReader, Write};

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use seine_model::job::JobId;
use seine_model::row::Part;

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
        let mut gzip = GzEncoder::new(Vec::new(), Compression::new(2));
        gzip.write_all(&self.lines)?;
        Ok(FinishedFile::single(self.path, gzip.finish()?.into()))
    }
}

pub(crate) fn lines(file: &[u8]) -> impl Iterator<Item = std::io::Result<String>> {
    BufReader::new(GzDecoder::new(file)).lines()
}
