//! Stages run on their own, as replicas on shared servers.

use std::time::Duration;

use rustix::process::Signal;
use seine_testweb::{Reply, Site};

use crate::harness::*;

#[test]
fn a_delay_holds_across_replicas_and_jobs() {
    let deployment = Deployment::new(Seine::new().set("scheduler.visit_urls", "3"));
    let _stages: Vec<_> = (0..3).map(|_| deployment.stages_but("")).collect();
    let site = Site::tree(20, ms(10));
    let seine = &deployment.seine;

    let crawls = ["a", "b"].map(|name| seine.spawn(&format!("crawl --name {name} --delay 150ms {}", site.url("/"))));
    crawls.into_iter().for_each(|crawl| drop(crawl.finish().exits(0)));

    assert!(site.shortest_gap() >= ms(150), "{:?}", site.shortest_gap());
    assert_eq!((site.requests_for("/robots.txt").len(), site.pages().len()), (1, 40));
    assert_eq!([seine.rows("a").paths(), seine.rows("b").paths()], [tree_paths(20), tree_paths(20)]);
    let first_half: Vec<_> = site.requests().into_iter().take(20).filter(|request| request.path == "/").collect();
    assert_eq!(first_half.len(), 2, "the jobs did not run at the same time");
}

#[test]
fn between_two_jobs_the_larger_delay_holds() {
    let deployment = Deployment::new(Seine::new().set("scheduler.visit_urls", "2"));
    let _stages = deployment.stages_but("");
    let site = Site::tree(12, ms(10));
    let seine = &deployment.seine;

    let jobs = ["--contact slow@example.com --delay 200ms", "--contact fast@example.com --delay 0 --concurrency 4"];
    let crawls = jobs.map(|options| seine.spawn(&format!("crawl {options} {}", site.url("/"))));
    crawls.into_iter().for_each(|crawl| drop(crawl.finish().exits(0)));

    assert_eq!(site.pages().len(), 24);
    for pair in site.requests().windows(2) {
        if pair.iter().any(|request| request.header("user-agent").unwrap().contains("slow@")) {
            assert!(pair[1].arrived >= pair[0].answered.unwrap() + ms(200), "{pair:#?}");
        }
    }
}

#[test]
fn max_pages_is_exact_across_replicas() {
    let deployment = Deployment::new(Seine::new());
    let _stages: Vec<_> = (0..3).map(|_| deployment.stages_but("")).collect();
    let sites: Vec<Site> = (0..8).map(|_| Site::tree(500, ms(2))).collect();
    let seeds: Vec<String> = sites.iter().map(|site| site.url("/")).collect();

    let rows = deployment.seine.crawl(&format!("--max-pages 333 --concurrency 4 {}", seeds.join(" ")));
    assert_eq!((rows.pages().count(), sites.iter().map(|site| site.pages().len()).sum()), (333, 333));
}

#[test]
fn fetching_waits_for_a_stage_that_lags_and_says_so() {
    let deployment = Deployment::new(Seine::new().set("scheduler.max_lag", "5").set("scheduler.visit_urls", "2"));
    let _stages = deployment.stages_but("archiver");
    let site = Site::tree(200, ms(20));
    let seine = &deployment.seine;
    let job = seine.run(&format!("crawl --detach --delay 0 {}", site.url("/"))).exits(0).stdout;

    wait_until("the crawl stands still", || {
        // Taking the status takes a second.
        let before = site.pages().len();
        let status = seine.status(&job);
        before > 0 && site.pages().len() == before && status["counts"]["in_flight"] == 0
    });
    let status = seine.status(&job);
    assert!(status["waiting_for"].as_str().unwrap().contains("the archiver"), "{status}");
    assert!(status["state"] == "running" && site.pages().len() < 200, "{status}");

    let _archiver = deployment.stage("archiver");
    assert_eq!(seine.crawl(&site.url("/")).paths(), tree_paths(200));
    assert_eq!(site.pages(), tree_paths(200));
}

