//! Looking up what the job that is being recrawled has of a URL.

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

pub struct Recall<'a> {
    context: &'a Context,
    /// Opened at its first use, since nothing else in this stage needs the archive.
    archive: Option<Archive>,
    indexes: Cache<JobId, Arc<PreviousCaptureIndex>>,
    blocks: Cache<(JobId, usize), PreviousCaptureChunk, ByBytes>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<(JobId, usize), PreviousCaptureChunk> for ByBytes {
    fn weight(&self, _: &(JobId, usize), block: &PreviousCaptureChunk) -> u64 {
        256 + block.bytes() as u64
    }
}

impl<'a> Recall<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            archive: None,
            indexes: Cache::new(CACHED_JOBS),
            blocks: Cache::with_weighter(CACHE_BYTES, ByBytes),
        }
    }

    pub async fn past(&mut self, job: &JobId, url: &str) -> Result<Option<PreviousCapture>> {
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
        let Some(key) = index.chunk_of(url).map(|number| (job.clone(), number)) else { return Ok(None) };
        if let Some(block) = self.blocks.get(&key) {
            return Ok(block.get(url));
        }
        let block = archive.previous_capture_chunk(job, key.1).await?;
        let past = block.get(url);
        self.blocks.insert(key, block);
        Ok(past)
    }
}
