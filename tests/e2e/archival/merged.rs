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
        seine.run("export --status 500 -o none.warc").exits(1).says("cannot be empty");
    }
    let listed: Value = api.get("/v1/jobs/town/rows?kind=asset");
    assert_eq!(listed["rows"][0]["status"], 404);
}
