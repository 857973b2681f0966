//! Manifests: what the archive says of each job as a whole.

use anyhow::{Context, Result};
use seine_model::failure::is_transient;
use seine_model::job::{Access, JobId, JobStatus};
use seine_model::url::Seed;

use crate::{Archive, Provenance, boxed, paths};

impl Archive {
    #[boxed]
    pub async fn start_job(&self, status: &JobStatus, seeds: &[Seed]) -> Result<()> {
        self.put_seeds(&paths::in_job(&status.id, paths::SEEDS), seeds).await?;
        self.put_manifest(status, paths::START).await
    }

    /// The manifests go last, so that a job which is only partly deleted can be found and deleted again.
    #[boxed]
    pub async fn delete_job(&self, job: &JobId) -> Result<()> {
        let root = paths::job(job);
        for folder in self.store.list(&root).await?.folders {
            self.store.clear(&paths::in_job(job, &folder)).await?;
        }
        self.store.clear(&root).await
    }

    #[boxed]
    pub async fn save_status(&self, status: &JobStatus) -> Result<()> {
        self.put_manifest(status, if status.state.has_ended() { paths::END } else { paths::PROGRESS }).await
    }

    async fn put_manifest(&self, status: &JobStatus, name: &str) -> Result<()> {
        self.store.put(&paths::in_job(&status.id, name), serde_json::to_vec_pretty(status)?.into()).await
    }

    /// The job as it was last saved.
    #[boxed]
    pub async fn status(&self, job: &JobId) -> Result<Option<JobStatus>> {
        for name in paths::MANIFESTS {
            let path = paths::in_job(job, name);
            if let Some(bytes) = self.store.get(&path).await? {
                return serde_json::from_slice(&bytes)
                    .with_context(|| format!("{} is damaged, or from a newer Seine", self.locate(&path)));
            }
        }
        Ok(None)
    }

    /// What the job's segments are to say of it. A manifest that cannot be read must not keep its pages out of them.
    #[boxed]
    pub async fn provenance(&self, job: &JobId) -> Result<Provenance> {
        Ok(match self.status(job).await {
            // A job without seeds is an import of another crawler's files.
            Ok(Some(status)) if status.seeds > 0 => Provenance::of(job, &status.options),
            Err(error) if is_transient(&error) => return Err(error),
            _ => Provenance::unknown(job),
        })
    }

    /// The paths of a job's manifests, latest first, each with what it says or with what is wrong with it.
    #[boxed]
    pub async fn manifests(&self, job: &JobId) -> Result<Vec<(String, Result<JobStatus, String>)>> {
        let mut manifests = Vec::new();
        for name in paths::MANIFESTS {
            let path = paths::in_job(job, name);
            let status = match self.store.get(&path).await? {
                Some(bytes) => serde_json::from_slice(&bytes).map_err(|error| format!("is damaged: {error}")),
                None if name == paths::START => Err("is missing".to_owned()),
                None => continue,
            };
            manifests.push((path, status));
        }
        Ok(manifests)
    }

    /// Among the jobs that `access` sees, the one with this id, or else the newest with this name. Without either, the
    /// newest of all.
    #[boxed]
    pub async fn find_job(&self, id_or_name: Option<&str>, access: &Access) -> Result<Option<JobStatus>> {
        if let Some(id) = id_or_name.and_then(|text| JobId::try_from(text.to_owned()).ok())
            && let Some(status) = self.status(&id).await?
            && access.sees(&status.id, &status.options)
        {
            return Ok(Some(status));
        }
        for job in self.job_ids().await?.iter().rev() {
            if let Some(status) = self.status(job).await?
                && access.sees(&status.id, &status.options)
                && (id_or_name.is_none() || status.options.name.as_deref() == id_or_name)
            {
                return Ok(Some(status));
            }
        }
        Ok(None)
    }

    /// Each job with those whose rows stand for it, or with all that it continues. Each comes once, newest first.
    #[boxed]
    pub async fn jobs_to_merge(&self, named: &[JobStatus], with_all_earlier: bool) -> Result<Vec<JobStatus>> {
        let mut jobs = Vec::new();
        for job in named.iter().cloned() {
            jobs.extend(if with_all_earlier {
                self.with_earlier_jobs(job).await?
            } else {
                self.with_retried_jobs(job).await?
            });
        }
        jobs.sort_by(|a, b| b.id.cmp(&a.id));
        jobs.dedup_by(|a, b| a.id == b.id);
        Ok(jobs)
    }

    /// The job, and then those that it continues and that the archive still has.
    #[boxed]
    pub async fn with_earlier_jobs(&self, job: JobStatus) -> Result<Vec<JobStatus>> {
        let mut jobs = vec![job];
        while let Some(last) = jobs.last()
            && let Some(id) = last.continues.as_ref().filter(|id| **id < last.id)
            && let Some(earlier) = self.status(id).await?
        {
            jobs.push(earlier);
        }
        Ok(jobs)
    }

    /// The jobs whose rows stand for this one: for a retry, also those of the job that it continues.
    #[boxed]
    pub async fn with_retried_jobs(&self, job: JobStatus) -> Result<Vec<JobStatus>> {
        if !job.is_retry {
            return Ok(vec![job]);
        }
        let mut jobs = self.with_earlier_jobs(job).await?;
        let retries = jobs.iter().take_while(|job| job.is_retry).count();
        jobs.truncate(retries + 1);
        Ok(jobs)
    }

    /// The jobs that were started after this one, oldest first.
    #[boxed]
    pub async fn jobs_after(&self, job: &JobId) -> Result<Vec<JobStatus>> {
        let mut jobs = Vec::new();
        for later in self.job_ids().await?.iter().filter(|other| *other > job) {
            jobs.extend(self.status(later).await?);
        }
        Ok(jobs)
    }

    /// Oldest first.
    #[boxed]
    pub async fn job_ids(&self) -> Result<Vec<JobId>> {
        Ok(self.store.list(paths::JOBS).await?.folders.into_iter().filter_map(|name| name.try_into().ok()).collect())
    }
}
