//! Writing WARC 1.1 records, each a gzip member of its own.
//!
//! Nothing is compressed here. A body is already compressed, by its server or by the fetcher, and the
//! headers around it go into stored deflate blocks.

use std::io::Write;

use jiff::Timestamp;
use seine_content::body::{GZIP_HEADER, OpenBlocks, open_blocks};
use seine_content::rendered::DOM_TYPE;
use seine_model::job::JobId;
use seine_model::message::{Body, Page};
use seine_model::row::{Original, Truncation};
use seine_model::url::{self, Kind};
use seine_model::{AGENT, VERSION};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

const HTTP_RESPONSE: &str = "application/http; msgtype=response";
const REVISIT_PROFILES: &str = "http://netpreserve.org/warc/1.1/revisit/";
const RECORD_END: &[u8] = b"\r\n\r\n";

pub(crate) fn write_warcinfo(out: &mut Vec<u8>, job: &JobId, file_name: &str) {
    let block =
        format!("software: {AGENT}/{VERSION}\r\nformat: WARC File Format 1.1\r\nisPartOf: {job}\r\nrobots: obey\r\n");
    let fields = [("WARC-Filename", file_name), ("Content-Type", "application/warc-fields")];
    let mut member = GzipMember::begin(out);
    member.store(&warc_head("warcinfo", file_name, Timestamp::now(), &fields, block.len()));
    member.store(block.as_bytes());
    member.end();
}

/// WARC 1.1, 6.7. A 304 gets no block, since replay tools would serve its status with the original's body.
fn write_revisit(out: &mut Vec<u8>, page: &Page, original: &Original) {
    let (profile, block) = match page.facts.status {
        304 => ("server-not-modified", Vec::new()),
        _ => ("identical-payload-digest", http_head(page, page.facts.bytes as usize)),
    };
    let profile = format!("{REVISIT_PROFILES}{profile}");
    let date = format!("{:.3}", original.fetched_at);
    let mut fields = vec![
        ("WARC-Target-URI", url::without_fragment(&page.url)),
        ("WARC-Profile", &profile),
        ("WARC-Refers-To-Target-URI", url::without_fragment(&page.url)),
        ("WARC-Refers-To-Date", &date),
        ("WARC-Payload-Digest", &page.facts.digest),
    ];
    if !block.is_empty() {
        fields.push(("Content-Type", HTTP_RESPONSE));
    }
    let mut member = GzipMember::begin(out);
    member.store(&warc_head("revisit", &page.capture, page.fetched_at, &fields, block.len()));
    member.store(&block);
    member.end();
}

pub(crate) fn write_response(out: &mut Vec<u8>, page: &Page) {
    if let Some(original) = &page.facts.original {
        return write_revisit(out, page, original);
    }
    let payload_length = payload_length(&page.body);
    let http_head = http_head(page, payload_length);

    let ip = page.facts.ip.map(|ip| ip.to_string());
    let mut fields = vec![
        ("WARC-Target-URI", url::without_fragment(&page.url)),
        ("WARC-Protocol", &page.facts.protocol),
        ("WARC-Payload-Digest", &page.facts.digest),
        ("Content-Type", HTTP_RESPONSE),
    ];
    if let Some(ip) = &ip {
        fields.push(("WARC-IP-Address", ip));
    }
    let identified_type = seine_content::identified_type(page);
    if let Some(identified_type) = &identified_type {
        fields.push(("WARC-Identified-Payload-Type", identified_type));
    }
    if page.lineage.kind == Kind::Link {
        fields.push(("WARC-Truncated", "unspecified"));
    } else if let Some(truncation) = page.facts.truncated {
        fields.push(("WARC-Truncated", truncation_name(truncation)));
    }
    let mut head = warc_head("response", &page.capture, page.fetched_at, &fields, http_head.len() + payload_length);
    head.extend(http_head);
    write_record(out, &head, &page.body);
}

