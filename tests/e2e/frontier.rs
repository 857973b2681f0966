//! `seine frontier`, and the blocklist.

use std::time::Duration;

use seine_testweb::{Reply, Site};
use serde_json::Value;

use crate::harness::*;

/// Its root links to that many pages, and each of those to one more.
fn wide_site(pages: usize) -> Site {
    Site::new(move |request| match &*request.path {
        "/" => Reply::links((0..pages).map(|page| format!("/{page}"))),
        "/robots.txt" => Reply::status(404),
        path => Reply::links([format!("{path}/more")]),
    })
}

fn json(seine: &Seine, line: &str) -> Value {
    serde_json::from_str(&seine.run(line).exits(0).stdout).unwrap()
}

#[test]
fn a_running_crawl_is_inspected_and_ended_by_blocking_and_dropping() {
    let large = wide_site(900);
    let small = wide_site(400);
    let seine = Seine::new();
    let [blocked, dropped] = [&large, &small].map(|site| site.address().ip().to_string());
    let crawl = seine.spawn(&format!("crawl --allow-private --delay 300ms {} {}", large.url("/"), small.url("/")));
    wait_until("both roots are parsed", || large.pages().len() > 1 && small.pages().len() > 1);

    let top = json(&seine, "frontier top --json");
    assert_eq!([&top[0]["domain"], &top[1]["domain"]], [&blocked, &dropped]);
    assert!((800..=900).contains(&top[0]["queued"].as_u64().unwrap()), "{top}");
    let stats = json(&seine, "frontier stats --json");
    let partitions = stats["partitions"].as_array().unwrap();
    let domains =
        partitions.iter().flat_map(|it| ["ready", "waiting", "leases"].map(|field| it[field].as_u64().unwrap()));
    assert!(partitions.len() == 16 && domains.sum::<u64>() >= 2, "{stats}");
    let filter = &stats["filters"][top[0]["job"].as_str().unwrap()];
    assert!((1302..1500).contains(&filter["entries"].as_u64().unwrap()), "{filter}");

    assert!(seine.run(&format!("frontier drop {dropped} --dry-run")).exits(0).stdout.contains("would be dropped"));
    let before = small.pages().len();
    wait_until("a dry run has changed nothing", || small.pages().len() > before + 5);

    seine.run(&format!("frontier block {blocked}")).exits(0);
    seine.run(&format!("frontier drop {dropped}")).exits(0);
    let at_the_change = large.pages().len() + small.pages().len();
    crawl.finish().exits(0);
    // A visit hears of it within a second.
    assert!(large.pages().len() + small.pages().len() <= at_the_change + 8);
    let rows = seine.rows("");
    assert_eq!(rows.verdict(&large.url("/899")), ("refused", "blocklist"));
    assert!(rows.status["counts"]["unvisited"].as_u64() > Some(300));
    assert!(rows.all.iter().all(|row| row["url"] != small.url("/399")));

    // The block outlasts the job, and the drop does not. The ended job has left nothing.
    assert_eq!(json(&seine, "frontier top --json"), Value::Array(Vec::new()));
    let line = format!("--again --no-follow-links {} {}", large.url("/"), small.url("/"));
    assert_eq!(seine.crawl(&line).paths().len(), 1);
    seine.run(&format!("frontier unblock {blocked}")).exits(0);
    assert_eq!(seine.crawl(&line).paths().len(), 2);
    seine.run("frontier block blog.example.com").exits(2).says("give example.com");
}

#[test]
fn an_ended_job_leaves_only_its_counters_and_keys_that_expire() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let site = wide_site(50);
    deployment.seine.crawl(&format!("--max-pages 5 --max-pages-per-domain 9 {}", site.url("/")));

    let ask = |command: &str| deployment.redis(command);
    let keys = ask("keys *");
    let lasting: Vec<&str> = keys.lines().filter(|key| ask(&format!("ttl {key}")).trim() == "-1").collect();
    // Of the last three there is one for a deployment or a partition, however many jobs it has had.
    let is_record = |key: &&str| {
        [":job:", ":all", ":names", ":layout", ":checkpoint", ":mark"].iter().any(|part| key.contains(part))
    };
    assert!(keys.contains(":domain:") && !lasting.is_empty() && lasting.iter().all(is_record), "{lasting:?}");
}

#[test]
fn the_blocklist_holds_from_the_start_and_when_it_changes() {
    let [listed, later, free] =
        [Site::tree(3, Duration::ZERO), Site::tree(1 << 40, ms(20)), Site::tree(3, Duration::ZERO)];
    let seine = Seine::new().set("politeness.blocklist", "blocklist.txt").set("scheduler.visit_urls", "4");
    let line =
        format!("crawl --allow-private --delay 0 {}", [&listed, &later, &free].map(|site| site.url("/")).join(" "));
    seine.run(&line).exits(2).says("cannot read the blocklist blocklist.txt");
    seine.write("blocklist.txt", "example.com\nnot a domain\n");
    seine.run(&line).exits(2).says("line 2");

    seine.write("blocklist.txt", format!("{}\r\n", listed.address().ip()));
    let crawl = seine.spawn(&line);
    wait_until("the crawl is under way", || later.pages().len() > 10);
    seine.write("blocklist.txt", format!("{}\n{}\n", listed.address().ip(), later.address().ip()));
    crawl.finish().exits(0);
    assert!(listed.requests().is_empty() && free.pages() == tree_paths(3));
    assert_eq!(seine.rows("").verdict(&listed.url("/")), ("refused", "blocklist"));
}
