//! What ends up in the archive.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use seine_testweb::{Ending, Reply, Site};
use serde_json::json;

use crate::harness::*;

/// The pages of the manual that no page links to.
const ORPHANS: [&str; 4] = [
    "/distutils/_setuptools_disclaimer.html",
    "/distutils/packageindex.html",
    "/distutils/uploading.html",
    "/includes/wasm-notavail.html",
];

fn manual() -> PathBuf {
    std::env::var_os("PYTHON_MANUAL").expect("PYTHON_MANUAL is not set; use ops/test").into()
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

fn warc_files(rows: &Rows) -> BTreeSet<&str> {
    rows.all.iter().filter_map(|row| row["warc_file"].as_str()).collect()
}

pub fn assert_other_tools_accept(rows: &Rows) {
    for file in warc_files(rows) {
        let check = |tool: &str, flag| {
            Process::spawn(Command::new(tool).args(["check", flag]).arg(rows.archive.join(file))).finish().exits(0)
        };
        // warcio exits 0 on some faults, so read what it says of each record.
        let verdicts = check("warcio", "-v").stdout;
        let responses = verdicts.matches("> response").count();
        assert_eq!(verdicts.matches("digest pass").count(), responses, "{verdicts}");
        assert!(responses >= rows.all.iter().filter(|row| row["warc_file"] == file).count());
        check("fastwarc", "-p");
    }
}

fn assert_is_the_whole_manual(site: &Site, rows: &Rows) {
    let root = manual();
    let paths = files_below(&root).into_iter().map(|file| format!("/{}", file.strip_prefix(&root).unwrap().display()));
    let pages: BTreeSet<String> = paths.filter(|path| path.ends_with(".html") && !ORPHANS.contains(&&**path)).collect();
    assert!(pages.len() > 500);
    assert_eq!(pages.difference(&site.pages().into_iter().collect()).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(rows.paths(), site.pages());

    for path in site.pages() {
        let url = site.url(&path);
        let file = fs::read(root.join(&path[1..]));
        assert_eq!(rows.row(&url)["status"], if file.is_ok() { 200 } else { 404 });
        assert!(rows.record(&url).payload == file.unwrap_or_default(), "{path} differs from its file");
    }
    assert_other_tools_accept(rows);
}

#[test]
fn pythons_manual_into_a_folder() {
    let site = Site::folder(manual());
    let seine = Seine::new().set("archiver.segment_size", "1MiB");
    let rows = seine.crawl(&format!("--concurrency 4 {}", site.url("/index.html")));
    assert_is_the_whole_manual(&site, &rows);
    assert!(warc_files(&rows).len() > 3);
}

#[test]
fn pythons_manual_into_a_bucket() {
    let site = Site::folder(manual());
    let bucket = Bucket::new();
    let seine = bucket.used_by(Seine::new().set("archiver.segment_size", "1MiB"));
    let rows = seine.crawl(&format!("--concurrency 4 {}", site.url("/index.html")));
    assert!(!rows.archive.exists());
    for file in warc_files(&rows) {
        fs::create_dir_all(rows.archive.join(file).parent().unwrap()).unwrap();
        fs::write(rows.archive.join(file), bucket.read(file)).unwrap();
    }
    assert_is_the_whole_manual(&site, &rows);

    let mistaken = seine.set("archive.create_bucket", "false").env("AWS_SECRET_ACCESS_KEY", "wrong");
    mistaken.run("export").exits(1).says("check the access keys");
    let mistaken = bucket.used_by(mistaken).set("archive.url", "s3://absent").set("archive.create_bucket", "false");
    mistaken.run("export").exits(1).says("create the bucket");
}

#[test]
fn an_upload_is_retried_until_the_bucket_is_back() {
    let site = Site::tree(60, ms(30));
    let mut bucket = Bucket::new();
    let seine = bucket.used_by(Seine::new());
    let mut crawl = seine.spawn(&format!("crawl --allow-private --delay 0 {}", site.url("/")));
    wait_until("the crawl is under way", || site.pages().len() > 5);
    bucket.kill();
    wait_until("an upload has failed", || {
        crawl.stderr().contains("archiver: waiting to try again: cannot write s3://")
    });
    assert!(crawl.is_running());
    bucket.start();
    crawl.finish().exits(0);
    assert_eq!(seine.rows("").paths(), tree_paths(60));
    assert_eq!(site.pages(), tree_paths(60));
}

#[test]
fn bodies_are_kept_as_they_came() {
    let zipped = || Reply::links(["/chunked", "/large"]).gzip();
    let mut noise = vec![0; 3 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let large = [b"<a href=/last>x</a><!--".to_vec(), noise].concat();
    let served = large.clone();
    let site = Site::new(move |request| match &*request.path {
        "/" => zipped(),
        "/chunked" => Reply::text(&"chunk ".repeat(1000)).then(Ending::Chunked),
        "/large" => Reply::html(served.clone()),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&site.url("/"));

    assert_eq!(rows.paths(), ["/", "/chunked", "/large", "/last"]);
    assert!(site.requests().iter().all(|request| request.header("accept-encoding") == Some("gzip")));
    let WarcRecord { heads, payload } = rows.record(&site.url("/"));
    assert!(payload == zipped().body && heads.contains("\r\ncontent-encoding: gzip\r\n"));
    let WarcRecord { heads, payload } = rows.record(&site.url("/chunked"));
    assert!(payload == "chunk ".repeat(1000).as_bytes() && !heads.contains("\r\ntransfer-encoding"));
    assert!(rows.record(&site.url("/large")).payload == large);
    assert!(files_below(&rows.archive).iter().all(|file| !file.parent().unwrap().ends_with("parked")));
    assert_other_tools_accept(&rows);
}

#[test]
fn a_row_says_what_happened() {
    let page = "<html lang=en><title>Two</title><link rel=canonical href=/new><meta name=robots content=noindex>";
    let site = Site::new(move |request| match &*request.path {
        "/" => Reply::links(["/old"]),
        "/old" => Reply::redirect("/new"),
        "/new" => Reply::html(page),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--name mine {}", site.url("/")));

    let expected = json!({
        "job": rows.status["id"], "kind": "page", "outcome": "fetched", "reason": null, "status": 200,
        "redirect_to": null, "source": "redirect", "source_url": site.url("/old"), "depth": 1, "priority": 0.9,
        "attempts": 1, "content_type": "text/html", "bytes": page.len(), "truncated": false,
        "ip": site.address().ip(), "protocol": "http/1.1", "title": "Two", "language": "en",
        "canonical": site.url("/new"), "noindex": true,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(rows.row(&site.url("/new")).get(field), Some(value), "{field}");
    }
    assert_eq!(rows.row(&site.url("/old"))["redirect_to"], site.url("/new"));
    assert_eq!(rows.row(&site.url("/robots.txt"))["kind"], "robots");

    seine.run("export mine -o rows.jsonl").exits(0).says("4 rows");
    assert_eq!(fs::read_to_string(seine.path("rows.jsonl")).unwrap(), seine.run("export").stdout);
    assert!(seine.run("status").stdout.contains("(mine) completed"));

    fs::remove_dir_all(rows.archive.join("jobs").join(rows.status["id"].as_str().unwrap()).join("rows")).unwrap();
    seine.run("export").exits(1).says("files are missing");
}
