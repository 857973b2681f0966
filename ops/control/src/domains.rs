//! A domain with what sets its pace: the jobs on it, its robots.txt, and the strain that it has shown.

use futures_util::future::try_join_all;
use seine_frontier::{KnownRobots, Restriction};
use seine_rules::robots::RobotsPolicy;

use crate::frontier::Domain;
use crate::{Control, Result};

pub struct Portrait {
    pub domain: Domain,
    /// The longest delay of the jobs that have URLs queued on it.
    pub job_delay_ms: Option<u64>,
    pub robots: Vec<Robots>,
}

pub struct Robots {
    pub known: KnownRobots,
    /// `None` if it was not asked for, or a later version of Seine has stored it.
    pub policy: Option<RobotsPolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pacer {
    Job,
    CrawlDelay,
    Strain,
}

/// How much of each robots.txt is wanted. The rules can be large.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Pace,
    Rules,
}

impl Portrait {
    /// What each asks for, if anything.
    pub fn delays_ms(&self) -> [(Pacer, Option<u64>); 3] {
        let crawl_delay = self.robots.iter().map(|robots| robots.known.delay).max();
        [
            (Pacer::Job, self.job_delay_ms),
            (Pacer::CrawlDelay, crawl_delay.filter(|delay| *delay > 0)),
            (Pacer::Strain, Some(self.domain.standing.slowed_to_ms).filter(|delay| *delay > 0)),
        ]
    }

    /// The longest wins.
    pub fn delay_ms(&self) -> Option<(Pacer, u64)> {
        self.delays_ms().into_iter().rev().filter_map(|(pacer, delay)| Some((pacer, delay?))).max_by_key(|it| it.1)
    }
}

impl Control {
    pub async fn portraits(&self, names: &[String], detail: Detail) -> Result<Vec<Portrait>> {
        let active = self.frontier.active_jobs().await?;
        let ids: Vec<_> = active.iter().map(|stored| stored.job.id.clone()).collect();
        let portray = async |name: &String| {
            let domain = self.restrict_in(ids.clone(), name.clone(), Restriction::Look).await?;
            let jobs = active.iter().map(|stored| &stored.job).filter(|job| domain.jobs.contains_key(&job.id));
            let job_delay_ms = jobs.map(|job| job.options.delay.millis()).max();
            let known =
                self.frontier.known_robots(name, &Vec::from_iter(domain.jobs.keys()), detail == Detail::Rules).await?;
            let read = |known: KnownRobots| Robots { policy: serde_json::from_str(&known.rules).ok(), known };
            Ok(Portrait { domain, job_delay_ms, robots: known.into_iter().map(read).collect() })
        };
        let portraying: Vec<_> = names.iter().map(portray).collect();
        try_join_all(portraying).await
    }
}
