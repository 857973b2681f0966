//! Takes each step on the frontier and on the model, and compares them.

use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use seine_frontier::spill::{BlockLocation, SealedBlock, StoredBlock, WantedBlock};
use seine_frontier::{
    AdaptiveDelayBounds, Admission, Disposition, Frontier, Identity, LeaseTerms, LeaseToRenew, LeaseToReport,
    RobotsUpdate, Settlement, StoredJob, UrlId, UrlResult,
};
use seine_model::duration::HumanDuration;
use seine_model::job::{Job, JobOptions, JobState};
use seine_model::message::Permission;
use seine_model::row::Outcome;
use seine_model::url::{self, Kind, Lineage};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::model::{BlockState, Model, Phase, origin_of};
use super::steps::{JOBS, JobTerms, Link, ORIGINS, Operation};
use crate::harness::{PATIENCE, ms};

const FOR_EVER_MS: u64 = 86_400_000;
const FLOOD_URLS: u32 = 140;

pub struct Driver<'a> {
    frontier: &'a Frontier,
    model: Model,
    jobs: Vec<StoredJob>,
    /// What schedulers have stored, or are about to.
    files: Vec<File>,
    /// Blocks that schedulers are reading back, each with its file.
    wanted: Vec<(usize, WantedBlock)>,
}

struct File {
    job: usize,
    block: usize,
    stored: [StoredBlock; 1],
}

fn lease_time(is_brief: bool) -> Duration {
    ms(if is_brief { 0 } else { FOR_EVER_MS })
}

fn picked<T>(items: &[T], pick: usize) -> Option<usize> {
    Some(items.len().checked_sub(1)? - pick % items.len())
}

impl<'a> Driver<'a> {
    pub async fn new(frontier: &'a Frontier, terms: &[JobTerms]) -> Self {
        let mut jobs = Vec::new();
        for (number, &JobTerms { delay_ms, concurrency, domain_cap }) in terms.iter().enumerate() {
            let delay = HumanDuration::from_millis(delay_ms);
            let options = JobOptions { delay, concurrency, max_pages_per_domain: domain_cap, ..Default::default() };
            // A fixed id, since it seeds the ids of URLs.
            let id = format!("job-{number}").try_into().unwrap();
            let job = Job { id, state: JobState::Running, ..Job::new(options, &[], Timestamp::now()) };
            frontier.submit(&job, &[], &Identity::named(job.id.as_str())).await.unwrap();
            jobs.push(frontier.known_job(&job.id).await.unwrap());
            frontier.copy_job(&jobs[number]).await.unwrap();
        }
        let mut driver = Self { frontier, model: Model::new(terms), jobs, files: Vec::new(), wanted: Vec::new() };
        for (origin, ..) in ORIGINS.into_iter().filter(|(.., is_known)| *is_known) {
            driver.learn_robots(0, origin).await;
        }
        driver
    }

    pub async fn take(&mut self, step: &Operation) {
        let lease = |pick: usize| picked(&self.model.leases, pick);
        match *step {
            Operation::Admit { job, ref links } => self.admit(job, links).await,
            Operation::Flood { job, origin, from } => {
                self.admit(job, &Vec::from_iter((from..from + FLOOD_URLS).map(|page| (origin, page, page as u8 % 3))))
                    .await;
            }
            Operation::Lease { brief, max_offered, urls } => {
                self.lease(brief, max_offered, urls).await;
            }
            Operation::Claim { pick, holder, brief } if let Some(number) = lease(pick) => {
                self.claim(number, holder, brief).await
            }
            Operation::Renew { pick, brief } if let Some(number) = lease(pick) => self.renew(number, brief).await,
            Operation::Report { pick, claimed } if let Some(number) = lease(pick) => self.report(number, claimed).await,
            Operation::Settle { pick, ref dispositions } if let Some(number) = lease(pick) => {
                self.settle(number, dispositions).await
            }
            Operation::Forfeit { pick } if let Some(number) = lease(pick) => {
                self.model.forfeit(number, SystemTime::now());
                self.frontier.forfeit(&self.model.leases[number].visit.lease).await.unwrap();
            }
            Operation::Work => {
                self.finish_visits().await;
                self.lease(false, 9, 50).await;
            }
            Operation::Pause { job, paused } => self.pause(job, paused).await,
            Operation::Seal { job } => self.seal(job, 0.5).await,
            Operation::Store { pick } if let Some(file) = picked(&self.files, pick) => self.store(file).await,
            Operation::Want { job } => self.want(job).await,
            Operation::Refill { pick } if let Some(number) = picked(&self.wanted, pick) => self.refill(number).await,
            _ => return,
        }
        let all_counters = self.frontier.counters_of_all(&self.jobs).await.unwrap();
        for (job, counters) in all_counters.iter().enumerate() {
            self.model.check_counts(job, counters);
        }
    }

