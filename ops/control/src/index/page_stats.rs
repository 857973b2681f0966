//! A job's pages in figures: how they answered, how fast, and when.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use seine_model::row::Outcome;
use seine_model::url::Kind;

use super::{Index, IndexedVerdict};

/// A class holds the times below its bound, and one more holds the rest.
pub const LATENCY_BOUNDS_MS: [u64; 9] = [10, 25, 50, 100, 250, 500, 1000, 2500, 5000];
const MAX_STEPS: u64 = 60;
const STEP_SECONDS: [u64; 11] = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];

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
    /// Of responses of every kind.
    pub bytes: u64,
    pub latencies: [u64; LATENCY_BOUNDS_MS.len() + 1],
    pub median_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    pub began_at: Option<Timestamp>,
    pub interval: Duration,
    /// Pages that answered in each step from `began_at`.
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
        let (mut page_stats, mut times, mut moments) = (PageStats::default(), Vec::new(), Vec::new());
        for verdict in self.rows() {
            let (kind, class) = (verdict.lineage.kind, verdict.class());
            let is_error = matches!(class, StatusClass::Status(400..) | StatusClass::Failed) && !verdict.is_wall();
            page_stats.bytes = page_stats.bytes.saturating_add(verdict.bytes().unwrap_or(0));
            page_stats.errors += u64::from(is_error && matches!(kind, Kind::Page | Kind::Asset));
            if kind == Kind::Page {
                *page_stats.classes.entry(class).or_default() += 1;
                times.extend(verdict.status().and(verdict.total_ms));
                moments.extend(verdict.status().and(verdict.fetched_at));
            }
        }
        for time in &times {
            page_stats.latencies[LATENCY_BOUNDS_MS.partition_point(|bound| bound <= time)] += 1;
        }
        (page_stats.median_ms, page_stats.p95_ms) = (percentile(&mut times, 50), percentile(&mut times, 95));
        if let Some((&first, &last)) = moments.iter().min().zip(moments.iter().max()) {
            let since_first = |moment: Timestamp| moment.duration_since(first).as_secs().unsigned_abs();
            let least = since_first(last) / MAX_STEPS + 1;
            let interval =
                STEP_SECONDS.into_iter().find(|interval| *interval >= least).unwrap_or(least.next_multiple_of(3600));
            page_stats.pages_per_interval = vec![0; (since_first(last) / interval) as usize + 1];
            moments
                .iter()
                .for_each(|&moment| page_stats.pages_per_interval[(since_first(moment) / interval) as usize] += 1);
            (page_stats.began_at, page_stats.interval) = (Some(first), Duration::from_secs(interval));
        }
        page_stats
    }
}

/// By nearest rank.
fn percentile(values: &mut [u64], percent: usize) -> Option<u64> {
    let place = (values.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*values.select_nth_unstable(place).1)
}
