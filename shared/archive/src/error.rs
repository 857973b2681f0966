//! The error for a file that the archive should have, and does not have whole.

use anyhow::Result;
use bytes::Bytes;
use seine_model::row::WarcLocation;

use crate::Archive;

/// The store has answered, and a file or a record is not there or cannot be read. Waiting cannot help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MissingOrDamaged(pub(crate) String);

impl Archive {
    /// Reads a file that must exist.
    pub(crate) async fn read_file(&self, path: &str) -> Result<Bytes> {
        Ok(self.store.get(path).await?.ok_or_else(|| self.missing_file(path))?)
    }

    pub(crate) fn missing_file(&self, path: &str) -> MissingOrDamaged {
        MissingOrDamaged(format!("{} is missing", self.locate(path)))
    }

    pub(crate) fn damaged_record(&self, record: &WarcLocation) -> MissingOrDamaged {
        MissingOrDamaged(format!("{} is damaged at offset {}", self.locate(&record.file), record.offset))
    }
}
