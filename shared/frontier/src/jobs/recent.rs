//! Which jobs have lately changed, so that a scheduler need not read the others.

use std::time::Duration;

use anyhow::Result;
use seine_model::job::JobId;
use serde::{Deserialize, Serialize};

use crate::script::{Script, script};
use crate::{Frontier, boxed};

static LIST_CHANGED: Script<ListChangedInput, ListChangedOutput> = script!("jobs/list_changed");

#[derive(Serialize)]
struct ListChangedInput {
    within_ms: u64,
    known_jobs: Option<usize>,
}

#[derive(Deserialize)]
struct ListChangedOutput {
    changed: Vec<String>,
    active: Option<Vec<String>>,
}

pub struct ChangedRecords {
    pub changed: Vec<JobId>,
    /// All active jobs, unless they are as many as the caller knows.
    pub active: Option<Vec<JobId>>,
}

impl Frontier {
    /// The jobs whose record has changed, or that have had an error.
    #[boxed]
    pub async fn changed_records(&self, within: Duration, known_jobs: usize) -> Result<ChangedRecords> {
        let input = ListChangedInput { within_ms: within.as_millis() as u64, known_jobs: Some(known_jobs) };
        let output = self.on_jobs(&LIST_CHANGED, &input).await?;
        Ok(ChangedRecords { changed: valid_ids(output.changed), active: output.active.map(valid_ids) })
    }

    /// The jobs whose counters have changed. A job comes once for each partition.
    #[boxed]
    pub async fn changed_counters(&self, within: Duration) -> Result<Vec<JobId>> {
        let input = ListChangedInput { within_ms: within.as_millis() as u64, known_jobs: None };
        let partitions = self.on_every_partition(&LIST_CHANGED, &input).await?;
        Ok(partitions.into_iter().flat_map(|partition| valid_ids(partition.changed)).collect())
    }
}

/// What is no id names no job, and must not keep the others from being seen.
fn valid_ids(ids: Vec<String>) -> Vec<JobId> {
    ids.into_iter().filter_map(|id| JobId::try_from(id).ok()).collect()
}
