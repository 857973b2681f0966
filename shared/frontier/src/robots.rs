//! The robots.txt cache. To the frontier, rules are opaque text.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_model::job::JobId;
use seine_model::url::{self, Lineage, Url};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Frontier;
use crate::entry::Entry;
use crate::script::{Script, script};

static ROBOTS: Script = script!("partition": "origins", "robots");
static KNOWN_ROBOTS: Script = script!("partition": "origins", "known_robots");
static READ_ROBOTS: Script = script!("partition": "read_robots");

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
}

/// The next request on the way to `origin`'s robots.txt.
#[derive(Clone, Debug, PartialEq)]
pub struct RobotsHop {
    /// Of the response that redirects. It names the hop, so that it is queued once.
    pub capture: String,
    pub job: JobId,
    pub origin: String,
    pub url: Url,
    pub lineage: Lineage,
}

#[derive(Clone, Copy)]
pub struct RobotsQuery<'a> {
    pub job: &'a JobId,
    pub origin: &'a str,
}

#[derive(Debug, Deserialize)]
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
struct Input<'a> {
    learned: Vec<(String, &'a RobotsUpdate)>,
    hops: Vec<Hop<'a>>,
}

#[derive(Serialize)]
struct Hop<'a> {
    job: &'a JobId,
    domain: &'a str,
    id: &'a str,
    entry: Entry,
}

impl Frontier {
    /// Returns the partitions that it changed.
    pub async fn update_robots(&self, updates: &[RobotsUpdate], hops: &[RobotsHop]) -> Result<Vec<u16>> {
        let mut inputs: BTreeMap<u16, Input> = BTreeMap::new();
        for update in updates {
            let domain = domain_of(&update.origin);
            inputs.entry(self.partition_of_domain(&domain)).or_default().learned.push((domain, update));
        }
        for RobotsHop { capture, job, origin, url, lineage } in hops {
            let domain = url::domain(url);
            let hop = Hop { job, domain, id: capture, entry: Entry::new(url.as_str(), lineage, origin) };
            inputs.entry(self.partition_of_domain(domain)).or_default().hops.push(hop);
        }
        try_join_all(inputs.iter().map(|(partition, input)| self.on_partition::<bool>(&ROBOTS, *partition, input)))
            .await?;
        Ok(inputs.into_keys().collect())
    }

    /// For each job and origin, what is stored, fresh or not: the shared rules first, then the job's own.
    pub async fn read_robots(&self, wanted: &[RobotsQuery<'_>]) -> Result<Vec<Vec<StoredRobots>>> {
        let wanted = wanted
            .iter()
            .map(|wanted| (self.partition_of_domain(&domain_of(wanted.origin)), (wanted.job, wanted.origin)));
        self.scatter(&READ_ROBOTS, wanted, |wanted| wanted).await
    }

    /// What is stored for a domain's origins, for all jobs or for one of these.
    pub async fn known_robots(&self, domain: &str, jobs: &[&JobId], with_rules: bool) -> Result<Vec<KnownRobots>> {
        let input = json!({ "domain": domain, "jobs": jobs, "with_rules": with_rules });
        self.on_partition(&KNOWN_ROBOTS, self.partition_of_domain(domain), &input).await
    }
}

fn domain_of(origin: &str) -> String {
    url::parse(origin).map(|url| url::domain(&url).to_owned()).unwrap_or_default()
}
