//! Several jobs in one export.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use seine_testweb::{Reply, Site};
use serde_json::Value;

use super::{checked_by_other_tools, records_in};
use crate::harness::*;

#[test]
fn a_patch_crawl_is_merged_in_every_format_from_the_archive_and_from_a_server() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", _) => Reply::html("<title>Home</title><link rel=stylesheet href=/s.css><a href=/news></a><p>Welcome"),
        ("/news", repeat) => Reply::html(format!("<title>News {repeat}</title><p>Nothing new")),
        ("/s.css", 1..) => Reply::bytes("text/css", "p { color: red }"),
        _ => Reply::status(404),
    });
    let host = Seine::new().set("job.extract", "markdown");
    host.crawl(&format!("--archival --name town --description Before {}", site.url("/")));
    host.crawl(&format!("--archival --name patch {} {}", site.url("/s.css"), site.url("/news")));
    let api = Api::serve(&host);
    let user = api.user();

    for seine in [&host, &user] {
        let export = |line: &str| seine.run(&format!("export patch town {line}")).exits(0).stdout;
        let rows = export("--kind page,asset --format csv --columns url,status,title").replace(&site.url(""), "");
        assert_eq!(BTreeSet::from_iter(rows.lines().skip(1)), ["/,200,Home", "/news,200,News 1", "/s.css,200,"].into());
        assert_eq!(export("--format cdxj --kind page,asset").lines().count(), 3);
        assert_eq!(export("--format sitemap").matches("<loc>").count(), 2);
        seine.run("export town patch town --format markdown -o texts").exits(0).says("2 files");

        export("--format folder -o copy");
        let copy = seine.path("copy").join(site.address().to_string().replace(':', "+"));
        assert_eq!(fs::read_to_string(copy.join("s.css")).unwrap(), "p { color: red }");
        assert!(fs::read_to_string(copy.join("news.html")).unwrap().contains("News 1"));

        export("--kind page,asset -o all.warc.gz");
        export("--kind page,asset -o all.warc");
        let records = records_in(&seine.path("all.warc.gz"));
        let kinds: Vec<_> = records.iter().map(|record| record.field("WARC-Type").unwrap()).collect();
        assert_eq!(kinds.join(" "), "warcinfo response request warcinfo response request response request");
        assert!(fs::read(seine.path("all.warc")).unwrap().starts_with(b"WARC/1.1\r\nWARC-Type: warcinfo"));
        assert_eq!([".warc", ".warc.gz"].map(|end| checked_by_other_tools(&seine.path(&format!("all{end}")))), [8, 8]);

        export("-o all.wacz");
        let mut validate = Command::new(variable("REPLAY_PYTHON").with_file_name("wacz"));
        let validated = Process::spawn(validate.args(["validate", "-f"]).arg(seine.path("all.wacz"))).finish();
        assert!(validated.exits(0).stdout.contains("Validation succeeded"));
        let package = String::from_utf8_lossy(&fs::read(seine.path("all.wacz")).unwrap()).into_owned();
        assert!(package.contains("\"title\": \"town\"") && package.contains("\"description\": \"Before\""));
        assert_eq!(package.matches("\"ts\":").count(), 2);

        seine.run("export town nothing").exits(1).says("nothing");
        seine.run("export town patch --follow").exits(2).says("one job");
        seine.run("export -o all.warc.zst").exits(2).says("FILE.warc.gz");
        seine.run("export --status 500 -o none.warc").exits(1).says("nothing to write");
    }
    let listed: Value = api.get("/v1/jobs/town/rows?kind=asset");
    assert_eq!(listed["rows"][0]["status"], 404);
}

#[test]
fn a_patch_replaces_what_was_cut_or_has_changed_and_says_what_it_has_lost() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", _) => {
            Reply::html("<link rel=stylesheet href=/s.css><img src=/i.png><a href=/long></a><a href=/news></a>")
        }
        ("/s.css", repeat) => Reply::bytes("text/css", format!("/* {repeat} */")),
        ("/long", _) => Reply::bytes("application/pdf", vec![b'x'; 20_000]),
        ("/news" | "/i.png", 0) => Reply::text("here"),
        _ => Reply::status(410),
    });
    let seine = Seine::new().set("fetcher.max_body", "10KB");
    seine.crawl(&format!("--assets --name first {}", site.url("/")));
    seine.run("export -o first.wacz").exits(0).says("only the start of 1 file");
    let urls = ["/s.css", "/news", "/i.png"].map(|path| site.url(path)).join(" ");
    seine.crawl(&format!("--name patch {urls}"));
    let merged = seine.run("export first patch --format csv --columns url,kind,status").exits(0);
    let rows = merged.says(&format!("An older job had content for 1 URL, such as {}", site.url("/news"))).stdout;
    assert!(rows.contains("/s.css,page,200") && !rows.contains("/s.css,asset"), "{rows}");
    assert!(rows.contains("/news,page,410") && rows.contains("/i.png,asset,200"), "{rows}");

    seine.run("replay links first --archival --allow-private").exits(0);
    assert!(!seine.run("export --merged -o whole.wacz").exits(0).stderr.contains("only the start"));
    assert_eq!(seine.rows("").row(&site.url("/long"))["bytes"], 20_000);
    assert_eq!(site.requests_for("/").len(), 1);

    seine.run("export --merged -o whole.warc.gz").exits(0);
    seine.run("replay pages --warc whole.warc.gz").exits(0);
    assert!(seine.run("verify").exits(0).stdout.contains("no flaw"));
}
