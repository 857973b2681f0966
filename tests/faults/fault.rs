//! Every kind of fault, and the seeded order in which they come.

use std::time::Duration;

use fastrand::Rng;
use seine_testweb::HostileLoad;

use crate::harness::{all_stages, ms};
use crate::rig::{LEASE, REPLICAS, Rig};

/// Each side of each commit that a running crawl makes.
const CRASH_POINTS: [&str; 31] = [
    "scheduler.leased",
    "scheduler.sealed",
    "scheduler.block_stored",
    "scheduler.block_read",
    "scheduler.refilled",
    "politeness.visits.received",
    "politeness.reserved",
    "politeness.visits.handled",
    "politeness.outcomes.received",
    "politeness.reported",
    "politeness.published",
    "politeness.outcomes.handled",
    "fetcher.fetch.received",
    "fetcher.fetch.handled",
    "fetcher.fetched",
    "fetcher.parked",
    "fetcher.published",
    "fetcher.reported",
    "parser.pages.received",
    "parser.pages.handled",
    "renderer.rendered",
    "renderer.published",
    "renderer.ended",
    "parser.replay.handled",
    "dedup.links.received",
    "dedup.links.handled",
    "archiver.pages.sealed",
    "archiver.pages.unindexed",
    "archiver.pages.stored",
    "archiver.records.sealed",
    "archiver.records.stored",
];
/// A job passes these once.
pub const FIRST_POINT: &str = "scheduler.seeds_sent";
const LAST_POINTS: [&str; 3] = ["scheduler.drained", "scheduler.ended", "scheduler.end_stored"];

/// A name is a stage's, `nats`, `redis` or `bucket`. A duration is how long the fault lasts.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// That many of its replicas.
    Kill(&'static str, usize, Duration),
    KillAll(Duration),
    KillBrowsers,
    Freeze(&'static str, Duration),
    Cut(&'static str),
    Stall(&'static str, Duration),
    Silence(&'static str),
    FillDisk(Duration),
    Answer503(Duration),
    /// At that passing of the point.
    Crash(&'static str, u32),
    /// The server goes back to its files of that long ago.
    RollBack(&'static str, Duration),
    /// The server comes back without its files.
    Wipe(&'static str),
    /// Everything is killed, and both servers go back by that much.
    PowerCut(Duration),
    /// A replica of Redis takes over that lacks the writes of that time.
    FailOver(Duration),
    /// NATS is wiped, and the scheduler that repairs a job crashes when it has just emptied it.
    CrashInRepair,
    /// The replicated stream of pages refuses messages.
    FillStream(Duration),
    NameServerDown(Duration),
    RouteDown(Duration),
    /// Another job crawls it.
    Neighbour(HostileLoad, Duration),
}

impl Fault {
    /// Whether it can keep a fetcher from reporting in time, and so may cost the visits that are under way.
    pub fn may_cost_visits(self) -> bool {
        match self {
            Self::Kill(name, ..)
            | Self::Freeze(name, _)
            | Self::Cut(name)
            | Self::Stall(name, _)
            | Self::Silence(name) => {
                matches!(name, "fetcher" | "nats" | "redis")
            }
            Self::KillAll(_) | Self::RouteDown(_) => true,
            Self::Crash(point, _) => point.starts_with("fetcher"),
            _ => self.loses_state(),
        }
    }

    pub fn loses_state(self) -> bool {
        matches!(self, Self::RollBack(..) | Self::Wipe(_) | Self::PowerCut(_) | Self::FailOver(_) | Self::CrashInRepair)
    }

    fn fits(self, rig: &Rig) -> bool {
        match self {
            Self::Kill(name, ..) | Self::Cut(name) | Self::Stall(name, _) | Self::Silence(name) if name == "bucket" => {
                rig.bucket.is_some()
            }
            Self::Answer503(_) => rig.bucket.is_some(),
            Self::FillDisk(_) => rig.disk.is_some(),
            Self::FillStream(_) => rig.setup.is_cluster(),
            Self::NameServerDown(_) | Self::RouteDown(_) => rig.network.is_some(),
            _ => !(self.loses_state() && rig.setup.is_cluster()),
        }
    }
}

/// Shuffled, and used up before it is made anew, so that a long run has every fault.
pub struct Deck {
    random: Rng,
    faults: Vec<Fault>,
    rounds: usize,
}

impl Deck {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), faults: Vec::new(), rounds: 0 }
    }

    pub fn number(&mut self) -> u64 {
        self.random.u64(..)
    }

    pub fn last_point(&mut self) -> &'static str {
        self.rounds += 1;
        LAST_POINTS[self.rounds % LAST_POINTS.len()]
    }

    pub fn draw(&mut self, rig: &Rig) -> Fault {
        loop {
            match self.faults.iter().rposition(|fault| fault.fits(rig)) {
                Some(place) => return self.faults.remove(place),
                None => self.add_all(),
            }
        }
    }

    fn add_all(&mut self) {
        let random = &mut self.random;
        let mut faults = Vec::new();
        let mut time = |least: Duration| least + ms(random.u64(..2000));
        for name in all_stages() {
            faults.extend([1, REPLICAS].map(|replicas| Fault::Kill(name, replicas, time(ms(0)))));
        }
        for name in all_stages().chain(["fetcher", "nats", "redis"]) {
            faults.push(Fault::Freeze(name, time(LEASE + ms(500))));
        }
        for name in ["nats", "redis", "bucket"] {
            faults.extend([ms(0), LEASE].map(|least| Fault::Kill(name, 1, time(least))));
            faults.extend([ms(200), LEASE].map(|least| Fault::Stall(name, time(least))));
            faults.extend([Fault::Cut(name), Fault::Cut(name), Fault::Silence(name), Fault::KillAll(time(ms(0)))]);
            faults.extend([Fault::FillDisk(time(LEASE)), Fault::Answer503(time(LEASE))]);
        }
        for name in ["nats", "redis"].repeat(2) {
            faults.extend([Fault::RollBack(name, time(ms(300))), Fault::Wipe(name), Fault::FailOver(time(ms(0)))]);
        }
        for _ in 0..3 {
            faults.extend([Fault::PowerCut(time(ms(300))), Fault::CrashInRepair, Fault::FillStream(time(ms(1000)))]);
            faults.extend([Fault::NameServerDown(time(LEASE)), Fault::RouteDown(time(LEASE))]);
        }
        faults.extend([Fault::KillBrowsers; 2]);
        faults.extend(HostileLoad::ALL.map(|load| Fault::Neighbour(load, time(ms(2000)))));
        faults.extend(CRASH_POINTS.map(|point| Fault::Crash(point, random.u32(1..=2))));
        random.shuffle(&mut faults);
        self.faults.splice(..0, faults);
    }
}
