//! Storing a finished segment or file of row parts.

use anyhow::Result;
use bytes::Bytes;

use crate::Archive;
use crate::store::GrowingFile;

/// A segment with its index, or a file of row parts, ready to be stored.
pub struct FinishedFile {
    pub(crate) warc: Option<Warc>,
    /// The WARC's index, or the file of row parts.
    pub(crate) parts: Object,
}

pub(crate) struct Object {
    pub path: String,
    pub bytes: Bytes,
}

pub(crate) struct Warc {
    pub path: String,
    pub length: u64,
    /// It has the start of the file, if that has left memory.
    pub growing: Option<GrowingFile>,
    pub rest: Bytes,
}

impl FinishedFile {
    pub fn bytes(&self) -> u64 {
        self.warc.as_ref().map_or(0, |warc| warc.length) + self.parts.bytes.len() as u64
    }
}

impl Archive {
    /// May be called again after a failure: the same bytes go to the same paths.
    pub async fn store(&self, file: &FinishedFile) -> Result<()> {
        self.store_warc(file).await?;
        self.store_parts(file).await
    }

    /// The first step of `store`. Until the second, no reader sees the file.
    pub async fn store_warc(&self, file: &FinishedFile) -> Result<()> {
        let Some(warc) = &file.warc else { return Ok(()) };
        match &warc.growing {
            Some(growing) => self.store.put_rest(&warc.path, growing, warc.rest.clone()).await,
            None => self.store.put(&warc.path, warc.rest.clone()).await,
        }
    }

    pub async fn store_parts(&self, file: &FinishedFile) -> Result<()> {
        self.store.put(&file.parts.path, file.parts.bytes.clone()).await
    }
}
