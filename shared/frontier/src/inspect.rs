//! What an operator can see of the frontier, and do to a domain.

use std::collections::BTreeSet;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::row::FetchError;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::Frontier;
use crate::script::{Script, script};

static BLOCKED: Script = script!("partition": "blocked");
static DOMAINS: Script = script!("partition": "domains");
static FILTER: Script = script!("partition": "bloom", "filter");
static LARGEST: Script = script!("partition": "length", "largest");
static STANDING: Script = script!("partition": "pace", "standing");
static RESTRICT: Script = script!("partition": "length", "restrict");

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

pub struct BlockedDomains {
    pub count: u64,
    pub names: Vec<String>,
}

pub struct QueueLength {
    pub urls: u64,
    pub domain: String,
}

impl Frontier {
    pub async fn partition_stats(&self) -> Result<Vec<PartitionStats>> {
        self.on_every_partition(&DOMAINS, &0).await
    }

    pub async fn domain_statuses(&self, domains: &[&str]) -> Result<Vec<DomainStatus>> {
        self.scatter(&STANDING, domains.iter().map(|domain| (self.partition_of_domain(domain), domain)), |all| all)
            .await
    }

    /// How many domains are blocked, and the names of at most `most`, sorted.
    pub async fn blocked_domains(&self, most: usize) -> Result<BlockedDomains> {
        let partitions: Vec<(u64, Vec<String>)> = self.on_every_partition(&BLOCKED, &most).await?;
        let count = partitions.iter().map(|(count, _)| count).sum();
        let names: BTreeSet<_> = partitions.into_iter().flat_map(|(_, names)| names).collect();
        Ok(BlockedDomains { count, names: names.into_iter().take(most).collect() })
    }

    pub async fn filter_stats(&self, job: &JobId) -> Result<FilterStats> {
        let partitions: Vec<FilterStats> = self.on_every_partition(&FILTER, job).await?;
        let sum = |field: fn(&FilterStats) -> u64| partitions.iter().map(field).sum();
        Ok(FilterStats { entries: sum(|it| it.entries), capacity: sum(|it| it.capacity), bytes: sum(|it| it.bytes) })
    }

    /// The job's `most` largest queues as their sizes and domains, largest first.
    pub async fn largest_queues(&self, job: &JobId, most: usize) -> Result<Vec<QueueLength>> {
        let mut largest = BTreeSet::new();
        for partition in 0..self.partitions {
            let mut cursor = "0".to_owned();
            loop {
                let queues: Vec<(String, u64)>;
                (cursor, queues) = self.on_partition(&LARGEST, partition, &(job, cursor)).await?;
                largest.extend(queues.into_iter().filter(|(_, urls)| *urls > 0).map(|(domain, urls)| (urls, domain)));
                while largest.len() > most {
                    largest.pop_first();
                }
                if cursor == "0" {
                    break;
                }
            }
        }
        Ok(largest.into_iter().rev().map(|(urls, domain)| QueueLength { urls, domain }).collect())
    }

    /// Says how many URLs each job has queued on it.
    pub async fn restrict(&self, domain: &str, action: Restriction, jobs: &[JobId]) -> Result<Vec<u64>> {
        let input = json!({ "action": action, "domain": domain, "jobs": jobs });
        self.on_partition(&RESTRICT, self.partition_of_domain(domain), &input).await
    }
}
