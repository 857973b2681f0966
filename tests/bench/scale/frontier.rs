//! What many domains, and many URLs, cost in Redis.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use seine_testweb::{Reply, Request, Site};

use crate::harness::*;
use crate::size::{check_bound, full_or_tiny};

/// No fetcher runs, so the names are never looked up.
pub fn seeds() {
    let seeds = full_or_tiny(1_000_000, 2000);
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("fetcher");
    let seine = &deployment.seine;
    seine.write("seeds.txt", String::from_iter((0..seeds).map(|number| format!("site-number-{number}.invalid\n"))));
    let started = Instant::now();
    seine.run("crawl --detach --seeds seeds.txt").exits(0);
    let admitted = settle(seine, "admitted", seeds);
    let took = started.elapsed();
    let peak = memory(&deployment, "used_memory_peak");
    println!("  {admitted} URLs were admitted in {took:.0?}, and Redis took at most {} MB.", peak / 1_000_000);
    check_bound(took < Duration::from_secs(120) && peak < 1_000_000_000, "the seeds take too long, or too much memory");
}

#[derive(Clone, Copy)]
struct Web {
    domains: usize,
    urls_a_domain: usize,
    /// The others ask for a long wait.
    drained_domains: usize,
}

const FULL_WEB: Web = Web { domains: 1000, urls_a_domain: 10_000, drained_domains: 100 };
const TINY_WEB: Web = Web { domains: 4, urls_a_domain: 50, drained_domains: 2 };

/// Each domain's front page links to all its URLs. They are all distinct, so one that is not admitted is a false positive.
pub fn queue() {
    let web = full_or_tiny(FULL_WEB, TINY_WEB);
    let asked = Arc::new(Vec::from_iter((0..web.drained_domains * web.urls_a_domain).map(|_| AtomicU8::new(0))));
    let counting = asked.clone();
    let site = Site::on_localhost(move |request| answer(request, web, &counting)).unlogged();
    // Every front page is to be fetched before the parser starts, which the default lag would not allow.
    let deployment = Deployment::new(Seine::new().set("scheduler.max_lag", "5000"));
    let _stages = deployment.stages_but("parser");
    let seine = &deployment.seine;
    let seed = |number| format!("http://site{number}.localhost:{}/\n", site.address().port());
    seine.write("seeds.txt", String::from_iter((0..web.domains).map(seed)));
    let job = seine.run("crawl --detach --delay 0 --seeds seeds.txt").exits(0).stdout;
    let first = settle(seine, "fetched", 2 * web.domains as u64);
    assert_eq!(first, 2 * web.domains as u64, "each domain's robots.txt and front page");
    seine.run(&format!("jobs pause {job}")).exits(0);

    let started = Instant::now();
    let _parser = deployment.stage("parser");
    let links = (web.domains * web.urls_a_domain) as u64;
    let queued = settle(seine, "admitted", first + links) - first;
    // The last URLs have yet to spill.
    sleep(Duration::from_secs(full_or_tiny(10, 0)));
    let bytes = memory(&deployment, "used_memory") as f64 / queued as f64;
    println!("  {queued} of {links} URLs were queued in {:.0?}, at {bytes:.1} bytes of Redis each.", started.elapsed());
    println!("  Redis took at most {} MB.", memory(&deployment, "used_memory_peak") / 1_000_000);

    let started = Instant::now();
    seine.run(&format!("jobs resume {job}")).exits(0);
    settle(seine, "fetched", first + asked.len() as u64);
    let times = |wanted: fn(u8) -> bool| asked.iter().filter(|it| wanted(it.load(Ordering::Relaxed))).count() as u64;
    let never = times(|it| it == 0);
    let repeated = times(|it| it > 1);
    println!(
        "  Of {} URLs, {never} were never asked for and {repeated} twice, in {:.0?}.",
        asked.len(),
        started.elapsed()
    );
    check_bound(bytes <= 15.0, "a queued URL takes too much memory");
    assert!(links - queued <= 2 * links / 1_000_000 && never <= links - queued && repeated == 0);
}

fn answer(request: &Request, web: Web, asked: &[AtomicU8]) -> Reply {
    let host = request.header("host").unwrap();
    let domain: usize = host.strip_prefix("site").unwrap().split('.').next().unwrap().parse().unwrap();
    match request.path.strip_prefix("/articles/a-title-of-usual-length-") {
        Some(_) if domain >= web.drained_domains => Reply::status(429).header("retry-after", "3500"),
        Some(number) => {
            asked[domain * web.urls_a_domain + number.parse::<usize>().unwrap()].fetch_add(1, Ordering::Relaxed);
            Reply::html("page")
        }
        None if request.path == "/" => {
            Reply::links((0..web.urls_a_domain).map(|number| format!("/articles/a-title-of-usual-length-{number}")))
        }
        None => Reply::status(404),
    }
}

/// Waits until one of the job's counts has reached its goal, or has stood still for half a minute, and gives it.
fn settle(seine: &Seine, count: &str, goal: u64) -> u64 {
    let mut last = 0;
    let mut moved_at = Instant::now();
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
