//! Keeping only the heads of long queues in Redis.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use seine_archive::Archive;
use seine_frontier::JobCounters;
use seine_frontier::spill::{Place, Sealed};
use seine_model::job::JobId;
use seine_runtime::{Context, crash_point, retry_transient};
use tokio::time::sleep;

use crate::Board;

const EVERY: Duration = Duration::from_millis(25);
/// Spilling goes on to this part of the mark, so that it makes few large files and not many small ones.
const LOW_WATER: f64 = 0.8;
/// A crowded job gives up a fifth of its URLs, whatever this scheduler's own mark says.
const CROWDED_PARTS: u64 = 5;
/// Before the plan is made anew, so that no refill waits long.
const SEALS_A_PLAN: usize = 4;
/// Bounds the blocks of one job that are in memory.
const REFILLS_AT_ONCE: usize = 8;

/// What is to be done for one job.
pub struct Task {
    job: JobId,
    held: u64,
    /// URLs that should leave Redis. Zero still stores the blocks that another scheduler has left sealed.
    to_spill: Option<u64>,
    is_hungry: bool,
}

/// The excess comes from the jobs that hold the most, so that small jobs are left alone.
pub fn plan<'a>(jobs: impl Iterator<Item = (&'a JobId, &'a JobCounters)>, mark: u64) -> Vec<Task> {
    let mut jobs: Vec<_> = jobs.map(|(job, tally)| (tally.unfinished - tally.spilled, job, tally)).collect();
    jobs.sort_by_key(|(held, ..)| Reverse(*held));
    let total: u64 = jobs.iter().map(|(held, ..)| held).sum();
    let mut excess = if total > mark { total - (LOW_WATER * mark as f64) as u64 } else { 0 };
    let tasks = jobs.into_iter().map(|(held, job, tally)| {
        let share = if tally.long_queues > 0 { excess.min(held) } else { 0 };
        excess -= share;
        let urls = if tally.crowded > 0 { share.max(held.div_ceil(CROWDED_PARTS)) } else { share };
        let to_spill = (urls + tally.sealed + tally.crowded > 0).then_some(urls);
        Task { job: job.clone(), held, to_spill, is_hungry: tally.hungry > 0 }
    });
    tasks.filter(|task| task.to_spill.is_some() || task.is_hungry).collect()
}

pub async fn run(context: &Context, archive: &Archive, board: &Board) -> Infallible {
    loop {
        board.until_there_are_jobs().await;
        sleep(EVERY).await;
        let tasks = board.spills.take();
        join_all(tasks.iter().map(|task| retry_transient(|| carry_out(context, archive, task)))).await;
        // A plan that was made meanwhile counts URLs that have now gone.
        if !tasks.is_empty() {
            board.spills.take();
        }
    }
}

async fn carry_out(context: &Context, archive: &Archive, task: &Task) -> Result<()> {
    if task.is_hungry {
        refill(context, archive, &task.job).await?;
    }
    let (Some(wanted), mut spilled) = (task.to_spill, 0) else { return Ok(()) };
    for _ in 0..SEALS_A_PLAN {
        let share = (wanted - spilled) as f64 / (task.held - spilled).max(1) as f64;
        let urls = spill(context, archive, &task.job, share).await?;
        spilled += urls;
        if urls == 0 || spilled >= wanted {
            break;
        }
    }
    Ok(())
}

/// Gives the number of URLs that it has stored.
async fn spill(Context { frontier, .. }: &Context, archive: &Archive, job: &JobId, share: f64) -> Result<u64> {
    let sealed = frontier.seal(job, share).await?;
    if sealed.is_empty() {
        return Ok(0);
    }
    crash_point("scheduler.sealed");
    let (file, spans) =
        archive.store_spill_blocks(job, &sealed.iter().map(Sealed::encode).collect::<Result<Vec<_>>>()?).await?;
    let placed = sealed.into_iter().zip(spans).map(|(block, (offset, length))| {
        let place = Place { file: file.clone(), offset, length, urls: block.urls() };
        (block, place)
    });
    let placed: Vec<_> = placed.collect();
    crash_point("scheduler.block_stored");
    frontier.note_stored(job, &placed).await?;
    Ok(placed.iter().map(|(_, place)| place.urls as u64).sum())
}

async fn refill(Context { frontier, bus, .. }: &Context, archive: &Archive, job: &JobId) -> Result<()> {
    let wanted = frontier.wanted_blocks(job).await?;
    let refills = wanted.iter().map(async |wanted| {
        let Place { file, offset, length, urls } = &wanted.place;
        let block = archive.read_spill_block(job, file, *offset, *length).await?;
        crash_point("scheduler.block_read");
        if !frontier.refill(job, wanted, &block).await? {
            tracing::error!(
                "{urls} URLs of {} in job {job} stay unvisited: queues/{file}.gz is missing or damaged",
                wanted.domain
            );
            frontier.count_dead_letter(job, &format!("queues.{file}"), true).await?;
        }
        anyhow::Ok(())
    });
    stream::iter(refills).buffer_unordered(REFILLS_AT_ONCE).try_collect::<()>().await?;
    if !wanted.is_empty() {
        crash_point("scheduler.refilled");
        bus.wake_all(frontier.partitions()).await;
    }
    Ok(())
}
