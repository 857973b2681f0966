//! Redis or NATS rolls back or comes back empty, and the job is repaired from the archive.

use std::fs;
use std::path::Path;

use rustix::process::Signal;
use seine_testweb::{Reply, Site};

use crate::harness::*;

const PAGES: usize = 150;
const DELAY_MS: u64 = 20;

fn seine() -> Seine {
    Seine::new().with_short_leases().set("scheduler.visit_urls", "8").set("archiver.segment_age", "1s")
}

fn crawl_line(site: &Site, flags: &str) -> String {
    format!("crawl --delay {DELAY_MS}ms {flags} {}", site.url("/"))
}

fn wait_for_pages(site: &Site, pages: usize) {
    wait_until("the crawl moves on", || site.pages().len() >= pages);
}

#[track_caller]
fn assert_is_whole(seine: &Seine, site: &Site, cause: &str) {
    let rows = seine.rows("");
    assert_eq!((rows.paths(), rows.warnings()), (tree_paths(PAGES), String::new()));
    assert_eq!(rows.status["counts"]["statuses"]["2xx"], PAGES);
    assert!(rows.status["repaired"].as_str().is_some_and(|repaired| repaired.contains(cause)), "{}", rows.status);
    seine.run("verify").exits(0);
    assert!(site.shortest_gap() >= ms(DELAY_MS));
}

/// What a test does to the files of a server that it has killed.
#[derive(Clone, Copy)]
enum Files {
    Copy,
    PutBack,
    Remove,
}

impl Files {
    fn apply(self, folder: &Path) {
        let copy = folder.with_extension("copy");
        match self {
            Self::Copy => {
                start(Path::new("/"), &format!("cp -a {} {}", folder.display(), copy.display())).finish().exits(0);
            }
            Self::PutBack => {
                fs::remove_dir_all(folder).unwrap();
                fs::rename(copy, folder).unwrap();
            }
            Self::Remove => fs::remove_dir_all(folder).unwrap(),
        }
    }
}

/// Each step comes after fifty more pages.
fn lose_under_running_stages(server: Server, steps: &[Files], cause: &str) {
    let site = Site::tree(PAGES, ms(5));
    let mut deployment = Deployment::new(seine());
    let _stages = deployment.stages_but("");
    let crawl = deployment.seine.spawn(&crawl_line(&site, ""));
    for files in steps {
        wait_for_pages(&site, site.pages().len() + 50);
        deployment.restart(server, |folder| files.apply(folder));
    }
    crawl.finish().exits(0).says("Repaired from the archive");
    assert_is_whole(&deployment.seine, &site, cause);
    assert!(site.pages().len() < PAGES + 90, "the pages in the archive were fetched again");
}

#[test]
fn redis_rolls_back() {
    lose_under_running_stages(Server::Redis, &[Files::Copy, Files::PutBack], "Redis");
}

#[test]
fn redis_comes_back_empty() {
    lose_under_running_stages(Server::Redis, &[Files::Remove], "Redis");
}

#[test]
fn nats_rolls_back() {
    lose_under_running_stages(Server::Nats, &[Files::Copy, Files::PutBack], "NATS");
}

#[test]
fn nats_comes_back_empty() {
    lose_under_running_stages(Server::Nats, &[Files::Remove], "NATS");
}

fn interrupt_after(seine: &Seine, line: &str, site: &Site, pages: usize) {
    let crawl = seine.spawn(line);
    wait_for_pages(site, pages);
    crawl.stop(Signal::INT).exits(130);
}

#[test]
fn a_folder_that_has_lost_its_state_goes_on_by_the_same_command() {
    let site = Site::tree(PAGES, ms(5));
    let seine = seine();
    let line = crawl_line(&site, "--allow-private -H Authorization:hush");
    interrupt_after(&seine, &line, &site, 50);
    fs::remove_dir_all(seine.path("seine-data/state")).unwrap();

    seine.run("jobs recover --allow-private").exits(1).says("give them again with --header");
    seine.run(&line).exits(0).says("Resuming");
    assert_is_whole(&seine, &site, "recover");
    assert_eq!(site.pages(), tree_paths(PAGES), "a page was fetched twice");
    assert!(site.requests().iter().all(|request| request.header("authorization") == Some("hush")));
}

#[test]
fn a_new_machine_recovers_a_job_from_the_bucket_with_its_sitemaps_and_its_limit() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("Sitemap: /map.xml"),
        "/map.xml" => Reply::sitemap("url", (0..20).map(|n| request.url(&format!("/listed/{n}")))),
        path if path.starts_with("/listed/") => Reply::html("listed"),
        path => Reply::tree(path, 80).after(ms(5)),
    });
    let bucket = Bucket::new();
    let old = bucket.used_by(seine().set("job.sitemaps", "true"));
    interrupt_after(&old, &crawl_line(&site, "--allow-private --max-pages 90"), &site, 30);

    let new = bucket.used_by(seine());
    new.run("jobs recover").exits(2).says("--allow-private");
    new.run("jobs recover --allow-private").exits(0).says("max_pages was reached");
    let rows = new.rows("");
    assert_eq!((rows.paths().len(), &rows.status["counts"]["unvisited"]), (90, &10.into()));
    assert_eq!(site.pages().len(), 90 + 1, "only the pages and the sitemap are requested, each once");
    new.run("jobs recover --allow-private").exits(1).says("jobs retry");
}

#[test]
fn a_job_that_lacks_a_segment_is_repaired_before_it_ends() {
    let site = Site::tree(PAGES, ms(5));
    let seine = seine();
    let line = crawl_line(&site, "--allow-private");
    interrupt_after(&seine, &line, &site, 50);
    let job = seine.status("")["id"].as_str().unwrap().to_owned();
    let indexes = fs::read_dir(seine.path(&format!("seine-data/archive/jobs/{job}/index"))).unwrap();
    let index = indexes.map(|entry| entry.unwrap().path()).max().unwrap();
    fs::remove_file(index.display().to_string().replace("/index/", "/warc/").replace(".jsonl.", ".warc.")).unwrap();
    fs::remove_file(index).unwrap();

    // The first rebuild is broken off when the job has just been emptied.
    let crawl = Process::spawn(seine.command("seine").args(line.split(' ')).env("SEINE_CRASH_AT", "scheduler.emptied"));
    wait_until("the scheduler has crashed", || crawl.stderr().contains("scheduler stopped"));
    let children = children(crawl.id());
    crawl.stop(Signal::KILL);
    wait_until("the children are gone", || children.iter().all(|(id, _)| !is_alive(*id)));
    seine.run(&line).exits(0);
    assert_is_whole(&seine, &site, "rows");
    Console::serve(&seine).shows(&format!("/jobs/{job}/rows"), &[&format!("of {}", PAGES + 1)]);
}

#[test]
fn a_lease_whose_report_is_lost_is_freed() {
    let site = Site::tree(PAGES, ms(0));
    let deployment = Deployment::new(seine());
    let _stages = deployment.stages_but("politeness");
    let politeness = deployment.stage_with("politeness", &[("SEINE_CRASH_AT", "politeness.reported:5")]);
    let crawl = deployment.seine.spawn(&crawl_line(&site, ""));
    politeness.finish();
    deployment.purge("SEINE_OUTCOMES");
    let _politeness = deployment.stage("politeness");
    crawl.finish().exits(0);
    assert_is_whole(&deployment.seine, &site, "NATS");
}
