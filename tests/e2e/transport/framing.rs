//! Heads and lengths that are wrong. Each case has a site of its own, since what a site needs is remembered.

use std::io::Read;

use flate2::Compression;
use flate2::read::ZlibEncoder;
use seine_testweb::Then::{Close, Later, Reset, StayOpen};
use seine_testweb::{RawReply, RawSite, Reply, Site, Then, new_address};

use super::certificates::Certificates;
use super::{PAGE, assert_is_the_whole_page, gzip, html, raw, sound};
use crate::archive::assert_other_tools_accept;
use crate::harness::*;

const CHUNKED: &str = "Transfer-Encoding: chunked";

fn site_with(front_page: RawReply) -> RawSite {
    RawSite::new(move |request| if request.path == "/" { front_page.clone() } else { sound(PAGE) })
}

fn seeds<'a>(sites: impl IntoIterator<Item = &'a RawSite>) -> String {
    sites.into_iter().map(|site| site.url("/ ")).collect()
}

fn length(bytes: usize) -> String {
    format!("Content-Length: {bytes}")
}

fn gzipped(headers: &str, body: &[u8], then: Then) -> RawReply {
    html(&format!("Content-Encoding: gzip\r\n{headers}"), body, then)
}

/// The page in one chunk, with `ending` after each line.
fn chunks(ending: &str) -> String {
    format!("{:x}{ending}{PAGE}{ending}0{ending}{ending}", PAGE.len())
}

fn with_status_line(line: &str) -> RawReply {
    raw(&format!("{line}\r\nContent-Type: text/html\r\n{}", length(PAGE.len())), PAGE, StayOpen)
}

#[test]
fn a_whole_body_is_taken_in_one_request_whatever_its_framing_says() {
    let true_length = length(PAGE.len());
    let packed = gzip(PAGE);
    let mut zlib = Vec::new();
    ZlibEncoder::new(PAGE.as_bytes(), Compression::best()).read_to_end(&mut zlib).unwrap();
    assert!(packed.len() < PAGE.len());
    let one_chunk = [format!("{:x}\r\n", packed.len()).as_bytes(), &packed, b"\r\n"].concat();
    let first_member = gzip("<!-- first -->");
    let after_a_pause = Later(ms(1500), Box::new(RawReply { bytes: packed.clone(), then: StayOpen }));
    let bare_lines = format!("HTTP/1.1 200 OK\nContent-Type: text/html\n{true_length}\n\n{PAGE}");

    let pages = [
        gzipped(&true_length, &packed, Close),
        gzipped(&true_length, &packed, StayOpen),
        gzipped(&length(5000), &packed, StayOpen),
        gzipped(&length(5000), &packed, Close),
        gzipped(CHUNKED, &one_chunk, Close),
        gzipped("", &packed, Close),
        gzipped(&length(first_member.len() + packed.len()), &first_member, after_a_pause),
        html(&format!("Content-Encoding: deflate\r\n{true_length}"), &zlib, Close),
        html(&format!("{true_length}\r\n{true_length}"), PAGE, StayOpen),
        html(&format!("{true_length}, {}", PAGE.len()), PAGE, StayOpen),
        html(&true_length, format!("{PAGE}and more"), StayOpen),
        html(&format!("Content-Length: 3\r\n{CHUNKED}"), chunks("\r\n"), StayOpen),
        html(CHUNKED, chunks("\r\n").replacen("\r\n", "  \r\n", 1), StayOpen),
        html("Content-Length: 9223372036854775808", PAGE, Close),
        RawReply { bytes: bare_lines.into(), then: StayOpen },
        with_status_line("\r\n\r\nHTTP/1.1 200"),
        with_status_line("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK"),
    ];
    let redirect = "HTTP/1.1 301 Moved\r\nLocation: /moved";
    let bodiless = [
        (301, raw(&format!("{redirect}\r\nContent-Length: 178"), "", Close)),
        (301, raw(&format!("{redirect}\r\nContent-Length: 178"), "", StayOpen)),
        (301, raw(redirect, "", StayOpen)),
        (404, raw("HTTP/1.1 404 Not Found\r\nContent-Length: 178", "", Close)),
        (410, raw("HTTP/1.1 410 Gone\r\nContent-Length: 178", "", StayOpen)),
        (204, raw("HTTP/1.1 204 No Content\r\nContent-Length: 178", "", StayOpen)),
    ];
    let pages = pages.map(site_with);
    let bodiless = bodiless.map(|(status, reply)| (status, site_with(reply)));
    let all: Vec<&RawSite> = pages.iter().chain(bodiless.iter().map(|(_, site)| site)).collect();
    // A body that waited for its deadline would outlast the test's patience.
    let seine = Seine::new().set("fetcher.timeout", "1h");
    let rows = seine.crawl(&seeds(all.clone()));

    for (case, site) in all.iter().enumerate() {
        assert_eq!((site.count("/"), rows.verdict(&site.url("/"))), (1, ("fetched", "")), "case {case}");
    }
    for site in &pages {
        assert_is_the_whole_page(&rows, &site.url("/"));
    }
    for (status, site) in &bodiless {
        assert_eq!(rows.row(&site.url("/"))["status"], *status);
        assert_eq!(site.count("/moved"), usize::from(*status == 301));
    }
    assert_other_tools_accept(&rows);
}

