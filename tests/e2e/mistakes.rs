//! Each mistake gets a short message that names its cause and its mend.

use std::net::TcpListener;

use crate::harness::*;

#[track_caller]
fn assert_refused(finished: Finished, code: i32, words: &[&str]) {
    let finished = words.iter().fold(finished.exits(code), |finished, words| finished.says(words));
    assert!(finished.stderr.lines().count() <= 8 && finished.stdout.is_empty(), "{finished:?}");
}

#[test]
fn bad_usage_starts_nothing() {
    let seine = Seine::new();
    seine.write("empty.txt", "# nothing\n");
    seine.write("words.txt", "hello\nworld\n");
    seine.write("book.xlsx", b"PK\x03\x04");
    seine.write("typo.toml", "[fetcher]\ntimeot = '3s'\n");
    seine.write("broken.toml", "[job\n");
    for (line, words) in [
        ("crawl", &["give a URL"][..]),
        ("crawl http://", &["`http://`", "not a URL"]),
        ("crawl ftp://a.invalid/", &["only http://"]),
        ("crawl words.txt", &["--seeds words.txt"]),
        ("crawl --seeds absent.txt", &["absent.txt", "No such file"]),
        ("crawl --seeds empty.txt", &["empty.txt holds no seed"]),
        ("crawl --seeds words.txt", &["line 1", "line 2", "holds no seed"]),
        ("crawl --seeds book.xlsx", &["as CSV"]),
        ("crawl a.invalid --max-page 3", &["--max-pages"]),
        ("crawl a.invalid --delay 5", &["--delay", "500ms"]),
        ("crawl a.invalid --concurrency 4", &["--delay 0"]),
        ("crawl a.invalid --scope any", &["--contact"]),
        ("crawl a.invalid --scope web", &["host, domain, prefix or any"]),
        ("crawl a.invalid --exclude blog/*", &["start it with `/`"]),
        ("crawl a.invalid --config typo.toml", &["typo.toml", "`fetcher.timeot`", "timeout"]),
        ("crawl a.invalid --config broken.toml", &["broken.toml", "line 1"]),
        ("status --config absent.toml", &["absent.toml"]),
    ] {
        assert_refused(seine.run(line), 2, words);
    }
    let deployed = Seine::new().set("redis.url", "redis://127.0.0.1:1");
    assert_refused(deployed.run("jobs delete --dir scratch"), 2, &["--dir", "redis.url"]);
    assert_refused(Seine::new().env("SEINE_CONFIG", "absent.toml").run("status"), 2, &["absent.toml"]);
    assert_refused(Seine::new().env("SEINE_CONFIG", "").run("status"), 1, &["has no job"]);
    let seine = seine.set("fetcher.max_visits", "many");
    assert_refused(seine.run("crawl a.invalid"), 2, &["SEINE_FETCHER__MAX_VISITS", "many"]);
    assert_refused(Process::spawn(&mut seine.command("seine-fetcher")).finish(), 2, &["SEINE_FETCHER__MAX_VISITS"]);
    assert!(!seine.path("seine-data").exists());
}

#[test]
fn a_folder_that_cannot_serve_is_named() {
    let seine = Seine::new();
    seine.write("file", "");
    assert_refused(seine.run("crawl a.invalid --dir file"), 1, &["file/archive", "Not a directory"]);
    assert_refused(seine.run("status"), 1, &["has no job", "--dir"]);
    assert_refused(seine.run("export other"), 1, &["no job `other`"]);

    std::fs::create_dir_all(seine.path("newer/archive")).unwrap();
    seine.write("newer/archive/seine.json", r#"{"format": 99}"#);
    assert_refused(seine.run("export --dir newer"), 1, &["format 99", "upgrade Seine"]);

    let seine = seine.env("PATH", "/nonexistent").env("XDG_DATA_HOME", "/nonexistent");
    if !std::path::Path::new("/usr/sbin/nats-server").exists() {
        assert_refused(seine.run("crawl a.invalid"), 1, &["nats-server is not installed", "ops/install"]);
    }
}

#[test]
fn a_server_that_cannot_be_reached_is_named_without_its_password() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for port in [free_port(), silent.local_addr().unwrap().port()] {
        let seine = Seine::new()
            .set("nats.url", &format!("nats://me:hush@127.0.0.1:{port}"))
            .set("redis.url", &format!("redis://:hush@127.0.0.1:{port}"))
            .set("archive.url", "archive");
        let stage = Process::spawn(&mut seine.command("seine-dedup"));
        let crawl = seine.run("crawl a.invalid");
        let stage = stage.finish();
        assert!(!crawl.stderr.contains("hush") && !stage.stderr.contains("hush"));
        assert_refused(crawl, 1, &[&format!("NATS at nats://127.0.0.1:{port}"), "nats.url", "Redis at", "redis.url"]);
        assert_refused(stage, 1, &["cannot reach", ".url"]);
    }
}

#[test]
fn a_bucket_that_cannot_be_reached_is_named() {
    let endpoint = format!("http://127.0.0.1:{}", free_port());
    let seine = Seine::new().set("archive.url", "s3://crawls").set("archive.endpoint", &endpoint);
    assert_refused(seine.run("crawl a.invalid"), 1, &["AWS_ACCESS_KEY_ID"]);
    let seine = seine.env("AWS_ACCESS_KEY_ID", "key").env("AWS_SECRET_ACCESS_KEY", "secret");
    assert_refused(seine.run("crawl a.invalid"), 1, &["s3://crawls", &endpoint, "archive.endpoint"]);
}
