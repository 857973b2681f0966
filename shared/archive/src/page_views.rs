//! A job's `page_views`, as the user gave them.

use std::sync::Arc;

use anyhow::Result;
use seine_model::job::{Job, JobId};

use crate::{Archive, boxed, paths};

impl Archive {
    /// This comes before the job is submitted, so that dedup finds the file with the first link.
    #[boxed]
    pub async fn store_page_views(&self, job: &Job) -> Result<()> {
        let Some(text) = &job.page_views else { return Ok(()) };
        self.store.put(&paths::in_job(&job.id, paths::PAGE_VIEWS), text.to_string().into()).await
    }

    #[boxed]
    pub async fn page_views(&self, job: &JobId) -> Result<Option<Arc<str>>> {
        let file = self.store.get(&paths::in_job(job, paths::PAGE_VIEWS)).await?;
        Ok(file.map(|file| String::from_utf8_lossy(&file).into()))
    }
}
