//! Slow, regular work on active jobs.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use seine_archive::Archive;
use seine_bus::SpoolCleaner;
use seine_frontier::Frontier;
use seine_model::job::{JobId, JobState};
use seine_runtime::Context;
use tokio::time::{Instant, sleep};

use crate::{PAUSE_AFTER_ERROR, SharedState};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const CLEAN_SPOOL_EVERY: Duration = Duration::from_millis(250);
const CLEAN_IDLE_SPOOL_EVERY: Duration = Duration::from_secs(3);
const WATCH_MEMORY_EVERY: Duration = Duration::from_secs(1);
const COUNT_EVERY: Duration = Duration::from_secs(2);
const SAVE_EVERY: Duration = Duration::from_secs(10);
const SPREAD_EVERY: Duration = Duration::from_secs(300);
/// Only its running time has changed.
const SAVE_IDLE_EVERY: Duration = Duration::from_secs(600);

/// A server that was away comes back leading nothing, so this is done again and again.
pub async fn spread_leaders(context: &Context) -> Infallible {
    loop {
        context.failures.attempt(None, "cannot spread the shards' leaders", || context.bus.spread_leaders()).await;
        sleep(SPREAD_EVERY).await;
    }
}

pub async fn clean_spool(context: &Context, shared: &SharedState) -> Infallible {
    let mut cleaner = SpoolCleaner::default();
    loop {
        sleep(if shared.has_jobs() { CLEAN_SPOOL_EVERY } else { CLEAN_IDLE_SPOOL_EVERY }).await;
        // The other loops tell of an outage, and pages go through NATS once the spool is full.
        if let Err(error) = cleaner.clean(&context.bus).await {
            tracing::debug!("{error:#}");
        }
    }
}

/// A partition cannot reach the jobs' slot to count the pages that it has used or give back the others, so that is done here.
pub async fn sweep_budgets(context: &Context, shared: &SharedState) -> Infallible {
    let mut swept_at = Instant::now();
    let mut round: usize = 0;
    loop {
        shared.until_there_are_jobs().await;
        sleep(SWEEP_EVERY).await;
        let started = Instant::now();
        let mut jobs = shared.jobs.borrow().jobs();
        // The end of a lease changes its job's counters. A block that is granted after that does not, so one other
        // job is swept in turn.
        round += 1;
        let in_turn = round.checked_rem(jobs.len()).map(|index| jobs[index].id().clone());
        jobs.retain(|job| job.is_busy() || job.changed_at >= swept_at || Some(job.id()) == in_turn.as_ref());
        let jobs: Vec<_> = jobs.iter().map(|job| &job.stored.job).collect();
        let sweep = || context.frontier.sweep_budgets(&jobs);
        if context.failures.attempt(None, "cannot give back reserved pages", sweep).await.is_some() {
            swept_at = started;
        }
    }
}

/// Lets a job go on by itself once a damaged key of it is mended.
///
/// It looks at the jobs that have had an error. But a stage can die before it has counted one, so each round also looks
/// at one other job in turn.
pub async fn retry_stalled_work(context: &Context, shared: &SharedState) -> Infallible {
    let Context { frontier, failures, .. } = context;
    let mut round = 0;
    loop {
        shared.until_there_are_jobs().await;
        sleep(PAUSE_AFTER_ERROR).await;
        round += 1;
        let jobs = shared.jobs.borrow().jobs();
        for (index, job) in jobs.iter().enumerate() {
            if job.stored.errors.count > 0 || index == round % jobs.len() {
                let id = job.id();
                failures.attempt(Some(id), "cannot retry stalled work", || frontier.retry_stalled(id)).await;
            }
        }
    }
}

pub async fn watch_memory(context: &Context, shared: &SharedState) -> Infallible {
    loop {
        shared.until_there_are_jobs().await;
        sleep(WATCH_MEMORY_EVERY).await;
        let is_full =
            context.failures.attempt(None, "cannot check Redis's memory", || context.frontier.is_full()).await;
        shared.is_redis_full.set(is_full == Some(true));
    }
}

pub async fn count_domains(context: &Context, shared: &SharedState) -> Infallible {
    loop {
        sleep(COUNT_EVERY).await;
        if !shared.has_jobs() {
            shared.gauges.set_domains(&[]);
            continue;
        }
        let count = || context.frontier.partition_stats();
        if let Some(partitions) = context.failures.attempt(None, "cannot count the domains", count).await {
            shared.gauges.set_domains(&partitions);
        }
    }
}

/// This lets `seine status` give recent counts when no server runs.
pub async fn save_progress(context: &Context, archive: &Archive, shared: &SharedState) -> Infallible {
    let mut saved_at: HashMap<JobId, Instant> = HashMap::new();
    loop {
        sleep(SAVE_EVERY).await;
        saved_at.retain(|_, at| at.elapsed() < SAVE_IDLE_EVERY);
        let jobs = shared.jobs.borrow().jobs();
        for job in jobs {
            let id = job.id();
            let is_saved = saved_at.get(id).is_some_and(|at| *at > job.changed_at);
            if job.stored.job.state == JobState::Running && !is_saved {
                saved_at.insert(id.clone(), Instant::now());
                let save = || save_if_running(&context.frontier, archive, id);
                context.failures.attempt(Some(id), "cannot save the job's progress", save).await;
            }
        }
    }
}

/// It reads the job anew, since an outage can hold this up for long, and what is saved must not be older than a change.
async fn save_if_running(frontier: &Frontier, archive: &Archive, id: &JobId) -> Result<()> {
    let Some(stored) = frontier.job(id).await? else { return Ok(()) };
    let counters = frontier.counters(&stored).await?;
    // If the counters are damaged or being rebuilt, the archive's older counts are better.
    if stored.job.state == JobState::Running && counters.damage.is_none() && stored.job.rebuilds.due.is_none() {
        archive.save_status(&counters.status(&stored)).await?;
    }
    Ok(())
}
