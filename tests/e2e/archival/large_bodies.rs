//! Bodies that the fetcher streams to the archive.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;
use seine_content::body::digest;
use seine_testweb::{Ending, Reply, Site};

use super::{checked_by_other_tools, records_in};
use crate::harness::*;

/// 17 MB, which makes four parts in a bucket.
const PIECES: usize = 170;

fn file(pieces: usize) -> Vec<u8> {
    Reply::piece().repeat(pieces)
}

fn with_length(reply: Reply, pieces: usize) -> Reply {
    reply.header("content-length", (Reply::piece().len() * pieces).to_string())
}

fn site_with_file(file: Reply) -> Site {
    Site::new(move |request| if request.path == "/file" { file.clone() } else { Reply::status(404) })
}

fn exported(seine: &Seine, site: &Site, name: &str) -> Vec<u8> {
    fs::read(seine.path(&format!("copy/{}/{name}", site.address().to_string().replace(':', "+")))).unwrap()
}

/// The first download never ends, so that the fetcher dies in the middle of it.
fn archive_through_a_kill(seine: Seine, has_an_open_upload: impl Fn(&Seine) -> bool) {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", _) => Reply::links(["/stated.iso", "/unstated.iso"]),
        ("/stated.iso", 0) => with_length(Reply::large_file(PIECES, ms(1000)), PIECES),
        ("/stated.iso", _) => with_length(Reply::large_file(PIECES, Duration::ZERO), PIECES),
        ("/unstated.iso", _) => Reply::large_file(PIECES, Duration::ZERO),
        _ => Reply::status(404),
    });
    let seine = seine.with_short_leases();
    let crawl = seine.spawn(&format!("crawl --allow-private --delay 0 --archival {}", site.url("/")));
    wait_until("the upload has begun", || !site.requests_for("/stated.iso").is_empty() && has_an_open_upload(&seine));
    let (fetcher, _) = children(crawl.id()).into_iter().find(|(_, name)| name == "seine-fetcher").unwrap();
    signal(fetcher, Signal::KILL);
    crawl.finish().exits(0);

    let rows = seine.rows("");
    assert!(seine.run("verify").exits(0).stdout.contains("no flaw"));
    seine.run("export --format folder -o copy").exits(0);
    for name in ["stated.iso", "unstated.iso"] {
        let row = rows.row(&site.url(&format!("/{name}")));
        assert_eq!((&row["truncated"], &row["digest"]), (&false.into(), &digest(&file(PIECES)).into()));
        assert!(exported(&seine, &site, name) == file(PIECES));
    }
    seine.run("export -o all.warc.gz").exits(0);
    assert_eq!(checked_by_other_tools(&seine.path("all.warc.gz")), records_in(&seine.path("all.warc.gz")).len());
    assert!(!has_an_open_upload(&seine));
}

#[test]
fn a_large_file_reaches_a_folder_whole_through_a_kill() {
    archive_through_a_kill(Seine::new(), |seine| open_uploads_in(&seine.path("seine-data/archive")) > 0);
}

#[test]
fn a_large_file_reaches_a_bucket_whole_through_a_kill() {
    let bucket = Bucket::new();
    archive_through_a_kill(bucket.used_by(Seine::new()), |_| bucket.open_uploads() > 0);
}

#[test]
fn the_deadline_is_on_progress_and_the_limit_is_the_jobs() {
    let slow = site_with_file(with_length(Reply::large_file(12, ms(500)), 12));
    let stalled = site_with_file(with_length(Reply::bytes("video/mp4", file(120)), 200).then(Ending::Stall));
    let radio = site_with_file(Reply::bytes("audio/mpeg", [1; 1600]).then(Ending::Repeat(ms(100))));
    let endless =
        site_with_file(Reply::bytes("text/csv", "1,2,3\n".repeat(50_000)).then(Ending::Repeat(Duration::ZERO)));
    let camera = site_with_file(Reply::bytes("multipart/x-mixed-replace", [1; 20_000]).then(Ending::Repeat(ms(100))));
    let urls = [&slow, &stalled, &radio, &endless, &camera].map(|site| site.url("/file"));
    let seine = Seine::new().set("fetcher.timeout", "3s").set("politeness.retries", "0");
    let rows = seine.crawl(&format!("--max-body 30MB {}", urls.join(" ")));

    assert!(rows.record(&urls[0]).payload == file(12) && rows.row(&urls[0])["truncated"] == false);
    for (url, cause) in urls[1..].iter().zip(["went silent", "still arriving", "size limit", "still arriving"]) {
        assert!(rows.row(url)["reason"].as_str().unwrap().contains(cause), "{}", rows.row(url));
        assert!(rows.record(url).heads.contains("WARC-Truncated: "));
    }
    assert!(rows.record(&urls[1]).payload == file(120));
    assert!(rows.record(&urls[3]).payload == "1,2,3\n".repeat(5_000_000).as_bytes());
    assert!(rows.row(&urls[3])["warc_length"].as_u64().unwrap() < 1_000_000);
    for url in &urls {
        assert!(checked_by_other_tools(&rows.archive.join(rows.row(url)["warc_file"].as_str().unwrap())) > 0);
    }
    assert!(seine.run("verify").exits(0).stdout.contains("no flaw"));
}

