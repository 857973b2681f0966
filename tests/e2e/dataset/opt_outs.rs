//! What sites say that their pages must not be used for.

use std::time::Duration;

use seine_testweb::{Reply, Site};
use serde_json::json;

use super::paths_in;
use crate::harness::*;

const TDMREP: &str = "/.well-known/tdmrep.json";
const ROBOTS: &str = "User-agent: GPTBot\nDisallow: /ai\n\nUser-agent: *\nContent-Signal: /signal search=yes, ai-train=no\n\
    Content-Usage: /usage train-ai=n\nAllow: /\n";
const EXPECTED: [(&str, &[&str]); 13] = [
    ("/reserved/seed", &["tdm-reservation"]),
    ("/free", &[]),
    ("/ai", &["robots:ai-crawlers"]),
    ("/signal", &["content-signal:ai-train"]),
    ("/usage", &["content-usage:train-ai"]),
    ("/reserved/granted", &[]),
    ("/meta-noai", &["noai", "noimageai"]),
    ("/meta-tdm", &["tdm-reservation"]),
    ("/header-noai", &["noai"]),
    ("/header-tdm", &["tdm-reservation"]),
    ("/header-signal", &["content-signal:ai-train"]),
    ("/header-usage", &["content-usage:train-ai"]),
    ("/header-search", &["content-signal:search"]),
];

fn site() -> Site {
    Site::new(|request| {
        let page = Reply::html("<p>Text");
        match request.path.as_str() {
            "/robots.txt" => Reply::text(ROBOTS),
            TDMREP => Reply::bytes("application/json", r#"[{"location": "/reserved/*", "tdm-reservation": 1}]"#).gzip(),
            "/reserved/seed" => Reply::links(EXPECTED.map(|(path, _)| path)),
            "/reserved/granted" => page.header("tdm-reservation", "0"),
            "/meta-noai" => Reply::html("<meta name=robots content='NoAI, noimageai'><p>Text"),
            "/meta-tdm" => Reply::html("<meta name=tdm-reservation content=1><p>Text"),
            "/header-noai" => page.header("x-robots-tag", "noai"),
            "/header-tdm" => page.header("tdm-reservation", "1"),
            "/header-signal" => page.header("content-signal", "ai-train=no, search=yes"),
            "/header-usage" => page.header("content-usage", "train-ai=n"),
            "/header-search" => page.header("content-signal", "search=no"),
            "/free" | "/ai" | "/signal" | "/usage" => page,
            _ => Reply::status(404),
        }
    })
}

#[test]
fn each_row_has_its_opt_outs_and_an_export_respects_them() {
    let site = site();
    let seine = Seine::new();
    let rows = seine.crawl(&format!("{} --extract text --concurrency 4", site.url("/reserved/seed")));
    for (path, opt_outs) in EXPECTED {
        assert_eq!(rows.row(&site.url(path))["opt_outs"], json!(opt_outs), "{path}");
    }
    let first_paths: Vec<_> = site.requests().into_iter().take(3).map(|request| request.path).collect();
    assert_eq!(first_paths, ["/robots.txt", TDMREP, "/reserved/seed"]);
    assert_eq!(site.requests_for(TDMREP).len(), 1);
    seine.run("verify").exits(0);

    let allowed = ["/free", "/header-search", "/reserved/granted"];
    assert_eq!(paths_in(seine.run("export --kind page --respect ai-train")), allowed);
    seine.run("replay pages --extract markdown").exits(0);
    assert_eq!(paths_in(seine.run("export --kind page --respect ai-train,search")), ["/free", "/reserved/granted"]);
    seine.run("export --respect ai").exits(2).says("ai-train");
}

#[test]
fn a_job_without_text_asks_for_no_tdmrep_file_and_tokens_hold_for_their_job_alone() {
    let site = site();
    let seine = Seine::new();
    let plain = seine.crawl(&site.url("/reserved/seed"));
    for (path, opt_outs) in &EXPECTED[1..] {
        assert_eq!(plain.row(&site.url(path))["opt_outs"], json!(opt_outs), "{path}");
    }
    seine.run("export --respect ai-train").exits(0).says("has not asked for TDMRep files");
    let obedient = seine.crawl(&format!("{} --robots-tokens CCBot,GPTBot --again", site.url("/reserved/seed")));
    assert_eq!(obedient.row(&site.url("/ai"))["reason"], "robots: robots.txt line 2 says `Disallow: /ai` to GPTBot");
    assert_eq!((site.requests_for("/ai").len(), site.requests_for(TDMREP).len()), (1, 0));
    assert_eq!(seine.crawl(&format!("{} --again", site.url("/reserved/seed"))).paths(), plain.paths());
}

#[test]
fn the_tdmrep_file_is_asked_for_politely_and_costs_no_page() {
    let site_with = |robots: &'static str, tdmrep: fn() -> Reply| {
        Site::new(move |request| match request.path.as_str() {
            "/robots.txt" => Reply::text(robots),
            TDMREP => tdmrep(),
            path => Reply::tree(path, 3),
        })
    };
    let slow = site_with("User-agent: *\nCrawl-delay: 0.5", || Reply::status(404));
    let forbidding = site_with("User-agent: *\nDisallow: /.well-known/", || Reply::status(404));
    let failing = site_with("", || Reply::status(500));
    let walled = site_with("", || Reply::html("Just a moment").with_status(503).header("cf-mitigated", "challenge"));
    let redirecting = site_with("", || Reply::redirect("/"));
    let moved = site_with("", || Reply::redirect("/rules.json"));
    let sites = [&slow, &forbidding, &failing, &walled, &redirecting, &moved];

    let seine = Seine::new().set("politeness.backoff", "50ms");
    let rows = seine.crawl(&format!("{} --extract text --no-sitemaps", sites.map(|site| site.url("/")).join(" ")));
    assert_eq!((rows.paths().len(), rows.all.len()), (3 * sites.len(), 4 * sites.len()));
    assert_eq!((rows.warnings().as_str(), &rows.warning("tdmrep_unread")["count"]), ("tdmrep_unread", &json!(3)));
    assert_eq!(sites.map(|site| site.requests_for(TDMREP).len()), [1, 0, 2, 1, 1, 1]);
    assert!(slow.shortest_gap() >= Duration::from_millis(500), "{:?}", slow.shortest_gap());
}

#[test]
fn a_replay_keeps_an_opt_out_that_came_with_a_304() {
    let site = Site::new(|request| match (request.path.as_str(), request.header("if-none-match")) {
        ("/", Some(_)) => Reply::status(304).header("x-robots-tag", "noai"),
        ("/", None) => Reply::html("<p>Text").header("etag", "\"1\""),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    seine.crawl(&format!("{} --name first", site.url("/")));
    seine.crawl(&format!("{} --since-job first", site.url("/")));
    seine.run("replay pages --extract text").exits(0).says("1 from the WARCs");
    let rows = seine.rows("");
    let row = rows.row(&site.url("/"));
    assert_eq!(json!([row["text"], row["opt_outs"]]), json!(["Text", ["noai"]]));
}
