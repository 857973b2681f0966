//! A deployment that can be harmed: its processes, the relays between them, and a supervisor's restarts.

use std::io::Write;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::harness::*;
use crate::network::Network;
use crate::relay::Relay;
use crate::server::ServerSpec;

pub const LEASE: Duration = Duration::from_secs(3);
pub const VISIT_URLS: usize = 8;
pub const REPLICAS: usize = 2;
const RESTART_PAUSE: Duration = Duration::from_millis(300);
/// A stage that cannot reach a dependency as it starts says so and exits. Later it must wait instead.
const REFUSALS_TO_START: [&str; 3] = ["seine.json", "cannot create the bucket", "the streams' settings"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setup {
    Folder,
    Bucket,
    /// A folder, and three NATS servers that each hold every stream. No server loses state, so no job may need a repair.
    Cluster,
    /// A folder, a spool, bundles, and one NATS server with three shards.
    Shards,
    /// As `Cluster`, with six shards, bundles, and three Redis masters.
    ShardedCluster,
}

impl Setup {
    pub fn is_cluster(self) -> bool {
        matches!(self, Self::Cluster | Self::ShardedCluster)
    }

    fn shards(self) -> &'static str {
        match self {
            Self::Folder | Self::Bucket | Self::Cluster => "1",
            Self::Shards => "3",
            Self::ShardedCluster => "6",
        }
    }
}

pub struct Member {
    /// A stage, `nats` or `redis`.
    pub name: &'static str,
    server: Option<ServerSpec>,
    process: Option<Process>,
    /// The crash point that it was last started with.
    crash_at: Option<String>,
    started_at: Instant,
}

impl Member {
    fn new(name: &'static str, server: Option<ServerSpec>) -> Self {
        Self { name, server, process: None, crash_at: None, started_at: Instant::now() }
    }
}

/// Of a cluster, faults fall on the master that has the jobs' slot, and it comes first.
fn redis_behind_relay(home: &Path, masters: Option<[RedisNode; 3]>) -> (Vec<ServerSpec>, Relay) {
    let Some([low, with_jobs, high]) = masters else {
        let server = ServerSpec::redis(home);
        let relay = Relay::to(server.port);
        return (vec![server], relay);
    };
    let relay = Relay::to(with_jobs.port);
    let announced = [(with_jobs, relay.port), (low, low.port), (high, high.port)];
    (announced.map(|(node, port)| ServerSpec::redis_master(home, node, port)).into(), relay)
}

pub struct Rig {
    pub setup: Setup,
    pub members: Vec<Member>,
    pub seine: Seine,
    pub network: Option<Network>,
    pub bucket: Option<Bucket>,
    pub disk: Option<Disk>,
    /// Crashes that a crash point has made.
    pub crashes: usize,
    /// Of processes that ended by themselves.
    pub last_words: Vec<String>,
    relays: Vec<(&'static str, Relay)>,
    folder: PathBuf,
}

impl Rig {
    /// Only the servers run yet.
    pub fn new(setup: Setup) -> Self {
        let seine = Seine::new();
        let home = seine.path("");
        let nats = match setup {
            Setup::Cluster | Setup::ShardedCluster => Vec::from(ServerSpec::nats_cluster(&home)),
            Setup::Folder | Setup::Bucket | Setup::Shards => vec![ServerSpec::nats(&home)],
        };
        let masters = (setup == Setup::ShardedCluster).then(|| [(); 3].map(|()| RedisNode::new()));
        let (redis, redis_relay) = redis_behind_relay(&home, masters);
        let mut relays = vec![("nats", Relay::to(nats[0].port)), ("redis", redis_relay)];
        let (bucket, disk) = if setup == Setup::Bucket { (Some(Bucket::new()), None) } else { (None, Disk::new(256)) };
        let folder = disk.as_ref().map_or(seine.path("archive"), |disk| disk.path("archive"));
        let mut seine = seine
            .set("nats.url", &format!("nats://127.0.0.1:{}", relays[0].1.port))
            .set("nats.replicas", &nats.len().to_string())
            .set("nats.shards", setup.shards())
            .set("redis.url", &format!("redis://127.0.0.1:{}", relays[1].1.port))
            .set("archive.url", folder.to_str().unwrap())
            .set("fetcher.allow_private", "true")
            .with_short_leases()
            .set("redis.partitions", "4")
            .set("scheduler.visit_urls", &VISIT_URLS.to_string())
            .set("scheduler.max_queued", "100")
            .set("politeness.patience", "10m")
            .set("job.sitemaps", "true")
            .set("job.max_depth", "10000")
            // A user namespace has no user but root, for whom Chromium has no sandbox.
            .set("renderer.sandbox", &(!own_network::is_inside()).to_string())
            .set("archiver.segment_age", "1s");
        if setup == Setup::Shards {
            seine = seine.set("nats.spool", home.join("spool").to_str().unwrap());
        }
        if matches!(setup, Setup::Shards | Setup::ShardedCluster) {
            seine = seine.set("nats.bundles", "true");
        }
        if let Some(bucket) = &bucket {
            let relay = Relay::to(bucket.port());
            seine = bucket.used_by(seine).set("archive.endpoint", &format!("http://127.0.0.1:{}", relay.port));
            relays.push(("bucket", relay));
        }
        let mut members = Vec::from_iter(nats.into_iter().map(|server| Member::new("nats", Some(server))));
        members.extend(redis.into_iter().map(|server| Member::new("redis", Some(server))));
        let servers = 0..members.len();
        members.extend((0..REPLICAS).flat_map(|_| all_stages()).map(|stage| Member::new(stage, None)));
        let network = own_network::is_inside().then(Network::new);
        let last_words = Vec::new();
        let mut rig = Self { setup, members, seine, network, bucket, disk, crashes: 0, last_words, relays, folder };
        for member in servers.clone() {
            rig.start(member, None);
        }
        for member in servers {
            wait_for_port(rig.members[member].server.as_ref().unwrap().port);
        }
        masters.into_iter().for_each(RedisNode::join);
        rig
    }

