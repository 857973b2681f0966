//! What the archive says of each job as a whole.

use anyhow::{Context, Result};
use seine_model::job::{JobId, JobStatus};
use seine_model::url::Seed;

use crate::{Archive, paths};

/// A file of seeds that were added to a job.
pub struct AddedSeeds(String);

impl Archive {
    pub async fn start_job(&self, status: &JobStatus, seeds: &[Seed]) -> Result<()> {
        self.put_seeds(&paths::in_job(&status.id, paths::SEEDS), seeds).await?;
        self.put_manifest(status, paths::START).await
    }

    pub async fn add_seeds(&self, job: &JobId, seeds: &[Seed]) -> Result<AddedSeeds> {
        let path = paths::added(job, &paths::new_stem());
        self.put_seeds(&path, seeds).await.map(|()| AddedSeeds(path))
    }

    /// For seeds that the job did not take after all.
    pub async fn withdraw_seeds(&self, AddedSeeds(path): AddedSeeds) -> Result<()> {
        self.put_seeds(&path, &[]).await
    }

    async fn put_seeds(&self, path: &str, seeds: &[Seed]) -> Result<()> {
        self.store.put(path, seeds.iter().map(|seed| format!("{seed}\n")).collect::<String>().into()).await
    }

    /// Those that it started with, and then those that were added.
    pub async fn seeds(&self, job: &JobId) -> Result<Vec<Seed>> {
        let (folder, mut seeds) = (paths::in_job(job, paths::ADDED), Vec::new());
        let mut files = vec![paths::in_job(job, paths::SEEDS)];
        files.extend(self.store.list(&folder).await?.files.iter().map(|(name, _)| format!("{folder}/{name}")));
        for path in files {
            let lines = self.store.get(&path).await?.unwrap_or_default();
            seeds.extend(String::from_utf8_lossy(&lines).lines().filter_map(Seed::from_stored));
        }
        Ok(seeds)
    }

    /// The manifests go last, so that a job which is only partly deleted can be found and deleted again.
    pub async fn delete_job(&self, job: &JobId) -> Result<()> {
        let root = paths::job(job);
        for folder in self.store.list(&root).await?.folders {
            self.store.clear(&paths::in_job(job, &folder)).await?;
        }
        self.store.clear(&root).await
    }

    pub async fn save_status(&self, status: &JobStatus) -> Result<()> {
        self.put_manifest(status, if status.state.has_ended() { paths::END } else { paths::PROGRESS }).await
    }

    async fn put_manifest(&self, status: &JobStatus, name: &str) -> Result<()> {
        self.store.put(&paths::in_job(&status.id, name), serde_json::to_vec_pretty(status)?.into()).await
    }

    /// The job as it was last saved.
    pub async fn status(&self, job: &JobId) -> Result<Option<JobStatus>> {
        for name in [paths::END, paths::PROGRESS, paths::START] {
            let path = paths::in_job(job, name);
            if let Some(bytes) = self.store.get(&path).await? {
                return serde_json::from_slice(&bytes)
                    .with_context(|| format!("{} is damaged, or from a newer Seine", self.locate(&path)));
            }
        }
        Ok(None)
    }

    /// The job with this id, or else the newest with this name. Without either, the newest of all.
    pub async fn find_job(&self, id_or_name: Option<&str>) -> Result<Option<JobStatus>> {
        if let Some(id) = id_or_name.and_then(|text| JobId::try_from(text.to_owned()).ok())
            && let Some(status) = self.status(&id).await?
        {
            return Ok(Some(status));
        }
        for job in self.job_ids().await?.iter().rev() {
            let status = self.status(job).await?;
            if status.as_ref().is_some_and(|it| id_or_name.is_none() || it.options.name.as_deref() == id_or_name) {
                return Ok(status);
            }
        }
        Ok(None)
    }

    /// Oldest first.
    pub async fn jobs_after(&self, job: &JobId) -> Result<Vec<JobStatus>> {
        let mut jobs = Vec::new();
        for later in self.job_ids().await?.iter().filter(|other| *other > job) {
            jobs.extend(self.status(later).await?);
        }
        Ok(jobs)
    }

    /// Oldest first.
    pub async fn job_ids(&self) -> Result<Vec<JobId>> {
        Ok(self.store.list(paths::JOBS).await?.folders.into_iter().filter_map(|name| name.try_into().ok()).collect())
    }

    /// Where the job's WARC files are, for people.
    pub fn locate_warcs(&self, job: &JobId) -> String {
        self.locate(&paths::in_job(job, paths::WARC))
    }
}
