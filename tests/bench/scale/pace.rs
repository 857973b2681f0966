//! How soon a crawl goes on, how well it keeps its pace, and what waiting costs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use seine_testweb::{Reply, Site};
use serde_json::json;

use crate::harness::*;
use crate::size::{check_bound, full_or_tiny};
use crate::usage::cpu_time;

/// With default settings. Each site is in a visit at the kill, so its lease has to expire first.
pub fn resume() {
    let sites = Vec::from_iter((0..full_or_tiny(20, 2)).map(|_| Site::tree(1 << 40, ms(20))));
    let seeds = Vec::from_iter(sites.iter().map(|site| site.url("/")));
    let seine = Seine::new();
    let line = format!("crawl --allow-private {}", seeds.join(" "));
    let crawl = seine.spawn(&line);
    wait_until("the visits are long", || sites.iter().all(|site| site.request_count() >= full_or_tiny(10, 3)));
    let children = children(crawl.id());
    signal(crawl.id(), Signal::STOP);
    children.iter().for_each(|(child, _)| signal(*child, Signal::KILL));
    crawl.stop(Signal::KILL);
    wait_until("all are dead", || !children.iter().any(|(child, _)| is_alive(*child)));

    let started = Instant::now();
    let _crawl = seine.spawn(&line);
    let wait = |site: &Site| site.requests().iter().find_map(|request| request.arrived.checked_duration_since(started));
    wait_until("every site is asked again", || sites.iter().all(|site| wait(site).is_some()));
    let mut waits = Vec::from_iter(sites.iter().filter_map(wait));
    waits.sort();
    let first = waits[0];
    let last = waits[waits.len() - 1];
    println!("  The first of {} sites was asked again after {first:.1?}, and the last after {last:.1?}.", sites.len());
    check_bound(last <= Duration::from_secs(15), "the crawl takes too long to resume");
}

/// One site on which one page in a hundred is slow. The ideal crawler always has a request open on every lease.
pub fn stragglers() {
    const LEASES: u32 = 16;
    let pages = full_or_tiny(6000, 50);
    let latency = |path: &str| if path.ends_with("99") { ms(5000) } else { ms(100) };
    let site = Site::new(move |request| Reply::tree(&request.path, pages).after(latency(&request.path)));
    Seine::new().crawl(&format!("--concurrency {LEASES} {}", site.url("/")));
    assert_eq!(site.pages(), tree_paths(pages));

    let requests = site.requests();
    let took = requests.iter().filter_map(|request| request.answered).max().unwrap() - requests[0].arrived;
    let ideal = requests.iter().map(|request| latency(&request.path)).sum::<Duration>() / LEASES;
    let share = ideal.as_secs_f64() / took.as_secs_f64();
    println!("  {pages} pages took {took:.1?}, and ideally {ideal:.1?}: {:.0}% of the ideal rate.", share * 100.0);
    check_bound(share >= 0.8, "the slow pages hold the others up");
}

/// The six stages, `seine serve`, NATS and Redis, after a job has ended.
pub fn idle() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let _api = Api::serve(&deployment.seine);
    let site = Site::tree(100, ms(0));
    deployment.seine.crawl(&site.url("/"));
    sleep(Duration::from_secs(full_or_tiny(15, 0)));
    check_bound(percent_of_a_core() < 2.0, "an idle deployment takes too much CPU");
}

/// The same with 875 paused jobs, and how long a job of three pages then takes.
pub fn paused() {
    // A fast machine starts and pauses the jobs faster than the API allows by default.
    let deployment = Deployment::new(Seine::new().set("server.rate", "100000"));
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let site = Site::tree(3, ms(0));
    for _ in 0..full_or_tiny(875, 3) {
        let job = api.start(json!({ "seeds": [site.url("/")], "delay": "1h" }));
        api.call(&format!("POST {job}/pause")).is(200);
    }
    sleep(Duration::from_secs(full_or_tiny(10, 0)));
    let percent = percent_of_a_core();

    let small = Site::tree(3, ms(0));
    let started = Instant::now();
    deployment.seine.run(&format!("crawl --delay 0 {}", small.url("/"))).exits(0);
    let took = started.elapsed();
    println!("  A job of three pages took {took:.1?}.");
    check_bound(percent < 10.0 && took < Duration::from_secs(2), "paused jobs cost too much");
}

/// What all of this benchmark's processes take together.
fn percent_of_a_core() -> f64 {
    let processes = children(std::process::id());
    let time = Duration::from_secs(full_or_tiny(30, 1));
    let before = Vec::from_iter(processes.iter().map(|(id, _)| cpu_time(*id)));
    sleep(time);
    let mut total = 0.0;
    for ((id, name), before) in processes.iter().zip(before) {
        let percent = cpu_time(*id).saturating_sub(before).as_secs_f64() / time.as_secs_f64() * 100.0;
        println!("  {name}: {percent:.2}%");
        total += percent;
    }
    println!("  In all, {total:.2}% of a core.");
    total
}
