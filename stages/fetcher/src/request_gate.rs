//! Starting requests no faster than this replica can pass their responses on.
//!
//! Otherwise thousands of visits would start their requests in the same moment, and all their bodies would then wait
//! together, here and in NATS.

use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep_until};

/// For each thread. That is more than one can read, so it only evens the starts out.
const STARTS_A_STEP: usize = 64;
const STEP: Duration = Duration::from_millis(10);
/// For each thread. No request starts while so much has been sent to NATS, and is not yet stored.
const MAX_UNSTORED_BYTES: usize = 2 << 20;

pub struct RequestGate {
    threads: usize,
    /// Requests wait for this lock in their order of coming.
    step: Mutex<Step>,
    unstored_bytes: watch::Sender<usize>,
}

struct Step {
    ends_at: Instant,
    starts_left: usize,
}

/// A page on its way to NATS.
pub struct Unstored<'a> {
    gate: &'a RequestGate,
    bytes: usize,
}

impl RequestGate {
    pub fn new(threads: usize) -> Self {
        let step = Step { ends_at: Instant::now(), starts_left: 0 };
        Self { threads, step: Mutex::new(step), unstored_bytes: watch::Sender::new(0) }
    }

    /// Waits until a request may start. Safe to cancel.
    pub async fn pass(&self) {
        let mut step = self.step.lock().await;
        if step.starts_left == 0 && Instant::now() < step.ends_at {
            sleep_until(step.ends_at).await;
        }
        // This fails only without a sender, and we hold that.
        let _ = self.unstored_bytes.subscribe().wait_for(|bytes| *bytes < MAX_UNSTORED_BYTES * self.threads).await;
        let now = Instant::now();
        if now >= step.ends_at {
            *step = Step { ends_at: now + STEP, starts_left: STARTS_A_STEP * self.threads };
        }
        step.starts_left = step.starts_left.saturating_sub(1);
    }

    /// The bytes count until the result is dropped.
    pub fn note_unstored(&self, bytes: usize) -> Unstored<'_> {
        self.unstored_bytes.send_modify(|total| *total += bytes);
        Unstored { gate: self, bytes }
    }
}

impl Drop for Unstored<'_> {
    fn drop(&mut self) {
        self.gate.unstored_bytes.send_modify(|total| *total -= self.bytes);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn starts_are_spread_and_a_quiet_time_saves_none_up() {
        let gate = RequestGate::new(2);
        tokio::time::sleep(3 * STEP).await;
        let began = Instant::now();
        for _ in 0..=3 * 2 * STARTS_A_STEP {
            gate.pass().await;
        }
        assert!(began.elapsed() >= 3 * STEP);
    }

    #[tokio::test]
    async fn no_request_starts_until_enough_pages_are_stored() {
        let gate = RequestGate::new(1);
        let first = gate.note_unstored(MAX_UNSTORED_BYTES / 2);
        assert!(gate.pass().now_or_never().is_some());
        let _second = gate.note_unstored(MAX_UNSTORED_BYTES / 2);
        let mut waiting = Box::pin(gate.pass());
        assert!((&mut waiting).now_or_never().is_none());
        drop(first);
        assert!(waiting.now_or_never().is_some());
    }
}
