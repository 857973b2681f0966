//! Reports for build servers and for handing over.

use std::process::Command;

use seine_testweb::{Reply, Site};
use serde_json::{Value, json};

use crate::harness::*;

const HOSTILE: &str = "]]>&lt;script>alert('x')&lt;/script>\" \x01&#xffff;";

fn crawled() -> (Site, Seine) {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html(format!("<a href=/a>a</a><a href=\"/gone?a=1&b='\">{HOSTILE}</a><a href=/lost>lost</a>")),
        "/a" => Reply::html("<a href=/lost>javascript:alert(1)</a>"),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    seine.crawl(&format!("--name shop {}", site.url("/")));
    (site, seine)
}

/// The counts of the suite, and each test's name and failure, as Python's XML parser reads them.
fn junit(seine: &Seine, report: &str, exit: i32) -> Value {
    seine.run(&format!("report {report} --fail-on-findings -o junit.xml")).exits(exit);
    let script = "import json, sys, xml.etree.ElementTree as xml\n\
        suite = xml.parse(sys.argv[1]).find('testsuite')\n\
        cases = [[case.get('name'), case.findtext('failure')] for case in suite]\n\
        print(json.dumps([suite.get('tests'), suite.get('failures'), cases]))";
    let read = Process::spawn(Command::new("python3").args(["-c", script]).arg(seine.path("junit.xml")));
    serde_json::from_str(&read.finish().exits(0).stdout).unwrap()
}

#[test]
fn findings_fail_a_build_and_are_its_failed_tests() {
    let (site, host) = crawled();
    let api = Api::serve(&host);
    for seine in [&host, &api.user()] {
        let broken = junit(seine, "broken", 3);
        assert_eq!((&broken[0], &broken[1], &broken[2][1][0]), (&json!("2"), &json!("2"), &json!(site.url("/lost"))));
        assert!(
            broken[2][0][1].as_str().unwrap().contains("anchor_text: ]]><script>alert('x')</script>\""),
            "{broken}"
        );
        assert_eq!(broken[2][1][1].as_str().unwrap().lines().count(), 2);
        assert_eq!(junit(seine, "redirects", 0), json!(["1", "0", [["nothing to report", null]]]));
        assert_eq!(junit(seine, "links", 0), json!(["2", "0", [[site.url("/"), null], [site.url("/a"), null]]]));
        seine.run("report broken").exits(0);
        seine.run("report seo --limit 1 --fail-on-findings").exits(3);
    }
}

#[test]
fn a_page_needs_no_other_file_and_keeps_a_sites_text_as_text() {
    let (site, seine) = crawled();
    seine.run("report broken -o broken.html").exits(0);
    let page = std::fs::read_to_string(seine.path("broken.html")).unwrap();
    for wanted in ["<title>Broken: shop</title>", "&lt;script&gt;alert(&apos;x&apos;)", "<p>3 lines.</p>"] {
        assert!(page.contains(wanted), "`{wanted}` is not in {page}");
    }
    assert!(["<script", "src=", "<link", "url(", "\x01"].iter().all(|unwanted| !page.contains(unwanted)), "{page}");
    assert!(page.split("href=\"").skip(1).all(|rest| rest.starts_with(&site.url("/"))), "{page}");

    let console = Console::serve(&seine);
    console.shows("/", &["2 broken"]);
    console.shows("/jobs/shop/reports/seo", &["SEO", "missing_title", "Download as a page"]);
    let download = console.get("/jobs/shop/reports/broken/download?format=html");
    assert_eq!(download.header("content-disposition"), Some("attachment; filename=\"broken.html\""));
    assert_eq!(download.text, page);
}
