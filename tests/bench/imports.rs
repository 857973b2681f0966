//! How much five sitemap imports of 50,000 URLs slow 80 small jobs down. `docs/performance.md` has the method.
//!
//! `ops/test --release --test imports [-- [IMPORT_SHARE] [tiny]]`

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "benchmarks may panic and sleep")]

#[allow(dead_code, unused_imports, reason = "it is written for the end-to-end tests")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod size;

use std::time::{Duration, Instant};

use harness::{Deployment, Seine, ms, wait_until};
use seine_model::message::URLS_A_GROUP;
use seine_testweb::{Reply, Site};
use size::{check_bound, full_or_tiny};

const IMPORTS: usize = 5;
const LEAST_SHARE: f64 = 0.7;

fn small_jobs() -> usize {
    full_or_tiny(80, 2)
}

fn urls_an_import() -> u64 {
    full_or_tiny(50_000, 800)
}

/// Each page is found only through the one before, so that a job slows with every stage's delay.
fn chain() -> Site {
    Site::new(|request| Reply::links([format!("/{}", request.path[1..].parse().unwrap_or(0) + 1)]))
}

fn tree() -> Site {
    Site::tree(1 << 40, ms(0))
}

fn large(ready: impl Fn() -> bool + Send + Sync + 'static) -> Site {
    Site::new(move |request| match &*request.path {
        "/sitemap.xml" => {
            let sitemap =
                Reply::sitemap("url", (0..urls_an_import()).map(|n| request.url(&format!("/articles/2026/{n}"))));
            wait_until("all five are asked for", &ready);
            sitemap
        }
        "/robots.txt" => Reply::text("Sitemap: /sitemap.xml"),
        _ => Reply::html("page"),
    })
}

fn share_of_rate(small_site: fn() -> Site, delay: &str) -> f64 {
    let seine = Seine::new().set("job.max_depth", "1000000").set("job.sitemaps", "true");
    let deployment = Deployment::new(
        size::arguments().into_iter().fold(seine, |seine, share| seine.set("dedup.import_share", &share)),
    );
    let _stages = deployment.stages_but("");
    let seine = &deployment.seine;
    let submit = |line: String| seine.run(&format!("crawl --detach {line}")).exits(0).stdout;
    let small: Vec<Site> = (0..small_jobs()).map(|_| small_site()).collect();
    small.iter().for_each(|site| drop(submit(format!("--no-sitemaps --delay {delay} {}", site.url("/")))));
    let rate = |from: Instant, to: Instant| {
        let requests = small.iter().flat_map(Site::requests).filter(|it| (from..to).contains(&it.arrived));
        requests.count() as f64 / (to - from).as_secs_f64()
    };

    std::thread::sleep(Duration::from_secs(full_or_tiny(5, 0)));
    let calm = Instant::now();
    std::thread::sleep(Duration::from_secs(full_or_tiny(10, 1)));
    let calm_until = Instant::now();
    let go = std::sync::Arc::new(std::sync::OnceLock::new());
    let sites: Vec<Site> = (0..IMPORTS).map(|_| go.clone()).map(|go| large(move || go.get().is_some())).collect();
    let jobs: Vec<String> = sites.iter().map(|site| submit(site.url("/"))).collect();
    wait_until("the sitemaps are asked for", || sites.iter().all(|site| !site.requests_for("/sitemap.xml").is_empty()));
    let started = *go.get_or_init(Instant::now);
    deployment.wait_for_imports(IMPORTS as u64 * urls_an_import() / URLS_A_GROUP as u64);
    let ended = Instant::now();
    assert!(jobs.iter().all(|job| seine.status(job)["counts"]["admitted"].as_u64() >= Some(urls_an_import())));

    let before = rate(calm, calm_until);
    let during = rate(started, ended);
    println!(
        "{before:.0} pages a second before, and {during:.0} during the imports, which took {:.1?}",
        ended - started
    );
    during / before
}

fn main() {
    let mut least: f64 = 1.0;
    for (name, site, delay) in
        [("trees", tree as fn() -> Site, "100ms"), ("chains", chain, "100ms"), ("trees", tree, "0")]
    {
        print!("{} {name} with delay {delay}: ", small_jobs());
        least = least.min(share_of_rate(site, delay));
    }
    println!("The small jobs kept at least {:.0}% of their rate.", least * 100.0);
    check_bound(least >= LEAST_SHARE, "the imports slow the small jobs too much");
}
