//! What an operator can see of the frontier, and do to a domain.

use std::collections::BTreeSet;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::row::FetchError;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::script::{Items, JobInput, NoInput, Results, Script, script};
use crate::{Frontier, boxed};

/// A scan starts and ends with this cursor.
const SCAN_EDGE: &str = "0";

static BLOCKED_DOMAINS: Script<BlockedDomainsInput, BlockedDomains> = script!("queue/blocked_domains");
static PARTITION_STATS: Script<NoInput, PartitionStats> = script!("queue/partition_stats");
static FILTER_STATS: Script<JobInput<'static>, FilterStats> = script!("queue/filter_stats");
static SCAN_QUEUES: Script<ScanInput<'static>, ScanOutput> = script!("queue/scan_queues");
static DOMAIN_STATUS: Script<Items<&str>, Results<DomainStatus>> = script!("queue/domain_status");
static RESTRICT: Script<RestrictInput<'static>, RestrictOutput> = script!("queue/restrict");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartitionStats {
    /// Domains that are due.
    pub ready: u64,
    /// Domains in their delay.
    pub waiting: u64,
    pub leases: u64,
    /// URLs that wait for a retry.
    pub retries: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FilterStats {
    pub entries: u64,
    /// Entries that fit before it grows.
    pub capacity: u64,
    pub bytes: u64,
}

/// How a domain is being treated, by all jobs.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Standing)]
pub struct DomainStatus {
    /// The delay that adaptive pacing holds it to, or 0.
    pub slowed_to_ms: u64,
    pub due_in_ms: u64,
    /// Visits under way.
    pub visits: u64,
    pub block: Option<FetchError>,
    /// Null for a block that lasts until it is lifted.
    pub block_ends_in_ms: Option<u64>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Restriction {
    /// For every job, until it is unblocked. Its URLs are refused.
    Block,
    Unblock,
    /// For the given jobs. Its URLs become unvisited.
    Drop,
    /// Changes nothing.
    Look,
}

#[derive(Deserialize)]
pub struct BlockedDomains {
    pub count: u64,
    pub names: Vec<String>,
}

/// It sorts by its length.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct QueueLength {
    pub urls: u64,
    pub domain: String,
}

#[derive(Serialize)]
struct BlockedDomainsInput {
    most: usize,
}

#[derive(Serialize)]
struct ScanInput<'a> {
    job: &'a JobId,
    cursor: String,
}

#[derive(Deserialize)]
struct ScanOutput {
    cursor: String,
    queues: Vec<QueueLength>,
}

#[derive(Serialize)]
struct RestrictInput<'a> {
    action: Restriction,
    domain: &'a str,
    jobs: &'a [JobId],
}

#[derive(Deserialize)]
struct RestrictOutput {
    queued: Vec<u64>,
}

impl Frontier {
    #[boxed]
    pub async fn partition_stats(&self) -> Result<Vec<PartitionStats>> {
        self.on_every_partition(&PARTITION_STATS, &NoInput {}).await
    }

    #[boxed]
    pub async fn domain_statuses(&self, domains: &[&str]) -> Result<Vec<DomainStatus>> {
        let items: Vec<_> = domains.iter().map(|domain| (self.partition_of_domain(domain), *domain)).collect();
        self.scatter(&DOMAIN_STATUS, items, |items| Items { items }).await
    }

    /// How many domains are blocked, and the names of at most `most`, sorted.
    #[boxed]
    pub async fn blocked_domains(&self, most: usize) -> Result<BlockedDomains> {
        let partitions = self.on_every_partition(&BLOCKED_DOMAINS, &BlockedDomainsInput { most }).await?;
        let count = partitions.iter().map(|blocked| blocked.count).sum();
        let names: BTreeSet<String> = partitions.into_iter().flat_map(|blocked| blocked.names).collect();
        Ok(BlockedDomains { count, names: names.into_iter().take(most).collect() })
    }

    #[boxed]
    pub async fn filter_stats(&self, job: &JobId) -> Result<FilterStats> {
        let mut total = FilterStats::default();
        for partition in self.on_every_partition(&FILTER_STATS, &JobInput { job }).await? {
            total.entries += partition.entries;
            total.capacity += partition.capacity;
            total.bytes += partition.bytes;
        }
        Ok(total)
    }

    /// The job's `most` largest queues, largest first.
    #[boxed]
    pub async fn largest_queues(&self, job: &JobId, most: usize) -> Result<Vec<QueueLength>> {
        let mut largest = BTreeSet::new();
        for partition in 0..self.partitions {
            let mut cursor = SCAN_EDGE.to_owned();
            loop {
                let output = self.on_partition(&SCAN_QUEUES, partition, &ScanInput { job, cursor }).await?;
                largest.extend(output.queues.into_iter().filter(|queue| queue.urls > 0));
                while largest.len() > most {
                    largest.pop_first();
                }
                cursor = output.cursor;
                if cursor == SCAN_EDGE {
                    break;
                }
            }
        }
        Ok(largest.into_iter().rev().collect())
    }

    /// Says how many URLs each job has queued on the domain.
    #[boxed]
    pub async fn restrict(&self, domain: &str, action: Restriction, jobs: &[JobId]) -> Result<Vec<u64>> {
        let input = RestrictInput { action, domain, jobs };
        Ok(self.on_partition(&RESTRICT, self.partition_of_domain(domain), &input).await?.queued)
    }
}
