//! Backpressure: no new visits while a stage lags, and room in the stream of pages.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use seine_bus::{BackpressureLimits, Flush, Lag};
use seine_model::topology::{PAGES, Stage};
use seine_runtime::Context;
use tokio::time::{Instant, sleep};

use crate::SharedState;

const EVERY: Duration = Duration::from_millis(250);
/// Pages come without a job too, when WARC files are read in.
const EVERY_WITHOUT_JOBS: Duration = Duration::from_secs(3);
/// Measuring the lags takes a call to NATS for each consumer and shard, so it is done less often while all are far from their limits.
const SHORT_LAGS_EVERY: Duration = Duration::from_secs(1);
/// A lag is short up to this part of its limit.
const SHORT_LAG_PARTS: u64 = 4;

pub async fn run(context: &Context, shared: &SharedState) -> Infallible {
    let mut lags_due_at = Instant::now();
    loop {
        let check = || check(context, shared, lags_due_at);
        if let Some(due_at) = context.failures.attempt(None, "cannot measure the stages' lags", check).await {
            lags_due_at = due_at;
        }
        tokio::select! {
            () = shared.until_there_are_jobs() => {}
            () = sleep(EVERY_WITHOUT_JOBS) => {}
        }
        sleep(EVERY).await;
    }
}

/// Gives the time from which the lags are measured again.
async fn check(context: &Context, shared: &SharedState, lags_due_at: Instant) -> Result<Instant> {
    let bus = &context.bus;
    let started = Instant::now();
    let full_shards = bus.trim_pages().await?;
    if full_shards.is_empty() && started < lags_due_at {
        return Ok(lags_due_at);
    }
    let lags = bus.lags().await?;
    let holding_back = !full_shards.is_empty() || lags.iter().any(|lag| holds_back(lag, shared));
    shared.holding_back.send_replace(holding_back);
    shared.gauges.set_lags(&lags, holding_back);
    if open_segments_hold_the_stream(&lags) {
        for shard in full_shards {
            bus.flush(&Flush::pages_through(shard.number, shard.last_sequence)).await;
        }
    }
    let is_calm = !holding_back && lags.iter().all(|lag| is_short(lag, shared.settings.backpressure()));
    Ok(if is_calm { started + SHORT_LAGS_EVERY } else { started })
}

fn is_short(lag: &Lag, limits: BackpressureLimits) -> bool {
    let BackpressureLimits { max_offered, max_lag } = limits;
    !lag.exceeds(BackpressureLimits { max_offered: max_offered / SHORT_LAG_PARTS, max_lag: max_lag / SHORT_LAG_PARTS })
}

/// At `maxmemory` dedup waits for the queues to drain, so the queues must not wait for dedup.
fn holds_back(lag: &Lag, shared: &SharedState) -> bool {
    let waits_for_memory = lag.stage == Stage::Dedup && shared.is_redis_full.get();
    lag.exceeds(shared.settings.backpressure()) && !waits_for_memory
}

/// Many archivers, each within its own bound, can together keep the stream from being trimmed.
fn open_segments_hold_the_stream(lags: &[Lag]) -> bool {
    let unacknowledged = |stage| {
        lags.iter()
            .find(|lag| lag.subject == PAGES.name && lag.stage == stage)
            .map_or(0, |lag| lag.waiting + lag.working)
    };
    unacknowledged(Stage::Parser) == 0 && unacknowledged(Stage::Archiver) > 0
}
