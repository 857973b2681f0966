//! The renderer's stream. The frontier knows which of its messages are still wanted, so one too many does no harm.

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::{BrowserTask, wire};
use seine_model::topology::RENDER;

use crate::names::Shard;
use crate::publish::Outgoing;
use crate::{Bus, boxed};

const TASKS: Shard = Shard::first(RENDER.name);

impl Bus {
    /// It has no id. A task that is asked for again would else be taken for a repeat, and be waited for in vain.
    #[boxed]
    pub async fn publish_browser_task(&self, task: &BrowserTask) -> Result<()> {
        self.store(TASKS, task.job.as_str(), &Outgoing { payload: wire::encode(task)?, ..Default::default() }).await
    }

    #[boxed]
    pub async fn has_browser_tasks(&self, job: &JobId) -> Result<bool> {
        Ok(!self.has_none_of(job, TASKS, 0).await?)
    }

    /// For a job that has ended, since there may be no renderer to take them.
    #[boxed]
    pub async fn purge_browser_tasks(&self, job: &JobId) -> Result<()> {
        let stream = self.stream(TASKS).await?;
        self.call(stream.purge().filter(TASKS.subject(job.as_str())).into_future()).await?;
        Ok(())
    }
}
