//! Limits on a job's size.

use std::time::Duration;

use seine_testweb::{Reply, Site};

use crate::harness::*;

#[test]
fn max_pages_counts_what_was_requested() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/" => Reply::links(["/private", "/broken", "/moved", "/a", "/b", "/c"]),
        "/broken" => Reply::status(500),
        "/moved" => Reply::redirect("/target"),
        _ => Reply::html("page"),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--max-pages 4 {}", site.url("/")));
    assert_eq!(rows.paths(), ["/", "/a", "/broken", "/moved"]);
    assert_eq!((site.pages().len(), site.requests_for("/broken").len()), (9, 6));
    assert_eq!(
        (&rows.status["counts"]["unvisited"], &rows.status["reason"]),
        (&3.into(), &"max_pages was reached".into())
    );
}

#[test]
fn max_pages_per_domain_is_exact() {
    let sites = [200, 200, 5].map(|pages| Site::tree(pages, ms(2)));
    let seeds = sites.each_ref().map(|site| site.url("/")).join(" ");
    Seine::new().crawl(&format!("--max-pages-per-domain 23 --concurrency 4 {seeds}"));
    assert_eq!(sites.map(|site| site.pages().len()), [23, 23, 5]);
}

#[test]
fn max_depth_counts_links() {
    let site = Site::tree(100, Duration::ZERO);
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--max-depth 2 {}", site.url("/")));
    assert_eq!((site.pages(), rows.dropped("max_depth")), (tree_paths(7), 8));
}

#[test]
fn max_duration_ends_a_crawl_that_would_not() {
    let site = Site::tree(1 << 40, ms(20));
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--max-duration 2s {}", site.url("/")));
    assert_eq!((rows.paths(), &rows.status["reason"]), (site.pages(), &"max_duration was reached".into()));
    assert!(rows.status["ran_ms"].as_u64() >= Some(2000) && rows.status["counts"]["unvisited"] != 0);
}

#[test]
fn pages_do_not_wait_for_the_robots_txt_of_every_seed() {
    let site = Site::on_localhost(|_| Reply::html("page").after(ms(20)));
    let seine =
        Seine::new().set("fetcher.max_visits", "8").set("scheduler.max_offered", "8").set("redis.partitions", "1");
    seine.write(
        "seeds.txt",
        (0..900).map(|n| format!("http://site{n}.localhost:{}/\n", site.address().port())).collect::<String>(),
    );
    assert_eq!(seine.crawl("--seeds seeds.txt --max-pages 20").paths().len(), 20);
    assert!(site.requests_for("/robots.txt").len() < 300);
}
