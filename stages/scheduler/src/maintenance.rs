//! Slow, regular work on active jobs.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use seine_archive::Archive;
use seine_frontier::Frontier;
use seine_model::job::{JobId, JobState, JobStatus};
use seine_runtime::Context;
use tokio::time::{Instant, sleep};

use crate::{PAUSE_AFTER_ERROR, SharedState};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const LOOK_FOR_STALLED_EVERY: Duration = Duration::from_secs(30);
const COUNT_EVERY: Duration = Duration::from_secs(2);
const SAVE_EVERY: Duration = Duration::from_secs(10);

/// A lease that expires cannot reach the jobs' slot to give back the pages that it reserved, so that is done here.
pub async fn sweep_budgets(context: &Context, shared: &SharedState) -> Infallible {
    loop {
        shared.until_there_are_jobs().await;
        sleep(SWEEP_EVERY).await;
        let sweep = || async {
            let jobs = context.frontier.active_jobs().await?;
            let ids: Vec<&JobId> = jobs.iter().map(|stored| &stored.job.id).collect();
            context.frontier.sweep_budgets(&ids).await
        };
        context.failures.attempt(None, "cannot give back reserved pages", sweep).await;
    }
}

/// Lets a job go on by itself once a damaged key of it is mended.
///
/// Mostly it looks only at jobs that have had an error. But a stage can die before it has counted one, so now and then
/// it looks at all.
pub async fn retry_stalled_work(context: &Context, shared: &SharedState) -> Infallible {
    let Context { frontier, failures, .. } = context;
    let mut looked_at_all = Instant::now();
    loop {
        shared.until_there_are_jobs().await;
        sleep(PAUSE_AFTER_ERROR).await;
        let Some(jobs) = failures.attempt(None, "cannot read the jobs", || frontier.active_jobs()).await else {
            continue;
        };
        let looks_at_all = looked_at_all.elapsed() >= LOOK_FOR_STALLED_EVERY;
        if looks_at_all {
            looked_at_all = Instant::now();
        }
        for stored in jobs.iter().filter(|stored| looks_at_all || stored.errors.count > 0) {
            let id = &stored.job.id;
            failures.attempt(Some(id), "cannot retry stalled work", || frontier.retry_stalled(id)).await;
        }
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
pub async fn save_progress(context: &Context, archive: &Archive) -> Infallible {
    let Context { frontier, failures, .. } = context;
    loop {
        sleep(SAVE_EVERY).await;
        let Some(statuses) = failures.attempt(None, "cannot read the jobs", || running_jobs(frontier)).await else {
            continue;
        };
        for status in statuses {
            // An outage can hold this up for long, and what is saved must not be older than a change to the job.
            let save = || async {
                match frontier.job(&status.id).await? {
                    Some(stored) if stored.job.state == JobState::Running => archive.save_status(&status).await,
                    _ => Ok(()),
                }
            };
            failures.attempt(Some(&status.id), "cannot save the job's progress", save).await;
        }
    }
}

/// Without those whose counters are damaged, since the archive's older counts are better.
async fn running_jobs(frontier: &Frontier) -> Result<Vec<JobStatus>> {
    let mut jobs = frontier.active_jobs().await?;
    jobs.retain(|stored| stored.job.state == JobState::Running);
    let mut statuses = Vec::new();
    for (stored, counters) in jobs.iter().zip(frontier.counters_of_all(&jobs).await?) {
        if counters.damage.is_none() {
            statuses.push(counters.status(stored));
        }
    }
    Ok(statuses)
}
