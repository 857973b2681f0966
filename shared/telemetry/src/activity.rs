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

/// The label of each `Dependency`, in the enum's order.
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
    /// The time up to here has been added to the metrics.
    counted_until: Instant,
    /// When each batch in hand was taken, by its number.
    batches: BTreeMap<u64, Instant>,
    next_batch: u64,
    /// For each `Dependency`.
    open_calls: [u32; 3],
    /// How many waits are open that may be long for a good reason.
    watchdog_pauses: u32,
    watchdog_paused_at: Instant,
    progress_at: Instant,
    at_last_summary: Totals,
}

/// Seconds of work, and of waiting for each dependency.
#[derive(Clone, Copy, Default)]
struct Totals {
    work: f64,
    nats: f64,
    redis: f64,
    archive: f64,
}

/// Undoes something when dropped.
pub struct Guard<F: FnMut()>(F);

impl<F: FnMut()> Drop for Guard<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// The command line has no metrics, and uses an `Activity` that nobody reads.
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
                counted_until: now,
                batches: BTreeMap::new(),
                next_batch: 0,
                open_calls: [0; 3],
                watchdog_pauses: 0,
                watchdog_paused_at: now,
                progress_at: now,
                at_last_summary: Totals::default(),
            }),
        }))
    }

    /// Adds the time since the last change to the metrics, and then makes this change.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.0.state);
        let now = Instant::now();
        let seconds = (now - state.counted_until).as_secs_f64();
        state.counted_until = now;
        for (wait, open_calls) in self.0.waits.iter().zip(state.open_calls) {
            if open_calls > 0 {
                wait.inc_by(seconds);
            }
        }
        if !state.batches.is_empty() && state.open_calls == [0; 3] {
            self.0.work.inc_by(seconds);
        }
        if state.watchdog_pauses > 0 {
            state.watchdog_paused_at = now;
        }
        change(&mut state)
    }

    pub(crate) fn refresh(&self) {
        self.change(|_| {});
    }

    /// A batch is in hand for as long as the guard lives.
    pub fn working(&self) -> Guard<impl FnMut()> {
        let batch = self.change(|state| {
            state.next_batch += 1;
            state.batches.insert(state.next_batch, state.counted_until);
            state.next_batch
        });
        Guard(move || {
            self.change(|state| {
                state.batches.remove(&batch);
                state.progress_at = state.counted_until;
            });
        })
    }

    /// Times a call. If it fails, the dependency is down, and the time so far does not count as a stall.
    pub async fn call<T, E>(&self, on: Dependency, call: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        self.change(|state| state.open_calls[on as usize] += 1);
        let _open = Guard(|| self.change(|state| state.open_calls[on as usize] -= 1));
        call.await.inspect_err(|_| {
            self.0.errors[on as usize].inc();
            self.change(|state| state.watchdog_paused_at = state.counted_until);
        })
    }

    /// No stall is counted for as long as the guard lives.
    pub fn pause_watchdog(&self) -> Guard<impl FnMut()> {
        self.change(|state| state.watchdog_pauses += 1);
        Guard(|| self.change(|state| state.watchdog_pauses -= 1))
    }

    /// Says that there was nothing to do.
    pub fn note_idle(&self) {
        self.change(|state| state.progress_at = state.counted_until);
    }

    /// How long the oldest batch, or else the whole process, has gone without progress and without a reason.
    pub fn stalled_for(&self) -> Duration {
        self.change(|state| {
            let oldest = state.batches.values().next().copied().unwrap_or(state.progress_at);
            oldest.max(state.watchdog_paused_at).elapsed()
        })
    }

    pub(crate) fn take_summary(&self) -> String {
        self.change(|state| {
            let waited = |on: Dependency| self.0.waits[on as usize].get();
            let totals = Totals {
                work: self.0.work.get(),
                nats: waited(Dependency::Nats),
                redis: waited(Dependency::Redis),
                archive: waited(Dependency::Archive),
            };
            let before = std::mem::replace(&mut state.at_last_summary, totals);
            let work = totals.work - before.work;
            let nats = totals.nats - before.nats;
            let redis = totals.redis - before.redis;
            let archive = totals.archive - before.archive;
            format!(
                "worked {work:.1}s, waited {nats:.1}s for NATS, {redis:.1}s for Redis, {archive:.1}s for the archive"
            )
        })
    }
}
