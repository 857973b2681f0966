//! What a job tells its webhook and `/events`.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::{Counts, JobId, JobState, JobStatus, Warning, end_message};

/// The id of a job's last event. The events 1 to 9 each mark a tenth of its progress.
pub const END: u8 = 10;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// 1 to 9 for the tenths, and 10 for the end.
    pub id: u8,
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub job: JobId,
    pub name: Option<String>,
    pub owner: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub percent: u8,
    pub state: JobState,
    pub reason: Option<String>,
    pub counts: Counts,
    /// Only the last event has any.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// Only the last event has it: the job's end in words, with the counts of broken and slow pages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Progress,
    Ended,
}

impl fmt::Display for EventKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl Event {
    pub fn new(id: u8, job: &JobStatus) -> Self {
        let kind = if id < END { EventKind::Progress } else { EventKind::Ended };
        let percent = match kind {
            EventKind::Progress => id * 10,
            EventKind::Ended if job.state == JobState::Completed => 100,
            EventKind::Ended => percent(job.counts.done(), job.counts.admitted),
        };
        Self {
            id,
            kind,
            job: job.id.clone(),
            name: job.options.name.clone(),
            owner: job.options.owner.clone(),
            at: job.updated_at,
            percent,
            state: job.state,
            reason: job.reason.clone(),
            counts: job.counts.clone(),
            warnings: if kind == EventKind::Ended { job.warnings.clone() } else { Vec::new() },
            text: (kind == EventKind::Ended).then(|| end_message::of(job)),
        }
    }
}

pub fn percent(part: u64, whole: u64) -> u8 {
    (part.saturating_mul(100) / whole.max(1)).min(100) as u8
}