    /// Works as healthy stages would, until the frontier says that nothing is due.
    pub async fn drain(mut self) {
        for job in 0..JOBS {
            if self.model.jobs[job].is_paused {
                self.pause(job, false).await;
            }
            self.seal(job, 0.0).await;
        }
        for file in 0..self.files.len() {
            self.store(file).await;
        }
        let started = Instant::now();
        loop {
            self.finish_visits().await;
            let before = (self.model.leases.len(), self.wanted.len());
            let next_due = self.lease(false, 99, 64).await;
            for job in 0..JOBS {
                self.want(job).await;
            }
            // The one before them is a repeat.
            for wanted in before.1.saturating_sub(1)..self.wanted.len() {
                self.refill(wanted).await;
            }
            if before == (self.model.leases.len(), self.wanted.len()) {
                let Some(wait) = next_due else { break };
                assert!(started.elapsed() + wait < PATIENCE, "the frontier does not come to an end");
                tokio::time::sleep(wait).await;
            }
        }
        for (job, counters) in self.frontier.counters_of_all(&self.jobs).await.unwrap().iter().enumerate() {
            self.model.check_counts(job, counters);
            self.model.check_end(job, counters);
        }
    }

    async fn finish_visits(&mut self) {
        while let Some(lease) = self.model.leases.iter().rposition(|lease| lease.phase != Phase::Over) {
            self.settle(lease, &[Disposition::Done(Outcome::Fetched)]).await;
        }
    }

    async fn admit(&mut self, job: usize, links: &[Link]) {
        let id = &self.jobs[job].job.id;
        let links = links.iter().map(|&(origin, page, quarters)| {
            let url = url::parse(&format!("{}/{page}", ORIGINS[origin].0)).unwrap();
            self.model.admit(job, url.as_str(), quarters);
            (url, Lineage { priority: f64::from(quarters) / 4.0, depth: 1, ..Lineage::seed(false) })
        });
        let links: Vec<_> = links.collect();
        let admissions = links.iter().map(|(url, lineage)| {
            let domain = url::domain(url).to_owned();
            Admission { id: UrlId::new(id, url.as_str()), url: url.as_str(), domain, lineage, conditions: None }
        });
        self.frontier.admit(id, &Vec::from_iter(admissions), &[], u32::MAX.into()).await.unwrap();
    }

    /// Gives the time until anything is next due.
    async fn lease(&mut self, is_brief: bool, max_offered: u64, visit_urls: u32) -> Option<Duration> {
        let lease_ms = lease_time(is_brief).as_millis() as u64;
        let terms = LeaseTerms { known_mark: 0, max_offered, lease_ms, visit_ms: 5000, visit_urls };
        let mut next_due = Vec::new();
        self.model.expire(SystemTime::now());
        for partition in 0..self.frontier.partitions() {
            let is_here = |id| self.frontier.partition_of_lease(id) == partition;
            let open =
                self.model.leases.iter().filter(|lease| lease.phase == Phase::Offered && is_here(&lease.visit.lease));
            let room = max_offered.saturating_sub(open.count() as u64);
            let offers = self.frontier.lease(partition, terms, &[]).await.unwrap();
            assert!(offers.visits.len() as u64 <= room, "too many leases are offered");
            next_due.extend(offers.next_due);
            let now = SystemTime::now();
            for mut visit in offers.visits {
                assert!(visit.targets.len() <= visit_urls as usize);
                for target in &mut visit.targets {
                    target.permission = Permission::Granted;
                }
                let job = self.jobs.iter().position(|stored| stored.job.id == visit.job).unwrap();
                self.model.offer(job, visit, is_brief, now);
            }
        }
        next_due.into_iter().min()
    }

    async fn claim(&mut self, lease: usize, holder: u8, is_brief: bool) {
        let visits = [&self.model.leases[lease].visit];
        let claimed = self.frontier.claim(&visits, &holder.to_string(), lease_time(is_brief)).await.unwrap();
        assert_eq!(claimed, [self.model.claim(lease, holder, is_brief)], "a claim");
    }

    async fn renew(&mut self, lease: usize, is_brief: bool) {
        let visit = self.model.leases[lease].visit.clone();
        let leases =
            [LeaseToRenew { lease: visit.lease, job: visit.job, domain: visit.domain, version: visit.version }];
        let renewed = self.frontier.renew(&leases, lease_time(is_brief)).await.unwrap();
        assert_eq!(renewed, [self.model.renew(lease, is_brief)], "a renewal");
    }

    async fn report(&mut self, lease: usize, claimed: bool) {
        let stands = self.model.report(lease, claimed, SystemTime::now());
        let visit = &self.model.leases[lease].visit;
        let counted = self.frontier.report(&[LeaseToReport { lease: &visit.lease, claimed }]).await.unwrap();
        assert_eq!(counted, [stands.then(|| vec![true; visit.targets.len()])], "a report");
    }

