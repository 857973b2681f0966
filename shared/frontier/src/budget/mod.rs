//! `max_pages` and quotas, which no partition can count alone.
//!
//! A lease reserves its pages in its own partition, which takes them from the jobs' slot in blocks (`reserve.rs`). A
//! sweep brings back what the partitions have used and have left (`sweep.rs`). So no slot sees every visit.

mod old_reservations;
mod reserve;
mod sweep;

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::reserve::Reservation;
use crate::script::{Script, script};
use crate::{Frontier, boxed};

const SECONDS_A_DAY: i64 = 86_400;

static DAY_USAGE: Script<DayUsageInput, DayUsageOutput> = script!("budget/day_usage");

/// What the jobs' slot has granted a partition so far. `lua/lib/allowance.lua` explains the numbers.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Grant {
    epoch: u64,
    granted: u64,
}

/// What a partition has done with its pages so far.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Totals {
    epoch: u64,
    closed: u64,
    used: u64,
}

/// The pages that each owner has requested in one UTC day.
pub struct DayUsage {
    pub from: Timestamp,
    pub until: Timestamp,
    pub owners: BTreeMap<String, u64>,
}

#[derive(Serialize)]
struct DayUsageInput {
    days_ago: u32,
}

#[derive(Deserialize)]
struct DayUsageOutput {
    day: i64,
    owners: Vec<OwnerUsage>,
}

#[derive(Deserialize)]
struct OwnerUsage {
    owner: String,
    pages: u64,
}

impl Frontier {
    /// As of the last sweep. Days go by Redis's clock.
    #[boxed]
    pub async fn usage(&self, days_ago: u32) -> Result<DayUsage> {
        let output = self.on_jobs(&DAY_USAGE, &DayUsageInput { days_ago }).await?;
        Ok(DayUsage {
            from: Timestamp::from_second(output.day * SECONDS_A_DAY)?,
            until: Timestamp::from_second((output.day + 1) * SECONDS_A_DAY)?,
            owners: output.owners.into_iter().map(|usage| (usage.owner, usage.pages)).collect(),
        })
    }
}
