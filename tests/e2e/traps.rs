//! Sites that never end, and URLs that differ only in parameters that mean nothing.

use seine_testweb::{Reply, Request, Site};
use serde_json::Value;

use crate::harness::*;

fn token() -> String {
    format!("{:032x}", fastrand::u128(..))
}

#[track_caller]
fn rule(seine: &Seine, url: &str) -> String {
    let why: Value = serde_json::from_str(&seine.run(&format!("why {url} --json")).exits(0).stdout).unwrap();
    why["rule"].as_str().unwrap_or_default().to_owned()
}

fn years(request: &Request) -> Reply {
    let year: u32 = request.path.rsplit('/').next().unwrap().parse().unwrap_or(2149);
    Reply::links((year < 2180).then(|| format!("/calendar/{}", year + 1)))
}

#[test]
fn traps_end_by_default_and_the_summary_names_each_limit() {
    let known = Site::new(|_| Reply::links(["a", "b", "c"].map(|page| format!("/{page}?PHPSESSID={}", token()))));
    let unknown = Site::new(|_| Reply::links(["a", "b", "c"].map(|page| format!("/{page}?visit={}", token()))));
    let repeating = Site::new(|_| Reply::links(["a/b/"]));
    let calendar = Site::new(years);
    let seine = Seine::new();
    let seeds = [&known, &unknown, &repeating, &calendar].map(|site| site.url("/")).join(" ");
    let crawl = seine.run(&format!("crawl --allow-private --delay 0 {seeds}")).exits(0);
    for reason in ["ignore_params", "trap_session", "trap_repeats", "trap_calendar"] {
        assert!(crawl.stderr.contains(&format!("by {reason}")), "{}", crawl.stderr);
    }

    assert_eq!([&known, &unknown, &repeating, &calendar].map(|site| site.pages().len()), [4, 34, 8, 12]);
    assert!(known.pages()[1..].iter().all(|path| path.contains("?PHPSESSID=")));
    assert_eq!(seine.rows("").dropped("ignore_params"), 9);
    let rule = rule(&seine, &calendar.url("/calendar/2161"));
    assert!(rule.starts_with("trap_calendar: ") && rule.contains("trap_limit of 1000"), "{rule}");
}

#[test]
fn the_limit_can_be_changed_and_a_listing_is_never_cut() {
    let shop = Site::new(|request| match &*request.path {
        "/" => Reply::links((0..20).map(|n| format!("/shop?a=1&b=2&c={n}"))),
        path => Reply::links(["x", "y"].map(|name| format!("{path}&{name}=1"))),
    });
    let calendar = Site::new(years);
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--trap-limit 15 --concurrency 4 {}", shop.url("/")));
    assert_eq!((shop.pages().len(), rows.dropped("trap_parameters")), (1 + 20 + 15, 2 * 35 - 15));
    assert_eq!(seine.crawl(&format!("--trap-limit 0 {}", calendar.url("/"))).paths().len(), 32);
}

#[test]
fn one_of_a_pages_urls_is_requested_as_it_was_written() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links([
            "/a?z=1&utm_source=x",
            "/a?z=1",
            "/a?z=1&gclid=2",
            "/b?utm_id=1",
            "/c",
            "/d?sid=1",
            "/d?sid=2",
        ]),
        "/b?utm_id=1" => Reply::redirect("/b"),
        "/c" => Reply::redirect("/c;jsessionid=1"),
        "/a?z=1&utm_source=x" => Reply::status(404),
        _ => Reply::html("page"),
    });
    let seine = Seine::new();
    let once = ["/", "/a?z=1&utm_source=x", "/b", "/b?utm_id=1", "/c", "/c;jsessionid=1", "/d?sid=1", "/d?sid=2"];
    assert_eq!(
        (seine.crawl(&site.url("/")).paths(), site.pages()),
        (once.map(String::from).to_vec(), once.map(String::from).to_vec())
    );
    let rule = rule(&seine, &site.url("/a?z=1"));
    assert!(rule.starts_with("ignore_params: ") && rule.ends_with("utm_source=x"), "{rule}");
    assert_eq!(seine.run("report broken --format jsonl").exits(0).stdout.lines().count(), 3);
    assert_eq!(seine.crawl(&format!("--ignore-params= {}", site.url("/"))).paths().len(), once.len() + 2);
}
