//! Finding and listing jobs. Redis speaks for those that are active, and the archive for all others.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use seine_archive::Archive;
use seine_frontier::{Identity, StoredJob};
use seine_model::job::{JobId, JobState, JobStatus};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Control, Error, Result};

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
    fn admits(&self, job: &JobStatus) -> bool {
        let is = |wanted: &Option<String>, given: &Option<String>| wanted.is_none() || wanted == given;
        self.state.is_none_or(|state| state == job.state)
            && is(&self.owner, &job.options.owner)
            && is(&self.name, &job.options.name)
    }

    /// The archive's jobs, with those that are `active` in place of what it last heard of them.
    pub async fn run(&self, archive: &Archive, active: Vec<JobStatus>) -> Result<JobPage> {
        let limit = page_size(self.limit)?;
        let mut known: BTreeMap<_, _> = archive.job_ids().await?.into_iter().map(|id| (id, None)).collect();
        known.extend(active.into_iter().map(|job| (job.id.clone(), Some(job))));
        known.retain(|id, _| self.cursor.as_ref().is_none_or(|cursor| id < cursor));

        let (mut rest, mut jobs) = (known.into_iter().rev(), Vec::new());
        while jobs.len() <= limit && rest.len() > 0 {
            let batch: Vec<_> = rest.by_ref().take(READS_AT_ONCE).map(|job| status_of(archive, job)).collect();
            jobs.extend(try_join_all(batch).await?.into_iter().flatten().filter(|job| self.admits(job)));
        }
        let next_cursor = (jobs.len() > limit).then(|| jobs[limit - 1].id.clone());
        jobs.truncate(limit);
        Ok(JobPage { jobs, next_cursor })
    }
}

async fn status_of(archive: &Archive, (id, live): (JobId, Option<JobStatus>)) -> anyhow::Result<Option<JobStatus>> {
    if live.is_some() { Ok(live) } else { archive.status(&id).await }
}

pub fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit.unwrap_or(DEFAULT_LIMIT) {
        limit @ 1..=MAX_LIMIT => Ok(limit),
        _ => Err(Error::BadInput(format!("`limit` must be from 1 to {MAX_LIMIT}"))),
    }
}

/// By id or name. Without either, the newest.
pub async fn find_archived(archive: &Archive, wanted: Option<&str>) -> Result<JobStatus> {
    Ok(seine_reports::find_archived(archive, wanted).await?)
}

impl Control {
    pub async fn list(&self, query: &JobQuery) -> Result<JobPage> {
        let active = self.frontier.active_jobs().await?;
        let all_counters = self.frontier.counters_of_all(&active).await?;
        let active = active.iter().zip(all_counters).map(|(stored, tally)| tally.status(stored)).collect();
        query.run(self.archive().await?, active).await
    }

    /// By id or name. Without either, the newest.
    pub async fn find(&self, wanted: Option<&str>) -> Result<JobStatus> {
        match self.find_active(wanted).await? {
            Some(stored) => self.counted(&stored).await,
            None => find_archived(self.archive().await?, wanted).await,
        }
    }

    pub(crate) async fn find_active(&self, wanted: Option<&str>) -> Result<Option<StoredJob>> {
        let stored = match wanted {
            None => self.frontier.newest_job().await?,
            Some(text) => match self.stored(JobId::try_from(text.to_owned()).ok()).await? {
                None => self.stored(self.frontier.identify(&Identity::named(text)).await?).await?,
                by_id => by_id,
            },
        };
        Ok(stored.filter(|stored| stored.active))
    }

    async fn stored(&self, id: Option<JobId>) -> Result<Option<StoredJob>> {
        let Some(id) = id else { return Ok(None) };
        Ok(self.frontier.job(&id).await?)
    }

    pub(crate) async fn counted(&self, stored: &StoredJob) -> Result<JobStatus> {
        Ok(self.frontier.counters(stored).await?.status(stored))
    }

    /// Whether a scheduler still has work to do on the job.
    pub async fn is_active(&self, id: &JobId) -> Result<bool> {
        Ok(self.frontier.job(id).await?.is_some_and(|stored| stored.active))
    }
}
