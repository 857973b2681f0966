//! Changing a job, from its first update to its retirement.

use anyhow::Result;
use jiff::Timestamp;
use seine_model::job::{Job, JobId, JobState, LimitState};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::jobs::hosts::{self, HostChunk};
use crate::jobs::submit::SeedChunk;
use crate::script::{JobInput, NoOutput, Script, Swapped, script};
use crate::{Frontier, JobCounters, StoredJob, boxed};

static UPDATE: Script<UpdateInput<'static>, Swapped> = script!("jobs/update");
static REPLACE_RECORD: Script<ReplaceRecordInput<'static>, NoOutput> = script!("jobs/replace_record");
static RAISE_PROGRESS: Script<RaiseProgressInput<'static>, NoOutput> = script!("jobs/raise_progress");
static HEARTBEAT: Script<HeartbeatInput<'static>, NoOutput> = script!("jobs/heartbeat");
static COPY_TO_PARTITION: Script<PartitionCopy<'static>, PartDone> = script!("jobs/copy_to_partition");
static PRUNE: Script<PruneInput<'static>, PartDone> = script!("jobs/prune");
static RETIRE: Script<JobInput<'static>, NoOutput> = script!("jobs/retire");

#[derive(Serialize)]
struct UpdateInput<'a> {
    job: &'a JobId,
    version: u64,
    next_version: u64,
    record: String,
    chunks: &'a [SeedChunk],
    host_chunks: Vec<HostChunk>,
}

#[derive(Serialize)]
struct ReplaceRecordInput<'a> {
    job: &'a JobId,
    record: String,
    ran_ms: u64,
}

#[derive(Serialize)]
struct RaiseProgressInput<'a> {
    job: &'a JobId,
    version: u64,
    field: ProgressField,
    value: u64,
}

/// The fields of `StoredJob` that only ever rise.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ProgressField {
    Copied,
    SeedChunksSent,
}

#[derive(Serialize)]
struct HeartbeatInput<'a> {
    jobs: Vec<Heartbeat<'a>>,
}

#[derive(Serialize)]
struct Heartbeat<'a> {
    job: &'a JobId,
    is_running: bool,
    /// It is paused, or held by a quota.
    is_resting: bool,
    pages: u64,
}

/// What a partition must know of a job.
#[derive(Serialize)]
struct PartitionCopy<'a> {
    job: &'a JobId,
    version: u64,
    mode: &'static str,
    delay: u64,
    concurrency: u32,
    /// 0 for none.
    domain_cap: u64,
    /// 0 for none.
    max_pages: u64,
    /// A hash of the patterns.
    exclude: String,
    /// For a job that has been repaired, when it was made. Rows from any time since then may have been lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    repaired_since: Option<i64>,
    has_own_robots: bool,
}

#[derive(Serialize)]
struct PruneInput<'a> {
    job: &'a JobId,
    is_for_rebuild: bool,
}

/// The output of a script that does a bounded part of its work in each call.
#[derive(Deserialize)]
struct PartDone {
    is_done: bool,
}

/// A job's state and its limits in one word, as `lua/lib/jobs.lua` lists them.
fn mode_of(job: &Job) -> &'static str {
    if job.state.has_ended() {
        return "ended";
    }
    if job.state == JobState::Paused || job.rebuilds.due.is_some() {
        return "paused";
    }
    match job.limit_state {
        LimitState::Open => "open",
        LimitState::Held => "held",
        LimitState::Closing => "closing",
        LimitState::Stopped => "stopped",
    }
}

/// A Redis that has lost writes would give the same numbers again, which caches and partitions may still have for other
/// contents. So a job that is to be rebuilt counts on from the time in milliseconds.
fn version_after(version: u64, job: &Job) -> u64 {
    let least = if job.rebuilds.due.is_some() { Timestamp::now().as_millisecond().unsigned_abs() } else { 0 };
    least.max(version + 1)
}

impl Frontier {
    /// Makes every change to a job. Gives `None` if the job has changed since `stored` was read.
    pub async fn update_job(&self, stored: &StoredJob, change: impl FnOnce(&mut Job)) -> Result<Option<StoredJob>> {
        self.update_with_seeds(stored, change, &[]).await
    }

