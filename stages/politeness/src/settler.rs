//! After a visit: fence its report, publish what follows from it, and only then settle its lease.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_bus::Delivery;
use seine_frontier::{AdaptiveDelayBounds, JobCache, LeaseToReport, RobotsQuery, RobotsUpdate, Usage};
use seine_model::job::JobId;
use seine_model::message::{LinkGroup, Links, Records, VisitReport};
use seine_model::row::{Cause, Outcome, Part, Verdict};
use seine_model::topology::{LINKS, RECORDS};
use seine_model::{group, url};
use seine_rules::identity;
use seine_rules::robots::RobotsPolicy;
use seine_runtime::{Context, Handler, crash_point};
use seine_telemetry::{Counter, Labelled};

use crate::judge::{Judgement, judge};
use crate::robots_answer::Learned;
use crate::{PolitenessSettings, sitemaps};

/// How long a job goes by a failure to get robots.txt before it asks again.
const UNREACHABLE_FOR: Duration = Duration::from_secs(3600);
/// Asking again costs no request while a block lasts, and lets its end take effect.
const BLOCKED_FOR: Duration = Duration::from_secs(2);
/// Rules outlive their freshness, as a fallback and for the visits that are under way.
const KEEP_STALE_FOR: Duration = Duration::from_secs(24 * 3600);

pub struct Settler<'a> {
    context: &'a Context,
    settings: &'a PolitenessSettings,
    jobs: JobCache,
    verdicts: Labelled<Counter>,
}

type Judged<'a> = [(&'a JobId, Judgement)];

impl Handler<VisitReport> for Settler<'_> {
    async fn handle(&mut self, reports: Vec<VisitReport>) -> Result<()> {
        let Context { frontier, bus, .. } = self.context;
        let leases: Vec<_> = reports
            .iter()
            .map(|report| LeaseToReport { lease: &report.visit.lease, claimed: report.claimed })
            .collect();
        let mut judged = Vec::new();
        for (report, counted) in reports.iter().zip(frontier.report(&leases).await?) {
            let Some(counted) = counted else { continue };
            let mut judgement = judge(report, self.settings, fastrand::f64);
            // A return is not counted, since its URL has been. If it got a response, that makes the URL's row.
            let is_better =
                |verdict: &Verdict| verdict.lineage.is_redirect_revisit() && verdict.outcome == Outcome::Fetched;
            judgement.verdicts.retain(|(index, verdict)| counted.get(*index) == Some(&true) || is_better(verdict));
            judgement.requests.retain(|request| judgement.verdicts.iter().all(|(_, it)| it.capture != request.capture));
            judged.push((&report.visit.job, judgement));
        }

        crash_point("politeness.reported");
        let (mut partitions, (), ()) =
            tokio::try_join!(self.update_robots(&judged), self.publish(&judged), self.commit(&judged))?;
        crash_point("politeness.published");
        let settlements: Vec<_> = judged.iter().map(|(_, judgement)| &judgement.settlement).collect();
        let slowing = AdaptiveDelayBounds {
            from_ms: self.settings.slow_from.millis(),
            to_ms: self.settings.slow_to.millis(),
            half_life_ms: self.settings.slow_half_life.millis(),
        };
        partitions.extend(frontier.settle(&settlements, slowing).await?);
        bus.wake(&partitions).await;
        for (_, verdict) in judged.iter().flat_map(|(_, judgement)| &judgement.verdicts) {
            self.verdicts.add(&verdict.outcome.to_string(), 1);
        }
        Ok(())
    }

    /// A reported lease never expires, so it must be ended here.
    async fn abandon(&mut self, delivery: &Delivery) -> Result<()> {
        match delivery.id.as_deref().and_then(VisitReport::lease_in_id) {
            Some(token) => self.context.frontier.forfeit(&token).await,
            None => Ok(()),
        }
    }
}

impl<'a> Settler<'a> {
    pub fn new(context: &'a Context, settings: &'a PolitenessSettings) -> Self {
        let outcomes = [Outcome::Fetched, Outcome::Failed, Outcome::Refused];
        let verdicts = context.metrics.labelled("seine_verdicts", "URLs that got their row", "outcome", &outcomes);
        Self { context, settings, jobs: JobCache::new(context.frontier.clone()), verdicts }
    }

    async fn publish(&self, judged: &Judged<'_>) -> Result<()> {
        let bus = &self.context.bus;
        let by_job = group(judged.iter().map(|(job, judgement)| (*job, judgement)));
        let publishing = by_job.into_iter().map(async |(job, judgements)| {
            let verdicts = judgements.iter().flat_map(|judgement| &judgement.verdicts).map(|(_, verdict)| verdict);
            let probes = judgements.iter().flat_map(|judgement| judgement.probes.clone()).map(Part::Probe);
            let requests = judgements.iter().flat_map(|judgement| judgement.requests.clone()).map(Part::Request);
            let parts: Vec<Part> =
                verdicts.clone().map(|it| Part::Verdict(it.clone().into())).chain(probes).chain(requests).collect();
            let mut groups = self.find_sitemaps(job, verdicts.collect()).await?;
            groups.extend(judgements.iter().flat_map(|judgement| judgement.fallbacks.clone()));
            groups.extend(self.find_stand_ins(job, &judgements).await?);
            bus.publish_all(&RECORDS, job, &parts, |job, parts| Records { job, parts }).await?;
            bus.publish_all(&LINKS, job, &groups, |job, groups| Links { job, groups }).await
        });
        try_join_all(publishing).await?;
        Ok(())
    }

