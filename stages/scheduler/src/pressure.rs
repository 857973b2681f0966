//! Backpressure: no new visits while a stage lags, and room in the stream of pages.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use seine_bus::{Flush, Lag};
use seine_model::topology::{PAGES, Stage};
use seine_runtime::{Context, retry_transient};
use tokio::time::{sleep, timeout};

use crate::Board;

const EVERY: Duration = Duration::from_millis(250);
/// Pages come without a job too, when WARC files are read in.
const EVERY_WITHOUT_JOBS: Duration = Duration::from_secs(3);

pub async fn run(context: &Context, board: &Board) -> Infallible {
    loop {
        retry_transient(|| look(context, board)).await.ok();
        timeout(EVERY_WITHOUT_JOBS, board.until_there_are_jobs()).await.ok();
        sleep(EVERY).await;
    }
}

async fn look(Context { bus, .. }: &Context, board: &Board) -> Result<()> {
    let (lags, pages) = tokio::try_join!(bus.lags(), bus.trim_pages())?;
    let holding_back = pages.is_nearly_full || lags.iter().any(|lag| lag.exceeds(board.settings.backpressure()));
    board.holding_back.send_replace(holding_back);
    board.gauges.set_pressure(&lags, holding_back);
    if pages.is_nearly_full && open_segments_hold_the_stream(&lags) {
        bus.flush(&Flush { pages_through: pages.last_sequence, rows_of: None }).await;
    }
    Ok(())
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
