//! `max_pages` and quotas, which no partition can count alone. Leases reserve their share in the jobs' slot.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use seine_model::job::JobId;
use seine_model::message::LeaseId;
use serde::{Deserialize, Serialize};

use crate::script::{Items, JobsInput, NoOutput, Results, Script, script};
use crate::{Frontier, boxed};

const SECONDS_A_DAY: i64 = 86_400;

static RESERVE: Script<ReserveInput<'static>, ReserveOutput> = script!("lease/reserve_pages");
static COMMIT: Script<CommitInput<'static>, NoOutput> = script!("lease/commit_pages");
static LIST_RESERVATIONS: Script<JobsInput<'static>, ReservingLeases> = script!("lease/list_reservations");
static FIND_ENDED: Script<Items<&JobLease>, Results<LeaseEnd>> = script!("lease/find_ended");
static DAY_USAGE: Script<DayUsageInput, DayUsageOutput> = script!("lease/day_usage");

#[derive(Serialize)]
pub struct Reservation<'a> {
    pub job: &'a JobId,
    pub lease: &'a LeaseId,
    pub wanted: usize,
    /// As `JobOptions::account` gives it.
    pub owner: String,
    pub quota: Option<u64>,
}

/// The pages that a lease has requested.
#[derive(Serialize)]
pub struct Usage<'a> {
    pub job: &'a JobId,
    pub lease: &'a LeaseId,
    pub used: usize,
}

/// The pages that each owner has requested in one UTC day.
pub struct DayUsage {
    pub from: Timestamp,
    pub until: Timestamp,
    pub owners: BTreeMap<String, u64>,
}

#[derive(Serialize)]
struct ReserveInput<'a> {
    requests: &'a [Reservation<'a>],
}

#[derive(Deserialize)]
struct ReserveOutput {
    grants: Vec<usize>,
}

#[derive(Serialize)]
struct CommitInput<'a> {
    usages: &'a [Usage<'a>],
    leases_have_ended: bool,
}

#[derive(Deserialize)]
struct ReservingLeases {
    leases: Vec<JobLease>,
}

#[derive(Serialize, Deserialize)]
struct JobLease {
    job: JobId,
    lease: LeaseId,
}

#[derive(Deserialize)]
struct LeaseEnd {
    has_ended: bool,
    /// These stay charged, since a fetcher lost the lease.
    lost_pages: usize,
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
    /// Says how many pages each lease may request. Asking again gives the same answer.
    pub async fn reserve(&self, requests: &[Reservation<'_>]) -> Result<Vec<usize>> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.on_jobs(&RESERVE, &ReserveInput { requests }).await?.grants)
    }

    /// Days go by Redis's clock.
    #[boxed]
    pub async fn usage(&self, days_ago: u32) -> Result<DayUsage> {
        let output = self.on_jobs(&DAY_USAGE, &DayUsageInput { days_ago }).await?;
        Ok(DayUsage {
            from: Timestamp::from_second(output.day * SECONDS_A_DAY)?,
            until: Timestamp::from_second((output.day + 1) * SECONDS_A_DAY)?,
            owners: output.owners.into_iter().map(|usage| (usage.owner, usage.pages)).collect(),
        })
    }

    /// Call this before settling: a reservation that outlives its lease is given back whole.
    pub async fn commit(&self, usages: &[Usage<'_>]) -> Result<()> {
        if !usages.is_empty() {
            self.on_jobs(&COMMIT, &CommitInput { usages, leases_have_ended: false }).await?;
        }
        Ok(())
    }

    /// Closes the reservations of leases that have ended. Those that a fetcher lost count as used.
    #[boxed]
    pub async fn sweep_budgets(&self, jobs: &[&JobId]) -> Result<()> {
        let leases = self.on_jobs(&LIST_RESERVATIONS, &JobsInput { jobs }).await?.leases;
        let items: Vec<_> = leases.iter().map(|item| (self.partition_of_lease(&item.lease), item)).collect();
        let ends = self.scatter(&FIND_ENDED, items, |items| Items { items }).await?;
        let mut usages = Vec::new();
        for (item, end) in leases.iter().zip(ends) {
            if end.has_ended {
                usages.push(Usage { job: &item.job, lease: &item.lease, used: end.lost_pages });
            }
        }
        if !usages.is_empty() {
            self.on_jobs(&COMMIT, &CommitInput { usages: &usages, leases_have_ended: true }).await?;
        }
        Ok(())
    }
}
