//! Going on from the archive: retrying what an ended job has missed, and recovering a job that has not ended.

use seine_frontier::Identity;
use seine_model::job::{Command, Credentials, Job, JobId, JobState, JobStatus, RebuildCause};
use seine_recovery::Recovery;

use crate::{Control, Error, LocalOperation, Result};

impl Control {
    pub(crate) async fn recovery(&self) -> Result<Recovery<'_>> {
        Ok(Recovery { bus: &self.bus, frontier: &self.frontier, archive: self.archive().await? })
    }

    /// Starts a job that fetches the failed and unvisited URLs of an ended one, and what they lead to.
    ///
    /// If that job has been continued before, it goes on from the last one. A retry that has not ended is given again.
    pub fn retry<'a>(&'a self, id: &'a JobId, credentials: Credentials) -> LocalOperation<'a, JobStatus> {
        Box::pin(async move {
            let last = self.last_in_chain(self.find(Some(id.as_str())).await?).await?;
            if last.is_retry && !last.state.has_ended() {
                return self.command(&last.id, Command::Resume).await;
            }
            let old = self.retired(&last.id, "retried").await?;
            let seeds = self.archive().await?.seeds(&old.id).await?;
            if seeds.is_empty() {
                return Err(Error::Conflict(format!("job {id} was read from WARC files, so nothing in it has failed")));
            }
            let options = old.options.clone().with_credentials(credentials);
            options.validate()?;
            let mut job = Job { continues: Some(old.id.clone()), is_retry: true, ..self.new_job(options, &seeds) };
            // Without a name, the first job's own `seine crawl` command would find this one in its place.
            job.options.name.get_or_insert_with(|| format!("retry-{}", job.id));
            self.inherit(&mut job, &old.id).await?;
            check_credentials(&old, &job.options.credentials())?;
            job.rebuilds.request(RebuildCause::Retry);
            self.start(job, &seeds).await
        })
    }

    /// An earlier job in a chain would not know what was fetched since.
    async fn last_in_chain(&self, mut last: JobStatus) -> Result<JobStatus> {
        for later in self.archive().await?.jobs_after(&last.id).await? {
            // A replay of links that breaks off cancels its job, which then has nothing to go on from.
            let is_abandoned = later.state == JobState::Cancelled && later.counts.done() == 0;
            if later.continues.as_ref() == Some(&last.id) && !is_abandoned {
                last = self.find(Some(later.id.as_str())).await?;
            }
        }
        Ok(last)
    }

    /// Has a job that has not ended rebuilt from the archive, whatever Redis and NATS have of it, and lets it run.
    ///
    /// `credentials` count only if Redis has lost the job.
    pub fn recover<'a>(&'a self, id: &'a JobId, credentials: Credentials) -> LocalOperation<'a, JobStatus> {
        Box::pin(async move {
            let job = self.find(Some(id.as_str())).await?;
            if job.state.has_ended() {
                let mend = "`seine jobs retry` fetches what it has missed";
                return Err(Error::Conflict(format!("job {id} has ended as {}: {mend}", job.state)));
            }
            let recovery = self.recovery().await?;
            if !recovery.request_rebuild(id, RebuildCause::Requested).await? {
                check_credentials(&job, &credentials)?;
                let mut options = job.options.clone().with_credentials(credentials);
                options.validate()?;
                self.prepare_options(&mut options, &self.archive().await?.first_seeds(id).await?)?;
                recovery.restore(&job, options.credentials(), RebuildCause::Requested).await?;
            }
            self.command(id, Command::Resume).await
        })
    }

    /// The newest job with this identity among those that have not ended, and that only the archive knows.
    pub(crate) async fn lost_job(&self, identity: &Identity) -> Result<Option<JobStatus>> {
        let archive = self.archive().await?;
        for id in archive.job_ids().await?.iter().rev() {
            if let Some(job) = archive.status(id).await?.filter(|job| !job.state.has_ended())
                && self.frontier.job(id).await?.is_none()
                && Identity::of(&job.options, &archive.first_seeds(id).await?)? == *identity
            {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }
}

/// Without its credentials, a job would go on and archive pages that only say to log in.
fn check_credentials(job: &JobStatus, credentials: &Credentials) -> Result<()> {
    if job.has_credentials && credentials.is_empty() {
        let mend = "give them again with --header, --user, --login-field or --cookie-file";
        return Err(Error::Conflict(format!("only Redis had the credentials of job {}: {mend}", job.id)));
    }
    Ok(())
}
