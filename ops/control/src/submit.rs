//! Starting a job, or finding the same one again.

use jiff::Timestamp;
use seine_frontier::Identity;
use seine_model::job::{Access, Command, FieldError, Job, JobId, JobOptions, JobState, JobStatus, Role};
use seine_model::url::Seed;
use serde::Deserialize;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::changes::Changes;
use crate::own_site::check_page_views;
use crate::seeds::{self, WrittenSeed};
use crate::{Control, Error, LocalOperation, Result};

pub const NO_SEEDS: &str =
    "there is nothing to crawl: give a URL in `seeds`, or on the command line a URL or --seeds FILE";

pub struct Submitted {
    pub job: JobStatus,
    pub is_new: bool,
}

/// A job as the API takes it.
#[derive(Deserialize)]
pub struct NewJob {
    seeds: Option<Vec<WrittenSeed>>,
    #[serde(default)]
    seed_lists: Vec<String>,
    #[serde(flatten)]
    options: Changes,
}

impl ToSchema for NewJob {}

impl PartialSchema for NewJob {
    fn schema() -> RefOr<Schema> {
        let mut job = Changes::schema_of(|_| true);
        job.properties.insert("seeds".to_owned(), Vec::<WrittenSeed>::schema());
        job.properties.insert("seed_lists".to_owned(), Vec::<String>::schema());
        job.examples = vec![serde_json::json!({ "seeds": ["https://example.com/"], "max_pages": 100 })];
        job.into()
    }
}

