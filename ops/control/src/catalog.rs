//! Finding and listing jobs. Redis speaks for those that are active, and the archive for all others.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use seine_archive::Archive;
use seine_frontier::{Identity, StoredJob, UnreadableJob};
use seine_model::job::{Access, JobId, JobState, JobStatus};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Control, Error, Operation, Result};

const DEFAULT_LIMIT: usize = 100;
pub const MAX_LIMIT: usize = 1000;
const READS_AT_ONCE: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobQuery {
    #[param(inline)]
    pub state: Option<JobState>,
    pub owner: Option<String>,
    pub name: Option<String>,
    /// The `next_cursor` of the page before.
    #[param(value_type = Option<String>, pattern = "^[A-Za-z0-9-]{1,64}$")]
    pub cursor: Option<JobId>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct JobPage {
    /// Newest first.
    pub jobs: Vec<JobStatus>,
    /// Null on the last page.
    pub next_cursor: Option<JobId>,
}

impl JobQuery {
    fn matches(&self, job: &JobStatus) -> bool {
        self.state.is_none_or(|state| state == job.state)
            && (self.owner.is_none() || self.owner == job.options.owner)
            && (self.name.is_none() || self.name == job.options.name)
    }

    /// The archive's jobs, with those that are `active` in place of what it last heard of them.
    pub fn run<'a>(
        &'a self,
        archive: &'a Archive,
        active: Vec<JobStatus>,
        access: &'a Access,
    ) -> Operation<'a, JobPage> {
        Box::pin(async move {
            let limit = page_size(self.limit)?;
            let mut known: BTreeMap<_, _> = archive.job_ids().await?.into_iter().map(|id| (id, None)).collect();
            for job in active {
                known.insert(job.id.clone(), Some(job));
            }
            known.retain(|id, _| self.cursor.as_ref().is_none_or(|cursor| id < cursor));

            let is_listed = |job: &JobStatus| access.sees(&job.id, &job.options) && self.matches(job);
            let mut rest = known.into_iter().rev();
            let mut jobs = Vec::new();
            while jobs.len() <= limit && rest.len() > 0 {
                let mut batch = Vec::new();
                for (id, live) in rest.by_ref().take(READS_AT_ONCE) {
                    batch.push(status_of(archive, id, live));
                }
                jobs.extend(try_join_all(batch).await?.into_iter().flatten().filter(is_listed));
            }
            let next_cursor = if jobs.len() > limit { Some(jobs[limit - 1].id.clone()) } else { None };
            jobs.truncate(limit);
            Ok(JobPage { jobs, next_cursor })
        })
    }
}

async fn status_of(archive: &Archive, id: JobId, live: Option<JobStatus>) -> anyhow::Result<Option<JobStatus>> {
    if live.is_some() { Ok(live) } else { archive.status(&id).await }
}

pub fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit.unwrap_or(DEFAULT_LIMIT) {
        limit @ 1..=MAX_LIMIT => Ok(limit),
        _ => Err(Error::BadInput(format!("`limit` must be from 1 to {MAX_LIMIT}"))),
    }
}

/// Among all jobs, by id or name. Without either, the newest.
pub async fn find_archived(archive: &Archive, wanted: Option<&str>) -> Result<JobStatus> {
    Ok(seine_reports::find_archived(archive, wanted, &Access::Operator).await?)
}

impl Control {
    pub fn list<'a>(&'a self, query: &'a JobQuery) -> Operation<'a, JobPage> {
        Box::pin(async move {
            let active = self.frontier.active_jobs().await?;
            let all_counters = self.frontier.counters_of_all(&active).await?;
            let active = active.iter().zip(all_counters).map(|(stored, counters)| counters.status(stored)).collect();
            let page = query.run(self.archive().await?, active, &self.access).await?;
            Ok(JobPage { jobs: page.jobs.into_iter().map(|job| self.shown(job)).collect(), ..page })
        })
    }

    /// By id or name. Without either, the newest.
    pub fn find<'a>(&'a self, wanted: Option<&'a str>) -> Operation<'a, JobStatus> {
        Box::pin(async move {
            let found = self.find_active(wanted).await;
            if let Err(Error::Unavailable(error)) = &found
                && let Some(unreadable) = error.downcast_ref::<UnreadableJob>()
            {
                return self.find_unreadable(unreadable).await;
            }
            match found? {
                Some(stored) => self.status_with_counts(&stored).await,
                None => self.find_archived(wanted).await,
            }
        })
    }

    /// The job as the archive last heard of it.
    pub(crate) async fn find_archived(&self, wanted: Option<&str>) -> Result<JobStatus> {
        let job = seine_reports::find_archived(self.archive().await?, self.job_for(wanted), &self.access).await?;
        Ok(self.shown(job))
    }

    /// A job whose record in Redis is damaged is given as the archive last heard, with its errors.
    pub(crate) async fn find_unreadable(&self, unreadable: &UnreadableJob) -> Result<JobStatus> {
        let archived = self.find_archived(Some(unreadable.id.as_str())).await?;
        Ok(unreadable.errors.add_to(archived))
    }

    pub(crate) async fn find_active(&self, wanted: Option<&str>) -> Result<Option<StoredJob>> {
        let wanted = self.job_for(wanted);
        let mut stored = match wanted {
            None => self.frontier.newest_job().await?,
            Some(id_or_name) => self.stored_job(id_or_name).await?,
        };
        // Redis knows only the newest job of a name. If that is another owner's, the archive knows the caller's.
        let is_seen = |stored: &StoredJob| self.access.sees(&stored.job.id, &stored.job.options);
        if !self.access.is_operator() && !stored.as_ref().is_some_and(is_seen) {
            stored = self.frontier.job(&self.find_archived(wanted).await?.id).await?;
        }
        Ok(stored.filter(|stored| stored.active))
    }

    async fn stored_job(&self, id_or_name: &str) -> Result<Option<StoredJob>> {
        if let Ok(id) = JobId::try_from(id_or_name.to_owned())
            && let Some(stored) = self.frontier.job(&id).await?
        {
            return Ok(Some(stored));
        }
        let Some(id) = self.frontier.identify(&Identity::named(id_or_name)).await? else { return Ok(None) };
        Ok(self.frontier.job(&id).await?)
    }

    pub(crate) async fn status_with_counts(&self, stored: &StoredJob) -> Result<JobStatus> {
        Ok(self.shown(self.frontier.counters(stored).await?.status(stored)))
    }

    /// Whether a scheduler still has work to do on the job.
    pub async fn is_active(&self, id: &JobId) -> Result<bool> {
        Ok(self.frontier.job(id).await?.is_some_and(|stored| stored.active))
    }
}
