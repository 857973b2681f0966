//! Each job's events, and their way to its webhook.

use std::time::Duration;

use anyhow::Result;
use seine_model::job::{END, Event, JobId, JobStatus};
use serde::{Deserialize, Serialize};

use crate::script::{NoOutput, Script, script};
use crate::{Frontier, boxed};

static ANNOUNCE: Script<AnnounceInput<'static>, NoOutput> = script!("jobs/announce");
static READ_EVENTS: Script<ReadEventsInput<'static>, ReadEventsOutput> = script!("jobs/read_events");
static CLAIM_HOOKS: Script<ClaimHooksInput, ClaimHooksOutput> = script!("jobs/claim_hooks");
static END_HOOK: Script<EndHookInput<'static>, NoOutput> = script!("jobs/end_hook");

/// One event that is to be posted.
#[derive(Deserialize)]
pub struct Hook {
    pub job: JobId,
    pub url: String,
    pub id: u8,
    pub body: String,
    /// Spent before this one.
    pub attempts: u32,
    /// It takes only the text of the last event.
    #[serde(default)]
    pub is_chat: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivered {
    Yes,
    NotYet { retry_after: Duration },
    Never,
}

#[derive(Serialize)]
struct AnnounceInput<'a> {
    job: &'a JobId,
    webhook: Option<&'a str>,
    is_end: bool,
    is_chat: bool,
    events: Vec<EncodedEvent>,
}

#[derive(Serialize)]
struct EncodedEvent {
    id: u8,
    body: String,
}

#[derive(Serialize)]
struct ReadEventsInput<'a> {
    job: &'a JobId,
    after: u8,
}

#[derive(Deserialize)]
struct ReadEventsOutput {
    bodies: Vec<String>,
    owes_webhook: bool,
}

#[derive(Serialize)]
struct ClaimHooksInput {
    most: usize,
    lease_ms: u64,
}

#[derive(Deserialize)]
struct ClaimHooksOutput {
    hooks: Vec<Hook>,
}

#[derive(Serialize)]
struct EndHookInput<'a> {
    job: &'a JobId,
    id: u8,
    attempts: u32,
    retry_ms: Option<u64>,
    is_abandoned: bool,
}

impl Frontier {
    /// Adds the events with these ids, but for those that are not newer than the job's last.
    pub async fn announce(&self, job: &JobStatus, ids: impl Iterator<Item = u8>) -> Result<()> {
        let mut events = Vec::new();
        for id in ids {
            events.push(EncodedEvent { id, body: serde_json::to_string(&Event::new(id, job))? });
        }
        let is_end = events.last().is_some_and(|event| event.id == END);
        let is_chat = job.options.posts_to_chat();
        let input = AnnounceInput { job: &job.id, webhook: job.options.webhook.as_deref(), is_end, is_chat, events };
        self.on_jobs(&ANNOUNCE, &input).await?;
        Ok(())
    }

    #[boxed]
    pub async fn events(&self, job: &JobId, after: u8) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for body in self.on_jobs(&READ_EVENTS, &ReadEventsInput { job, after }).await?.bodies {
            events.push(serde_json::from_str(&body)?);
        }
        Ok(events)
    }

    #[boxed]
    pub async fn owes_webhook(&self, job: &JobId) -> Result<bool> {
        Ok(self.on_jobs(&READ_EVENTS, &ReadEventsInput { job, after: END }).await?.owes_webhook)
    }

    /// Each is handed out again after `term`, unless `end_hook` comes first.
    #[boxed]
    pub async fn claim_hooks(&self, most: usize, term: Duration) -> Result<Vec<Hook>> {
        let input = ClaimHooksInput { most, lease_ms: term.as_millis() as u64 };
        Ok(self.on_jobs(&CLAIM_HOOKS, &input).await?.hooks)
    }

    #[boxed]
    pub async fn end_hook(&self, hook: &Hook, delivered: Delivered) -> Result<()> {
        let retry_ms = match delivered {
            Delivered::NotYet { retry_after } => Some(retry_after.as_millis() as u64),
            Delivered::Yes | Delivered::Never => None,
        };
        let is_abandoned = delivered == Delivered::Never;
        let input = EndHookInput { job: &hook.job, id: hook.id, attempts: hook.attempts + 1, retry_ms, is_abandoned };
        self.on_jobs(&END_HOOK, &input).await?;
        Ok(())
    }
}
