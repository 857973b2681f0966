//! A job with its rate, and what it waits for.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Context;
use seine_bus::Lag;
use seine_frontier::UnreadableJob;
use seine_model::job::{JobId, JobState, JobStatus};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::snapshot::{Snapshot, waiting_for_mending};
use crate::{Control, Error, Operation, Result};

/// What is moving is judged against a snapshot that is one to two times this old, if the job is watched.
const SPAN: Duration = Duration::from_secs(1);
const STALE_AFTER: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Status {
    #[serde(flatten)]
    pub job: JobStatus,
    /// False once the job has ended and all that it fetched is in the archive, and where no server runs.
    pub active: bool,
    /// Over the last ten to twenty seconds, or the mean of a job that is not active.
    pub pages_per_second: f64,
    pub waiting_for: Option<String>,
    /// Empty for a job that is not active, and for anyone but the operator.
    pub stages: Vec<StageLag>,
}

/// How far a stage is behind on one subject, over all jobs.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct StageLag {
    pub stage: String,
    pub subject: String,
    /// Messages not yet delivered.
    pub waiting: u64,
    /// Messages delivered and not yet acknowledged.
    pub working: u64,
}

impl From<&Lag> for StageLag {
    fn from(lag: &Lag) -> Self {
        Self {
            stage: lag.stage.to_string(),
            subject: lag.subject.to_owned(),
            waiting: lag.waiting,
            working: lag.working,
        }
    }
}

impl Status {
    /// The status of a job that is not active, as the archive last heard of it.
    pub fn from_archive(job: JobStatus) -> Self {
        let waiting_for =
            if job.state.has_ended() { None } else { Some("its `seine crawl` command to be run again".to_owned()) };
        let pages_per_second = job.counts.pages as f64 * 1000.0 / job.ran_ms.max(1) as f64;
        Self { job, active: false, pages_per_second, waiting_for, stages: Vec::new() }
    }
}

/// An older and a newer snapshot of each job that was asked about lately.
#[derive(Default)]
pub(crate) struct SnapshotHistory(Mutex<HashMap<JobId, [Snapshot; 2]>>);

impl SnapshotHistory {
    /// Remembers `now`, and gives an earlier snapshot if there is one.
    fn exchange(&self, now: &Snapshot) -> Option<Snapshot> {
        let id = &now.stored.job.id;
        let mut jobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        jobs.retain(|_, [_, newer]| newer.taken_at.elapsed() < STALE_AFTER);
        let Some([older, newer]) = jobs.get_mut(id) else {
            jobs.insert(id.clone(), [now.clone(), now.clone()]);
            return None;
        };
        if newer.taken_at.elapsed() >= SPAN {
            *older = std::mem::replace(newer, now.clone());
        }
        Some(older.clone())
    }
}

impl Control {
    /// The first look at a job that is not paused takes `sample`, to see what moves. Later ones take no time.
    pub fn status<'a>(&'a self, wanted: Option<&'a str>, sample: Duration) -> Operation<'a, Status> {
        Box::pin(self.read_status(wanted, sample))
    }

    async fn read_status(&self, wanted: Option<&str>, sample: Duration) -> Result<Status> {
        let found = self.find_active(wanted).await;
        if let Err(Error::Unavailable(error)) = &found
            && let Some(unreadable) = error.downcast_ref::<UnreadableJob>()
        {
            return self.status_of_unreadable(unreadable).await;
        }
        let Some(stored) = found? else {
            let mut status = Status::from_archive(self.find_archived(wanted).await?);
            if status.waiting_for.is_some() {
                status.waiting_for = Some("`seine jobs recover`, since Redis does not know the job".to_owned());
            }
            return Ok(status);
        };
        let mut now = Snapshot::take(self, stored).await?;
        let earlier = match self.history.exchange(&now) {
            Some(earlier) => earlier,
            None if now.stored.job.state == JobState::Paused => now.clone(),
            None => {
                tokio::time::sleep(sample).await;
                let stored = self.frontier.job(&now.stored.job.id).await?.unwrap_or_else(|| now.stored.clone());
                std::mem::replace(&mut now, Snapshot::take(self, stored).await?)
            }
        };
        now.ping_stalled_stages(self, &earlier).await?;
        Ok(Status {
            job: self.shown(now.counters.status(&now.stored)),
            active: now.stored.active,
            pages_per_second: now.pages_a_second(),
            waiting_for: now.waiting_for(&earlier, self.limits.backpressure),
            stages: now.lags.iter().filter(|_| self.access.is_operator()).map(StageLag::from).collect(),
        })
    }

    async fn status_of_unreadable(&self, unreadable: &UnreadableJob) -> Result<Status> {
        let mut status = Status::from_archive(self.find_unreadable(unreadable).await?);
        if !status.job.state.has_ended() {
            status.active = true;
            status.waiting_for = Some(waiting_for_mending(&unreadable.to_string()));
        }
        Ok(status)
    }

    pub async fn lags(&self) -> Result<Vec<StageLag>> {
        self.require_operator("the pipeline")?;
        Ok(self.bus.lags().await.context("NATS")?.iter().map(StageLag::from).collect())
    }

    /// Tells the archive how far an active job has come, for when no server runs.
    pub async fn save_progress(&self, id: &JobId) -> Result<()> {
        let Some(stored) = self.frontier.job(id).await?.filter(|stored| stored.active) else { return Ok(()) };
        Ok(self.archive().await?.save_status(&self.status_with_counts(&stored).await?).await?)
    }
}
