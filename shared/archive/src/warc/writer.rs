//! Writing WARC 1.1 records, each a gzip member of its own.

use std::io::Write;

use bytes::Bytes;
use jiff::Timestamp;
use seine_content::body::{self, Digester};
use seine_content::rendered::DOM_TYPE;
use seine_model::message::{Body, Page};
use seine_model::row::{Original, Truncation};
use seine_model::url::{self, Kind};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

use super::gzip_member::{BYTES_BEFORE_CONTENT, GzipMember, payload_length};
use super::warcinfo::Provenance;

const HTTP_REQUEST: &str = "application/http; msgtype=request";
const HTTP_RESPONSE: &str = "application/http; msgtype=response";
const REVISIT_PROFILES: &str = "http://netpreserve.org/warc/1.1/revisit/";

type Fields<'a> = Vec<(&'static str, &'a str)>;

/// Writes the records of one segment.
pub(super) struct RecordWriter {
    warcinfo_id: String,
    pub has_block_digests: bool,
}

/// What the HTTP head of a response is made from.
pub struct ResponseHead<'a> {
    pub status: u16,
    pub headers: &'a [(String, Bytes)],
    pub has_secret_cookies: bool,
    /// `None` if the head is written before that is known.
    pub payload_length: Option<u64>,
}

impl RecordWriter {
    /// Writes the segment's first record, its `warcinfo`.
    pub(super) fn begin(out: &mut Vec<u8>, path: &str, provenance: &Provenance) -> Self {
        let file_name = path.rsplit('/').next().unwrap_or_default();
        let writer = Self { warcinfo_id: record_id(file_name), has_block_digests: provenance.has_block_digests };
        let fields = vec![("WARC-Filename", file_name), ("Content-Type", "application/warc-fields")];
        writer.write_short(out, "warcinfo", file_name, Timestamp::now(), fields, provenance.fields.as_bytes());
        writer
    }

    pub(super) fn write_response(&self, out: &mut Vec<u8>, page: &Page) {
        if let Some(original) = &page.facts.original {
            return self.write_revisit(out, page, original);
        }
        let payload_length = payload_length(&page.body) as u64;
        let http_head = ResponseHead::of(page, payload_length).to_bytes();
        let block_digest = self.has_block_digests.then(|| block_digest(&http_head, &page.body));
        let mut heads = self.response_head(page, block_digest.as_deref(), http_head.len() as u64 + payload_length);
        heads.extend(http_head);
        write_record(out, &heads, &page.body);
    }

    /// The WARC head of a `response` record.
    pub(super) fn response_head(&self, page: &Page, block_digest: Option<&str>, block_length: u64) -> Vec<u8> {
        let ip = page.facts.ip.map(|ip| ip.to_string());
        let mut fields = vec![
            ("WARC-Target-URI", url::without_fragment(&page.url)),
            ("WARC-Warcinfo-ID", &self.warcinfo_id),
            ("WARC-Protocol", &page.facts.protocol),
            ("WARC-Payload-Digest", &page.facts.digest),
            ("Content-Type", HTTP_RESPONSE),
        ];
        if let Some(block_digest) = block_digest {
            fields.push(("WARC-Block-Digest", block_digest));
        }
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
        warc_head("response", &page.capture, page.fetched_at, &fields, block_length)
    }

    /// WARC 1.1, 6.7. A 304 gets no block, since replay tools would serve its status with the original's body.
    fn write_revisit(&self, out: &mut Vec<u8>, page: &Page, original: &Original) {
        let (profile, block) = match page.facts.status {
            304 => ("server-not-modified", Vec::new()),
            _ => ("identical-payload-digest", ResponseHead::of(page, page.facts.bytes).to_bytes()),
        };
        let profile = format!("{REVISIT_PROFILES}{profile}");
        let date = format!("{:.3}", original.fetched_at);
        let original_id = original.capture.as_deref().map(record_id);
        let mut fields = vec![
            ("WARC-Target-URI", url::without_fragment(&page.url)),
            ("WARC-Warcinfo-ID", &self.warcinfo_id),
            ("WARC-Profile", &profile),
            ("WARC-Refers-To-Target-URI", url::without_fragment(&page.url)),
            ("WARC-Refers-To-Date", &date),
            ("WARC-Payload-Digest", &page.facts.digest),
        ];
        if let Some(original_id) = &original_id {
            fields.push(("WARC-Refers-To", original_id));
        }
        if !block.is_empty() {
            fields.push(("Content-Type", HTTP_RESPONSE));
        }
        self.write_short(out, "revisit", &page.capture, page.fetched_at, fields, &block);
    }

