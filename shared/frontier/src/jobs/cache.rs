//! Jobs as stages need them for every message, without a call to Redis each time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use seine_model::job::{Job, JobId};
use tokio::sync::Mutex;

use crate::{Frontier, UnreadableJob, boxed};

/// A stale copy is kept this long, in case the job's record turns out to be damaged.
const KEEP_FOR: Duration = Duration::from_secs(60);

pub struct JobCache {
    frontier: Frontier,
    jobs: Mutex<HashMap<JobId, Cached>>,
}

struct Cached {
    read_at: Instant,
    version: u64,
    job: Option<Arc<Job>>,
}

impl JobCache {
    /// How long a change to a job may take to reach every stage.
    pub const FRESH_FOR: Duration = Duration::from_secs(1);

    pub fn new(frontier: Frontier) -> Self {
        Self { frontier, jobs: Mutex::default() }
    }

    /// The job as it was at most a second ago. `None` if it has ended or does not exist.
    #[boxed]
    pub async fn live(&self, id: &JobId) -> Result<Option<Arc<Job>>> {
        self.live_since(id, 0).await
    }

    /// The same, but not older than `version`.
    #[boxed]
    pub async fn live_since(&self, id: &JobId, version: u64) -> Result<Option<Arc<Job>>> {
        let mut jobs = self.jobs.lock().await;
        if let Some(cached) = jobs.get(id)
            && cached.read_at.elapsed() < Self::FRESH_FOR
            && cached.version >= version
        {
            return Ok(cached.job.clone());
        }
        jobs.retain(|_, cached| cached.read_at.elapsed() < KEEP_FOR);
        let stored = match self.frontier.job(id).await {
            Ok(stored) => stored,
            Err(error) => {
                // The job's messages that are under way should not become dead letters. The frontier has passed the
                // error on, and the job gets no new visits.
                if error.is::<UnreadableJob>()
                    && let Some(cached) = jobs.get_mut(id)
                {
                    cached.read_at = Instant::now();
                    return Ok(cached.job.clone());
                }
                return Err(error);
            }
        };
        let version = stored.as_ref().map_or(u64::MAX, |stored| stored.version);
        let job = stored.map(|stored| stored.job).filter(|job| !job.state.has_ended()).map(Arc::new);
        jobs.insert(id.clone(), Cached { read_at: Instant::now(), version, job: job.clone() });
        Ok(job)
    }
}
