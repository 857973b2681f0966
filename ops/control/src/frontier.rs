//! Views of the frontier, and what an operator can do to a domain.

use std::collections::BTreeMap;

use seine_frontier::{DomainStatus, FilterStats, PartitionStats, Restriction};
use seine_model::job::JobId;
use seine_model::url::{self, Seed};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Control, Error, Operation, Result};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FrontierStats {
    /// For each: `ready` and `waiting` domains, `leases`, and `retries`.
    #[schema(value_type = Vec<BTreeMap<String, u64>>)]
    pub partitions: Vec<PartitionStats>,
    /// Each active job's Bloom filter: its `entries`, `capacity` and `bytes`.
    #[schema(value_type = BTreeMap<String, BTreeMap<String, u64>>)]
    pub filters: BTreeMap<JobId, FilterStats>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LargestQueues {
    /// Largest first.
    pub queues: Vec<Queue>,
}

#[derive(Serialize, Deserialize, ToSchema, PartialEq, Eq, PartialOrd, Ord)]
pub struct Queue {
    pub queued: u64,
    pub domain: String,
    pub job: JobId,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Domain {
    pub domain: String,
    /// No job may ask it until it is unblocked.
    pub blocked: bool,
    /// URLs, over all jobs.
    pub queued: u64,
    /// The jobs that have URLs queued on it, and how many.
    #[schema(value_type = BTreeMap<String, u64>)]
    pub jobs: BTreeMap<JobId, u64>,
    #[serde(flatten)]
    pub status: DomainStatus,
}

/// The name that the frontier knows a domain by.
pub fn registrable(text: &str) -> Result<String, String> {
    let url = Seed::parse(text)?.url;
    if url::path_and_query(&url) != "/" {
        return Err("only whole domains can be blocked or dropped: use --exclude for paths".to_owned());
    }
    let domain = url::domain(&url);
    if domain != url::site(&url) {
        return Err(format!(
            "the frontier knows only whole domains: give {domain}, or put the host in the blocklist file"
        ));
    }
    Ok(domain.to_owned())
}

impl Control {
    pub async fn frontier_stats(&self) -> Result<FrontierStats> {
        let mut filters = BTreeMap::new();
        for job in self.active_ids().await? {
            filters.insert(job.clone(), self.frontier.filter_stats(&job).await?);
        }
        Ok(FrontierStats { partitions: self.frontier.partition_stats().await?, filters })
    }

    pub async fn largest_queues(&self, limit: usize) -> Result<LargestQueues> {
        let mut queues = Vec::new();
        for job in self.active_ids().await? {
            let largest = self.frontier.largest_queues(&job, limit).await?;
            queues.extend(largest.into_iter().map(|queue| Queue {
                queued: queue.urls,
                domain: queue.domain,
                job: job.clone(),
            }));
        }
        queues.sort_by(|a, b| b.cmp(a));
        queues.truncate(limit);
        Ok(LargestQueues { queues })
    }

    /// Gives the domain with the restriction in force, and the URLs that it applies to.
    pub fn restrict<'a>(&'a self, domain: &'a str, action: Restriction) -> Operation<'a, Domain> {
        Box::pin(async move {
            let jobs = self.active_ids().await?;
            let domain =
                registrable(domain).map_err(|cause| Error::BadInput(format!("the domain is not valid: {cause}")))?;
            self.restrict_in(jobs, domain, action).await
        })
    }

    pub(crate) async fn restrict_in(&self, jobs: Vec<JobId>, domain: String, action: Restriction) -> Result<Domain> {
        let queued = self.frontier.restrict(&domain, action, &jobs).await?;
        if !matches!(action, Restriction::Look) {
            self.wake_schedulers().await;
        }
        let status = self.frontier.domain_statuses(&[&domain]).await?.remove(0);
        let jobs: BTreeMap<_, _> = jobs.into_iter().zip(queued).filter(|(_, urls)| *urls > 0).collect();
        Ok(Domain { domain, blocked: status.block.is_some(), queued: jobs.values().sum(), jobs, status })
    }

    /// Of every owner.
    async fn active_ids(&self) -> Result<Vec<JobId>> {
        self.require_operator("the frontier and its domains")?;
        Ok(self.frontier.active_jobs().await?.into_iter().map(|stored| stored.job.id).collect())
    }
}
