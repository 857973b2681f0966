//! Reading the responses in a WARC file, ours or another crawler's.
//!
//! `tests/fuzz` includes this file by its path, so it must use nothing else of this crate.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use seine_content::body::{self, GZIP_HEADER, digest};
use seine_model::job::JobId;
use seine_model::message::{Body, Page};
use seine_model::row::{ResponseFacts, Truncation};
use seine_model::url::{self, Lineage, MAX_URL_LENGTH};

/// With its body offloaded, a page must fit in a message.
pub(super) const MAX_HEAD_BYTES: u64 = 512 * 1024;
const MAX_TYPE_CHARS: usize = 256;

pub struct WarcReader<'a> {
    input: Box<dyn BufRead + 'a>,
    job: JobId,
    max_body: u64,
    page_use: PageUse,
    /// Records begun so far.
    pub records: u64,
    /// Revisits, and responses that are not HTTP or have no usable URL.
    pub skipped: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PageUse {
    /// It may become a message. Its body is packed, and its digest worked out.
    Sending,
    /// It is only looked at. Packing and hashing would take longer than all the rest, so the record's digest is trusted.
    Reading,
}

/// The head of a WARC record or of an HTTP message.
pub(super) struct Head {
    pub first_line: String,
    /// The names are in lower case.
    fields: Vec<(String, Bytes)>,
}

impl<'a> WarcReader<'a> {
    /// Takes gzip or plain. Pages are given to `job`, and bodies cut at `max_body`.
    pub fn new(mut input: impl BufRead + 'a, job: &JobId, max_body: u64) -> io::Result<Self> {
        let is_gzip = input.fill_buf()?.starts_with(&GZIP_HEADER[..2]);
        let input: Box<dyn BufRead> =
            if is_gzip { Box::new(BufReader::new(MultiGzDecoder::new(input))) } else { Box::new(input) };
        Ok(Self { input, job: job.clone(), max_body, page_use: PageUse::Sending, records: 0, skipped: 0 })
    }

    pub fn for_use(self, page_use: PageUse) -> Self {
        Self { page_use, ..self }
    }

    /// The next response, as a seed's page without a capture name.
    pub fn next_page(&mut self) -> Result<Option<Page>> {
        while let Some((head, length)) = self.next_head()? {
            let mut block = (&mut self.input).take(length);
            let is_response = head.text("warc-type").is_some_and(|kind| kind.eq_ignore_ascii_case("response"));
            let page =
                if is_response { read_page(&head, &mut block, &self.job, self.max_body, self.page_use)? } else { None };
            io::copy(&mut block, &mut io::sink())?;
            ensure!(block.limit() == 0, "the file ends in the middle of it");
            if page.is_some() {
                return Ok(page);
            }
            if is_response || head.text("warc-type") == Some("revisit") {
                self.skipped += 1;
            }
        }
        Ok(None)
    }

    /// The response in the next record, if that is longer than `bytes`. Its body is cut at `max_body`, and the rest is
    /// not read. Its facts are those of the whole body, as the record declares them.
    pub fn start_of_page_over(mut self, bytes: u64) -> Result<Option<Page>> {
        let Some((head, length)) = self.next_head()?.filter(|(_, length)| *length > bytes) else { return Ok(None) };
        let mut block = (&mut self.input).take(length);
        let page = read_page(&head, &mut block, &self.job, self.max_body, PageUse::Reading)?;
        let mut page = page.context("no response is there")?;
        page.facts.bytes += block.limit();
        page.facts.truncated = head.text("warc-truncated").map(parse_truncation);
        Ok(Some(page))
    }

    /// The block of the next record, if that is a conversion and has the digest that it declares.
    pub fn next_conversion(&mut self) -> Result<Option<Vec<u8>>> {
        let Some((head, length)) = self.next_head()? else { return Ok(None) };
        let mut block = Vec::new();
        (&mut self.input).take(length).read_to_end(&mut block)?;
        let is_sound = head.text("warc-block-digest") == Some(&digest(&block));
        Ok((is_sound && head.text("warc-type") == Some("conversion")).then_some(block))
    }

    /// The next record's head, and the length of the block after it.
    fn next_head(&mut self) -> Result<Option<(Head, u64)>> {
        let Some(head) = Head::read(&mut self.input)? else { return Ok(None) };
        self.records += 1;
        ensure!(head.first_line.starts_with("WARC/"), "it does not start with `WARC/`");
        let length =
            head.text("content-length").and_then(|text| text.parse().ok()).context("it has no Content-Length")?;
        Ok(Some((head, length)))
    }
}

