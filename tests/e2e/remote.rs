//! The commands through `--server`, for a user who has nothing but its address and token.

use std::time::Duration;

use rustix::process::Signal;
use seine_testweb::Site;
use serde_json::Value;

use crate::harness::*;

#[test]
fn a_job_is_crawled_resumed_replayed_and_managed() {
    let site = Site::tree(7, Duration::ZERO);
    let host = Seine::new().set("job.delay", "0").set("job.max_depth", "1");
    let api = Api::serve(&host);
    let user = api.user();
    let line = format!("crawl {}", site.url("/"));
    user.run("status").exits(1).says("has no job");
    user.run(&line).exits(0).says(&format!("--server {}", api.url()));
    let first = user.rows("");
    assert_eq!((first.paths(), &first.all), (tree_paths(3), &host.rows("").all));
    user.run(&line).exits(0).says("already finished");
    user.run(&format!("{line} --concurrency 0")).exits(2).says("from 1 to 100");

    user.run("replay pages --extract text").exits(0).says("3 rows changed");
    user.run("replay pages --max-depth 5").exits(2).says("only --extract");
    user.run("replay pages --warc some.warc").exits(2).says("without --server");
    user.run("replay dead").exits(0).says("no dead letters");
    user.run("replay links --max-depth 100").exits(0).says("4 new URLs");
    assert!(tree_paths(7).iter().all(|path| site.requests_for(path).len() == 1));

    // A flag wins over the server's setting, even where it gives the built-in default.
    user.run(&format!("{line} --max-depth 100 --name whole")).exits(0);
    user.run("jobs archive whole").exits(0);
    let again = user.run("jobs restart whole").exits(0).stdout;
    user.run("crawl --name whole").exits(0).says(again.trim());
    assert_eq!(user.rows("whole").paths(), tree_paths(7));
    user.run("jobs pause whole").exits(1).says("has ended as completed");
    user.run("jobs delete").exits(0);
    user.run(&format!("export {again}")).exits(1).says("no job");
    assert_eq!(user.run("jobs list --state completed").exits(0).stdout.lines().count(), 1 + 3);
    assert!(!user.path("seine-data").exists());
}

#[test]
fn an_interrupted_crawl_goes_on_and_a_blocked_domain_fails_one() {
    let site = Site::tree(3, Duration::ZERO);
    let host = Seine::new();
    let api = Api::serve(&host);
    let user = api.user();
    let line = format!("crawl --delay 1h {}", site.url("/"));
    let domain = site.address().ip();
    let crawl = user.spawn(&line);
    wait_until("it waits", || crawl.stderr().contains("waiting for a delay"));
    crawl.stop(Signal::INT).exits(130).says("goes on");
    assert_eq!(user.status("")["state"], "running");

    let json = |line: &str| serde_json::from_str::<Value>(&user.run(line).exits(0).stdout).unwrap();
    assert_eq!(json("frontier top --json")[0]["domain"], domain.to_string());
    assert_eq!(json("frontier stats --json")["partitions"].as_array().unwrap().len(), 16);
    assert_eq!(json("jobs pause --json")["state"], "paused");
    let crawl = user.spawn(&line);
    wait_until("it is resumed", || crawl.stderr().contains("Resuming"));
    assert_eq!(json("jobs cancel --json")["state"], "cancelled");
    crawl.finish().exits(1).says("cancelled");

    let other = Site::tree(3, Duration::ZERO);
    let domain = other.address().ip();
    let is_blocked_after = |line: &str| {
        user.run(&format!("frontier {line} {domain}")).exits(0);
        api.get(&format!("/v1/domains/{domain}"))["blocked"] == true
    };
    assert_eq!(["block --dry-run", "block"].map(is_blocked_after), [false, true]);
    user.run(&format!("crawl {}", other.url("/"))).exits(1).says("blocked by the operator");
    assert_eq!(["drop", "unblock"].map(is_blocked_after), [true, false]);
}

#[test]
fn seeds_too_many_for_one_request_make_one_job() {
    // No stage runs, so nothing is requested.
    let deployment = Deployment::new(Seine::new().set("server.max_body", "100KiB"));
    let api = Api::serve(&deployment.seine);
    let user = api.user();
    let seeds: String = (0..25_000).map(|page| format!("https://a.invalid/{page},0.5\n")).collect();
    user.write("seeds.csv", format!("url,priority\n{seeds}"));
    let job = user.run("crawl --detach --seeds seeds.csv").exits(0).says("25,000 seeds").stdout;
    let stored = deployment.seine.path(&format!("seine-data/archive/jobs/{}/seeds.txt", job.trim()));
    assert!(std::fs::read_to_string(stored).unwrap() == seeds.replace(',', "\t"));
    assert_eq!(user.run("crawl --detach --seeds seeds.csv").exits(0).says("Resuming").stdout, job);
    assert_ne!(user.run("crawl --detach --seeds seeds.csv --again").exits(0).stdout, job);

    let stranger = Seine::new();
    stranger.run(&format!("status --server {}", api.url())).exits(2).says("set SEINE_TOKEN");
    let stranger = stranger.env("SEINE_TOKEN", "wrong");
    stranger.run(&format!("jobs --server {}", api.url())).exits(1).says("refuses the token");
    stranger.run(&format!("jobs --server 127.0.0.1:{}", free_port())).exits(1).says("cannot be reached");
}
