//! Schedules, which change only by compare-and-set.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use seine_model::job::{JobId, Schedule};
use serde::{Deserialize, Serialize};

use crate::script::{Script, Swapped, script};
use crate::{Frontier, boxed};

/// How long a scheduler has to start the job that it has decided on, before another takes over.
const STARTING_MS: i64 = 15_000;

static READ: Script<ReadInput<'static>, ReadOutput> = script!("jobs/read_schedules");
static SWAP: Script<SwapInput<'static>, Swapped> = script!("jobs/swap_schedule");

#[derive(Serialize)]
#[serde(tag = "which", rename_all = "lowercase")]
enum ReadInput<'a> {
    Due,
    Page { after: &'a str, most: usize },
    One { id: &'a str },
}

#[derive(Deserialize)]
struct ReadOutput {
    records: Vec<String>,
}

#[derive(Serialize)]
struct SwapInput<'a> {
    id: &'a JobId,
    old: Option<&'a str>,
    new: Option<&'a str>,
    due_at: Option<i64>,
}

pub struct StoredSchedule {
    pub schedule: Schedule,
    record: String,
}

impl Frontier {
    #[boxed]
    pub async fn schedule(&self, id: &str) -> Result<Option<StoredSchedule>> {
        Ok(self.read_schedules(ReadInput::One { id }).await?.pop())
    }

    /// Oldest first, from the one after the id `after`.
    #[boxed]
    pub async fn schedules(&self, after: &str, most: usize) -> Result<Vec<StoredSchedule>> {
        self.read_schedules(ReadInput::Page { after, most }).await
    }

    #[boxed]
    pub async fn due_schedules(&self) -> Result<Vec<StoredSchedule>> {
        self.read_schedules(ReadInput::Due).await
    }

    /// A list leaves out a schedule that cannot be read, so that the others still start their jobs.
    async fn read_schedules(&self, input: ReadInput<'_>) -> Result<Vec<StoredSchedule>> {
        let is_one = matches!(input, ReadInput::One { .. });
        let mut schedules = Vec::new();
        for record in self.on_jobs(&READ, &input).await?.records {
            match serde_json::from_str(&record) {
                Ok(schedule) => schedules.push(StoredSchedule { schedule, record }),
                Err(error) => {
                    let cause = format!("Redis holds a schedule that is damaged, or from a newer Seine: {error}");
                    ensure!(!is_one, cause);
                    self.pass_on_error(None, "cannot read a schedule", cause);
                }
            }
        }
        Ok(schedules)
    }

    /// Stores a schedule in place of `old`. Gives `None` if that is no longer what is stored.
    #[boxed]
    pub async fn put_schedule(
        &self,
        old: Option<&StoredSchedule>,
        schedule: Schedule,
    ) -> Result<Option<StoredSchedule>> {
        let due_at = if schedule.starting {
            Some(Timestamp::now().as_millisecond() + STARTING_MS)
        } else if schedule.requested_job.is_some() {
            Some(0)
        } else if schedule.enabled {
            schedule.next_at.map(Timestamp::as_millisecond)
        } else {
            None
        };
        let record = serde_json::to_string(&schedule)?;
        let old = old.map(|old| old.record.as_str());
        if !self.on_jobs(&SWAP, &SwapInput { id: &schedule.id, old, new: Some(&record), due_at }).await?.is_changed {
            return Ok(None);
        }
        Ok(Some(StoredSchedule { schedule, record }))
    }

    /// False if it has changed since it was read.
    #[boxed]
    pub async fn delete_schedule(&self, old: &StoredSchedule) -> Result<bool> {
        let input = SwapInput { id: &old.schedule.id, old: Some(&old.record), new: None, due_at: None };
        Ok(self.on_jobs(&SWAP, &input).await?.is_changed)
    }
}