fn read_page(
    warc: &Head,
    block: &mut impl BufRead,
    job: &JobId,
    max_body: u64,
    page_use: PageUse,
) -> Result<Option<Page>> {
    // WARC 1.0's grammar put the URI in angle brackets, and wget does.
    let url = warc.text("warc-target-uri").and_then(|uri| url::parse(uri.trim_matches(['<', '>'])));
    let Some(url) = url.filter(|url| url.as_str().len() <= MAX_URL_LENGTH) else { return Ok(None) };
    let (http, status) = loop {
        let Some(http) = Head::read(block)?.filter(|http| http.first_line.starts_with("HTTP/")) else {
            return Ok(None);
        };
        match http.first_line.split_whitespace().nth(1).and_then(|status| status.parse().ok()) {
            // An interim response comes before the real one.
            Some(100..200) => {}
            Some(status @ 200..1000) => break (http, status),
            _ => return Ok(None),
        }
    };
    let version = http.first_line.split_whitespace().next().unwrap_or_default();

    let mut payload = Vec::new();
    block.take(max_body).read_to_end(&mut payload)?;
    let is_over_limit = !block.fill_buf()?.is_empty();
    let truncated =
        if is_over_limit { Some(Truncation::Length) } else { warc.text("warc-truncated").map(parse_truncation) };
    if http.text("transfer-encoding").is_some_and(|coding| coding.to_ascii_lowercase().contains("chunked")) {
        // Some crawlers remove the framing and keep the header.
        payload = unchunk(&payload).unwrap_or(payload);
    }
    let trusted_digest = warc.text("warc-payload-digest").filter(|_| page_use == PageUse::Reading);
    let facts = ResponseFacts {
        status,
        protocol: warc.text("warc-protocol").unwrap_or(version).to_ascii_lowercase().chars().take(16).collect(),
        ip: warc.text("warc-ip-address").and_then(|ip| ip.parse().ok()),
        content_type: http.text("content-type").map(|text| text.chars().take(MAX_TYPE_CHARS).collect()),
        bytes: payload.len() as u64,
        digest: trusted_digest.map_or_else(|| digest(&payload), str::to_owned),
        truncated,
        ttfb_ms: None,
        connection: None,
        validators: Default::default(),
        original: None,
    };
    Ok(Some(Page {
        job: job.clone(),
        capture: String::new(),
        url: url.into(),
        lineage: Lineage::seed(false),
        fetched_at: warc.text("warc-date").and_then(|date| date.parse().ok()).unwrap_or_default(),
        facts,
        extract: None,
        extract_rules: None,
        cookies_hash: None,
        has_secret_cookies: false,
        rendering: None,
        request_head: None,
        whole_body: None,
        body: match page_use {
            PageUse::Sending => body::wrap(payload.into(), http.text("content-encoding")),
            PageUse::Reading => Body { packed: false, offloaded: false, data: payload.into() },
        },
        headers: http.fields,
    }))
}

/// Any reason that we do not know counts as a broken connection.
fn parse_truncation(name: &str) -> Truncation {
    match name {
        "length" => Truncation::Length,
        "time" => Truncation::Time,
        _ => Truncation::Disconnect,
    }
}

/// RFC 9112, 7.1. A body that is cut gives its start. `None` if it is not in chunks at all.
fn unchunk(mut framed: &[u8]) -> Option<Vec<u8>> {
    let mut payload = Vec::with_capacity(framed.len());
    while let Some(line_end) = framed.iter().position(|&byte| byte == b'\n') {
        let size = str::from_utf8(&framed[..line_end]).ok()?.split(';').next()?.trim();
        let size = usize::from_str_radix(size, 16).ok()?;
        let rest = &framed[line_end + 1..];
        if size == 0 {
            return Some(payload);
        }
        let (chunk, rest) = rest.split_at(size.min(rest.len()));
        payload.extend_from_slice(chunk);
        framed = rest.trim_ascii_start();
    }
    if payload.is_empty() { None } else { Some(payload) }
}

impl Head {
    /// Skips blank lines before it. `None` at the end of the input.
    pub(super) fn read(input: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut head: Option<Self> = None;
        for line in input.take(MAX_HEAD_BYTES).split(b'\n') {
            let line = line?;
            match (&mut head, line.trim_ascii()) {
                (None, []) => {}
                (None, first) => {
                    let first_line = String::from_utf8_lossy(first).into_owned();
                    head = Some(Self { first_line, fields: Vec::new() });
                }
                (Some(_), []) => break,
                (Some(Self { fields, .. }), field) => {
                    let Some(colon) = field.iter().position(|&byte| byte == b':') else { continue };
                    let name = String::from_utf8_lossy(field[..colon].trim_ascii()).to_ascii_lowercase();
                    fields.push((name, Bytes::copy_from_slice(field[colon + 1..].trim_ascii())));
                }
            }
        }
        Ok(head)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.fields.iter().rfind(|(key, _)| key == name).and_then(|(_, value)| str::from_utf8(value).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(kind: &str, uri: &str, block: &str) -> String {
        format!(
            "WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {uri}\r\nContent-Length: {}\r\n\r\n{block}\r\n\r\n",
            block.len()
        )
    }

    fn bodies(file: &str) -> Result<Vec<String>> {
        let mut reader = WarcReader::new(file.as_bytes(), &JobId::generate(Default::default()), 40)?;
        let pages = std::iter::from_fn(|| reader.next_page().transpose());
        pages.map(|page| Ok(String::from_utf8(page?.body.data.to_vec())?)).collect()
    }

    #[test]
    fn responses_as_crawlers_store_them() {
        let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
        for (block, expected) in [
            ("HTTP/2 200\nServer: x\n\nplain".to_owned(), "plain"),
            (format!("{chunked}3;x\r\none\r\n4\r\n two\r\n0\r\n\r\n"), "one two"),
            ("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\nfinal".to_owned(), "final"),
            (format!("{chunked}ff\r\ncut"), "cut"),
            (format!("{chunked}<p>already\nplain"), "<p>already\nplain"),
            (format!("HTTP/1.0 200 OK\r\n\r\n{}", "x".repeat(99)), &"x".repeat(40)),
        ] {
            let others =
                record("request", "http://a.com/", "GET / HTTP/1.1\r\n\r\n") + &record("response", "dns:a.com", "1");
            let file = others.clone() + &record("response", "<http://a.com/>", &block) + &others;
            assert_eq!(bodies(&file).unwrap(), [expected]);
        }
    }

    #[test]
    fn what_is_torn_or_no_warc_is_an_error() {
        let whole = record("response", "http://a.com/", "HTTP/1.1 200 OK\r\n\r\nbody");
        assert!(bodies(&whole[..whole.len() - 6]).is_err());
        assert!(bodies("<html>").is_err());
    }
}
