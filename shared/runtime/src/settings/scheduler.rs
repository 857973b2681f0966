//! The settings under `[scheduler]`.

use seine_bus::Lag;
use seine_bus::lanes::{FETCH, REPLAY, SEEDS, VISITS};
use seine_model::period::Period;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SchedulerSettings {
    pub lease: Period,
    pub visit_time: Period,
    pub visit_urls: u32,
    pub max_offered: u64,
    pub max_lag: u64,
    pub max_queued: u64,
    pub schedules: bool,
}

impl Default for SchedulerSettings {
    fn default() -> Self {
        Self {
            lease: Period::from_secs(10),
            visit_time: Period::from_secs(5),
            visit_urls: 64,
            max_offered: 1024,
            max_lag: 1000,
            max_queued: 100_000,
            schedules: true,
        }
    }
}

impl SchedulerSettings {
    /// Whether this lag holds back new visits.
    pub fn is_behind(&self, lag: &Lag) -> bool {
        match lag.subject {
            // Visits do not feed these.
            subject if subject == SEEDS.name || subject == REPLAY.name => false,
            // More than can be offered means that expired visits are piling up.
            subject if subject == VISITS.name || subject == FETCH.name => lag.waiting > self.max_offered,
            _ => lag.waiting > self.max_lag,
        }
    }
}
