//! Where a process's time goes: working, or waiting for a dependency. It also tells a stall from a wait.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use prometheus_client::registry::Registry;

use crate::{Counter, Seconds, family, lock, single};

#[derive(Clone, Copy)]
pub enum Dependency {
    Nats,
    Redis,
    Archive,
}

const DEPENDENCIES: [&str; 3] = ["nats", "redis", "archive"];

#[derive(Clone)]
pub struct Activity(Arc<Inner>);

struct Inner {
    work: Seconds,
    waits: Vec<Seconds>,
    errors: Vec<Counter>,
    state: Mutex<State>,
}

struct State {
    accrued_at: Instant,
    /// When each batch in hand was taken, by its number.
    batches: BTreeMap<u64, Instant>,
    next_batch: u64,
    calls: [u32; 3],
    /// How many waits are open that may be long for a good reason.
    watchdog_pauses: u32,
    watchdog_paused_at: Instant,
    progress_at: Instant,
    /// Seconds of work and of each wait, at the last summary.
    summarised: [f64; 4],
}

/// Undoes something when dropped.
pub struct Guard<F: FnMut()>(F);

impl<F: FnMut()> Drop for Guard<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// One that nobody reads, for the command line.
impl Default for Activity {
    fn default() -> Self {
        Self::new(&mut Registry::default())
    }
}

impl Activity {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        let on = || DEPENDENCIES.map(|name| vec![("on", name.to_owned())]);
        let now = Instant::now();
        Self(Arc::new(Inner {
            work: single(registry, "seine_work_seconds", "Time with a batch in hand and no call to a dependency open"),
            waits: family(registry, "seine_wait_seconds", "Time with at least one call to the dependency open", on()),
            errors: family(registry, "seine_dependency_errors", "Calls that failed", on()),
            state: Mutex::new(State {
                accrued_at: now,
                batches: BTreeMap::new(),
                next_batch: 0,
                calls: [0; 3],
                watchdog_pauses: 0,
                watchdog_paused_at: now,
                progress_at: now,
                summarised: [0.0; 4],
            }),
        }))
    }

    /// Books the time since the last change, and then makes the next one.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.0.state);
        let now = Instant::now();
        let seconds = (now - std::mem::replace(&mut state.accrued_at, now)).as_secs_f64();
        for (wait, _) in self.0.waits.iter().zip(state.calls).filter(|(_, calls)| *calls > 0) {
            wait.inc_by(seconds);
        }
        if !state.batches.is_empty() && state.calls == [0; 3] {
            self.0.work.inc_by(seconds);
        }
        if state.watchdog_pauses > 0 {
            state.watchdog_paused_at = now;
        }
        change(&mut state)
    }

    pub(crate) fn accrue(&self) {
        self.change(|_| {});
    }

    /// A batch is in hand for as long as the guard lives.
    pub fn working(&self) -> Guard<impl FnMut()> {
        let batch = self.change(|state| {
            state.next_batch += 1;
            state.batches.insert(state.next_batch, state.accrued_at);
            state.next_batch
        });
        Guard(move || {
            self.change(|state| {
                state.batches.remove(&batch);
                state.progress_at = state.accrued_at;
            });
        })
    }

    /// Times a call. Its failure is an outage, which is no stall.
    pub async fn call<T, E>(&self, on: Dependency, call: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        self.change(|state| state.calls[on as usize] += 1);
        let _open = Guard(|| self.change(|state| state.calls[on as usize] -= 1));
        call.await.inspect_err(|_| {
            self.0.errors[on as usize].inc();
            drop(self.pause_watchdog());
        })
    }

    /// No stall is counted for as long as the guard lives.
    pub fn pause_watchdog(&self) -> Guard<impl FnMut()> {
        self.change(|state| state.watchdog_pauses += 1);
        Guard(|| self.change(|state| state.watchdog_pauses -= 1))
    }

    /// Says that there was nothing to do.
    pub fn note_idle(&self) {
        self.change(|state| state.progress_at = state.accrued_at);
    }

    /// How long the oldest batch, or else the whole process, has gone without progress and without a reason.
    pub fn stalled_for(&self) -> Duration {
        self.change(|state| {
            let oldest = state.batches.values().next().map_or(state.progress_at, |&taken| taken);
            oldest.max(state.watchdog_paused_at).elapsed()
        })
    }

    pub(crate) fn take_summary(&self) -> String {
        self.change(|state| {
            let Inner { work, waits, .. } = &*self.0;
            let totals = [work.get(), waits[0].get(), waits[1].get(), waits[2].get()];
            let before = std::mem::replace(&mut state.summarised, totals);
            let [work, nats, redis, archive] = std::array::from_fn(|n| totals[n] - before[n]);
            format!(
                "worked {work:.1}s, waited {nats:.1}s for NATS, {redis:.1}s for Redis, {archive:.1}s for the archive"
            )
        })
    }
}
