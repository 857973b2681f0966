//! Pages that go from the fetcher to the parser and the archiver through the spool, and not through NATS.

use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use seine_testweb::{Reply, Site};

use crate::harness::*;

const PAGES: usize = 120;
/// Together they fill several files of the spool, and a segment is far larger than what stays in memory of it.
const NOISE_BYTES: usize = 200_000;
const SPOOL: &str = "seine-data/state/spool";

fn page(path: &str) -> Reply {
    let mut reply = Reply::tree(path, PAGES);
    let mut random = fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(path.as_bytes()));
    if path != "/robots.txt" {
        reply.body.extend(std::iter::repeat_with(|| random.u8(b'?'..)).take(NOISE_BYTES));
    }
    reply
}

/// It answers for half of its pages, and for the others only once the flag is set.
fn site_in_two_halves() -> (Site, Arc<AtomicBool>) {
    let may_go_on = Arc::new(AtomicBool::new(false));
    let flag = may_go_on.clone();
    let site = Site::new(move |request| {
        if request.path[1..].parse().is_ok_and(|number: usize| number >= PAGES / 2) {
            wait_until("the test lets the crawl go on", || flag.load(Ordering::Relaxed));
        }
        page(&request.path)
    });
    (site, may_go_on)
}

fn seine() -> Seine {
    Seine::new().with_short_leases().set("scheduler.visit_urls", "1").set("archiver.segment_age", "1h")
}

fn crawl_line(site: &Site) -> String {
    format!("crawl --allow-private --delay 0 {}", site.url("/"))
}

fn spooled_bytes(seine: &Seine) -> u64 {
    let entries = fs::read_dir(seine.path(SPOOL)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}

/// The pages of the first half have their verdicts, and are in a segment that is still open.
fn start_first_half(seine: &Seine, site: &Site) -> Process {
    let crawl = seine.spawn(&crawl_line(site));
    wait_until("the second half is asked for", || site.pages().len() > PAGES / 2);
    crawl
}

fn kill_all(crawl: Process) {
    let children = children(crawl.id());
    crawl.stop(Signal::KILL);
    wait_until("the children are gone", || children.iter().all(|(id, _)| !is_alive(*id)));
}

fn assert_is_whole(seine: &Seine, site: &Site) {
    let rows = seine.rows("");
    assert_eq!(rows.paths(), tree_paths(PAGES));
    for path in tree_paths(PAGES) {
        let row = rows.row(&site.url(&path));
        assert_eq!(row["digest"], seine_content::body::digest(&page(&path).body), "{path}");
        assert!(row["title"].as_str().is_some_and(|title| title.starts_with("Page")), "{row}");
    }
    seine.run("verify").exits(0);
    assert_eq!(spooled_bytes(seine), 0);
}

fn requests_for_the_first_half(site: &Site) -> usize {
    site.pages().iter().filter(|path| path[1..].parse().unwrap_or(0) < PAGES / 2).count()
}

/// The manual's consumer, which prints each page's URL and size.
fn own_consumer(seine: &Seine) -> Process {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/subjects.md")).unwrap();
    let program = manual.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    let url = seine.run("nats-url").exits(0).stdout;
    Process::spawn(Command::new(variable("TEST_PYTHON")).args(["-u", "-c", program, url.trim()]))
}

#[test]
fn spooled_pages_survive_a_kill_of_everything_and_leave_nothing_behind() {
    let (site, may_go_on) = site_in_two_halves();
    let seine = seine();
    let crawl = start_first_half(&seine, &site);
    assert!(spooled_bytes(&seine) as usize > PAGES / 2 * NOISE_BYTES / 2);
    kill_all(crawl);

    may_go_on.store(true, Ordering::Relaxed);
    seine.run(&crawl_line(&site)).exits(0);
    assert_is_whole(&seine, &site);
    assert_eq!(requests_for_the_first_half(&site), PAGES / 2);
    assert!(seine.status("")["repaired"].is_null());
}

#[test]
fn pages_that_the_spool_has_lost_are_fetched_again() {
    let (site, may_go_on) = site_in_two_halves();
    let seine = seine();
    kill_all(start_first_half(&seine, &site));
    // As after a power cut, one file has other bytes than were written, and the others are gone.
    let mut files: Vec<_> = fs::read_dir(seine.path(SPOOL)).unwrap().map(|entry| entry.unwrap().path()).collect();
    fs::write(files.pop().unwrap(), vec![0; 8 << 20]).unwrap();
    files.iter().for_each(|file| fs::remove_file(file).unwrap());

    may_go_on.store(true, Ordering::Relaxed);
    seine.run(&crawl_line(&site)).exits(0).says("the spool has lost").says("Repaired from the archive");
    assert_is_whole(&seine, &site);
}

#[test]
fn a_consumer_of_ones_own_gets_whole_pages_from_its_start_and_in_later_runs() {
    let (site, may_go_on) = site_in_two_halves();
    let seine = seine();
    let crawl = start_first_half(&seine, &site);
    let mut consumer = own_consumer(&seine);
    assert_eq!(spooled_bytes(&seine), 0);
    let has_consumer = || {
        let streams = seine.path("seine-data/state/nats/jetstream/$G/streams");
        streams.join("SEINE_PAGES/obs/sizes/meta.sum").exists()
    };
    wait_until("the consumer is made", has_consumer);
    assert!(consumer.is_running(), "{}", consumer.stderr());
    consumer.stop(Signal::KILL);
    kill_all(crawl);

    // This run has given nobody its address, but the consumer's pages must wait for it whole.
    may_go_on.store(true, Ordering::Relaxed);
    let line = format!("crawl --allow-private --delay 100ms {}", site.url("/"));
    let before = site.pages().len();
    let _crawl = seine.spawn(&line);
    wait_until("the crawl goes on", || site.pages().len() > before + 5);
    assert_eq!(spooled_bytes(&seine), 0);
    let consumer = own_consumer(&seine);
    wait_until("the consumer has pages", || consumer.stdout().lines().count() >= 10);
    for line in consumer.stdout().lines().take(10) {
        let (url, size) = line.split_once(' ').unwrap();
        assert_eq!(size, page(&url[url.rfind('/').unwrap()..]).body.len().to_string());
    }
}

#[test]
fn a_spool_of_no_size_is_not_used() {
    let (site, may_go_on) = site_in_two_halves();
    let seine = seine().set("nats.spool_size", "0");
    let crawl = start_first_half(&seine, &site);
    assert_eq!(spooled_bytes(&seine), 0);
    may_go_on.store(true, Ordering::Relaxed);
    crawl.finish().exits(0);
    assert_is_whole(&seine, &site);
}