    async fn settle(&mut self, lease: usize, dispositions: &[Disposition]) {
        if self.model.leases[lease].phase == Phase::Offered {
            self.claim(lease, 0, false).await;
        }
        if let Phase::Claimed { .. } = self.model.leases[lease].phase {
            self.report(lease, true).await;
        }
        let job = self.model.leases[lease].job;
        let phase = self.model.leases[lease].phase;
        let visit = self.model.leases[lease].visit.clone();
        let touched = phase != Phase::Reported { claimed: false };
        let result = |disposition: &Disposition| match disposition {
            Disposition::Back | Disposition::Done(Outcome::Refused) => {
                UrlResult { disposition: disposition.clone(), requested: false }
            }
            _ if touched => UrlResult { disposition: disposition.clone(), requested: true },
            _ => UrlResult { disposition: Disposition::Back, requested: false },
        };
        let results: Vec<_> = dispositions.iter().cycle().take(visit.targets.len()).map(result).collect();
        let is_robots = visit.targets[0].lineage.kind == Kind::Robots;
        if is_robots && phase != Phase::Over && matches!(results[0].disposition, Disposition::Done(_)) {
            self.learn_robots(job, &visit.targets[0].url).await;
        }
        self.model.settle(lease, &results, touched);
        let settlement = Settlement {
            lease: visit.lease,
            results,
            touched,
            hold_ms: 0,
            pace_ms: 1,
            signals: Default::default(),
            reached: 0,
            seed_error: None,
            bot_wall: None,
            findings: Default::default(),
            retrying: None,
            cookie_changes: None,
        };
        self.frontier
            .settle(&[&settlement], AdaptiveDelayBounds { from_ms: 1, to_ms: 1, half_life_ms: 1 })
            .await
            .unwrap();
    }

    async fn learn_robots(&mut self, job: usize, url: &str) {
        let (origin, delay, _) = origin_of(url);
        let update = RobotsUpdate {
            awaits_tdmrep: false,
            job: self.jobs[job].job.id.clone(),
            origin: origin.to_owned(),
            shared: true,
            closed: false,
            fresh_ms: FOR_EVER_MS,
            keep_ms: FOR_EVER_MS,
            delay,
            rules: String::new(),
        };
        self.frontier.update_robots(&[update], &[]).await.unwrap();
        self.model.learn_robots(job, origin);
    }

    async fn pause(&mut self, job: usize, is_paused: bool) {
        let state = if is_paused { JobState::Paused } else { JobState::Running };
        let changed = self.frontier.update_job(&self.jobs[job], |job| job.state = state).await.unwrap().unwrap();
        // A scheduler that is behind copies the older state last.
        for stored in [&changed, &self.jobs[job]] {
            self.frontier.copy_job(stored).await.unwrap();
        }
        self.model.jobs[job].is_paused = is_paused;
        self.jobs[job] = changed;
    }

    async fn seal(&mut self, job: usize, share: f64) {
        let sealed = self.frontier.seal(&self.jobs[job].job.id, share).await.unwrap();
        let urls_in = |sealed: &SealedBlock| {
            let queued: Vec<(IgnoredAny, f64, Vec<Value>)> = rmp_serde::from_slice(&sealed.encode().unwrap()).unwrap();
            queued.iter().map(|(.., entry)| entry[0].as_str().unwrap().to_owned()).collect()
        };
        for (block, sealed) in self.model.seal(job, &Vec::from_iter(sealed.iter().map(urls_in))).into_iter().zip(sealed)
        {
            let location =
                BlockLocation { file: self.files.len().to_string(), offset: 0, length: 0, urls: sealed.urls() };
            self.files.push(File { job, block, stored: [StoredBlock { block: sealed, location }] });
        }
    }

    async fn store(&mut self, file: usize) {
        let File { job, block, stored } = &self.files[file];
        self.frontier.note_stored(&self.jobs[*job].job.id, stored).await.unwrap();
        self.model.store(*block, file);
    }

    async fn want(&mut self, job: usize) {
        for wanted in self.frontier.wanted_blocks(&self.jobs[job].job.id).await.unwrap() {
            let file: usize = wanted.location.file.parse().unwrap();
            assert_eq!(
                self.model.blocks[self.files[file].block].state,
                BlockState::Stored { file },
                "a block is wanted"
            );
            self.wanted.push((file, wanted));
        }
    }

    async fn refill(&mut self, number: usize) {
        let (file, wanted) = &self.wanted[number];
        let File { job, block, stored: [StoredBlock { block: sealed, .. }] } = &self.files[*file];
        assert!(self.frontier.refill(&self.jobs[*job].job.id, wanted, &sealed.encode().unwrap()).await.unwrap());
        self.model.refill(*block);
    }
}
