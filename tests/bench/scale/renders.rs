//! What rendering costs: its CPU beside Playwright's, its memory over many pages, and the pace of other jobs.

#[allow(dead_code, reason = "it is written for the end-to-end tests")]
#[path = "../../e2e/render/sites.rs"]
mod sites;

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use seine_testweb::Site;

use self::sites::{REACT, SWAGGER, VUE, application};
use crate::harness::*;
use crate::neighbours::{healthy_web, seine_for_one_address};
use crate::size::{check_bound, full_or_tiny};
use crate::usage::{cpu_seconds_of_others, proportional_megabytes};

const TABS: &str = "4";
const MOST_MEGABYTES: u64 = 1000;
const MOST_GROWTH: f64 = 1.15;
const LEAST_SHARE: f64 = 0.9;

fn item_urls(site: &Site, pages: usize) -> Vec<String> {
    (1..=pages).map(|item| site.url(&format!("/item/{item}"))).collect()
}

fn crawl_line(seine: &Seine, urls: &[String]) -> String {
    seine.write("seeds.txt", urls.join("\n"));
    "crawl --allow-private --render --delay 0 --concurrency 4 --no-follow-links --seeds seeds.txt".to_owned()
}

#[track_caller]
fn assert_rendered(seine: &Seine, urls: &[String], mark: &str) {
    let rows = seine.rows("");
    assert!(urls.iter().all(|url| rows.dom(url).contains(mark)) && rows.warnings().is_empty(), "{}", rows.status);
}

/// Seine's figure is that of all its stages and servers, from their start to their end.
pub fn cpu() {
    let mut are_within_bounds = true;
    let cases = [
        ("Vue", VUE, "main", "<main"),
        ("React", REACT, "main", "<main"),
        ("Swagger UI", SWAGGER, ".opblock", "opblock"),
    ];
    for (name, scripts, selector, mark) in cases.into_iter().take(full_or_tiny(3, 1)) {
        let pages = full_or_tiny(100, 2);
        let site = application(scripts, "history", pages);
        let urls = item_urls(&site, pages);
        let millis_a_page = |run: &dyn Fn()| {
            let before = cpu_seconds_of_others();
            run();
            (cpu_seconds_of_others() - before) * 1000.0 / pages as f64
        };

        let seine = Seine::new();
        let ours = millis_a_page(&|| drop(seine.run(&crawl_line(&seine, &urls)).exits(0)));
        assert_rendered(&seine, &urls, mark);
        let theirs = millis_a_page(&|| {
            let mut command = Command::new(variable("TEST_PYTHON"));
            command.arg("-B").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/browser/render.py"));
            let printed = Process::spawn(command.args([TABS, selector]).args(&urls)).finish().exits(0).stdout;
            assert_eq!(printed.trim(), pages.to_string());
        });
        println!("  {name}: {ours:.0} ms of CPU a page, and Playwright {theirs:.0}");
        are_within_bounds &= ours <= theirs;
    }
    check_bound(are_within_bounds, "a render costs more than Playwright's");
}

pub fn memory() {
    let pages = full_or_tiny(1000, 4);
    let site = application(VUE, "history", pages).unlogged();
    let urls = item_urls(&site, pages);
    let seine = Seine::new();
    let mut crawl = seine.spawn(&crawl_line(&seine, &urls));
    let mut samples = Vec::new();
    while crawl.is_running() {
        samples.push(descendants(std::process::id()).iter().map(|(id, _)| proportional_megabytes(*id)).sum::<u64>());
        sleep(full_or_tiny(ms(500), ms(50)));
    }
    crawl.finish().exits(0);
    assert_rendered(&seine, &urls, "<main");

    let quarters: Vec<&[u64]> = samples.chunks(samples.len().div_ceil(4)).collect();
    let means: Vec<u64> = quarters.iter().map(|it| it.iter().sum::<u64>() / it.len() as u64).collect();
    let peak = samples.iter().copied().max().unwrap();
    println!("  {pages} renders: all processes took {means:?} MB in the four quarters, and at most {peak}");
    check_bound(peak < MOST_MEGABYTES, "it takes too much memory");
    check_bound(means[means.len() - 1] as f64 <= means[0] as f64 * MOST_GROWTH, "its memory grows");
}

pub fn beside() {
    let deployment = Deployment::new(seine_for_one_address());
    let _stages = deployment.stages_but("");
    let _renderer = deployment.stage("renderer");
    let Deployment { seine, .. } = &deployment;
    let (healthy, seeds) = healthy_web();
    seine.run(&format!("crawl --detach --delay 1s {}", seeds.join(" "))).exits(0);
    let rate_over = |seconds: u64| {
        let before = healthy.request_count();
        sleep(Duration::from_secs(seconds));
        (healthy.request_count() - before) as f64 / seconds as f64
    };
    rate_over(full_or_tiny(4, 1));
    let calm = rate_over(full_or_tiny(15, 1));

    let app = application(VUE, "history", 1000);
    seine.run(&format!("{} --detach", crawl_line(seine, &item_urls(&app, 1000)))).exits(0);
    let renders = || app.pages().iter().filter(|path| path.starts_with("/api/items/")).count();
    wait_until("pages are rendered", || renders() > 0);
    let loaded = rate_over(full_or_tiny(30, 1));
    let share = loaded / calm;
    println!(
        "  {calm:.0} requests a second alone, and {loaded:.0} beside {} renders: {:.0}%",
        renders(),
        share * 100.0
    );
    check_bound(share >= LEAST_SHARE, "rendering takes too much of another job's rate");
}
