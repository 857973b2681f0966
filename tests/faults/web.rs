//! The known web. It goes on for as long as there are faults to inject, and then it ends.
//!
//! A site is a chain of hubs, `/0`, `/1` and so on. Each links to its leaves, `/0/0`, `/0/1`, and then to the next hub.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use seine_testweb::{Reply, Site};

use crate::harness::ms;

pub const JOB_DELAY: Duration = Duration::from_millis(50);
pub const CONCURRENCY: usize = 2;
/// Too large for a message.
const LARGE_BYTES: usize = 1_100_000;
/// Enough for a queue to spill.
const MANY_LEAVES: usize = 150;

#[derive(Clone, Copy)]
struct Shape {
    seed: u64,
    leaves: usize,
    crawl_delay: Duration,
}

#[derive(Default)]
struct Chain {
    /// The first hub that was never served.
    next: usize,
    is_closed: bool,
}

pub struct KnownSite {
    pub site: Site,
    /// `paced` has a delay, and `quick` has none.
    pub job: &'static str,
    shape: Shape,
    chain: Arc<Mutex<Chain>>,
}

pub fn sites(seed: u64) -> Vec<KnownSite> {
    let sites = [
        ("paced", MANY_LEAVES, ms(0), ms(3)),
        ("paced", MANY_LEAVES, ms(0), ms(3)),
        ("paced", 20, ms(0), ms(30)),
        ("paced", 2, ms(1500), ms(3)),
        ("quick", MANY_LEAVES, ms(0), ms(80)),
    ];
    let start = |(number, (job, leaves, crawl_delay, latency))| {
        let shape = Shape { seed: seed ^ number, leaves, crawl_delay };
        let chain = Arc::<Mutex<Chain>>::default();
        let shared = chain.clone();
        let site = Site::new(move |request| shape.reply(&request.path, &mut shared.lock().unwrap()).after(latency));
        KnownSite { site, job, shape, chain }
    };
    (0..).zip(sites).map(start).collect()
}

impl Shape {
    fn reply(&self, path: &str, chain: &mut Chain) -> Reply {
        let numbers: Result<Vec<usize>, _> = path[1..].split('/').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[hub]) if chain.is_closed && hub == chain.next => Reply::html("The end"),
            Ok(&[hub]) => {
                chain.next = chain.next.max(hub + 1);
                let leaves = (0..self.leaves).map(|leaf| format!("/{hub}/{leaf}"));
                Reply::links(leaves.chain([format!("/{}", hub + 1), "/0".to_owned()]))
            }
            Ok(&[hub, leaf]) => {
                let mut random = fastrand::Rng::with_seed(self.seed.wrapping_add((hub << 32 | leaf << 8) as u64));
                let mut noise = vec![0; if leaf == 99 { LARGE_BYTES } else { random.usize(..2000) }];
                random.fill(&mut noise);
                let page = Reply::bytes("application/octet-stream", noise);
                if leaf % 3 == 1 { page.gzip() } else { page }
            }
            _ => Reply::text(&format!("User-agent: *\nCrawl-delay: {}\n", self.crawl_delay.as_secs_f64())),
        }
    }
}

impl KnownSite {
    /// Makes the first hub that was never served the last.
    pub fn close(&self) {
        self.chain.lock().unwrap().is_closed = true;
    }

    /// The least gap before a request for this path.
    pub fn delay_before(&self, path: &str) -> Duration {
        let of_job = if self.job == "paced" { JOB_DELAY } else { Duration::ZERO };
        if path == "/robots.txt" { of_job } else { of_job.max(self.shape.crawl_delay) }
    }

    /// Every URL of a closed site, with its body as it is sent.
    pub fn bodies(&self) -> BTreeMap<String, Vec<u8>> {
        let chain = &mut *self.chain.lock().unwrap();
        let hubs = (0..=chain.next).map(|hub| format!("/{hub}"));
        let leaves = (0..chain.next).flat_map(|hub| (0..self.shape.leaves).map(move |leaf| format!("/{hub}/{leaf}")));
        let paths = hubs.chain(leaves).chain(["/robots.txt".to_owned()]);
        paths.map(|path| (self.site.url(&path), self.shape.reply(&path, chain).body)).collect()
    }
}
