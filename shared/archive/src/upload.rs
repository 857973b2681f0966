//! Storing a finished segment or file of row parts.

use anyhow::Result;
use bytes::Bytes;

use crate::Archive;

/// A segment with its index, or a file of row parts, ready to be stored.
pub struct FinishedFile {
    pub(crate) warc: Option<Object>,
    /// The WARC's index, or the file of row parts.
    pub(crate) parts: Object,
}

pub(crate) struct Object {
    pub path: String,
    pub bytes: Bytes,
}

impl FinishedFile {
    pub fn bytes(&self) -> u64 {
        let warc_bytes = self.warc.as_ref().map_or(0, |warc| warc.bytes.len());
        (warc_bytes + self.parts.bytes.len()) as u64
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
        self.store.put(&warc.path, warc.bytes.clone()).await
    }

    pub async fn store_parts(&self, file: &FinishedFile) -> Result<()> {
        self.store.put(&file.parts.path, file.parts.bytes.clone()).await
    }
}
