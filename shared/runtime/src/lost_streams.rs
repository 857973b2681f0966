//! Making the streams and consumers again when NATS has lost them under a running stage, and finding new shards.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use seine_model::topology::Stage;
use tokio::time::sleep;

use crate::Context;

/// In an outage every call fails, and each failure asks for a check.
const PAUSE_BETWEEN_CHECKS: Duration = Duration::from_secs(1);

pub(crate) async fn restore(context: &Context) -> Infallible {
    tokio::select! {
        never = context.bus.follow_shards() => never,
        never = check_when_in_doubt(context) => never,
    }
}

async fn check_when_in_doubt(context: &Context) -> Infallible {
    loop {
        context.bus.until_streams_are_in_doubt().await;
        context.failures.attempt(None, "cannot make the streams again", || check(context)).await;
        sleep(PAUSE_BETWEEN_CHECKS).await;
    }
}

async fn check(context: &Context) -> Result<()> {
    let (made, result) = context.bus.restore_streams().await;
    if !made.is_empty() {
        tracing::warn!("made again what NATS has lost: {}", made.join(", "));
    }
    result?;
    // Another stage may have made them, with settings of its own.
    if context.stage == Stage::Scheduler {
        context.bus.apply_settings().await?;
    }
    Ok(())
}
