//! Holding requests back while pages wait for the parser or the archiver.
//!
//! The scheduler then offers no more visits, but those under way could still bring tens of thousands of pages. NATS
//! keeps all pages that wait in its memory.

use std::time::Duration;

use seine_bus::Bus;
use seine_model::topology::PAGES;
use tokio::time::{sleep, timeout};

/// For each shard, since each costs a call.
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(25);
/// Requests do not wait longer for an answer. If NATS is down, the pages that it has not stored hold them back.
const ANSWER_PATIENCE: Duration = Duration::from_millis(250);
/// Close to the limit, at least this part of it may start after each look.
const LEAST_ROOM_PARTS: u64 = 8;

pub struct PageLag {
    bus: Bus,
    max_lag: u64,
    /// The requests that may start before the next look.
    room: u64,
}

impl PageLag {
    pub fn new(bus: Bus, max_lag: u64) -> Self {
        Self { bus, max_lag, room: max_lag }
    }

    /// Waits until there is room for one more request. Safe to cancel.
    pub async fn take_room(&mut self) {
        while self.room == 0 {
            // The box keeps the rare path out of every visit's future.
            self.room = room_at(Box::pin(self.longest_lag()).await.unwrap_or(0), self.max_lag);
            if self.room == 0 {
                sleep(LOOK_AGAIN_AFTER * self.bus.shard_count().into()).await;
            }
        }
        self.room -= 1;
    }

    async fn longest_lag(&self) -> Option<u64> {
        let lags = timeout(ANSWER_PATIENCE, self.bus.lags_of(PAGES.name)).await.ok()?.ok()?;
        lags.iter().map(|lag| lag.waiting).max()
    }
}

/// There is none only where the scheduler holds back too. Otherwise it would offer visits that can only wait.
fn room_at(lag: u64, max_lag: u64) -> u64 {
    match max_lag.checked_sub(lag) {
        Some(room) => room.max(max_lag.div_ceil(LEAST_ROOM_PARTS)),
        None => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_room_until_the_lag_is_past_its_limit() {
        assert_eq!([0, 600, 990, 1000, 1001].map(|lag| room_at(lag, 1000)), [1000, 400, 125, 125, 0]);
        assert_eq!([0, 1, 2].map(|lag| room_at(lag, 1)), [1, 1, 0]);
    }
}
