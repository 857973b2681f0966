//! A replica takes over under running stages: behind one address, by Sentinel, and in a cluster.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::time::Instant;

use rustix::process::Signal;
use seine_testweb::{Reply, Site};

use crate::harness::*;

const PASSWORD: &str = "hush";

struct Server {
    process: Process,
    port: u16,
}

impl Server {
    fn start(seine: &Seine, options: &str) -> Self {
        let port = free_port();
        let line = format!(
            "redis-server --bind 127.0.0.1 --port {port} --dbfilename {port}.rdb --repl-diskless-sync-delay 0 \
             --requirepass {PASSWORD} --masterauth {PASSWORD} {options}"
        );
        let process = start(&seine.path(""), &line);
        wait_for_port(port);
        Self { process, port }
    }

    fn replica_of(seine: &Seine, master: &Self) -> Self {
        let replica = Self::start(seine, &format!("--replicaof 127.0.0.1 {}", master.port));
        replica.wait_until_level_with(master);
        replica
    }

    fn sentinel(seine: &Seine, config: &str) -> Self {
        let port = free_port();
        seine.write(&format!("{port}.conf"), format!("bind 127.0.0.1\nport {port}\nrequirepass watch\n{config}"));
        let process = start(&seine.path(""), &format!("redis-server {port}.conf --sentinel"));
        wait_for_port(port);
        Self { process, port }
    }

    fn url(&self) -> String {
        url_of(self.port)
    }

    fn ask(&self, command: &str) -> String {
        self.ask_as(PASSWORD, command)
    }

    fn ask_as(&self, password: &str, command: &str) -> String {
        let line = format!("redis-cli --no-auth-warning -a {password} -h 127.0.0.1 -p {} {command}", self.port);
        start(&std::env::temp_dir(), &line).finish().stdout
    }

    /// A field of `INFO replication`, or nothing.
    fn replication(&self, field: &str) -> String {
        let info = self.ask("info replication");
        info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap_or_default().to_owned()
    }

    fn is_master(&self) -> bool {
        self.replication("role") == "master"
    }

    fn follows(&self, master: &Self) -> bool {
        self.replication("master_port") == master.port.to_string() && self.replication("master_link_status") == "up"
    }

    fn wait_until_level_with(&self, master: &Self) {
        let offset = |server: &Self| server.replication("master_repl_offset").parse::<u64>().unwrap();
        let written = offset(master);
        wait_until("the replica has caught up", || self.follows(master) && offset(self) >= written);
    }
}

fn url_of(port: u16) -> String {
    format!("redis://:{PASSWORD}@127.0.0.1:{port}")
}

/// One address for whichever server is named. As with a name in DNS, connections that are open stay where they are.
fn forward_to(target: Arc<AtomicU16>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(("127.0.0.1", target.load(Ordering::Relaxed))) else { continue };
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                to.set_nodelay(true).ok();
                std::thread::spawn(move || {
                    std::io::copy(&mut from, &mut to).ok();
                    to.shutdown(Shutdown::Both).ok();
                });
            }
        }
    });
    port
}

/// A job on sites whose chains of pages go on until it is told to end.
struct Crawl {
    stages: Vec<Process>,
    deployment: Deployment,
    sites: Vec<Site>,
    is_closed: Arc<AtomicBool>,
    health_port: u16,
}

