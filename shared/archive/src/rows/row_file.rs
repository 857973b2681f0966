//! Reading one file of row parts. A file never changes, so a reader may keep what it has read.

use std::io::{self, BufRead, BufReader};

use anyhow::{Context, Result};
use bytes::Bytes;
use flate2::bufread::{GzDecoder, MultiGzDecoder};
use seine_model::job::JobId;
use seine_model::row::Part;
use serde::de::DeserializeOwned;

use crate::{Archive, MissingOrDamaged, paths};

const BUFFER_BYTES: usize = 256 << 10;

/// A file of row parts or a segment's index, still compressed.
pub struct RowFile {
    /// Where it is, for people.
    location: String,
    gzipped: Bytes,
}

impl Archive {
    /// The paths of the files that hold what politeness and the parser said, oldest first.
    pub async fn row_files(&self, job: &JobId) -> Result<Vec<String>> {
        self.store.files_in(&paths::in_job(job, paths::ROWS)).await
    }

    /// The paths of the segments' indexes, oldest first.
    pub(super) async fn index_files(&self, job: &JobId) -> Result<Vec<String>> {
        self.store.files_in(&paths::in_job(job, paths::INDEX)).await
    }

    pub async fn read_row_file(&self, path: &str) -> Result<RowFile> {
        Ok(RowFile { location: self.locate(path), gzipped: self.read_file(path).await? })
    }
}

impl RowFile {
    /// Hands over each part, and its line of JSON. `P` is [`Part`], or a type that has only some of its fields.
    pub fn read_parts<P: DeserializeOwned>(&self, each: &mut dyn FnMut(P, &str) -> Result<()>) -> Result<()> {
        self.read_lines(&mut |line| {
            let part = serde_json::from_str(line).with_context(|| self.damaged())?;
            each(part, line)
        })
    }

    fn read_lines(&self, each: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, GzDecoder::new(&self.gzipped[..]));
        let mut line = String::new();
        while reader.read_line(&mut line).with_context(|| self.damaged())? > 0 {
            each(line.trim_end_matches('\n'))?;
            line.clear();
        }
        Ok(())
    }

    /// Whether every line is a part, and nothing follows the gzip stream.
    pub(super) fn is_sound(&self) -> bool {
        io::copy(&mut MultiGzDecoder::new(&self.gzipped[..]), &mut io::sink()).is_ok()
            && self.read_parts::<Part>(&mut |_, _| Ok(())).is_ok()
    }

    fn damaged(&self) -> MissingOrDamaged {
        MissingOrDamaged(format!("{} is damaged", self.location))
    }
}
