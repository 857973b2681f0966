//! `seine jobs retry`, and exports of jobs that continue others.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{Ending, Reply, Site};
use serde_json::{Value, json};

use crate::harness::*;

/// Until it is mended, `/1` and `/map.xml` answer 500, and `/2` breaks off.
fn troubled_site() -> (Site, Arc<AtomicBool>) {
    let is_mended = Arc::new(AtomicBool::new(false));
    let shared = is_mended.clone();
    let site = Site::new(move |request| match (&*request.path, shared.load(Ordering::Relaxed)) {
        ("/robots.txt", _) => Reply::text("Sitemap: /map.xml"),
        ("/", _) => Reply::links(["/1", "/2", "/sound", "/gone"]),
        ("/1" | "/map.xml", false) => Reply::status(500),
        ("/2", false) => Reply::html("half").then(Ending::Cut),
        ("/map.xml", true) => Reply::sitemap("url", [request.url("/listed")]),
        ("/sound" | "/listed", _) => Reply::html("page"),
        (path, _) => Reply::tree(path, 15),
    });
    (site, is_mended)
}

fn exported(seine: &Seine, arguments: &str) -> Vec<Value> {
    let lines = seine.run(&format!("export --kind page {arguments}")).exits(0).stdout;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_retry_fetches_what_failed_and_what_that_leads_to_and_nothing_twice() {
    let (site, is_mended) = troubled_site();
    let seine = Seine::new().set("politeness.retries", "0").set("job.sitemaps", "true");
    let first = seine.crawl(&format!("--name site {}", site.url("/")));
    let first_id = first.status["id"].as_str().unwrap();

    // A retry that fails again is continued by the next.
    seine.run("jobs retry --allow-private").exits(0).says("Warning (http_errors)");
    is_mended.store(true, Ordering::Relaxed);
    let retry = seine.run(&format!("jobs retry {first_id} --allow-private")).exits(0);
    let status = seine.status("site");
    assert_eq!((retry.stdout.trim(), &status["warnings"]), (status["id"].as_str().unwrap(), &json!([])));
    for request in site.requests().iter().filter(|request| request.path != "/robots.txt") {
        let expected = if ["/1", "/2", "/map.xml"].contains(&&*request.path) { 3 } else { 1 };
        assert_eq!(site.requests_for(&request.path).len(), expected, "{}", request.path);
    }

    let rows = exported(&seine, "site");
    assert_eq!((rows.len(), rows.iter().filter(|row| row["status"] == 200).count()), (15 + 3, 15 + 2));
    assert_eq!(rows.iter().find(|row| row["url"] == site.url("/3")).unwrap()["depth"], 2);
    assert_eq!(exported(&seine, first_id).len(), 5);
    seine.run("export -o site.wacz").exits(0);
    seine.run("verify").exits(0);
    let broken = seine.run("report broken --format jsonl").exits(0).stdout;
    assert!(broken.lines().count() == 1 && broken.contains("/gone"), "{broken}");
}

#[test]
fn unvisited_urls_are_retried_through_the_api_and_the_console() {
    let site = Site::tree(25, ms(0));
    let seine = Seine::new().set("fetcher.allow_private", "true");
    let console = Console::serve(&seine);
    let api = &console.api;
    let first =
        api.start(json!({ "seeds": [site.url("/")], "delay": "0", "max_pages": 10, "headers": { "X-Key": "hush" } }));
    api.finished(&first);
    api.call(&format!("POST {first}/recover")).is_problem(409, "jobs retry");
    let second = api.call(&format!("POST {first}/retry")).created();
    assert_eq!(api.finished(&second)["continues"], api.get(&first)["id"]);

    let page = second.strip_prefix("/v1").unwrap();
    console.shows(page, &["Fetch what is missing"]);
    let third = console.submit(page, "action=retry");
    api.finished(&format!("/v1{third}"));
    assert_eq!(site.pages(), tree_paths(25));
    assert!(site.requests().iter().all(|request| request.header("x-key") == Some("hush")));
    assert_eq!(exported(&api.user(), "").len(), 25);
}

#[test]
fn a_replay_of_links_is_exported_with_its_first_job_on_request() {
    let site = Site::tree(7, ms(0));
    let seine = Seine::new();
    seine.crawl(&format!("--max-depth 1 {}", site.url("/")));
    seine.run("replay links --allow-private --max-depth 5").exits(0);
    assert_eq!((exported(&seine, "").len(), exported(&seine, "--merged").len()), (4, 7));
}
