//! The known web. It goes on for as long as there are faults to inject, and then it ends.
//!
//! A site is a chain of hubs, `/0`, `/1` and so on. Each links to its leaves, `/0/0`, `/0/1`, and then to the next hub.
//! Where there is a name server, one site has each hub on a new subdomain, so that names are looked up all the time.
//! On another, a hub's one leaf is a script, and only that script makes the link to the next hub.

use std::collections::BTreeMap;
use std::net::SocketAddrV4;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use seine_testweb::{Reply, Request, Site};

use crate::harness::ms;
use crate::network::{DOMAIN, address_of_site};

pub const JOB_DELAY: Duration = Duration::from_millis(50);
pub const CONCURRENCY: usize = 2;
/// Too large for a message.
const LARGE_BYTES: usize = 1_100_000;
/// About half of the leaves are large enough for the spool.
const MOST_LEAF_BYTES: usize = 7000;
/// Enough for a queue to spill.
const MANY_LEAVES: usize = 150;

#[derive(Clone, Copy)]
struct Shape {
    seed: u64,
    leaves: usize,
    crawl_delay: Duration,
    has_subdomains: bool,
    is_scripted: bool,
}

#[derive(Default)]
struct Chain {
    /// The first hub that was never served.
    next: usize,
    is_closed: bool,
}

pub struct KnownSite {
    pub site: Site,
    /// `paced` and `rendered` have a delay, and `quick` has none.
    pub job: &'static str,
    shape: Shape,
    chain: Arc<Mutex<Chain>>,
}

pub fn sites(seed: u64, has_own_network: bool) -> Vec<KnownSite> {
    let sites = [
        ("paced", 10, ms(0), ms(30)),
        ("paced", MANY_LEAVES, ms(0), ms(3)),
        ("paced", MANY_LEAVES, ms(0), ms(3)),
        ("paced", 2, ms(1500), ms(3)),
        ("quick", MANY_LEAVES, ms(0), ms(80)),
        // Its long delay leaves the processor to the others, and keeps a page in its tab most of the time.
        ("rendered", 1, ms(1500), ms(3)),
    ];
    let start = |(number, (job, leaves, crawl_delay, latency))| {
        let has_subdomains = has_own_network && number == 0;
        let is_scripted = job == "rendered";
        let shape = Shape { seed: seed ^ u64::from(number), leaves, crawl_delay, has_subdomains, is_scripted };
        let chain = Arc::<Mutex<Chain>>::default();
        let shared = chain.clone();
        let script = move |request: &Request| shape.reply(&request.path, &mut shared.lock().unwrap()).after(latency);
        let site = if has_own_network {
            Site::at(SocketAddrV4::new(address_of_site(number), 80), script).unwrap()
        } else {
            Site::new(script)
        };
        KnownSite { site, job, shape, chain }
    };
    (0..).zip(sites).map(start).collect()
}

impl Shape {
    /// Empty if the site has only one.
    fn origin_of(&self, hub: usize) -> String {
        if self.has_subdomains { format!("http://hub{hub}.{DOMAIN}") } else { String::new() }
    }

    fn reply(&self, path: &str, chain: &mut Chain) -> Reply {
        let numbers: Result<Vec<usize>, _> = path[1..].split('/').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[hub]) if chain.is_closed && hub == chain.next => Reply::html("The end"),
            Ok(&[hub]) if self.is_scripted => {
                chain.next = chain.next.max(hub + 1);
                Reply::html(format!("<body><script src=/{hub}/0></script>"))
            }
            Ok(&[hub, _]) if self.is_scripted => {
                Reply::bytes("text/javascript", format!("document.body.innerHTML = '<a href=/{}>On</a>'", hub + 1))
            }
            Ok(&[hub]) => {
                chain.next = chain.next.max(hub + 1);
                let leaves = (0..self.leaves).map(|leaf| format!("/{hub}/{leaf}"));
                Reply::links(leaves.chain([hub + 1, 0].map(|other| format!("{}/{other}", self.origin_of(other)))))
            }
            Ok(&[hub, leaf]) => {
                let mut random = fastrand::Rng::with_seed(self.seed.wrapping_add((hub << 32 | leaf << 8) as u64));
                let mut noise = vec![0; if leaf == 99 { LARGE_BYTES } else { random.usize(..MOST_LEAF_BYTES) }];
                random.fill(&mut noise);
                let page = Reply::bytes("application/octet-stream", noise);
                if leaf % 3 == 1 { page.gzip() } else { page }
            }
            _ => Reply::text(&format!("User-agent: *\nCrawl-delay: {}\n", self.crawl_delay.as_secs_f64())),
        }
    }
}

impl KnownSite {
    pub fn seed(&self) -> String {
        self.url(0, "/0")
    }

    fn url(&self, hub: usize, path: &str) -> String {
        let url = if self.shape.has_subdomains { self.shape.origin_of(hub) + path } else { self.site.url(path) };
        url.replace(":80/", "/")
    }

    /// Makes the first hub that was never served the last.
    pub fn close(&self) {
        self.chain.lock().unwrap().is_closed = true;
    }

    /// The least gap before a request for this path.
    pub fn delay_before(&self, path: &str) -> Duration {
        let of_job = if self.job == "quick" { Duration::ZERO } else { JOB_DELAY };
        if path == "/robots.txt" { of_job } else { of_job.max(self.shape.crawl_delay) }
    }

    /// Every URL of a closed site, with its body as it is sent.
    pub fn bodies(&self) -> BTreeMap<String, Vec<u8>> {
        let chain = &mut *self.chain.lock().unwrap();
        let mut bodies = BTreeMap::new();
        for hub in 0..=chain.next {
            let leaves = if hub < chain.next { self.shape.leaves } else { 0 };
            let leaves = (0..leaves).map(|leaf| format!("/{hub}/{leaf}"));
            for path in leaves.chain([format!("/{hub}"), "/robots.txt".to_owned()]) {
                bodies.insert(self.url(hub, &path), self.shape.reply(&path, chain).body);
            }
        }
        bodies
    }
}
