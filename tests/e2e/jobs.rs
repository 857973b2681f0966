//! A job's life: pausing, cancelling, changing, restarting, archiving and deleting.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use seine_testweb::{Reply, Site};
use serde_json::{Value, json};

use crate::harness::*;

const ENDLESS: usize = 1 << 40;

fn id(job: &str) -> &str {
    job.rsplit('/').next().unwrap()
}

#[track_caller]
fn assert_stops_within_two_seconds(site: &Site, command: impl FnOnce()) {
    let before = site.requests().len();
    wait_until("the crawl is under way", || site.requests().len() > before + 20);
    let asked = Instant::now();
    command();
    sleep(ms(3000).saturating_sub(asked.elapsed()));
    let late = site.requests().last().unwrap().arrived.saturating_duration_since(asked);
    assert!(late < ms(2000), "a request came after {late:?}");
}

fn listed(seine: &Seine, flags: &str) -> Vec<Value> {
    serde_json::from_str(&seine.run(&format!("jobs list --json {flags}")).exits(0).stdout).unwrap()
}

#[test]
fn a_pause_stops_requests_within_two_seconds_and_loses_nothing() {
    let site = Site::tree(120, Duration::ZERO);
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let job = api.start(json!({ "seeds": [site.url("/")], "delay": "60ms" }));
    assert_stops_within_two_seconds(&site, || drop(api.call(&format!("POST {job}/pause")).is(200)));
    assert_eq!(api.call(&format!("POST {job}/pause")).is(200)["state"], "paused");
    assert!(site.pages().len() < 120 && api.get(&job)["waiting_for"].to_string().contains("jobs resume"));

    api.call_with(&format!("PATCH {job}"), json!({ "delay": "0" })).is(200);
    assert_eq!(api.call(&format!("POST {job}/resume")).is(200)["state"], "running");
    assert_eq!(api.finished(&job)["state"], "completed");
    assert_eq!(seine.rows("").paths(), tree_paths(120));
    assert!(tree_paths(120).iter().all(|path| site.requests_for(path).len() == 1));
}

#[test]
fn a_cancel_stops_requests_within_two_seconds_and_is_final() {
    let site = Site::tree(ENDLESS, Duration::ZERO);
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let job = api.start(json!({ "seeds": [site.url("/")], "delay": "60ms" }));
    assert_stops_within_two_seconds(&site, || drop(api.call(&format!("POST {job}/cancel")).is(200)));
    for action in ["pause", "resume", "cancel"] {
        api.call(&format!("POST {job}/{action}")).is_problem(409, "cancelled");
    }
    api.call_with(&format!("PATCH {job}"), json!({ "max_pages": 9 })).is_problem(409, "cancelled");
    api.call_with(&format!("POST {job}/urls"), json!({ "urls": [site.url("/late")] })).is_problem(409, "cancelled");

    let status = api.finished(&job);
    assert!(status["state"] == "cancelled" && status["ended_at"].is_string(), "{status}");
    let rows = seine.rows("");
    assert_eq!(rows.paths().len(), site.pages().iter().filter(|path| !path.starts_with("/sitemap")).count());
}

#[test]
fn added_urls_are_crawled_without_the_headers_and_restarted_with_the_rest() {
    let [first, added] = [(); 2].map(|()| Site::tree(3, Duration::ZERO));
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let job = api.start(json!({ "seeds": [first.url("/")], "delay": "2s", "headers": { "X-Key": "hush" } }));
    let urls = json!({ "urls": [{ "url": added.url("/"), "priority": 0.5 }] });
    assert_eq!(api.call_with(&format!("POST {job}/urls"), urls).is(200)["seeds"], 2);
    api.call_with(&format!("PATCH {job}"), json!({ "delay": "0" })).is(200);
    let ended = api.finished(&job);

    let again = api.call(&format!("POST {job}/restart")).created();
    assert_eq!((&api.finished(&again)["options"], api.get(&job)), (&ended["options"], ended.clone()));
    for rows in [&job, &again].map(|job| seine.rows(id(job))) {
        assert_eq!((rows.paths().len(), &rows.row(&added.url("/"))["priority"]), (6, &0.5.into()));
    }
    let with_key = |site: &Site| site.requests_for("/2").iter().filter(|it| it.header("x-key").is_some()).count();
    assert_eq!([with_key(&first), with_key(&added)], [2, 0]);
}