#[test]
fn a_visit_that_is_under_way_waits_for_a_stage_that_lags_too() {
    const LINKS: usize = 60;
    let deployment = Deployment::new(Seine::new().set("scheduler.max_lag", "5").set("scheduler.visit_time", "1m"));
    let _stages = deployment.stages_but("archiver");
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links((0..LINKS).map(|page| format!("/{page}"))),
        _ => Reply::text(""),
    });
    let seine = &deployment.seine;
    let job = seine.run(&format!("crawl --detach --delay 0 {}", site.url("/"))).exits(0).stdout;

    wait_until("the visit is given back", || {
        let counts = &seine.status(&job)["counts"];
        counts["fetched"].as_u64() > Some(2) && counts["in_flight"] == 0
    });
    assert_eq!(site.request_count(), 6, "robots.txt and five pages");

    let _archiver = deployment.stage("archiver");
    assert_eq!(seine.crawl(&site.url("/")).pages().count(), 1 + LINKS);
    assert_eq!(site.pages().len(), 1 + LINKS);
}

#[test]
fn a_job_does_not_end_before_its_pages_are_parsed() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("parser");
    let site = Site::tree(5, Duration::ZERO);
    let seine = &deployment.seine;
    let crawl = seine.spawn(&format!("crawl --delay 0 {}", site.url("/")));

    wait_until("the crawl says what it waits for", || crawl.stderr().contains("waiting for the parser"));
    assert_eq!((seine.status("")["state"].as_str(), site.pages().len()), (Some("running"), 1));
    let _parser = deployment.stage("parser");
    crawl.finish().exits(0);
    assert_eq!(seine.rows("").paths(), tree_paths(5));
}

#[test]
fn a_stage_that_takes_no_messages_is_busy_if_it_answers_and_else_not_running() {
    let deployment = Deployment::new(Seine::new().set("nats.ack_wait", "10m"));
    let _stages = deployment.stages_but("parser");
    let site = Site::tree(5, Duration::ZERO);
    let seine = &deployment.seine;
    seine.run(&format!("crawl --detach --delay 0 {} {}", site.url("/"), site.url("/1"))).exits(0);
    let waits_for = |words: &str| seine.status("")["waiting_for"].as_str().is_some_and(|cause| cause.contains(words));
    wait_until("the parser is missed", || waits_for("the parser, which is not running"));

    // NATS now gives the parser no more messages, as if all its replicas had their hands full.
    deployment.hold_the_only_open_message("SEINE_PAGES", "parser");
    wait_until("the parser is silent", || waits_for("the parser, which holds 1 message and does not answer"));
    let _parser = deployment.stage("parser");
    wait_until("the parser is busy", || waits_for("the parser, which is busy"));
}

#[test]
fn stages_that_are_told_to_stop_leave_nothing_to_refetch() {
    // With these, anything that a stage left behind would stay stuck for longer than the test waits.
    let deployment = Deployment::new(Seine::new().set("scheduler.lease", "10m").set("nats.ack_wait", "10m"));
    let site = Site::tree(150, ms(20));
    let seine = &deployment.seine;
    let stages = deployment.stages_but("");
    let crawl = seine.spawn(&format!("crawl --delay 0 --concurrency 2 {}", site.url("/")));
    wait_until("the crawl is under way", || site.pages().len() > 20);

    stages.iter().for_each(|stage| signal(stage.id(), Signal::TERM));
    stages.into_iter().for_each(|stage| drop(stage.finish().exits(0)));
    assert!(site.pages().len() < 150);
    let _stages = deployment.stages_but("");
    crawl.finish().exits(0);
    assert_eq!(seine.rows("").paths(), tree_paths(150));
    assert_eq!(site.pages(), tree_paths(150));
}

#[test]
fn a_frozen_fetcher_loses_its_lease_and_its_report() {
    let deployment = Deployment::new(Seine::new().with_short_leases());
    let _stages = deployment.stages_but("fetcher");
    let frozen = deployment.stage("fetcher");
    let site = Site::tree(40, ms(50));
    let seine = &deployment.seine;
    let crawl = seine.spawn(&format!("crawl --delay 20ms --max-pages 40 {}", site.url("/")));
    wait_until("the crawl is under way", || site.pages().len() > 8);

    signal(frozen.id(), Signal::STOP);
    let _second = deployment.stage("fetcher");
    wait_until("the second fetcher has taken over", || site.pages().len() > 25);
    signal(frozen.id(), Signal::CONT);
    crawl.finish().exits(0);
    assert_eq!(seine.rows("").paths(), tree_paths(40));
}

