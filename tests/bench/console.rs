//! Whether the console opens a large job and pages through it in under a second, also on a server that has just started.
//!
//! `ops/test --release --test console [-- [ROWS] [text] [tiny]]`

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "benchmarks may panic and sleep")]

#[allow(dead_code, unused_imports, reason = "it is written for the end-to-end tests")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod size;
mod synthetic;

use std::time::{Duration, Instant};

use harness::{Console, Seine};
use rustix::process::Signal;
use seine_control::words::count;

const MOST_TIME: Duration = Duration::from_secs(1);

fn main() {
    let arguments = size::arguments();
    let rows = arguments.iter().find_map(|word| word.parse().ok()).unwrap_or(size::full_or_tiny(100_000, 500));
    let seine = Seine::new();
    synthetic::write_archive(&seine, rows, arguments.iter().any(|word| word == "text"));

    // Each list is for a server of its own, so its first request finds nothing in memory.
    let all = format!("of {}", count(rows, "row"));
    let middle = format!("/rows?sort=url&page={}", rows / 100);
    let overview = [("the job, cold", "", "median"), ("the job again", "", "median")];
    let tables = [
        ("its rows, cold", "/rows", &*all),
        ("the next page", "/rows?page=2", "51–100"),
        ("the last page", "/rows?page=999999999", &all),
        ("the middle page by URL", &middle, &all),
        ("the slowest first", "/rows?sort=time&descending=true", &all),
        ("a search with a filter", "/rows?q=EXAMPLE/77/&status=2xx", "1 row"),
    ];
    let mut slowest = Duration::ZERO;
    for requests in [&overview[..], &tables] {
        let console = Console::serve(&seine);
        let job = console.api.get("/v1/jobs")["jobs"][0]["id"].as_str().unwrap().to_owned();
        for (what, path, expected) in requests {
            let started = Instant::now();
            let page = console.get(&format!("/jobs/{job}{path}"));
            let time = started.elapsed();
            println!("{rows} rows, {what}: {time:.0?}");
            assert!(page.status == 200 && page.words().contains(expected), "{}", page.words());
            slowest = slowest.max(time);
        }
        console.api.server.stop(Signal::TERM);
    }
    size::check_bound(slowest < MOST_TIME, &format!("a page took {slowest:.1?}; is this a release build?"));
}