    async fn find_sitemaps(&self, job: &JobId, verdicts: Vec<&Verdict>) -> Result<Vec<LinkGroup>> {
        let seeds = verdicts.into_iter().filter(|verdict| sitemaps::starts_a_search(verdict));
        let seeds: BTreeMap<&str, &Verdict> = seeds.map(|seed| (url::split_origin(&seed.url).0, seed)).collect();
        if seeds.is_empty() || !self.jobs.live(job).await?.is_some_and(|job| job.options.wants_sitemaps()) {
            return Ok(Vec::new());
        }
        let stored = self
            .context
            .frontier
            .read_robots(&Vec::from_iter(seeds.keys().map(|origin| RobotsQuery { job, origin })))
            .await?;
        let policies = stored.iter().map(|editions| serde_json::from_str::<RobotsPolicy>(&editions.last()?.rules).ok());
        Ok(seeds
            .values()
            .zip(policies)
            .filter_map(|(seed, policy)| Some(sitemaps::find(seed, &policy?)))
            .flatten()
            .collect())
    }

    /// Many sites forbid URLs with parameters. A link with `?utm_source=` must not hide its page for that.
    async fn find_stand_ins(&self, job: &JobId, judgements: &[&Judgement]) -> Result<Vec<LinkGroup>> {
        let mut forbidden = judgements.iter().flat_map(|judgement| &judgement.forbidden).peekable();
        let job = if forbidden.peek().is_some() { self.jobs.live(job).await? } else { None };
        let stand_ins = forbidden.filter_map(|(url, lineage)| {
            let (plain, lineage) = identity::plain_replacement(url, lineage, &job.as_ref()?.options.ignore_params)?;
            Some(LinkGroup::new(format!("instead of {url}"), lineage, vec![plain]))
        });
        Ok(stand_ins.collect())
    }

    async fn commit(&self, judged: &Judged<'_>) -> Result<()> {
        let usages = judged.iter().map(|(job, it)| Usage { job, lease: &it.settlement.lease, used: it.pages_used });
        self.context.frontier.commit(&Vec::from_iter(usages)).await
    }

    async fn update_robots(&self, judged: &Judged<'_>) -> Result<Vec<u16>> {
        let updates = judged.iter().flat_map(|(job, judgement)| {
            judgement.policies.iter().map(|learned| self.robots_update(job, learned, judgement))
        });
        let updates = try_join_all(updates).await?;
        let hops: Vec<_> = judged.iter().filter_map(|(_, judgement)| judgement.robots_hop.clone()).collect();
        self.context.frontier.update_robots(&updates, &hops).await
    }

    async fn robots_update(&self, job: &JobId, learned: &Learned, visit: &Judgement) -> Result<RobotsUpdate> {
        let &Learned { ref origin, ref policy, shared } = learned;
        let cause = if let RobotsPolicy::Unreachable(problem) = policy { Some(problem.cause) } else { None };
        let ttl = self.settings.robots_ttl.duration();
        // RFC 9309, 2.4: while robots.txt fails, the last rules may be kept. A host that is silent is dead instead.
        let stale = if cause == Some(Cause::RobotsUnavailable) { self.last_rules(job, origin).await? } else { None };
        let policy = stale.as_ref().unwrap_or(policy);
        let (fresh, stale) = if shared { (ttl, KEEP_STALE_FOR) } else { (ttl.min(UNREACHABLE_FOR), UNREACHABLE_FOR) };
        let is_block = matches!(cause, Some(Cause::Blocklist | Cause::BotWall))
            || (cause.is_some() && visit.settlement.signals.block.is_some());
        let fresh = if is_block { BLOCKED_FOR } else { fresh };
        // Counted from the end of the domain's rest. Otherwise a long rest would lead only to robots.txt again.
        let fresh = fresh + visit.rest.max(Duration::from_millis(policy.delay_ms()));
        Ok(RobotsUpdate {
            job: job.clone(),
            origin: origin.to_owned(),
            shared,
            closed: matches!(policy, RobotsPolicy::Unreachable(_)),
            fresh_ms: fresh.as_millis() as u64,
            keep_ms: (fresh + stale).as_millis() as u64,
            delay: policy.delay_ms(),
            rules: serde_json::to_string(policy)?,
        })
    }

    async fn last_rules(&self, job: &JobId, origin: &str) -> Result<Option<RobotsPolicy>> {
        let stored = self.context.frontier.read_robots(&[RobotsQuery { job, origin }]).await?.into_iter().flatten();
        let mut policies = stored.filter_map(|robots| serde_json::from_str(&robots.rules).ok());
        Ok(policies.find(|policy| matches!(policy, RobotsPolicy::Rules(_))))
    }
}
