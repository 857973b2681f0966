//! Where every URL and lease should be. The scripts choose what to offer and to seal, and the model judges that.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use seine_frontier::{Disposition, JobCounters, Renewal, UrlResult};
use seine_model::message::Visit;
use seine_model::row::Outcome;
use seine_model::url::{self, Kind};

use super::steps::{JobTerms, ORIGINS};
use crate::harness::ms;

/// The lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Robots,
    ExemptFromLimit,
    Ordinary { below_best: u8, arrival: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Head,
    Leased,
    Spilled,
    Done(Outcome),
}

#[derive(Debug)]
struct Url {
    origin: &'static str,
    domain: String,
    place: Place,
    rank: Rank,
    quarters: u8,
    attempts: u32,
    is_charged: bool,
    isolate: bool,
}

pub struct Job {
    terms: JobTerms,
    pub is_paused: bool,
    urls: BTreeMap<String, Url>,
    /// Origins of which no URL can be awaiting robots.txt.
    cleared: BTreeSet<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Offered,
    Claimed { holder: u8 },
    Reported { claimed: bool },
    Over,
}

pub struct Lease {
    pub job: usize,
    pub visit: Visit,
    pub phase: Phase,
    is_brief: bool,
    /// No later than the scripts' time of its report.
    reported_at: Option<SystemTime>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BlockState {
    Sealed,
    Stored { file: usize },
    Back,
}

pub struct Block {
    job: usize,
    urls: Vec<String>,
    pub state: BlockState,
}

pub struct Model {
    pub jobs: Vec<Job>,
    pub leases: Vec<Lease>,
    pub blocks: Vec<Block>,
    /// By domain: the end of each visit that may have made a request, with its delay.
    ends: BTreeMap<String, Vec<(SystemTime, u64)>>,
}

pub fn origin_of(url: &str) -> (&'static str, u64, bool) {
    ORIGINS.into_iter().find(|(origin, ..)| *origin == url::split_origin(url).0).unwrap()
}

impl Url {
    fn new(url: &str, rank: Rank, quarters: u8) -> Self {
        let origin = origin_of(url).0;
        let domain = url::domain(&url::parse(url).unwrap()).to_owned();
        Self { origin, domain, place: Place::Head, rank, quarters, attempts: 0, is_charged: false, isolate: false }
    }
}

impl Job {
    /// The ranks that are certainly in a queue. Past a cap the scripts drop URLs, and do not say which.
    fn head(&self, domain: &str) -> impl Iterator<Item = Rank> {
        let is_certain = |url: &Url| self.cleared.contains(url.origin) && self.terms.domain_cap.is_none();
        let head = self.urls.values().filter(move |url| url.place == Place::Head && url.domain == domain);
        head.filter(move |url| url.rank == Rank::Robots || is_certain(url)).map(|url| url.rank)
    }

    fn count(&self, holds: impl Fn(&Url) -> bool) -> u64 {
        self.urls.values().filter(|url| holds(url)).count() as u64
    }

    fn charged_on(&self, domain: &str) -> u64 {
        self.count(|url| url.is_charged && url.domain == domain)
    }
}

impl Model {
    pub fn new(terms: &[JobTerms]) -> Self {
        let cleared = || ORIGINS.iter().filter(|(.., is_known)| *is_known).map(|(origin, ..)| *origin).collect();
        let job = |&terms| Job { terms, is_paused: false, urls: BTreeMap::new(), cleared: cleared() };
        Self { jobs: terms.iter().map(job).collect(), leases: Vec::new(), blocks: Vec::new(), ends: BTreeMap::new() }
    }

    pub fn admit(&mut self, job: usize, link: &str, quarters: u8) {
        let urls = &mut self.jobs[job].urls;
        let below_best = 4 - quarters;
        let rank = Rank::Ordinary { below_best, arrival: urls.len() };
        let url = urls.entry(link.to_owned()).or_insert_with(|| Url::new(link, rank, quarters));
        if quarters > url.quarters && matches!(url.place, Place::Head | Place::Leased) {
            url.quarters = quarters;
            // A URL that is leased keeps its old rank, should it come back.
            if let (Place::Head, Rank::Ordinary { arrival, .. }) = (url.place, url.rank) {
                url.rank = Rank::Ordinary { below_best, arrival };
            }
        }
    }

    pub fn learn_robots(&mut self, job: usize, origin: &'static str) {
        self.jobs[job].cleared.insert(origin);
    }

    pub fn expire(&mut self, now: SystemTime) {
        for number in 0..self.leases.len() {
            let Lease { is_brief, phase, .. } = self.leases[number];
            if is_brief && !matches!(phase, Phase::Reported { .. }) {
                self.forfeit(number, now);
            }
        }
    }

