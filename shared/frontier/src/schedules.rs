//! Schedules, which change only by compare-and-set.

use anyhow::Result;
use jiff::Timestamp;
use seine_model::job::Schedule;
use serde::Serialize;
use serde_json::json;

use crate::Frontier;
use crate::script::{Script, script};

/// How long a scheduler has to start the job that it has decided on, before another takes over.
const STARTING_MS: i64 = 15_000;

static READ: Script = script!("jobs": "schedules");
static SWAP: Script = script!("jobs": "swap_schedule");

pub struct StoredSchedule {
    pub schedule: Schedule,
    record: String,
}

impl Frontier {
    pub async fn schedule(&self, id: &str) -> Result<Option<StoredSchedule>> {
        Ok(self.read_schedules(("ids", [id])).await?.pop())
    }

    /// Oldest first, from the one after the id `after`.
    pub async fn schedules(&self, after: &str, most: usize) -> Result<Vec<StoredSchedule>> {
        self.read_schedules(("after", after, most)).await
    }

    pub async fn due_schedules(&self) -> Result<Vec<StoredSchedule>> {
        self.read_schedules(["due"]).await
    }

    async fn read_schedules(&self, query: impl Serialize) -> Result<Vec<StoredSchedule>> {
        let records: Vec<String> = self.on_jobs(&READ, &query).await?;
        records
            .into_iter()
            .map(|record| Ok(StoredSchedule { schedule: serde_json::from_str(&record)?, record }))
            .collect()
    }

    /// Stores a schedule in place of `old`. Gives `None` if that is no longer what is stored.
    pub async fn put_schedule(
        &self,
        old: Option<&StoredSchedule>,
        schedule: Schedule,
    ) -> Result<Option<StoredSchedule>> {
        let due_at = match schedule.next_at.filter(|_| schedule.enabled) {
            _ if schedule.starting => Some(Timestamp::now().as_millisecond() + STARTING_MS),
            next_at => next_at.map(|at| at.as_millisecond()),
        };
        let record = serde_json::to_string(&schedule)?;
        let input = json!({ "id": schedule.id, "old": old.map(|old| &old.record), "new": record, "due_at": due_at });
        Ok(self.on_jobs::<bool>(&SWAP, &input).await?.then_some(StoredSchedule { schedule, record }))
    }

    /// False if it has changed since it was read.
    pub async fn delete_schedule(&self, old: &StoredSchedule) -> Result<bool> {
        self.on_jobs(&SWAP, &json!({ "id": old.schedule.id, "old": old.record })).await
    }
}
