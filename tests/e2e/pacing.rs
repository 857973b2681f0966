//! Adaptive pacing, sites that ask too much, and dead hosts.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use seine_testweb::{Ending, Reply, Site};
use serde_json::json;
use tokio::sync::Barrier;

use crate::harness::*;

fn numbered(pages: usize) -> Reply {
    Reply::links((1..pages).map(|page| format!("/{page}")))
}

/// From each reply to the next request, beginning with the reply to the first request for `path`.
fn gaps_from(site: &Site, path: &str) -> Vec<Duration> {
    let requests: Vec<_> = site.requests().into_iter().skip_while(|request| request.path != path).collect();
    requests.windows(2).map(|pair| pair[1].arrived - pair[0].answered.unwrap_or(pair[0].arrived)).collect()
}

#[test]
fn a_site_that_allows_five_requests_a_second_gives_every_page_and_refuses_few() {
    let limited = |window: Duration, most: usize| {
        let allowed = Mutex::new(VecDeque::<Instant>::new());
        Site::new(move |request| {
            let mut allowed = allowed.lock().unwrap();
            allowed.retain(|at| request.arrived - *at < window);
            if allowed.len() >= most {
                return Reply::status(429);
            }
            allowed.push_back(request.arrived);
            if request.path == "/robots.txt" { Reply::status(404) } else { numbered(100) }
        })
    };
    let sites = [limited(ms(1000), 5), limited(ms(200), 1)];
    let deployment = Deployment::new(Seine::new());
    let _stages = (deployment.stages_but(""), ["fetcher", "politeness"].map(|stage| deployment.stage(stage)));
    let rows = deployment.seine.crawl(&format!("{} {}", sites[0].url("/"), sites[1].url("/")));

    assert_eq!(rows.pages().filter(|row| row["status"] == 200).count(), 200);
    for site in sites {
        let requests = site.requests().len();
        let refused = site.requests().len() - 101;
        println!("{refused} of {requests} requests were refused");
        assert!(refused > 0 && refused * 20 < requests);
    }
}

#[test]
fn strain_doubles_the_delay_up_to_a_limit_and_successes_ease_it() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", _) => Reply::links(["/strained"]),
        ("/strained", 0) => Reply::status(429),
        ("/strained", 1) => Reply::status(503),
        ("/strained", 2) => Reply::status(200).after(PATIENCE),
        ("/strained", _) => numbered(150),
        _ => Reply::status(404).after(ms(20)),
    });
    let seine = Seine::new().set("politeness.slow_from", "100ms").set("politeness.slow_to", "300ms");
    seine.set("fetcher.timeout", "1s").crawl(&format!("--concurrency 4 {}", site.url("/")));

    // The delay fades a little even while it is waited out.
    let gaps = gaps_from(&site, "/strained");
    let at_least = |millis: u64| ms(millis * 95 / 100);
    assert!(gaps[0] >= at_least(100) && gaps[1] >= at_least(200) && gaps[2] >= at_least(1300), "{gaps:?}");
    assert!(gaps[3..7].iter().all(|gap| *gap >= at_least(300)), "{gaps:?}");
    assert!(
        gaps[8..12].iter().all(|gap| *gap >= at_least(240)) && gaps[8..12].iter().any(|gap| *gap < ms(280)),
        "{gaps:?}"
    );
    assert!(gaps[100..].contains(&Duration::ZERO), "requests never overlapped again");
}

#[test]
fn urls_that_always_fail_do_not_bring_a_site_to_its_slowest() {
    let site = Site::new(|request| match &*request.path {
        "/1" | "/2" => Reply::status(503),
        _ => numbered(5),
    });
    Seine::new().set("politeness.slow_from", "100ms").crawl(&site.url("/"));
    // Eight doublings would make it 12.8 s.
    assert!(gaps_from(&site, "/1").into_iter().max() < Some(ms(3000)));
}

#[test]
fn a_slow_pace_holds_for_other_jobs_and_fades_with_time() {
    let script = |path: &str| if path == "/busy" { Reply::status(503) } else { Reply::tree(path, 3) };
    let [lasting, fading] = [(); 2].map(|()| Site::new(move |request| script(&request.path)));
    let seine =
        |half_life| Seine::new().set("politeness.busy_retries", "0").set("politeness.slow_half_life", half_life);
    for (site, seine, pause) in [(&lasting, seine("1h"), 0), (&fading, seine("1s"), 4000)] {
        seine.crawl(&format!("--no-follow-links {}", site.url("/busy")));
        std::thread::sleep(ms(pause));
        seine.crawl(&site.url("/"));
    }
    assert!(gaps_from(&lasting, "/").iter().all(|gap| *gap >= ms(490)));
    assert!(gaps_from(&fading, "/1")[0] < ms(400));
}

