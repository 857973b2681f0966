//! The bound on the bodies that a fetcher holds, from their first byte until NATS or the archive has them.
//!
//! The longer a body is, the more of the budget it must leave free. So large downloads come to a halt while there is
//! still room for pages, and a small response never waits behind a large one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, Semaphore, SemaphorePermit};

/// A request starts only with this much, and a permit grows by at least as much.
const STEP_BYTES: usize = 16 * 1024;
/// A body up to this length may take the last of the budget.
const SMALL_BYTES: usize = 64 * 1024;
/// A longer one leaves an eighth of it, and room for so many of its own length. None leaves more than half.
const BODIES_LEFT_ROOM_FOR: usize = 64;
/// Bodies that may be finished beyond the bound. Without them, all could be half read and waiting for each other.
const OVERDRAFTS: usize = 4;
/// More of them, for bodies of a stated length. Those will end, and must not queue behind endless ones.
const OVERDRAFTS_FOR_STATED_LENGTHS: usize = 2;

pub struct BodyBudget {
    total: usize,
    state: Mutex<State>,
    overdrafts: Semaphore,
    overdrafts_for_stated_lengths: Semaphore,
}

struct State {
    free: usize,
    waiting: BTreeMap<Turn, Arc<Notify>>,
    arrivals: u64,
}

/// Whoever needs the least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    needs_free: usize,
    arrival: u64,
}

/// A place among those who wait. Dropping it gives the place up.
struct Waiter<'a> {
    budget: &'a BodyBudget,
    turn: Turn,
    wake: Arc<Notify>,
}

/// What one response may hold. Dropping it gives that back.
pub struct BodyPermit<'a> {
    budget: &'a BodyBudget,
    bytes: usize,
    /// With this, the body may grow to any length.
    overdraft: Option<SemaphorePermit<'a>>,
    /// The body has a `Content-Length` that is within the limit.
    pub has_stated_length: bool,
}

impl BodyBudget {
    pub fn new(bytes: usize) -> Self {
        let state = State { free: bytes, waiting: BTreeMap::new(), arrivals: 0 };
        Self {
            total: bytes,
            state: Mutex::new(state),
            overdrafts: Semaphore::new(OVERDRAFTS),
            overdrafts_for_stated_lengths: Semaphore::new(OVERDRAFTS_FOR_STATED_LENGTHS),
        }
    }

    /// Waits until there is room to start a request.
    pub async fn permit(&self) -> BodyPermit<'_> {
        self.take(STEP_BYTES, 0).await;
        BodyPermit { budget: self, bytes: STEP_BYTES, overdraft: None, has_stated_length: false }
    }

    fn to_leave_free(&self, length: usize) -> usize {
        if length <= SMALL_BYTES {
            return 0;
        }
        (self.total / 8 + length * BODIES_LEFT_ROOM_FOR).min(self.total / 2)
    }

    async fn take(&self, bytes: usize, leave_free: usize) {
        let needs_free = bytes + leave_free;
        let mut waiter = None;
        loop {
            let wake = {
                let mut state = self.state();
                if state.free >= needs_free {
                    state.free -= bytes;
                    break;
                }
                waiter.get_or_insert_with(|| Waiter::join(self, &mut state, needs_free)).wake.clone()
            };
            wake.notified().await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// That one wakes the next when it leaves.
    fn wake_the_first(&self) {
        if let Some((turn, wake)) = self.waiting.first_key_value()
            && turn.needs_free <= self.free
        {
            wake.notify_one();
        }
    }
}

impl<'a> Waiter<'a> {
    fn join(budget: &'a BodyBudget, state: &mut State, needs_free: usize) -> Self {
        state.arrivals += 1;
        let turn = Turn { needs_free, arrival: state.arrivals };
        let wake = Arc::new(Notify::new());
        state.waiting.insert(turn, wake.clone());
        Self { budget, turn, wake }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut state = self.budget.state();
        state.waiting.remove(&self.turn);
        state.wake_the_first();
    }
}

impl BodyPermit<'_> {
    /// For a body that is streamed from now on, and needs only so much. It may take hours, so it keeps no overdraft.
    pub async fn shrink_to(&mut self, length: usize) {
        let budget = self.budget;
        *self = BodyPermit { budget, bytes: 0, overdraft: None, has_stated_length: false };
        budget.take(length, budget.to_leave_free(length)).await;
        self.bytes = length;
    }

    /// Waits until a body of this length may be held.
    pub async fn grow_to(&mut self, length: usize) {
        if length <= self.bytes || self.overdraft.is_some() {
            return;
        }
        let budget = self.budget;
        let more = (length - self.bytes).max(STEP_BYTES);
        tokio::select! {
            biased;
            () = budget.take(more, budget.to_leave_free(length)) => self.bytes += more,
            overdraft = budget.overdrafts.acquire() => self.overdraft = overdraft.ok(),
            overdraft = budget.overdrafts_for_stated_lengths.acquire(), if self.has_stated_length => {
                self.overdraft = overdraft.ok();
            }
        }
    }
}

impl Drop for BodyPermit<'_> {
    fn drop(&mut self) {
        let mut state = self.budget.state();
        state.free += self.bytes;
        state.wake_the_first();
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn past_the_bound_only_a_few_bodies_go_on() {
        let budget = BodyBudget::new(10 * STEP_BYTES);
        let mut permits: Vec<BodyPermit> = std::iter::from_fn(|| budget.permit().now_or_never()).collect();
        assert_eq!(permits.len(), 10);
        let going = permits.iter_mut().filter_map(|permit| permit.grow_to(1 << 20).now_or_never()).count();
        assert_eq!(going, OVERDRAFTS);

        permits.remove(0);
        assert!(permits[8].grow_to(2 * STEP_BYTES).now_or_never().is_some() && permits[8].overdraft.is_none());
        assert!(permits[7].grow_to(1 << 20).now_or_never().is_some());
        assert!(permits[6].grow_to(1 << 20).now_or_never().is_none());
        permits[6].has_stated_length = true;
        assert!(permits[6].grow_to(1 << 20).now_or_never().is_some());
    }

    #[test]
    fn endless_downloads_leave_room_for_a_page() {
        for (downloads, page_bytes) in [(80, 1 << 20), (1000, 150 << 10), (4000, 60 << 10)] {
            let budget = BodyBudget::new(256 << 20);
            let mut permits: Vec<_> = (0..downloads).filter_map(|_| budget.permit().now_or_never()).collect();
            let longest = if downloads < 4000 { 10 << 20 } else { SMALL_BYTES - STEP_BYTES };
            for length in (0..=longest).step_by(STEP_BYTES) {
                for permit in permits.iter_mut().filter(|permit| permit.bytes + STEP_BYTES >= length) {
                    permit.grow_to(length).now_or_never();
                }
            }
            let mut page = budget.permit().now_or_never().unwrap();
            assert!(page.grow_to(page_bytes).now_or_never().is_some(), "{downloads}");
        }
    }

    #[test]
    fn a_waiter_that_gives_up_passes_its_turn_on() {
        let budget = BodyBudget::new(STEP_BYTES);
        let held = budget.permit().now_or_never().unwrap();
        let mut first = Box::pin(budget.permit());
        let mut second = pin!(budget.permit());
        assert!(first.as_mut().now_or_never().is_none() && second.as_mut().now_or_never().is_none());
        drop(held);
        drop(first);
        assert!(second.now_or_never().is_some());
    }
}
