//! How soon a follower gets each row.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use seine_testweb::Site;
use serde_json::Value;

use crate::harness::*;
use crate::size::{check_bound, full_or_tiny};

/// From the start of a page's request until its line is printed, on sites with the default delay and on one with none.
pub fn run() {
    let polite = Vec::from_iter((0..full_or_tiny(100, 2)).map(|_| Site::tree(full_or_tiny(60, 3), ms(20))));
    measure("sites at a delay of 1 s", &polite, "");
    measure("site without a delay", &[Site::tree(full_or_tiny(20_000, 100), ms(20))], "--delay 0 --concurrency 16");
}

fn measure(name: &str, sites: &[Site], flags: &str) {
    let seeds = Vec::from_iter(sites.iter().map(|site| site.url("/")));
    let seine = Seine::new();
    let crawl = seine.spawn(&format!("crawl --allow-private --extract markdown {flags} {}", seeds.join(" ")));
    wait_until("the crawl has begun", || sites.iter().any(|site| site.request_count() > 0));
    let mut follower = seine.spawn("export --follow --kind page --columns url,fetched_at");

    let mut waits = HashMap::new();
    let mut bytes_read = 0;
    let mut has_ended = false;
    while !has_ended {
        sleep(ms(50));
        has_ended = !follower.is_running();
        let (printed, now) = (follower.stdout(), Timestamp::now());
        for line in printed[bytes_read..].split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            let row: Value = serde_json::from_str(line).unwrap();
            let fetched_at: Timestamp = row["fetched_at"].as_str().unwrap().parse().unwrap();
            waits.insert(row["url"].to_string(), now.duration_since(fetched_at).unsigned_abs());
            bytes_read += line.len();
        }
    }
    follower.finish().exits(0);
    crawl.finish().exits(0);
    let pages = sites.iter().flat_map(Site::pages).filter(|path| !path.starts_with("/.well-known/"));
    assert_eq!(waits.len(), pages.count());

    let mut waits = Vec::from_iter(waits.into_values());
    waits.sort();
    let (median, longest) = (waits[waits.len() / 2], waits[waits.len() - 1]);
    println!(
        "  {} {name}: {} rows, the median after {median:.1?} and the last after {longest:.1?}.",
        sites.len(),
        waits.len()
    );
    check_bound(longest <= Duration::from_secs(5), "a row comes too late");
}
