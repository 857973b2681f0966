//! Rows while their job runs. The archiver's own timer is set to an hour, so only a follower can bring a row early.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use seine_testweb::{Reply, Site};
use serde_json::Value;

use super::json_lines;
use crate::harness::*;

/// A chain of pages that goes on until it is told to end.
fn endless_site() -> (Site, Arc<AtomicBool>) {
    let may_end = Arc::new(AtomicBool::new(false));
    let ends = may_end.clone();
    let site = Site::new(move |request| match request.path.strip_prefix("/page-").map(str::parse::<u32>) {
        Some(Ok(number)) if !ends.load(Ordering::Relaxed) => Reply::links([format!("/page-{}", number + 1)]),
        Some(Ok(_)) => Reply::html("<p>The end"),
        _ => Reply::status(404),
    });
    (site, may_end)
}

fn crawl_line(site: &Site) -> String {
    format!(
        "crawl {} --allow-private --delay 100ms --extract text --max-depth 100000 --trap-limit 0",
        site.url("/page-0")
    )
}

fn lines_in(seine: &Seine, name: &str) -> usize {
    fs::read_to_string(seine.path(name)).unwrap_or_default().matches('\n').count()
}

#[track_caller]
fn assert_same_rows(followed: &[Value], exported: &[Value]) {
    let sorted = |rows: &[Value]| {
        let mut rows = rows.to_vec();
        rows.iter_mut().for_each(|row| _ = row.as_object_mut().unwrap().remove("cursor"));
        rows.sort_by_key(|row| row["url"].to_string());
        rows
    };
    assert_eq!(sorted(followed), sorted(exported));
}

#[test]
fn a_follower_that_is_killed_and_a_crawl_that_is_resumed_give_each_row_once() {
    let (site, may_end) = endless_site();
    let seine = Seine::new().set("archiver.segment_age", "1h");
    let crawl = seine.spawn(&crawl_line(&site));
    wait_until("the crawl has begun", || site.request_count() > 0);
    let follower = seine.spawn("export --follow -o rows.jsonl");
    wait_until("rows have come", || lines_in(&seine, "rows.jsonl") >= 5);
    follower.stop(Signal::KILL);
    let written = fs::read_to_string(seine.path("rows.jsonl")).unwrap();
    seine.write("rows.jsonl", &written[..written.len() - 20]);

    let follower = seine.spawn("export --follow -o rows.jsonl");
    crawl.stop(Signal::INT).exits(130);
    wait_until("the follower says that it waits", || follower.stderr().contains("Waiting for it to be resumed"));
    let before = lines_in(&seine, "rows.jsonl");
    let crawl = seine.spawn(&crawl_line(&site));
    wait_until("more rows have come", || lines_in(&seine, "rows.jsonl") >= before + 10);
    may_end.store(true, Ordering::Relaxed);
    crawl.finish().exits(0);
    follower.finish().exits(0).says("has ended");

    let followed = json_lines(&fs::read_to_string(seine.path("rows.jsonl")).unwrap());
    assert_same_rows(&followed, &seine.rows("").all);
    let from_the_fourth = seine.run(&format!("export --follow --cursor {}", followed[3]["cursor"].as_str().unwrap()));
    assert_eq!(json_lines(&from_the_fourth.exits(0).stdout), followed[4..]);
    seine.run("export --follow -o rows.jsonl").exits(0).says("Added 0 rows");

    // A file that the first reader has not seen makes its cursor unsafe, and all rows come again.
    let folder = seine.rows("").archive.join(format!("jobs/{}/rows", followed[0]["job"].as_str().unwrap()));
    let any_file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    fs::copy(any_file, folder.join("20000101000000-000000000000.jsonl.gz")).unwrap();
    let again = seine.run(&format!("export --follow --cursor {}", followed[3]["cursor"].as_str().unwrap()));
    assert_same_rows(&json_lines(&again.exits(0).stdout), &followed);

    seine.write("other.jsonl", "{\"mine\": 1}\n");
    for (flags, words) in [
        ("-o other.jsonl", "does not end with a row that was followed"),
        ("--cursor 12", "`cursor` of a row"),
        ("--format csv", "JSON Lines"),
        ("--unique", "need all rows"),
        ("-o a.jsonl.gz", "does not compress"),
    ] {
        seine.run(&format!("export --follow {flags}")).exits(2).says(words);
    }
}

#[test]
fn a_server_and_the_guides_python_follow_a_job_and_a_consumer_reaches_its_folder() {
    let (site, may_end) = endless_site();
    let host = Seine::new().set("archiver.segment_age", "1h").set("job.delay", "100ms").set("job.trap_limit", "0");
    host.run("nats-url").exits(1).says("seine serve");
    let api = Api::serve(&host);
    let user = api.user();
    let python = |page: &str, argument: &str| {
        let text = fs::read_to_string(format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let program =
            text.split("```python\n").find(|block| block.contains("sys.argv")).unwrap().split("```").next().unwrap();
        let mut command = std::process::Command::new(variable("TEST_PYTHON"));
        command
            .args(["-u", "-c", program, argument])
            .env("SEINE_SERVER", api.url())
            .env("SEINE_TOKEN", TOKEN)
            .env("no_proxy", "*");
        Process::spawn(&mut command)
    };
    let consumer = python("subjects.md", host.run("nats-url").exits(0).stdout.trim());
    let program = python("guides/python.md", &site.url("/page-0"));
    wait_until("the program has rows", || program.stdout().lines().count() >= 3);
    wait_until("the consumer has a page", || consumer.stdout().contains("/page-"));
    let follower = user.spawn("export --follow --kind page --columns url,words");
    wait_until("the follower has rows", || follower.stdout().lines().count() >= 3);
    may_end.store(true, Ordering::Relaxed);

    let followed = json_lines(&follower.finish().exits(0).stdout);
    assert_same_rows(&followed, &json_lines(&user.run("export --kind page --columns url,words").exits(0).stdout));
    assert_eq!(program.finish().exits(0).stdout.lines().count(), followed.len());
    let export = format!("GET /v1/jobs/{}/export", user.status("")["id"].as_str().unwrap());
    let rest = api.call(&format!(
        "{export}?follow=true&kind=page&columns=url,words&cursor={}",
        followed[0]["cursor"].as_str().unwrap()
    ));
    assert_eq!(json_lines(&rest.text), followed[1..]);
    api.call(&format!("{export}?follow=true&cursor=a/b")).is_problem(400, "`cursor`");
    api.call(&format!("{export}?follow=true&format=csv")).is_problem(400, "JSON Lines");
}
