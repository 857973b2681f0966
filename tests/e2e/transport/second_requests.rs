//! The way from the strict client to the lenient one: from HTTP/2, at the domain's pace, and through a proxy.

use std::collections::BTreeSet;

use seine_testweb::{Proxy, RawReply, RawSite, Reply, Request, Site, Then, Tls, new_address};
use serde_json::Value;

use super::certificates::Certificates;
use super::{PAGE, assert_is_the_whole_page, gzip, html, three_pages};
use crate::harness::*;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const GOAWAY: u8 = 7;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const HTTP_1_1_REQUIRED: u8 = 13;

/// RFC 9113, 4.1.
fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Vec<u8> {
    [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream], payload].concat()
}

/// A 200 with these headers as literals (RFC 7541, 6.2.2).
fn http2_response(headers: &[(&str, &str)], body: &[u8]) -> Vec<u8> {
    let mut block = vec![0x88];
    for (name, value) in headers {
        block.extend([&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat());
    }
    [frame(HEADERS, END_HEADERS, 1, &block), frame(DATA, END_STREAM, 1, body)].concat()
}

fn without_lengths(request: &Request) -> RawReply {
    let body = if request.path == "/" { "<a href=/1>1</a> <a href=/2>2</a>" } else { PAGE };
    html("Content-Length: -1", body, Then::Close)
}

#[test]
fn an_origin_whose_http2_fails_gets_http1_from_then_on() {
    let certificates = Certificates::new();
    let answers = [
        frame(RST_STREAM, 0, 1, &[0, 0, 0, HTTP_1_1_REQUIRED]),
        frame(GOAWAY, 0, 0, &[0, 0, 0, 0, 0, 0, 0, HTTP_1_1_REQUIRED]),
        http2_response(&[("upgrade", "h2,h2c")], b"page"),
        http2_response(&[("connection", "keep-alive")], b"page"),
        http2_response(&[("content-length", "5000"), ("content-encoding", "gzip")], &gzip(PAGE)),
        b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec(),
    ];
    let sites = answers.map(|bytes| {
        let ip = new_address();
        let tls = Tls { offers_http2: true, ..certificates.leaf(ip, "root", None) };
        let over_http2 = RawReply { bytes, then: Then::StayOpen };
        RawSite::at(
            ip,
            Some(tls),
            move |request| if request.is_http2 { over_http2.clone() } else { three_pages(request) },
        )
    });
    let seine = certificates.trusted_by_seine(&["root"]).set("politeness.retries", "0");
    let rows = seine.crawl(&sites.each_ref().map(|site| site.url("/")).join(" "));

    for (case, site) in sites.iter().enumerate() {
        let requests = site.requests();
        let protocols: Vec<bool> = requests.iter().map(|request| request.is_http2).collect();
        assert_eq!(protocols, [true, false, false, false, false], "case {case}: {:#?}", rows.all);
        assert_is_the_whole_page(&rows, &site.url("/2"));
        assert_eq!(rows.row(&site.url("/2"))["protocol"], "http/1.1");
        assert_eq!(requests[3].connection, requests[4].connection, "a visit keeps its connection");
    }
}

#[test]
fn a_second_request_keeps_the_delay_and_is_reported_on_any_replica() {
    // The delay is longer than a visit may last.
    let deployment = Deployment::new(Seine::new().set("politeness.retries", "0").set("scheduler.visit_time", "100ms"));
    let _stages = (deployment.stages_but(""), deployment.stage("fetcher"), deployment.stage("fetcher"));
    let site = RawSite::new(without_lengths);
    let seine = &deployment.seine;
    seine.run(&format!("crawl --name odd --delay 300ms {}", site.url("/"))).exits(0);

    let rows = seine.rows("odd");
    assert_eq!(rows.paths(), ["/", "/1", "/2"]);
    let requests = site.requests();
    assert!((5..=7).contains(&requests.len()), "each replica learns once at most: {requests:#?}");
    assert!(requests.windows(2).all(|pair| pair[1].arrived >= pair[0].arrived + ms(300)), "{requests:#?}");
    let attempts: u64 = rows.all.iter().map(|row| row["attempts"].as_u64().unwrap()).sum();
    assert_eq!(attempts, requests.len() as u64);
    let report = seine.run("report politeness odd --format jsonl").exits(0).stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!((&report["requests"], &report["too_soon"]), (&requests.len().into(), &0.into()));
}

#[test]
fn the_lenient_client_and_issuer_downloads_go_through_the_proxy() {
    let certificates = Certificates::new();
    certificates.authority("middle", Some("root"), None);
    let middle = certificates.read("middle.pem");
    let issuers = Site::new(move |_| Reply::bytes("application/pkix-cert", middle.clone()));
    let proxy = Proxy::start();
    for scheme in ["http", "socks5", "socks5h"] {
        let plain = RawSite::new(without_lengths);
        let old = certificates.site("middle", Some(&issuers.url("/middle")), Some("AES128-SHA"));
        let url = format!("{scheme}://user:secret@localhost:{}", proxy.port);
        let seine = certificates.trusted_by_seine(&["root"]).set("fetcher.proxy", &url);
        let rows = seine.crawl(&format!("{} {}", plain.url("/"), old.url("/")));

        assert_is_the_whole_page(&rows, &plain.url("/2"));
        assert_is_the_whole_page(&rows, &old.url("/2"));
        assert!(rows.all.iter().all(|row| row["ip"].is_null()));
        let expected = BTreeSet::from([plain.address, old.address, issuers.address()].map(|it| it.to_string()));
        assert_eq!(BTreeSet::from_iter(proxy.take_targets()), expected, "{scheme}");
        // The test's HTTP proxy passes this header on, and a SOCKS proxy must not be sent it.
        let has_password = |request: &Request| request.header("proxy-authorization").is_some();
        assert!(plain.requests().iter().all(|request| has_password(request) == (scheme == "http")));
        assert!(!old.requests().iter().any(has_password));
    }
}
