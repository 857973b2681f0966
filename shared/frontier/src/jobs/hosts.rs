//! The hosts of a job with many seeds, which lie beside its record.

use std::sync::Arc;

use anyhow::Result;
use seine_model::job::{HostSet, Job, JobId};
use serde::Serialize;

use crate::jobs::submit::ChunkList;
use crate::{Frontier, boxed};

#[derive(Serialize)]
pub(super) struct HostChunk {
    list: ChunkList,
    hosts: String,
}

/// Takes the hosts out of a job that has too many for its record.
pub(super) fn take_overflow(job: &mut Job) -> Vec<HostChunk> {
    let mut chunks = Vec::new();
    for hosts in job.header_origins.take_overflow() {
        chunks.push(HostChunk { list: ChunkList::HeaderOrigins, hosts });
    }
    if !chunks.is_empty() {
        // Only 0.1.0 goes by these, and without them it sends the headers nowhere.
        job.header_hosts.clear();
    }
    for hosts in job.own_sites.take_overflow() {
        chunks.push(HostChunk { list: ChunkList::OwnSites, hosts });
    }
    chunks
}

impl Frontier {
    /// All the origins that get the job's credentials, for a new job to take over.
    #[boxed]
    pub async fn header_origins(&self, job: &Job) -> Result<HostSet> {
        let mut origins = job.header_origins.clone();
        for chunk in self.host_chunks(ChunkList::HeaderOrigins, &job.id, &[]).await? {
            for origin in chunk.lines() {
                origins.insert(origin.to_owned());
            }
        }
        Ok(origins)
    }

    /// Gives a job that was just read its chunks. Those that an `earlier` copy has are not read again.
    pub(super) async fn load_hosts(&self, job: &mut Job, earlier: Option<&Job>) -> Result<()> {
        if job.options.has_credentials() {
            let known = earlier.map(|earlier| earlier.header_origins.chunks()).unwrap_or_default();
            job.header_origins.add_chunks(self.host_chunks(ChunkList::HeaderOrigins, &job.id, known).await?);
        }
        if job.options.first_override().is_some() {
            let known = earlier.map(|earlier| earlier.own_sites.chunks()).unwrap_or_default();
            job.own_sites.add_chunks(self.host_chunks(ChunkList::OwnSites, &job.id, known).await?);
        }
        Ok(())
    }

    /// The list only grows. It is read a chunk at a time, since each may be megabytes.
    async fn host_chunks(&self, list: ChunkList, job: &JobId, known: &[Arc<str>]) -> Result<Vec<Arc<str>>> {
        let mut chunks = known.to_vec();
        while let Some(chunk) = self.read_chunks(list, job, chunks.len() as u64, 1).await?.pop() {
            chunks.push(chunk.into());
        }
        Ok(chunks)
    }
}
