//! The settings under `[scheduler]`.

use anyhow::Result;
use seine_bus::BackpressureLimits;
use seine_model::duration::HumanDuration;
use seine_model::topology::Stage;
use seine_runtime::settings::{SchedulingSettings, StageSettings, within};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SchedulerSettings {
    pub lease: HumanDuration,
    pub visit_time: HumanDuration,
    pub visit_urls: u32,
    pub max_offered: u64,
    pub max_lag: u64,
    pub max_queued: u64,
    pub schedules: bool,
}

impl Default for SchedulerSettings {
    fn default() -> Self {
        // Other stages read these four too, so their defaults and their ranges are with the shared settings.
        let SchedulingSettings { lease, visit_time, max_lag, max_queued } = SchedulingSettings::default();
        Self { lease, visit_time, visit_urls: 64, max_offered: 1024, max_lag, max_queued, schedules: true }
    }
}

impl StageSettings for SchedulerSettings {
    const STAGE: Stage = Stage::Scheduler;

    fn validate(&self) -> Result<()> {
        within("scheduler.visit_urls", self.visit_urls, 1, 64)?;
        within("scheduler.max_offered", self.max_offered, 1, 1_000_000)
    }
}

impl SchedulerSettings {
    pub fn backpressure(&self) -> BackpressureLimits {
        BackpressureLimits { max_offered: self.max_offered, max_lag: self.max_lag }
    }
}
