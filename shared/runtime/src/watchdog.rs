//! Ending a stage that has work and makes no progress, so that it is started again.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::try_join_all;
use seine_model::duration::HumanDuration;
use seine_telemetry::Activity;
use tokio::time::sleep;

use crate::Context;

const CHECKS_A_TIMEOUT: u32 = 6;
/// The log's own thread needs this long to write our last line.
const LOG_FLUSH_TIME: Duration = Duration::from_millis(200);

/// Tells a stage that has nothing to do from one that fails to take its work.
pub(crate) async fn note_idleness(context: &Context) -> Infallible {
    let consumers = context.stage.consumers();
    // The scheduler reads no stream, and always has work: it must keep asking for due domains.
    if consumers.is_empty() {
        return std::future::pending().await;
    }
    loop {
        sleep(context.settings.telemetry.stall_timeout.duration() / CHECKS_A_TIMEOUT).await;
        let lags = try_join_all(consumers.iter().map(|&consumer| context.bus.lag(consumer))).await;
        // A consumer with a full window of messages at other replicas has none to give to this one.
        if lags.is_ok_and(|lags| lags.iter().all(|lag| lag.waiting == 0 || lag.working > 0)) {
            context.metrics.activity.note_idle();
        }
    }
}

/// It runs on a thread of its own, since the runtime may be what is stuck.
#[expect(clippy::disallowed_methods, reason = "this thread is not the runtime's")]
pub(crate) fn exit_on_stall(activity: Activity, timeout: HumanDuration) {
    std::thread::spawn(move || {
        while activity.stalled_for() < timeout.duration() {
            std::thread::sleep(timeout.duration() / CHECKS_A_TIMEOUT);
        }
        tracing::error!("there is work, but no progress for {timeout}: exiting, to be started again");
        std::thread::sleep(LOG_FLUSH_TIME);
        std::process::exit(1);
    });
}
