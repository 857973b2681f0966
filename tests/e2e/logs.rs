//! The stages' logs, and following one URL through them.

use std::collections::BTreeSet;

use seine_testweb::{Reply, Request, Site};
use serde_json::Value;

use crate::harness::*;

const STAGES_WITH_URL_LINES: [&str; 6] = ["scheduler", "dedup", "politeness", "fetcher", "parser", "archiver"];
const SECRET: &str = "hush-hush";

fn site(request: &Request) -> Reply {
    match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/" => Reply::links(["/a?q=1", "/a?q=1&utm_source=x", "/flaky", "/private", "/excluded"]),
        "/flaky" if request.repeat == 0 => Reply::status(500),
        _ => Reply::links(["/"]).header("set-cookie", format!("key={SECRET}")),
    }
}

/// Crawls with a secret header, which the site must get and no log may hold. Returns the job's id.
fn crawl(seine: &Seine, site: &Site) -> Value {
    let rows = seine.crawl(&format!("--header Authorization:{SECRET} --exclude /excluded {}", site.url("/")));
    assert_eq!(site.requests_for("/")[0].header("authorization"), Some(SECRET));
    for stage in STAGES {
        assert!(!log(seine, stage).contains(SECRET), "{stage}");
    }
    rows.status["id"].clone()
}

fn log(seine: &Seine, stage: &str) -> String {
    std::fs::read_to_string(seine.path(&format!("seine-data/logs/{stage}.log"))).unwrap()
}

fn debug_lines(seine: &Seine, stage: &str) -> Vec<Value> {
    let mut lines = Vec::new();
    for text in log(seine, stage).lines() {
        // A key that comes from both the line and its span would be lost in parsing.
        assert!(text.matches(r#""job":"#).count() <= 1, "{text}");
        let line: Value = serde_json::from_str(text).unwrap();
        if line["level"] == "DEBUG" {
            lines.push(line);
        }
    }
    lines
}

#[test]
fn log_url_follows_one_url_through_every_stage() {
    let site = Site::new(site);
    let url = site.url("/a?q=1");
    let seine = Seine::new().set("log.url", &url);
    let job = crawl(&seine, &site);

    for stage in STAGES_WITH_URL_LINES {
        let lines = debug_lines(&seine, stage);
        assert!(!lines.is_empty(), "{stage} says nothing of the URL");
        for line in lines {
            assert_eq!(line["url"], url, "{stage}: {line}");
            assert_eq!(line["job"], job, "{stage}: {line}");
        }
        assert!(log(&seine, stage).contains("has started"), "{stage} has lost its other lines");
    }
    let fetcher_lines = debug_lines(&seine, "fetcher");
    assert!(fetcher_lines.iter().any(|line| line["status"] == 200));
    let lease = &fetcher_lines[0]["lease"];
    assert!(lease.is_string());
    for line in &fetcher_lines {
        assert_eq!(line["domain"], site.address().ip().to_string(), "{line}");
        assert_eq!(line["lease"], *lease, "{line}");
    }
    assert!(debug_lines(&seine, "politeness").iter().any(|line| line["lease"] == *lease && line["status"] == 200));
}

#[test]
fn the_debug_level_tells_what_became_of_every_url() {
    let site = Site::new(site);
    let seine = Seine::new().set("log.level", "debug");
    crawl(&seine, &site);

    for stage in STAGES_WITH_URL_LINES {
        let lines = debug_lines(&seine, stage);
        let urls: BTreeSet<&str> = lines.iter().filter_map(|line| line["url"].as_str()).collect();
        for path in ["/", "/a?q=1", "/flaky"] {
            assert!(urls.contains(site.url(path).as_str()), "{stage} says nothing of {path}");
        }
    }
    for (stage, path, field, words) in [
        ("dedup", "/", "message", "repeat"),
        ("dedup", "/excluded", "reason", "exclude"),
        ("dedup", "/a?q=1&utm_source=x", "reason", "ignore_params"),
        ("politeness", "/private", "reason", "Disallow: /private"),
        ("politeness", "/flaky", "message", "retried"),
        ("fetcher", "/flaky", "status", "500"),
        ("parser", "/", "links", "5"),
    ] {
        let mut lines = debug_lines(&seine, stage);
        lines.retain(|line| line["url"] == site.url(path));
        assert!(lines.iter().any(|line| line[field].to_string().contains(words)), "{stage}, {path}: {lines:#?}");
    }
}

#[test]
fn there_are_no_debug_lines_by_default() {
    let site = Site::new(site);
    let seine = Seine::new();
    crawl(&seine, &site);

    for stage in STAGES {
        assert_eq!(debug_lines(&seine, stage), Vec::<Value>::new(), "{stage}");
    }
}
