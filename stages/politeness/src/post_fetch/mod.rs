//! After the fetch: carries out what the outcome policy decides, in an order that survives a crash.
//!
//! 1. Each lease is marked as reported, so that it cannot expire. A report whose lease is gone is ignored.
//! 2. What follows from the visit is made durable: records, links and robots.txt.
//! 3. Only then is the lease settled. Until that, a report that is delivered again repeats the same steps.

mod links;
mod records;
mod robots_updates;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_bus::Delivery;
use seine_frontier::{AdaptiveDelayBounds, JobCache, LeaseToReport, TimedPage};
use seine_model::group;
use seine_model::job::JobId;
use seine_model::message::{Links, Records, VisitReport};
use seine_model::row::Outcome;
use seine_model::topology::{LINKS, RECORDS};
use seine_runtime::logs::visit_span;
use seine_runtime::{Context, Handler, crash_point};
use seine_telemetry::{Counter, Labelled};

use crate::PolitenessSettings;
use crate::outcome_policy::{self, VisitDecision};

pub struct PostFetch<'a> {
    context: &'a Context,
    settings: &'a PolitenessSettings,
    jobs: JobCache,
    verdicts: Labelled<Counter>,
}

impl Handler<VisitReport> for PostFetch<'_> {
    async fn handle(&mut self, reports: Vec<VisitReport>) -> Result<()> {
        let mut decisions = self.accept_and_decide(&reports).await?;
        self.adapt_robots_results(&mut decisions).await?;
        crash_point("politeness.reported");

        let (mut partitions_to_wake, ()) = tokio::try_join!(
            robots_updates::store(self.context, self.settings, &decisions),
            self.publish(&decisions),
        )?;
        crash_point("politeness.published");

        partitions_to_wake.extend(self.settle(&decisions).await?);
        self.context.bus.wake(&partitions_to_wake).await;
        for verdict in decisions.iter().flat_map(|decision| &decision.verdicts) {
            self.verdicts.add(&verdict.outcome.to_string(), 1);
        }
        Ok(())
    }

    /// A reported lease never expires, so it must be ended here when its report becomes a dead letter.
    async fn abandon(&mut self, delivery: &Delivery) -> Result<()> {
        match delivery.id.as_deref().and_then(VisitReport::lease_in_id) {
            Some(lease) => self.context.frontier.forfeit(&lease).await,
            None => Ok(()),
        }
    }
}

impl<'a> PostFetch<'a> {
    pub fn new(context: &'a Context, settings: &'a PolitenessSettings) -> Self {
        let outcomes = [Outcome::Fetched, Outcome::Failed, Outcome::Refused];
        let verdicts = context.metrics.labelled("seine_verdicts", "URLs that got their row", "outcome", &outcomes);
        Self { context, settings, jobs: JobCache::new(context.frontier.clone()), verdicts }
    }

    async fn accept_and_decide<'r>(&self, reports: &'r [VisitReport]) -> Result<Vec<VisitDecision<'r>>> {
        let leases: Vec<_> = reports
            .iter()
            .map(|report| LeaseToReport { lease: &report.visit.lease, claimed: report.claimed })
            .collect();
        let accepted = self.context.frontier.report(&leases).await?;

        let mut decisions = Vec::with_capacity(reports.len());
        for (report, counted) in reports.iter().zip(accepted) {
            visit_span(&report.visit).in_scope(|| match counted {
                Some(counted) => decisions.push(outcome_policy::decide(report, &counted, self.settings, fastrand::f64)),
                None => {
                    for target in &report.visit.targets {
                        tracing::debug!(url = target.url, "the report is ignored: its lease is settled or lost");
                    }
                }
            });
        }
        Ok(decisions)
    }

    async fn adapt_robots_results(&self, decisions: &mut [VisitDecision<'_>]) -> Result<()> {
        for decision in decisions.iter_mut().filter(|decision| !decision.robots_results.is_empty()) {
            let job = self.jobs.live(decision.job).await?;
            for result in &mut decision.robots_results {
                result.adapt_to(job.as_deref());
            }
            decision.ask_for_tdmrep();
        }
        Ok(())
    }

    async fn publish(&self, decisions: &[VisitDecision<'_>]) -> Result<()> {
        let by_job = group(decisions.iter().map(|decision| (decision.job, decision)));
        try_join_all(by_job.iter().map(|(job, decisions)| self.publish_for_job(job, decisions))).await?;
        Ok(())
    }

    async fn publish_for_job(&self, job: &JobId, decisions: &[&VisitDecision<'_>]) -> Result<()> {
        let parts = records::row_parts(decisions);
        let groups = links::to_admit(self.context, &self.jobs, job, decisions).await?;
        if let Some(job) = self.jobs.live(job).await?.filter(|job| job.options.audit) {
            let verdicts = decisions.iter().flat_map(|decision| &decision.verdicts);
            let timed: Vec<_> = verdicts.filter_map(|verdict| TimedPage::of(&job, verdict)).collect();
            self.context.frontier.note_response_times(&job.id, &timed).await?;
        }
        let bus = &self.context.bus;
        bus.publish_all(&RECORDS, job, &parts, |job, parts| Records { job, parts }).await?;
        bus.publish_all(&LINKS, job, &groups, |job, groups| Links { job, groups }).await
    }

    /// Ends the leases. Returns the partitions for which a scheduler should be woken.
    async fn settle(&self, decisions: &[VisitDecision<'_>]) -> Result<Vec<u16>> {
        let settlements: Vec<_> = decisions.iter().map(|decision| &decision.settlement).collect();
        let adaptive_delay = AdaptiveDelayBounds {
            from_ms: self.settings.slow_from.millis(),
            to_ms: self.settings.slow_to.millis(),
            half_life_ms: self.settings.slow_half_life.millis(),
        };
        self.context.frontier.settle(&settlements, adaptive_delay).await
    }
}
