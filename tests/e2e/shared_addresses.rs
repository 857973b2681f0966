//! Many domains on one server.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use seine_testweb::{Reply, Site};
use serde_json::Value;

use crate::harness::*;

const DOMAINS: usize = 400;
const RATE: usize = 50;
const REPLICAS: usize = 3;

fn most_within(window: Duration, times: &[Instant]) -> usize {
    (0..times.len()).map(|first| times[first..].partition_point(|time| *time - times[first] < window)).max().unwrap()
}

#[test]
fn one_address_keeps_to_its_rate_across_replicas_and_jobs_and_holds_up_no_other() {
    let shared = Site::on_localhost(|request| Reply::tree(&request.path, 2));
    let deployment = Deployment::new(Seine::new());
    let _stages: Vec<_> = (0..REPLICAS).map(|_| deployment.stages_but("")).collect();
    let seine = &deployment.seine;
    let port = shared.address().port();
    let crawls = [("a", 0..DOMAINS - 20), ("b", DOMAINS - 20..DOMAINS)].map(|(name, numbers)| {
        seine.write(name, numbers.map(|number| format!("http://site{number}.localhost:{port}/\n")).collect::<String>());
        seine.spawn(&format!("crawl --delay 1s --scope host --name {name} --seeds {name}"))
    });

    wait_until("the address is busy", || shared.request_count() >= RATE);
    let other = Site::tree(10, ms(0));
    let began = Instant::now();
    seine.run(&format!("crawl --delay 50ms {}", other.url("/"))).exits(0);
    let asked_by_then =
        shared.requests().iter().filter(|it| it.arrived < other.requests().last().unwrap().arrived).count();
    let waits: Vec<Duration> = other.requests().iter().map(|it| it.arrived - began).collect();
    assert!(asked_by_then < 2 * DOMAINS, "the other site has waited for {asked_by_then} requests: {waits:.1?}");
    for crawl in crawls {
        crawl.finish().exits(0);
    }

    let requests = shared.requests();
    assert_eq!((requests.len(), seine.rows("a").paths().len()), (3 * DOMAINS, 2 * (DOMAINS - 20)));
    let mut times: Vec<_> = requests.iter().map(|request| request.arrived).collect();
    times.sort();
    let busiest = most_within(Duration::from_secs(5), &times);
    println!("at most {busiest} requests in five seconds, and all in {:.1?}", times[times.len() - 1] - times[0]);
    assert!(busiest <= 5 * RATE * 6 / 5, "{busiest}");

    // A connection that was used twice has been open all the while between.
    let mut lives: HashMap<usize, (Instant, Instant)> = HashMap::new();
    for request in &requests {
        lives.entry(request.connection).or_insert((request.arrived, request.arrived)).1 = request.arrived;
    }
    let open_at = |time: &Instant| lives.values().filter(|(first, last)| (first..=last).contains(&time)).count();
    assert!(times.iter().map(open_at).max().unwrap() <= REPLICAS * (RATE + 1) + 1);

    let report = seine.run("report politeness a --format jsonl").exits(0).stdout;
    let line: Value = report.lines().next().unwrap().parse().unwrap();
    assert_eq!((&line["address"], &line["address_requests"]), (&"127.0.0.1".into(), &(3 * (DOMAINS - 20)).into()));
    assert!((1.0..=RATE as f64 * 1.2).contains(&line["address_peak_rate"].as_f64().unwrap()), "{line}");
}

#[test]
fn domains_that_wait_for_their_address_leave_visits_to_the_others() {
    let shared = Site::on_localhost(|request| Reply::tree(&request.path, 1));
    // Offers must not expire, which would also let the other site through.
    let seine = Seine::new().set("scheduler.lease", "10m");
    let deployment = Deployment::new(seine.set("fetcher.max_visits", "16").set("politeness.address_rate", "8"));
    let _stages = deployment.stages_but("");
    let port = shared.address().port();
    let seeds: String = (0..DOMAINS).map(|number| format!("http://site{number}.localhost:{port}/\n")).collect();
    deployment.seine.write("seeds", seeds);
    deployment.seine.run("crawl --detach --scope host --seeds seeds").exits(0);
    wait_until("the address is busy", || shared.request_count() >= 8);

    let other = Site::tree(1, ms(0));
    deployment.seine.run(&format!("crawl --detach {}", other.url("/"))).exits(0);
    wait_until("the other site is asked", || other.request_count() > 0);
    assert!(shared.request_count() < DOMAINS / 2, "it has waited for {} requests", shared.request_count());
}

#[test]
fn a_job_without_a_delay_or_a_rate_of_0_takes_no_turns() {
    for (rate, delay) in [("1", "0"), ("0", "1ms")] {
        let site = Site::tree(400, ms(0));
        // At one request a second, the job would end at this limit with pages left.
        let line = format!("crawl --allow-private --max-duration 200s --delay {delay} {}", site.url("/"));
        Seine::new().set("politeness.address_rate", rate).run(&line).exits(0);
        assert_eq!(site.pages(), tree_paths(400));
    }
}
