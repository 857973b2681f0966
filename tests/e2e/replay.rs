//! Stored pages, links and dead letters, sent through again.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;
use seine_testweb::{Ending, Reply, Site};

use crate::harness::*;

fn article(path: &str, pages: usize) -> Reply {
    let links = String::from_utf8(Reply::tree(path, pages).body).unwrap();
    let main = format!("<h1>About {path}</h1><ul><li>one</li><li>two</li></ul><pre><code>let x;</code></pre>");
    if links.is_empty() { Reply::status(404) } else { Reply::html(format!("<nav>{links}</nav><main>{main}</main>")) }
}

#[track_caller]
fn assert_texts(rows: &Rows, pages: usize, expected: impl Fn(&str) -> String) {
    assert_eq!(rows.paths(), tree_paths(pages));
    for row in rows.pages() {
        assert_eq!(row["text"], expected(seine_model::url::split_origin(row["url"].as_str().unwrap()).1));
    }
}

fn text(path: &str) -> String {
    format!("About {path}\n\none\ntwo\n\nlet x;")
}

fn markdown(path: &str) -> String {
    format!("# About {path}\n\n- one\n- two\n\n```\nlet x;\n```")
}

#[test]
fn text_is_added_from_the_stream_and_after_it_is_purged() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let seine = &deployment.seine;
    let site = Site::new(|request| article(&request.path, 300).gzip());
    assert!(seine.crawl(&site.url("/")).pages().all(|row| row["text"].is_null()));

    let replayed = seine.run("replay pages --extract text").exits(0).says("300 from the stream, 0 from the WARCs");
    replayed.says("300 rows changed, and 0 came out empty");
    assert_texts(&seine.rows(""), 300, text);

    deployment.publish("$JS.API.STREAM.PURGE.SEINE_PAGES", b"");
    seine.run("replay pages --extract markdown").exits(0).says("0 from the stream, 300 from the WARCs");
    assert_texts(&seine.rows(""), 300, markdown);
    seine.run("replay pages --extract markdown").exits(0).says("0 rows changed");
    seine.run("replay pages").exits(0).says("300 came out empty (300 of those had text)");
    assert_eq!(site.requests().len(), 301);
}

#[test]
fn a_replay_in_a_folder_can_be_limited_by_domain_and_time() {
    let [chosen, other] = [(); 2].map(|()| Site::new(|request| article(&request.path, 3)));
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--extract text {} {}", chosen.url("/"), other.url("/")));
    assert_eq!(rows.row(&other.url("/1"))["text"], text("/1"));

    seine.run("replay pages --extract markdown --since 2999-01-01").exits(0).says("nothing to replay");
    seine.run("replay pages --max-depth 1").exits(2).says("only --extract");
    seine
        .run(&format!("replay pages --extract markdown --since 1h --domain {}", chosen.address().ip()))
        .exits(0)
        .says("3 rows changed");
    let rows = seine.rows("");
    assert_eq!([&chosen, &other].map(|site| rows.row(&site.url("/1"))["text"].clone()), [markdown("/1"), text("/1")]);
    assert_eq!([&chosen, &other].map(|site| rows.row(&site.url("/1"))["parse_run"].is_string()), [true, false]);
    // Each has had three pages, its robots.txt and its TDMRep file.
    assert_eq!([&chosen, &other].map(|site| site.requests().len()), [5, 5]);
}

#[test]
fn a_warc_that_wget_wrote_becomes_a_job() {
    let site = Site::new(|request| article(&request.path, 7).then(Ending::Chunked));
    let seine = Seine::new();
    start(
        &seine.path(""),
        &format!("wget -q --no-config --no-proxy -r -P mirror --warc-file=theirs {}", site.url("/")),
    )
    .finish();
    let requests = site.requests().len();

    seine.run("replay pages --warc theirs.warc.gz --extract markdown --name theirs").exits(0);
    let rows = seine.rows("theirs");
    assert_texts(&rows, 7, markdown);
    assert_eq!(rows.record(&site.url("/3")).payload, article("/3", 7).body);
    assert_eq!(site.requests().len(), requests);

    let whole = fs::read(seine.path("theirs.warc.gz")).unwrap();
    seine.write("torn.warc.gz", &whole[..whole.len() / 2]);
    seine.run("replay pages --warc torn.warc.gz").exits(1).says("torn.warc.gz is damaged at record");
    assert!((1..7).contains(&seine.rows("").paths().len()));
    seine.write("page.html", "<html>");
    seine.run("replay pages --warc page.html").exits(2).says("page.html as a WARC file");
}