impl Crawl {
    fn start(seine: Seine, redis_url: &str, site_count: usize) -> Self {
        let mut deployment = Deployment::new(seine);
        deployment.seine = deployment.seine.set("redis.url", redis_url);
        let health_port = free_port();
        let mut stages = deployment.stages_but("parser");
        stages
            .push(deployment.stage_with("parser", &[("SEINE_TELEMETRY__LISTEN", &format!("127.0.0.1:{health_port}"))]));

        let is_closed = Arc::new(AtomicBool::new(false));
        let mut sites = Vec::new();
        for _ in 0..site_count {
            let is_closed = is_closed.clone();
            sites.push(Site::new(move |request| match request.path[1..].parse::<u32>() {
                Ok(page) if !is_closed.load(Ordering::Relaxed) => Reply::links([format!("/{}", page + 1)]),
                _ => Reply::status(404),
            }));
        }
        let seeds: Vec<String> = sites.iter().map(|site| site.url("/0")).collect();
        deployment.seine.run(&format!("crawl --detach --delay 300ms --max-depth 10000 {}", seeds.join(" "))).exits(0);
        let crawl = Self { stages, deployment, sites, is_closed, health_port };
        crawl.wait_for_more_pages();
        crawl
    }

    #[track_caller]
    fn wait_for_more_pages(&self) {
        let before: Vec<usize> = self.sites.iter().map(Site::request_count).collect();
        let started = Instant::now();
        while self.sites.iter().zip(&before).any(|(site, before)| site.request_count() <= before + 1) {
            assert!(started.elapsed() < PATIENCE, "not every site is crawled beyond {before:?}:\n{}", self.story());
            std::thread::sleep(ms(50));
        }
    }

    fn story(&self) -> String {
        let requests = Vec::from_iter(self.sites.iter().map(Site::request_count));
        let logs = String::from_iter(self.stages.iter().map(Process::stderr));
        format!("{requests:?}\n{:?}\n{logs}", self.deployment.seine.run("status"))
    }

    fn wait_for_readiness(&self, wanted: u16) {
        wait_until("/readyz tells the truth", || {
            http(self.health_port, "GET /readyz", "").is_some_and(|(status, _)| status == wanted)
        });
    }

    /// A sudden failover loses the last writes. These tests are about finding the new master, so the job rests for it.
    fn at_rest(&self, fail_over: impl FnOnce()) {
        let seine = &self.deployment.seine;
        seine.run("jobs pause").exits(0);
        let is_quiet = || {
            let status = seine.status("");
            let mut lags = status["stages"].as_array().unwrap().iter().filter(|lag| lag["stage"] != "archiver");
            status["counts"]["in_flight"] == 0 && lags.all(|lag| lag["waiting"] == 0 && lag["working"] == 0)
        };
        // The lags are not all read at one moment, so a single look can miss a message.
        wait_until("the job rests", || (0..2).all(|_| is_quiet()));
        fail_over();
        seine.run("jobs resume").exits(0);
        self.wait_for_more_pages();
    }

    fn assert_ends_whole(&self) {
        let seine = &self.deployment.seine;
        self.wait_for_readiness(200);
        self.is_closed.store(true, Ordering::Relaxed);
        wait_until("the job is over", || seine.status("")["active"] == false);
        let rows = seine.rows("");
        assert_eq!(rows.status["state"], "completed");
        assert_eq!(rows.status["errors"], 0);
        for site in &self.sites {
            assert!(site.shortest_gap() >= ms(300));
            for path in site.pages() {
                assert_eq!(rows.row(&site.url(&path))["outcome"], "fetched");
            }
        }
        // Each chain has been followed to its end.
        assert_eq!(rows.pages().filter(|row| row["status"] == 404).count(), self.sites.len());
    }
}

#[test]
fn behind_one_address() {
    let seine = Seine::new();
    let old = Server::start(&seine, "");
    let new = Server::replica_of(&seine, &old);
    let target = Arc::new(AtomicU16::new(old.port));
    let crawl = Crawl::start(seine, &url_of(forward_to(target.clone())), 2);

    assert_eq!(old.ask("failover").trim(), "OK");
    wait_until("the two have changed places", || old.follows(&new));
    crawl.wait_for_readiness(503);
    target.store(new.port, Ordering::Relaxed);
    crawl.wait_for_more_pages();
    crawl.assert_ends_whole();
}