    /// Judges a visit that was offered no later than `now`.
    pub fn offer(&mut self, job: usize, visit: Visit, is_brief: bool, now: SystemTime) {
        self.check_pace(job, &visit, now);
        for target in &visit.targets {
            let is_robots = target.lineage.kind == Kind::Robots;
            let (origin, crawl_delay, _) = origin_of(&target.url);
            let is_cleared = self.jobs.iter().any(|job| job.cleared.contains(origin));
            assert!(is_robots || is_cleared, "{} goes before its robots.txt", target.url);
            assert!(is_robots || visit.delay_ms >= crawl_delay, "{} goes without its Crawl-delay", target.url);

            let job = &mut self.jobs[job];
            if is_robots {
                job.urls.entry(target.url.clone()).or_insert_with(|| Url::new(&target.url, Rank::Robots, 0));
            }
            let url = job.urls.get_mut(&target.url).expect("a URL is invented");
            assert_eq!((url.place, &url.domain), (Place::Head, &visit.domain), "{} is leased again", target.url);
            assert_eq!((target.attempts, target.charged), (url.attempts, url.is_charged), "{}", target.url);
            assert!(is_robots || target.lineage.priority == f64::from(url.quarters) / 4.0, "{target:?} is {url:?}");
            assert!(visit.targets.len() == 1 || !(url.isolate || is_robots), "{} must go alone", target.url);
            url.place = Place::Leased;
            let rank = url.rank;
            assert!(job.head(&visit.domain).all(|other| other >= rank), "{} goes before a better URL", target.url);
        }
        self.leases.push(Lease { job, visit, phase: Phase::Offered, is_brief, reported_at: None });
    }

    fn check_pace(&self, job: usize, visit: &Visit, now: SystemTime) {
        let Job { terms, is_paused, .. } = &self.jobs[job];
        assert!(!is_paused && !visit.targets.is_empty() && visit.delay_ms >= terms.delay_ms, "{visit:?}");
        assert!(self.leases.iter().all(|lease| lease.visit.lease != visit.lease));
        let others =
            self.leases.iter().filter(|lease| lease.phase != Phase::Over && lease.visit.domain == visit.domain);
        let delays: Vec<u64> = others.map(|lease| lease.visit.delay_ms).collect();
        assert!(delays.len() < terms.concurrency as usize, "{} has too many leases", visit.domain);
        assert!(delays.iter().all(|delay| delay + visit.delay_ms == 0), "{} has a delay and two leases", visit.domain);
        for (end, delay_ms) in self.ends.get(&visit.domain).into_iter().flatten() {
            assert!(now >= *end + ms(visit.delay_ms.max(*delay_ms)), "{} is visited too soon", visit.domain);
        }
    }

    pub fn claim(&mut self, number: usize, holder: u8, is_brief: bool) -> bool {
        let lease = &mut self.leases[number];
        if lease.phase == Phase::Offered && self.jobs[lease.job].is_paused {
            self.end(number, None, |_, _| ());
            return false;
        }
        let succeeds = [Phase::Offered, Phase::Claimed { holder }].contains(&lease.phase);
        if succeeds {
            (lease.phase, lease.is_brief) = (Phase::Claimed { holder }, is_brief);
        }
        succeeds
    }

    pub fn renew(&mut self, number: usize, is_brief: bool) -> Renewal {
        let lease = &mut self.leases[number];
        let Phase::Claimed { .. } = lease.phase else { return Renewal::Lost };
        lease.is_brief = is_brief;
        if self.jobs[lease.job].is_paused { Renewal::Stop } else { Renewal::Go }
    }

    pub fn report(&mut self, number: usize, claimed: bool, now: SystemTime) -> bool {
        let lease = &mut self.leases[number];
        if let (Phase::Claimed { .. }, true) | (Phase::Offered, false) = (lease.phase, claimed) {
            (lease.phase, lease.reported_at) = (Phase::Reported { claimed }, Some(now));
        }
        lease.phase == Phase::Reported { claimed }
    }

    pub fn settle(&mut self, number: usize, results: &[UrlResult], touched: bool) {
        self.end(number, self.leases[number].reported_at.filter(|_| touched), |index, url| {
            let UrlResult { disposition, requested } = &results[index];
            url.is_charged |= *requested && url.rank != Rank::Robots;
            match disposition {
                Disposition::Done(outcome) => url.place = Place::Done(*outcome),
                Disposition::Retry { spent, .. } => {
                    (url.attempts, url.rank) = (url.attempts + u32::from(*spent), url.rank.min(Rank::ExemptFromLimit));
                }
                _ => {}
            }
        });
    }

    pub fn forfeit(&mut self, number: usize, now: SystemTime) {
        let Lease { phase, reported_at, .. } = self.leases[number];
        if phase == Phase::Offered {
            return self.end(number, None, |_, _| ());
        }
        self.end(number, reported_at.or(Some(now)), |_, url| {
            url.is_charged |= phase != Phase::Reported { claimed: false } && url.rank != Rank::Robots;
            (url.attempts, url.isolate) = (url.attempts + 1, true);
            url.rank = if url.is_charged { Rank::ExemptFromLimit } else { url.rank };
        });
    }

