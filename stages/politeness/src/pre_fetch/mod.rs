//! Before the fetch: gives each URL of a visit its permission, and passes the visit on.

mod blocklist;
mod page_budget;
mod permission;
mod recrawl_lookup;
mod robots_cache;

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_frontier::JobCache;
use seine_model::job::Job;
use seine_model::message::{Permission, Target, Visit, VisitReport};
use seine_model::topology::{FETCH, OUTCOMES};
use seine_model::url::{self, Kind};
use seine_runtime::logs::visit_span;
use seine_runtime::{Context, Handler, crash_point};
use tracing::{Instrument, Span};

use self::blocklist::WatchedBlocklist;
use self::page_budget::BudgetRequest;
use self::permission::PermissionRules;
use self::recrawl_lookup::RecrawlLookup;
use self::robots_cache::{BatchPolicies, RobotsCache};
use crate::PolitenessSettings;

/// When a visit's URLs have been checked against this many bytes of robots.txt rules, its other URLs stay deferred. So a
/// site with a huge file gets shorter visits, and other sites' visits do not wait for it.
const MATCHED_BYTES_A_VISIT: usize = 4 << 20;

pub struct PreFetch<'a> {
    context: &'a Context,
    settings: &'a PolitenessSettings,
    jobs: JobCache,
    blocklist: WatchedBlocklist<'a>,
    robots: RobotsCache,
    recrawl: RecrawlLookup<'a>,
}

impl Handler<Visit> for PreFetch<'_> {
    async fn handle(&mut self, mut visits: Vec<Visit>) -> Result<()> {
        let policies = self.robots.policies_for(&self.context.frontier, &visits).await?;
        self.blocklist.reload_if_changed();
        let spans: Vec<Span> = visits.iter().map(visit_span).collect();

        let mut budget_requests = Vec::new();
        for (visit, span) in visits.iter_mut().zip(&spans) {
            let job = self.prepare(visit, &policies).instrument(span.clone()).await?;
            if let Some(job) = job
                && let Some(request) = BudgetRequest::new(visit, &job, &self.context.settings.quota)
            {
                budget_requests.push(request);
            }
        }
        page_budget::reserve(&self.context.frontier, budget_requests).await?;
        crash_point("politeness.reserved");

        let passing = visits.into_iter().zip(spans).map(|(visit, span)| self.pass_on(visit).instrument(span));
        try_join_all(passing).await?;
        Ok(())
    }
}

impl<'a> PreFetch<'a> {
    pub fn new(context: &'a Context, settings: &'a PolitenessSettings) -> Result<Self> {
        Ok(Self {
            context,
            settings,
            jobs: JobCache::new(context.frontier.clone()),
            blocklist: WatchedBlocklist::open(settings)?,
            robots: RobotsCache::new(),
            recrawl: RecrawlLookup::new(context),
        })
    }

    /// Fills in what the scheduler left open: each URL's permission and previous capture. Returns the visit's job.
    ///
    /// If the job has ended, it returns `None`, and the URLs stay deferred as they came.
    async fn prepare(&mut self, visit: &mut Visit, policies: &BatchPolicies) -> Result<Option<Arc<Job>>> {
        let Some(job) = self.jobs.live_since(&visit.job, visit.version).await? else { return Ok(None) };
        visit.warm_cache = job.options.warm_cache;
        visit.check_links = job.options.check_links;
        if job.options.delay.millis() > 0 {
            visit.address_rate = self.settings.address_rate;
        }
        if visit.targets.iter().any(|target| target.robots_for.is_some()) {
            visit.robots_tokens.clone_from(&job.options.robots_tokens);
            visit.reads_tdmrep = job.options.extracts();
        }
        let rules = PermissionRules {
            domain_block: visit.blocked.as_ref(),
            blocklist: self.blocklist.list(),
            exclude: &job.options.exclude,
            first_override: job.options.first_override(),
            settings: self.settings,
        };
        let mut matched_bytes = 0;
        for target in &mut visit.targets {
            if matched_bytes > MATCHED_BYTES_A_VISIT {
                break;
            }
            let robots = policies.get(target);
            matched_bytes += robots.map_or(0, |cached| cached.json_bytes);
            target.permission = rules.permission(target, robots.map(|cached| &*cached.policy));
            if let Some(robots) = robots {
                target.opt_outs = robots.policy.opt_outs(url::split_origin(url::without_fragment(&target.url)).1);
            }
            if job.options.since_job.is_some() && may_be_conditional(target) {
                target.previous = self.recrawl.previous_capture(&job.id, &target.url).await?.map(Box::new);
            }
        }
        Ok(Some(job))
    }

    async fn pass_on(&self, visit: Visit) -> Result<()> {
        for target in &visit.targets {
            log_permission(target);
        }
        let bus = &self.context.bus;
        if visit.targets.iter().any(|target| target.permission == Permission::Granted) {
            return bus.publish(&FETCH, &visit.job, &visit.lease.0, &visit).await;
        }
        // A visit with nothing to request skips the fetcher. It still gets a report, so that all visits end alike.
        let report = VisitReport {
            visit,
            claimed: false,
            attempts: Vec::new(),
            side_requests: Vec::new(),
            cookie_changes: Default::default(),
            address_wait_ms: 0,
        };
        bus.publish(&OUTCOMES, &report.visit.job, &report.id(), &report).await
    }
}

/// Whether a recrawl may ask for the URL only if it has changed. A 304 would give no rules for a robots.txt, and a
/// cache probe is about this job's own response. A link that is only checked has no body to spare, and a POST
/// cannot be conditional.
fn may_be_conditional(target: &Target) -> bool {
    !matches!(target.lineage.kind, Kind::Robots | Kind::Link)
        && target.probes.is_none()
        && target.lineage.post_body().is_none()
}

fn log_permission(target: &Target) {
    match &target.permission {
        Permission::Granted => tracing::debug!(url = target.url, "permission is granted"),
        Permission::Deferred => tracing::debug!(url = target.url, "permission is deferred to a later visit"),
        Permission::Denied(error) => tracing::debug!(url = target.url, reason = %error, "permission is denied"),
    }
}
