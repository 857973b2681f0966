//! The keys under `[scheduler]` that other stages must agree with. The scheduler checks the section as a whole.

use anyhow::Result;
use seine_model::duration::HumanDuration;
use serde::Deserialize;

use super::within;

#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
pub struct SchedulingSettings {
    /// Fetchers renew their leases by this.
    pub lease: HumanDuration,
    /// Fetchers start no request later than this in a visit.
    pub visit_time: HumanDuration,
    /// Fetchers start no request while more pages than this wait for a stage.
    pub max_lag: u64,
    /// Dedup waits while Redis holds far more URLs than this.
    pub max_queued: u64,
}

impl Default for SchedulingSettings {
    fn default() -> Self {
        let lease = HumanDuration::from_secs(10);
        Self { lease, visit_time: HumanDuration::from_secs(5), max_lag: 1000, max_queued: 100_000 }
    }
}

impl SchedulingSettings {
    /// Queues spill to the archive above `max_queued`. If URLs come faster than that, admission waits at this mark.
    pub fn high_water_mark(&self) -> u64 {
        self.max_queued * 3 / 2
    }

    pub(super) fn validate(&self) -> Result<()> {
        within("scheduler.lease", self.lease, HumanDuration::SECOND, HumanDuration::HOUR)?;
        within("scheduler.visit_time", self.visit_time, HumanDuration::MILLISECOND, HumanDuration::HOUR)?;
        within("scheduler.max_lag", self.max_lag, 1, 1_000_000_000)?;
        within("scheduler.max_queued", self.max_queued, 1, 1_000_000_000)
    }
}
