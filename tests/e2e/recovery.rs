//! Killing and interrupting a local crawl.

use std::time::Duration;

use rustix::process::Signal;
use seine_testweb::{Reply, Site};

use crate::harness::*;

fn assert_has_every_page(seine: &Seine, site: &Site, pages: usize) {
    let rows = seine.rows("");
    assert_eq!(rows.paths(), tree_paths(pages));
    for path in rows.paths() {
        assert_eq!(rows.record(&site.url(&path)).payload, Reply::tree(&path, pages).body);
    }
}

#[test]
fn a_killed_crawl_finishes_when_it_is_run_again() {
    let site = Site::tree(200, ms(5));
    let seine = Seine::new().with_short_leases().set("scheduler.visit_urls", "8");
    let line = format!("crawl --allow-private --delay 20ms {}", site.url("/"));
    let crawl = seine.spawn(&line);
    wait_until("half is crawled", || site.pages().len() >= 100);
    let children = children(crawl.id());
    assert_eq!(children.len(), 8);
    crawl.stop(Signal::KILL);
    wait_until("the children are gone", || children.iter().all(|(id, _)| !is_alive(*id)));
    assert!(site.pages().len() < 200);

    seine.run(&line).exits(0).says("Resuming");
    assert_has_every_page(&seine, &site, 200);
    assert!(site.pages().len() <= 200 + 8, "more than one visit was refetched");
    assert!(site.shortest_gap() >= ms(20));
}

#[test]
fn children_that_die_are_started_again() {
    let site = Site::tree(300, ms(10));
    let seine = Seine::new().with_short_leases();
    let crawl = seine.spawn(&format!("crawl --allow-private --delay 5ms {}", site.url("/")));
    for name in ["redis", "nats"].into_iter().chain(STAGES) {
        let seen = site.pages().len();
        wait_until("the crawl moves on", || site.pages().len() > seen + 10);
        // The kernel keeps 15 characters of a name.
        let (id, _) = children(crawl.id()).into_iter().find(|(_, child)| child.contains(&name[..4])).unwrap();
        signal(id, Signal::KILL);
    }
    crawl.finish().exits(0).says("redis stopped").says("archiver stopped");
    assert_has_every_page(&seine, &site, 300);
    assert!(site.shortest_gap() >= ms(5));
}

#[test]
fn ctrl_c_archives_what_there_is_and_the_same_command_goes_on() {
    let site = Site::tree(120, ms(20));
    let other = Site::tree(3, Duration::ZERO);
    let seine = Seine::new();
    let line = format!("crawl --allow-private --delay 0 {}", site.url("/"));
    let crawl = seine.spawn(&line);
    wait_until("the crawl is under way", || site.pages().len() >= 30);
    let children = children(crawl.id());
    crawl.stop(Signal::INT).exits(130).says("resumes the job");
    assert!(children.iter().all(|(id, _)| !is_alive(*id)));

    let fetched = site.pages().len();
    let status = seine.status("");
    assert_eq!((&status["state"], &status["counts"]["pages"]), (&"running".into(), &fetched.into()));
    assert_eq!(seine.run("export").exits(0).says("has not ended").stdout.lines().count(), fetched + 1);

    // Another job in the same folder leaves this one as it is.
    assert_eq!(seine.crawl(&other.url("/")).paths(), tree_paths(3));
    assert_eq!(site.pages().len(), fetched);

    seine.run(&line.replace("--allow-private", "")).exits(2).says("began with --allow-private");
    seine.run(&line).exits(0).says("Resuming");
    assert_eq!(seine.rows(status["id"].as_str().unwrap()).paths(), tree_paths(120));
    assert_eq!(site.pages(), tree_paths(120));
}

#[test]
fn a_finished_job_fetches_nothing_unless_asked_again() {
    let site = Site::tree(3, Duration::ZERO);
    let seine = Seine::new();
    let line = format!("crawl --allow-private --delay 0 {}", site.url("/"));
    let first = seine.run(&line).exits(0).says("seine-data/archive/jobs/").says("seine export");
    assert_eq!(first.stdout, "");
    let job = seine.status("")["id"].clone();

    seine.run(&line).exits(0).says("already finished");
    assert_eq!((site.pages().len(), &seine.status("")["id"]), (3, &job));
    seine.run(&format!("{line} --again")).exits(0);
    assert!(site.pages().len() == 6 && seine.status("")["id"] != job);
}

#[test]
fn a_folder_in_use_refuses_a_second_crawl_and_shows_its_status() {
    let site = Site::tree(3, Duration::ZERO);
    let seine = Seine::new();
    let mut first = seine.spawn(&format!("crawl --allow-private --delay 1h {}", site.url("/")));
    wait_until("the crawl says what it waits for", || first.stderr().contains("waiting for a delay"));

    seine.run(&format!("crawl --allow-private {}", site.url("/1"))).exits(1).says("in use by another seine");
    let status = seine.status("");
    assert!(status["waiting_for"].as_str().unwrap().contains("due in 59m"), "{status}");
    assert_eq!((&status["counts"]["queued"], status["stages"].as_array().unwrap().len()), (&1.into(), 11));
    assert!(first.is_running() && site.requests().len() == 1);
}

#[test]
fn a_paused_job_does_not_hold_its_domain() {
    let site = Site::tree(3, Duration::ZERO);
    let seine = Seine::new();
    seine.crawl(&site.url("/"));
    let patient = seine.spawn(&format!("crawl --allow-private --delay 1h {}", site.url("/")));
    wait_until("it waits", || patient.stderr().contains("waiting for a delay"));
    patient.stop(Signal::INT).exits(130);
    assert_eq!(seine.crawl(&format!("--again {}", site.url("/"))).paths(), tree_paths(3));
}
