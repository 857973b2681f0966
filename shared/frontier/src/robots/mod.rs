//! The robots.txt cache. The frontier never reads the rules that it stores.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::row::{Cause, FetchError};
use seine_model::url::{self, Lineage, Url};
use seine_rules::robots::RobotsPolicy;
use serde::{Deserialize, Serialize};

use crate::queue::entry::QueueEntry;
use crate::script::{Items, Results, Script, Wake, script};
use crate::{Frontier, boxed};

static STORE: Script<StoreInput<'static>, Wake> = script!("robots/store");
static READ: Script<Items<RobotsQuery<'static>>, Results<Vec<StoredRobots>>> = script!("robots/read");
static LIST_KNOWN: Script<ListKnownInput<'static>, ListKnownOutput> = script!("robots/list_known");

static NO_ROOM: LazyLock<String> = LazyLock::new(|| {
    let detail = "its domain has sent more than 16 MiB of robots.txt rules within a minute";
    serde_json::json!(RobotsPolicy::Unreachable(FetchError::new(Cause::RobotsLimit, detail))).to_string()
});

/// What an origin's URLs are to be judged by. Storing it releases the job's URLs that wait for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RobotsUpdate {
    pub job: JobId,
    pub origin: String,
    /// For every job, and not only this one.
    pub shared: bool,
    /// It lets nothing be requested, so that refusing needs no pacing.
    pub closed: bool,
    pub fresh_ms: u64,
    pub keep_ms: u64,
    /// The Crawl-delay, in milliseconds.
    pub delay: u64,
    pub rules: String,
    /// The URLs go on waiting, for a second update that has the origin's TDMRep file too.
    pub awaits_tdmrep: bool,
}

/// The next request on the way to `origin`'s rules: where its robots.txt redirects, or its TDMRep file.
#[derive(Clone, Debug, PartialEq)]
pub struct RobotsHop {
    /// Of the response before it. It names the hop, so that it is queued once.
    pub capture: String,
    pub job: JobId,
    pub origin: String,
    pub url: Url,
    pub lineage: Lineage,
    pub is_for_tdmrep: bool,
}

#[derive(Clone, Copy, Serialize)]
pub struct RobotsQuery<'a> {
    pub job: &'a JobId,
    pub origin: &'a str,
}

#[derive(Clone, Debug, Deserialize)]
pub struct StoredRobots {
    pub edition: u64,
    pub rules: String,
}

#[derive(Deserialize)]
pub struct KnownRobots {
    pub origin: String,
    /// Set where only this job must assume it.
    pub job: Option<JobId>,
    pub rules: String,
    /// The Crawl-delay, in milliseconds.
    pub delay: u64,
    pub fresh_for_ms: u64,
}

#[derive(Default, Serialize)]
struct StoreInput<'a> {
    updates: Vec<DomainUpdate<'a>>,
    hops: Vec<QueuedHop<'a>>,
    /// What is stored in place of rules that their domain has no room for.
    refusal: &'a str,
}

#[derive(Serialize)]
struct DomainUpdate<'a> {
    domain: String,
    robots: &'a RobotsUpdate,
}

#[derive(Serialize)]
struct QueuedHop<'a> {
    job: &'a JobId,
    domain: &'a str,
    id: &'a str,
    entry: QueueEntry,
    is_for_tdmrep: bool,
}

#[derive(Serialize)]
struct ListKnownInput<'a> {
    domain: &'a str,
    jobs: &'a [&'a JobId],
    with_rules: bool,
}

#[derive(Deserialize)]
struct ListKnownOutput {
    known: Vec<KnownRobots>,
}

impl Frontier {
    /// Returns the partitions for which a scheduler should be woken.
    #[boxed]
    pub async fn update_robots(&self, updates: &[RobotsUpdate], hops: &[RobotsHop]) -> Result<Vec<u16>> {
        let mut inputs: BTreeMap<u16, StoreInput> = BTreeMap::new();
        for robots in updates {
            let domain = domain_of(&robots.origin);
            inputs.entry(self.partition_of_domain(&domain)).or_default().updates.push(DomainUpdate { domain, robots });
        }
        for hop in hops {
            let domain = url::domain(&hop.url);
            let entry = QueueEntry::new(hop.url.as_str(), &hop.lineage, Some(&hop.origin));
            let queued = QueuedHop { job: &hop.job, domain, id: &hop.capture, entry, is_for_tdmrep: hop.is_for_tdmrep };
            inputs.entry(self.partition_of_domain(domain)).or_default().hops.push(queued);
        }
        for input in inputs.values_mut() {
            input.refusal = &NO_ROOM;
        }
        self.change_partitions(&STORE, inputs).await
    }

    /// For each query, what is stored, fresh or not: the shared rules first, then the job's own.
    pub async fn read_robots(&self, queries: &[RobotsQuery<'_>]) -> Result<Vec<Vec<StoredRobots>>> {
        let items: Vec<_> =
            queries.iter().map(|query| (self.partition_of_domain(&domain_of(query.origin)), *query)).collect();
        self.scatter(&READ, items, |items| Items { items }).await
    }

    /// What is stored for a domain's origins, for all jobs or for one of these.
    #[boxed]
    pub async fn known_robots(&self, domain: &str, jobs: &[&JobId], with_rules: bool) -> Result<Vec<KnownRobots>> {
        let input = ListKnownInput { domain, jobs, with_rules };
        Ok(self.on_partition(&LIST_KNOWN, self.partition_of_domain(domain), &input).await?.known)
    }
}

fn domain_of(origin: &str) -> String {
    url::parse(origin).map(|url| url::domain(&url).to_owned()).unwrap_or_default()
}
