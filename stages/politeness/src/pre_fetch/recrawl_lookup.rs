//! Looking a URL up in the earlier job that a recrawl names as `since_job`.
//!
//! The scheduler has sorted that job's rows by URL into chunks in the archive, with an index of the chunks.

use std::sync::Arc;

use anyhow::Result;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use seine_archive::{Archive, PreviousCaptureChunk, PreviousCaptureIndex};
use seine_model::job::JobId;
use seine_model::row::PreviousCapture;
use seine_runtime::Context;

const CACHE_BYTES: u64 = 64 << 20;
const CACHED_JOBS: usize = 256;

pub struct RecrawlLookup<'a> {
    context: &'a Context,
    /// Opened at its first use, since nothing else in this stage needs the archive.
    archive: Option<Archive>,
    indexes: Cache<JobId, Arc<PreviousCaptureIndex>>,
    /// By job and chunk number.
    chunks: Cache<(JobId, usize), PreviousCaptureChunk, ByBytes>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<(JobId, usize), PreviousCaptureChunk> for ByBytes {
    fn weight(&self, _: &(JobId, usize), chunk: &PreviousCaptureChunk) -> u64 {
        256 + chunk.bytes() as u64
    }
}

impl<'a> RecrawlLookup<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            archive: None,
            indexes: Cache::new(CACHED_JOBS),
            chunks: Cache::with_weighter(CACHE_BYTES, ByBytes),
        }
    }

    /// `job` is the recrawl, and not the earlier job.
    pub async fn previous_capture(&mut self, job: &JobId, url: &str) -> Result<Option<PreviousCapture>> {
        let archive = match &self.archive {
            Some(archive) => archive,
            None => self.archive.insert(self.context.archive().await?),
        };
        let index = match self.indexes.get(job) {
            Some(index) => index.clone(),
            None => {
                let index = Arc::new(archive.previous_capture_index(job).await?);
                self.indexes.insert(job.clone(), index.clone());
                index
            }
        };
        let Some(number) = index.chunk_of(url) else { return Ok(None) };
        let key = (job.clone(), number);
        if let Some(chunk) = self.chunks.get(&key) {
            return Ok(chunk.get(url));
        }
        let chunk = archive.previous_capture_chunk(job, number).await?;
        let previous = chunk.get(url);
        self.chunks.insert(key, chunk);
        Ok(previous)
    }
}
