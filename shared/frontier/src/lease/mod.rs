//! A lease's life. It is offered (`offer.rs`), then claimed, renewed and reported (here), and settled (`settle.rs`).

mod address;
pub(crate) mod cookies;
pub(crate) mod offer;
pub(crate) mod settle;

use std::time::Duration;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::{LeaseId, Permission, Visit};
use serde::{Deserialize, Serialize};

use crate::script::{Items, NoOutput, Results, Script, script};
use crate::{Frontier, boxed};

static CLAIM: Script<ClaimInput<'static>, Results<bool>> = script!("lease/claim");
static RENEW: Script<RenewInput<'static>, Results<Renewal>> = script!("lease/renew");
static REPORT: Script<Items<&LeaseToReport<'static>>, Results<ReportResult>> = script!("lease/report");
static FORFEIT: Script<ForfeitInput<'static>, NoOutput> = script!("lease/forfeit");

#[derive(Serialize)]
pub struct LeaseToRenew {
    pub lease: LeaseId,
    pub job: JobId,
    pub domain: String,
    /// The job's, when the visit was offered.
    pub version: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Renewal {
    Go,
    /// The lease holds, but its job or its domain wants no more requests.
    Stop,
    Lost,
}

#[derive(Serialize)]
pub struct LeaseToReport<'a> {
    pub lease: &'a LeaseId,
    /// Whether a fetcher claimed it.
    pub claimed: bool,
}

#[derive(Serialize)]
struct ClaimInput<'a> {
    holder: &'a str,
    lease_ms: u64,
    items: Vec<LeaseToClaim<'a>>,
}

#[derive(Serialize)]
struct LeaseToClaim<'a> {
    lease: &'a LeaseId,
    /// For each of its URLs, whether it may be requested.
    granted: Vec<bool>,
}

#[derive(Serialize)]
struct RenewInput<'a> {
    lease_ms: u64,
    items: Vec<&'a LeaseToRenew>,
}

#[derive(Deserialize)]
struct ReportResult {
    is_accepted: bool,
    counted: Vec<bool>,
}

#[derive(Serialize)]
struct ForfeitInput<'a> {
    lease: &'a LeaseId,
}

impl Frontier {
    /// Says for each lease whether it is now ours. Repeat a failed call with the same `holder`, and no other.
    #[boxed]
    pub async fn claim(&self, visits: &[&Visit], holder: &str, term: Duration) -> Result<Vec<bool>> {
        let mut items = Vec::with_capacity(visits.len());
        for visit in visits {
            let granted = visit.targets.iter().map(|target| target.permission == Permission::Granted).collect();
            items.push((self.partition_of_lease(&visit.lease), LeaseToClaim { lease: &visit.lease, granted }));
        }
        let lease_ms = term.as_millis() as u64;
        self.scatter(&CLAIM, items, |items| ClaimInput { holder, lease_ms, items }).await
    }

    #[boxed]
    pub async fn renew(&self, leases: &[LeaseToRenew], term: Duration) -> Result<Vec<Renewal>> {
        let items: Vec<_> = leases.iter().map(|item| (self.partition_of_lease(&item.lease), item)).collect();
        let lease_ms = term.as_millis() as u64;
        self.scatter(&RENEW, items, |items| RenewInput { lease_ms, items }).await
    }

    /// Gives `None` for a stale report. Otherwise it says for each of the visit's URLs whether it is counted, and so
    /// must get a row.
    pub async fn report(&self, leases: &[LeaseToReport<'_>]) -> Result<Vec<Option<Vec<bool>>>> {
        let items: Vec<_> = leases.iter().map(|item| (self.partition_of_lease(item.lease), item)).collect();
        let results = self.scatter(&REPORT, items, |items| Items { items }).await?;
        Ok(results.into_iter().map(|result| result.is_accepted.then_some(result.counted)).collect())
    }

    /// Ends a lease as if it had expired.
    #[boxed]
    pub async fn forfeit(&self, lease: &LeaseId) -> Result<()> {
        self.on_partition(&FORFEIT, self.partition_of_lease(lease), &ForfeitInput { lease }).await?;
        Ok(())
    }
}
