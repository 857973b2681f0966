//! `since_job`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use seine_testweb::{Reply, Site};
use serde_json::{Value, json};

use crate::harness::*;

const PAGES: usize = 200;
const CHANGED: [usize; 10] = [3, 20, 41, 64, 85, 100, 123, 150, 177, 199];

/// A tree. Even pages have an ETag and odd ones a date, but `/5` has neither. In the second edition, the changed
/// pages each link to a new one.
fn site(edition: Arc<AtomicUsize>) -> Site {
    Site::new(move |request| {
        let number: usize = request.path[1..].parse().unwrap_or(0);
        let is_new = edition.load(Ordering::SeqCst) > 0 && CHANGED.contains(&number);
        let date = format!("Mon, 0{} Jun 2026 00:00:00 GMT", 1 + usize::from(is_new));
        let (name, condition, value) = match number % 2 {
            0 => ("etag", "if-none-match", format!("\"{is_new}\"")),
            _ => ("last-modified", "if-modified-since", date),
        };
        let mut page = match &*request.path {
            path if path.starts_with("/new") => return Reply::html(path),
            "/robots.txt" => return Reply::status(404),
            _ if request.header(condition) == Some(&value) => return Reply::status(304),
            path => Reply::tree(path, PAGES),
        };
        page.body.extend(format!("<p>{}", "words ".repeat(1000)).bytes());
        page.body.extend(if is_new { format!("<a href=/new{number}>") } else { String::new() }.bytes());
        if number == 5 { page } else { page.header(name, value) }
    })
}

fn downloaded(rows: &Rows) -> u64 {
    rows.all.iter().filter_map(|row| row["bytes"].as_u64()).sum()
}

#[test]
fn a_recrawl_downloads_only_what_has_changed_and_follows_all_links() {
    let edition = Arc::new(AtomicUsize::new(0));
    let site = site(edition.clone());
    let seine = Seine::new();
    let first = seine.crawl(&format!("--name site {}", site.url("/")));
    edition.store(1, Ordering::SeqCst);
    let again = format!("--name site --again --since-job site --extract text {}", site.url("/"));
    let second = seine.crawl(&again);

    println!("{} of {} bytes", downloaded(&second), downloaded(&first));
    assert!(downloaded(&second) * 10 < downloaded(&first) && second.paths().len() == PAGES + CHANGED.len());
    assert_eq!(second.status["options"]["since_job"], first.status["id"]);
    assert_eq!(second.pages().filter(|row| row["original_warc_file"].is_string()).count(), PAGES - CHANGED.len());
    for (path, status, profile) in [("/2", 304, "server-not-modified"), ("/5", 200, "identical-payload-digest")] {
        let old = first.row(&site.url(path));
        let new = second.row(&site.url(path));
        assert_eq!([&new["status"], &new["title"], &new["digest"]], [&json!(status), &old["title"], &old["digest"]]);
        assert!(new["text"].as_str().unwrap().contains("words") && new["original_warc_offset"] == old["warc_offset"]);
        let record = second.raw_record(&site.url(path));
        let record = String::from_utf8_lossy(&record);
        assert!(record.contains("WARC-Type: revisit") && record.contains(profile) && !record.contains("words"));
    }

    let changes = seine.run("report changes --format csv").exits(0).stdout;
    let mut listed: Vec<_> =
        changes.lines().skip(1).map(|line| Vec::from_iter(line.split(',').take(2)).join(" ")).collect();
    let expected = CHANGED
        .map(|n| [format!("changed {}", site.url(&format!("/{n}"))), format!("new {}", site.url(&format!("/new{n}")))]);
    let mut expected = expected.concat();
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
    seine.run("verify").exits(0);
    seine.run("export -o recrawl.wacz").exits(0);

    // Each revisit leads to the body itself, however long the chain.
    let third = seine.crawl(&again);
    for (path, holder) in [("/2", &first), ("/20", &second)] {
        assert_eq!(third.row(&site.url(path))["original_warc_file"], holder.row(&site.url(path))["warc_file"]);
    }
    seine.run("replay pages --extract markdown").exits(0).says("0 came out empty");
    seine.run(&format!("jobs delete {}", first.status["id"].as_str().unwrap())).exits(1).says("delete it first");
    seine.run(&format!("crawl --since-job nothing {}", site.url("/"))).exits(2).says("no job `nothing`");

    // Pages whose segment is gone are fetched in full.
    std::fs::remove_file(first.archive.join(first.row(&site.url("/"))["warc_file"].as_str().unwrap())).unwrap();
    seine.run(&format!("crawl --allow-private --delay 0 {again}")).exits(0);
    assert_eq!(seine.rows("").paths().len(), PAGES + CHANGED.len());
}

#[test]
fn a_304_stands_for_the_newest_headers_and_an_error_removes_no_page() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", 0) => Reply::links(["/behind"]).header("etag", "1").header("x-robots-tag", "nofollow"),
        ("/", 1) => Reply::links(["/behind"]).header("etag", "2"),
        ("/", 2) => Reply::status(304),
        ("/", _) => Reply::status(500),
        _ => Reply::html("page"),
    });
    let seine = Seine::new().set("politeness.retries", "0");
    let line = format!("--name it --again {}", site.url("/"));
    let pages =
        ["", "--since-job it", "--since-job it"].map(|flag| seine.crawl(&format!("{flag} {line}")).paths().len());
    assert_eq!(pages, [1, 2, 2]);
    seine.run(&format!("crawl --allow-private --delay 0 --since-job it {line}")).exits(1).says("no page gave content");
    assert_eq!(seine.rows("").paths().len(), 1);
    assert_eq!(seine.run("report changes --format jsonl").exits(0).stdout, "");
}

#[test]
fn a_schedule_recrawls_its_last_job_and_now_and_then_starts_afresh() {
    let bucket = Bucket::new();
    let site = Site::new(|request| match request.header("if-none-match") {
        Some(_) => Reply::status(304),
        None => Reply::tree(&request.path, 2).header("etag", "\"1\""),
    });
    let seine = bucket.used_by(Seine::new());
    let api = Api::serve(&seine);
    let job = json!({ "seeds": [site.url("/")], "delay": "0" });
    api.call_with("POST /v1/schedules", json!({ "every": "1s", "full_every": 3, "job": job })).is(201);
    wait_until("four jobs have followed the link", || site.requests_for("/1").len() >= 4);

    let conditional = site.requests_for("/1").into_iter().map(|it| it.header("if-none-match").is_some());
    assert_eq!(conditional.take(4).collect::<Vec<_>>(), [false, true, true, false]);
    let jobs: Vec<Value> = api.get("/v1/jobs")["jobs"].as_array().unwrap().iter().rev().cloned().collect();
    assert_eq!(jobs[2]["options"]["since_job"], jobs[1]["id"]);
}
