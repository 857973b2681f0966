//! Exports, as their users' tools read them.

use std::fs;
use std::path::Path;
use std::process::Command;

use seine_testweb::{Reply, Site};
use serde_json::Value;

use crate::harness::*;

const TITLE: &str = "=cmd|\x1b[2J\u{9b}\x7f,\"x\"";

/// Runs a script of `tests/replay` in the user's folder.
pub fn python(seine: &Seine, script: &str, arguments: &[&str]) -> Process {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/replay").join(script);
    let mut command = Command::new(variable("REPLAY_PYTHON"));
    command.arg(script).args(arguments).envs([("NO_PROXY", "*"), ("no_proxy", "*")]);
    Process::spawn(command.current_dir(seine.path("")))
}

fn small_site() -> Site {
    Site::new(|request| match &*request.path {
        "/" => Reply::links(["/a/title", "/a/gone", "/moved", "/private"]),
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/a/title" => Reply::bytes("text/html; charset=utf-8", format!("<title>{TITLE}</title>")),
        "/moved" => Reply::redirect("/"),
        _ => Reply::status(404),
    })
}

pub fn manual_site() -> Site {
    let root = variable("PYTHON_MANUAL");
    // A browser takes a style sheet only if it is called one.
    Site::new(move |request| {
        let file = root.join(request.path[1..].split('?').next().unwrap());
        let content_type = match file.extension().and_then(|extension| extension.to_str()) {
            Some("html") => "text/html",
            Some("css") => "text/css",
            _ => "application/octet-stream",
        };
        // The manual lacks two of its scripts, and pywb garbles an answer to a script that has no body.
        let missing = Reply::text("Not found").with_status(404);
        fs::read(file).map_or(missing, |bytes| Reply::bytes(content_type, bytes))
    })
}

#[test]
fn pythons_manual_is_read_by_duckdb_wacz_pywb_and_chromium() {
    let manual = variable("PYTHON_MANUAL");
    let site = manual_site();
    let seine = Seine::new().set("archiver.segment_size", "4MiB");
    // The pages come from one job, and their styles from a patch crawl.
    let rows = seine.crawl(&format!("--concurrency 4 {}", site.url("/index.html")));
    assert!(rows.pages().filter(|row| row["status"] == 200).count() > 500);
    seine.run("replay links --archival --allow-private").exits(0);
    let patch = seine.rows("");
    drop(site);

    let added = patch.all.iter().filter(|row| row["kind"] != "robots").count();
    let jobs = format!("{} {}", rows.status["id"].as_str().unwrap(), patch.status["id"].as_str().unwrap());
    for format in ["jsonl", "csv", "parquet", "cdxj", "wacz"] {
        seine
            .run(&format!("export {jobs} -o manual.{format}"))
            .exits(0)
            .says(&format!("{} rows", rows.all.len() + added));
    }
    let archive = rows.archive.to_str().unwrap();
    let port = free_port().to_string();
    python(&seine, "tables.py", &["manual"]).finish().exits(0);
    python(&seine, "replay.py", &["manual", archive, manual.to_str().unwrap(), &port]).finish().exits(0);
}

#[test]
fn rows_are_filtered_and_made_harmless_alike_from_a_bucket_and_a_server() {
    let site = small_site();
    let bucket = Bucket::new();
    let host = bucket.used_by(Seine::new());
    let title = host.crawl(&site.url("/")).row(&site.url("/a/title"))["title"].clone();
    let api = Api::serve(&host);
    let user = api.user();
    let job = format!("/v1/jobs/{}", host.status("")["id"].as_str().unwrap());
    let export = |line: &str| {
        let text = host.run(&format!("export {line}")).exits(0).stdout;
        assert_eq!(user.run(&format!("export {line}")).exits(0).stdout, text);
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
        text
    };
    let path = |row: &Value| row["url"].as_str().unwrap().replace(&site.url(""), "");

    for (filter, expected) in [
        ("outcome=refused", "/private"),
        ("status=301,302,4xx", "/a/gone /moved"),
        ("kind=robots", "/robots.txt"),
        ("url=/a/*&status=200", "/a/title"),
        ("url=re:ved$", "/moved"),
        (&format!("url={}", site.url("")), "/"),
    ] {
        let flags = format!("--{}", filter.replace('&', " --"));
        let mut paths: Vec<_> = export(&flags).lines().map(|line| path(&line.parse().unwrap())).collect();
        paths.sort();
        let listed: Vec<_> =
            api.get(&format!("{job}/rows?{filter}"))["rows"].as_array().unwrap().iter().map(path).collect();
        assert_eq!((&*paths.join(" "), &paths), (expected, &listed), "{filter}");
    }
    host.run("export --status 4x").exits(2).says("such as 4xx");
    host.run("export --outcome lost").exits(2).says("`refused`");
    api.call(&format!("GET {job}/export?url=a")).is_problem(400, "can never match");

    assert!(title.as_str().unwrap().starts_with("=cmd|") && export("").contains("\"title\":\"=cmd|"));
    assert!(export("--format csv").contains(",\"'=cmd|"));
    let index = export("--format cdxj");
    assert!(index.lines().count() == 5 && index.lines().is_sorted(), "{index}");
    for seine in [&host, &user] {
        seine.run("export -o rows.parquet").exits(0);
        seine.run("export --url /a/title -o one.wacz").exits(0);
        let package = String::from_utf8_lossy(&fs::read(seine.path("one.wacz")).unwrap()).into_owned();
        assert!(package.matches("WARC-Target-URI").count() == 1 && package.contains("datapackage-digest.json"));
        assert!(seine.run("verify").exits(0).stdout.contains("no flaw: checked 6 rows, and 5 records"));
    }
    assert!(fs::read(host.path("rows.parquet")).unwrap() == fs::read(user.path("rows.parquet")).unwrap());
}

#[test]
fn a_failed_export_leaves_no_file_and_a_terminal_gets_only_text() {
    let site = small_site();
    let seine = Seine::new();
    let rows = seine.crawl(&site.url("/"));
    for format in ["parquet", "wacz"] {
        let mut command = Command::new(variable("REPLAY_PYTHON"));
        command.args(["-c", "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"]);
        command
            .args([env!("CARGO_BIN_EXE_seine"), "export", "--format", format, "--dir"])
            .arg(seine.path("seine-data"));
        assert!(Process::spawn(&mut command).finish().exits(2).stdout.contains("is not text"));
    }
    seine.run("export --format parquet -o /dev/full").exits(1).says("No space left");

    fs::remove_file(rows.archive.join(rows.row(&site.url("/"))["warc_file"].as_str().unwrap())).unwrap();
    seine.write("kept.wacz", "before");
    seine.run("export -o kept.wacz").exits(1).says(".warc.gz is missing");
    fs::remove_dir_all(rows.archive.join(format!("jobs/{}/rows", rows.status["id"].as_str().unwrap()))).unwrap();
    seine.run("export --status 404 -o rows.csv").exits(1).says("files are missing");
    assert_eq!(fs::read_to_string(seine.path("kept.wacz")).unwrap(), "before");
    assert_eq!(fs::read_dir(seine.path("")).unwrap().count(), ["seine-data", "kept.wacz"].len());
}
