//! Keeping only the heads of long queues in Redis.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use seine_archive::Archive;
use seine_frontier::JobCounters;
use seine_frontier::spill::{BlockLocation, SealedBlock, StoredBlock, WantedBlock};
use seine_model::job::JobId;
use seine_runtime::{Context, crash_point};
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use crate::job_table::KnownJob;
use crate::{PAUSE_AFTER_ERROR, SharedState, job_span};

const EVERY: Duration = Duration::from_millis(25);
/// Spilling goes on to this part of `max_queued`, so that it makes few large files and not many small ones.
const LOW_WATER: f64 = 0.8;
/// A job over dedup's high-water mark gives up a fifth of its URLs, whatever this scheduler's `max_queued` says.
const HIGH_WATER_PARTS: u64 = 5;
/// After so many the plan is made anew, so that no refill waits long.
const SEALS_A_PLAN: usize = 4;
/// Bounds the blocks of one job that are in memory.
const REFILLS_AT_ONCE: usize = 8;

/// What is to be done for one job.
pub struct SpillTask {
    pub job: JobId,
    urls_in_redis: u64,
    /// URLs that should leave Redis. Zero still stores the blocks that another scheduler has left sealed.
    to_spill: Option<u64>,
    wants_refill: bool,
    is_suspended: bool,
}

fn urls_in_redis(counters: &JobCounters) -> u64 {
    counters.unfinished - counters.spilled
}

/// The excess comes from the jobs that hold the most, so that small jobs are left alone.
pub fn plan(jobs: &[Rc<KnownJob>], max_queued: u64, is_redis_full: bool) -> Vec<SpillTask> {
    let mut jobs: Vec<&KnownJob> =
        jobs.iter().map(Rc::as_ref).filter(|job| !job.stored.job.state.has_ended()).collect();
    jobs.sort_by_key(|job| Reverse(urls_in_redis(&job.counters)));
    let total: u64 = jobs.iter().map(|job| urls_in_redis(&job.counters)).sum();
    // A Redis that is full holds too many, whatever the setting says.
    let most = if is_redis_full { max_queued.min(total.saturating_sub(1)) } else { max_queued };
    let mut excess = if total > most { total - (LOW_WATER * most as f64) as u64 } else { 0 };

    let mut tasks = Vec::new();
    for KnownJob { stored, counters, .. } in jobs {
        let urls_in_redis = urls_in_redis(counters);
        let mut urls = if counters.long_queues > 0 { excess.min(urls_in_redis) } else { 0 };
        excess -= urls;
        if counters.over_high_water_mark > 0 {
            urls = urls.max(urls_in_redis.div_ceil(HIGH_WATER_PARTS));
        }
        let must_spill = urls > 0 || counters.sealed > 0 || counters.over_high_water_mark > 0;
        let wants_refill = counters.refill_candidates > 0;
        if must_spill || wants_refill {
            tasks.push(SpillTask {
                job: stored.job.id.clone(),
                urls_in_redis,
                to_spill: must_spill.then_some(urls),
                wants_refill,
                is_suspended: stored.errors.is_suspended,
            });
        }
    }
    tasks
}

pub async fn run(context: &Context, archive: &Archive, shared: &SharedState) -> Infallible {
    // Jobs with an error, which are tried only at a slow pace.
    let mut paused_at: HashMap<JobId, Instant> = HashMap::new();
    loop {
        shared.until_there_are_jobs().await;
        sleep(EVERY).await;
        paused_at.retain(|_, at| at.elapsed() < PAUSE_AFTER_ERROR);
        let mut tasks = shared.spill_plan.take();
        tasks.retain(|task| !paused_at.contains_key(&task.job));
        if tasks.is_empty() {
            continue;
        }
        let attempts = tasks.iter().map(|task| {
            let work = || carry_out(context, archive, task).instrument(job_span(&task.job));
            context.failures.attempt(Some(&task.job), "cannot spill or refill queues", work)
        });
        for (task, result) in tasks.iter().zip(join_all(attempts).await) {
            if result.is_none() || task.is_suspended {
                paused_at.insert(task.job.clone(), Instant::now());
            }
        }
        // A plan that was made meanwhile counts URLs that have now gone.
        shared.spill_plan.take();
    }
}

async fn carry_out(context: &Context, archive: &Archive, task: &SpillTask) -> Result<()> {
    if task.wants_refill {
        refill(context, archive, &task.job).await?;
    }
    let Some(wanted) = task.to_spill else { return Ok(()) };
    let mut spilled = 0;
    for _ in 0..SEALS_A_PLAN {
        let share = (wanted - spilled) as f64 / (task.urls_in_redis - spilled).max(1) as f64;
        let urls = spill(context, archive, &task.job, share).await?;
        spilled += urls;
        if urls == 0 || spilled >= wanted {
            break;
        }
    }
    Ok(())
}

/// Gives the number of URLs that it has stored.
async fn spill(context: &Context, archive: &Archive, job: &JobId, share: f64) -> Result<u64> {
    let sealed = context.frontier.seal(job, share).await?;
    if sealed.is_empty() {
        return Ok(0);
    }
    crash_point("scheduler.sealed");
    let encoded: Vec<Vec<u8>> = sealed.iter().map(SealedBlock::encode).collect::<Result<_>>()?;
    let (file, spans) = archive.store_spill_blocks(job, &encoded).await?;
    let mut stored = Vec::new();
    for (block, (offset, length)) in sealed.into_iter().zip(spans) {
        let location = BlockLocation { file: file.clone(), offset, length, urls: block.urls() };
        stored.push(StoredBlock { block, location });
    }
    crash_point("scheduler.block_stored");
    context.frontier.note_stored(job, &stored).await?;
    Ok(stored.iter().map(|stored| stored.location.urls as u64).sum())
}

async fn refill(context: &Context, archive: &Archive, job: &JobId) -> Result<()> {
    let wanted = context.frontier.wanted_blocks(job).await?;
    if wanted.is_empty() {
        return Ok(());
    }
    let refills = wanted.iter().map(|block| refill_block(context, archive, job, block));
    stream::iter(refills).buffer_unordered(REFILLS_AT_ONCE).try_collect::<()>().await?;
    crash_point("scheduler.refilled");
    context.bus.wake_all(context.frontier.partitions()).await;
    Ok(())
}

async fn refill_block(context: &Context, archive: &Archive, job: &JobId, wanted: &WantedBlock) -> Result<()> {
    let BlockLocation { file, offset, length, urls } = &wanted.location;
    let block = archive.read_spill_block(job, file, *offset, *length).await?;
    crash_point("scheduler.block_read");
    if !context.frontier.refill(job, wanted, &block).await? {
        let domain = &wanted.domain;
        tracing::error!(
            domain,
            "{urls} URLs of {domain} in job {job} stay unvisited: queues/{file}.gz is missing or damaged"
        );
        context.frontier.count_dead_letter(job, &format!("queues.{file}"), true).await?;
    }
    Ok(())
}
