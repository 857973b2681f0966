//! HTTP, TLS and DNS from servers that break the rules, or are set up badly.

mod certificates;
mod framing;
mod own_network;
mod second_requests;
mod tls;

use seine_testweb::{RawReply, Reply, Request, Then};

use crate::harness::*;

const PAGE: &str = "<title>Whole</title><p>one two three one two three one two three one two three one two three</p>";

/// `head` is what comes before the empty line.
fn raw(head: &str, body: impl AsRef<[u8]>, then: Then) -> RawReply {
    RawReply { bytes: [head.as_bytes(), b"\r\n\r\n", body.as_ref()].concat(), then }
}

/// A 200 with HTML, and these further headers.
fn html(headers: &str, body: impl AsRef<[u8]>, then: Then) -> RawReply {
    raw(format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{headers}").trim_end(), body, then)
}

fn sound(body: &str) -> RawReply {
    html(&format!("Content-Length: {}", body.len()), body, Then::StayOpen)
}

/// A site with nothing wrong in its HTTP/1.1, whose front page links to two more.
fn three_pages(request: &Request) -> RawReply {
    sound(if request.path == "/" { "<a href=/1>1</a> <a href=/2>2</a>" } else { PAGE })
}

fn gzip(text: &str) -> Vec<u8> {
    Reply::html(text).gzip().body
}

#[track_caller]
fn assert_is_the_whole_page(rows: &Rows, url: &str) {
    let row = rows.row(url);
    assert_eq!(rows.verdict(url), ("fetched", ""), "{row}");
    assert!(row["truncated"] == false && row["title"] == "Whole", "{row}");
    let WarcRecord { heads, payload } = rows.record(url);
    assert_eq!(heads.matches("\r\ncontent-length: ").count(), 1, "{heads}");
    assert!(heads.contains(&format!("\r\ncontent-length: {}\r\n", payload.len())), "{heads}");
    assert!(!heads.contains("\r\ntransfer-encoding") && !heads.contains("WARC-Truncated"), "{heads}");
    assert!(payload == PAGE.as_bytes() || heads.contains("\r\ncontent-encoding"), "{}", payload.escape_ascii());
}
