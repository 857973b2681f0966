//! Durations: a histogram for Prometheus, and finer counts for the percentiles in the log.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

/// Each fine bucket is this much wider than the one before, from a microsecond to half an hour.
const BUCKET_GROWTH: f64 = 1.1;
const FINE_BUCKETS: usize = 224;

#[derive(Clone)]
pub struct Timing {
    histogram: Histogram,
    recent: Arc<[AtomicU64; FINE_BUCKETS]>,
}

impl Timing {
    pub(crate) fn new() -> Self {
        let recent = Arc::new(std::array::from_fn(|_| AtomicU64::new(0)));
        Self { histogram: Histogram::new(exponential_buckets(0.000_125, 2.0, 19)), recent }
    }

    pub(crate) fn histogram(&self) -> Histogram {
        self.histogram.clone()
    }

    pub fn observe(&self, duration: Duration) {
        self.histogram.observe(duration.as_secs_f64());
        let bucket = (duration.as_secs_f64() * 1e6).log(BUCKET_GROWTH).round() as usize;
        self.recent[bucket.min(FINE_BUCKETS - 1)].fetch_add(1, Ordering::Relaxed);
    }

    /// `None` if nothing was observed since the last call.
    pub(crate) fn take_summary(&self) -> Option<String> {
        let mut total = 0;
        let mut running_totals = [0; FINE_BUCKETS];
        for (bucket, running_total) in self.recent.iter().zip(&mut running_totals) {
            total += bucket.swap(0, Ordering::Relaxed);
            *running_total = total;
        }
        if total == 0 {
            return None;
        }
        let percentile_ms = |percent: u64| {
            let bucket = running_totals.partition_point(|&count| count * 100 < total * percent);
            BUCKET_GROWTH.powi(bucket as i32) / 1e3
        };
        Some(format!("p50 {:.2}ms p95 {:.2}ms of {total}", percentile_ms(50), percentile_ms(95)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_a_twentieth_and_start_anew() {
        let timing = Timing::new();
        for millis in 1..=100 {
            timing.observe(Duration::from_millis(millis));
        }
        assert_eq!(timing.take_summary().unwrap(), "p50 52.33ms p95 92.71ms of 100");
        assert_eq!(timing.take_summary(), None);
    }
}
