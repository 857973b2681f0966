//! Time that this process has lost to its own overload, so that a deadline it misses is not held against a site.
//!
//! A timer ticks steadily, and whatever it is late by counts as lost.

use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};

const TICK: Duration = Duration::from_millis(250);
/// Timers are always a little late.
const SLACK: Duration = Duration::from_millis(20);

pub struct EventLoopLag {
    last_tick: Mutex<Tick>,
}

struct Tick {
    at: Instant,
    lost_until_then: Duration,
}

impl EventLoopLag {
    pub fn new() -> Self {
        Self { last_tick: Mutex::new(Tick { at: Instant::now(), lost_until_then: Duration::ZERO }) }
    }

    /// The time lost since the start. It includes a tick that is overdue, as after the process was frozen.
    pub fn total(&self) -> Duration {
        let tick = self.last_tick();
        tick.lost_until_then + tick.at.elapsed().saturating_sub(TICK + SLACK)
    }

    pub async fn measure(&self) -> Infallible {
        loop {
            sleep(TICK).await;
            let lost_until_then = self.total();
            *self.last_tick() = Tick { at: Instant::now(), lost_until_then };
        }
    }

    fn last_tick(&self) -> MutexGuard<'_, Tick> {
        self.last_tick.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
