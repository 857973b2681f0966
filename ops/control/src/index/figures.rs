//! A job's pages in figures: how they answered, how fast, and when.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use seine_model::row::Outcome;
use seine_model::url::Kind;

use super::{Entry, Index};

/// A class holds the times below its bound, and one more holds the rest.
pub const LATENCY_BOUNDS_MS: [u64; 9] = [10, 25, 50, 100, 250, 500, 1000, 2500, 5000];
const MAX_STEPS: u64 = 60;
const STEP_SECONDS: [u64; 11] = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Status(u16),
    Failed,
    Refused,
}

#[derive(Default)]
pub struct Figures {
    pub classes: BTreeMap<Class, u64>,
    /// Pages and assets that failed, or answered with an error that is no bot wall.
    pub errors: u64,
    /// Of responses of every kind.
    pub bytes: u64,
    pub latencies: [u64; LATENCY_BOUNDS_MS.len() + 1],
    pub median_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    pub began_at: Option<Timestamp>,
    pub step: Duration,
    /// Pages that answered in each step from `began_at`.
    pub steps: Vec<u64>,
}

impl Entry {
    pub fn class(&self) -> Class {
        match (self.status(), self.outcome) {
            (Some(status), _) => Class::Status(status),
            (None, Outcome::Refused) => Class::Refused,
            (None, _) => Class::Failed,
        }
    }
}

impl Index {
    pub fn figures(&self) -> Figures {
        let (mut figures, mut times, mut moments) = (Figures::default(), Vec::new(), Vec::new());
        for entry in self.rows() {
            let (kind, class) = (entry.lineage.kind, entry.class());
            let is_error = matches!(class, Class::Status(400..) | Class::Failed) && !entry.is_wall();
            figures.bytes = figures.bytes.saturating_add(entry.bytes().unwrap_or(0));
            figures.errors += u64::from(is_error && matches!(kind, Kind::Page | Kind::Asset));
            if kind == Kind::Page {
                *figures.classes.entry(class).or_default() += 1;
                times.extend(entry.status().and(entry.total_ms));
                moments.extend(entry.status().and(entry.fetched_at));
            }
        }
        for time in &times {
            figures.latencies[LATENCY_BOUNDS_MS.partition_point(|bound| bound <= time)] += 1;
        }
        (figures.median_ms, figures.p95_ms) = (percentile(&mut times, 50), percentile(&mut times, 95));
        if let Some((&first, &last)) = moments.iter().min().zip(moments.iter().max()) {
            let since_first = |moment: Timestamp| moment.duration_since(first).as_secs().unsigned_abs();
            let least = since_first(last) / MAX_STEPS + 1;
            let step = STEP_SECONDS.into_iter().find(|step| *step >= least).unwrap_or(least.next_multiple_of(3600));
            figures.steps = vec![0; (since_first(last) / step) as usize + 1];
            moments.iter().for_each(|&moment| figures.steps[(since_first(moment) / step) as usize] += 1);
            (figures.began_at, figures.step) = (Some(first), Duration::from_secs(step));
        }
        figures
    }
}

/// By nearest rank.
fn percentile(values: &mut [u64], percent: usize) -> Option<u64> {
    let place = (values.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*values.select_nth_unstable(place).1)
}