    /// Puts the lease's URLs back, and then gives each its disposition. Only the first end counts.
    fn end(&mut self, number: usize, asked_until: Option<SystemTime>, disposition: impl Fn(usize, &mut Url)) {
        let Lease { job, visit, phase, .. } = &mut self.leases[number];
        if std::mem::replace(phase, Phase::Over) == Phase::Over {
            return;
        }
        self.ends.entry(visit.domain.clone()).or_default().extend(asked_until.map(|end| (end, visit.delay_ms)));
        for (index, target) in visit.targets.iter().enumerate() {
            let url = self.jobs[*job].urls.get_mut(&target.url).unwrap();
            url.place = Place::Head;
            disposition(index, url);
        }
    }

    /// Judges all the blocks that a job has sealed, and gives their numbers.
    pub fn seal(&mut self, job: usize, sealed: &[Vec<String>]) -> Vec<usize> {
        let mut numbers = Vec::new();
        let mut tails = Vec::new();
        let is_sealed = |block: &Block| block.job == job && block.state == BlockState::Sealed;
        for urls in sealed {
            let known = self.blocks.iter().position(|block| is_sealed(block) && block.urls == *urls);
            numbers.push(known.unwrap_or(self.blocks.len()));
            if known.is_none() {
                for link in urls {
                    let url = self.jobs[job].urls.get_mut(link).unwrap();
                    assert!(
                        url.place == Place::Head && url.rank > Rank::ExemptFromLimit,
                        "{link} is sealed, and was {url:?}"
                    );
                    url.place = Place::Spilled;
                    tails.push((url.domain.clone(), url.rank));
                }
                self.blocks.push(Block { job, urls: urls.clone(), state: BlockState::Sealed });
            }
        }
        for (domain, ranks) in seine_model::group(tails) {
            assert!(self.jobs[job].head(&domain).max() < ranks.into_iter().min(), "more than a tail is sealed");
        }
        assert_eq!(self.blocks.iter().filter(|block| is_sealed(block)).count(), sealed.len(), "a block is lost");
        numbers
    }

    pub fn store(&mut self, block: usize, file: usize) {
        if self.blocks[block].state == BlockState::Sealed {
            self.blocks[block].state = BlockState::Stored { file };
        }
    }

    pub fn refill(&mut self, block: usize) {
        let Block { job, urls, state } = &mut self.blocks[block];
        if std::mem::replace(state, BlockState::Back) != BlockState::Back {
            urls.iter().for_each(|url| self.jobs[*job].urls.get_mut(url).unwrap().place = Place::Head);
        }
    }

    pub fn check_counts(&self, number: usize, counters: &JobCounters) {
        let job = &self.jobs[number];
        let counts = &counters.counts;
        let at = |place| job.count(|url| url.place == place);
        let done = [Outcome::Fetched, Outcome::Failed, Outcome::Refused].map(|outcome| at(Place::Done(outcome)));
        assert_eq!([counts.fetched, counts.failed, counts.refused], done, "fetched, failed and refused");
        assert_eq!((counts.in_flight, counters.spilled), (at(Place::Leased), at(Place::Spilled)), "leased and spilled");
        // A robots.txt is queued some time before the model sees it offered.
        let unseen = ORIGINS.iter().filter(|(.., is_known)| !is_known).count() as u64
            - job.count(|url| url.rank == Rank::Robots);
        let known = job.urls.len() as u64;
        assert!((known..=known + unseen).contains(&counts.admitted), "{} admitted, and {known} known", counts.admitted);
        assert_eq!(
            counters.unfinished + counts.done() + counts.unvisited,
            counts.admitted,
            "the entries do not add up"
        );

        let leases = self.leases.iter().filter(|lease| lease.job == number && lease.phase != Phase::Over);
        let sealed = self.blocks.iter().filter(|block| block.job == number && block.state == BlockState::Sealed);
        assert_eq!(
            (counters.leases, counters.sealed),
            (leases.count() as u64, sealed.count() as u64),
            "leases and blocks"
        );
        assert_eq!(counters.charged_done, job.count(|url| url.is_charged && matches!(url.place, Place::Done(_))));
    }

    /// Once the frontier has nothing left to offer, every URL has its verdict or lies beyond a cap that is used up.
    pub fn check_end(&self, number: usize, counters: &JobCounters) {
        let job = &self.jobs[number];
        assert_eq!((counters.unfinished, counters.counts.admitted), (0, job.urls.len() as u64), "URLs are stranded");
        for (domain, urls) in seine_model::group(job.urls.values().map(|url| (&url.domain, url))) {
            let charged = job.charged_on(domain);
            let cap = job.terms.domain_cap.unwrap_or(u64::MAX);
            let is_done = |url: &&Url| matches!(url.place, Place::Done(_)) || (charged == cap && !url.is_charged);
            assert!(charged <= cap, "{domain} is past its cap");
            assert!(urls.iter().all(is_done), "a URL of {domain} is lost");
        }
    }
}
