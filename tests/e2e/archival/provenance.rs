//! What the records say of how they were made.

use seine_testweb::{Reply, Site};
use serde_json::Value;

use super::{checked_by_other_tools, records_in};
use crate::harness::*;

fn site() -> Site {
    Site::new(|request| match &*request.path {
        "/" if request.header("if-none-match").is_some() => Reply::status(304),
        "/" => Reply::links(["/plain", "/coded"]).header("etag", "\"1\"").header("set-cookie", "session=hunter2"),
        "/plain" => Reply::html("<p>words</p>".repeat(500)),
        "/coded" => Reply::html("<p>words</p>".repeat(500)).gzip(),
        _ => Reply::status(404),
    })
}

fn segment(rows: &Rows, url: &str) -> std::path::PathBuf {
    rows.archive.join(rows.row(url)["warc_file"].as_str().unwrap())
}

#[test]
fn each_response_has_its_request_without_secrets() {
    let site = site();
    let seine = Seine::new().set("job.description", "The town hall,\nbefore the election");
    let flags = "--archival --operator Library --contact a@example.org --user ada:hunter2 -H X-Key:hunter2";
    let rows = seine.crawl(&format!("{flags} {}", site.url("/")));
    let file = segment(&rows, &site.url("/"));
    let records = records_in(&file);
    assert_eq!((checked_by_other_tools(&file), records.len()), (9, 9));

    let warcinfo = &records[0];
    let agent = site.requests()[0].header("user-agent").unwrap().to_owned();
    let agent_line = format!("http-header-user-agent: {agent}");
    for line in ["robots: obey", &agent_line, "operator: Library", "description: The town hall, before the election"] {
        assert!(warcinfo.0.contains(&format!("\r\n{line}\r\n")), "{}", warcinfo.0);
    }
    let options = warcinfo.0.lines().find_map(|line| line.strip_prefix("seine-options: ")).unwrap();
    assert_eq!(options.parse::<Value>().unwrap(), rows.status["options"]);

    for [response, request] in records[1..].as_chunks().0 {
        assert!(response.is("response") && request.is("request"));
        assert_eq!(request.field("WARC-Concurrent-To"), response.field("WARC-Record-ID"));
        let path = request.field("WARC-Target-URI").unwrap().replace(&site.url(""), "");
        assert!(request.0.contains(&format!("\r\n\r\nGET {path} HTTP/1.1\r\nHost: {}\r\n", site.address())));
        assert!(request.0.contains(&format!("\r\nUser-Agent: {agent}\r\n")));
        for record in [response, request] {
            assert_eq!(record.field("WARC-Warcinfo-ID"), warcinfo.field("WARC-Record-ID"));
            assert!(record.field("WARC-Block-Digest").is_some());
            assert!(
                !["hunter2", "Authorization", "\nCookie"].iter().any(|secret| record.0.contains(secret)),
                "{}",
                record.0
            );
        }
    }
    let sent = &site.requests_for("/plain")[0];
    assert!(["authorization", "cookie", "x-key"].iter().all(|name| sent.header(name).is_some()));
}

#[test]
fn a_revisit_names_its_original_also_after_another_revisit() {
    let site = site();
    let seine = Seine::new();
    let first = seine.crawl(&format!("--name first {}", site.url("/")));
    let originals = records_in(&segment(&first, &site.url("/")));
    assert!(originals[0].0.contains("seine-options: {") && !originals.iter().any(|record| record.is("request")));

    for flags in ["--name second --since-job first", "--archival --since-job second"] {
        let rows = seine.crawl(&format!("{flags} {}", site.url("/")));
        let file = segment(&rows, &site.url("/"));
        checked_by_other_tools(&file);
        let records = records_in(&file);
        let revisits: Vec<_> = records.iter().filter(|record| record.is("revisit")).collect();
        assert_eq!(revisits.len(), 3);
        for revisit in revisits {
            let original = originals.iter().find(|it| it.field("WARC-Target-URI") == revisit.field("WARC-Target-URI"));
            assert_eq!(revisit.field("WARC-Refers-To"), original.unwrap().field("WARC-Record-ID"));
            assert_eq!(revisit.field("WARC-Warcinfo-ID"), records[0].field("WARC-Record-ID"));
        }
    }
}