impl Control {
    /// Whatever the request leaves out comes from the `[job]` settings.
    pub fn submit_request(&self, request: NewJob, resume: bool) -> LocalOperation<'_, Submitted> {
        Box::pin(async move {
            let defaults = &self.job_defaults();
            let options = request.options.apply(defaults)?;
            let written = match request.seeds {
                Some(written) => written,
                None if request.seed_lists.is_empty() => {
                    defaults.seeds.iter().cloned().map(WrittenSeed::Plain).collect()
                }
                None => Vec::new(),
            };
            let mut seeds = seeds::read("seeds", &written)?;
            for list in &request.seed_lists {
                seeds.extend(self.take_seed_list(list).await?);
            }
            self.submit(options, &seeds, resume).await
        })
    }

    /// With `resume`, the job with the same name, or else the same seeds and options, is unpaused if there is one.
    pub fn submit<'a>(
        &'a self,
        mut options: JobOptions,
        seeds: &'a [Seed],
        resume: bool,
    ) -> LocalOperation<'a, Submitted> {
        Box::pin(async move {
            self.claim(&mut options)?;
            let older = if resume { self.job_to_resume(&options, seeds).await? } else { None };
            if let Some(job) = older.as_ref().filter(|job| !job.state.has_ended())
                && self.frontier.job(&job.id).await?.is_none()
            {
                return Ok(Submitted { job: self.recover(&job.id, options.credentials()).await?, is_new: false });
            }
            // A failed job is not resumed but started anew, since people mend the cause and run the same command again.
            if let Some(job) = older.filter(|job| job.state != JobState::Failed || seeds.is_empty()) {
                return Ok(Submitted { job: self.resume_existing(job, options).await?, is_new: false });
            }
            if seeds.is_empty() {
                return Err(Error::BadInput(NO_SEEDS.to_owned()));
            }
            Ok(Submitted { job: self.start(self.new_job(options, seeds), seeds).await?, is_new: true })
        })
    }

    /// A new job with the seeds and options of an ended one.
    pub fn restart<'a>(&'a self, id: &'a JobId) -> LocalOperation<'a, JobStatus> {
        Box::pin(async move {
            let old = self.ended(id, "restarted").await?;
            let seeds = self.archive().await?.seeds(id).await?;
            if seeds.is_empty() {
                return Err(Error::Conflict(format!(
                    "job {id} was read from WARC files, and has no seeds to start from"
                )));
            }
            let mut job = self.new_job(old.options, &seeds);
            self.inherit(&mut job, id).await?;
            self.start(job, &seeds).await
        })
    }

    pub(crate) fn new_job(&self, options: JobOptions, seeds: &[Seed]) -> Job {
        Job { began_private: self.begins_private, ..Job::new(options, seeds, Timestamp::now()) }
    }

    /// Gives a new job what an old one has besides its public options, unless the new one has its own.
    ///
    /// The credentials go to the same origins as before, and not to those of URLs that were added.
    pub(crate) async fn inherit(&self, job: &mut Job, from: &JobId) -> Result<()> {
        if !job.options.has_credentials()
            && let Some(old) = self.frontier.job(from).await?
        {
            job.header_origins = self.frontier.header_origins(&old.job).await?;
            job.options = job.options.clone().with_credentials(old.job.options.credentials());
            self.check_kept_credentials(&job.options, &old.job.options)?;
            job.header_hosts = old.job.header_hosts;
        }
        if !job.has_page_views {
            job.page_views = self.archive().await?.page_views(from).await?;
            job.has_page_views = job.page_views.is_some();
        }
        Ok(())
    }

    pub(crate) async fn start(&self, mut job: Job, seeds: &[Seed]) -> Result<JobStatus> {
        self.claim(&mut job.options)?;
        self.prepare_options(&mut job.options, seeds)?;
        check_page_views(job.page_views.as_deref())?;
        // The identity is that of the options as they were given, so that the same command finds it again.
        let identity = Identity::of(&job.options, seeds)?;
        if let Some(since) = &job.options.since_job {
            job.options.since_job = Some(self.job_to_recrawl(since, &job.options).await?.to_string());
        }
        self.archive().await?.store_page_views(&job).await?;
        let status = job.status(Default::default(), 0, job.created_at);
        self.archive().await?.start_job(&status, seeds).await?;
        self.frontier.submit(&job, seeds, &identity).await?;
        Ok(status)
    }

    async fn job_to_recrawl(&self, id_or_name: &str, new: &JobOptions) -> Result<JobId> {
        let mut found = self.find_archived(Some(id_or_name)).await;
        if let Ok(job) = &found
            && job.id.as_str() != id_or_name
            && self.is_of_another_account(job, new).await?
        {
            found = self.scoped_to(owner_of(new)).find_archived(Some(id_or_name)).await;
        }
        match found {
            Ok(job) if job.state.has_ended() => Ok(job.id),
            Ok(job) => {
                let cause = format!("job {} has not ended: wait for it, or cancel it", job.id);
                Err(Error::FieldConflict(FieldError::new("since_job", cause).with_prefix("since_job: ")))
            }
            Err(Error::NotFound(cause)) => Err(FieldError::new("since_job", cause).with_prefix("since_job: ").into()),
            Err(error) => Err(error),
        }
    }

    async fn job_to_resume(&self, new: &JobOptions, seeds: &[Seed]) -> Result<Option<JobStatus>> {
        let Some(job) = self.same_job(&Identity::of(new, seeds)?).await? else { return Ok(None) };
        if !self.is_of_another_account(&job, new).await? {
            return Ok(Some(job));
        }
        // Without a name the owner is a part of the identity, so only a name can be another's too.
        match self.scoped_to(owner_of(new)).find(new.name.as_deref()).await {
            Ok(own) if new.name.is_some() => Ok(Some(own)),
            Ok(_) | Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether a name in a `new` job must not stand for the job that was `found` by it. Each account has names of its
    /// own. Owners who have never had a token are only labels, and share the operator's names.
    async fn is_of_another_account(&self, found: &JobStatus, new: &JobOptions) -> Result<bool> {
        if found.options.account() == new.account() {
            return Ok(false);
        }
        for account in [found.options.account(), new.account()] {
            if self.frontier.account_secret(&account).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(!self.access.is_operator())
    }

    async fn same_job(&self, identity: &Identity) -> Result<Option<JobStatus>> {
        let Some(id) = self.frontier.identify(identity).await? else {
            // A Redis without any job may have lost this one. Otherwise the search is not worth a read for every job.
            let is_empty = matches!(self.frontier.newest_job().await, Ok(None));
            return if is_empty { self.lost_job(identity).await } else { Ok(None) };
        };
        let archive = self.archive().await?;
        match (archive.status(&id).await?, self.frontier.job(&id).await?) {
            (None, Some(_)) => Err(Error::Conflict(format!(
                "job {id} was started with another archive than {}: set archive.url as it was, or add --again for a \
                 new job",
                archive.locate("")
            ))),
            (_, Some(stored)) if stored.active => self.status_with_counts(&stored).await.map(Some),
            (archived, _) => Ok(archived),
        }
    }

    async fn resume_existing(&self, job: JobStatus, wanted: JobOptions) -> Result<JobStatus> {
        let mut renewed = job.options.clone().with_credentials(wanted.credentials());
        let is_renewed = job.has_credentials && renewed.has_credentials() && !job.state.has_ended();
        if is_renewed {
            self.prepare_options(&mut renewed, &self.archive().await?.first_seeds(&job.id).await?)?;
        }
        let resuming = self.change(&job.id, |stored| {
            let mut job = stored.job.clone();
            job.apply_command(Command::Resume);
            // A credential may have expired since the job began.
            if is_renewed {
                job.options = job.options.with_credentials(renewed.credentials());
            }
            Ok(job)
        });
        match resuming.await {
            Err(Error::Conflict(_)) => self.find(Some(job.id.as_str())).await,
            resumed => resumed,
        }
    }
}

/// It sees the jobs that have the same owner as this one, or like it none.
fn owner_of(job: &JobOptions) -> Access {
    Access::Owner { account: job.account(), role: Role::Write }
}
