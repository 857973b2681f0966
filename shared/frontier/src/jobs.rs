//! Reading and changing jobs.

use anyhow::{Context, Result};
use jiff::Timestamp;
use seine_model::job::{Job, JobId, JobState, LimitState};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::json;

use crate::script::{Script, script};
use crate::submit::Chunk;
use crate::{Frontier, JobCounters};

static READ: Script = script!("jobs": "read");
static UPDATE: Script = script!("jobs": "update");
static ADVANCE: Script = script!("jobs": "advance");
static TEND: Script = script!("jobs": "tend");
static RETIRE: Script = script!("jobs": "retire");
static DEAD: Script = script!("jobs": "dead");
static SUSPECT: Script = script!("jobs": "suspect");
static COPY: Script = script!("partition": "copy");
static PRUNE: Script = script!("partition": "prune");

#[derive(Clone, Debug, Deserialize)]
pub struct StoredJob {
    #[serde(rename = "record", deserialize_with = "from_json")]
    pub job: Job,
    /// Rises with every change to `job`. It is also the epoch of the job's input.
    pub version: u64,
    /// The version that every partition has.
    pub copied: u64,
    pub seed_chunks: u64,
    pub seed_chunks_sent: u64,
    /// Of `max_pages`.
    pub pages_used: u64,
    pub ran_ms: u64,
    /// Since a scheduler last looked at the job.
    #[serde(rename = "untended_ms")]
    pub since_heartbeat_ms: u64,
    /// The running time and the pages of ten to twenty seconds ago.
    pub mark_ms: u64,
    pub mark_pages: u64,
    pub dead: u64,
    /// False once the job has ended and its end is in the archive.
    pub active: bool,
}

fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Job, D::Error> {
    serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

impl Frontier {
    pub async fn job(&self, id: &JobId) -> Result<Option<StoredJob>> {
        Ok(self.read(("ids", [id])).await?.pop())
    }

    /// For a job that must exist.
    pub async fn known_job(&self, id: &JobId) -> Result<StoredJob> {
        self.job(id).await?.with_context(|| format!("Redis has no job {id}"))
    }

    pub async fn newest_job(&self) -> Result<Option<StoredJob>> {
        Ok(self.read(["newest"]).await?.pop())
    }

    pub async fn active_jobs(&self) -> Result<Vec<StoredJob>> {
        self.read(["active"]).await
    }

    async fn read(&self, query: impl Serialize) -> Result<Vec<StoredJob>> {
        self.on_jobs(&READ, &query).await
    }

    /// Makes every change to a job. Gives `None` if the job has changed since `stored` was read.
    pub async fn update_job(&self, stored: &StoredJob, change: impl FnOnce(&mut Job)) -> Result<Option<StoredJob>> {
        self.update_with_seeds(stored, change, &[]).await
    }

    /// The seeds are appended in the same step, so that the job cannot end without them.
    pub(crate) async fn update_with_seeds(
        &self,
        stored: &StoredJob,
        change: impl FnOnce(&mut Job),
        chunks: &[Chunk],
    ) -> Result<Option<StoredJob>> {
        let job = stored.job.changed(Timestamp::now(), change)?;
        let record = serde_json::to_string(&job)?;
        let input = json!({ "job": job.id, "version": stored.version, "record": record, "chunks": chunks });
        let changed: bool = self.on_jobs(&UPDATE, &input).await?;
        let (version, seed_chunks) = (stored.version + 1, stored.seed_chunks + chunks.len() as u64);
        Ok(changed.then(|| StoredJob { job, version, seed_chunks, ..stored.clone() }))
    }

    /// Brings the partitions' copies of a job up to date.
    pub async fn copy_job(&self, stored: &StoredJob) -> Result<()> {
        let Job { id, state, limit_state, options, .. } = &stored.job;
        let mode = match (state, limit_state) {
            _ if state.has_ended() => "ended",
            (JobState::Paused, _) => "paused",
            (_, LimitState::Open) => "open",
            (_, LimitState::Held) => "held",
            (_, LimitState::Closing) => "closing",
            (_, LimitState::Stopped) => "stopped",
        };
        let input = json!({
            "job": id,
            "version": stored.version,
            "mode": mode,
            "delay": options.delay.millis(),
            "concurrency": options.concurrency,
            "domain_cap": options.max_pages_per_domain.unwrap_or(0),
        });
        self.until_done(&COPY, &input).await?;
        self.advance(id, "copied", stored.version).await
    }

    pub(crate) async fn advance(&self, id: &JobId, mark: &str, value: u64) -> Result<()> {
        self.on_jobs::<bool>(&ADVANCE, &(id, mark, value)).await?;
        Ok(())
    }

    /// Keeps the jobs' running times. Schedulers call it several times a second.
    pub async fn tend(&self, jobs: &[StoredJob], all_counters: &[JobCounters]) -> Result<()> {
        let input: Vec<_> = jobs
            .iter()
            .zip(all_counters)
            .map(|(it, tally)| {
                (
                    &it.job.id,
                    it.job.state == JobState::Running && it.job.limit_state != LimitState::Held,
                    tally.counts.pages,
                )
            })
            .collect();
        self.on_jobs::<bool>(&TEND, &input).await?;
        Ok(())
    }

    /// Frees what an ended job holds, all but its record and counters.
    pub async fn retire(&self, id: &JobId) -> Result<()> {
        self.until_done(&PRUNE, id).await?;
        self.on_jobs::<bool>(&RETIRE, id).await?;
        Ok(())
    }

    async fn until_done(&self, script: &Script, input: &impl Serialize) -> Result<()> {
        while self.on_every_partition::<bool>(script, input).await?.contains(&false) {}
        Ok(())
    }

    pub async fn count_dead_letter(&self, job: &JobId, name: &str, is_dead: bool) -> Result<()> {
        self.on_jobs::<bool>(&DEAD, &(job, name, is_dead)).await?;
        Ok(())
    }

    /// Notes that an attempt on a message begins, and says how many others began and never ended.
    pub async fn begin_attempt(&self, name: &str, attempt: &str) -> Result<u32> {
        self.on_jobs(&SUSPECT, &(name, attempt)).await
    }

    pub async fn clear_attempts(&self, name: &str) -> Result<()> {
        self.on_jobs::<u32>(&SUSPECT, &[name]).await?;
        Ok(())
    }
}
