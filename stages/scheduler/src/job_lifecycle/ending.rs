//! A job's end: deciding on it once the pipeline has drained, and then storing it and freeing the job's state.

use anyhow::Result;
use jiff::Timestamp;
use seine_frontier::{Frontier, JobCounters, StoredJob};
use seine_model::job::{END, Job, JobState, RebuildCause};
use seine_model::row::Cause;
use seine_model::url;
use seine_recovery::Recovery;
use seine_runtime::{Context, crash_point};
use tokio::time::sleep;

use super::end_state;
use crate::{PAUSE_AFTER_ERROR, audits, renderer_watch};

/// If so many repairs have not made a job's rows match its counts, another one will not.
const MOST_REPAIRS: u32 = 3;

/// Ends a job that had nothing queued or leased at `before`, if its messages that are under way bring nothing new.
pub async fn finish_if_drained(recovery: Recovery<'_>, stored: &StoredJob, before: &JobCounters) -> Result<()> {
    let Recovery { frontier, bus, .. } = recovery;
    let id = &stored.job.id;
    bus.drain_discovery(id).await?;
    // Looking here spares the archiver a flush each time that a crawl is between two pages.
    if has_changed(frontier, stored, before).await? {
        return Ok(());
    }
    audits::top_up_at_end(recovery, &stored.job, before.counts.pages).await?;
    bus.flush_and_drain(id).await?;
    // Links that a damaged key has kept out are in no counter.
    if frontier.retry_stalled(id).await? {
        sleep(PAUSE_AFTER_ERROR).await;
        return Ok(());
    }
    if has_changed(frontier, stored, before).await? {
        return Ok(());
    }
    // A dead letter leaves a row without its parts, and `seine replay dead` is what mends that.
    let is_whole = frontier.known_job(id).await?.dead > 0 || recovery.rows_match(id, &before.counts).await?;
    if has_changed(frontier, stored, before).await? {
        return Ok(());
    }
    if recovery.has_nats_lost_messages().await? {
        sleep(PAUSE_AFTER_ERROR).await;
        return Ok(());
    }
    if !is_whole && stored.job.rebuilds.failed_checks < MOST_REPAIRS {
        let cause = RebuildCause::RowsDisagree;
        let repair = |job: &mut Job| {
            job.rebuilds.failed_checks += 1;
            job.rebuilds.request(cause);
        };
        if frontier.update_job(stored, repair).await?.is_some() {
            tracing::warn!("job {id} is repaired from the archive: {cause}");
        }
        return Ok(());
    }

    let (state, reason) = if !is_whole {
        (JobState::Failed, Some("its rows do not match its counts, even after repairs: run `seine verify`".to_owned()))
    } else if is_behind_bot_wall(frontier, stored, before).await? {
        (JobState::Blocked, before.bot_wall.clone())
    } else {
        end_state::of(&stored.job, before)
    };
    // Whoever sees the job's end finds all of its pages in the owner's usage.
    frontier.sweep_budgets(&[&stored.job]).await?;
    crash_point("scheduler.drained");
    let end = |job: &mut Job| {
        job.state = state;
        job.reason = reason;
        job.ended_at = Some(Timestamp::now());
    };
    frontier.update_job(stored, end).await?;
    Ok(())
}

async fn has_changed(frontier: &Frontier, stored: &StoredJob, before: &JobCounters) -> Result<bool> {
    let now = frontier.counters(stored).await?;
    Ok(now.changes != before.changes || now.damage.is_some())
}

/// Whether the job has met a bot wall, and either no page got past one or every seed's domain is now blocked by one.
async fn is_behind_bot_wall(frontier: &Frontier, stored: &StoredJob, counters: &JobCounters) -> Result<bool> {
    if counters.bot_wall.is_none() {
        return Ok(false);
    }
    if counters.reached == 0 && stored.job.continues.is_none() {
        return Ok(true);
    }
    for number in 0..stored.seed_chunks {
        let seeds = frontier.seed_chunk(&stored.job.id, number).await?;
        let domains: Vec<&str> = seeds.iter().map(|seed| url::domain(&seed.url)).collect();
        for status in frontier.domain_statuses(&domains).await? {
            if status.block.is_none_or(|block| block.cause != Cause::BotWall) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Stores an ended job's status, announces its end, and frees what it no longer needs.
pub async fn retire(context: &Context, recovery: Recovery<'_>, stored: &StoredJob) -> Result<()> {
    let Recovery { frontier, bus, archive } = recovery;
    let id = &stored.job.id;
    // It has ended before its rebuild was done, and still needs the counters of its rows.
    if stored.job.rebuilds.due.is_some() && !recovery.rebuild(id).await? {
        return Ok(());
    }
    // Every other end comes after the pipeline has drained.
    if stored.job.state == JobState::Cancelled {
        bus.drain_discovery(id).await?;
        bus.flush_and_drain(id).await?;
    }
    let Some(stored) = frontier.job(id).await?.filter(|stored| stored.active) else { return Ok(()) };
    let mut counters = frontier.counters(&stored).await?;
    // A job that has failed has a warning of the cause.
    if stored.job.options.renders() && stored.job.state != JobState::Failed {
        renderer_watch::add_unrendered_pages(frontier, id, &mut counters.findings).await?;
    }
    let status = counters.status(&stored);
    crash_point("scheduler.ended");
    archive.save_status(&status).await?;
    crash_point("scheduler.end_stored");
    // A dead letter may need its body again.
    if stored.dead == 0 {
        archive.clear_offloaded_bodies(id).await?;
    }
    if stored.job.options.body_limit().is_some() {
        context.failures.attempt(Some(id), "cannot clear unfinished uploads", || archive.clear_uploads(id)).await;
    }
    if stored.job.options.since_job.is_some() {
        archive.clear_previous_captures(id).await?;
    }
    if stored.job.options.needs_browser() {
        bus.purge_browser_tasks(id).await?;
        archive.clear_kept_responses(id).await?;
    }
    archive.clear_spill_blocks(id).await?;
    // A completed job announces every tenth that it has not yet, and any other job only its end.
    let first_event = if status.state == JobState::Completed { 1 } else { END };
    let announce = || frontier.announce(&status, first_event..=END);
    context.failures.attempt(Some(id), "cannot announce the job's end", announce).await;
    frontier.sweep_budgets(&[&stored.job]).await?;
    frontier.retire(id).await
}
