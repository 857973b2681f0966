//! One crawl of the known web, and the injection of faults into it.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use seine_testweb::HostileLoad;

use crate::check::{Figures, Record, check};
use crate::fault::{FIRST_POINT, Fault};
use crate::harness::*;
use crate::rig::{Rig, Setup};
use crate::web::{self, CONCURRENCY, JOB_DELAY, KnownSite};
use crate::{full_stream, lost_state};

/// After a fault, the next comes as soon as the sites have seen this many requests. Recovery may still be under way.
const REQUESTS_BETWEEN_FAULTS: usize = 12;
/// The hostile loads are this much smaller than in their benchmark, so that a debug build can bear them.
const NEIGHBOUR_DIVISOR: usize = 20;

pub struct Round {
    /// `seine crawl` for each job. They too must wait out every fault.
    crawls: Vec<(&'static str, Process)>,
    rig: Rig,
    sites: Vec<KnownSite>,
    record: Record,
}

impl Round {
    pub fn start(setup: Setup, seed: u64) -> Self {
        println!("A crawl with a {setup:?}");
        let rig = Rig::new(setup);
        let sites = web::sites(seed, rig.network.is_some());
        let jobs = [
            ("paced", format!("{}ms", JOB_DELAY.as_millis())),
            ("quick", format!("0 --concurrency {CONCURRENCY}")),
            ("rendered", format!("{}ms --render", JOB_DELAY.as_millis())),
        ];
        let crawls = jobs.map(|(job, delay)| {
            let seeds = Vec::from_iter(sites.iter().filter(|it| it.job == job).map(KnownSite::seed));
            let crawl = rig
                .seine
                .spawn(&format!("crawl --name {job} --no-sitemaps --scope domain --delay {delay} {}", seeds.join(" ")));
            wait_until("the job is submitted", || !crawl.stderr().is_empty());
            (job, crawl)
        });
        let mut round = Self { crawls: crawls.into(), rig, sites, record: Record::default() };
        round.inject(Fault::Crash(FIRST_POINT, 1));
        round
    }

    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    pub fn inject(&mut self, fault: Fault) {
        self.apply(fault);
        let mended_at = Instant::now();
        let requests = || self.sites.iter().map(|it| it.site.request_count()).sum::<usize>();
        let enough = requests() + REQUESTS_BETWEEN_FAULTS;
        let goes_on = self.rig.tend_until(|_| requests() >= enough);
        assert!(goes_on, "the crawl stands still after {fault:?}:\n{}", self.story());
        self.record.slowest_recovery = self.record.slowest_recovery.max(mended_at.elapsed());
    }

    fn apply(&mut self, fault: Fault) {
        println!("  {fault:?}");
        self.record.faults.push(fault);
        let rig = &mut self.rig;
        match fault {
            Fault::Kill("bucket", _, time) => {
                rig.bucket.iter_mut().for_each(Bucket::kill);
                rig.tend_for(time);
                rig.bucket.iter_mut().for_each(Bucket::start);
            }
            Fault::Kill(name, replicas, time) => {
                rig.named(name).into_iter().take(replicas).for_each(|member| rig.stop(member, Signal::KILL));
                rig.tend_for(time);
            }
            Fault::KillAll(time) => {
                rig.kill_all();
                rig.bucket.iter_mut().for_each(Bucket::kill);
                rig.tend_for(time);
                rig.bucket.iter_mut().for_each(Bucket::start);
            }
            Fault::KillBrowsers => {
                assert!(rig.tend_until(|rig| !rig.browsers().is_empty()), "no browser runs:\n{}", rig.logs());
                rig.browsers().into_iter().for_each(|browser| signal(browser, Signal::KILL));
            }
            Fault::Freeze(name, time) => {
                let member = rig.named(name)[0];
                rig.signal(member, Signal::STOP);
                rig.tend_for(time);
                self.record.fetchers_thawed.extend((name == "fetcher").then(Instant::now));
                rig.signal(member, Signal::CONT);
            }
            Fault::Cut(name) => rig.relay(name).change(|line| line.cut()),
            Fault::Silence(name) => rig.relay(name).change(|line| line.silence()),
            Fault::Stall(name, time) => {
                rig.relay(name).change(|line| line.is_stalled = true);
                rig.tend_for(time);
                rig.relay(name).change(|line| line.is_stalled = false);
            }
            Fault::Answer503(time) => {
                rig.relay("bucket").change(|line| line.is_busy = true);
                rig.relay("bucket").change(|line| line.cut());
                rig.tend_for(time);
                rig.relay("bucket").change(|line| line.is_busy = false);
            }
            Fault::FillDisk(time) => {
                rig.disk.iter().for_each(Disk::fill);
                rig.tend_for(time);
                rig.disk.iter().for_each(Disk::free);
            }
            Fault::Crash(point, passing) => self.crash(point, passing, |_| {}),
            Fault::RollBack(name, time) => lost_state::roll_back(rig, name, time),
            Fault::Wipe(name) => lost_state::wipe(rig, name),
            Fault::PowerCut(time) => lost_state::cut_power(rig, time),
            Fault::FailOver(time) => lost_state::fail_over(rig, time),
            Fault::CrashInRepair => self.crash("scheduler.emptied", 1, |round| {
                lost_state::wipe(&mut round.rig, "nats");
                round.rig.start_all();
            }),
            Fault::FillStream(time) => full_stream::fill(rig, time),
            Fault::NameServerDown(time) => {
                rig.network.iter().for_each(|network| network.set_name_server_down(true));
                rig.tend_for(time);
                rig.network.iter().for_each(|network| network.set_name_server_down(false));
            }
            Fault::RouteDown(time) => {
                rig.network.iter().for_each(|network| network.set_route_down(true));
                rig.tend_for(time);
                rig.network.iter().for_each(|network| network.set_route_down(false));
            }
            Fault::Neighbour(load, time) => self.crawl_neighbour(load, time),
        }
        self.rig.start_all();
    }