    /// The one behind the relay.
    pub fn server(&self, name: &str) -> &ServerSpec {
        self.members[self.named(name)[0]].server.as_ref().unwrap()
    }

    /// Kills Redis, and leads its address to a server that is already running.
    pub fn replace_redis(&mut self, server: ServerSpec, process: Process) {
        let member = self.named("redis")[0];
        self.relay("redis").change(|line| line.server = server.port);
        self.members[member] = Member { process: Some(process), ..Member::new("redis", Some(server)) };
    }

    pub fn named(&self, name: &str) -> Vec<usize> {
        (0..self.members.len()).filter(|&member| self.members[member].name == name).collect()
    }

    /// Their main processes.
    pub fn browsers(&self) -> Vec<u32> {
        let renderers = self.members.iter().filter(|member| member.name == "renderer");
        let running = renderers.filter_map(|member| member.process.as_ref());
        // One that has not started yet has only a browser for a trial.
        let started = running.filter(|process| process.stderr().contains("has started"));
        started.flat_map(|process| children(process.id())).map(|(id, _)| id).collect()
    }

    pub fn relay(&self, name: &str) -> &Relay {
        &self.relays.iter().find(|(server, _)| *server == name).unwrap().1
    }

    pub fn start(&mut self, member: usize, crash_at: Option<&str>) {
        let process = match &self.members[member] {
            Member { server: Some(server), .. } => server.start(),
            Member { name: stage, .. } => {
                let mut command = self.seine.command(&format!("seine-{stage}"));
                Process::spawn(command.envs(crash_at.map(|point| ("SEINE_CRASH_AT", point))))
            }
        };
        (self.members[member].process, self.members[member].started_at) = (Some(process), Instant::now());
        self.members[member].crash_at = crash_at.map(str::to_owned);
    }

    /// It stays down until it is started.
    pub fn stop(&mut self, member: usize, how: Signal) {
        if let Some(mut process) = self.members[member].process.take()
            && process.is_running()
        {
            process.stop(how);
        }
    }

    /// All at one moment, the bucket aside.
    pub fn kill_all(&mut self) {
        (0..self.members.len()).for_each(|member| self.signal(member, Signal::KILL));
        (0..self.members.len()).for_each(|member| self.stop(member, Signal::KILL));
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
            let Member { name, process: Some(process), started_at, crash_at, .. } = &mut self.members[number] else {
                continue;
            };
            if process.is_running() || started_at.elapsed() < RESTART_PAUSE {
                continue;
            }
            let log = process.stderr();
            let last = log.lines().last().unwrap_or_default();
            // A stage that could not start is still to crash.
            let mut crash_at = crash_at.clone();
            if log.contains("crashing on purpose") {
                crash_at = None;
                self.crashes += 1;
            } else if log.contains("has started") && !REFUSALS_TO_START.iter().any(|words| last.contains(words)) {
                self.last_words.push(format!("the {name} died: {last}"));
            }
            self.start(number, crash_at.as_deref());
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

    /// Without it, the job's rows no longer say where one segment's pages are.
    pub fn remove_an_index(&self, job: &str) {
        let id = self.seine.status(job)["id"].as_str().unwrap().to_owned();
        let index = std::fs::read_dir(self.folder.join(format!("jobs/{id}/index"))).unwrap().next().unwrap();
        std::fs::remove_file(index.unwrap().path()).unwrap();
    }

    /// Breaks the order on purpose: from now on, a page is acknowledged before the archiver has stored it.
    pub fn acknowledge_pages_on_delivery(&self) {
        let nats = TcpStream::connect(("127.0.0.1", self.server("nats").port)).unwrap();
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