#[test]
fn by_sentinel() {
    let seine = Seine::new();
    // Sentinel cannot turn this one into a replica, so it goes on taking writes, as one does that is cut off.
    let first = Server::start(&seine, "--rename-command SLAVEOF no-slaveof --rename-command REPLICAOF no-replicaof");
    let second = Server::replica_of(&seine, &first);
    let third = Server::replica_of(&seine, &first);
    third.ask("config set replica-priority 200");
    let clueless = Server::sentinel(&seine, "");
    let config = format!("sentinel monitor crawl 127.0.0.1 {} 1\nsentinel auth-pass crawl {PASSWORD}\n", first.port);
    let sentinel = Server::sentinel(&seine, &config);
    let seine = seine.set("redis.sentinel_master", "crawl").set("redis.sentinel_password", "watch");
    let crawl = Crawl::start(seine, &format!("{},{}", clueless.url(), sentinel.url()), 2);
    let ask_sentinel = |command: &str| sentinel.ask_as("watch", &format!("sentinel {command}"));
    let names = |master: &Server| ask_sentinel("master crawl").contains(&format!("port\n{}\n", master.port));

    crawl.at_rest(|| {
        second.wait_until_level_with(&first);
        wait_until("Sentinel begins", || ask_sentinel("failover crawl").trim() == "OK");
        wait_until("the stages have left the old master", || !first.ask("client list").contains("cmd=eval"));
        wait_until("Sentinel has finished", || names(&second));
    });
    drop((first, clueless));
    crawl.at_rest(|| {
        third.wait_until_level_with(&second);
        drop(second);
        crawl.wait_for_readiness(503);
        ask_sentinel("set crawl down-after-milliseconds 2000");
        wait_until("the last replica takes over", || names(&third));
    });
    crawl.assert_ends_whole();

    let misnamed = crawl.deployment.seine.set("redis.url", &sentinel.url()).set("redis.sentinel_master", "other");
    misnamed.run("jobs pause").exits(1).says("no Sentinel knows the master");
}

#[test]
fn in_a_cluster() {
    let seine = Seine::new();
    let mut nodes = Vec::new();
    for bus in free_ports::<6>() {
        // Nodes fail over only when they are told to, and not because the machine is busy.
        let options = format!(
            "--cluster-enabled yes --cluster-port {bus} --cluster-config-file {bus}.conf --cluster-node-timeout 300000"
        );
        nodes.push(Server::start(&seine, &options));
    }
    let addresses: Vec<String> = nodes.iter().map(|node| format!("127.0.0.1:{}", node.port)).collect();
    nodes[0].ask(&format!("--cluster create {} --cluster-replicas 1 --cluster-yes", addresses.join(" ")));
    let (masters, replicas) = nodes.split_at(3);
    let replica_of = |master: &Server| replicas.iter().find(|replica| replica.follows(master));
    wait_until("the cluster is up", || {
        masters.iter().all(|master| replica_of(master).is_some())
            && nodes.iter().all(|node| node.ask("cluster info").contains("cluster_state:ok"))
            // A master votes only for a node that it knows to be a replica, and gossip takes a while to tell it.
            && nodes.iter().all(|node| node.ask("cluster nodes").matches("slave").count() == replicas.len())
    });
    let crawl = Crawl::start(seine, &format!("{},{}", masters[0].url(), masters[1].url()), 6);

    let planned = replica_of(&masters[0]).unwrap();
    assert_eq!(planned.ask("cluster failover").trim(), "OK");
    wait_until("the replica takes over", || planned.is_master());
    crawl.wait_for_more_pages();

    for (master, how) in [(&masters[1], Signal::KILL), (&masters[2], Signal::STOP)] {
        let replica = replica_of(master).unwrap();
        crawl.at_rest(|| {
            replica.wait_until_level_with(master);
            signal(master.process.id(), how);
            crawl.wait_for_readiness(503);
            assert_eq!(replica.ask("cluster failover takeover").trim(), "OK");
            crawl.wait_for_readiness(200);
        });
    }
    crawl.assert_ends_whole();
}