/// WARC 1.1, 6.8: a rendered page's DOM, without any HTTP head. Its URL keeps the route that it shows.
pub(crate) fn write_conversion(out: &mut Vec<u8>, page: &Page) {
    let response_id = record_id(&page.capture);
    let fields = [
        ("WARC-Target-URI", page.url.as_str()),
        ("WARC-Refers-To", &response_id),
        ("WARC-Block-Digest", &page.facts.digest),
        ("Content-Type", DOM_TYPE),
    ];
    let name = format!("{} {}", page.capture, page.facts.digest);
    write_record(
        out,
        &warc_head("conversion", &name, page.fetched_at, &fields, payload_length(&page.body)),
        &page.body,
    );
}

fn packed_blocks(body: &Body) -> Option<OpenBlocks<'_>> {
    if body.packed { open_blocks(body) } else { None }
}

fn payload_length(body: &Body) -> usize {
    packed_blocks(body).map_or(body.data.len(), |blocks| blocks.length as usize)
}

fn write_record(out: &mut Vec<u8>, heads: &[u8], body: &Body) {
    let mut member = GzipMember::begin(out);
    member.store(heads);
    match packed_blocks(body) {
        Some(blocks) => member.splice(&blocks),
        None => member.store(&body.data),
    }
    member.end();
}

/// It follows from `name`, so a capture that is stored twice has one id.
fn record_id(name: &str) -> String {
    format!("<urn:uuid:{}>", Uuid::new_v8(xxh3_128(name.as_bytes()).to_be_bytes()))
}

fn truncation_name(truncation: Truncation) -> &'static str {
    match truncation {
        Truncation::Length => "length",
        Truncation::Time | Truncation::Stall => "time",
        Truncation::Disconnect => "disconnect",
    }
}

fn warc_head(kind: &str, name: &str, date: Timestamp, fields: &[(&str, &str)], block_length: usize) -> Vec<u8> {
    let id = record_id(name);
    let mut head = Vec::with_capacity(2048);
    // Writing to a Vec cannot fail.
    write!(head, "WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {id}\r\nWARC-Date: {date:.3}\r\n").ok();
    for (name, value) in fields {
        write_field(&mut head, name, value.as_bytes());
    }
    write!(head, "Content-Length: {block_length}\r\n\r\n").ok();
    head
}

/// The head as HTTP/1.1 whatever the protocol was, since replay tools accept nothing else, and with framing
/// that fits the stored body.
fn http_head(page: &Page, payload_length: usize) -> Vec<u8> {
    let status = page.facts.status;
    let length = payload_length.to_string();
    let phrase = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    let mut head = format!("HTTP/1.1 {status} {}\r\n", phrase.unwrap_or("Unknown")).into_bytes();
    for (name, value) in &page.headers {
        match name.as_str() {
            "content-length" if value == length.as_bytes() => {}
            "content-length" | "transfer-encoding" => write_field(&mut head, &format!("x-archive-orig-{name}"), value),
            "set-cookie" if page.has_secret_cookies => write_field(&mut head, name, &without_value(value)),
            _ => write_field(&mut head, name, value),
        }
    }
    write_field(&mut head, "content-length", length.as_bytes());
    head.extend(b"\r\n");
    head
}

/// A `Set-Cookie` with its name and its attributes. Without a `=`, all before the attributes is the value.
fn without_value(set_cookie: &[u8]) -> Vec<u8> {
    let (pair, attributes) =
        set_cookie.split_at(set_cookie.iter().position(|&byte| byte == b';').unwrap_or(set_cookie.len()));
    let name_end = pair.iter().position(|&byte| byte == b'=').map_or(0, |at| at + 1);
    [&pair[..name_end], attributes].concat()
}

fn write_field(head: &mut Vec<u8>, name: &str, value: &[u8]) {
    for piece in [name.as_bytes(), b": ", value, b"\r\n"] {
        head.extend_from_slice(piece);
    }
}

