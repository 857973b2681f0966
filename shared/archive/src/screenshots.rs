//! Screenshots of rendered pages, each a PNG file.

use anyhow::Result;
use bytes::Bytes;
use seine_model::job::JobId;

use crate::{Archive, boxed, paths};

impl Archive {
    /// Gives its path.
    #[boxed]
    pub async fn store_screenshot(&self, job: &JobId, capture: &str, png: Bytes) -> Result<String> {
        let path = paths::screenshot(job, capture);
        self.store.put(&path, png).await?;
        Ok(path)
    }

    /// By a row's `screenshot_file`.
    #[boxed]
    pub async fn screenshot(&self, path: &str) -> Result<Bytes> {
        self.read_file(path).await
    }
}
