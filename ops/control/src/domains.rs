//! A domain with what sets its pace: the jobs on it, its robots.txt, and any signs of overload.

use futures_util::future::try_join_all;
use seine_frontier::{KnownRobots, Restriction, StoredJob};
use seine_rules::robots::RobotsPolicy;

use crate::frontier::Domain;
use crate::{Control, Operation, Result};

pub struct DomainDetails {
    pub domain: Domain,
    /// The longest delay of the jobs that have URLs queued on it.
    pub job_delay_ms: Option<u64>,
    pub robots: Vec<OriginRobots>,
}

pub struct OriginRobots {
    pub known: KnownRobots,
    /// `None` if it was not asked for, or a later version of Seine has stored it.
    pub policy: Option<RobotsPolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DelayCause {
    Job,
    CrawlDelay,
    Overload,
}

/// How much of each robots.txt is wanted. The rules can be large.
#[derive(Clone, Copy, PartialEq)]
pub enum RobotsDetail {
    Pace,
    Rules,
}

impl DomainDetails {
    /// The delay that each cause asks for, if any.
    pub fn delays_ms(&self) -> [(DelayCause, Option<u64>); 3] {
        let crawl_delay = self.robots.iter().map(|robots| robots.known.delay).max();
        [
            (DelayCause::Job, self.job_delay_ms),
            (DelayCause::CrawlDelay, crawl_delay.filter(|delay| *delay > 0)),
            (DelayCause::Overload, Some(self.domain.status.slowed_to_ms).filter(|delay| *delay > 0)),
        ]
    }

    /// The delay in force, which is the longest. Of equal ones, the first is named.
    pub fn delay_ms(&self) -> Option<(DelayCause, u64)> {
        let mut longest = None;
        for (cause, delay) in self.delays_ms() {
            if let Some(delay) = delay
                && longest.is_none_or(|(_, longest)| delay > longest)
            {
                longest = Some((cause, delay));
            }
        }
        longest
    }
}

impl Control {
    pub fn domain_details<'a>(
        &'a self,
        names: &'a [String],
        detail: RobotsDetail,
    ) -> Operation<'a, Vec<DomainDetails>> {
        Box::pin(async move {
            self.require_operator("the frontier and its domains")?;
            let active = self.frontier.active_jobs().await?;
            let mut reading = Vec::new();
            for name in names {
                reading.push(self.details_of(name, &active, detail));
            }
            try_join_all(reading).await
        })
    }

    async fn details_of(&self, name: &str, active: &[StoredJob], detail: RobotsDetail) -> Result<DomainDetails> {
        let active_ids = active.iter().map(|stored| stored.job.id.clone()).collect();
        let domain = self.restrict_in(active_ids, name.to_owned(), Restriction::Look).await?;
        let jobs = active.iter().map(|stored| &stored.job).filter(|job| domain.jobs.contains_key(&job.id));
        let job_delay_ms = jobs.map(|job| job.options.delay.millis()).max();
        let job_ids: Vec<_> = domain.jobs.keys().collect();
        let mut robots = Vec::new();
        for known in self.frontier.known_robots(name, &job_ids, detail == RobotsDetail::Rules).await? {
            robots.push(OriginRobots { policy: serde_json::from_str(&known.rules).ok(), known });
        }
        Ok(DomainDetails { domain, job_delay_ms, robots })
    }
}