/// One gzip member (RFC 1952), put together from deflate blocks (RFC 1951).
struct GzipMember<'a> {
    out: &'a mut Vec<u8>,
    crc: crc32fast::Hasher,
    length: u32,
}

impl<'a> GzipMember<'a> {
    fn begin(out: &'a mut Vec<u8>) -> Self {
        out.extend(GZIP_HEADER);
        Self { out, crc: crc32fast::Hasher::new(), length: 0 }
    }

    /// Adds bytes without compressing them.
    fn store(&mut self, bytes: &[u8]) {
        for block in bytes.chunks(usize::from(u16::MAX)) {
            self.stored_block(block, false);
        }
    }

    fn stored_block(&mut self, block: &[u8], is_last: bool) {
        let length = block.len() as u16;
        self.out.push(is_last.into());
        self.out.extend(length.to_le_bytes());
        self.out.extend((!length).to_le_bytes());
        self.out.extend_from_slice(block);
        self.crc.update(block);
        self.length = self.length.wrapping_add(length.into());
    }

    /// Adds deflate blocks that are compressed already.
    fn splice(&mut self, blocks: &OpenBlocks) {
        self.out.extend_from_slice(blocks.blocks);
        self.crc.combine(&crc32fast::Hasher::new_with_initial_len(blocks.crc, blocks.length.into()));
        self.length = self.length.wrapping_add(blocks.length);
    }

    fn end(mut self) {
        self.stored_block(RECORD_END, true);
        self.out.extend(self.crc.finalize().to_le_bytes());
        self.out.extend(self.length.to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use bytes::Bytes;
    use seine_content::body::digest;
    use seine_model::row::ResponseFacts;
    use seine_model::url::Lineage;

    use super::*;

    fn record(payload: &[u8], encoded: bool, headers: &[(&str, &'static str)]) -> String {
        let page = Page {
            rendering: None,
            job: JobId::generate(Timestamp::UNIX_EPOCH),
            capture: "0-a.0".into(),
            url: "https://example.com/".into(),
            lineage: Lineage::seed(false),
            fetched_at: Timestamp::UNIX_EPOCH,
            facts: ResponseFacts {
                status: 200,
                protocol: "h2".into(),
                ip: None,
                content_type: None,
                bytes: payload.len() as u64,
                digest: digest(payload),
                truncated: None,
                ttfb_ms: None,
                connection: None,
                validators: Default::default(),
                original: None,
            },
            headers: headers.iter().map(|(name, value)| (name.to_string(), Bytes::from(*value))).collect(),
            body: seine_content::body::wrap(Bytes::copy_from_slice(payload), encoded.then_some("gzip")),
            extract: None,
            extract_rules: None,
            cookies_hash: None,
            has_secret_cookies: false,
        };
        let mut member = Vec::new();
        let mut text = String::new();
        write_response(&mut member, &page);
        flate2::read::GzDecoder::new(&member[..]).read_to_string(&mut text).unwrap();
        text
    }

    #[test]
    fn a_packed_body_gives_the_same_record_as_a_stored_one() {
        let payload = "0123456789".repeat(20_000);
        let stored = record(payload.as_bytes(), true, &[]);
        assert!(stored.ends_with(&format!("content-length: 200000\r\n\r\n{payload}\r\n\r\n")));
        assert_eq!(record(payload.as_bytes(), false, &[]), stored);
    }

    #[test]
    fn the_framing_fits_the_stored_body() {
        let text = record(b"abc", false, &[("transfer-encoding", "chunked"), ("content-length", "9")]);
        let block = "HTTP/1.1 200 OK\r\nx-archive-orig-transfer-encoding: chunked\r\n\
                     x-archive-orig-content-length: 9\r\ncontent-length: 3\r\n\r\nabc";
        assert!(text.ends_with(&format!("Content-Length: {}\r\n\r\n{block}\r\n\r\n", block.len())), "{text}");
        assert!(text.contains("WARC-Protocol: h2\r\n") && text.contains("WARC-Date: 1970-01-01T00:00:00.000Z\r\n"));
    }
}
