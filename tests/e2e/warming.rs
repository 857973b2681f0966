//! Cache statuses, and warming a CDN.

use seine_testweb::{Reply, Site};
use serde_json::json;

use crate::harness::*;

fn cdn() -> Site {
    Site::new(|request| {
        let page = Reply::links(["/expired", "/hit", "/dynamic", "/stuck", "/plain"]);
        match (&*request.path, request.repeat) {
            ("/robots.txt", _) => Reply::status(404).header("x-cache", "MISS"),
            ("/", 0) => page.header("x-cache", "Miss from cloudfront").after(ms(300)),
            ("/expired", 0) => page.header("cf-cache-status", "EXPIRED"),
            ("/dynamic", _) => page.header("cf-cache-status", "DYNAMIC"),
            ("/stuck", _) => page.header("x-varnish", "7"),
            ("/plain", _) => page,
            _ => page.header("cache-status", "Edge; hit"),
        }
    })
}

#[test]
fn a_miss_is_fetched_once_more_at_the_domains_pace() {
    let site = cdn();
    let seine = Seine::new();
    seine.run(&format!("crawl --allow-private --delay 150ms --warm-cache --max-pages 6 {}", site.url("/"))).exits(0);
    let rows = seine.rows("");
    let seen = ["/", "/expired", "/hit", "/dynamic", "/stuck", "/plain", "/robots.txt"].map(|path| {
        let row = rows.row(&site.url(path));
        json!([row["cache_status"], row["second_cache_status"], site.requests_for(path).len()])
    });
    let expected = json!([
        ["MISS", "HIT", 2],
        ["EXPIRED", "HIT", 2],
        ["HIT", null, 1],
        ["DYNAMIC", null, 1],
        ["MISS", "MISS", 2],
        [null, null, 1],
        ["MISS", null, 1]
    ]);
    assert_eq!(json!(seen), expected);
    let root = rows.row(&site.url("/"));
    assert!(root["total_ms"].as_u64() >= Some(300) && root["second_total_ms"].as_u64().unwrap() < 300, "{root}");
    assert!(site.shortest_gap() >= ms(150) && rows.status["counts"]["pages"] == 6);
}

#[test]
fn without_warming_the_status_is_only_recorded() {
    let site = cdn();
    let rows = Seine::new().crawl(&site.url("/"));
    assert_eq!((&rows.row(&site.url("/"))["cache_status"], site.pages().len()), (&"MISS".into(), 6));
}

#[test]
fn the_headers_of_proxies_and_applications_are_read_too() {
    const HEADERS: [&str; 8] = [
        "x-cache-status",
        "x-proxy-cache",
        "x-fastcgi-cache",
        "x-litespeed-cache",
        "cdn-cache",
        "x-drupal-cache",
        "x-nextjs-cache",
        "x-kinsta-cache",
    ];
    let site = Site::new(|request| {
        let Some(header) = HEADERS.into_iter().find(|header| request.path[1..] == **header) else {
            return Reply::links(HEADERS);
        };
        let page = Reply::html("page").header(header, if request.repeat == 0 { "MISS" } else { "hit" });
        // Kinsta's cache is behind Cloudflare, which passes its pages through.
        if header == "x-kinsta-cache" { page.header("cf-cache-status", "DYNAMIC") } else { page }
    });
    let rows = Seine::new().crawl(&format!("--warm-cache {}", site.url("/")));
    for header in HEADERS {
        let row = rows.row(&site.url(&format!("/{header}")));
        assert_eq!(json!([row["cache_status"], row["second_cache_status"]]), json!(["MISS", "HIT"]), "{header}");
    }
}
