//! A dependency that is down or full holds the crawl, `seine status` says why, and the crawl goes on by itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use seine_testweb::{Reply, Site};
use serde_json::Value;

use crate::harness::*;

/// A chain of pages that goes on until the flag is set.
fn open_ended_site() -> (Site, Arc<AtomicBool>) {
    let is_closed = Arc::new(AtomicBool::new(false));
    let flag = is_closed.clone();
    let site = Site::new(move |request| match request.path[1..].parse::<u32>() {
        Ok(page) if !flag.load(Ordering::Relaxed) => Reply::links([format!("/{}", page + 1)]).after(ms(50)),
        _ => Reply::status(404),
    });
    (site, is_closed)
}

/// Holds the crawl with `harm` until the status has these words, and expects it to be whole after `mend`.
fn outlast(seine: &Seine, words: &str, harm: impl FnOnce(), mend: impl FnOnce()) {
    let (site, is_closed) = open_ended_site();
    let crawl = seine.spawn(&format!("crawl --allow-private --delay 0 --max-depth 10000 {}", site.url("/0")));
    wait_until("the crawl is under way", || site.request_count() > 3);
    harm();
    wait_until("the status names the cause", || {
        let status: Value = serde_json::from_str(&seine.run("status --json").stdout).unwrap();
        status["waiting_for"].as_str().is_some_and(|cause| cause.contains(words))
    });
    mend();
    let seen = site.request_count();
    wait_until("the crawl goes on", || site.request_count() > seen + 3);
    is_closed.store(true, Ordering::Relaxed);
    crawl.finish().exits(0);

    let mut pages = site.pages();
    pages.dedup();
    assert_eq!(seine.rows("").paths(), pages);
    seine.run("verify").exits(0);
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_full_archive_on_a_small_disk() {
    let disk = Disk::new(16).expect("`unshare -rm` fails here");
    let seine = Seine::new().set("archiver.segment_age", "1s").set("archive.url", disk.path("a").to_str().unwrap());
    outlast(&seine, "No space left on device", || disk.fill(), || disk.free());
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_server_that_starts_before_its_archive_on_a_small_disk_takes_writes() {
    let disk = Disk::new(16).expect("`unshare -rm` fails here");
    disk.fill();
    let deployment = Deployment::new(Seine::new());
    let seine = deployment.seine.set("archive.url", disk.path("a").to_str().unwrap());
    let port = free_port();
    let mut server = seine.spawn(&format!("serve --listen 127.0.0.1:{port}"));
    wait_until("it names the cause", || server.stderr().contains("No space left on device"));
    disk.free();
    wait_until("it serves", || {
        assert!(server.is_running(), "{}", server.stderr());
        http(port, "GET /readyz", "").is_some_and(|(status, _)| status == 200)
    });
    assert!(disk.path("a/seine.json").exists());
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_small_disk_that_fills_under_the_servers_too() {
    let disk = Disk::new(64).expect("`unshare -rm` fails here");
    let seine = Seine::new().with_short_leases().behind(disk.entrance());
    outlast(&seine, "the disk of", || disk.fill(), || disk.free());
}

#[test]
fn a_full_redis() {
    let deployment = Deployment::new(Seine::new().with_short_leases());
    let _stages = deployment.stages_but("");
    let limit = |bytes: u8| assert_eq!(deployment.redis(&format!("config set maxmemory {bytes}")).trim(), "OK");
    outlast(&deployment.seine, "maxmemory", || limit(1), || limit(0));
}

#[test]
fn servers_that_do_not_answer() {
    let deployment = Deployment::new(Seine::new().with_short_leases());
    let _stages = deployment.stages_but("");
    let signal_both = |how| deployment.servers.iter().for_each(|server| signal(server.id(), how));
    outlast(&deployment.seine, "cannot reach Redis", || signal_both(Signal::STOP), || signal_both(Signal::CONT));
}

#[test]
fn a_page_that_crashes_stages_ends_as_their_dead_letters_and_the_rest_finishes() {
    let deployment = Deployment::new(Seine::new().set("nats.ack_wait", "1s"));
    let site = Site::new(|request| match Reply::tree(&request.path, 15) {
        page if request.path == "/9" => page.header("x-note", "poison"),
        page => page,
    });
    let start = |stage: &str| {
        let poison = ["parser", "archiver"].contains(&stage).then_some(("SEINE_CRASH_ON", "poison"));
        Process::spawn(deployment.seine.command(&format!("seine-{stage}")).envs(poison))
    };
    let mut stages = STAGES.map(start);
    let mut crawl = deployment.seine.spawn(&format!("crawl --delay 0 {}", site.url("/")));
    wait_until("the job ends", || {
        for (process, stage) in stages.iter_mut().zip(STAGES) {
            if !process.is_running() {
                *process = start(stage);
            }
        }
        !crawl.is_running()
    });
    crawl.finish().exits(1).says("2 letters");
    let export = deployment.seine.run("export").exits(0).stdout;
    let rows = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(rows.filter(|row| row["title"].is_string() && row["warc_file"].is_string()).count(), 14);

    drop(stages);
    let _mended = deployment.stages_but("");
    deployment.seine.run("replay dead").exits(0);
    assert_eq!(deployment.seine.rows("").row(&site.url("/9"))["title"], "Page 9");
    assert_eq!(site.pages(), tree_paths(15));
}

#[test]
fn bodies_beyond_the_fetchers_memory_wait_their_turn() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links((1..=12).map(|page| format!("/{page}"))),
        "/robots.txt" => Reply::status(404),
        _ => Reply::bytes("application/octet-stream", vec![7; 3 << 20]),
    });
    let rows = Seine::new().set("fetcher.max_memory", "1MiB").crawl(&format!("--concurrency 12 {}", site.url("/")));
    assert_eq!(rows.pages().filter(|row| row["bytes"] == 3 << 20 && row["attempts"] == 1).count(), 12);
}