#[test]
fn a_message_that_cannot_be_read_becomes_a_dead_letter() {
    let deployment = Deployment::new(Seine::new());
    let site = Site::tree(5, Duration::ZERO);
    let seine = &deployment.seine;
    let job = seine.run(&format!("crawl --detach --delay 0 {}", site.url("/"))).exits(0).stdout;

    let from_the_future = b"\x92\x63\x80";
    for (subject, payload) in [("pages", &b"junk"[..]), ("replay", from_the_future)] {
        deployment.publish(&format!("seine.{subject}.{}", job.trim()), payload);
    }
    let _stages = deployment.stages_but("");
    seine.run(&format!("crawl --delay 0 {}", site.url("/"))).exits(1).says("3 letters");
    assert_eq!(seine.rows("").paths(), tree_paths(5));

    let retried = seine.run("replay dead").exits(1).says("Retried 3 dead letters").says("; 3 left");
    retried.says("archiver.pages.").says("parser.pages.").says("cannot be read").says("has version 99");
}

#[test]
fn pages_that_a_dead_fetcher_may_have_requested_keep_their_share_of_max_pages() {
    let deployment = Deployment::new(Seine::new().with_short_leases());
    let _stages = deployment.stages_but("fetcher");
    let doomed = deployment.stage("fetcher");
    let hanging = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", 0) => Reply::html("late").after(PATIENCE),
        _ => Reply::status(404),
    });
    let hungry = Site::tree(500, ms(50));
    let seine = &deployment.seine;
    let crawl = seine.spawn(&format!("crawl --delay 0 --max-pages 6 {} {}", hanging.url("/"), hungry.url("/")));
    wait_until("the job has started", || !hanging.pages().is_empty());
    wait_until("the rest of the budget is spent", || seine.status("")["counts"]["pages"] == 5);

    doomed.stop(Signal::KILL);
    let _second = deployment.stage("fetcher");
    crawl.finish().exits(0);
    assert_eq!((hungry.pages().len(), &seine.rows("").row(&hanging.url("/"))["attempts"]), (5, &2.into()));
}

#[test]
fn a_users_own_stage_gets_every_page_and_is_named_when_it_stops() {
    let small_stream = Seine::new().set("nats.pages_size", "8MiB").set("nats.replay_window", "0");
    let deployment = Deployment::new(small_stream.set("scheduler.visit_urls", "2"));
    let _stages = deployment.stages_but("");
    let seine = &deployment.seine;
    let site = Site::new(|request| {
        let mut page = Reply::tree(&request.path, 40).after(ms(50));
        page.body.extend((0..400_000).map(|_| fastrand::u8(128..)));
        page
    });
    let manual = include_str!("../../docs/subjects.md");
    seine.write("sizes.py", manual.split("```python").nth(1).unwrap().split("```").next().unwrap());
    let line = format!("{} sizes.py {}", std::env::var("TEST_PYTHON").expect("use ops/test"), deployment.nats_url);
    deployment.publish(
        "$JS.API.CONSUMER.CREATE.SEINE_PAGES.sizes",
        br#"{"stream_name":"SEINE_PAGES","config":{"durable_name":"sizes","ack_policy":"explicit"}}"#,
    );

    let crawl = seine.spawn(&format!("crawl --delay 0 {}", site.url("/")));
    wait_until("the crawl names the consumer", || crawl.stderr().contains("the consumer `sizes`"));
    assert!(site.pages().len() < 40);
    let own_stage = start(&seine.path(""), &line);
    crawl.finish().exits(0);
    let rows = seine.rows("");
    let expected: Vec<String> =
        rows.pages().map(|row| format!("{} {}\n", row["url"].as_str().unwrap(), row["bytes"])).collect();
    assert_eq!(expected.len(), 40);
    wait_until("the stage has seen every page", || expected.iter().all(|line| own_stage.stdout().contains(line)));
}
