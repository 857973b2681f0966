//! The robots.txt policies that this replica has read from the frontier.
//!
//! A URL's lease names the edition of robots.txt that applies to it. An edition never changes, so nothing here expires.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use seine_frontier::{Frontier, RobotsQuery};
use seine_model::message::{Target, Visit};
use seine_model::url::Kind;
use seine_rules::robots::RobotsPolicy;

use crate::stored_policy;

const CACHE_BYTES: u64 = 64 << 20;

pub struct RobotsCache {
    policies: Cache<Edition, CachedPolicy, ByMemory>,
}

/// The policies of one batch of visits. They are held apart from the cache, which may evict them at any time.
pub struct BatchPolicies(HashMap<Edition, CachedPolicy>);

/// One version of one origin's robots.txt.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Edition {
    origin: String,
    number: u64,
}

#[derive(Clone)]
pub struct CachedPolicy {
    pub policy: Arc<RobotsPolicy>,
    /// Its memory, and the time to check a URL, grow with this.
    pub json_bytes: usize,
}

/// Estimates a policy's memory from the length of its JSON.
#[derive(Clone)]
struct ByMemory;

impl Weighter<Edition, CachedPolicy> for ByMemory {
    fn weight(&self, _: &Edition, cached: &CachedPolicy) -> u64 {
        256 + 3 * cached.json_bytes as u64
    }
}

impl Edition {
    fn of(target: &Target) -> Self {
        Self { origin: target.origin().to_owned(), number: target.robots_edition }
    }
}

impl BatchPolicies {
    /// `None` if the frontier no longer has the edition that applies to the URL.
    pub fn get(&self, target: &Target) -> Option<&CachedPolicy> {
        self.0.get(&Edition::of(target))
    }
}

impl RobotsCache {
    pub fn new() -> Self {
        Self { policies: Cache::with_weighter(CACHE_BYTES, ByMemory) }
    }

    /// Reads those that are not cached from the frontier, all at once.
    pub async fn policies_for(&mut self, frontier: &Frontier, visits: &[Visit]) -> Result<BatchPolicies> {
        let mut found = HashMap::new();
        let mut missing = HashMap::new();
        for visit in visits {
            for target in visit.targets.iter().filter(|target| target.lineage.kind != Kind::Robots) {
                let edition = Edition::of(target);
                if let Some(cached) = self.policies.get(&edition) {
                    found.insert(edition, cached.clone());
                } else {
                    missing.insert(edition, RobotsQuery { job: &visit.job, origin: target.origin() });
                }
            }
        }

        let wanted: Vec<_> = missing.into_values().collect();
        let stored_by_origin = frontier.read_robots(&wanted).await?;
        for (query, stored_editions) in wanted.into_iter().zip(stored_by_origin) {
            for stored in stored_editions {
                let edition = Edition { origin: query.origin.to_owned(), number: stored.edition };
                let policy = Arc::new(stored_policy::decode(query.origin, &stored)?);
                let cached = CachedPolicy { policy, json_bytes: stored.rules.len() };
                self.policies.insert(edition.clone(), cached.clone());
                found.insert(edition, cached);
            }
        }
        Ok(BatchPolicies(found))
    }
}