#[test]
fn a_shorter_delay_need_not_wait_out_the_longer() {
    let site = Site::tree(3, Duration::ZERO);
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let job = api.start(json!({ "seeds": [site.url("/")], "delay": "1h" }));
    wait_until("it waits", || api.get(&job)["waiting_for"].to_string().contains("due in 59m"));
    api.call_with(&format!("PATCH {job}"), json!({ "delay": "0" })).is(200);
    assert_eq!(api.finished(&job)["counts"]["pages"], 3);
}

#[test]
fn a_limit_that_is_set_late_and_then_raised_is_exact() {
    let site = Site::tree(ENDLESS, ms(50));
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("archiver");
    let api = Api::serve(&deployment.seine);
    let job = api.start(json!({ "seeds": [site.url("/")], "delay": "0", "sitemaps": false }));
    wait_until("the crawl is under way", || site.pages().len() > 3);
    api.call(&format!("POST {job}/pause")).is(200);
    wait_until("its visits are over", || api.get(&job)["counts"]["in_flight"] == 0);
    let limit = site.pages().len() + 5;
    api.call_with(&format!("PATCH {job}"), json!({ "max_pages": limit })).is(200);
    api.call(&format!("POST {job}/resume")).is(200);

    // Without an archiver it cannot end.
    wait_until("the limit is reached", || api.get(&job)["reason"] == "max_pages was reached");
    wait_until("its visits are over", || api.get(&job)["counts"]["in_flight"] == 0);
    assert_eq!(site.pages().len(), limit);
    assert!(api.call_with(&format!("PATCH {job}"), json!({ "max_pages": limit + 5 })).is(200)["reason"].is_null());
    let _archiver = deployment.stage("archiver");
    assert_eq!(api.finished(&job)["state"], "completed");
    assert_eq!(site.pages().len(), limit + 5);
}

#[test]
fn a_new_exclude_holds_for_urls_that_are_queued() {
    let site = Site::tree(3, Duration::ZERO);
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let mut seeds = vec![json!({ "url": site.url("/private"), "priority": 0.1 })];
    seeds.extend((0..30).map(|page| json!(site.url(&format!("/public/{page}")))));
    let job = api.start(json!({ "seeds": seeds, "delay": "300ms" }));
    wait_until("the seeds are queued", || api.get(&job)["counts"]["admitted"].as_u64() > Some(30));
    api.call_with(&format!("PATCH {job}"), json!({ "exclude": ["/private"] })).is(200);
    // Until every stage has read the job again.
    sleep(ms(1100));
    api.call_with(&format!("PATCH {job}"), json!({ "delay": "0" })).is(200);
    assert_eq!((&api.finished(&job)["counts"]["pages"], site.requests_for("/private").len()), (&30.into(), 0));
}

#[test]
fn a_change_stops_the_visit_that_is_under_way() {
    let site = Site::new(|_| Reply::links((0..100).map(|page| format!("/p{page}"))));
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let job = api.start(json!({ "seeds": [site.url("/")], "delay": "100ms" }));
    wait_until("a long visit has begun", || site.pages().len() > 3);
    api.call_with(&format!("PATCH {job}"), json!({ "exclude": ["/p*"] })).is(200);
    let changed_at = Instant::now();
    api.finished(&job);
    assert!(site.requests().iter().all(|request| request.arrived < changed_at + ms(2000)));
}