    /// WARC 1.1, 6.5. It must come right after its response, since no index says where it is.
    pub(super) fn write_request(&self, out: &mut Vec<u8>, page: &Page) {
        let Some(request_head) = &page.request_head else { return };
        let response_id = record_id(&page.capture);
        let fields = vec![
            ("WARC-Target-URI", url::without_fragment(&page.url)),
            ("WARC-Warcinfo-ID", &self.warcinfo_id),
            ("WARC-Concurrent-To", &response_id),
            ("Content-Type", HTTP_REQUEST),
        ];
        self.write_short(out, "request", &format!("{} request", page.capture), page.fetched_at, fields, request_head);
    }

    /// WARC 1.1, 6.8: a rendered page's DOM, without any HTTP head. Its URL keeps the route that it shows.
    pub(super) fn write_conversion(&self, out: &mut Vec<u8>, page: &Page) {
        let response_id = record_id(&page.capture);
        let fields = [
            ("WARC-Target-URI", page.url.as_str()),
            ("WARC-Warcinfo-ID", &self.warcinfo_id),
            ("WARC-Refers-To", &response_id),
            ("WARC-Block-Digest", &page.facts.digest),
            ("Content-Type", DOM_TYPE),
        ];
        let name = format!("{} {}", page.capture, page.facts.digest);
        let head = warc_head("conversion", &name, page.fetched_at, &fields, payload_length(&page.body) as u64);
        write_record(out, &head, &page.body);
    }

    /// A record that has no body.
    fn write_short(&self, out: &mut Vec<u8>, kind: &str, name: &str, date: Timestamp, fields: Fields, block: &[u8]) {
        let block_digest = self.has_block_digests.then(|| body::digest(block));
        let mut fields: Fields = fields;
        if let Some(block_digest) = &block_digest {
            fields.push(("WARC-Block-Digest", block_digest));
        }
        let mut member = GzipMember::begin(out);
        member.store(out, &warc_head(kind, name, date, &fields, block.len() as u64));
        member.store(out, block);
        member.end(out);
    }
}

/// Whether these bytes of a segment begin with a `request` record.
pub(super) fn starts_a_request(bytes: &[u8]) -> bool {
    bytes.get(BYTES_BEFORE_CONTENT..).is_some_and(|content| content.starts_with(b"WARC/1.1\r\nWARC-Type: request\r\n"))
}

fn block_digest(http_head: &[u8], body: &Body) -> String {
    let mut digester = Digester::default();
    digester.add(http_head);
    digester.add(&body::decode(body, std::iter::empty(), usize::MAX).unwrap_or_default());
    digester.finish()
}

fn write_record(out: &mut Vec<u8>, heads: &[u8], body: &Body) {
    let mut member = GzipMember::begin(out);
    member.store(out, heads);
    member.add_body(out, body);
    member.end(out);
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

fn warc_head(kind: &str, name: &str, date: Timestamp, fields: &[(&str, &str)], block_length: u64) -> Vec<u8> {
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

impl<'a> ResponseHead<'a> {
    fn of(page: &'a Page, payload_length: u64) -> Self {
        Self {
            status: page.facts.status,
            headers: &page.headers,
            has_secret_cookies: page.has_secret_cookies,
            payload_length: Some(payload_length),
        }
    }

    /// As HTTP/1.1 whatever the protocol was, since replay tools accept nothing else, and with framing that fits the
    /// stored body.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let status = self.status;
        let length = self.payload_length.map(|length| length.to_string());
        let phrase = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let mut head = format!("HTTP/1.1 {status} {}\r\n", phrase.unwrap_or("Unknown")).into_bytes();
        for (name, value) in self.headers {
            match name.as_str() {
                "content-length" if length.as_ref().is_some_and(|length| value == length.as_bytes()) => {}
                "content-length" | "transfer-encoding" => {
                    write_field(&mut head, &format!("x-archive-orig-{name}"), value)
                }
                "set-cookie" if self.has_secret_cookies => write_field(&mut head, name, &without_value(value)),
                _ => write_field(&mut head, name, value),
            }
        }
        if let Some(length) = length {
            write_field(&mut head, "content-length", length.as_bytes());
        }
        head.extend(b"\r\n");
        head
    }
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

#[cfg(test)]
mod tests {
    use std::io::Read;

    use seine_content::body::digest;
    use seine_model::job::JobId;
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
            request_head: None,
            whole_body: None,
        };
        let mut member = Vec::new();
        let mut text = String::new();
        RecordWriter::begin(&mut Vec::new(), "a.warc.gz", &Provenance::unknown(&page.job))
            .write_response(&mut member, &page);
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
