//! A deployment that can be harmed: its processes, the relays between them, and a supervisor's restarts.

use std::io::Write;
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::harness::*;
use crate::relay::Relay;

pub const LEASE: Duration = Duration::from_secs(3);
pub const VISIT_URLS: usize = 8;
pub const REPLICAS: usize = 2;
const RESTART_PAUSE: Duration = Duration::from_millis(300);
/// A stage that cannot reach a dependency as it starts says so and exits. Later it must wait instead.
const REFUSALS_TO_START: [&str; 3] = ["seine.json", "cannot create the bucket", "the streams' settings"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Store {
    Folder,
    Bucket,
}

pub struct Member {
    /// A stage, `nats` or `redis`.
    pub name: &'static str,
    process: Option<Process>,
    started_at: Instant,
}

pub struct Rig {
    pub seine: Seine,
    pub members: Vec<Member>,
    pub bucket: Option<Bucket>,
    pub disk: Option<Disk>,
    /// Crashes that a crash point has made.
    pub crashes: usize,
    /// Of processes that ended by themselves.
    pub last_words: Vec<String>,
    relays: Vec<(&'static str, Relay)>,
    folder: PathBuf,
    ports: [u16; 2],
}

impl Rig {
    /// Only the servers run yet.
    pub fn new(store: Store) -> Self {
        let ports @ [nats, redis] = free_ports();
        let mut relays = vec![("nats", Relay::to(nats)), ("redis", Relay::to(redis))];
        let (bucket, disk) = if store == Store::Bucket { (Some(Bucket::new()), None) } else { (None, Disk::new(256)) };
        let seine = Seine::new();
        let folder = disk.as_ref().map_or(seine.path("archive"), |disk| disk.path("archive"));
        let mut seine = seine
            .set("nats.url", &format!("nats://127.0.0.1:{}", relays[0].1.port))
            .set("redis.url", &format!("redis://127.0.0.1:{}", relays[1].1.port))
            .set("archive.url", folder.to_str().unwrap())
            .set("fetcher.allow_private", "true")
            .with_short_leases()
            .set("redis.partitions", "4")
            .set("scheduler.visit_urls", &VISIT_URLS.to_string())
            .set("scheduler.max_queued", "100")
            .set("job.max_depth", "10000")
            .set("archiver.segment_age", "1s");
        if let Some(bucket) = &bucket {
            let relay = Relay::to(bucket.port());
            seine = bucket.used_by(seine).set("archive.endpoint", &format!("http://127.0.0.1:{}", relay.port));
            relays.push(("bucket", relay));
        }
        let names = ["nats", "redis"].into_iter().chain(STAGES.repeat(REPLICAS));
        let members = names.map(|name| Member { name, process: None, started_at: Instant::now() }).collect();
        let mut rig = Self { seine, members, bucket, disk, crashes: 0, last_words: Vec::new(), relays, folder, ports };
        (0..2).for_each(|server| rig.start(server, None));
        ports.into_iter().for_each(wait_for_port);
        rig
    }

    pub fn named(&self, name: &str) -> Vec<usize> {
        (0..self.members.len()).filter(|&member| self.members[member].name == name).collect()
    }

    pub fn relay(&self, name: &str) -> &Relay {
        &self.relays.iter().find(|(server, _)| *server == name).unwrap().1
    }

    pub fn start(&mut self, member: usize, crash_at: Option<&str>) {
        let [nats, redis] = self.ports;
        let home = self.seine.path("");
        let durable = "--appendonly yes --appendfsync always";
        let process = match self.members[member].name {
            "nats" => start(&home, &format!("nats-server -js -a 127.0.0.1 -p {nats} -sd nats")),
            "redis" => start(&home, &format!("redis-server --bind 127.0.0.1 --port {redis} {durable}")),
            stage => {
                let mut command = self.seine.command(&format!("seine-{stage}"));
                Process::spawn(command.envs(crash_at.map(|point| ("SEINE_CRASH_AT", point))))
            }
        };
        (self.members[member].process, self.members[member].started_at) = (Some(process), Instant::now());
    }

    /// It stays down until it is started.
    pub fn stop(&mut self, member: usize, how: Signal) {
        if let Some(mut process) = self.members[member].process.take()
            && process.is_running()
        {
            process.stop(how);
        }
    }

    pub fn start_all(&mut self) {
        for member in 0..self.members.len() {
            if self.members[member].process.is_none() {
                self.start(member, None);
            }
        }
    }

    pub fn signal(&mut self, member: usize, how: Signal) {
        if let Some(process) = &mut self.members[member].process
            && process.is_running()
        {
            signal(process.id(), how);
        }
    }

    /// Starts again what has died, as a supervisor would.
    fn tend(&mut self) {
        for number in 0..self.members.len() {
            let Member { name, process: Some(process), started_at } = &mut self.members[number] else { continue };
            if process.is_running() || started_at.elapsed() < RESTART_PAUSE {
                continue;
            }
            let log = process.stderr();
            let last = log.lines().last().unwrap_or_default();
            if log.contains("crashing on purpose") {
                self.crashes += 1;
            } else if log.contains("has started") && !REFUSALS_TO_START.iter().any(|words| last.contains(words)) {
                self.last_words.push(format!("the {name} died: {last}"));
            }
            self.start(number, None);
        }
    }

    /// False if it gave up.
    pub fn tend_until(&mut self, mut holds: impl FnMut(&Self) -> bool) -> bool {
        let started = Instant::now();
        while !holds(self) {
            if started.elapsed() > PATIENCE {
                return false;
            }
            self.tend();
            std::thread::sleep(ms(25));
        }
        true
    }

    pub fn tend_for(&mut self, time: Duration) {
        let started = Instant::now();
        self.tend_until(|_| started.elapsed() >= time);
    }

    /// The end of each process's log.
    pub fn logs(&self) -> String {
        let tail = |Member { name, process, .. }: &Member| {
            let log = process.as_ref().map(|it| it.stdout() + &it.stderr()).unwrap_or_default();
            Vec::from_iter(log.lines().rev().take(4).map(|line| format!("{name}: {line}\n"))).concat()
        };
        self.members.iter().map(tail).collect()
    }

    /// Without Seine's code.
    pub fn read(&self, path: &str) -> Vec<u8> {
        self.bucket.as_ref().map_or_else(|| std::fs::read(self.folder.join(path)).unwrap(), |it| it.read(path))
    }

    /// Breaks the order on purpose: from now on, a page is acknowledged before the archiver has stored it.
    pub fn acknowledge_pages_on_delivery(&self) {
        let nats = TcpStream::connect(("127.0.0.1", self.ports[0])).unwrap();
        write!(&nats, "CONNECT {{\"verbose\":false}}\r\n").unwrap();
        let tap = move |bytes: &[u8]| {
            for word in bytes.split(u8::is_ascii_whitespace) {
                if word.starts_with(b"$JS.ACK.SEINE_PAGES.archiver.") {
                    (&nats).write_all(&[b"PUB ", word, b" 0\r\n\r\n"].concat()).ok();
                }
            }
        };
        self.relay("nats").change(|line| line.tap = Some(Arc::new(tap)));
    }
}
