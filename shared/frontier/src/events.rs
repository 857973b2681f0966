//! Each job's events, and their way to its webhook.

use std::time::Duration;

use anyhow::Result;
use seine_model::job::{END, Event, JobId, JobStatus};
use serde::Deserialize;
use serde_json::json;

use crate::Frontier;
use crate::script::{Script, script};

static ANNOUNCE: Script = script!("jobs": "announce");
static EVENTS: Script = script!("jobs": "events");
static CLAIM_HOOKS: Script = script!("jobs": "claim_hooks");
static END_HOOK: Script = script!("jobs": "end_hook");

/// One event that is to be posted.
#[derive(Deserialize)]
pub struct Hook {
    pub job: JobId,
    pub url: String,
    pub id: u8,
    pub body: String,
    /// Spent before this one.
    pub attempts: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivered {
    Yes,
    NotYet { retry_after: Duration },
    Never,
}

impl Frontier {
    /// Adds the events with these ids, but for those that are not newer than the job's last.
    pub async fn announce(&self, job: &JobStatus, ids: impl Iterator<Item = u8>) -> Result<()> {
        let events: Vec<(u8, String)> =
            ids.map(|id| Ok((id, serde_json::to_string(&Event::new(id, job))?))).collect::<Result<_>>()?;
        let is_end = events.last().is_some_and(|(id, _)| *id == END);
        let input = json!({ "job": job.id, "webhook": job.options.webhook, "is_end": is_end, "events": events });
        self.on_jobs::<bool>(&ANNOUNCE, &input).await.map(drop)
    }

    pub async fn events(&self, job: &JobId, after: u8) -> Result<Vec<Event>> {
        let (events, _): (Vec<String>, bool) = self.on_jobs(&EVENTS, &(job, after)).await?;
        Ok(events.iter().map(|event| serde_json::from_str(event)).collect::<Result<_, _>>()?)
    }

    pub async fn owes_webhook(&self, job: &JobId) -> Result<bool> {
        Ok(self.on_jobs::<(Vec<String>, bool)>(&EVENTS, &(job, END)).await?.1)
    }

    /// Each is handed out again after `lease`, unless `end_hook` comes first.
    pub async fn claim_hooks(&self, most: usize, lease: Duration) -> Result<Vec<Hook>> {
        self.on_jobs(&CLAIM_HOOKS, &(most, lease.as_millis() as u64)).await
    }

    pub async fn end_hook(&self, hook: &Hook, delivered: Delivered) -> Result<()> {
        let mut input = json!({ "job": hook.job, "id": hook.id, "attempts": hook.attempts + 1 });
        match delivered {
            Delivered::Yes => input["delivered"] = true.into(),
            Delivered::NotYet { retry_after } => input["retry_ms"] = (retry_after.as_millis() as u64).into(),
            Delivered::Never => input["abandoned"] = true.into(),
        }
        self.on_jobs::<bool>(&END_HOOK, &input).await.map(drop)
    }
}