    /// The seeds are appended in the same step, so that the job cannot end without them.
    pub(super) async fn update_with_seeds(
        &self,
        stored: &StoredJob,
        change: impl FnOnce(&mut Job),
        chunks: &[SeedChunk],
    ) -> Result<Option<StoredJob>> {
        let mut job = stored.job.changed(Timestamp::now(), change)?;
        let host_chunks = hosts::take_overflow(&mut job);
        let record = serde_json::to_string(&job)?;
        let next_version = version_after(stored.version, &job);
        let input = UpdateInput { job: &job.id, version: stored.version, next_version, record, chunks, host_chunks };
        if !self.on_jobs(&UPDATE, &input).await?.is_changed {
            return Ok(None);
        }
        let seed_chunks = stored.seed_chunks + chunks.len() as u64;
        Ok(Some(StoredJob { job, version: next_version, seed_chunks, ..stored.clone() }))
    }

    /// Stores an ended job in place of a record that cannot be read, so that a scheduler can retire it.
    #[boxed]
    pub async fn replace_unreadable_job(&self, ended: &Job, ran_ms: u64) -> Result<StoredJob> {
        let input = ReplaceRecordInput { job: &ended.id, record: serde_json::to_string(ended)?, ran_ms };
        self.on_jobs(&REPLACE_RECORD, &input).await?;
        self.known_job(&ended.id).await
    }

    /// Brings the partitions' copies of a job up to date.
    #[boxed]
    pub async fn copy_job(&self, stored: &StoredJob) -> Result<()> {
        let job = &stored.job;
        let copy = PartitionCopy {
            job: &job.id,
            version: stored.version,
            mode: mode_of(job),
            delay: job.options.delay.millis(),
            concurrency: job.options.concurrency,
            domain_cap: job.options.max_pages_per_domain.unwrap_or(0),
            max_pages: job.options.max_pages.unwrap_or(0),
            exclude: format!("{:x}", xxh3_64(&serde_json::to_vec(&job.options.exclude)?)),
            repaired_since: job.rebuilds.last_repair.map(|_| job.created_at.as_millisecond()),
            has_own_robots: job.options.has_own_robots(),
        };
        self.repeat_until_done(&COPY_TO_PARTITION, &copy).await?;
        self.raise_progress(stored, ProgressField::Copied, stored.version).await
    }

    pub(super) async fn raise_progress(&self, stored: &StoredJob, field: ProgressField, value: u64) -> Result<()> {
        let input = RaiseProgressInput { job: &stored.job.id, version: stored.version, field, value };
        self.on_jobs(&RAISE_PROGRESS, &input).await?;
        Ok(())
    }

    /// Says that a scheduler runs, and keeps these jobs' running times. A running job needs it every second or so.
    #[boxed]
    pub async fn heartbeat(&self, jobs: &[(&StoredJob, &JobCounters)]) -> Result<()> {
        let mut beats = Vec::with_capacity(jobs.len());
        for (stored, counters) in jobs {
            let job = &stored.job;
            let is_resting = job.state == JobState::Paused || job.limit_state == LimitState::Held;
            let is_running = job.state == JobState::Running && !is_resting;
            beats.push(Heartbeat { job: &job.id, is_running, is_resting, pages: counters.counts.pages });
        }
        self.on_jobs(&HEARTBEAT, &HeartbeatInput { jobs: beats }).await?;
        Ok(())
    }

    /// Frees what an ended job holds, all but its record and counters.
    #[boxed]
    pub async fn retire(&self, job: &JobId) -> Result<()> {
        self.prune(job, false).await?;
        self.on_jobs(&RETIRE, &JobInput { job }).await?;
        Ok(())
    }

    pub(crate) async fn prune(&self, job: &JobId, is_for_rebuild: bool) -> Result<()> {
        self.repeat_until_done(&PRUNE, &PruneInput { job, is_for_rebuild }).await
    }

    async fn repeat_until_done<I: Serialize>(&self, script: &Script<I, PartDone>, input: &I) -> Result<()> {
        loop {
            let partitions = self.on_every_partition(script, input).await?;
            if partitions.iter().all(|partition| partition.is_done) {
                return Ok(());
            }
        }
    }
}