#[test]
fn archiving_frees_the_servers_and_deleting_the_bucket() {
    let bucket = Bucket::new();
    let mut deployment = Deployment::new(Seine::new());
    deployment.seine = bucket.used_by(deployment.seine);
    let _stages = deployment.stages_but("");
    let seine = &deployment.seine;
    let site = Site::tree(5, Duration::ZERO);
    let api = Api::serve(seine);
    let line = format!("--name mine {}", site.url("/"));
    let rows = seine.crawl(&line);
    let id = rows.status["id"].as_str().unwrap();
    let job = "/v1/jobs/mine";
    deployment.publish(&format!("seine.links.{id}"), b"not a message");
    let ask = |command: &str| {
        start(&seine.path(""), &format!("redis-cli -u {} {command}", deployment.redis_url)).finish().stdout
    };
    wait_until("it has a dead letter", || ask("keys *").contains(&format!("dead:{id}")));
    seine.run("replay pages").exits(0).says("5 from the stream");

    let archived = api.call(&format!("POST {job}/archive")).is(200);
    assert!(archived["state"] == "completed" && archived["archived_at"].is_string(), "{archived}");
    assert_eq!(api.call(&format!("POST {job}/archive")).is(200), archived);
    let keys = ask(&format!("keys *{id}*"));
    assert!(keys.split_whitespace().all(|key| ask(&format!("ttl {key}")).trim() != "-1"), "{keys}");
    seine.run("replay dead").exits(0).says("no dead letters");
    seine.run("replay pages").exits(0).says("0 from the stream, 5 from the WARCs");
    assert_eq!((api.user().rows("mine").paths(), listed(seine, "")), (tree_paths(5), vec![archived]));
    seine.run(&format!("crawl --delay 0 {line}")).exits(0).says("already finished");

    let warc = rows.row(&site.url("/"))["warc_file"].as_str().unwrap();
    let is_stored = |path| catch_unwind(AssertUnwindSafe(|| bucket.read(path))).is_ok();
    assert!(is_stored(warc));
    assert_eq!(api.call(&format!("DELETE {job}")).status, 204);
    api.call(&format!("GET {job}")).is_problem(404, "no job");
    assert!(listed(seine, "").is_empty() && ask("hlen seine:{jobs}:names").trim() == "0");
    assert!(!is_stored(warc));
}

#[test]
fn jobs_are_managed_in_a_folder_where_nothing_runs() {
    let [site, other] = [(); 2].map(|()| Site::tree(3, Duration::ZERO));
    let seine = Seine::new();
    seine.run("jobs pause").exits(1).says("has no job");
    assert!(listed(&seine, "").is_empty() && !seine.path("seine-data").exists());
    seine.run(&format!("crawl --detach --allow-private --delay 0 --owner ann {}", other.url("/"))).exits(0);
    let line = format!("crawl --allow-private --delay 0 --name mine {}", site.url("/"));
    let first = seine.run(&format!("{line} --detach")).exits(0).stdout.trim().to_owned();

    seine.run("jobs pause").exits(0).says("is paused");
    assert_eq!(
        [listed(&seine, "--state paused")[0]["id"] == first, listed(&seine, "--owner ann").len() == 1],
        [true; 2]
    );
    seine.run("jobs delete mine").exits(1).says("cancel it first");
    seine.run("jobs cancel mine").exits(0).says("cancelled");
    seine.run("jobs resume mine").exits(1).says("has ended as cancelled");
    assert!(seine.status("mine")["state"] == "cancelled" && other.requests().is_empty());

    let second = seine.run("jobs restart mine").exits(0).stdout;
    seine.run(&line).exits(0).says(&format!("Resuming job {}", second.trim()));
    seine.run("jobs archive").exits(0);
    seine.run(&format!("jobs delete {first}")).exits(0);
    assert!(!seine.path(&format!("seine-data/archive/jobs/{first}")).exists());
    assert_eq!(seine.rows("mine").paths(), tree_paths(3));
    let table = seine.run("jobs").exits(0).stdout;
    assert!(table.lines().count() == 3 && table.contains("completed, archived"), "{table}");
}

#[test]
fn commands_on_a_folder_reach_the_pipeline_that_runs_there() {
    let [site, slow] = [(); 2].map(|()| Site::tree(3, Duration::ZERO));
    let seine = Seine::new();
    let waiting = format!("crawl --allow-private --delay 1h {}", slow.url("/"));
    let crawl = seine.spawn(&waiting);
    wait_until("it waits", || crawl.stderr().contains("waiting for a delay"));
    seine.run("jobs cancel").exits(0);
    crawl.finish().exits(1).says("cancelled");

    let api = Api::serve(&seine);
    seine.run(&format!("{waiting} --again --detach --name slow")).exits(0);
    assert_eq!(seine.crawl(&site.url("/")).paths(), tree_paths(3));
    assert_eq!(api.get("/v1/jobs/slow")["state"], "running");
    seine.run("jobs pause slow").exits(0);
    api.server.stop(Signal::TERM).exits(0);
    assert_eq!(
        listed(&seine, "").iter().map(|job| &job["state"]).collect::<Vec<_>>(),
        ["completed", "paused", "cancelled"]
    );
}
