//! Announcing each tenth of a job's work. The steward announces its end.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_frontier::{JobCounters, StoredJob};
use seine_model::job::{END, JobId, JobState, percent};
use seine_runtime::Context;
use tokio::time::{sleep, timeout};

use crate::Board;

const EVERY: Duration = Duration::from_millis(500);
/// A job whose messages wait for longer, as behind an import, is looked at again in the next round.
const DRAIN_PATIENCE: Duration = Duration::from_secs(2);

pub async fn run(context: &Context, board: &Board) -> Infallible {
    // Only spares work: Redis takes each tenth once, whichever replica brings it.
    let mut announced = HashMap::new();
    loop {
        board.until_there_are_jobs().await;
        sleep(EVERY).await;
        if let Ok(now) = round(context, &announced).await {
            announced = now;
        }
    }
}

async fn round(context: &Context, announced: &HashMap<JobId, u8>) -> Result<HashMap<JobId, u8>> {
    let mut jobs = context.frontier.active_jobs().await?;
    jobs.retain(|it| it.job.state == JobState::Running && it.seed_chunks_sent == it.seed_chunks);
    let all_counters = context.frontier.counters_of_all(&jobs).await?;
    let looks = jobs.iter().zip(&all_counters).map(async |(stored, tally)| {
        let last = announced.get(&stored.job.id).copied().unwrap_or(0);
        anyhow::Ok((stored.job.id.clone(), look(context, stored, tally, last).await?))
    });
    Ok(try_join_all(looks).await?.into_iter().collect())
}

/// Gives the tenths that are now announced.
async fn look(
    Context { frontier, bus, .. }: &Context,
    stored: &StoredJob,
    before: &JobCounters,
    last: u8,
) -> Result<u8> {
    // Until their links are admitted, the pages that are done look like a larger share than they are.
    if tenths(stored, before, before) <= last
        || timeout(DRAIN_PATIENCE, bus.drain_discovery(&stored.job.id)).await.is_err()
    {
        return Ok(last);
    }
    let after = frontier.counters(stored).await?;
    let reached = tenths(stored, before, &after);
    frontier.announce(&after.status(stored), last + 1..=reached).await?;
    Ok(reached.max(last))
}

/// Of the URLs that are known, or of whichever limit is nearer.
fn tenths(StoredJob { job, ran_ms, .. }: &StoredJob, done: &JobCounters, known: &JobCounters) -> u8 {
    // Before its first page, a job knows nothing of its size.
    let over = if done.counts.pages > 0 { done.counts.done() + done.counts.unvisited } else { 0 };
    let shares = [
        Some(percent(over, known.counts.admitted)),
        job.options.max_pages.map(|most| percent(done.charged_done, most)),
        job.options.max_duration.map(|most| percent(*ran_ms, most.millis())),
    ];
    (shares.into_iter().flatten().max().unwrap_or(0) / 10).min(END - 1)
}
