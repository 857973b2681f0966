//! Backpressure: no new visits while a stage lags, and room in the stream of pages.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use seine_bus::{Flush, Lag};
use seine_model::topology::{PAGES, Stage};
use seine_runtime::Context;
use tokio::time::sleep;

use crate::SharedState;

const EVERY: Duration = Duration::from_millis(250);
/// Pages come without a job too, when WARC files are read in.
const EVERY_WITHOUT_JOBS: Duration = Duration::from_secs(3);

pub async fn run(context: &Context, shared: &SharedState) -> Infallible {
    loop {
        context.failures.attempt(None, "cannot measure the stages' lags", || check(context, shared)).await;
        tokio::select! {
        () = shared.until_there_are_jobs() => {}
        () = sleep(EVERY_WITHOUT_JOBS) => {}
        }
        sleep(EVERY).await;
    }
}

async fn check(context: &Context, shared: &SharedState) -> Result<()> {
    let bus = &context.bus;
    let (lags, full_shards) = tokio::try_join!(bus.lags(), bus.trim_pages())?;
    let holding_back = !full_shards.is_empty() || lags.iter().any(|lag| holds_back(lag, shared));
    shared.holding_back.send_replace(holding_back);
    shared.gauges.set_lags(&lags, holding_back);
    if open_segments_hold_the_stream(&lags) {
        for shard in full_shards {
            bus.flush(&Flush::pages_through(shard.number, shard.last_sequence)).await;
        }
    }
    Ok(())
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
