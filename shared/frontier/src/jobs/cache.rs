//! Jobs as stages need them for every message, without a call to Redis each time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use seine_model::job::{Job, JobId};
use seine_model::url::Pattern;
use tokio::sync::Mutex;

use crate::{Frontier, StoredJob, UnreadableJob, boxed};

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
        let job = match stored {
            Some(stored) if !stored.job.state.has_ended() => Some(self.refreshed(stored, jobs.get(id)).await?),
            _ => None,
        };
        jobs.insert(id.clone(), Cached { read_at: Instant::now(), version, job: job.clone() });
        Ok(job)
    }

    /// Compiled patterns and long lists of hosts are costly, so they are taken over from the cached copy.
    async fn refreshed(&self, stored: StoredJob, cached: Option<&Cached>) -> Result<Arc<Job>> {
        let mut job = stored.job;
        // A version goes back only if Redis has lost writes, and the copy is then of no use.
        let cached = cached.filter(|cached| cached.version <= stored.version);
        let earlier = cached.and_then(|cached| cached.job.as_ref());
        if let Some(earlier) = earlier {
            let is_same_version = cached.is_some_and(|cached| cached.version == stored.version);
            if is_same_version && earlier.state == job.state && earlier.options == job.options {
                return Ok(earlier.clone());
            }
            keep_compiled(&mut job.options.include, &earlier.options.include);
            keep_compiled(&mut job.options.exclude, &earlier.options.exclude);
            keep_compiled(&mut job.options.render_include, &earlier.options.render_include);
        }
        self.frontier.load_hosts(&mut job, earlier.map(Arc::as_ref)).await?;
        Ok(Arc::new(job))
    }
}

fn keep_compiled(patterns: &mut [Pattern], earlier: &[Pattern]) {
    for (pattern, earlier) in patterns.iter_mut().zip(earlier) {
        if pattern == earlier {
            *pattern = earlier.clone();
        }
    }
}
