//! Starting a job, or finding the same one again.

use jiff::Timestamp;
use seine_frontier::Identity;
use seine_model::job::{Command, Job, JobId, JobOptions, JobState, JobStatus};
use seine_model::url::Seed;

use crate::catalog::find_archived;
use crate::{Control, Error, Result};

pub const NO_SEEDS: &str =
    "there is nothing to crawl: give a URL in `seeds`, or on the command line a URL or --seeds FILE";

pub struct Submitted {
    pub job: JobStatus,
    pub is_new: bool,
}

impl Control {
    /// With `resume`, the job with the same name, or else the same seeds and options, is unpaused if there is one.
    pub async fn submit(&self, options: JobOptions, seeds: &[Seed], resume: bool) -> Result<Submitted> {
        let older = if resume { self.same_job(&Identity::of(&options, seeds)?).await? } else { None };
        // Running a job again after its cause is mended is what anyone tries first.
        if let Some(job) = older.filter(|job| job.state != JobState::Failed || seeds.is_empty()) {
            return Ok(Submitted { job: self.take_up(job, &options).await?, is_new: false });
        }
        if seeds.is_empty() {
            return Err(Error::BadInput(NO_SEEDS.to_owned()));
        }
        Ok(Submitted { job: self.start(self.new_job(options, seeds), seeds).await?, is_new: true })
    }

    /// A new job with the seeds and options of an ended one.
    pub async fn restart(&self, id: &JobId) -> Result<JobStatus> {
        let old = self.ended(id, "restarted").await?;
        let seeds = self.archive().await?.seeds(id).await?;
        if seeds.is_empty() {
            return Err(Error::Conflict(format!("job {id} was read from WARC files, and has no seeds to start from")));
        }
        let mut job = self.new_job(old.options, &seeds);
        self.inherit_headers(&mut job, id).await?;
        self.start(job, &seeds).await
    }

    pub(crate) fn new_job(&self, options: JobOptions, seeds: &[Seed]) -> Job {
        Job { began_private: self.begins_private, ..Job::new(options, seeds, Timestamp::now()) }
    }

    /// They go to the same hosts as before, and not to those of URLs that were added. Only Redis holds them.
    pub(crate) async fn inherit_headers(&self, job: &mut Job, from: &JobId) -> Result<()> {
        if let Some(old) = self.frontier.job(from).await?.filter(|_| job.options.headers.is_empty()) {
            (job.options.headers, job.header_hosts) = (old.job.options.headers, old.job.header_hosts);
        }
        Ok(())
    }

    pub(crate) async fn start(&self, mut job: Job, seeds: &[Seed]) -> Result<JobStatus> {
        // As it was asked for, so that the same command finds it again.
        let identity = Identity::of(&job.options, seeds)?;
        if let Some(since) = &mut job.options.since_job {
            *since = self.job_to_recrawl(since).await?.to_string();
        }
        let status = job.status(Default::default(), 0, job.created_at);
        self.archive().await?.start_job(&status, seeds).await?;
        self.frontier.submit(&job, seeds, &identity).await?;
        Ok(status)
    }

    async fn job_to_recrawl(&self, id_or_name: &str) -> Result<JobId> {
        match find_archived(self.archive().await?, Some(id_or_name)).await {
            Ok(job) if job.state.has_ended() => Ok(job.id),
            Ok(job) => {
                Err(Error::Conflict(format!("since_job: job {} has not ended: wait for it, or cancel it", job.id)))
            }
            Err(Error::NotFound(cause)) => Err(Error::BadInput(format!("since_job: {cause}"))),
            Err(error) => Err(error),
        }
    }

    async fn same_job(&self, identity: &Identity) -> Result<Option<JobStatus>> {
        let Some(id) = self.frontier.identify(identity).await? else { return Ok(None) };
        let archive = self.archive().await?;
        match (archive.status(&id).await?, self.frontier.job(&id).await?) {
            (None, Some(_)) => Err(Error::Conflict(format!(
                "job {id} was started with another archive than {}: set archive.url as it was, or add --again for a \
                 new job",
                archive.locate("")
            ))),
            (_, Some(stored)) if stored.active => self.counted(&stored).await.map(Some),
            (archived, _) => Ok(archived),
        }
    }

    async fn take_up(&self, job: JobStatus, wanted: &JobOptions) -> Result<JobStatus> {
        let resuming = self.change(&job.id, |stored| {
            let mut job = stored.job.clone();
            job.apply_command(Command::Resume);
            // A token may have run out since the job began.
            if !wanted.headers.is_empty() && !job.options.headers.is_empty() {
                job.options.headers = wanted.headers.clone();
            }
            Ok(job)
        });
        match resuming.await {
            Err(Error::Conflict(_)) => self.find(Some(job.id.as_str())).await,
            resumed => resumed,
        }
    }
}
