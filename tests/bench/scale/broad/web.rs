//! A web of many hosts whose sizes follow Zipf's law, some of them dead, slow or on one address with others.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use seine_testweb::{DnsAnswer, NameServer, Reply, Site};

use crate::harness::ms;

const REFUSING_PORT: u16 = 81;
const SILENT_PORT: u16 = 82;
const PAGE_BYTES: usize = 43_000;
/// Of a hundred hosts.
const SHARED_HOSTS: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Answers(Duration),
    HasNoName,
    Refuses,
    IsSilent,
}

pub struct Host {
    pub pages: usize,
    pub health: Health,
    pub address: Ipv4Addr,
}

pub struct Served {
    pub host: usize,
    /// `None` for robots.txt, and for a path that the host lacks.
    pub page: Option<usize>,
    pub at: Instant,
}

/// A host's number is its rank, so the first is the largest, and the one with the most links to it.
pub struct Web {
    pub hosts: Vec<Host>,
    pub log: Mutex<Vec<Served>>,
}

/// It answers for as long as it is kept.
pub struct Servers(#[allow(dead_code, reason = "they are only kept")] (Site, NameServer, TcpListener));

/// A number below `count`, each about as likely as one over its rank.
fn zipf(random: &mut Rng, count: usize) -> usize {
    ((count as f64 + 1.0).powf(random.f64()) as usize - 1).min(count - 1)
}

impl Web {
    pub fn new(hosts: usize, most_pages: usize, has_silent_hosts: bool) -> Self {
        let mut random = Rng::with_seed(20);
        let host = |number: usize| {
            let health = match random.usize(..100) {
                0..6 => Health::HasNoName,
                6..8 => Health::Refuses,
                8..10 if has_silent_hosts => Health::IsSilent,
                10..15 => Health::Answers(ms(1500)),
                _ => Health::Answers(ms(random.u64(20..200))),
            };
            let is_shared = random.usize(..100) < SHARED_HOSTS;
            let server = if is_shared { zipf(&mut random, hosts / 10) } else { hosts + number };
            let address = Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 1).to_bits() + server as u32);
            Host { pages: (hosts / (number + 1)).min(most_pages), health, address }
        };
        Self { hosts: (0..hosts).map(host).collect(), log: Mutex::default() }
    }

    pub fn url(&self, host: usize) -> String {
        match self.hosts[host].health {
            Health::Refuses => format!("http://site{host}.test:{REFUSING_PORT}/"),
            Health::IsSilent => format!("http://site{host}.test:{SILENT_PORT}/"),
            Health::Answers(_) | Health::HasNoName => format!("http://site{host}.test/"),
        }
    }

    /// Ten popular hosts, and two of any rank. A front page also leads to four that have few other links.
    pub fn linked_hosts(&self, host: usize, page: usize) -> Vec<usize> {
        let count = self.hosts.len();
        let mut random = Rng::with_seed((host * 1000 + page) as u64);
        let mut linked: Vec<usize> = (0..10).map(|_| zipf(&mut random, count)).collect();
        linked.extend((0..2).map(|_| random.usize(..count)));
        if page == 0 {
            linked.extend((1..=4).map(|child| (4 * host + child) % count));
        }
        linked
    }

    /// The hosts to which links lead from the seeds, dead ones included.
    pub fn reachable(&self, seeds: &[usize]) -> BTreeSet<usize> {
        let mut reached: BTreeSet<usize> = seeds.iter().copied().collect();
        let mut open = seeds.to_vec();
        while let Some(host) = open.pop() {
            if matches!(self.hosts[host].health, Health::Answers(_)) {
                let linked = (0..self.hosts[host].pages).flat_map(|page| self.linked_hosts(host, page));
                open.extend(linked.filter(|&other| reached.insert(other)));
            }
        }
        reached
    }

    /// Needs a network of its own.
    pub fn serve(self: &Arc<Self>) -> Servers {
        let web = self.clone();
        let names = NameServer::on_localhost(move |name| match host_named(name).map(|host| &web.hosts[host]) {
            Some(host) if host.health != Health::HasNoName => DnsAnswer::Address(host.address),
            _ => DnsAnswer::NxDomain,
        });
        let web = self.clone();
        let paragraph = "<p>An ordinary paragraph, with <em>some</em> words in it, and a full stop at its end.</p>";
        let text = paragraph.repeat(PAGE_BYTES / paragraph.len());
        let site = Site::at(SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, 80), move |request| {
            web.reply(request.header("host").and_then(host_named).unwrap(), &request.path, &text)
        });
        // Nothing is ever accepted here, so requests time out.
        let silent = TcpListener::bind((Ipv4Addr::UNSPECIFIED, SILENT_PORT)).unwrap();
        Servers((site.unwrap().unlogged(), names, silent))
    }

    fn reply(&self, host: usize, path: &str, text: &str) -> Reply {
        let Host { pages, health: Health::Answers(latency), .. } = self.hosts[host] else {
            panic!("site{host} is dead")
        };
        let page = if path == "/" { Some(0) } else { path[1..].parse().ok().filter(|&page| page < pages) };
        self.log.lock().unwrap().push(Served { host, page, at: Instant::now() });
        let Some(page) = page else { return Reply::status(404).after(latency) };
        let children = (4 * page + 1..=4 * page + 4).filter(|&child| child < pages).map(|child| format!("/{child}"));
        let others = self.linked_hosts(host, page).into_iter().map(|other| self.url(other));
        // A real page is about this long once it is compressed, so this one is only wrapped.
        let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
        gzip.write_all(&Reply::links(children.chain(others)).body).unwrap();
        write!(gzip, "<title>Page {page} of site {host}</title>{text}").unwrap();
        Reply::html(gzip.finish().unwrap()).header("content-encoding", "gzip").after(latency)
    }
}

fn host_named(name: &str) -> Option<usize> {
    name.strip_prefix("site")?.strip_suffix(".test")?.parse().ok()
}