#[test]
fn a_warc_may_be_larger_than_the_stream() {
    let site = Site::new(|request| {
        let mut page = Reply::tree(&request.path, 30);
        page.body.extend((0..500_000).map(|_| fastrand::u8(128..)));
        page
    });
    let seine = Seine::new().set("nats.pages_size", "8MiB").set("nats.replay_window", "0");
    start(
        &seine.path(""),
        &format!(
            "wget -q --no-config --no-proxy -r -P mirror --no-warc-compression --warc-file=large {}",
            site.url("/")
        ),
    )
    .finish();
    seine.run("replay pages --warc large.warc").exits(0);
    assert_eq!(seine.rows("").paths(), tree_paths(30));
}

/// A tree of 15 pages, whose root also links to `other`.
fn site_linking_to(other: &Site, latency: Duration) -> Site {
    let link = format!("<a href={}>", other.url("/"));
    Site::new(move |request| {
        let mut page = Reply::tree(&request.path, 15).after(latency);
        page.body.extend(link.bytes().filter(|_| request.path == "/"));
        page
    })
}

#[test]
fn wider_rules_for_an_ended_job_crawl_only_what_is_new() {
    let other = Site::tree(3, Duration::ZERO);
    let seine = Seine::new();
    let site = site_linking_to(&other, Duration::ZERO);
    let first = seine.crawl(&format!("--max-depth 2 --exclude /2 {}", site.url("/")));
    assert_eq!(first.paths(), ["/", "/1", "/3", "/4"]);

    seine.run("replay links --allow-private --scope host").exits(2).says("only widen");
    seine.run("replay links --allow-private --scope any --contact me@example.com --max-depth 9 --no-patterns").exits(0);
    assert_eq!([site.pages(), other.pages()], [tree_paths(15), tree_paths(3)]);
    let second = seine.rows("");
    assert_eq!((second.paths().len(), &second.row(&site.url("/7"))["depth"]), (14, &3.into()));
    assert_eq!(seine.rows(first.status["id"].as_str().unwrap()).all, first.all);

    let first = first.status["id"].as_str().unwrap();
    seine.run(&format!("replay links {first} --allow-private")).exits(0).says("continues").says("has 0 new URLs");
    assert_eq!([site.pages(), other.pages()], [tree_paths(15), tree_paths(3)]);
}

#[test]
fn wider_rules_for_a_running_job_go_into_that_job() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let seine = &deployment.seine;
    let other = Site::tree(3, Duration::ZERO);
    let site = site_linking_to(&other, ms(1000));
    let crawl = seine.spawn(&format!("crawl --delay 0 {}", site.url("/")));
    wait_until("the root's links are judged", || site.pages().len() >= 2);

    seine.run("replay links --delay 9s").exits(2).says("only its rules for links");
    assert_eq!(seine.status("")["state"], "running");
    seine.run("replay pages --extract text").exits(0).says("has not ended");
    seine.run("replay links --scope any --contact me@example.com").exits(0).says("1 new URL");
    let job = crawl.finish().exits(0);
    assert_eq!([site.pages(), other.pages()], [tree_paths(15), tree_paths(3)]);
    let rows = seine.rows("");
    assert!(rows.row(&site.url("/"))["parse_run"].is_string());
    assert!(rows.paths().len() == 18 && job.stderr.contains(rows.status["id"].as_str().unwrap()));
}

#[test]
fn a_dead_letter_is_retried_once_its_cause_is_mended() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("parser");
    let seine = &deployment.seine;
    let mut page = b"<title>Large</title>".to_vec();
    page.extend((0..2 << 20).map(|_| fastrand::u8(..)));
    let site =
        Site::new(move |request| if request.path == "/" { Reply::html(page.clone()) } else { Reply::status(404) });

    // With the wrong archive, it cannot find the parked body.
    let lost = deployment.stage_with("parser", &[("SEINE_ARCHIVE__URL", "elsewhere")]);
    seine.run(&format!("crawl --delay 0 {}", site.url("/"))).exits(1).says("1 letter");
    assert!(seine.rows("").row(&site.url("/"))["title"].is_null());
    lost.stop(Signal::TERM).says("do all stages share one archive?");

    let _parser = deployment.stage("parser");
    seine.run("replay dead").exits(0).says("Retried 1 dead letter");
    let rows = seine.rows("");
    assert_eq!((&rows.row(&site.url("/"))["title"], &rows.status["counts"]["dead"]), (&"Large".into(), &0.into()));
    assert_eq!(site.pages().len(), 1);
}
