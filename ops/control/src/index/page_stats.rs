//! A job's pages in figures: how they answered, how fast, and when.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use seine_model::row::{Outcome, join_rules};
use seine_model::url::Kind;

use super::{Index, IndexedVerdict};

/// Each bar of the latency chart holds the times below its bound, and one more holds the rest.
pub const LATENCY_BOUNDS_MS: [u64; 9] = [10, 25, 50, 100, 250, 500, 1000, 2500, 5000];
const MAX_INTERVALS: u64 = 60;
const INTERVAL_SECONDS: [u64; 11] = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StatusClass {
    Status(u16),
    Failed,
    Refused,
}

#[derive(Default)]
pub struct PageStats {
    pub classes: BTreeMap<StatusClass, u64>,
    /// Pages and assets that failed, or answered with an error that is no bot wall.
    pub errors: u64,
    /// The size of all responses, of every kind.
    pub bytes: u64,
    pub latencies: [u64; LATENCY_BOUNDS_MS.len() + 1],
    pub median_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    pub began_at: Option<Timestamp>,
    pub interval: Duration,
    /// Pages that answered in each interval from `began_at`.
    pub pages_per_interval: Vec<u64>,
}

impl IndexedVerdict {
    pub fn class(&self) -> StatusClass {
        match (self.status(), self.outcome) {
            (Some(status), _) => StatusClass::Status(status),
            (None, Outcome::Refused) => StatusClass::Refused,
            (None, _) => StatusClass::Failed,
        }
    }
}

impl Index {
    pub fn page_stats(&self) -> PageStats {
        let mut stats = PageStats::default();
        let mut latencies_ms = Vec::new();
        let mut fetch_times = Vec::new();
        for verdict in self.final_verdicts() {
            let kind = verdict.lineage.kind;
            stats.bytes = stats.bytes.saturating_add(verdict.bytes().unwrap_or(0));
            if matches!(kind, Kind::Page | Kind::Asset)
                && join_rules::is_broken(verdict.outcome, verdict.status(), verdict.reason.as_deref())
            {
                stats.errors += 1;
            }
            if kind == Kind::Page {
                *stats.classes.entry(verdict.class()).or_default() += 1;
                if verdict.status().is_some() {
                    latencies_ms.extend(verdict.total_ms);
                    fetch_times.extend(verdict.fetched_at);
                }
            }
        }
        stats.set_latencies(&mut latencies_ms);
        stats.set_timeline(&fetch_times);
        stats
    }
}

impl PageStats {
    fn set_latencies(&mut self, latencies_ms: &mut [u64]) {
        for latency in latencies_ms.iter() {
            self.latencies[LATENCY_BOUNDS_MS.partition_point(|bound| bound <= latency)] += 1;
        }
        self.median_ms = percentile(latencies_ms, 50);
        self.p95_ms = percentile(latencies_ms, 95);
    }

    /// Picks the shortest round interval of which at most `MAX_INTERVALS` cover the job.
    fn set_timeline(&mut self, fetch_times: &[Timestamp]) {
        let Some(&first) = fetch_times.iter().min() else { return };
        let Some(&last) = fetch_times.iter().max() else { return };
        let seconds_since_first = |time: Timestamp| time.duration_since(first).as_secs().unsigned_abs();
        let shortest = seconds_since_first(last) / MAX_INTERVALS + 1;
        let round = INTERVAL_SECONDS.into_iter().find(|seconds| *seconds >= shortest);
        let interval = round.unwrap_or(shortest.next_multiple_of(3600));

        self.began_at = Some(first);
        self.interval = Duration::from_secs(interval);
        self.pages_per_interval = vec![0; (seconds_since_first(last) / interval) as usize + 1];
        for &time in fetch_times {
            self.pages_per_interval[(seconds_since_first(time) / interval) as usize] += 1;
        }
    }
}

/// By nearest rank.
fn percentile(values: &mut [u64], percent: usize) -> Option<u64> {
    let position = (values.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*values.select_nth_unstable(position).1)
}
