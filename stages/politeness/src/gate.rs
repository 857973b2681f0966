//! Before a visit: blocks, robots.txt and the page budgets.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use seine_frontier::{JobCache, Reservation, RobotsQuery};
use seine_model::job::Job;
use seine_model::message::{Permission, Visit, VisitReport};
use seine_model::topology::{FETCH, OUTCOMES};
use seine_model::url::Kind;
use seine_rules::robots::RobotsPolicy;
use seine_runtime::{Context, Handler, crash_point};

use crate::blocklist::WatchedBlocklist;
use crate::recall::Recall;
use crate::{PolitenessSettings, clear};

const CACHE_BYTES: u64 = 64 << 20;

/// An origin, and the edition of its robots.txt.
type Edition = (String, u64);

pub struct Gate<'a> {
    context: &'a Context,
    settings: &'a PolitenessSettings,
    jobs: JobCache,
    recall: Recall<'a>,
    blocklist: WatchedBlocklist<'a>,
    policies: Cache<Edition, (Arc<RobotsPolicy>, usize), ByLength>,
}

#[derive(Clone)]
struct ByLength;

impl Weighter<Edition, (Arc<RobotsPolicy>, usize)> for ByLength {
    fn weight(&self, _: &Edition, (_, json_length): &(Arc<RobotsPolicy>, usize)) -> u64 {
        256 + 3 * *json_length as u64
    }
}

impl Handler<Visit> for Gate<'_> {
    async fn handle(&mut self, mut visits: Vec<Visit>) -> Result<()> {
        let policies = self.policies_for(&visits).await?;
        let (blocklist, settings) = (self.blocklist.current(), self.settings);
        let mut live = Vec::new();
        for visit in &mut visits {
            // The URLs of a job that has ended stay withheld.
            let Some(job) = self.jobs.live_since(&visit.job, visit.version).await? else { continue };
            visit.warm_cache = job.options.warm_cache;
            for target in &mut visit.targets {
                let policy = policies.get(&(target.origin().to_owned(), target.robots_edition)).map(Arc::as_ref);
                let ban = clear::ban(target, visit.blocked.as_ref(), blocklist, &job.options.exclude);
                target.permission = ban.map_or_else(|| clear::permission(target, policy, settings), Permission::Denied);
                if job.options.since_job.is_some() && target.lineage.kind != Kind::Robots && target.probes.is_none() {
                    target.previous = self.recall.past(&job.id, &target.url).await?.map(Box::new);
                }
            }
            live.push((clear::chargeable(visit).count(), visit, job));
        }
        live.retain(|(pages, ..)| *pages > 0);
        self.apply_budgets(live).await?;
        crash_point("politeness.reserved");
        try_join_all(visits.into_iter().map(|visit| self.pass_on(visit))).await?;
        Ok(())
    }
}

impl<'a> Gate<'a> {
    pub fn new(context: &'a Context, settings: &'a PolitenessSettings) -> Result<Self> {
        let blocklist = WatchedBlocklist::open(settings)?;
        let policies = Cache::with_weighter(CACHE_BYTES, ByLength);
        Ok(Self {
            context,
            settings,
            jobs: JobCache::new(context.frontier.clone()),
            recall: Recall::new(context),
            blocklist,
            policies,
        })
    }

    async fn policies_for(&mut self, visits: &[Visit]) -> Result<HashMap<Edition, Arc<RobotsPolicy>>> {
        let (mut found, mut missing) = (HashMap::new(), HashMap::new());
        for visit in visits {
            for target in visit.targets.iter().filter(|target| target.lineage.kind != Kind::Robots) {
                let edition = (target.origin().to_owned(), target.robots_edition);
                match self.policies.get(&edition) {
                    Some((policy, _)) => drop(found.insert(edition, policy.clone())),
                    None => drop(missing.insert(edition, RobotsQuery { job: &visit.job, origin: target.origin() })),
                }
            }
        }
        let wanted: Vec<_> = missing.values().copied().collect();
        for stored in wanted.iter().zip(self.context.frontier.read_robots(&wanted).await?) {
            let (RobotsQuery { origin, .. }, editions) = stored;
            for robots in editions {
                let edition = (origin.to_string(), robots.edition);
                let policy: Arc<RobotsPolicy> = Arc::new(serde_json::from_str(&robots.rules)?);
                self.policies.insert(edition.clone(), (policy.clone(), robots.rules.len()));
                found.insert(edition, policy);
            }
        }
        Ok(found)
    }

    /// Takes each visit with the pages that it wants, and its job.
    async fn apply_budgets(&self, visits: Vec<(usize, &mut Visit, Arc<Job>)>) -> Result<()> {
        let reservations = visits.iter().map(|(wanted, visit, job)| {
            let owner = job.options.account();
            let quota = self.context.settings.quota.of(&owner);
            Reservation { job: &visit.job, lease: &visit.lease, wanted: *wanted, owner, quota }
        });
        let grants = self.context.frontier.reserve(&Vec::from_iter(reservations)).await?;
        visits.into_iter().zip(grants).for_each(|((_, visit, _), pages)| clear::limit_to_budget(visit, pages));
        Ok(())
    }

    /// A visit with nothing to request goes straight to its report, so that all visits end the same way.
    async fn pass_on(&self, visit: Visit) -> Result<()> {
        let (bus, job) = (&self.context.bus, visit.job.clone());
        if visit.targets.iter().any(|target| target.permission == Permission::Granted) {
            return bus.publish(&FETCH, &job, &visit.lease.0, &visit).await;
        }
        let report = VisitReport { visit, claimed: false, attempts: Vec::new() };
        bus.publish(&OUTCOMES, &job, &report.id(), &report).await
    }
}
