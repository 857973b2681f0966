//! How much of their rate healthy sites keep when hostile ones join their job.

use std::thread::sleep;
use std::time::{Duration, Instant};

use seine_testweb::{HostileLoad, Reply, Site};
use serde_json::json;

use crate::harness::*;
use crate::size::{check_bound, full_or_tiny, is_tiny};
use crate::usage::megabytes;

const LEAST_SHARE: f64 = 0.8;
const MOST_MEGABYTES: u64 = 1500;

/// With `LOADS`, only the loads whose names are in it, such as `LOADS=ManyLinks,all`.
pub fn run() {
    let mut cases = Vec::from_iter(HostileLoad::ALL.map(|load| (format!("{load:?}"), vec![load])));
    cases.push(("all".to_owned(), HostileLoad::ALL.into()));
    let chosen = std::env::var("LOADS").ok().or(is_tiny().then(|| "all".to_owned()));
    cases.retain(|(name, _)| chosen.as_ref().is_none_or(|chosen| chosen.split(',').any(|it| it == name)));
    let mut are_within_bounds = true;
    for (name, loads) in cases {
        print!("  {name}: ");
        let (share, peak) = share_and_peak(&loads);
        are_within_bounds &= share >= LEAST_SHARE && peak < MOST_MEGABYTES;
    }
    check_bound(are_within_bounds, "hostile sites take too much of the others' rate, or too much memory");
}

/// The sites here stand for servers of their own, but names under `localhost` all have one address. Its limit would
/// hold the healthy sites to half of their rate, and keep most hostile requests from being made.
pub fn seine_for_one_address() -> Seine {
    Seine::new().set("politeness.address_rate", "10000")
}

/// Endless trees of pages of 20 KB, each on a domain of its own.
pub fn healthy_web() -> (Site, Vec<String>) {
    let text =
        "<p>An ordinary paragraph, with <em>some</em> words in it, and with a full stop at its end.</p>".repeat(200);
    let site = Site::on_localhost(move |request| {
        let mut page = Reply::tree(&request.path, 1 << 40).after(ms(20));
        page.body.extend(text.bytes());
        page
    });
    let port = site.address().port();
    let seeds = (0..full_or_tiny(100, 3)).map(|number| format!("http://healthy{number}.localhost:{port}/")).collect();
    (site, seeds)
}

/// The healthy sites' share of their earlier rate, and the most memory that all processes had at one moment.
fn share_and_peak(loads: &[HostileLoad]) -> (f64, u64) {
    let seine = seine_for_one_address().set("job.sitemaps", "true").set("politeness.backoff", "1s");
    let deployment = Deployment::new(seine.set("politeness.patience", "10m"));
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let hostile = Vec::from_iter(loads.iter().map(|load| load.start(full_or_tiny(1, 80))));
    let (healthy, seeds) = healthy_web();
    let flags = Vec::from_iter(loads.iter().map(|load| load.flags())).join(" ");
    let job = deployment.seine.run(&format!("crawl --detach --delay 1s {flags} {}", seeds.join(" "))).exits(0).stdout;

    let processes = children(std::process::id());
    let mut peak = 0;
    let mut rate_over = |seconds: u64| {
        let started = Instant::now();
        let before = healthy.request_count();
        while started.elapsed() < Duration::from_secs(seconds) {
            peak = peak.max(processes.iter().map(|(id, _)| megabytes(*id, "VmRSS")).sum());
            sleep(ms(100));
        }
        (healthy.request_count() - before) as f64 / started.elapsed().as_secs_f64()
    };
    rate_over(full_or_tiny(4, 1));
    let calm = rate_over(full_or_tiny(8, 1));
    let urls = Vec::from_iter(hostile.iter().flat_map(|web| &web.seeds));
    let added = api.call_with(&format!("POST /v1/jobs/{}/urls", job.trim()), json!({ "urls": urls }));
    assert!(added.status < 300, "{}", added.text);
    let loaded = rate_over(full_or_tiny(40, 1));
    wait_until("every hostile site is crawled", || hostile.iter().all(|web| web.site.request_count() > 1));

    let share = loaded / calm;
    println!(
        "{calm:.0} requests a second before, and {loaded:.0} beside it: {:.0}%. At most {peak} MB.",
        share * 100.0
    );
    (share, peak)
}