#[test]
fn a_close_without_close_notify_ends_a_body_that_has_no_length() {
    let certificates = Certificates::new();
    let ip = new_address();
    let site = RawSite::at(ip, Some(certificates.leaf(ip, "root", None)), |request| match &*request.path {
        "/robots.txt" => raw("HTTP/1.0 200 OK", "User-agent: *\nDisallow: /private", Close),
        "/gzip" => gzipped("", &gzip(PAGE), Close),
        "/cut-gzip" => gzipped("", &gzip(PAGE)[..30], Close),
        "/short" => html(&length(5000), PAGE, Close),
        _ => html("", PAGE, Close),
    });
    let seine = certificates.trusted_by_seine(&["root"]).set("politeness.retries", "1");
    let rows = seine.crawl(&["/", "/gzip", "/cut-gzip", "/short", "/private"].map(|path| site.url(path)).join(" "));

    assert_eq!(["/robots.txt", "/", "/gzip", "/private"].map(|path| site.count(path)), [1, 1, 1, 0]);
    assert_is_the_whole_page(&rows, &site.url("/"));
    assert_is_the_whole_page(&rows, &site.url("/gzip"));
    for path in ["/cut-gzip", "/short"] {
        assert_eq!((site.count(path), rows.verdict(&site.url(path))), (2, ("fetched", "truncated")), "{path}");
    }
}

#[test]
fn what_hyper_refuses_is_read_in_a_second_request() {
    let old_head = format!("HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n{CHUNKED}");
    let sites = [
        html("Content-Length: -1", PAGE, Close),
        html("Content-Length: -1", PAGE, StayOpen),
        html("Content-Length: unknown", PAGE, Close),
        html("Content-Length:", PAGE, Close),
        html("Content-Length: 18446744073709551615", PAGE, Close),
        html("Content-Length: 99999999999999999999999", PAGE, Close),
        html(&format!("Transfer-Encoding: identity\r\n{}", length(PAGE.len())), PAGE, StayOpen),
        html(CHUNKED, chunks("\n"), StayOpen),
        raw(&old_head, chunks("\r\n"), Close),
        raw(&old_head, PAGE, Close),
        with_status_line("HTTP/1.1  200  OK"),
        with_status_line("http/1.1 200 ok"),
        with_status_line("HTTP/2 200"),
        with_status_line("\u{feff}HTTP/1.1 200 OK"),
        with_status_line("HTTP/1.1  100 Continue\r\n\r\nHTTP/1.1 200 OK"),
    ];
    let sites = sites.map(site_with);
    let seine = Seine::new().set("politeness.retries", "0");
    let rows = seine.crawl(&seeds(&sites));

    for (case, site) in sites.iter().enumerate() {
        assert_is_the_whole_page(&rows, &site.url("/"));
        let row = rows.row(&site.url("/"));
        assert_eq!((site.count("/"), &row["attempts"]), (2, &2.into()), "case {case}");
        assert_eq!((&row["status"], &row["ip"]), (&200.into(), &site.address.ip().to_string().into()));
        let requests = site.requests();
        for name in ["host", "user-agent", "accept-encoding"] {
            assert_eq!(requests[1].header(name), requests[2].header(name));
        }
    }
    assert_other_tools_accept(&rows);
}