#[test]
fn a_large_page_is_read_to_its_end_also_in_a_recrawl_and_a_replay() {
    let page = format!("<!-- {} --><title>Last</title><a href=/next></a>", "padding ".repeat(1_500_000));
    let site = Site::new(move |request| match &*request.path {
        "/" if request.header("if-none-match").is_some() => Reply::status(304),
        "/" => Reply::html(page.clone()).header("etag", "\"1\""),
        "/next" => Reply::links(["/file.bin"]),
        "/file.bin" => {
            Reply::large_file(PIECES, Duration::ZERO).gzip().then(Ending::RepeatTimes(PIECES - 1, Duration::ZERO))
        }
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let first = seine.crawl(&format!("--archival --name first {}", site.url("/")));
    assert_eq!(first.row(&site.url("/"))["title"], "Last");
    seine.run("replay pages --field title=a@href").exits(0);
    assert_eq!(seine.rows("").row(&site.url("/"))["title"], "Last");

    let second = seine.crawl(&format!("--archival --since-job first {}", site.url("/")));
    assert_eq!((second.paths(), &second.row(&site.url("/"))["status"]), (first.paths(), &304.into()));
    let file_row = second.row(&site.url("/file.bin"));
    assert_eq!(file_row["original_warc_file"], first.row(&site.url("/file.bin"))["warc_file"]);
    assert!(file_row["warc_length"].as_u64().unwrap() < 2000 && open_uploads_in(&second.archive) == 0);

    seine.run("export --format folder -o copy").exits(0);
    assert!(exported(&seine, &site, "index.html").ends_with(b"<a href=\"next.html\"></a>"));
    assert!(exported(&seine, &site, "file.bin") == file(PIECES));

    let segment = first.archive.join(file_row["original_warc_file"].as_str().unwrap());
    let mut bytes = fs::read(&segment).unwrap();
    bytes[16_900_000] ^= 1;
    fs::write(&segment, bytes).unwrap();
    assert!(seine.run("verify").exits(1).stdout.contains("/file.bin"));
    seine.run("export --format folder -o damaged").exits(1).says("is damaged");
    seine.run("export -o damaged.wacz").exits(1).says("is damaged");
    assert!(!seine.path("damaged").exists() && !seine.path("damaged.wacz").exists());
}

#[test]
fn pages_are_stored_while_more_downloads_run_than_fit_in_memory() {
    let downloads: Vec<_> =
        (0..12).map(|_| site_with_file(with_length(Reply::large_file(9000, ms(1000)), 9000))).collect();
    let pages = Site::new(|request| {
        let mut page = Reply::tree(&request.path, 10);
        page.body.resize(1 << 20, b' ');
        page
    });
    let seine = Seine::new().set("fetcher.max_memory", "32MiB");
    let api = Api::serve(&seine);
    let seeds: Vec<_> = downloads.iter().map(|site| site.url("/file")).collect();
    let job = api.start(serde_json::json!({ "seeds": seeds, "archival": true, "delay": "0" }));
    let archive = seine.path("seine-data/archive");
    wait_until("all downloads are under way", || open_uploads_in(&archive) == downloads.len());

    let beside = api.start(serde_json::json!({ "seeds": [pages.url("/")], "delay": "0" }));
    assert_eq!(api.finished(&beside)["counts"]["pages"], 10);
    assert_eq!(open_uploads_in(&archive), downloads.len());
    api.call(&format!("POST {job}/cancel")).is(200);
    assert_eq!(api.finished(&job)["errors"], 0);
    wait_until("the uploads are gone", || open_uploads_in(&archive) == 0);
}
