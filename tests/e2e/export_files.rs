//! What the name of `-o` makes of a file, and which pages a WACZ lists.

use std::fs;
use std::io::Read;

use flate2::read::GzDecoder;
use seine_testweb::{Reply, Site};
use serde_json::Value;

use crate::harness::*;

fn unpacked(seine: &Seine, name: &str) -> String {
    let file = fs::File::open(seine.path(name)).unwrap();
    let mut reader: Box<dyn Read> = match name.to_lowercase().rsplit('.').next() {
        Some("gz") => Box::new(GzDecoder::new(file)),
        Some("zst") => Box::new(zstd::Decoder::new(file).unwrap()),
        _ => Box::new(file),
    };
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_files_name_chooses_its_format_and_compression_or_is_refused() {
    let site = Site::tree(5, ms(0));
    let host = Seine::new();
    host.crawl(&site.url("/"));

    for (line, advice) in [
        ("export -o r.xlsx", "name it .csv"),
        ("export -o r.PDF", "jsonl, csv, parquet"),
        ("export -o r.zip", "rows.csv.gz"),
        ("export -o r.tar.gz", "rows.csv.gz"),
        ("export -o r.json", "name it .jsonl"),
        ("export -o r.parquet.gz", "compressed already"),
        ("export --format wacz -o r.zst", "compressed already"),
        ("export --format csv -o r.parquet", "--format says csv"),
        ("export --format csv -o r.jsonl.gz", "--format says csv"),
        ("report slow -o r.xlsx", "name it .csv"),
        ("report slow -o r.parquet", "table, csv, jsonl"),
        ("report slow --format table -o r.csv", "--format says table"),
    ] {
        host.run(line).exits(2).says(advice);
    }
    host.run("report slow no-such-job -o r.csv.gz").exits(1);
    assert_eq!(fs::read_dir(host.path("")).unwrap().count(), ["seine-data"].len());

    let api = Api::serve(&host);
    let user = api.user();
    for (command, name, format) in [
        ("export", "rows.jsonl.gz", "jsonl"),
        ("export", "rows.CSV.GZ", "csv"),
        ("export", "rows.cdxj.zst", "cdxj"),
        ("export", "rows.gz", "jsonl"),
        ("export", "rows.txt", "jsonl"),
        ("export --format csv", "rows.out.zst", "csv"),
        ("export --format jsonl", "rows.json", "jsonl"),
        ("report slow", "slow.csv.gz", "csv"),
        ("report slow", "slow.jsonl.zst", "jsonl"),
        ("report slow", "slow", "table"),
    ] {
        let plain_command = command.split(" --").next().unwrap();
        let expected = host.run(&format!("{plain_command} --format {format}")).exits(0).stdout;
        for seine in [&host, &user] {
            seine.run(&format!("{command} -o {name}")).exits(0);
            assert_eq!(unpacked(seine, name), expected, "{name}");
        }
    }
    assert_eq!(host.run("export -o /dev/stdout").exits(0).stdout, host.run("export").stdout);
}

fn noindex_page(canonical: &str, body: &str) -> Reply {
    Reply::html(format!("<meta name=robots content=noindex><link rel=canonical href='{canonical}'>{body}"))
}

#[test]
fn a_wacz_lists_only_real_pages_and_keeps_every_record() {
    const LISTED: [&str; 5] = ["/", "/docs/login", "/post", "/private-post", "/untyped"];
    const UNLISTED: [&str; 9] =
        ["/feed", "/api/1", "/notes", "/moved", "/gone", "/wp-login.php", "/post?replytocom=5", "/print", "/login"];
    let blog = Site::new(|request| match &*request.path {
        "/robots.txt" | "/gone" => Reply::html("<title>Not found</title>").with_status(404),
        "/" => Reply::links(LISTED.iter().chain(&UNLISTED)),
        "/feed" => Reply::bytes("application/rss+xml", "<rss><channel><title>Feed</title></channel></rss>"),
        "/api/1" => Reply::bytes("application/json", "{}"),
        "/notes" => Reply::bytes("application/xml", "<notes/>"),
        "/moved" => Reply::redirect("/post"),
        "/print" => noindex_page("/post", ""),
        "/private-post" => noindex_page("/private-post", ""),
        "/untyped" => Reply::bytes("", "<html><title>Untyped</title>"),
        _ => Reply::html("<title>Page</title>"),
    });
    let staging = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::status(404),
        "/" => noindex_page("https://public.invalid/", "<a href=/draft>a</a> <a href=/wp-login.php>b</a>"),
        _ => noindex_page("https://public.invalid/published", ""),
    });
    let seine = Seine::new();
    // As seeds, these are fetched whatever the rules for links are.
    let seeds: Vec<String> = UNLISTED.iter().map(|path| blog.url(path)).collect();
    let rows = seine.crawl(&format!("{} {} {}", blog.url("/"), staging.url("/"), seeds.join(" ")));
    seine.run("export -o site.wacz").exits(0);

    // A WACZ stores its files as they are, so their lines can be read from it.
    let package = String::from_utf8_lossy(&fs::read(seine.path("site.wacz")).unwrap()).into_owned();
    let lines = package.lines().filter_map(|line| line.parse::<Value>().ok());
    let mut listed: Vec<String> = lines.filter_map(|page| Some(page.get("url")?.as_str()?.to_owned())).collect();
    let mut expected: Vec<String> = LISTED.iter().map(|path| blog.url(path)).collect();
    expected.extend([staging.url("/"), staging.url("/draft")]);
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
    assert_eq!(package.matches("WARC-Target-URI").count(), rows.all.len());
}
