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
fn links_that_arrive_while_a_rebuild_drains_are_queued_after_it() {
    let site = Site::tree(PAGES, ms(0));
    let deployment = Deployment::new(seine());
    let _stages = deployment.stages_but("parser");
    let seine = &deployment.seine;
    seine.run(&crawl_line(&site, "--detach")).exits(0);
    wait_for_pages(&site, 1);
    let recover = seine.spawn("jobs recover");
    wait_until("the rebuild is due", || !seine.status("")["repaired"].is_null());
    // Dedup reads the job anew after a second.
    std::thread::sleep(ms(1500));
    let _parser = deployment.stage("parser");
    recover.finish().exits(0);
    assert_is_whole(seine, &site, "recover");
}

#[test]
fn links_that_are_lost_with_their_stream_alone_are_found_again() {
    let site = Site::tree(PAGES, ms(0));
    let deployment = Deployment::new(seine());
    let _stages = deployment.stages_but("dedup");
    let dedup = deployment.stage("dedup");
    let crawl = deployment.seine.spawn(&crawl_line(&site, ""));
    wait_for_pages(&site, 5);
    dedup.stop(Signal::TERM);
    let nats = JetStream::at(&deployment.nats_url);
    wait_until("links wait", || nats.ask("STREAM.INFO.SEINE_LINKS")["state"]["messages"].as_u64() > Some(1));
    assert_eq!(nats.ask("STREAM.DELETE.SEINE_LINKS")["success"], true);
    let _dedup = deployment.stage("dedup");
    crawl.finish().exits(0);
    assert_is_whole(&deployment.seine, &site, "NATS");
}

#[test]
fn a_cookie_check_that_is_under_way_is_made_again() {
    let site = Site::new(|request| match (&*request.path, request.header("cookie")) {
        ("/", None) => Reply::redirect("/check").with_status(302),
        ("/check", _) => Reply::redirect("/").with_status(302).header("set-cookie", "passed=1"),
        (path, _) => Reply::tree(path, 2),
    });
    let deployment = Deployment::new(seine());
    let _stages = deployment.stages_but("");
    let seine = &deployment.seine;
    seine.run(&format!("crawl --detach --delay 2s {}", site.url("/"))).exits(0);
    wait_for_pages(&site, 2);
    seine.run("jobs recover").exits(0);
    let rows = seine.rows("");
    assert_eq!([&rows.row(&site.url("/"))["status"], &rows.row(&site.url("/1"))["status"]], [200, 200]);
}

#[test]
fn a_sites_own_delay_holds_for_the_first_request_after_redis_is_wiped() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nCrawl-delay: 8"),
        path => Reply::tree(path, 2),
    });
    let mut deployment = Deployment::new(seine());
    let _stages = deployment.stages_but("");
    let crawl = deployment.seine.spawn(&crawl_line(&site, ""));
    wait_until("the first page has its row", || deployment.seine.run("export").stdout.lines().count() == 2);
    deployment.restart(Server::Redis, |folder| Files::Remove.apply(folder));
    wait_until("robots.txt is asked for again", || site.requests_for("/robots.txt").len() == 2);
    assert!(site.shortest_gap() >= ms(8000));
    drop(crawl);
}

#[test]
fn a_job_that_cannot_be_repaired_fails_and_names_the_file() {
    let site = Site::tree(PAGES, ms(5));
    let seine = seine();
    interrupt_after(&seine, &crawl_line(&site, "--allow-private"), &site, 20);
    let job = seine.status("")["id"].as_str().unwrap().to_owned();
    let mut indexes = fs::read_dir(seine.path(&format!("seine-data/archive/jobs/{job}/index"))).unwrap();
    let index = indexes.next().unwrap().unwrap();
    fs::write(index.path(), "damaged").unwrap();
    seine.run("jobs recover --allow-private").exits(1).says(index.file_name().to_str().unwrap());
    seine.run("jobs delete").exits(0);
}

#[test]
fn a_robots_txt_whose_response_is_lost_is_fetched_again_with_its_sitemaps() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("Sitemap: /map.xml"),
        "/map.xml" => Reply::sitemap("url", [request.url("/listed")]),
        _ => Reply::html("page"),
    });
    let deployment = Deployment::new(seine().set("job.sitemaps", "true"));
    let _stages = deployment.stages_but("archiver");
    let seine = &deployment.seine;
    seine.run(&format!("crawl --detach --delay 3s {}", site.url("/"))).exits(0);
    let nats = JetStream::at(&deployment.nats_url);
    wait_until("the seed is in the stream", || nats.ask("STREAM.INFO.SEINE_PAGES")["state"]["messages"] == 2);
    assert_eq!(nats.ask_with("STREAM.MSG.DELETE.SEINE_PAGES", r#"{"seq":1}"#.to_owned())["success"], true);
    let _archiver = deployment.stage("archiver");
    seine.run("jobs recover").exits(0);
    let rows = seine.rows("");
    assert_eq!(rows.paths(), ["/", "/listed"]);
    assert_eq!(rows.record(&site.url("/robots.txt")).payload, b"Sitemap: /map.xml");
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

/// Redis still has its rules, so no URL of its origin would ask for it.
#[test]
fn a_lost_robots_txt_gets_its_row_though_no_page_of_its_origin_has_one() {
    let other = Site::new(|_| Reply::text("Hello"));
    let link = other.url("/");
    let site = Site::new(move |_| Reply::links([&link]));
    let deployment = Deployment::new(seine());
    let _stages = deployment.stages_but("archiver");
    let seine = &deployment.seine;
    seine.run(&format!("crawl --detach --delay 5s --scope any --contact a@b.example {}", site.url("/"))).exits(0);
    let nats = JetStream::at(&deployment.nats_url);
    wait_until("both robots.txt files and the seed are in the stream", || {
        nats.ask("STREAM.INFO.SEINE_PAGES")["state"]["messages"].as_u64() >= Some(3)
    });
    assert_eq!(nats.ask_with("STREAM.MSG.DELETE.SEINE_PAGES", r#"{"seq":3}"#.to_owned())["success"], true);
    let _archiver = deployment.stage("archiver");
    seine.run("jobs recover").exits(0);
    assert_eq!(seine.rows("").record(&other.url("/robots.txt")).payload, b"Hello");
}

#[test]
fn a_repair_does_not_undo_a_resume_that_the_archive_has_not_heard_of() {
    let site = Site::tree(PAGES, ms(0));
    let deployment = Deployment::new(seine());
    let seine = &deployment.seine;
    let _stages = deployment.stages_but("scheduler");
    let scheduler = deployment.stage("scheduler");
    let job = seine.run(&crawl_line(&site, "--detach")).exits(0).stdout;
    // The scheduler has stored checkpoints by then, without which no loss is noticed.
    wait_for_pages(&site, PAGES / 3);
    seine.run("jobs pause").exits(0);
    scheduler.stop(Signal::TERM);

    let manifest = format!("seine-data/archive/jobs/{}/progress.json", job.trim());
    let while_paused = fs::read(seine.path(&manifest)).unwrap();
    seine.run("jobs resume").exits(0);
    seine.write(&manifest, while_paused);
    assert_eq!(deployment.redis("del seine:{jobs}:checkpoint").trim(), "1");
    let _scheduler = deployment.stage("scheduler");
    wait_until("the job has ended", || seine.status("")["active"] == false);
    assert_is_whole(seine, &site, "Redis had lost state");
}
