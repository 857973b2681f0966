//! Announcing each tenth of a job's work. Its end is announced when it is retired.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use seine_frontier::{JobCounters, StoredJob};
use seine_model::job::{END, JobId, JobState, percent};
use seine_rules::audits::wanted_a_band;
use seine_runtime::Context;
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use crate::job_table::KnownJob;
use crate::{SharedState, audits, job_span};

const EVERY: Duration = Duration::from_millis(500);
/// A job whose messages wait for longer, as behind an import, is looked at again in the next round.
const DRAIN_PATIENCE: Duration = Duration::from_secs(2);

pub async fn run(context: &Context, shared: &SharedState) -> Infallible {
    // This only spares work: Redis takes each tenth once, whichever replica brings it.
    let mut announced: HashMap<JobId, u8> = HashMap::new();
    loop {
        shared.until_there_are_jobs().await;
        sleep(EVERY).await;
        let mut jobs = shared.jobs.borrow().jobs();
        jobs.retain(|job| is_under_way(job));
        announced.retain(|id, _| jobs.binary_search_by(|job| job.id().cmp(id)).is_ok());

        let mut round = Vec::new();
        for job in &jobs {
            let last = announced.get(job.id()).copied().unwrap_or(0);
            if tenths(&job.stored, &job.counters, &job.counters) > last {
                round.push(announce(context, job, last));
            }
        }
        announced.extend(join_all(round).await);
    }
}

/// Whether the job runs, has sent all its seeds, and has counters that can be trusted.
fn is_under_way(job: &KnownJob) -> bool {
    let stored = &job.stored;
    stored.job.state == JobState::Running
        && stored.seed_chunks_sent == stored.seed_chunks
        && job.counters.damage.is_none()
}

async fn announce(context: &Context, job: &KnownJob, last: u8) -> (JobId, u8) {
    let id = job.id();
    let work = || announce_new_tenths(context, &job.stored, &job.counters, last).instrument(job_span(id));
    let reached = context.failures.attempt(Some(id), "cannot announce the job's progress", work).await;
    (id.clone(), reached.unwrap_or(last))
}

/// Gives the tenths that are now announced.
async fn announce_new_tenths(context: &Context, stored: &StoredJob, before: &JobCounters, last: u8) -> Result<u8> {
    // Until their links are admitted, the pages that are done look like a larger share than they are.
    match timeout(DRAIN_PATIENCE, context.bus.drain_discovery(&stored.job.id)).await {
        Ok(drained) => drained?,
        Err(_elapsed) => return Ok(last),
    }
    let after = context.frontier.counters(stored).await?;
    let reached = tenths(stored, before, &after);
    if reached > last && stored.job.options.audit && stored.job.rebuilds.due.is_none() {
        let wanted = wanted_a_band(after.counts.pages, false);
        audits::top_up(&context.bus, &context.frontier, &stored.job, wanted).await?;
    }
    context.frontier.announce(&after.status(stored), last + 1..=reached).await?;
    Ok(reached.max(last))
}

/// Of the URLs that are known, or of whichever limit is nearer.
fn tenths(stored: &StoredJob, done: &JobCounters, known: &JobCounters) -> u8 {
    let options = &stored.job.options;
    // Before its first page, a job knows nothing of its size.
    let urls_over = if done.counts.pages > 0 { done.counts.done() + done.counts.unvisited } else { 0 };
    let mut share = percent(urls_over, known.counts.admitted);
    if let Some(max_pages) = options.max_pages {
        share = share.max(percent(done.charged_done, max_pages));
    }
    if let Some(max_duration) = options.max_duration {
        share = share.max(percent(stored.ran_ms, max_duration.millis()));
    }
    (share / 10).min(END - 1)
}
