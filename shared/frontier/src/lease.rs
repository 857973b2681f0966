//! A lease's life: offered, claimed, renewed, reported.

use std::time::Duration;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::{LeaseId, Permission, Visit};
use seine_model::row::FetchError;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Frontier;
use crate::entry::Entry;
use crate::script::{Script, script};

static LEASE: Script = script!("partition": "release", "pace", "hunger", "pick", "lease");
static CLAIM: Script = script!("partition": "release", "claim");
static RENEW: Script = script!("partition": "renew");
static REPORT: Script = script!("partition": "release", "report");
static FORFEIT: Script = script!("partition": "release", "forfeit");

#[derive(Clone, Copy, Serialize)]
pub struct LeaseTerms {
    /// Leases in one partition that no fetcher has claimed yet. With 0, nothing is offered.
    pub max_offered: u64,
    pub lease_ms: u64,
    pub visit_ms: u64,
    pub visit_urls: u32,
}

pub struct LeaseToRenew {
    pub lease: LeaseId,
    pub job: JobId,
    pub domain: String,
    pub version: u64,
}

pub struct LeaseToReport<'a> {
    pub lease: &'a LeaseId,
    pub claimed: bool,
}

pub struct Offers {
    pub visits: Vec<Visit>,
    /// Until a domain, a retry or the end of a lease is next due.
    pub next_due: Option<Duration>,
    /// `max_offered` is reached, so due domains may be left.
    pub capped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Renewal {
    Go,
    /// The lease holds, but its job or its domain wants no more requests.
    Stop,
    Lost,
}

impl Frontier {
    pub async fn lease(&self, partition: u16, terms: LeaseTerms) -> Result<Offers> {
        #[derive(Serialize)]
        struct Input {
            nonce: String,
            #[serde(flatten)]
            terms: LeaseTerms,
        }
        type Offered = (JobId, LeaseId, String, u64, u64, Vec<FetchError>, Vec<(Entry, u64)>);

        let input = Input { nonce: format!("{partition}-{:016x}", fastrand::u64(..)), terms };
        let (visits, next_due, capped): (Vec<Offered>, i64, bool) =
            self.on_partition(&LEASE, partition, &input).await?;
        let visits = visits.into_iter().map(|(job, token, domain, version, delay_ms, blocked, targets)| {
            let targets = targets.into_iter().map(|(entry, edition)| entry.into_target(edition)).collect();
            Visit {
                job,
                lease: token,
                domain,
                version,
                delay_ms,
                blocked: blocked.into_iter().next(),
                warm_cache: false,
                targets,
            }
        });
        Ok(Offers { visits: visits.collect(), next_due: next_due.try_into().ok().map(Duration::from_millis), capped })
    }

    /// Says for each lease whether it is now ours. Repeat a failed call with the same `holder`, and no other.
    pub async fn claim(&self, visits: &[&Visit], holder: &str, lease: Duration) -> Result<Vec<bool>> {
        let granted =
            |visit: &Visit| Vec::from_iter(visit.targets.iter().map(|it| it.permission == Permission::Granted));
        let visits = visits.iter().map(|visit| (self.partition_of_lease(&visit.lease), (&visit.lease, granted(visit))));
        let lease_ms = lease.as_millis() as u64;
        self.scatter(&CLAIM, visits, |visits| json!({ "holder": holder, "lease_ms": lease_ms, "visits": visits })).await
    }

    /// Takes each lease with its job, its domain and its version.
    pub async fn renew(&self, leases: &[LeaseToRenew], lease: Duration) -> Result<Vec<Renewal>> {
        let leases = leases.iter().map(|lease| {
            (self.partition_of_lease(&lease.lease), (&lease.lease, &lease.job, &lease.domain, lease.version))
        });
        self.scatter(&RENEW, leases, |leases| json!({ "lease_ms": lease.as_millis() as u64, "leases": leases })).await
    }

    /// Takes each token with whether a fetcher claimed it. Gives `None` for a stale report, and otherwise
    /// says for each of the visit's URLs whether it is counted, and so owed a row.
    pub async fn report(&self, leases: &[LeaseToReport<'_>]) -> Result<Vec<Option<Vec<bool>>>> {
        let leases = leases.iter().map(|lease| (self.partition_of_lease(lease.lease), (lease.lease, lease.claimed)));
        let results: Vec<(bool, Vec<bool>)> = self.scatter(&REPORT, leases, |leases| leases).await?;
        Ok(results.into_iter().map(|(stands, counted)| stands.then_some(counted)).collect())
    }

    /// Ends a lease as if it had expired.
    pub async fn forfeit(&self, token: &LeaseId) -> Result<()> {
        self.on_partition::<bool>(&FORFEIT, self.partition_of_lease(token), token).await?;
        Ok(())
    }
}
