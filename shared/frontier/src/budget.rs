//! `max_pages` and quotas, which no partition can count alone. Leases reserve their share in the jobs' slot.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use seine_model::job::JobId;
use seine_model::message::LeaseId;
use serde::Serialize;

use crate::Frontier;
use crate::script::{Script, script};

static RESERVE: Script = script!("jobs": "reserve");
static COMMIT: Script = script!("jobs": "commit");
static RESERVATIONS: Script = script!("jobs": "reservations");
static USAGE: Script = script!("jobs": "usage");
static ALIVE: Script = script!("partition": "alive");

#[derive(Serialize)]
pub struct Reservation<'a> {
    pub job: &'a JobId,
    #[serde(rename = "token")]
    pub lease: &'a LeaseId,
    pub wanted: usize,
    /// As `JobOptions::account` gives it.
    pub owner: String,
    pub quota: Option<u64>,
}

/// The pages that each owner has requested in one UTC day.
pub struct DayUsage {
    pub from: Timestamp,
    pub until: Timestamp,
    pub owners: BTreeMap<String, u64>,
}

pub struct Usage<'a> {
    pub job: &'a JobId,
    pub lease: &'a LeaseId,
    pub used: usize,
}

impl Frontier {
    /// Says how many pages each lease may request. Asking again gives the same answer.
    pub async fn reserve(&self, wanted: &[Reservation<'_>]) -> Result<Vec<usize>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        self.on_jobs(&RESERVE, &wanted).await
    }

    /// Days go by Redis's clock.
    pub async fn usage(&self, days_ago: u32) -> Result<DayUsage> {
        let (day, owners): (i64, Vec<(String, u64)>) = self.on_jobs(&USAGE, &days_ago).await?;
        let midnight = |day: i64| Timestamp::from_second(day * 86_400);
        Ok(DayUsage { from: midnight(day)?, until: midnight(day + 1)?, owners: owners.into_iter().collect() })
    }

    /// Call this before settling: a reservation that outlives its lease is given back whole.
    pub async fn commit(&self, usages: &[Usage<'_>]) -> Result<()> {
        self.commit_all(usages.iter().map(|it| (it.job, it.lease, it.used, false)).collect()).await
    }

    /// Closes the reservations of leases that are gone. Those that a fetcher lost count as used.
    pub async fn sweep_budgets(&self, jobs: &[&JobId]) -> Result<()> {
        let leases: Vec<(JobId, LeaseId)> = self.on_jobs(&RESERVATIONS, &jobs).await?;
        let placed = leases.iter().map(|lease| (self.partition_of_lease(&lease.1), lease));
        let lost: Vec<i64> = self.scatter(&ALIVE, placed, |leases| leases).await?;
        let gone = leases
            .iter()
            .zip(lost)
            .filter_map(|((job, token), pages)| Some((job, token, pages.try_into().ok()?, true)));
        self.commit_all(gone.collect()).await
    }

    async fn commit_all(&self, commits: Vec<(&JobId, &LeaseId, usize, bool)>) -> Result<()> {
        if !commits.is_empty() {
            self.on_jobs::<bool>(&COMMIT, &commits).await?;
        }
        Ok(())
    }
}