    fn crawl_neighbour(&mut self, load: HostileLoad, time: Duration) {
        let web = load.start(NEIGHBOUR_DIVISOR);
        let job = format!("neighbour-{}", self.record.faults.len());
        let line = format!("crawl --detach --name {job} --delay 100ms {}", load.flags());
        // A server may still be away after the last fault.
        self.rig.tend_until(|rig| rig.seine.run(&format!("{line} {}", web.seeds.join(" "))).code == Some(0));
        assert!(self.rig.tend_until(|_| web.site.request_count() > 0), "{job} does not start:\n{}", self.story());
        self.rig.tend_for(time);
        let has_ended = self.rig.tend_until(|rig| {
            rig.seine.run(&format!("jobs cancel {job}"));
            rig.seine.status(&job)["ended_at"].is_string()
        });
        assert!(has_ended, "{job} does not end:\n{}", self.story());
    }

    /// Arms every replica of the point's stage, and disarms the others once one has died there.
    fn crash(&mut self, point: &str, passing: u32, when_armed: impl FnOnce(&mut Self)) {
        let replicas = self.rig.named(point.split('.').next().unwrap());
        let restart = |rig: &mut Rig, crash_at| {
            replicas.iter().for_each(|&member| rig.stop(member, Signal::TERM));
            replicas.iter().for_each(|&member| rig.start(member, crash_at));
        };
        let before = self.rig.crashes;
        let crash_at = format!("{point}:{passing}");
        restart(&mut self.rig, Some(&crash_at));
        self.rig.start_all();
        when_armed(self);
        assert!(self.rig.tend_until(|rig| rig.crashes > before), "{point} was never reached:\n{}", self.story());
        restart(&mut self.rig, None);
    }

    /// Lets the web end, with a last crash at that point. Gives what the checker finds.
    pub fn finish(mut self, last_point: Option<&'static str>) -> (Figures, Vec<String>) {
        if let Some(point) = last_point {
            println!("  {:?}", Fault::Crash(point, 1));
            self.record.faults.push(Fault::Crash(point, 1));
            self.crash(point, 1, |round| round.sites.iter().for_each(KnownSite::close));
        }
        let ends = self.end_crawls();
        check(&self.rig, &self.sites, &ends, &self.record)
    }

    /// Damages the archive once the jobs have ended, which nothing but the checker can notice.
    pub fn finish_without_an_index(mut self) -> Vec<String> {
        let ends = self.end_crawls();
        self.rig.remove_an_index("paced");
        check(&self.rig, &self.sites, &ends, &self.record).1
    }

    fn end_crawls(&mut self) -> Vec<(&'static str, Finished)> {
        self.sites.iter().for_each(KnownSite::close);
        let has_ended = self.rig.tend_until(|_| self.crawls.iter_mut().all(|(_, crawl)| !crawl.is_running()));
        assert!(has_ended, "a job does not end:\n{}", self.story());
        self.crawls.drain(..).map(|(job, crawl)| (job, crawl.finish())).collect()
    }

    fn story(&self) -> String {
        let last_lines =
            self.crawls.iter().map(|(_, crawl)| crawl.stderr().lines().last().unwrap_or_default().to_owned());
        format!("{}\n{}", Vec::from_iter(last_lines).join("\n"), self.rig.logs())
    }
}
