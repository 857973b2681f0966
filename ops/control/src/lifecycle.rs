//! Pausing, resuming, cancelling, archiving and deleting.

use std::time::Duration;

use jiff::Timestamp;
use seine_frontier::catalog::Forget;
use seine_frontier::{StoredJob, UnreadableJob};
use seine_model::job::{Command, Job, JobId, JobState, JobStatus};
use tokio::time::{Instant, sleep, timeout};

use crate::{Control, Error, Operation, Result};

/// How long to wait for the visits of a job that was just cancelled, and for their pages to be stored.
const RETIREMENT_PATIENCE: Duration = Duration::from_secs(15);
const LOOK_EVERY: Duration = Duration::from_millis(50);
const SAVE_PATIENCE: Duration = Duration::from_secs(1);

impl Control {
    pub fn command<'a>(&'a self, id: &'a JobId, command: Command) -> Operation<'a, JobStatus> {
        Box::pin(async move {
            if command == Command::Cancel {
                match self.frontier.job(id).await {
                    Ok(Some(_)) => {}
                    Ok(None) => return self.cancel_lost(id).await,
                    Err(error) if error.is::<UnreadableJob>() => return self.cancel_unreadable(id).await,
                    Err(error) => return Err(error.into()),
                }
            }
            self.change(id, |stored| {
                let mut job = stored.job.clone();
                job.apply_command(command);
                Ok(job)
            })
            .await
        })
    }

    /// Makes a change to a job that has not ended, and has it take effect at once.
    pub(crate) async fn change(&self, id: &JobId, wanted: impl Fn(&StoredJob) -> Result<Job>) -> Result<JobStatus> {
        loop {
            let stored = self.unended(id).await?;
            let wanted = Job { revision: stored.job.revision + 1, ..wanted(&stored)? };
            if let Some(changed) = self.frontier.update_job(&stored, |job| *job = wanted).await? {
                return self.announce(&changed).await;
            }
        }
    }

    /// Tells the partitions, the schedulers and the archive that a job has changed.
    pub(crate) async fn announce(&self, changed: &StoredJob) -> Result<JobStatus> {
        self.frontier.copy_job(changed).await?;
        self.wake_schedulers().await;
        let status = self.status_with_counts(changed).await?;
        // The change stands even if the archive is down. An end is for the scheduler to store.
        if !status.state.has_ended() {
            let saving = async { Result::<()>::Ok(self.archive().await?.save_status(&status).await?) };
            if let Ok(Err(error)) = timeout(SAVE_PATIENCE, saving).await {
                error.log_if_permanent("store a job's change in the archive");
            }
        }
        Ok(status)
    }

    pub(crate) async fn unended(&self, id: &JobId) -> Result<StoredJob> {
        let state = match self.frontier.job(id).await? {
            Some(stored) if !stored.job.state.has_ended() => return Ok(stored),
            Some(stored) => stored.job.state,
            None => self.find(Some(id.as_str())).await?.state,
        };
        let cause = if state.has_ended() {
            format!("job {id} has ended as {state}, and cannot change: restart it for a new job")
        } else {
            format!("Redis does not know job {id}, so it cannot change: `seine jobs recover` goes on with it")
        };
        Err(Error::Conflict(cause))
    }

    pub(crate) async fn ended(&self, id: &JobId, verb: &str) -> Result<JobStatus> {
        let job = self.find(Some(id.as_str())).await?;
        if !job.state.has_ended() {
            return Err(Error::Conflict(format!("job {id} is {}, and cannot be {verb}: cancel it first", job.state)));
        }
        Ok(job)
    }

    /// Rebuilds a damaged record from what the archive last heard, so that a scheduler can end the job as usual.
    async fn cancel_unreadable(&self, id: &JobId) -> Result<JobStatus> {
        let archived = self.find(Some(id.as_str())).await?;
        if archived.state.has_ended() {
            return Err(Error::Conflict(format!("job {id} has already ended as {}", archived.state)));
        }
        let mut job = Job {
            id: id.clone(),
            seeds: archived.seeds,
            continues: archived.continues,
            is_retry: archived.is_retry,
            ended_at: Some(Timestamp::now()),
            ..Job::new(archived.options, &[], archived.created_at)
        };
        job.apply_command(Command::Cancel);
        self.announce(&self.frontier.replace_unreadable_job(&job, archived.ran_ms).await?).await
    }

    /// No scheduler will end a job whose state in Redis is gone.
    async fn cancel_lost(&self, id: &JobId) -> Result<JobStatus> {
        let job = self.find(Some(id.as_str())).await?;
        if job.state.has_ended() {
            return Err(Error::Conflict(format!("job {id} has already ended as {}", job.state)));
        }
        let job = JobStatus {
            state: JobState::Cancelled,
            reason: Some("Redis had lost it".to_owned()),
            ended_at: Some(Timestamp::now()),
            counts: job.counts.closed(),
            ..job
        };
        self.archive().await?.save_status(&job).await?;
        self.clear_uploads(&job).await?;
        Ok(job)
    }

    async fn clear_uploads(&self, job: &JobStatus) -> Result<()> {
        if job.options.body_limit().is_some() {
            self.archive().await?.clear_uploads(&job.id).await?;
        }
        Ok(())
    }

    /// Frees all that Redis and NATS hold of an ended job. Its files stay.
    pub fn archive_job<'a>(&'a self, id: &'a JobId) -> Operation<'a, JobStatus> {
        Box::pin(async move {
            let mut job = self.retired(id, "archived").await?;
            let archive = self.archive().await?;
            self.bus.purge(id).await?;
            archive.clear_offloaded_bodies(id).await?;
            self.frontier.forget(id, Forget::State).await?;
            if job.archived_at.is_none() {
                job.archived_at = Some(Timestamp::now());
                archive.save_status(&job).await?;
            }
            Ok(job)
        })
    }

    pub fn delete<'a>(&'a self, id: &'a JobId) -> Operation<'a, ()> {
        Box::pin(async move {
            let job = self.retired(id, "deleted").await?;
            for later in self.archive().await?.jobs_after(id).await? {
                if later.options.since_job.as_deref() == Some(id.as_str()) {
                    return Err(Error::Conflict(format!(
                        "job {} recrawled job {id}, whose files hold its unchanged pages: delete it first",
                        later.id
                    )));
                }
            }
            self.clear_uploads(&job).await?;
            self.bus.purge(id).await?;
            self.frontier.forget(id, Forget::Everything).await?;
            Ok(self.archive().await?.delete_job(id).await?)
        })
    }

    /// An ended job, once the stages have nothing more to write of it.
    pub async fn retired(&self, id: &JobId, verb: &str) -> Result<JobStatus> {
        self.ended(id, verb).await?;
        let deadline = Instant::now() + RETIREMENT_PATIENCE;
        while self.is_active(id).await? {
            if Instant::now() >= deadline {
                return Err(Error::Conflict(format!(
                    "job {id} has ended, but cannot be {verb} until its last pages are stored: try again soon, and \
                     see `seine status {id}` for what it waits for"
                )));
            }
            sleep(LOOK_EVERY).await;
        }
        self.find(Some(id.as_str())).await
    }
}