#[test]
fn a_domain_that_asks_for_too_long_a_wait_is_set_aside() {
    let slow = Site::new(|_| Reply::text("User-agent: *\nCrawl-delay: 600"));
    let away = Site::new(|request| match &*request.path {
        "/2" => Reply::status(429).header("retry-after", "7200"),
        _ => numbered(9),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("{} {}", slow.url("/"), away.url("/")));
    assert_eq!(
        rows.row(&slow.url("/"))["reason"],
        "set_aside: robots.txt has a Crawl-delay of 10m, and the limit is 5m"
    );
    assert_eq!(
        rows.row(&away.url("/8"))["reason"],
        "set_aside: Retry-After asks for a wait of 2h, and the limit is 1h"
    );
    assert_eq!([rows.verdict(&away.url("/2")).0, rows.verdict(&away.url("/8")).0], ["fetched", "refused"]);

    seine.run(&format!("crawl --allow-private {}", away.url("/5"))).exits(1).says("set_aside");
    assert_eq!((slow.pages().len(), away.pages().len()), (0, 3));
}

#[test]
fn a_host_that_dies_costs_a_few_attempts_and_one_that_comes_back_loses_nothing() {
    let silent_for = |requests: usize| {
        let asked = Mutex::new(0);
        Site::new(move |request| {
            let mut asked = asked.lock().unwrap();
            *asked += 1;
            match &*request.path {
                _ if (3..3 + requests).contains(&*asked) => Reply::status(200).after(PATIENCE),
                "/robots.txt" => Reply::status(404),
                _ => numbered(200),
            }
        })
    };
    let dead = silent_for(1000);
    let back = silent_for(6);
    let seine =
        Seine::new().set("fetcher.timeout", "500ms").set("politeness.slow_from", "0").set("politeness.slow_to", "0");
    let rows = seine.crawl(&format!("{} {}", dead.url("/"), back.url("/")));
    // robots.txt and the seed; then three pages, and robots.txt with its five retries.
    assert_eq!(dead.requests().len(), 2 + 3 + 6);
    assert_eq!(rows.verdict(&dead.url("/199")), ("failed", "timeout"));
    assert_eq!((rows.paths().len(), &rows.status["counts"]["failed"]), (201, &199.into()));
}

#[test]
fn a_deadline_that_a_frozen_fetcher_misses_does_not_count_against_the_site() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", 0) => Reply::status(200).after(PATIENCE),
        ("/1", 0) => Reply::html("half").then(Ending::Stall),
        (path, _) => Reply::tree(path, 2),
    });
    let seine =
        Seine::new().set("fetcher.timeout", "2s").set("politeness.retries", "0").set("politeness.slow_from", "60s");
    let deployment = Deployment::new(seine);
    let _stages = deployment.stages_but("fetcher");
    let fetcher = deployment.stage("fetcher");
    let crawl = deployment.seine.spawn(&format!("crawl --delay 0 {}", site.url("/")));
    for path in ["/", "/1"] {
        wait_until("a request is under way", || !site.requests_for(path).is_empty());
        signal(fetcher.id(), Signal::STOP);
        std::thread::sleep(ms(2500));
        signal(fetcher.id(), Signal::CONT);
    }
    crawl.finish().exits(0);
    let rows = deployment.seine.rows("");
    assert!(rows.pages().all(|row| row["status"] == 200 && row["attempts"] == 1 && row["truncated"] == false));
    assert!(rows.status["ran_ms"].as_u64() < Some(60_000), "the domain was slowed down");
}

#[test]
fn domains_with_a_long_delay_are_due_in_shared_rounds_and_never_early() {
    let deployment = Deployment::new(Seine::new().set("redis.partitions", "1"));
    let _stages = deployment.stages_but("");
    let sites: Vec<Site> = (0..5).map(|number| Site::tree(3, ms(40 * number))).collect();
    let seeds: Vec<String> = sites.iter().map(|site| site.url("/")).collect();
    let began_ms = jiff::Timestamp::now().as_millisecond();
    let job = deployment.seine.run(&format!("crawl --detach --delay 1h {}", seeds.join(" "))).exits(0).stdout;

    let mut times: Vec<i64> = Vec::new();
    wait_until("each domain waits for its first page", || {
        let in_an_hour = began_ms + 3_600_000;
        let due =
            deployment.redis(&format!("zrange seine:{{p0}}:due:{} {in_an_hour} +inf byscore withscores", job.trim()));
        times = due.lines().filter_map(|line| line.parse().ok()).collect();
        times.len() == sites.len()
    });
    assert!(times.iter().all(|time| time % 256 == 0), "{times:?}");
}

#[test]
fn a_short_queue_is_divided_among_visits_only_while_its_job_has_few_elsewhere() {
    const CONCURRENCY: usize = 40;
    // The first site's pages are answered only together with the other site's last one.
    let barrier = Arc::new(Barrier::new(CONCURRENCY + 1));
    let last_page = barrier.clone();
    let busy = Site::new(move |request| match &*request.path {
        "/" | "/robots.txt" => numbered(CONCURRENCY + 1),
        _ => Reply::html("page").together(&barrier),
    });
    let other = Site::new(move |request| match &*request.path {
        "/8" => Reply::html("page").together(&last_page),
        _ => numbered(9).after(ms(50)),
    });
    let deployment = Deployment::new(Seine::new().set("redis.partitions", "1"));
    let _stages = deployment.stages_but("parser");
    let api = Api::serve(&deployment.seine);
    let job = api.start(json!({ "seeds": [busy.url("/")], "delay": "0", "concurrency": CONCURRENCY }));
    // If its links came while the front page still had its lease, they would be divided among one visit fewer.
    wait_until("the front page's lease is settled", || deployment.seine.status("")["counts"]["pages"] == 1);
    let _parser = deployment.stage("parser");
    wait_until("the first site has all its visits", || busy.pages().len() > CONCURRENCY);
    api.call_with(&format!("POST {job}/urls"), json!({ "urls": [other.url("/")] })).is(200);
    assert_eq!(api.finished(&job)["counts"]["pages"], CONCURRENCY + 1 + 9);
    assert_eq!((busy.most_at_once(), other.most_at_once()), (CONCURRENCY, 1));
}
