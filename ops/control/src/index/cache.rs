//! The indexes of the jobs that were looked at last.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use seine_archive::{Archive, BoxedWork};
use seine_model::job::JobId;
use tokio::sync::OwnedMutexGuard;

use super::{Index, MAX_BYTES};

const MAX_JOBS: usize = 64;

#[derive(Clone, Default)]
pub struct Indexes {
    pub(super) newest_first: Arc<Mutex<VecDeque<CachedIndex>>>,
}

pub(super) struct CachedIndex {
    pub job: JobId,
    index: Arc<tokio::sync::Mutex<Index>>,
    /// A copy of the index's own figure, which can be read without waiting for its lock.
    memory_bytes: usize,
}

impl Indexes {
    /// Brings the job's index up to date, and lets `look` at it.
    pub async fn with<T>(&self, archive: &Archive, job: &JobId, look: impl FnOnce(&Index) -> T) -> Result<T> {
        let index = self.up_to_date(archive, job).await?;
        Ok(look(&index))
    }

    fn up_to_date<'a>(&'a self, archive: &'a Archive, job: &'a JobId) -> BoxedWork<'a, Result<OwnedMutexGuard<Index>>> {
        Box::pin(async move {
            let mut index = self.touch(job, None).lock_owned().await;
            let caught_up = index.catch_up(archive, job, MAX_BYTES).await;
            // The index may have grown before an error, too.
            self.touch(job, Some(index.memory_bytes));
            caught_up?;
            Ok(index)
        })
    }

    /// Puts the job first, and drops those that there is no room for behind it.
    pub(super) fn touch(&self, job: &JobId, memory_bytes: Option<usize>) -> Arc<tokio::sync::Mutex<Index>> {
        let mut all = self.newest_first.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.iter().position(|cached| cached.job == *job).and_then(|position| all.remove(position));
        let mut cached =
            known.unwrap_or_else(|| CachedIndex { job: job.clone(), index: Arc::default(), memory_bytes: 0 });
        if let Some(memory_bytes) = memory_bytes {
            cached.memory_bytes = memory_bytes;
        }
        let index = cached.index.clone();
        all.push_front(cached);
        while all.len() > MAX_JOBS || (all.len() > 1 && total_bytes(&all) > MAX_BYTES) {
            all.pop_back();
        }
        index
    }
}

fn total_bytes(all: &VecDeque<CachedIndex>) -> usize {
    all.iter().map(|cached| cached.memory_bytes).sum()
}
