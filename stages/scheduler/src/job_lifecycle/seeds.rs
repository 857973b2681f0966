//! Sending a job's seeds to dedup, a chunk at a time.

use std::time::Duration;

use anyhow::Result;
use seine_archive::Archive;
use seine_frontier::StoredJob;
use seine_model::failure::is_transient;
use seine_model::job::{Job, JobId};
use seine_model::message::{LinkGroup, Links};
use seine_model::topology::{LINKS, SEEDS, Stage};
use seine_runtime::{Context, crash_point};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

/// Chunks of seeds that may wait for dedup.
const MAX_BACKLOG: u64 = 8;
/// So few seeds are no import, and need not wait behind one.
const FEW_SEEDS: usize = 100;
const PAUSE_FOR_DEDUP: Duration = Duration::from_millis(25);

/// While dedup is behind, it only waits a moment.
pub async fn send_next_chunk(context: &Context, archive: &Archive, stored: &StoredJob) -> Result<()> {
    let Context { frontier, bus, .. } = context;
    let job = &stored.job.id;
    let number = stored.seed_chunks_sent;
    if number == 0 {
        prepare_recrawl(archive, &stored.job).await?;
    }
    let seeds = frontier.seed_chunk(job, number).await?;
    let is_import = seeds.len() > FEW_SEEDS;
    // The first chunk always goes, so that every job gets started.
    if is_import && number > 0 && bus.lag(SEEDS.consumer(Stage::Dedup)).await?.waiting >= MAX_BACKLOG {
        sleep(PAUSE_FOR_DEDUP).await;
        return Ok(());
    }
    let stream = if is_import { SEEDS } else { LINKS };
    let groups = LinkGroup::of_seeds(&format!("seeds.{number}"), &seeds, stored.job.options.renders());
    bus.publish_all(&stream, job, &groups, |job, groups| Links { job, groups }).await?;
    crash_point("scheduler.seeds_sent");
    frontier.mark_seed_chunks_sent(stored, number + 1).await
}

/// This runs on a thread of its own, since it reads every row of the earlier job.
async fn prepare_recrawl(archive: &Archive, job: &Job) -> Result<()> {
    let Some(since) = job.options.since_job.clone().and_then(|id| JobId::try_from(id).ok()) else { return Ok(()) };
    let archive = archive.clone();
    let id = job.id.clone();
    let runtime = Handle::current();
    match spawn_blocking(move || runtime.block_on(archive.prepare_previous_captures(&id, &since))).await? {
        Err(error) if !is_transient(&error) => {
            tracing::warn!("job {} fetches every page in full: {error:#}", job.id);
            Ok(())
        }
        result => result,
    }
}