#[test]
fn a_cut_body_is_retried_and_flagged_and_the_limits_hold_in_both_clients() {
    const CUT: (&str, &str) = ("fetched", "truncated");
    let packed = gzip(PAGE);
    let cases = [
        (html(&length(5000), PAGE, Close), 2, CUT),
        (html(&length(5000), "", Close), 2, CUT),
        (html("", PAGE, Reset), 2, CUT),
        (html(CHUNKED, "5\r\nhello\r\n", Close), 2, CUT),
        (html(CHUNKED, "50\r\nhello", Close), 2, CUT),
        (gzipped(&length(PAGE.len()), &packed[..packed.len() - 4], Close), 2, CUT),
        (gzipped("", &packed[..30], Close), 2, CUT),
        (html(&length(5000), PAGE, Later(PATIENCE, Box::new(sound("")))), 2, CUT),
        (html("", "a".repeat(5000), Close), 1, CUT),
        (html(&"A: b\r\n".repeat(501), PAGE, Close), 1, ("failed", "header_limit")),
        (html(&format!("A: {}", "b".repeat(300_000)), PAGE, Close), 1, ("failed", "header_limit")),
    ];
    let mut sites = Vec::new();
    for (reply, requests, verdict) in cases {
        let odd_robots_txt = with_status_line("HTTP/1.1  404 Not Found");
        let front_page = reply.clone();
        let lenient =
            RawSite::new(move |request| if request.path == "/" { front_page.clone() } else { odd_robots_txt.clone() });
        sites.push((lenient, requests, verdict));
        sites.push((site_with(reply), requests, verdict));
    }
    // The second request comes on top of the retry.
    sites.push((site_with(html("Content-Length: 3\r\nContent-Length: 4", PAGE, Close)), 3, ("failed", "connection")));
    sites.push((site_with(raw("SSH-2.0-OpenSSH", "", Close)), 3, ("failed", "connection")));
    sites.push((site_with(html(CHUNKED, "5\r\nhello\r\nnonsense\r\n", Close)), 3, CUT));

    let seine =
        Seine::new().set("politeness.retries", "1").set("fetcher.timeout", "4s").set("fetcher.max_body", "4KiB");
    let rows = seine.crawl(&seeds(sites.iter().map(|(site, ..)| site)));
    for (case, (site, requests, verdict)) in sites.iter().enumerate() {
        assert_eq!((site.count("/"), rows.verdict(&site.url("/"))), (*requests, *verdict), "case {case}");
    }
    assert_other_tools_accept(&rows);
}

#[test]
fn timeouts_that_come_as_statuses_are_retried() {
    let statuses = [408, 520, 521, 522, 523, 524];
    let sites = statuses.map(|status| {
        Site::new(move |request| match (&*request.path, request.repeat) {
            ("/tls", _) => Reply::status(525),
            (_, 0) => Reply::status(status),
            ("/robots.txt", _) => Reply::text("User-agent: *\nDisallow: /private"),
            _ => Reply::links(["/private", "/tls"]),
        })
    });
    Seine::new().crawl(&sites.each_ref().map(|site| site.url("/")).join(" "));
    for (status, site) in statuses.iter().zip(&sites) {
        assert_eq!(site.pages(), ["/", "/", "/tls"], "{status}");
    }
}
