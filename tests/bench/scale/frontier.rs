//! What many domains, and many URLs, cost in Redis.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use seine_testweb::{Reply, Request, Site};

use crate::harness::*;

/// No fetcher runs, so the names are never looked up.
pub fn seeds() {
    const SEEDS: u64 = 1_000_000;
    let deployment = Deployment::new(Seine::new());
    let (_stages, seine) = (deployment.stages_but("fetcher"), &deployment.seine);
    seine.write("seeds.txt", String::from_iter((0..SEEDS).map(|number| format!("site-number-{number}.invalid\n"))));
    let started = Instant::now();
    seine.run("crawl --detach --seeds seeds.txt").exits(0);
    let admitted = settle(seine, "admitted", SEEDS);
    let (took, peak) = (started.elapsed(), memory(&deployment, "used_memory_peak"));
    println!("  {admitted} URLs were admitted in {took:.0?}, and Redis took at most {} MB.", peak / 1_000_000);
    assert!(took < Duration::from_secs(120) && peak < 1_000_000_000);
}

const DOMAINS: usize = 1000;
const URLS_A_DOMAIN: usize = 10_000;
/// The others ask for a long wait.
const DRAINED_DOMAINS: usize = 100;

/// Each domain's front page links to all its URLs. They are all distinct, so one that is not admitted is a false positive.
pub fn queue() {
    let asked = Arc::new(Vec::from_iter((0..DRAINED_DOMAINS * URLS_A_DOMAIN).map(|_| AtomicU8::new(0))));
    let counting = asked.clone();
    let site = Site::on_localhost(move |request| answer(request, &counting)).unlogged();
    // Every front page is to be fetched before the parser starts, which the default lag would not allow.
    let deployment = Deployment::new(Seine::new().set("scheduler.max_lag", "5000"));
    let (_stages, seine) = (deployment.stages_but("parser"), &deployment.seine);
    let seed = |number| format!("http://site{number}.localhost:{}/\n", site.address().port());
    seine.write("seeds.txt", String::from_iter((0..DOMAINS).map(seed)));
    let job = seine.run("crawl --detach --delay 0 --seeds seeds.txt").exits(0).stdout;
    let first = settle(seine, "fetched", 2 * DOMAINS as u64);
    assert_eq!(first, 2 * DOMAINS as u64, "each domain's robots.txt and front page");
    seine.run(&format!("jobs pause {job}")).exits(0);

    let (started, _parser, links) = (Instant::now(), deployment.stage("parser"), (DOMAINS * URLS_A_DOMAIN) as u64);
    let queued = settle(seine, "admitted", first + links) - first;
    // The last URLs have yet to spill.
    sleep(Duration::from_secs(10));
    let bytes = memory(&deployment, "used_memory") as f64 / queued as f64;
    println!("  {queued} of {links} URLs were queued in {:.0?}, at {bytes:.1} bytes of Redis each.", started.elapsed());
    println!("  Redis took at most {} MB.", memory(&deployment, "used_memory_peak") / 1_000_000);

    let started = Instant::now();
    seine.run(&format!("jobs resume {job}")).exits(0);
    settle(seine, "fetched", first + asked.len() as u64);
    let times = |wanted: fn(u8) -> bool| asked.iter().filter(|it| wanted(it.load(Ordering::Relaxed))).count() as u64;
    let (never, repeated) = (times(|it| it == 0), times(|it| it > 1));
    println!(
        "  Of {} URLs, {never} were never asked for and {repeated} twice, in {:.0?}.",
        asked.len(),
        started.elapsed()
    );
    assert!(bytes <= 15.0 && links - queued <= 2 * links / 1_000_000 && never <= links - queued && repeated == 0);
}

fn answer(request: &Request, asked: &[AtomicU8]) -> Reply {
    let host = request.header("host").unwrap();
    let domain: usize = host.strip_prefix("site").unwrap().split('.').next().unwrap().parse().unwrap();
    match request.path.strip_prefix("/articles/a-title-of-usual-length-") {
        Some(_) if domain >= DRAINED_DOMAINS => Reply::status(429).header("retry-after", "3500"),
        Some(number) => {
            asked[domain * URLS_A_DOMAIN + number.parse::<usize>().unwrap()].fetch_add(1, Ordering::Relaxed);
            Reply::html("page")
        }
        None if request.path == "/" => {
            Reply::links((0..URLS_A_DOMAIN).map(|number| format!("/articles/a-title-of-usual-length-{number}")))
        }
        None => Reply::status(404),
    }
}

/// Waits until one of the job's counts has reached its goal, or has stood still for half a minute, and gives it.
fn settle(seine: &Seine, count: &str, goal: u64) -> u64 {
    let (mut last, mut moved_at) = (0, Instant::now());
    while last < goal && moved_at.elapsed() < Duration::from_secs(30) {
        sleep(Duration::from_secs(1));
        let now = seine.status("")["counts"][count].as_u64().unwrap();
        if now != last {
            (last, moved_at) = (now, Instant::now());
        }
    }
    last
}

fn memory(deployment: &Deployment, figure: &str) -> u64 {
    let info = deployment.redis("info memory");
    info.lines().find_map(|line| line.strip_prefix(figure)?.strip_prefix(':')?.trim().parse().ok()).unwrap()
}
